//! Walking through the tasks, parts and windows of a merge.

use mrhost_wire::Groups;

use super::batcher::Batcher;
use super::merge::{Merge, Task};
use super::run::damaged;
use super::window::Sorted;
use crate::Result;
use crate::plan::Reduce;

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
    batcher: Batcher<'a>,
}

impl<'m, 'a> GroupReader<'m, 'a> {
    pub fn new(merge: &'m Merge<'a>) -> Self {
        let batcher = Batcher::new(merge.shuffle);
        Self { merge, task: None, window: Sorted::default(), at: 0, window_part: 0, parts: 0..0, batcher }
    }

    /// Starts the next task, and gives its number.
    pub fn next_task(&mut self) -> Result<Option<u64>> {
        self.task = None;
        self.task = self.merge.next_task()?;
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
        self.batcher.begin_part();
        self.parts.start = part.map_or(self.parts.start, |part| part + 1);
        Ok(part)
    }

    /// The part's next batch.
    pub fn next_batch(&mut self) -> Result<Option<&Groups>> {
        self.batcher.begin_batch();
        while self.peek_part()?.is_some_and(|part| part + 1 == self.parts.start)
            && self.batcher.read(&self.window, &mut self.at)?
        {}
        self.batcher.end_batch()
    }
}
