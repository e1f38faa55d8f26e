//! Values that a reducer reads more than once.

use std::cell::Cell;
use std::marker::PhantomData;

use mrhost_wire::Block;

use crate::data::read;
use crate::emit::Shaped;
use crate::{Data, Put, Result, host};

/// The bytes that stay in the guest. More go to the host, which keeps them on disk.
const KEPT_BYTES: usize = 1 << 20;

thread_local! {
    /// How many blocks the host has, of all this instance's stashes.
    static SENT: Cell<u32> = const { Cell::new(0) };
    /// How many of those belong to no stash any more. The host can only forget them all at once.
    static FORGOTTEN: Cell<u32> = const { Cell::new(0) };
}

fn send(block: &mut Block) {
    host::stash(block);
    SENT.set(SENT.get() + 1);
}

/// A list of any length that a reducer can read again and again, in little memory.
pub struct Stash<D: Data + ?Sized> {
    latest: Shaped,
    /// The host's numbers for its earlier blocks.
    sent: Vec<u32>,
    data: PhantomData<D>,
}

impl<D: Data + ?Sized> Default for Stash<D> {
    fn default() -> Self {
        Self { latest: Shaped::new(send), sent: Vec::new(), data: PhantomData }
    }
}

impl<D: Data + ?Sized> Drop for Stash<D> {
    fn drop(&mut self) {
        self.clear();
    }
}

impl<D: Data + ?Sized> Stash<D> {
    /// Adds an item.
    #[inline]
    pub fn push(&mut self, item: impl Put<D>) {
        let before = SENT.get();
        self.latest.push(item);
        let block = &self.latest.block;
        if block.rows * (1 + 10 * block.columns.len()) + block.string_bytes() > KEPT_BYTES {
            self.latest.flush();
        }
        if before != SENT.get() {
            self.sent.extend(before..SENT.get());
        }
    }

    /// Whether it has no items.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.sent.is_empty() && self.latest.block.rows == 0
    }

    /// Visits every item, in the order they were added.
    #[inline]
    pub fn for_each(&self, mut visit: impl FnMut(D::Ref<'_>) -> Result<()>) -> Result<()> {
        for at in 0..=self.sent.len() {
            let fetched =
                self.sent.get(at).map(|&index| host::unstash(index).expect("the host keeps what it was sent"));
            let block = fetched.as_ref().unwrap_or(&self.latest.block);
            (0..block.rows).try_for_each(|row| visit(read::<D>(&block.columns, row)))?;
        }
        Ok(())
    }

    /// Removes every item.
    #[inline]
    pub fn clear(&mut self) {
        self.latest.block.clear();
        if self.sent.is_empty() {
            return;
        }
        FORGOTTEN.set(FORGOTTEN.get() + std::mem::take(&mut self.sent).len() as u32);
        if FORGOTTEN.get() == SENT.get() {
            host::clear_stash();
            SENT.set(0);
            FORGOTTEN.set(0);
        }
    }
}
