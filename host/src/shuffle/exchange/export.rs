//! From a map task's runs to blocks.

use serde::{Deserialize, Serialize};

use super::Label;
use crate::Result;
use crate::report::Counter;
use crate::shuffle::Shuffle;
use crate::shuffle::cutter::Cutter;
use crate::shuffle::record::{Record, SORT_OVERHEAD, write_header};
use crate::shuffle::run::Run;
use crate::shuffle::window::Sorted;

/// The records in a block, unless one alone is longer.
const BLOCK_BYTES: usize = 512 << 10;
/// Runs whose slices would be lighter than this are merged first, which costs another sort.
const MIN_SLICE_WEIGHT: usize = 256 << 10;
/// A bound's start serves as well as all of it: no group's keys lie on both sides of either.
const MAX_BOUND_BYTES: usize = 256;

/// Which reduce task gets a record: that of its part if its key has one, and else that of its range.
#[derive(Clone, Serialize, Deserialize)]
pub struct Routing {
    pub partitions: u32,
    /// The least key of each range but the first.
    bounds: Vec<serde_bytes::ByteBuf>,
}

impl Routing {
    /// Without bounds, keys that have no part all go to the first partition.
    pub fn by_part(partitions: u32) -> Self {
        Self { partitions, bounds: Vec::new() }
    }
}

impl Shuffle<'_> {
    #[inline(always)]
    fn for_each_record(&self, runs: &[Run], mut take: impl FnMut(Record<'_>) -> Result<()>) -> Result<()> {
        let (mut cutter, mut sorted) = (Cutter::new(self, runs)?, Sorted::default());
        while let Some(window) = cutter.next()? {
            self.monitor.check()?;
            sorted.load(&window)?;
            (0..sorted.len()).try_for_each(|at| take(sorted.get(at)))?;
        }
        Ok(())
    }

    /// Takes the runs, and finds ranges of whole groups that would share their weight evenly.
    pub fn into_ranges(self, partitions: u32) -> Result<Routing> {
        let (runs, mut bounds, mut weight) = (self.take_runs()?, Vec::new(), 0);
        let total = runs.weight();
        self.for_each_record(&runs.0, |record| {
            while weight * u64::from(partitions) >= total * (bounds.len() as u64 + 1) {
                let group = self.codec.stored_group(record.key.get());
                bounds.push(group[..group.len().min(MAX_BOUND_BYTES)].to_vec().into());
            }
            weight += (record.whole.len() + SORT_OVERHEAD) as u64;
            Ok(())
        })?;
        bounds.truncate(partitions as usize - 1);
        Ok(Routing { partitions, bounds })
    }

    /// Takes the runs of a map task, and gives `send` their blocks, each with its partition.
    pub fn export(&self, task: u32, routing: &Routing, send: &mut dyn FnMut(u32, &[u8]) -> Result<()>) -> Result<()> {
        let runs = self.take_runs()?;
        let slice_weight = runs.weight() as usize / (runs.0.len().max(1) * routing.partitions as usize);
        let at_once = if slice_weight < MIN_SLICE_WEIGHT { runs.0.len().max(1) } else { 1 };
        let (attempt, mut numbers, mut block) = (rand::random(), vec![0; routing.partitions as usize], Vec::new());
        let mut flush = |partition: u32, run: u32, records: &mut Vec<u8>| {
            let number = &mut numbers[partition as usize];
            Label { task, attempt, partition, number: *number, run, len: 0 }.seal(records, &mut block);
            *number += 1;
            records.clear();
            self.counters.add(Counter::ShuffledBytes, block.len());
            send(partition, &block)
        };
        let (mut records, part_len) = (Vec::new(), self.codec.part_len);
        for (run, batch) in (0..).zip(runs.0.chunks(at_once)) {
            let (mut partition, mut range) = (0, 0);
            self.for_each_record(batch, |record| {
                while routing.bounds.get(range).is_some_and(|bound| bound[..] <= *record.key.get()) {
                    range += 1;
                }
                let own = self.codec.part(record.key).unwrap_or(range as u32);
                if !records.is_empty() && (own != partition || records.len() >= BLOCK_BYTES) {
                    flush(partition, run, &mut records)?;
                }
                partition = own;
                let key = record.key.skip(part_len);
                write_header(key.len(), record.value.len(), record.folded, &mut records);
                key.append_to(&mut records);
                record.value.append_to(&mut records);
                Ok(())
            })?;
            if !records.is_empty() {
                flush(partition, run, &mut records)?;
            }
        }
        (0..routing.partitions).try_for_each(|partition| flush(partition, 0, &mut records))
    }
}
