//! The parsers, driven without a guest, for the targets in `fuzz/`.

use std::sync::Arc;

use mrhost_wire::{Block, BlockRef, ColumnRef, Groups};

use crate::disk::TempSpace;
pub use crate::guest::{column, expect_fields};
use crate::input::{Rules, Scratch, Splits};
use crate::output::Formatter;
use crate::plan::{Combine, Plan};
use crate::report::Counters;
use crate::shuffle::{Budget, Collector, Combiner, Combining, GroupReader, Merge, Schema, Shuffle};
use crate::{ErrorKind, Form, Input, Monitor, Reading, Result};

/// What reading finds at some offset of an input.
pub enum Found<'a> {
    /// A row of a block.
    Record(&'a [ColumnRef<'a>], usize),
    /// What is wrong with a record, and the number of its line.
    Fault(ErrorKind, u64),
}

/// Reads one task after another, up to the end of the first block with a fault that cannot be skipped.
pub fn read(
    plan: &Plan,
    input: Input,
    reading: &Reading,
    split_size: u64,
    found: &mut dyn FnMut(u64, Found<'_>),
) -> Result<()> {
    let (counters, monitor, inputs) = (Counters::default(), Arc::default(), [input]);
    let rules = Rules::new(plan, reading, split_size, &counters, &monitor);
    let (splits, mut scratch, mut lines) = (Splits::new(&inputs, &rules), Scratch::default(), 0);
    while let Some(split) = splits.next() {
        let mut split = split.map_err(|(_, error)| error)?;
        lines += split.start()?;
        while let Some(batch) = split.next_batch(&mut scratch)? {
            for row in 0..batch.records.rows {
                found(batch.offset + batch.start_of(row) as u64, Found::Record(&batch.records.columns, row));
            }
            for fault in &batch.faults {
                let line = lines + batch.line_at(fault.at).0 + 1;
                found(batch.offset + fault.at as u64, Found::Fault(fault.error.kind(), line));
            }
            if batch.faults.iter().any(|fault| fault.error.kind() != ErrorKind::BadRecord) {
                return Ok(());
            }
            lines += batch.lines;
        }
    }
    Ok(())
}

/// Rows as they are printed.
pub fn format(form: &Form, rows: &BlockRef<'_>) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    Formatter::new(form, &[], false).prepare(&rows.columns)?.write(&mut (0..rows.rows), usize::MAX, &mut out);
    Ok(out)
}

/// A combiner that keeps each key's last value.
struct KeepLast;

impl Combiner for KeepLast {
    fn combine(&mut self, groups: &Groups, out: &mut Block) -> Result<()> {
        let values = groups.values.view();
        groups.ends.iter().for_each(|end| out.push_from(&values.columns, u32::from_le_bytes(*end) as usize - 1));
        Ok(())
    }
}

/// A shuffle on one thread.
pub struct Shuffling {
    pub plan: Plan,
    pub parts: u32,
    /// Whether the plan's folds or combiner run before the sort.
    pub combine: bool,
    pub memory: usize,
}

impl Shuffling {
    /// Sorts `blocks` into runs, lets `damage` at their bytes, and gives `take` each part's batches.
    pub fn run(
        &self,
        blocks: &[BlockRef<'_>],
        damage: &mut dyn FnMut(&mut [u8]),
        take: &mut dyn FnMut(u32, &Groups),
    ) -> Result<()> {
        let plan = &self.plan;
        plan.check()?;
        let (combining, folds) = match &plan.combine {
            Combine::Nothing => (Combining::Nothing, None),
            Combine::Folds(folds) => (Combining::Folds, Some(folds.clone())),
            Combine::Combiner => (Combining::Guest, None),
        };
        let schema = Schema {
            key: plan.key.clone(),
            value: plan.value.clone(),
            group_fields: plan.group_by.unwrap_or(plan.key.len()),
            partitioning: plan.partitioning,
            parts: self.parts,
            combining: if self.combine { combining } else { Combining::Nothing },
            folds,
            reduce: plan.reduce,
        };
        // Runs have the same bytes in memory as on disk, and are far quicker to make there.
        let budget = Budget { retained: 1 << 30, ..Budget::new(self.memory, 1) };
        let temp = Arc::new(TempSpace { dir: std::env::temp_dir(), keep_free: 0 });
        let (counters, monitor) = (Counters::default(), Monitor::default());
        let shuffle = Shuffle::new(&schema, budget, &temp, &counters, &monitor);
        let mut collector = Collector::new(&shuffle);
        for (task, block) in (0..).zip(blocks) {
            collector.begin_task(0, task);
            collector.collect(block, &mut KeepLast)?;
        }
        collector.finish(&mut KeepLast)?;
        shuffle.damage(damage)?;
        let runs = shuffle.take_runs()?;
        let merge = Merge::new(&shuffle, runs)?;
        let mut reader = GroupReader::new(&merge);
        while reader.next_task()?.is_some() {
            while let Some(part) = reader.next_part()? {
                while let Some(groups) = reader.next_batch()? {
                    take(part, groups);
                }
            }
        }
        Ok(())
    }
}
