//! A stable sort of records by their keys' bytes.
//!
//! It notes the range of byte values in each of 16 places of the keys. The leading places, each
//! counted from its lowest value, make one number of at most 32 bits: seven decimal digits need
//! only 24. A radix sort orders those numbers, and keys that still tie are sorted from the next
//! place on.

use std::cmp::Ordering;

use mrhost_wire::Bytes;

use super::code::{Code, Survey, number};
use super::record::Record;
use crate::memory;

/// Up to this many records, comparing is cheaper than building tables.
const FEW: usize = 48;
/// Keys made to tie again and again are compared instead, which bounds the stack.
const MAX_LEVELS: usize = 24;

/// Records, and the order in which they are read.
#[derive(Default)]
pub struct Sorter {
    /// A record's offset in the low half, and scratch space in the high half.
    entries: Vec<u64>,
    spare: Vec<u64>,
}

impl Sorter {
    /// Adds the record at `offset`, which is past all those added before.
    #[inline(always)]
    pub fn push(&mut self, offset: usize) {
        let len = self.entries.len();
        memory::reserve(&mut self.entries, len + 1, usize::MAX);
        self.entries.push(offset as u64);
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn clear(&mut self) {
        self.entries.clear();
    }

    /// The record in place `at`. It also starts fetching one that will be asked for soon.
    #[inline(always)]
    pub fn get<'a>(&self, bytes: &'a [u8], at: usize) -> Record<'a> {
        if let Some(&later) = self.entries.get(at + 16) {
            memory::prefetch(bytes, offset(later));
            memory::prefetch(bytes, offset(later) + 40);
        }
        Record::at(bytes, offset(self.entries[at]))
    }

    pub fn sort(&mut self, bytes: &[u8]) {
        let len = self.entries.len();
        if self.spare.len() < len {
            self.spare.clear();
            memory::reserve(&mut self.spare, len, self.entries.capacity());
            self.spare.resize(len, 0);
        }
        sort(bytes, &mut self.entries, &mut self.spare[..len], 0, 0);
    }
}

#[inline(always)]
pub fn offset(entry: u64) -> usize {
    entry as u32 as usize
}

#[inline(always)]
pub fn key(bytes: &[u8], entry: u64) -> Bytes<'_> {
    Record::at(bytes, offset(entry)).key
}

/// Sorts entries whose keys agree on their first `depth` bytes, counting a key as zeros past its end.
fn sort(bytes: &[u8], entries: &mut [u64], spare: &mut [u64], depth: usize, level: usize) {
    if entries.len() <= FEW {
        return insertion_sort(bytes, entries, depth);
    }
    let compare = |entries: &mut [u64]| entries.sort_unstable_by_key(|&entry| (key(bytes, entry).get(), offset(entry)));
    if level == MAX_LEVELS {
        return compare(entries);
    }
    // A sample usually shows every range. If it did not, numbering the keys has.
    let mut code = Code::new(&Survey::of_sample(bytes, entries, depth), entries.len());
    let survey = number(bytes, entries, depth, &code);
    if let right = Code::new(&survey, entries.len())
        && right != code
    {
        code = right;
        number(bytes, entries, depth, &code);
    }
    // Keys that tie on all their bytes may still differ in length, if one ends in zeros.
    let settled = code.places_read == 16 && survey.longest <= depth + 16 && !survey.ends_in_zero();
    if code.bits == 0 {
        match shared_prefix(bytes, entries, depth) {
            _ if settled => {}
            shared if survey.shortest == survey.longest && depth + shared >= survey.longest => {}
            0 => compare(entries),
            shared => sort(bytes, entries, spare, depth + shared, level + 1),
        }
        return;
    }
    radix_sort(entries, spare, code.bits);
    if !settled {
        for ties in entries.chunk_by_mut(|left, right| left >> 32 == right >> 32).filter(|ties| ties.len() > 1) {
            let spare = &mut spare[..ties.len()];
            sort(bytes, ties, spare, depth + code.places_read, level + 1);
        }
    }
}

/// How many bytes all the keys share from `depth` on.
fn shared_prefix(bytes: &[u8], entries: &[u64], depth: usize) -> usize {
    let first = key(bytes, entries[0]).skip(depth).get();
    entries[1..].iter().fold(first.len(), |shared, &entry| {
        let other = key(bytes, entry).skip(depth).get();
        if other.starts_with(&first[..shared]) {
            shared
        } else {
            first.iter().zip(other).take_while(|(a, b)| a == b).count()
        }
    })
}

fn insertion_sort(bytes: &[u8], entries: &mut [u64], depth: usize) {
    let mut heads = [0_u64; FEW];
    for next in 0..entries.len() {
        let entry = entries[next];
        let new = key(bytes, entry);
        let head = (new.skip(depth).head() as u64).swap_bytes();
        let mut at = next;
        while at > 0 {
            let after = match heads[at - 1].cmp(&head) {
                Ordering::Equal => Some(key(bytes, entries[at - 1])).is_some_and(|old| old != new && *old > *new),
                order => order.is_gt(),
            };
            if !after {
                break;
            }
            (heads[at], entries[at]) = (heads[at - 1], entries[at - 1]);
            at -= 1;
        }
        (heads[at], entries[at]) = (head, entry);
    }
}

/// Sorts entries by the low `bits` of their high halves, keeping the order of equal ones.
#[multiversion::multiversion(targets("x86_64+avx2+bmi1+bmi2"))]
fn radix_sort<'a>(mut from: &'a mut [u64], mut to: &'a mut [u64], bits: u32) {
    const MAX_WIDTH: u32 = 11;
    if from.is_sorted() {
        return;
    }
    let passes = bits.div_ceil(from.len().ilog2().clamp(1, MAX_WIDTH));
    let width = bits.div_ceil(passes);
    let mask = ((1 << width) - 1) & ((1 << MAX_WIDTH) - 1);
    let (mut first, mut second) = ([0_u32; 1 << MAX_WIDTH], [0_u32; 1 << MAX_WIDTH]);
    let (mut starts, mut next) = (&mut first, &mut second);
    from.iter().for_each(|&entry| starts[(entry >> 32) as usize & mask] += 1);
    for pass in 0..passes {
        let shift = (32 + pass * width).min(63);
        starts[..=mask].iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        let mut place = |entry: u64| {
            let start = &mut starts[(entry >> shift) as usize & mask];
            to[*start as usize] = entry;
            *start += 1;
        };
        if pass + 1 == passes {
            from.iter().for_each(|&entry| place(entry));
        } else {
            // The next pass's digits are counted on the way.
            next[..=mask].fill(0);
            for &entry in &*from {
                next[(entry >> shift >> width) as usize & mask] += 1;
                place(entry);
            }
        }
        std::mem::swap(&mut starts, &mut next);
        std::mem::swap(&mut from, &mut to);
    }
    if passes % 2 == 1 {
        to.copy_from_slice(from);
    }
}
