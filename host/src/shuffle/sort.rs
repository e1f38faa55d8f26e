//! A stable sort of records by their keys' bytes.
//!
//! It notes the range of byte values in each of 16 places of the keys. The leading places, each
//! counted from its lowest value, make one number of at most 32 bits: seven decimal digits need
//! only 24. A radix sort orders those numbers, and keys that still tie are sorted from the next
//! place on.

use super::code::{Code, Survey, key, number, offset};
use super::record::Record;
use crate::memory;

/// Up to this many records, comparing is cheaper than building tables.
const FEW: usize = 256;
/// Keys made to tie again and again are compared instead, which bounds the stack.
const MAX_LEVELS: usize = 24;
/// Up to this many sorted lists are merged. Input in the order of time has few runs for any one key.
const MAX_MERGED_LISTS: usize = 3;

/// Records, and the order in which they are read.
#[derive(Default)]
pub struct Sorter {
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

    pub fn get<'a>(&self, bytes: &'a [u8], at: usize) -> Record<'a> {
        Record::at(bytes, offset(self.entries[at]))
    }

    /// The records from place `from` on. It fetches each some time before it is asked for.
    #[inline(always)]
    pub fn records<'a>(&self, bytes: &'a [u8], from: usize) -> impl Iterator<Item = Record<'a>> {
        let entries = &self.entries[from..];
        entries.iter().enumerate().map(
            #[inline(always)]
            move |(at, &entry)| {
                if let Some(&later) = entries.get(at + 16) {
                    memory::prefetch(bytes, offset(later));
                    memory::prefetch(bytes, offset(later) + 40);
                }
                Record::at(bytes, offset(entry))
            },
        )
    }

    pub fn sort(&mut self, bytes: &[u8]) {
        let (entries, spare) = self.with_spare();
        sort(bytes, entries, spare, 0, 0);
    }

    /// Sorts records that are sorted lists already, which end at the places `ends`.
    pub fn sort_lists(&mut self, bytes: &[u8], ends: &[usize]) {
        if ends.len() > MAX_MERGED_LISTS {
            return self.sort(bytes);
        }
        for &[middle, end] in ends.array_windows() {
            let (entries, spare) = self.with_spare();
            merge(bytes, &mut entries[..end], &mut spare[..middle]);
        }
    }

    fn with_spare(&mut self) -> (&mut [u64], &mut [u64]) {
        let len = self.entries.len();
        if self.spare.len() < len {
            self.spare.clear();
            memory::reserve(&mut self.spare, len, self.entries.capacity());
            self.spare.resize(len, 0);
        }
        (&mut self.entries, &mut self.spare[..len])
    }
}

/// Merges two sorted lists that are not empty. The first is as long as `left`, which is scratch space.
fn merge(bytes: &[u8], entries: &mut [u64], left: &mut [u64]) {
    let (middle, len) = (left.len(), entries.len());
    left.copy_from_slice(&entries[..middle]);
    let depth = shared_prefix(bytes, &[0, middle - 1, middle, len - 1].map(|at| entries[at]), 0);
    // With the keys' heads at hand, a step need not wait for the record that the step before chose.
    let word = |entry: u64| key(bytes, entry).skip(depth).head().swap_bytes();
    let words: Vec<u128> = entries.iter().map(|&entry| word(entry)).collect();
    let (mut next_left, mut next_right) = (0, middle);
    while let (Some(&first), Some(&second)) = (left.get(next_left), entries.get(next_right)) {
        let (one, other) = (words[next_left], words[next_right]);
        let swap = if one == other { *key(bytes, second) < *key(bytes, first) } else { other < one };
        entries[next_left + next_right - middle] = std::hint::select_unpredictable(swap, second, first);
        (next_left, next_right) = (next_left + usize::from(!swap), next_right + usize::from(swap));
    }
    entries[next_left + next_right - middle..next_right].copy_from_slice(&left[next_left..]);
}

/// Sorts entries whose keys agree on their first `depth` bytes, counting a key as zeros past its end.
#[inline(always)]
fn sort(bytes: &[u8], entries: &mut [u64], spare: &mut [u64], depth: usize, level: usize) {
    match entries.len() {
        ..2 => {}
        2..=FEW => sort_few(bytes, entries, spare, depth),
        _ => sort_many(bytes, entries, spare, depth, level),
    }
}

fn sort_many(bytes: &[u8], entries: &mut [u64], spare: &mut [u64], mut depth: usize, level: usize) {
    let compare = |entries: &mut [u64]| entries.sort_unstable_by_key(|&entry| (key(bytes, entry).get(), offset(entry)));
    if level == MAX_LEVELS {
        return compare(entries);
    }
    let mut sample = Survey::of_sample(bytes, entries, depth);
    if sample.suggests_a_prefix() {
        depth += shared_prefix(bytes, entries, depth);
        sample = Survey::of_sample(bytes, entries, depth);
    }
    // A sample usually shows every range. If it did not, numbering the keys has.
    let mut code = Code::new(&sample, entries.len());
    let survey = number(bytes, entries, depth, &code);
    if !code.covers(&survey) {
        code = Code::new(&survey, entries.len());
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
    let (mut start, mut fetched) = (0, 0);
    let ties = |[left, right]: &[u64; 2]| (left ^ right) >> 32 == 0;
    while !settled && let Some(distinct) = entries[start..].array_windows().position(ties) {
        start += distinct;
        let len = 1 + entries[start..].array_windows().take_while(|pair| ties(pair)).count();
        // The keys of the next ties lie all over the buffer.
        let until = (start + len.min(FEW) + 64).min(entries.len());
        entries[fetched.clamp(start, until)..until]
            .iter()
            .for_each(|&entry| [0, depth + 32].into_iter().for_each(|at| memory::prefetch(bytes, offset(entry) + at)));
        fetched = until;
        sort(bytes, &mut entries[start..start + len], &mut spare[..len], depth + code.places_read, level + 1);
        start += len;
    }
}

/// How many bytes all the keys share from `depth` on.
fn shared_prefix(bytes: &[u8], entries: &[u64], depth: usize) -> usize {
    let first = key(bytes, entries[0]).skip(depth);
    let (head, mut shared) = (first.head(), first.len());
    for other in entries[1..].iter().map(|&entry| key(bytes, entry).skip(depth)) {
        shared = shared.min(other.len());
        match (head ^ other.head()).trailing_zeros() as usize / 8 {
            16 if shared > 16 && first.take(shared) != other.take(shared) => {
                shared = first.iter().zip(&*other).take(shared).take_while(|(left, right)| left == right).count();
            }
            16 => {}
            same => shared = shared.min(same),
        }
    }
    shared
}

/// Sorts up to [`FEW`] entries by seven bytes at a time, each with its place in one integer.
fn sort_few(bytes: &[u8], entries: &mut [u64], spare: &mut [u64], mut depth: usize) {
    if let [first, second] = entries {
        let (left, right) = (key(bytes, *first), key(bytes, *second));
        let order = left.skip(depth).head().swap_bytes().cmp(&right.skip(depth).head().swap_bytes());
        let swap = if order.is_eq() { left != right && *left > *right } else { order.is_gt() };
        return (*first, *second) = if swap { (*second, *first) } else { (*first, *second) };
    }
    let mut longest = 0;
    loop {
        for ((word, &entry), place) in spare.iter_mut().zip(&*entries).zip(0..) {
            let key = key(bytes, entry);
            longest = longest.max(key.len());
            *word = (key.skip(depth).head() as u64).swap_bytes() & !0xFF | place;
        }
        if spare.iter().fold(0, |differences, word| differences | word ^ spare[0]) > 0xFF {
            break;
        } else if longest <= depth + 7 {
            return entries.sort_by_key(|&entry| key(bytes, entry).len());
        }
        depth += shared_prefix(bytes, entries, depth).max(7);
    }
    spare.sort_unstable();
    let (mut rank, mut previous) = (0, spare[0]);
    for entry in spare.iter_mut() {
        let word = *entry;
        rank += u64::from(word ^ previous > 0xFF);
        (previous, *entry) = (word, rank << 32 | offset(entries[word as u8 as usize]) as u64);
    }
    entries.copy_from_slice(spare);
    if rank + 1 < entries.len() as u64 {
        for ties in entries.chunk_by_mut(|left, right| left >> 32 == right >> 32).filter(|ties| ties.len() > 1) {
            sort_few(bytes, ties, &mut spare[..ties.len()], depth + 7);
        }
    }
}

/// Replaces the size of each bucket with the place where it starts.
#[inline(always)]
pub fn counts_to_starts(counts: &mut [u32]) {
    counts.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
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
        counts_to_starts(&mut starts[..=mask]);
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
