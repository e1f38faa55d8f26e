//! Walking through groups, which arrive in batches and may span many.

use std::marker::PhantomData;
use std::rc::Rc;

use mrhost_wire::Groups;

use crate::data::read;
use crate::host;
use crate::{Data, Job, Key, Result};

/// A position in a sequence of batches.
pub(crate) struct Cursor {
    batch: Rc<Groups>,
    /// Whether the host may have more batches.
    pulls: bool,
    /// The key after the one being read.
    next_key: usize,
    /// The current key's unread values.
    values: std::ops::Range<usize>,
}

impl Cursor {
    pub fn new(batch: Groups, pulls: bool) -> Self {
        Self { batch: Rc::new(batch), pulls, next_key: 0, values: 0..0 }
    }

    #[cold]
    fn pull(&mut self) -> bool {
        match self.pulls.then(host::next_groups).flatten() {
            Some(batch) => *self = Self::new(batch, true),
            None => self.pulls = false,
        }
        self.pulls
    }

    /// Moves to the next key if it opens a group just when `opens` says so.
    #[inline(always)]
    fn advance(&mut self, opens: bool) -> bool {
        if self.next_key == self.batch.opens.len() && !self.pull() || (self.batch.opens[self.next_key] != 0) != opens {
            return false;
        }
        self.values = self.values.end..u32::from_le_bytes(self.batch.ends[self.next_key]) as usize;
        self.next_key += 1;
        true
    }

    /// Calls `visit` on each group.
    #[inline(always)]
    pub fn for_each<J: Job>(mut self, mut visit: impl FnMut(Key<'_, J>, Values<'_, J>) -> Result<()>) -> Result<()> {
        // A group's key is read in place, so its batch must outlive the batches that follow it.
        let mut keys = Rc::clone(&self.batch);
        while self.advance(true) {
            if !Rc::ptr_eq(&keys, &self.batch) {
                keys = Rc::clone(&self.batch);
            }
            let key = read::<J::Key>(&keys.keys.columns, self.next_key - 1);
            visit(key, Values { cursor: &mut self, job: PhantomData })?;
            while self.advance(false) {}
        }
        Ok(())
    }
}

/// A group's values, streamed: a group need not fit in memory.
pub struct Values<'a, J> {
    cursor: &'a mut Cursor,
    job: PhantomData<J>,
}

impl<J: Job> Values<'_, J> {
    #[inline(always)]
    fn next_row(&mut self) -> Option<usize> {
        if self.cursor.values.is_empty() && !self.cursor.advance(false) {
            return None;
        }
        self.cursor.values.next()
    }

    /// The next value with its whole key, which changes within a group under
    /// [`Plan::group_by`](crate::Plan::group_by). Neither is copied.
    #[inline(always)]
    pub fn next_pair(&mut self) -> Option<(Key<'_, J>, <J::Value as Data>::Ref<'_>)> {
        let row = self.next_row()?;
        let Cursor { batch, next_key, .. } = &*self.cursor;
        Some((read::<J::Key>(&batch.keys.columns, next_key - 1), read::<J::Value>(&batch.values.columns, row)))
    }
}

impl<J: Job> Iterator for Values<'_, J> {
    type Item = <J::Value as Data>::Owned;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let row = self.next_row()?;
        Some(J::Value::own(read::<J::Value>(&self.cursor.batch.values.columns, row)))
    }

    /// `sum`, `max` and the like come here, and get a loop that keeps its place in a register.
    #[inline(always)]
    fn fold<T, F: FnMut(T, Self::Item) -> T>(self, mut folded: T, mut step: F) -> T {
        loop {
            let (rows, columns) = (self.cursor.values.clone(), &self.cursor.batch.values.columns[..]);
            folded = rows.fold(folded, |folded, row| step(folded, J::Value::own(read::<J::Value>(columns, row))));
            if !self.cursor.advance(false) {
                return folded;
            }
        }
    }
}
