//! A hash table that numbers keys in the order it first sees them.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use mrhost_wire::{Bytes, Column, ColumnRef};

use crate::memory;

/// How many keys are hashed, and their slots fetched, before the first of them is looked up.
const BATCH: usize = 128;
const INLINE_BYTES: usize = 16;
/// Up to this many slots the table stays nearly empty, since a collision costs a wrong branch.
const SPARSE_SLOTS: usize = 1 << 17;

#[derive(Clone, Copy, Default)]
struct Slot {
    /// A short key itself, padded with zeros, or a long key's hash.
    words: [u64; 2],
    /// The key's length plus one, or 0 in an empty slot.
    size: u32,
    id: u32,
}

/// Open addressing with short keys in their slots, so that a lookup touches one cache line.
/// Early keys are the frequent ones, and their small ids keep what is stored under them together.
#[derive(Default)]
pub struct Table {
    slots: Vec<Slot>,
    keys: Column,
    hasher: RandomState,
    seeds: [u64; 2],
    budget_bytes: usize,
}

impl Table {
    pub fn new(budget_bytes: usize) -> Self {
        let hasher = RandomState::default();
        Self { seeds: [hasher.hash_one(0), hasher.hash_one(1)], hasher, budget_bytes, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.keys.cells.len()
    }

    /// The keys, by their ids.
    pub fn keys(&self) -> ColumnRef<'_> {
        self.keys.view()
    }

    /// The bytes that it would hold with `more` short keys.
    pub fn size_with(&self, more: usize) -> usize {
        let keys = self.len() + more;
        self.slots_for(keys).max(self.slots.len()) * size_of::<Slot>() + 8 * keys + self.keys.bytes.len()
    }

    pub fn clear(&mut self) {
        self.slots.clear();
        self.keys.clear();
    }

    fn slots_for(&self, keys: usize) -> usize {
        let sparse = (8 * keys).min(SPARSE_SLOTS).min(self.budget_bytes / 8 / size_of::<Slot>());
        (2 * keys).max(sparse).max(2).next_power_of_two()
    }

    /// What a key's slot holds, and where the search for it starts.
    #[inline(always)]
    fn probe(&self, key: Bytes<'_>) -> Slot {
        let head = if key.len() <= INLINE_BYTES { key.head() } else { self.hasher.hash_one(key.get()).into() };
        let words = [head as u64, (head >> 64) as u64];
        let product = u128::from(words[0] ^ self.seeds[0]) * u128::from(words[1] ^ self.seeds[1]);
        let hash = (product as u64 ^ (product >> 64) as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32;
        Slot { words, size: key.len() as u32 + 1, id: ((hash * self.slots.len() as u64) >> 32) as u32 }
    }

    /// Appends each key's id to `ids`, adding the keys that are new.
    pub fn look_up(&mut self, keys: &ColumnRef<'_>, ids: &mut Vec<u32>) {
        let (len, more) = (self.len(), keys.cells.len());
        if self.slots_for(len + more) > self.slots.len() {
            self.grow(self.slots_for(len + more));
        }
        memory::reserve(&mut self.keys.cells, len + more, usize::MAX);
        let (mask, mut probes, mut found) = (self.slots.len() - 1, [Slot::default(); BATCH], [0; BATCH]);
        for cells in keys.cells.chunks(BATCH) {
            for (probe, &cell) in probes.iter_mut().zip(cells) {
                *probe = self.probe(keys.resolve(cell));
                memory::prefetch(&self.slots, probe.id as usize);
            }
            for ((found, probe), &cell) in found.iter_mut().zip(&probes).zip(cells) {
                let mut at = probe.id as usize;
                *found = loop {
                    let slot = &self.slots[at];
                    let differs = (slot.words[0] ^ probe.words[0])
                        | (slot.words[1] ^ probe.words[1])
                        | u64::from(slot.size ^ probe.size);
                    if differs == 0
                        && (probe.size as usize <= INLINE_BYTES + 1 || self.holds(slot.id, keys.resolve(cell)))
                    {
                        break slot.id;
                    } else if slot.size == 0 {
                        break self.insert(at, probe, keys.resolve(cell));
                    }
                    at = (at + 1) & mask;
                };
            }
            ids.extend_from_slice(&found[..cells.len()]);
        }
    }

    #[inline(never)]
    fn holds(&self, id: u32, key: Bytes<'_>) -> bool {
        *self.keys().string(id as usize) == *key
    }

    #[inline(never)]
    fn insert(&mut self, at: usize, probe: &Slot, key: Bytes<'_>) -> u32 {
        let (id, used) = (self.len() as u32, self.keys.bytes.len());
        self.slots[at] = Slot { id, ..*probe };
        memory::reserve(&mut self.keys.bytes, used + key.len() + 32, self.budget_bytes);
        self.keys.push_string(key);
        id
    }

    /// Places the keys afresh in the order of their ids, so that the frequent ones never move aside.
    #[cold]
    fn grow(&mut self, slots: usize) {
        self.slots.clear();
        memory::reserve(&mut self.slots, slots, slots);
        self.slots.resize(slots, Slot::default());
        let (keys, mut probes) = (self.keys.view(), [Slot::default(); BATCH]);
        for (batch, cells) in keys.cells.chunks(BATCH).enumerate() {
            for (probe, &cell) in probes.iter_mut().zip(cells) {
                *probe = self.probe(keys.resolve(cell));
                memory::prefetch(&self.slots, probe.id as usize);
            }
            for (id, probe) in (batch * BATCH..).zip(&probes[..cells.len()]) {
                let mut at = probe.id as usize;
                while self.slots[at].size != 0 {
                    at = (at + 1) & (slots - 1);
                }
                self.slots[at] = Slot { id: id as u32, ..*probe };
            }
        }
    }
}
