//! Running one map task.

use mrhost_wire::{Block, BlockRef};

use super::Target;
use super::ledger::{Account, SHOWN};
use crate::guest::{Instance, Port, expect_fields};
use crate::input::{Batch, Fault, Scratch, Split};
use crate::order::Place;
use crate::plan::Field;
use crate::report::Counter;
use crate::stage::Stage;
use crate::{Error, ErrorKind, Result, printable};

struct MapPort<'a> {
    fields: &'a [Field],
    target: &'a mut dyn Target,
    emitted: usize,
    /// The batch that is being mapped.
    batch: Option<&'a Batch<'a>>,
    /// The first row that may still be rejected.
    next_row: usize,
    faults: Vec<Fault>,
}

impl Port for MapPort<'_> {
    fn emit(&mut self, pairs: &BlockRef<'_>) -> Result<()> {
        expect_fields(pairs, self.fields)?;
        self.emitted += pairs.rows;
        self.target.take(pairs)
    }

    fn reject(&mut self, row: usize, reason: &str) -> Result<()> {
        let batch = self.batch.filter(|batch| (self.next_row..batch.records.rows).contains(&row));
        let batch =
            batch.ok_or_else(|| Error::protocol("it rejected a row out of order, or one that it was not given"))?;
        let reason = if self.faults.len() < SHOWN { printable(reason, 300) } else { String::new() };
        self.faults.push(Fault::bad_record(batch.start_of(row), reason));
        self.next_row = row + 1;
        Ok(())
    }
}

/// Takes whatever a mapper hands over, and keeps none of it.
struct Discard;

impl Port for Discard {
    fn emit(&mut self, _: &BlockRef<'_>) -> Result<()> {
        Ok(())
    }

    fn reject(&mut self, _: usize, _: &str) -> Result<()> {
        Ok(())
    }
}

/// One thread's mapper.
pub struct Mapper<'a> {
    stage: &'a Stage,
    /// The instance that the last task left for the next.
    instance: Option<Instance>,
    scratch: Scratch,
    allowed_bad: u64,
}

impl<'a> Mapper<'a> {
    pub fn new(stage: &'a Stage, allowed_bad: u64) -> Self {
        Self { stage, instance: None, scratch: Scratch::default(), allowed_bad }
    }

    /// Maps a split into `target`. Says whether it got to the end; if not, `account` has the reason.
    pub fn run(&mut self, split: &mut Split<'_>, target: &mut dyn Target, account: &mut Account) -> Result<bool> {
        let (stage, place, counters) = (self.stage, split.place, &self.stage.counters);
        // Counts what `enter` emits, even if it then fails.
        let mut call = |batch: Option<&Batch<'_>>, enter: &mut dyn FnMut(&mut dyn Port) -> Result<()>| {
            let mut port = MapPort { fields: &stage.pair, target, emitted: 0, batch, next_row: 0, faults: Vec::new() };
            let outcome = enter(&mut port);
            counters.add(Counter::MapOutput, port.emitted);
            (outcome, port.faults)
        };
        account.lines = split.start()?;
        let (mut begun, mut task_bytes) = (None, 0);
        loop {
            let mut batch = split.next_batch(&mut self.scratch)?;
            // A task in which no record starts is not run, but every job has one.
            let instance = match &mut begun {
                Some(instance) => instance,
                None if batch.is_none() && place != Place::default() => return Ok(true),
                None => {
                    let mut instance =
                        stage.mapper.reuse_or_instantiate(self.instance.take().or_else(|| stage.take_unused()))?;
                    counters.add(Counter::MapTasks, 1);
                    call(None, &mut |port| instance.begin(place.file, place.task, stage.schema.parts, port)).0?;
                    begun.insert(instance)
                }
            };
            let Some(batch) = &mut batch else {
                call(None, &mut |port| instance.finish(task_bytes, port)).0?;
                self.instance = begun.filter(|_| stage.plan.reusable);
                return Ok(true);
            };
            let (mut faults, batch) = (std::mem::take(&mut batch.faults), &*batch);
            counters.add(Counter::MapInput, batch.records.rows + batch.unwanted + faults.len());
            task_bytes += batch.records.size();
            let (outcome, rejected) = call(Some(batch), &mut |port| match batch.records.rows {
                0 => Ok(()),
                _ => instance.map(&batch.records, batch.offset, port),
            });
            faults.extend(rejected);
            if let Err(error) = outcome {
                drop(begun.take());
                let Some(at) = find_culprit(stage, place, batch, &error) else {
                    account.add(batch, faults, self.allowed_bad);
                    return Err(error);
                };
                faults.push(Fault { at, error });
            }
            if !account.add(batch, faults, self.allowed_bad) {
                return Ok(false);
            }
        }
    }
}

/// Finds the record that caused `error` by mapping the batch again in a fresh instance, a record
/// at a time. A failure that depends on earlier batches has none.
fn find_culprit(stage: &Stage, place: Place, batch: &Batch<'_>, error: &Error) -> Option<usize> {
    if !matches!(error.kind(), ErrorKind::Trap | ErrorKind::Job) {
        return None;
    }
    let mut instance = stage.mapper.instantiate_muted().ok()?;
    instance.begin(place.file, place.task, stage.schema.parts, &mut Discard).ok()?;
    let mut record = Block::new(batch.records.columns.iter().map(|column| column.kind));
    let failure = (0..batch.records.rows).find_map(|row| {
        record.clear();
        record.push_from(&batch.records.columns, row);
        let start = batch.start_of(row);
        instance.map(&record.view(), batch.offset + start as u64, &mut Discard).err().map(|again| (start, again))
    });
    failure.filter(|(_, again)| again.kind() == error.kind()).map(|(start, _)| start)
}
