//! From blocks to a reduce task's runs.

use super::{Label, damaged};
use crate::Result;
use crate::shuffle::record::Record;
use crate::shuffle::run::{Run, RunWriter};
use crate::shuffle::{Budget, Shuffle};

impl Budget {
    /// A reduce task's budget. With nothing to sort, runs get the room that its windows do not need.
    pub fn without_mapping(self) -> Self {
        Self {
            retained: self.retained + self.threads * (self.sort_buffer - 3 * (self.window / 4)),
            window: self.window / 2,
            ..self
        }
    }
}

/// Blocks of one run that came in their order, or a receipt.
struct Arrival {
    first: Label,
    blocks: u32,
    run: Run,
}

impl Arrival {
    fn goes_on_with(&self, next: &Label) -> bool {
        let first = &self.first;
        (first.task, first.attempt, first.number + self.blocks) == (next.task, next.attempt, next.number)
    }

    fn shares_run_with(&self, next: &Label) -> bool {
        self.goes_on_with(next) && self.first.run == next.run && next.len > 0 && self.first.len > 0
    }
}

/// Takes a partition's blocks in any order. Their records are kept, or spilled, as a collector's are.
pub struct Importer<'a> {
    shuffle: &'a Shuffle<'a>,
    partition: u32,
    /// Holds the run of the last arrival.
    writer: RunWriter<'a>,
    arrivals: Vec<Arrival>,
    records: Vec<u8>,
}

impl<'a> Importer<'a> {
    /// `shuffle` has a single part.
    pub fn new(shuffle: &'a Shuffle<'a>, partition: u32) -> Self {
        Self { shuffle, partition, writer: RunWriter::new(&shuffle.store), arrivals: Vec::new(), records: Vec::new() }
    }

    pub fn add(&mut self, block: &[u8]) -> Result<()> {
        self.shuffle.monitor.check()?;
        let label = Label::open(block, &mut self.records)?;
        if label.partition != self.partition {
            return Err(damaged("misdirected"));
        }
        match self.arrivals.last_mut() {
            Some(last) if last.shares_run_with(&label) => last.blocks += 1,
            _ => {
                self.close_arrival()?;
                self.arrivals.push(Arrival { first: label, blocks: 1, run: Run::default() });
            }
        }
        let mut at = 0;
        while at < self.records.len() {
            let record = Record::checked(&self.records, at).ok_or_else(|| damaged("damaged"))?;
            self.writer.push(record)?;
            at = record.end();
        }
        Ok(())
    }

    fn close_arrival(&mut self) -> Result<()> {
        if let Some(last) = self.arrivals.last_mut() {
            last.run = self.writer.finish()?;
        }
        Ok(())
    }

    /// Gives the shuffle its runs, if exactly one whole attempt at each of the map `tasks` has come.
    pub fn finish(mut self, tasks: u32) -> Result<()> {
        self.close_arrival()?;
        self.arrivals.sort_by_key(|arrival| (arrival.first.task, arrival.first.number));
        let (mut arrivals, mut runs) = (self.arrivals.into_iter(), self.shuffle.runs.lock());
        let lost = || damaged("lost or repeated");
        for task in 0..tasks {
            let first = arrivals.next().filter(|first| (first.first.task, first.first.number) == (task, 0));
            let mut open = first.ok_or_else(lost)?;
            while open.first.len > 0 {
                let next = arrivals.next().filter(|next| open.goes_on_with(&next.first)).ok_or_else(lost)?;
                // Equal keys keep their order only within a run.
                if open.shares_run_with(&next.first) {
                    open.blocks += next.blocks;
                    open.run.weight += next.run.weight;
                    open.run.segments.extend(next.run.segments);
                } else {
                    runs.push(std::mem::replace(&mut open, next).run);
                }
            }
        }
        arrivals.next().map_or(Ok(()), |_| Err(lost()))
    }
}
