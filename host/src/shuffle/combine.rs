//! Gathering each key's values for a job's own combiner.

use mrhost_wire::{Block, BlockRef, Groups};

use super::Shuffle;
use super::sort::counts_to_starts;
use super::table::Table;
use crate::Result;
use crate::report::Counter;

/// The most values in one call.
const CALL_VALUES: usize = 8192;
const CALL_BYTES: usize = 1 << 20;
const SHARD_KEYS: usize = 4096;
const MIN_ROUND_VALUES: usize = 8 * SHARD_KEYS;

/// A job's own combiner.
pub trait Combiner {
    /// Adds one value for each key to `out`.
    fn combine(&mut self, groups: &Groups, out: &mut Block) -> Result<()>;
}

/// What it takes to call the combiner.
pub struct Round<'a> {
    pub shuffle: &'a Shuffle<'a>,
    pub keys: &'a Table,
    pub combiner: &'a mut dyn Combiner,
}

/// The values of [`SHARD_KEYS`] neighbouring ids.
struct Shard {
    ids: Vec<u32>,
    values: Block,
    /// How many values the last round left.
    settled: usize,
    /// How many values pay for the next round, which visits every key.
    due: usize,
}

impl Shard {
    fn new(values: &Block) -> Self {
        Self { ids: Vec::new(), values: values.empty_like(), settled: 0, due: MIN_ROUND_VALUES }
    }

    fn size(&self) -> usize {
        // A round holds its values twice.
        2 * (self.ids.len() * (4 + 10 * self.values.columns.len()) + self.values.string_bytes())
    }

    /// Moves its values to `sorted` with a counting sort, after which `ends` says where each `bucket` of
    /// ids ends. `placed` is told each value's new row and its id. Strings stay where they are.
    #[inline(always)]
    fn sort_into(
        &mut self,
        sorted: &mut Block,
        ends: &mut [u32],
        bucket: impl Fn(u32) -> usize,
        mut placed: impl FnMut(usize, u32),
    ) {
        let ids = &mut self.ids[..];
        ends.fill(0);
        ids.iter().for_each(|&id| ends[bucket(id)] += 1);
        counts_to_starts(ends);
        // Each id becomes the row that its value moves to.
        for id in &mut *ids {
            let next = &mut ends[bucket(*id)];
            let row = std::mem::replace(next, *next + 1);
            placed(row as usize, std::mem::replace(id, row));
        }
        for (from, to) in self.values.columns.iter_mut().zip(&mut sorted.columns) {
            to.cells.resize(ids.len(), [0; 8]);
            to.tags.clear();
            to.tags.resize(if from.tags.is_empty() { 0 } else { ids.len() }, [0; 2]);
            let (cells, tags) = (&mut to.cells[..], &mut to.tags[..]);
            ids.iter().zip(&from.cells).for_each(|(&row, &cell)| cells[row as usize] = cell);
            ids.iter().zip(&from.tags).for_each(|(&row, &tag)| tags[row as usize] = tag);
            to.bytes = std::mem::take(&mut from.bytes);
        }
        sorted.rows = ids.len();
        self.ids.clear();
        self.values.clear();
    }
}

/// Values under the ids of their keys, in shards that are sorted within the processor's cache. When
/// a shard's values are many more than its keys, a *round* sorts them by id and replaces each key's
/// with what the combiner makes of them. Frequent keys have early ids, so rare ones are seldom visited.
pub struct Gathered {
    /// Values wait here until they are enough to pay for a visit to every shard.
    newest: Shard,
    shards: Vec<Shard>,
    /// The bytes of all the shards.
    size: usize,
    /// The ids of the newest values, by shard.
    sorted_ids: Vec<u32>,
    /// For each id of a shard, where its values end in `sorted`.
    ends: Box<[u32; SHARD_KEYS]>,
    sorted: Block,
    batch: Groups,
}

impl Gathered {
    pub fn new(shuffle: &Shuffle<'_>) -> Self {
        let values = Block::new(shuffle.schema.value.iter().map(|field| field.kind));
        let keys = Block::new(shuffle.schema.key.iter().map(|field| field.kind));
        let batch = Groups { keys, values: values.clone(), ..Groups::default() };
        Self {
            newest: Shard::new(&values),
            shards: Vec::new(),
            size: 0,
            sorted_ids: Vec::new(),
            ends: Box::new([0; SHARD_KEYS]),
            sorted: values,
            batch,
        }
    }

    /// Adds a value for each of `ids`.
    pub fn add(&mut self, ids: &[u32], values: &BlockRef<'_>) {
        self.newest.ids.extend_from_slice(ids);
        self.newest.values.extend(values);
    }

    /// The bytes that it holds.
    pub fn size(&self) -> usize {
        self.size + self.newest.size()
    }

    /// Moves the newest values to their shards.
    fn deal(&mut self, Round { shuffle, keys, .. }: &Round<'_>) {
        let Self { shards, newest, sorted_ids, sorted, .. } = self;
        shards.resize_with(keys.len().div_ceil(SHARD_KEYS), || Shard::new(&newest.values));
        // Sorting the rows by shard first lets each shard take its own in one go.
        let mut ends = vec![0_u32; shards.len() + 1];
        sorted_ids.resize(newest.ids.len(), 0);
        let ids = &mut sorted_ids[..];
        newest.sort_into(sorted, &mut ends[1..], |id| id as usize / SHARD_KEYS, |row, id| ids[row] = id);
        let share = shuffle.budget.table / shards.len().max(1) / (4 + 8 * sorted.columns.len());
        for (shard, &[start, end]) in shards.iter_mut().zip(ends.array_windows()) {
            let rows = start as usize..end as usize;
            // Growing by steps would copy the values, and touch twice the memory.
            if shard.ids.capacity() < shard.ids.len() + rows.len() {
                let more = shard.due.min(share) + rows.len();
                shard.ids.reserve(more);
                shard.values.columns.iter_mut().for_each(|column| column.cells.reserve(more));
            }
            shard.ids.extend_from_slice(&ids[rows.clone()]);
            for (to, from) in shard.values.columns.iter_mut().zip(&sorted.columns) {
                to.extend(&from.view().slice(rows.clone()));
            }
        }
        self.size = shards.iter().map(Shard::size).sum();
    }

    /// Gives a round to each shard that is due one, or to `all` that have new values. It stops early if
    /// the combiner makes the values outgrow the budget.
    pub fn combine(&mut self, all: bool, round: &mut Round<'_>) -> Result<()> {
        if !all && self.newest.ids.len() < MIN_ROUND_VALUES && self.newest.values.string_bytes() < CALL_BYTES {
            return Ok(());
        }
        self.deal(round);
        let ceiling = self.size.max(round.shuffle.budget.table);
        for number in 0..self.shards.len() {
            if self.size <= ceiling && (all || self.shards[number].ids.len() >= self.shards[number].due) {
                self.settle(number, round)?;
            }
        }
        Ok(())
    }

    /// Combines one shard after another, and hands its ids and values to `take`. Says how many they were.
    pub fn drain(
        &mut self,
        round: &mut Round<'_>,
        mut take: impl FnMut(&[u32], &Block) -> Result<()>,
    ) -> Result<usize> {
        self.deal(round);
        let mut total = 0;
        for number in 0..self.shards.len() {
            self.settle(number, round)?;
            let Shard { ids, values, .. } = &mut self.shards[number];
            total += ids.len();
            take(&std::mem::take(ids), &std::mem::take(values))?;
        }
        (self.size, self.shards) = (0, Vec::new());
        Ok(total)
    }

    fn settle(&mut self, number: usize, round: &mut Round<'_>) -> Result<()> {
        if self.shards[number].ids.len() > self.shards[number].settled {
            self.size -= self.shards[number].size();
            let shard = &mut self.shards[number];
            shard.sort_into(&mut self.sorted, &mut *self.ends, |id| id as usize % SHARD_KEYS, |_, _| {});
            *shard = Shard::new(&shard.values);
            self.call(number, round)?;
            self.sorted.columns.iter_mut().for_each(|column| column.bytes = Vec::new());
            let shard = &mut self.shards[number];
            (shard.settled, shard.due) = (shard.ids.len(), (16 * shard.ids.len()).max(MIN_ROUND_VALUES));
            self.size += shard.size();
        }
        Ok(())
    }

    fn call(&mut self, shard: usize, Round { shuffle, keys, combiner }: &mut Round<'_>) -> Result<()> {
        let Self { shards, ends, sorted, batch, .. } = self;
        let Shard { ids, values, .. } = &mut shards[shard];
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
        let (mut id, mut row) = (shard * SHARD_KEYS, 0);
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
                row = last.min(ends[id % SHARD_KEYS] as usize);
                batch.ends.push(((row - first) as u32).to_le_bytes());
                ids.push(id as u32);
                id += usize::from(row == ends[id % SHARD_KEYS] as usize);
            }
            batch.opens.resize(batch.ends.len(), 1);
            batch.values.extend(&sorted.slice(first..row));
            shuffle.counters.add(Counter::CombinerCalls, 1);
            combiner.combine(batch, values)?;
        }
        Ok(())
    }
}
