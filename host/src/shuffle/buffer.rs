//! The sort buffer.

use mrhost_wire::Bytes;

use super::budget::CACHED_RUN_WEIGHT;
use super::partition::HashPartitioner;
use super::record::{SORT_OVERHEAD, write_header};
use super::run::RunWriter;
use super::sort::Sorter;
use super::{Budget, Shuffle, key};
use crate::plan::Partitioning;
use crate::{Result, memory};

/// Room for a record's header, part and sequence, and for the excess of a copy in one move.
const SLACK_BYTES: usize = 96;

/// The weight of a thread's next run. The first are sorted within the processor's cache. Later ones
/// grow so that they never become too many, and under a small budget all are as large as it allows.
fn run_weight(budget: Budget, earlier_runs: usize) -> usize {
    let doublings =
        if budget.retained < 32 * CACHED_RUN_WEIGHT { 8 } else { (earlier_runs * budget.threads / 256).min(8) };
    budget.sort_buffer.min(CACHED_RUN_WEIGHT << doublings)
}

/// Records that are yet to be sorted into a run.
pub struct Buffer<'a> {
    shuffle: &'a Shuffle<'a>,
    bytes: Vec<u8>,
    sorter: Sorter,
    writer: RunWriter<'a>,
    partitioner: Option<HashPartitioner>,
    /// The file, the task, and how many runs the task has had.
    place: [u64; 3],
    /// What ends each key, with room after it to copy it in one move.
    sequence: (Vec<u8>, usize),
    runs: usize,
    max_weight: usize,
}

impl<'a> Buffer<'a> {
    pub fn new(shuffle: &'a Shuffle<'a>) -> Self {
        let hashed = shuffle.codec.part_len > 0 && shuffle.schema.partitioning == Partitioning::Hash;
        Self {
            shuffle,
            bytes: Vec::new(),
            sorter: Sorter::default(),
            writer: RunWriter::new(&shuffle.store),
            partitioner: hashed.then(|| HashPartitioner::new(shuffle.schema)),
            place: [0; 3],
            sequence: (Vec::new(), 0),
            runs: 0,
            max_weight: run_weight(shuffle.budget, 0),
        }
    }

    pub fn set_place(&mut self, place: [u64; 3]) {
        if self.shuffle.codec.sequenced {
            let mut sequence = key::sequence(place);
            let len = sequence.len();
            sequence.resize(32, 0);
            (self.place, self.sequence) = (place, (sequence, len));
        }
    }

    #[inline(always)]
    pub fn push(&mut self, key: Bytes<'_>, value: Bytes<'_>, folded: bool) -> Result<()> {
        let (start, (sequence, sequence_len)) = (self.bytes.len(), &self.sequence);
        memory::reserve(&mut self.bytes, start + key.len() + value.len() + SLACK_BYTES, self.max_weight + (64 << 10));
        self.sorter.push(start);
        if let Some(partitioner) = &mut self.partitioner {
            write_header(2 + key.len() + sequence_len, value.len(), folded, &mut self.bytes);
            self.bytes.extend_from_slice(&partitioner.part(&self.shuffle.codec, key).to_be_bytes());
        } else {
            write_header(key.len() + sequence_len, value.len(), folded, &mut self.bytes);
        }
        key.append_to(&mut self.bytes);
        if *sequence_len > 0 {
            Bytes::within(sequence, 0..*sequence_len).append_to(&mut self.bytes);
        }
        value.append_to(&mut self.bytes);
        if self.bytes.len() + self.sorter.len() * SORT_OVERHEAD >= self.max_weight { self.seal() } else { Ok(()) }
    }

    #[inline(never)]
    pub fn seal(&mut self) -> Result<()> {
        self.shuffle.monitor.check()?;
        if self.sorter.len() > 0 {
            self.sorter.sort(&self.bytes);
            for record in self.sorter.records(&self.bytes, 0) {
                self.writer.push(record)?;
            }
            let run = self.writer.finish()?;
            self.shuffle.runs.lock().push(run);
            self.bytes.clear();
            self.sorter.clear();
            self.runs += 1;
            self.max_weight = run_weight(self.shuffle.budget, self.runs);
            self.set_place([self.place[0], self.place[1], self.place[2] + 1]);
        }
        Ok(())
    }
}
