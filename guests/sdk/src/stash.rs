//! Values that a reducer reads more than once.

use std::marker::PhantomData;

use crate::data::read;
use crate::emit::Shaped;
use crate::{Data, Put, Result, host};

/// The bytes that stay in the guest. More go to the host, which keeps them on disk.
const KEPT_BYTES: usize = 1 << 20;

/// A list of any length that a reducer can read again and again, in little memory.
/// The host keeps one stash for an instance, so use one at a time.
pub struct Stash<D: ?Sized> {
    latest: Shaped,
    sent_blocks: u32,
    data: PhantomData<D>,
}

impl<D: Data + ?Sized> Default for Stash<D> {
    fn default() -> Self {
        Self { latest: Shaped::new(host::stash), sent_blocks: 0, data: PhantomData }
    }
}

impl<D: Data + ?Sized> Stash<D> {
    /// Adds an item. The lists in all items must have one length.
    #[inline]
    pub fn push(&mut self, item: impl Put<D>) {
        self.latest.push(item);
        let block = &self.latest.block;
        if block.rows * (1 + 10 * block.columns.len()) + block.string_bytes() > KEPT_BYTES {
            self.latest.flush();
            self.sent_blocks += 1;
        }
    }

    /// Whether it has no items.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.sent_blocks == 0 && self.latest.block.rows == 0
    }

    /// Visits every item, in the order they were added.
    #[inline]
    pub fn for_each(&self, mut visit: impl FnMut(D::Ref<'_>) -> Result<()>) -> Result<()> {
        for index in 0..=self.sent_blocks {
            let fetched = if index < self.sent_blocks { host::unstash(index) } else { None };
            let block = fetched.as_ref().unwrap_or(&self.latest.block);
            (0..block.rows).try_for_each(|row| visit(read::<D>(&block.columns, row)))?;
        }
        Ok(())
    }

    /// Removes every item.
    #[inline]
    pub fn clear(&mut self) {
        self.latest.block.clear();
        if std::mem::take(&mut self.sent_blocks) > 0 {
            host::clear_stash();
        }
    }
}
