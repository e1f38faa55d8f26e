//! Turning sorted records into batches of keys and values.

use mrhost_wire::{Block, Bytes, ColumnRef, Groups, span};

use super::fold::{Folder, Slots};
use super::run::damaged;
use super::window::{STEP, Sorted, Spans};
use super::{Shuffle, value};
use crate::Result;
use crate::report::Counter;

const BATCH_KEYS: usize = 1024;
const VALUES_PER_KEY: usize = 4;
/// Wide values make shorter batches.
const BATCH_CELLS: usize = 16 << 10;
const BATCH_BYTES: usize = 256 << 10;

/// Neighbouring records of one part. They take each step together, so that a step has no branch
/// that depends on where keys end.
struct Step {
    len: usize,
    records: Spans,
    /// For each record, how many of `starts` it has passed.
    ranks: [u32; STEP],
    /// The records whose key differs from the one before.
    starts: [u16; STEP],
    start_count: usize,
}

pub struct Batcher<'a> {
    shuffle: &'a Shuffle<'a>,
    batch: Groups,
    max_keys: usize,
    /// The last key of the part's last step.
    previous: Option<Vec<u8>>,
    step: Box<Step>,
    /// The keys that are being decoded.
    spans: Vec<[u8; 8]>,
    folder: Option<Folder>,
    /// Plain values that wait to be folded.
    unfolded: Block,
    groups: usize,
    records: usize,
}

impl<'a> Batcher<'a> {
    pub fn new(shuffle: &'a Shuffle<'a>) -> Self {
        let schema = shuffle.schema;
        let (folder, unfolded) = (Folder::new(schema), Block::new(schema.value.iter().map(|field| field.kind)));
        let values = folder.as_ref().map_or_else(|| unfolded.clone(), Folder::result_block);
        let batch = Groups { keys: Block::new(schema.key.iter().map(|field| field.kind)), values, ..Groups::default() };
        let step = Step { len: 0, records: Spans::new(), ranks: [0; STEP], starts: [0; STEP], start_count: 0 };
        Self {
            shuffle,
            max_keys: (BATCH_CELLS / batch.values.columns.len().max(1)).clamp(1, BATCH_KEYS),
            batch,
            previous: None,
            step: Box::new(step),
            spans: Vec::new(),
            folder,
            unfolded,
            groups: 0,
            records: 0,
        }
    }

    /// A part's first key opens a group, even if the part before ended in the same one.
    pub fn begin_part(&mut self) {
        self.previous = None;
    }

    pub fn begin_batch(&mut self) {
        self.batch.clear();
    }

    /// Reads some records of one part from `at` on. Says whether the batch can take more.
    pub fn read(&mut self, window: &Sorted, at: &mut usize) -> Result<bool> {
        let full = self.batch.keys.rows.max(self.batch.values.rows / VALUES_PER_KEY) >= self.max_keys
            || self.batch.keys.string_bytes() + self.batch.values.string_bytes() >= BATCH_BYTES;
        if full && self.folder.is_none() {
            return Ok(false);
        }
        self.scan(window, *at);
        // A fold takes all of its key's values in one batch.
        if full && self.step.start_count > 0 {
            (self.step.len, self.step.start_count) = (self.step.starts[0].into(), 0);
        }
        if self.step.len == 0 {
            return Ok(false);
        }
        let records = window.records();
        self.add_keys(&records).ok_or_else(damaged)?;
        self.add_values(&records)?;
        let previous = self.previous.get_or_insert_default();
        previous.clear();
        previous.extend_from_slice(&records.resolve(self.step.records.keys[self.step.len - 1]));
        *at += self.step.len;
        self.records += self.step.len;
        Ok(true)
    }

    fn scan(&mut self, window: &Sorted, from: usize) {
        let (codec, step) = (&self.shuffle.codec, &mut *self.step);
        step.len = window.gather(from, self.max_keys, BATCH_BYTES, &mut step.records);
        let (records, keys) = (window.records(), &mut step.records.keys[..step.len]);
        if codec.sequenced {
            keys.iter_mut().for_each(|key| *key = span(codec.without_sequence(records.resolve(*key)).range()));
        }
        let part = codec.part(records.resolve(keys[0]));
        step.len = keys.partition_point(|&key| codec.part(records.resolve(key)) == part).max(1);
        let mut previous = records.resolve(keys[0]);
        let mut starts = usize::from(self.previous.as_deref() != Some(previous.get()));
        (step.starts[0], step.ranks[0]) = (0, starts as u32);
        let mut previous_head = previous.head();
        for (at, (&key, rank)) in (1..).zip(keys[1..step.len].iter().zip(&mut step.ranks[1..])) {
            let key = records.resolve(key);
            // Comparing as `Bytes` do would load each head twice, and branch on whether they are equal.
            let head = key.head();
            let mut alike = (head == previous_head) & (key.len() == previous.len());
            if key.len() > 16 {
                alike &= key.skip(16).head() == previous.skip(16).head();
            }
            if key.len() > 32 {
                alike = alike && key.skip(32) == previous.skip(32);
            }
            step.starts[starts % STEP] = at;
            starts += usize::from(!alike);
            (previous, previous_head, *rank) = (key, head, starts as u32);
        }
        step.start_count = starts;
    }

    fn add_keys(&mut self, records: &ColumnRef<'_>) -> Option<()> {
        let (Shuffle { codec, schema, .. }, step, batch) = (self.shuffle, &*self.step, &mut self.batch);
        let (starts, keys) = (&step.starts[..step.start_count], &step.records.keys[..step.len]);
        let (known, repeats_keys) = (batch.opens.len(), self.folder.is_none() && !schema.reduce.is_guest());
        let fields = |key: &[u8; 8]| span(records.resolve(*key).skip(codec.part_len).range());
        self.spans.clear();
        if repeats_keys {
            self.spans.extend(keys.iter().map(fields));
            batch.opens.resize(known + step.len, 0);
            starts.iter().for_each(|&record| batch.opens[known + usize::from(record)] = 1);
            batch.ends.extend((known + 1..=known + step.len).map(|end| (end as u32).to_le_bytes()));
        } else {
            let continues = known == 0 && starts.first() != Some(&0);
            self.spans.extend(continues.then(|| fields(&keys[0])));
            self.spans.extend(starts.iter().map(|&record| fields(&keys[usize::from(record)])));
            batch.opens.extend(continues.then_some(0));
            batch.opens.resize(known + self.spans.len(), 1);
            // Each start ends the key before it, and the step's end ends the last.
            let ends = &starts[usize::from(known == 0 && !continues)..];
            let end = |record: usize| ((batch.values.rows + record) as u32).to_le_bytes();
            batch.ends.pop();
            batch.ends.extend(ends.iter().map(|&record| end(record.into())));
            batch.ends.push(end(step.len));
        }
        if codec.group_fields < schema.key.len() {
            let group_of = |key: [u8; 8]| codec.group(records.resolve(key));
            // No group is a prefix of another, since more fields follow it.
            let starts_with = |key: [u8; 8], group: Bytes<'_>| records.resolve(key).take(group.len()) == group;
            let mut group = self.previous.as_deref().map(|key| codec.group(Bytes::from(key).skip(codec.part_len)));
            let last = *self.spans.last().unwrap_or(&fields(&keys[0]));
            // Keys are sorted, so when the last is in the group, all before it are.
            let mut reaches_last = group.is_some_and(|group| starts_with(last, group));
            for (opens, &key) in batch.opens[known..].iter_mut().zip(&self.spans) {
                if reaches_last || group.is_some_and(|group| starts_with(key, group)) {
                    *opens = 0;
                } else {
                    (group, reaches_last) = (Some(group_of(key)), starts_with(last, group_of(key)));
                }
            }
        }
        self.groups += batch.opens[known..].iter().map(|&opens| usize::from(opens)).sum::<usize>();
        codec.decode_all(records, &mut self.spans, &mut batch.keys)
    }

    fn add_values(&mut self, records: &ColumnRef<'_>) -> Result<()> {
        let (step, Groups { keys, values, .. }) = (&mut *self.step, &mut self.batch);
        let (encoded, folded) = (&mut step.records.values[..step.len], &step.records.folded[..step.len]);
        let Some(folder) = &mut self.folder else { return value::decode(records, encoded, values).ok_or_else(damaged) };
        // The row before the step's first new key, which is -1 in a new batch.
        let base = ((keys.rows - step.start_count) as u32).wrapping_sub(1);
        let slots = &mut step.ranks[..step.len];
        slots.iter_mut().for_each(|rank| *rank = base.wrapping_add(*rank));
        folder.grow(keys.rows);
        let mut plain = step.len;
        if folded.contains(&true) {
            plain = 0;
            for at in 0..step.len {
                if folded[at] {
                    folder.merge(slots[at] as usize, records.resolve(encoded[at])).ok_or_else(damaged)?;
                } else {
                    (encoded[plain], slots[plain]) = (encoded[at], slots[at]);
                    plain += 1;
                }
            }
        }
        self.unfolded.clear();
        value::decode(records, &mut encoded[..plain], &mut self.unfolded).ok_or_else(damaged)?;
        folder.add(keys.rows, Slots::Each(&slots[..plain]), &self.unfolded.view().columns)
    }

    /// The batch, unless it is empty.
    pub fn end_batch(&mut self) -> Result<Option<&Groups>> {
        if let Some(folder) = &mut self.folder {
            folder.finish(self.batch.keys.rows, &mut self.batch.values)?;
            (1_u32..).zip(&mut self.batch.ends).for_each(|(row, end)| *end = row.to_le_bytes());
        }
        self.shuffle.counters.add(Counter::ReduceGroups, std::mem::take(&mut self.groups));
        self.shuffle.counters.add(Counter::ReduceInput, std::mem::take(&mut self.records));
        Ok((self.batch.keys.rows > 0).then_some(&self.batch))
    }
}
