//! The reduce phase: every thread takes ranges of groups and writes their rows.

use std::sync::Arc;

use mrhost_wire::{Block, BlockRef, Groups};

use crate::disk::TempSpace;
use crate::guest::{Instance, Port};
use crate::order::Place;
use crate::output::{RowWriter, Rows};
use crate::plan::Reduce;
use crate::shuffle::{GroupReader, Merge};
use crate::stage::Stage;
use crate::stash::Stash;
use crate::threads::on_every_thread;
use crate::{Error, Monitor, Result};

/// One thread's work.
struct Reducer<'m, 'a, 'r> {
    groups: GroupReader<'m, 'a>,
    writer: RowWriter<'m, 'r>,
    stash: Stash,
    first_part: u32,
}

impl Port for Reducer<'_, '_, '_> {
    fn emit(&mut self, rows: &BlockRef<'_>) -> Result<()> {
        self.writer.write(rows.rows, &rows.columns)
    }

    fn next_groups(&mut self) -> Result<Option<&Groups>> {
        self.groups.next_batch()
    }

    fn stash(&mut self, rows: &BlockRef<'_>) -> Result<()> {
        self.stash.push(rows)
    }

    fn unstash(&mut self, index: usize) -> Result<Option<Block>> {
        self.stash.get(index)
    }

    fn clear_stash(&mut self) -> Result<()> {
        self.stash.clear();
        Ok(())
    }
}

impl Reducer<'_, '_, '_> {
    fn run(&mut self, stage: &Stage) -> Result<()> {
        let mut spare = None;
        while let Some(task) = self.groups.next_task()? {
            self.writer.begin_task(Place { file: 0, task });
            while let Some(part) = self.groups.next_part()? {
                self.writer.begin_part(part)?;
                let Some(reducer) = &stage.reducer else {
                    self.copy_pairs(stage.hidden)?;
                    continue;
                };
                let mut instance = reducer.reuse_or_instantiate(spare.take())?;
                self.call(&mut instance, part)?;
                if stage.schema.reduce == Reduce::Stateless {
                    spare = Some(instance);
                } else {
                    self.stash.clear();
                }
            }
            self.writer.end_task(false)?;
        }
        Ok(())
    }

    fn copy_pairs(&mut self, hidden: usize) -> Result<()> {
        while let Some(Groups { keys, values, .. }) = self.groups.next_batch()? {
            let columns: Vec<_> =
                keys.columns[hidden..].iter().chain(&values.columns).map(|column| column.view()).collect();
            self.writer.write(keys.rows, &columns)?;
        }
        Ok(())
    }

    fn call(&mut self, instance: &mut Instance, part: u32) -> Result<()> {
        instance.reduce(self.first_part + part, self)?;
        if self.groups.next_batch()?.is_some() {
            return Err(instance.blame(Error::protocol("its reducer returned before it had asked for every group")));
        }
        Ok(())
    }
}

/// The merge counts its parts from 0, and the job from `first_part`.
pub fn reduce(
    stage: &Stage,
    merge: &Merge<'_>,
    first_part: u32,
    rows: &Rows<'_>,
    temp: &Arc<TempSpace>,
    monitor: &Monitor,
) -> Result<()> {
    on_every_thread(monitor, || {
        let (groups, writer) = (GroupReader::new(merge), rows.writer());
        let mut reducer = Reducer { groups, writer, stash: Stash::new(temp), first_part };
        // Halting comes before the task is dropped, so that no thread takes its end for the data's.
        reducer.run(stage).map_err(|error| monitor.halt(error))
    })
}
