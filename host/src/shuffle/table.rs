//! A hash table that numbers keys in the order it first sees them.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use mrhost_wire::{Bytes, ColumnRef};
use multiversion::multiversion;
use wide::u32x4;

use crate::memory;

/// How many keys take each step of a lookup together, so that their cache misses overlap.
const BATCH: usize = 256;
const INLINE_BYTES: usize = 15;
/// The last byte of a long key's head.
const LONG: u8 = 0xFF;
/// Up to this many slots the index stays nearly empty, since a collision costs a wrong branch.
const SPARSE_SLOTS: usize = 1 << 17;
const ID_BITS: u32 = 24;
const ID_MASK: u32 = (1 << ID_BITS) - 1;

/// A short key padded with zeros, and its length. For a long key: its start and length among the
/// long keys as two u32, seven bytes of its hash, and [`LONG`].
type Head = [u8; 16];

/// Early keys are the frequent ones, and their small ids keep their heads together, like all else
/// that is stored under them. Only the small index is read at random.
#[derive(Default)]
pub struct Table {
    /// Open addressing. A slot is 0, or a byte of a key's hash above its id plus one.
    slots: Vec<u32>,
    heads: Vec<Head>,
    long_keys: Vec<u8>,
    hasher: RandomState,
    seeds: [u64; 2],
    budget_bytes: usize,
}

/// Where to search from, past up to four slots of other keys. In a dense index, a loop over them would often branch wrongly.
#[inline(always)]
fn skip_others(slots: &[u32], hash: u32) -> u32 {
    let at = hash as usize & (slots.len() - 1);
    let near = u32x4::from_array(slots[at..].first_chunk().copied().unwrap_or_default());
    let stops = ((near ^ u32x4::splat(hash)) >> ID_BITS).simd_eq(u32x4::ZERO) | near.simd_eq(u32x4::ZERO);
    at as u32 + (stops.to_bitmask() | 1 << 4).trailing_zeros()
}

#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
fn look_up_batch(table: &mut Table, keys: &ColumnRef<'_>, cells: &[[u8; 8]], by_id: &[i64], ids: &mut [u32]) {
    if table.slots.len() > SPARSE_SLOTS {
        look_up_with::<true>(table, keys, cells, by_id, ids);
    } else {
        look_up_with::<false>(table, keys, cells, by_id, ids);
    }
}

/// Only a `DENSE` table is too large for the cache.
#[inline(always)]
fn look_up_with<const DENSE: bool>(
    table: &mut Table,
    keys: &ColumnRef<'_>,
    cells: &[[u8; 8]],
    by_id: &[i64],
    ids: &mut [u32],
) {
    let (mut heads, mut hashes, keys) = ([0; BATCH], [0; BATCH], *keys);
    let (slots, known, mask) = (&table.slots[..], &table.heads[..], table.slots.len() - 1);
    for ((head, hash), &cell) in heads.iter_mut().zip(&mut hashes).zip(cells) {
        *head = table.head(keys.resolve(cell));
        *hash = table.hash(*head);
        memory::prefetch(slots, *hash as usize & mask);
        if DENSE {
            memory::prefetch(slots, (*hash as usize & mask) + 3);
        }
    }
    let mut places = hashes;
    if DENSE {
        places[..cells.len()].iter_mut().for_each(|hash| *hash = skip_others(slots, *hash));
    }
    for ((id, &hash), &place) in ids.iter_mut().zip(&hashes).zip(&places) {
        let mut at = place as usize & mask;
        // An empty slot has the id of no key. One branch for both ways to stop is seldom guessed wrongly.
        while slots[at].min((slots[at] ^ hash) >> ID_BITS) != 0 {
            at = (at + 1) & mask;
        }
        *id = (slots[at] & ID_MASK).wrapping_sub(1);
        if DENSE {
            memory::prefetch(known, *id as usize);
            if !by_id.is_empty() {
                memory::prefetch(by_id, *id as usize);
            }
        }
    }
    // Each list gets a loop of its own, since one loop would often guess wrongly which keys are new.
    let (mut unsure, mut new) = (Listed::default(), Listed::default());
    let known = if known.is_empty() { &[[u8::MAX; 16]] } else { known };
    let last = known.len() - 1;
    for (at, (&id, &head)) in ids.iter().zip(&heads).enumerate() {
        // A new key has no id, and differs from the last key too.
        let known = u128::from_le_bytes(known[last.min(id as usize)]);
        if known != head {
            table.prefetch_long(known);
            unsure.add_if(id != u32::MAX, at);
            new.add_if(id == u32::MAX, at);
        }
    }
    for at in unsure.iter() {
        // A long key's head never matches, but its candidate is nearly always right.
        new.add_if(table.key(ids[at] as usize) != keys.resolve(cells[at]), at);
    }
    for at in new.iter() {
        ids[at] = table.find_or_insert(keys.resolve(cells[at]), heads[at], hashes[at], places[at]);
    }
}

/// Some places of a batch.
struct Listed {
    places: [u8; BATCH],
    len: usize,
}

impl Default for Listed {
    fn default() -> Self {
        Self { places: [0; BATCH], len: 0 }
    }
}

impl Listed {
    #[inline(always)]
    fn add_if(&mut self, wanted: bool, at: usize) {
        self.places[self.len % BATCH] = at as u8;
        self.len += usize::from(wanted);
    }

    #[inline(always)]
    fn iter(&self) -> impl Iterator<Item = usize> {
        self.places[..self.len].iter().map(|&at| at.into())
    }
}

impl Table {
    /// The most keys that it may be asked to hold.
    pub const MAX_KEYS: usize = 1 << (ID_BITS - 1);

    pub fn new(budget_bytes: usize) -> Self {
        let hasher = RandomState::default();
        Self { seeds: [hasher.hash_one(0), hasher.hash_one(1)], hasher, budget_bytes, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.heads.len()
    }

    #[inline(always)]
    pub fn key(&self, id: usize) -> Bytes<'_> {
        let head = u128::from_le_bytes(self.heads[id]);
        match (head >> 120) as u8 {
            LONG => Bytes::within(
                &self.long_keys,
                head as u32 as usize..head as u32 as usize + (head >> 32) as u32 as usize,
            ),
            len => Bytes::within(self.heads.as_flattened(), 16 * id..16 * id + usize::from(len)),
        }
    }

    /// The bytes that it would hold with `more` short keys.
    pub fn size_with(&self, more: usize) -> usize {
        let keys = self.len() + more;
        self.slots_for(keys).max(self.slots.len()) * size_of::<u32>() + keys * size_of::<Head>() + self.long_keys.len()
    }

    pub fn clear(&mut self) {
        self.slots.clear();
        self.heads.clear();
        self.long_keys.clear();
    }

    fn slots_for(&self, keys: usize) -> usize {
        let sparse = (16 * keys).min(SPARSE_SLOTS).min(self.budget_bytes / 8 / size_of::<u32>());
        (2 * keys).max(sparse).max(2).next_power_of_two()
    }

    /// A key's head, without the place and the length of a long one.
    #[inline(always)]
    fn head(&self, key: Bytes<'_>) -> u128 {
        if key.len() <= INLINE_BYTES {
            key.head() | (key.len() as u128) << 120
        } else {
            let hash = match key.first_chunk().zip(key.last_chunk()).filter(|_| key.len() <= 32) {
                Some((first, last)) => {
                    let [first, last] = [first, last].map(|half| self.mix(u128::from_le_bytes(*half)));
                    self.mix(u128::from(first ^ key.len() as u64) << 64 | u128::from(last))
                }
                None => self.hasher.hash_one(key.get()),
            };
            u128::from(hash | u64::from(LONG) << 56) << 64
        }
    }

    #[inline(always)]
    fn mix(&self, bits: u128) -> u64 {
        let product = u128::from(bits as u64 ^ self.seeds[0]) * u128::from((bits >> 64) as u64 ^ self.seeds[1]);
        product as u64 ^ (product >> 64) as u64
    }

    /// Its low bits say where the search starts, and its high byte goes into the slot.
    #[inline(always)]
    fn hash(&self, head: u128) -> u32 {
        (self.mix(head).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as u32
    }

    /// Appends each key's id to `ids`, adding the keys that are new. Each one's item of `by_id` is
    /// fetched into the cache together with its head, so that the two waits overlap.
    pub fn look_up(&mut self, keys: &ColumnRef<'_>, by_id: &[i64], ids: &mut Vec<u32>) {
        let (start, most) = (ids.len(), self.len() + keys.cells.len());
        if self.slots_for(most) > self.slots.len() {
            self.grow(self.slots_for(most));
        }
        memory::reserve(&mut self.heads, most, usize::MAX);
        ids.resize(start + keys.cells.len(), 0);
        for (cells, ids) in keys.cells.chunks(BATCH).zip(ids[start..].chunks_mut(BATCH)) {
            look_up_batch(self, keys, cells, by_id, ids);
        }
    }

    #[inline(always)]
    fn prefetch_long(&self, head: u128) {
        // A short key's head is no offset, which does no harm.
        if !self.long_keys.is_empty() {
            memory::prefetch(&self.long_keys, head as u32 as usize);
            memory::prefetch(&self.long_keys, head as u32 as usize + 31);
        }
    }

    #[inline(always)]
    fn find_or_insert(&mut self, key: Bytes<'_>, mut head: u128, hash: u32, place: u32) -> u32 {
        let mask = self.slots.len() - 1;
        let mut at = place as usize & mask;
        while let slot @ 1.. = self.slots[at] {
            if slot ^ hash <= ID_MASK && self.key((slot & ID_MASK) as usize - 1) == key {
                return (slot & ID_MASK) - 1;
            }
            at = (at + 1) & mask;
        }
        if key.len() > INLINE_BYTES {
            let start = self.long_keys.len();
            head |= start as u128 | (key.len() as u128) << 32;
            memory::reserve(&mut self.long_keys, start + key.len() + 32, self.budget_bytes);
            key.append_to(&mut self.long_keys);
        }
        self.heads.push(head.to_le_bytes());
        self.slots[at] = hash & !ID_MASK | self.len() as u32;
        self.len() as u32 - 1
    }

    /// Places the keys afresh in the order of their ids, so that the frequent ones never move aside.
    #[cold]
    fn grow(&mut self, slots: usize) {
        self.slots.clear();
        memory::reserve(&mut self.slots, slots, self.budget_bytes / size_of::<u32>());
        self.slots.resize(slots, 0);
        let mut hashes = [0; BATCH];
        for (batch, heads) in self.heads.chunks(BATCH).enumerate() {
            for (hash, &head) in hashes.iter_mut().zip(heads) {
                *hash =
                    self.hash(u128::from_le_bytes(head) & if head[15] == LONG { u128::MAX << 64 } else { u128::MAX });
                memory::prefetch(&self.slots, *hash as usize & (slots - 1));
            }
            for (id, &hash) in (batch * BATCH..).zip(&hashes[..heads.len()]) {
                let mut at = hash as usize & (slots - 1);
                while self.slots[at] != 0 {
                    at = (at + 1) & (slots - 1);
                }
                self.slots[at] = hash & !ID_MASK | (id as u32 + 1);
            }
        }
    }
}
