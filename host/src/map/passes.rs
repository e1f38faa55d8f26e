//! Calling a job's combiner in a set pattern. A real run calls it as memory and timing dictate,
//! which on a small input is exactly once.

use std::ops::Range;
use std::sync::Arc;

use mrhost_wire::{Block, BlockRef, Column, Groups, Kind};

use super::{GuestCombiner, MapPhase};
use crate::Result;
use crate::disk::TempSpace;
use crate::plan::Reduce;
use crate::shuffle::{Budget, Collector, Combiner, GroupReader, Merge, Schema, Shuffle};

/// A pattern of calls on each key's values. Those of a large group are taken some thousands at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passes {
    /// One call on all of them.
    Once,
    /// One call on all but the last, which reaches the reducer as it was mapped.
    AllButLast,
    /// A call on each two, then on each two results, until one is left.
    Pairs,
    /// One call on all of them, last to first.
    Reversed,
}

/// Keys, each with some rows of `values`.
struct Grouped {
    values: Block,
    rows: Vec<Range<usize>>,
}

impl Grouped {
    /// Combines each of `calls`: a key's number, and rows of its values. Gives a value for each.
    fn combine(
        &self,
        keys: &Block,
        calls: impl Iterator<Item = (usize, Vec<usize>)>,
        combiner: &mut dyn Combiner,
    ) -> Result<Block> {
        let mut groups = Groups { keys: keys.empty_like(), values: self.values.empty_like(), ..Groups::default() };
        let (keys, values, mut combined) = (keys.view(), self.values.view(), self.values.empty_like());
        for (key, rows) in calls {
            groups.keys.push_from(&keys.columns, key);
            rows.into_iter().for_each(|row| groups.values.push_from(&values.columns, row));
            groups.ends.push((groups.values.rows as u32).to_le_bytes());
            groups.opens.push(1);
        }
        combiner.combine(&groups, &mut combined).map(|()| combined)
    }
}

impl Passes {
    /// What is left of a batch's values after the calls.
    fn apply(self, groups: &Groups, combiner: &mut dyn Combiner) -> Result<Grouped> {
        let ends = groups.ends.iter().map(|end| u32::from_le_bytes(*end) as usize);
        let rows = ends.scan(0, |start, end| Some(std::mem::replace(start, end)..end)).collect();
        let mut batch = Grouped { values: groups.values.clone(), rows };
        loop {
            let cut = |rows: &Range<usize>| -> Vec<Vec<usize>> {
                match self {
                    Self::AllButLast if rows.len() > 1 => vec![(rows.start..rows.end - 1).collect()],
                    Self::Once | Self::AllButLast => vec![rows.clone().collect()],
                    Self::Pairs => rows.clone().step_by(2).map(|row| (row..rows.end.min(row + 2)).collect()).collect(),
                    Self::Reversed => vec![rows.clone().rev().collect()],
                }
            };
            let calls =
                batch.rows.iter().enumerate().flat_map(|(key, rows)| cut(rows).into_iter().map(move |c| (key, c)));
            let combined = batch.combine(&groups.keys, calls, combiner)?;
            let (combined, before, mut results) = (combined.view(), batch.values.view(), 0..combined.rows);
            let mut next = Grouped { values: batch.values.empty_like(), rows: Vec::new() };
            for rows in &batch.rows {
                let start = next.values.rows;
                results.by_ref().take(cut(rows).len()).for_each(|row| next.values.push_from(&combined.columns, row));
                if self == Self::AllButLast && rows.len() > 1 {
                    next.values.push_from(&before.columns, rows.end - 1);
                }
                next.rows.push(start..next.values.rows);
            }
            if self != Self::Pairs || next.values.rows == next.rows.len() {
                return Ok(next);
            }
            batch = next;
        }
    }

    /// Maps, groups the pairs, combines them in this pattern, and gives what is left to `shuffle`,
    /// which has one part.
    pub(crate) fn map_into(
        self,
        map: MapPhase<'_>,
        shuffle: &Shuffle<'_>,
        budget: Budget,
        temp: &Arc<TempSpace>,
    ) -> Result<()> {
        let (stage, monitor) = (map.stage, map.monitor);
        let group_fields = stage.schema.key.len();
        let schema = Schema { group_fields, folds: None, reduce: Reduce::Stateless, ..stage.schema.clone() };
        let mapped = Shuffle::new(&schema, budget, temp, &stage.counters, monitor);
        map.into_shuffle(&mapped)?;
        let runs = mapped.take_runs()?;
        let merge = Merge::new(&mapped, runs)?;
        let (mut reader, mut collector) = (GroupReader::new(&merge), Collector::new(shuffle));
        let mut combiner = GuestCombiner::new(stage.combiner.as_ref(), &schema.value);
        collector.begin_task(0, 0);
        while reader.next_task()?.is_some() {
            while reader.next_part()?.is_some() {
                while let Some(groups) = reader.next_batch()? {
                    let (Grouped { values, rows }, mut keys) =
                        (self.apply(groups, &mut combiner)?, groups.keys.empty_like());
                    let (given, mut parts) = (groups.keys.view(), Column::new(Kind::Integer));
                    for (key, rows) in rows.into_iter().enumerate() {
                        for _ in rows {
                            keys.push_from(&given.columns, key);
                            parts.push_integer(0);
                        }
                    }
                    // Only a job with a partitioner of its own has the last column.
                    let columns = keys.columns.iter().chain(&values.columns).chain([&parts]).take(stage.pair.len());
                    collector.collect(
                        &BlockRef { rows: values.rows, columns: columns.map(Column::view).collect() },
                        &mut combiner,
                    )?;
                }
            }
        }
        collector.finish(&mut combiner)
    }
}
