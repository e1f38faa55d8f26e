//! Gathering each key's values for a job's own combiner.

use mrhost_wire::{Block, BlockRef, Groups};

use super::Shuffle;
use super::table::Table;
use crate::report::Counter;
use crate::{Result, memory};

/// The most values in one call.
const CALL_VALUES: usize = 8192;
const CALL_BYTES: usize = 1 << 20;

/// A job's own combiner.
pub trait Combiner {
    /// Adds one value for each key to `out`.
    fn combine(&mut self, groups: &Groups, out: &mut Block) -> Result<()>;
}

/// Values under the ids of their keys. When they are many more than the keys, a *round* sorts them
/// by id and replaces each key's with what the combiner makes of them.
pub struct Gathered {
    pub ids: Vec<u32>,
    pub values: Block,
    /// How many values the last round left.
    settled: usize,
    /// For each id, where its values end in `sorted`.
    ends: Vec<u32>,
    sorted: Block,
    batch: Groups,
}

impl Gathered {
    pub fn new(shuffle: &Shuffle<'_>) -> Self {
        let values = Block::new(shuffle.schema.value.iter().map(|field| field.kind));
        let keys = Block::new(shuffle.schema.key.iter().map(|field| field.kind));
        let batch = Groups { keys, values: values.clone(), ..Groups::default() };
        Self { ids: Vec::new(), sorted: values.clone(), values, settled: 0, ends: Vec::new(), batch }
    }

    pub fn add(&mut self, ids: &[u32], values: &BlockRef<'_>) {
        let rows = self.ids.len() + ids.len();
        memory::reserve(&mut self.ids, rows, usize::MAX);
        self.values.columns.iter_mut().for_each(|column| memory::reserve(&mut column.cells, rows, usize::MAX));
        self.ids.extend_from_slice(ids);
        self.values.extend(values);
    }

    /// The bytes that it holds during a round.
    pub fn size(&self) -> usize {
        self.ids.len() * (4 + 20 * self.values.columns.len()) + 2 * self.values.string_bytes() + 4 * self.ends.len()
    }

    /// Whether enough values have come to pay for a round, which visits every key.
    pub fn is_due(&self) -> bool {
        self.ids.len() >= (8 * self.settled).max(1 << 16)
    }

    pub fn clear(&mut self) {
        self.ids.clear();
        self.values.clear();
        self.settled = 0;
    }

    pub fn round(&mut self, shuffle: &Shuffle<'_>, keys: &Table, combiner: &mut dyn Combiner) -> Result<()> {
        if self.ids.len() == self.settled {
            return Ok(());
        }
        self.sort_by_id(keys.len());
        let Self { ids, values, ends, sorted, batch, .. } = self;
        let sorted = sorted.view();
        let has_strings = sorted.columns.iter().any(|column| !column.bytes.is_empty());
        let size_of = |row| {
            sorted
                .columns
                .iter()
                .filter(|column| column.is_span(column.tag(row)))
                .map(|column| column.string(row).len())
                .sum::<usize>()
        };
        let (mut id, mut row) = (0, 0);
        while row < sorted.rows {
            // A key with more values than fit one call keeps several until the next round.
            let (first, mut bytes) = (row, 0);
            let mut last = (first + CALL_VALUES).min(sorted.rows);
            if has_strings {
                let past_the_limit = |&row: &usize| {
                    bytes += size_of(row);
                    bytes > CALL_BYTES && row >= first + 2
                };
                last = (first..last).find(past_the_limit).unwrap_or(last);
            }
            batch.clear();
            while row < last && batch.keys.string_bytes() < CALL_BYTES {
                let key = keys.key(id).skip(shuffle.codec.custom_part_len());
                shuffle.codec.decode(key, &mut batch.keys).expect("the key was encoded here");
                row = last.min(ends[id] as usize);
                batch.ends.push(((row - first) as u32).to_le_bytes());
                ids.push(id as u32);
                id += usize::from(row == ends[id] as usize);
            }
            batch.opens.resize(batch.ends.len(), 1);
            batch.values.extend(&sorted.slice(first..row));
            shuffle.counters.add(Counter::CombinerCalls, 1);
            combiner.combine(batch, values)?;
        }
        self.settled = self.ids.len();
        Ok(())
    }

    /// Moves the values to `sorted` with a counting sort. Strings stay where they are.
    fn sort_by_id(&mut self, keys: usize) {
        let rows = self.ids.len();
        self.ends.clear();
        memory::reserve(&mut self.ends, keys, usize::MAX);
        self.ends.resize(keys, 0);
        self.ids.iter().for_each(|&id| self.ends[id as usize] += 1);
        self.ends.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        // Each id becomes the row that its value moves to.
        for id in &mut self.ids {
            let next = &mut self.ends[*id as usize];
            (*id, *next) = (*next, *next + 1);
        }
        for (from, to) in self.values.columns.iter_mut().zip(&mut self.sorted.columns) {
            memory::reserve(&mut to.cells, rows, usize::MAX);
            to.cells.resize(rows, [0; 8]);
            to.tags.clear();
            to.tags.resize(if from.tags.is_empty() { 0 } else { rows }, [0; 2]);
            self.ids.iter().zip(&from.cells).for_each(|(&row, cell)| to.cells[row as usize] = *cell);
            self.ids.iter().zip(&from.tags).for_each(|(&row, tag)| to.tags[row as usize] = *tag);
            std::mem::swap(&mut from.bytes, &mut to.bytes);
        }
        self.sorted.rows = rows;
        self.clear();
    }
}
