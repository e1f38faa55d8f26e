//! The map side of the shuffle: one thread's pairs become sorted runs.

use mrhost_wire::{BlockRef, Column};

use super::buffer::Buffer;
use super::combine::{Combiner, Gathered, Round};
use super::fold::{Folder, Slots};
use super::gauge::Gauge;
use super::table::Table;
use super::{Combining, Shuffle, value};
use crate::Result;
use crate::report::Counter;

/// The most pairs that are looked up at once.
const MAX_BATCH: usize = 1024;

/// What is stored under the ids of a table's keys.
enum Combined {
    Folded(Folder),
    Gathered(Gathered),
}

/// Takes one thread's pairs.
pub struct Collector<'a> {
    shuffle: &'a Shuffle<'a>,
    buffer: Buffer<'a>,
    table: Table,
    combined: Option<Combined>,
    gauge: Gauge,
    keys: Column,
    values: Column,
    ids: Vec<u32>,
}

impl<'a> Collector<'a> {
    pub fn new(shuffle: &'a Shuffle<'a>) -> Self {
        let combined = match shuffle.schema.combining {
            Combining::Nothing => None,
            Combining::Folds => Folder::new(shuffle.schema).map(Folder::with_tallies).map(Combined::Folded),
            Combining::Guest => Some(Combined::Gathered(Gathered::new(shuffle))),
        };
        let (keys, values) = Default::default();
        let table = Table::new(shuffle.budget.table);
        Self {
            shuffle,
            buffer: Buffer::new(shuffle),
            table,
            combined,
            gauge: Gauge::default(),
            keys,
            values,
            ids: Vec::new(),
        }
    }

    /// Says which task of which file the next pairs are from, which decides their order under a key.
    pub fn begin_task(&mut self, file: u32, task: u64) {
        self.buffer.set_place([file.into(), task, 0]);
    }

    /// Takes pairs that have the schema's fields.
    pub fn collect(&mut self, pairs: &BlockRef<'_>, combiner: &mut dyn Combiner) -> Result<()> {
        // The table's size is checked between batches, so a small budget needs small ones.
        let batch = (self.shuffle.budget.table / 512).clamp(1, MAX_BATCH);
        (0..pairs.rows)
            .step_by(batch)
            .try_for_each(|start| self.collect_batch(&pairs.slice(start..pairs.rows.min(start + batch)), combiner))
    }

    fn collect_batch(&mut self, pairs: &BlockRef<'_>, combiner: &mut dyn Combiner) -> Result<()> {
        let Shuffle { schema, codec, budget, .. } = self.shuffle;
        let values = &pairs.columns[schema.key.len()..][..schema.value.len()];
        let Some(combined) = self.combined.as_mut().filter(|_| self.gauge.bypass == 0) else {
            self.gauge.bypass = self.gauge.bypass.saturating_sub(pairs.rows);
            let keys = codec.encode(&pairs.columns, pairs.rows, &mut self.keys);
            let values = value::encode(values, pairs.rows, &mut self.values);
            let mut rows = keys.cells.iter().zip(values.cells);
            return rows
                .try_for_each(|(&key, &value)| self.buffer.push(keys.resolve(key), values.resolve(value), false));
        };
        self.ids.clear();
        let keys = codec.encode(&pairs.columns, if codec.is_constant() { 1 } else { pairs.rows }, &mut self.keys);
        let tally = if let Combined::Folded(folder) = combined { folder.tally() } else { &[] };
        self.table.look_up(&keys, tally, &mut self.ids);
        self.gauge.pairs += pairs.rows;
        let table_size = self.table.size_with(pairs.rows);
        let full = match combined {
            Combined::Folded(folder) => {
                let slots = if codec.is_constant() { Slots::First } else { Slots::Each(&self.ids) };
                folder.add(self.table.len(), slots, values)?;
                table_size + folder.size() > budget.table
            }
            Combined::Gathered(gathered) => {
                // A constant key was looked up only once.
                self.ids.resize(pairs.rows, 0);
                gathered.add(&self.ids, &BlockRef { rows: pairs.rows, columns: values.to_vec() });
                let crowded = table_size + gathered.size() > budget.table;
                gathered.combine(crowded, &mut Round { shuffle: self.shuffle, keys: &self.table, combiner })?;
                crowded && table_size + 2 * gathered.size() > budget.table
            }
        };
        let full = full || self.table.len() + MAX_BATCH > Table::MAX_KEYS;
        if self.gauge.review(self.table.len(), full) || full {
            self.empty_table(combiner)?;
        }
        Ok(())
    }

    fn empty_table(&mut self, combiner: &mut dyn Combiner) -> Result<()> {
        let table = &self.table;
        let records = match &mut self.combined {
            None => 0,
            Some(Combined::Folded(folder)) => {
                for id in 0..table.len() {
                    self.values.clear();
                    self.values.push_with(|out| folder.encode(id, out));
                    self.buffer.push(table.key(id), self.values.view().string(0), true)?;
                }
                folder.clear();
                table.len()
            }
            Some(Combined::Gathered(gathered)) => {
                gathered.drain(&mut Round { shuffle: self.shuffle, keys: table, combiner }, |ids, combined| {
                    let combined = combined.view();
                    let values = value::encode(&combined.columns, ids.len(), &mut self.values);
                    let mut pairs = ids.iter().zip(values.cells);
                    pairs.try_for_each(|(&id, &value)| {
                        self.buffer.push(table.key(id as usize), values.resolve(value), false)
                    })
                })?
            }
        };
        self.shuffle.counters.add(Counter::CombineInput, self.gauge.pairs);
        self.shuffle.counters.add(Counter::CombineOutput, records);
        self.table.clear();
        self.gauge.restart();
        Ok(())
    }

    /// Turns all that it still holds into runs.
    pub fn finish(mut self, combiner: &mut dyn Combiner) -> Result<()> {
        self.empty_table(combiner)?;
        self.buffer.seal()
    }
}
