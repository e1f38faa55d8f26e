//! Turning a task's sorted records into batches of keys and values.

use mrhost_wire::{Block, Bytes, Groups};

use super::fold::{Folder, Slots};
use super::merge::{Merge, Task};
use super::run::damaged;
use super::value;
use super::window::Sorted;
use crate::Result;
use crate::plan::Reduce;
use crate::report::Counter;

const BATCH_ROWS: usize = 1024;
const BATCH_BYTES: usize = 256 << 10;

/// Reads one task after another on one thread: each task a part at a time, and each part in batches.
///
/// With folds, each key comes with one value. Where no reducer follows, a key is repeated for each
/// of its values, so that the keys and the values of a batch are rows side by side.
pub struct GroupReader<'m, 'a> {
    merge: &'m Merge<'a>,
    task: Option<Task<'m, 'a>>,
    window: Sorted,
    /// The window's next record.
    at: usize,
    /// The window's part, where its keys do not say.
    window_part: u32,
    /// The parts of the task that have not begun. Their end is known with its last window.
    parts: std::ops::Range<u32>,
    batcher: Batcher,
}

struct Batcher {
    batch: Groups,
    /// The last key that was read, with room after it to compare it in one move, and its length.
    previous: Option<usize>,
    previous_bytes: Vec<u8>,
    /// The length of that key's part and group.
    group_len: usize,
    folder: Option<Folder>,
    /// Plain values that wait to be folded, and for each its key's row.
    unfolded: Block,
    slots: Vec<u32>,
    groups: usize,
    records: usize,
}

impl<'m, 'a> GroupReader<'m, 'a> {
    pub fn new(merge: &'m Merge<'a>) -> Self {
        let schema = merge.shuffle.schema;
        let (folder, unfolded) = (Folder::new(schema), Block::new(schema.value.iter().map(|field| field.kind)));
        let values = folder.as_ref().map_or_else(|| unfolded.clone(), Folder::result_block);
        let batch = Groups { keys: Block::new(schema.key.iter().map(|field| field.kind)), values, ..Groups::default() };
        let (previous_bytes, slots) = Default::default();
        let batcher = Batcher {
            batch,
            previous: None,
            previous_bytes,
            group_len: 0,
            folder,
            unfolded,
            slots,
            groups: 0,
            records: 0,
        };
        Self { merge, task: None, window: Sorted::default(), at: 0, window_part: 0, parts: 0..0, batcher }
    }

    /// Starts the next task, and gives its number.
    pub fn next_task(&mut self) -> Result<Option<u64>> {
        self.task = None;
        self.task = self.merge.next_task()?;
        self.batcher.previous = None;
        self.load_window()?;
        self.parts.start = self.window_part;
        Ok(self.task.as_ref().map(|task| task.number))
    }

    fn load_window(&mut self) -> Result<bool> {
        let Some(window) = self.task.as_mut().map_or(Ok(None), Task::next_window)? else { return Ok(false) };
        self.merge.shuffle.monitor.check()?;
        self.window.load(&window)?;
        self.merge.shuffle.monitor.advance(window.weight as u64);
        (self.at, self.window_part, self.parts.end) = (0, window.part, window.next_task.unwrap_or(0));
        Ok(true)
    }

    /// The part of the task's next record, if it has one.
    fn peek_part(&mut self) -> Result<Option<u32>> {
        while self.at == self.window.len() {
            if !self.load_window()? {
                return Ok(None);
            }
        }
        match self.merge.shuffle.codec.part(self.window.get(self.at).key).unwrap_or(self.window_part) {
            part if part < self.merge.shuffle.schema.parts && part + 1 >= self.parts.start => Ok(Some(part)),
            _ => Err(damaged()),
        }
    }

    /// Starts the task's next part, once the one before has been read to its end. A stateful
    /// reducer gets empty parts too.
    pub fn next_part(&mut self) -> Result<Option<u32>> {
        let part = match (self.peek_part()?, self.merge.shuffle.schema.reduce) {
            (Some(part), Reduce::Stateful) => Some(part.min(self.parts.start)),
            (None, Reduce::Stateful) => self.parts.clone().next(),
            (part, _) => part,
        };
        self.parts.start = part.map_or(self.parts.start, |part| part + 1);
        Ok(part)
    }

    /// The part's next batch.
    pub fn next_batch(&mut self) -> Result<Option<&Groups>> {
        let shuffle = self.merge.shuffle;
        self.batcher.batch.clear();
        while self.peek_part()?.is_some_and(|part| part + 1 == self.parts.start) {
            let stopped_early = self.batcher.read(shuffle, &self.window, &mut self.at)?;
            if stopped_early {
                break;
            }
        }
        let Batcher { batch, groups, records, .. } = self.batcher.finish()?;
        shuffle.counters.add(Counter::ReduceGroups, std::mem::take(groups));
        shuffle.counters.add(Counter::ReduceInput, std::mem::take(records));
        Ok((batch.keys.rows > 0).then_some(batch))
    }
}

impl Batcher {
    /// Reads records of one part until the window ends. Says whether the batch or the part ended first.
    fn read(&mut self, shuffle: &super::Shuffle<'_>, window: &Sorted, at: &mut usize) -> Result<bool> {
        let (codec, start) = (&shuffle.codec, *at);
        let (part, folds) = (codec.part(window.get(start).key), self.folder.is_some());
        let key_per_value = !folds && !shuffle.schema.reduce.is_guest();
        let secondary = codec.group_fields < shuffle.schema.key.len();
        let mut bytes = self.batch.keys.string_bytes() + self.batch.values.string_bytes();
        let mut end = window.len();
        for next in start..end {
            let record = window.get(next);
            let key = codec.without_sequence(record.key);
            let previous = self.previous.map(|len| Bytes::within(&self.previous_bytes, 0..len));
            let repeats = previous == Some(key);
            let full = self.batch.keys.rows.max(self.batch.values.rows / 4) >= BATCH_ROWS || bytes >= BATCH_BYTES;
            if full && !(repeats && folds) || codec.part(key) != part {
                end = next;
                break;
            }
            if !repeats || key_per_value || self.batch.keys.rows == 0 {
                let continues = repeats
                    || secondary
                        && previous.is_some_and(|previous| previous.take(self.group_len) == key.take(self.group_len));
                codec.decode(key.skip(codec.part_len), &mut self.batch.keys).ok_or_else(damaged)?;
                self.batch.opens.push(u8::from(!continues));
                self.batch.ends.push([0; 4]);
                self.groups += usize::from(!continues);
                if secondary && !continues {
                    self.group_len = codec.part_len + codec.group(key.skip(codec.part_len)).len();
                }
                self.previous = Some(key.len());
                self.previous_bytes.clear();
                key.append_to(&mut self.previous_bytes);
                self.previous_bytes.extend_from_slice(&[0; 16]);
                bytes += key.len();
            }
            let slot = self.batch.keys.rows - 1;
            match &mut self.folder {
                Some(folder) if record.folded => folder.merge(slot, record.value).ok_or_else(damaged)?,
                Some(_) => {
                    value::decode(record.value, &mut self.unfolded).ok_or_else(damaged)?;
                    self.slots.push(slot as u32);
                    if self.slots.len() == 4 * BATCH_ROWS {
                        self.fold()?;
                    }
                }
                None => {
                    value::decode(record.value, &mut self.batch.values).ok_or_else(damaged)?;
                    self.batch.ends[slot] = (self.batch.values.rows as u32).to_le_bytes();
                    bytes += record.value.len();
                }
            }
        }
        self.fold()?;
        self.records += end - start;
        *at = end;
        Ok(end < window.len())
    }

    fn fold(&mut self) -> Result<()> {
        if let Some(folder) = &mut self.folder {
            folder.add(self.batch.keys.rows, Slots::Each(&self.slots), &self.unfolded.view().columns)?;
            self.unfolded.clear();
            self.slots.clear();
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<&mut Self> {
        if let Some(folder) = &mut self.folder {
            folder.finish(self.batch.keys.rows, &mut self.batch.values)?;
            (1_u32..).zip(&mut self.batch.ends).for_each(|(row, end)| *end = row.to_le_bytes());
        }
        Ok(self)
    }
}
