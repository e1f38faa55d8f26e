//! From a map task's runs to blocks.

use parking_lot::Mutex;

use super::{Label, Routing};
use crate::Result;
use crate::report::Counter;
use crate::shuffle::budget::CACHED_RUN_WEIGHT;
use crate::shuffle::record::write_header;
use crate::shuffle::run::Run;
use crate::shuffle::{Budget, Shuffle};

/// The records in a block, unless one alone is longer.
const BLOCK_BYTES: usize = 512 << 10;
/// What a partition should get of one run. Lighter runs are held back and merged, which costs another sort.
const SLICE_WEIGHT: usize = 256 << 10;

/// Takes a block, after its partition.
type Outlet<'a> = &'a mut (dyn FnMut(u32, &[u8]) -> Result<()> + Send);

impl Routing {
    /// A map task's budget, with runs no heavier than they need be to leave as soon as they are sorted.
    pub fn map_budget(&self, budget: Budget) -> Budget {
        let enough = CACHED_RUN_WEIGHT.max(2 * SLICE_WEIGHT * self.partitions as usize);
        Budget { sort_buffer: budget.sort_buffer.min(enough), ..budget }
    }
}

struct Blocks<'a> {
    /// That of the next block, but for its number.
    label: Label,
    /// How many blocks each partition has had.
    numbers: Vec<u32>,
    records: Vec<u8>,
    block: Vec<u8>,
    outlet: Outlet<'a>,
}

impl Blocks<'_> {
    fn send(&mut self, shuffle: &Shuffle<'_>) -> Result<()> {
        let number = &mut self.numbers[self.label.partition as usize];
        Label { number: *number, ..self.label }.seal(&self.records, &mut self.block);
        *number += 1;
        self.records.clear();
        shuffle.counters.add(Counter::ShuffledBytes, self.block.len());
        (self.outlet)(self.label.partition, &self.block)
    }

    /// Sends these runs as one.
    fn send_merged(&mut self, shuffle: &Shuffle<'_>, runs: Vec<Run>, routing: &Routing) -> Result<()> {
        let (codec, mut range) = (&shuffle.codec, 0);
        shuffle.for_each_record(runs, |record| {
            while routing.bounds.get(range).is_some_and(|bound| bound[..] <= *record.key.get()) {
                range += 1;
            }
            let partition = codec.part(record.key).unwrap_or(range as u32);
            if !self.records.is_empty() && (partition != self.label.partition || self.records.len() >= BLOCK_BYTES) {
                self.send(shuffle)?;
            }
            self.label.partition = partition;
            let key = record.key.skip(codec.part_len);
            write_header(key.len(), record.value.len(), record.folded, &mut self.records);
            key.append_to(&mut self.records);
            record.value.append_to(&mut self.records);
            Ok(())
        })?;
        if !self.records.is_empty() {
            self.send(shuffle)?;
        }
        self.label.run += 1;
        Ok(())
    }
}

/// Sends the runs of one attempt at a map task.
pub struct Exporter<'a> {
    shuffle: &'a Shuffle<'a>,
    routing: &'a Routing,
    blocks: Mutex<Blocks<'a>>,
}

impl<'a> Exporter<'a> {
    pub fn new(shuffle: &'a Shuffle<'a>, task: u32, routing: &'a Routing, outlet: Outlet<'a>) -> Self {
        let label = Label { task, attempt: rand::random(), partition: 0, number: 0, run: 0, len: 0 };
        let numbers = vec![0; routing.partitions as usize];
        let blocks = Blocks { label, numbers, records: Vec::new(), block: Vec::new(), outlet };
        Self { shuffle, routing, blocks: Mutex::new(blocks) }
    }

    fn is_worth_sending(&self, weight: usize) -> bool {
        weight >= SLICE_WEIGHT * self.routing.partitions as usize
    }

    /// Sends the runs that are sorted by now, if they are enough.
    pub fn send_ready(&self) -> Result<()> {
        let weight = self.shuffle.runs.lock().iter().map(|run| run.weight).sum();
        if self.is_worth_sending(weight) { self.send_all() } else { Ok(()) }
    }

    fn send_all(&self) -> Result<()> {
        let mut blocks = self.blocks.lock();
        let runs = self.shuffle.take_runs()?;
        if self.is_worth_sending(runs.weight() as usize / runs.0.len().max(1)) {
            runs.0.into_iter().try_for_each(|run| blocks.send_merged(self.shuffle, vec![run], self.routing))?;
        } else if !runs.0.is_empty() {
            blocks.send_merged(self.shuffle, runs.0, self.routing)?;
        }
        self.shuffle.store.release();
        Ok(())
    }

    /// Sends the rest, and each partition's receipt.
    pub fn finish(self) -> Result<()> {
        self.send_all()?;
        let mut blocks = self.blocks.into_inner();
        (0..self.routing.partitions).try_for_each(|partition| {
            blocks.label.partition = partition;
            blocks.send(self.shuffle)
        })
    }
}
