//! Turning sorted records into batches of keys and values.

use mrhost_wire::{Block, Bytes, ColumnRef, Groups, Kind, span};

use super::fold::{Folder, Slots};
use super::run::damaged;
use super::window::Sorted;
use super::{Shuffle, value};
use crate::Result;
use crate::report::Counter;

const BATCH_KEYS: usize = 1024;
const VALUES_PER_KEY: usize = 4;
/// Wide values make shorter batches.
const BATCH_CELLS: usize = 16 << 10;
const BATCH_BYTES: usize = 256 << 10;
/// How many records take each step together. A step then has no branch that depends on where keys end.
const STEP: usize = 256;

/// Neighbouring records of one part.
struct Step {
    len: usize,
    keys: [[u8; 8]; STEP],
    values: [[u8; 8]; STEP],
    folded: [bool; STEP],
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
    /// The last key of the last step.
    previous: Option<Vec<u8>>,
    /// The length of its part and its group.
    group_len: usize,
    step: Box<Step>,
    folder: Option<Folder>,
    /// Plain values that wait to be folded, and for each its key's row.
    unfolded: Block,
    slots: Vec<u32>,
    groups: usize,
    records: usize,
}

impl<'a> Batcher<'a> {
    pub fn new(shuffle: &'a Shuffle<'a>) -> Self {
        let schema = shuffle.schema;
        let (folder, unfolded) = (Folder::new(schema), Block::new(schema.value.iter().map(|field| field.kind)));
        let values = folder.as_ref().map_or_else(|| unfolded.clone(), Folder::result_block);
        let batch = Groups { keys: Block::new(schema.key.iter().map(|field| field.kind)), values, ..Groups::default() };
        let spans = [[0; 8]; STEP];
        let step = Step {
            len: 0,
            keys: spans,
            values: spans,
            folded: [false; STEP],
            ranks: [0; STEP],
            starts: [0; STEP],
            start_count: 0,
        };
        Self {
            shuffle,
            max_keys: (BATCH_CELLS / batch.values.columns.len().max(1)).clamp(1, BATCH_KEYS),
            batch,
            previous: None,
            group_len: 0,
            step: Box::new(step),
            folder,
            unfolded,
            slots: Vec::new(),
            groups: 0,
            records: 0,
        }
    }

    pub fn begin_task(&mut self) {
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
        let records = ColumnRef { kind: Kind::Bytes, cells: &[], tags: &[], bytes: window.bytes() };
        self.add_keys(&records).ok_or_else(damaged)?;
        self.add_values(&records)?;
        let previous = self.previous.get_or_insert_default();
        previous.clear();
        previous.extend_from_slice(&records.resolve(self.step.keys[self.step.len - 1]));
        *at += self.step.len;
        self.records += self.step.len;
        Ok(true)
    }

    fn scan(&mut self, window: &Sorted, from: usize) {
        let (codec, step) = (&self.shuffle.codec, &mut *self.step);
        let part = codec.part(window.get(from).key);
        let mut previous = Bytes::from(self.previous.as_deref().unwrap_or_default());
        let (mut len, mut starts, mut bytes, mut first) = (0, 0, 0, self.previous.is_none());
        let (most, mut previous_head) = (STEP.min(self.max_keys).min(window.len() - from), previous.head());
        while len < most && bytes < BATCH_BYTES {
            let record = window.get(from + len);
            let key = codec.without_sequence(record.key);
            if codec.part(key) != part {
                break;
            }
            step.starts[starts % STEP] = len as u16;
            let head = key.head();
            let alike = (head == previous_head) & (key.len() == previous.len());
            starts += usize::from(first | !alike | (key.len() > 16 && key != previous));
            previous_head = head;
            (step.keys[len], step.values[len]) = (span(key.range()), span(record.value.range()));
            (step.folded[len], step.ranks[len]) = (record.folded, starts as u32);
            (previous, first, bytes, len) = (key, false, bytes + record.whole.len(), len + 1);
        }
        (step.len, step.start_count) = (len, starts);
    }

    fn add_keys(&mut self, records: &ColumnRef<'_>) -> Option<()> {
        let (Shuffle { codec, schema, .. }, step, batch) = (self.shuffle, &*self.step, &mut self.batch);
        let (starts, key) = (&step.starts[..step.start_count], |record: usize| records.resolve(step.keys[record]));
        let secondary = codec.group_fields < schema.key.len();
        // No group is a prefix of another, since more fields follow it.
        let group_len = &mut self.group_len;
        let mut opens = |record: usize| {
            let before = record.checked_sub(1).map(key).or(self.previous.as_deref().map(Bytes::from));
            let opens = before.is_none_or(|before| before.take(*group_len) != key(record).take(*group_len));
            if opens {
                *group_len = codec.part_len + codec.group(key(record).skip(codec.part_len)).len();
            }
            opens
        };
        let fields = |record| key(record).skip(codec.part_len);
        if self.folder.is_none() && !schema.reduce.is_guest() {
            let known = batch.opens.len();
            batch.opens.resize(known + step.len, 0);
            for record in starts.iter().map(|&record| usize::from(record)).filter(|&record| !secondary || opens(record))
            {
                batch.opens[known + record] = 1;
                self.groups += 1;
            }
            batch.ends.extend((known + 1..=known + step.len).map(|end| (end as u32).to_le_bytes()));
            return (0..step.len).try_for_each(|record| codec.decode(fields(record), &mut batch.keys));
        }
        if batch.keys.rows == 0 && starts.first() != Some(&0) {
            codec.decode(fields(0), &mut batch.keys)?;
            batch.opens.push(0);
            batch.ends.push([0; 4]);
        }
        for record in starts.iter().map(|&record| usize::from(record)) {
            codec.decode(fields(record), &mut batch.keys)?;
        }
        let known = batch.opens.len();
        batch.opens.extend(starts.iter().map(|&record| u8::from(!secondary || opens(record.into()))));
        self.groups += batch.opens[known..].iter().map(|&opens| usize::from(opens)).sum::<usize>();
        // Each start ends the key before it, and the step's end ends the last.
        let ends = starts.iter().map(|&record| usize::from(record)).chain([step.len]).skip(usize::from(known == 0));
        batch.ends.pop();
        batch.ends.extend(ends.map(|end| ((batch.values.rows + end) as u32).to_le_bytes()));
        Some(())
    }

    fn add_values(&mut self, records: &ColumnRef<'_>) -> Result<()> {
        let (step, Groups { keys, values, .. }) = (&*self.step, &mut self.batch);
        let encoded = step.values[..step.len].iter().map(|&cell| records.resolve(cell));
        let Some(folder) = &mut self.folder else {
            return encoded.into_iter().try_for_each(|value| value::decode(value, values)).ok_or_else(damaged);
        };
        // The row before the step's first new key, which is -1 in a new batch.
        let base = ((keys.rows - step.start_count) as u32).wrapping_sub(1);
        for (value, (&folded, &rank)) in encoded.zip(step.folded.iter().zip(&step.ranks)) {
            if folded {
                folder.merge(base.wrapping_add(rank) as usize, value).ok_or_else(damaged)?;
            } else {
                value::decode(value, &mut self.unfolded).ok_or_else(damaged)?;
                self.slots.push(base.wrapping_add(rank));
            }
        }
        folder.add(keys.rows, Slots::Each(&self.slots), &self.unfolded.view().columns)?;
        self.unfolded.clear();
        self.slots.clear();
        Ok(())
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
