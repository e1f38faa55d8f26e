//! A stable sort of records by their keys' bytes.
//!
//! It looks at 16 bytes of every key, notes which byte values occur in each place, and ranks them.
//! The ranks of the leading places make one number of at most 32 bits: seven decimal digits need
//! only 24. A radix sort orders those numbers, and keys that still tie are sorted from the next
//! place on.

use std::cmp::Ordering;

use mrhost_wire::Bytes;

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
fn offset(entry: u64) -> usize {
    entry as u32 as usize
}

#[inline(always)]
fn key(bytes: &[u8], entry: u64) -> Bytes<'_> {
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
    let survey = Survey::of(bytes, entries, depth);
    let code = Code::new(&survey, entries.len());
    // Keys that tie on all their bytes may still differ in length, if one ends in zeros.
    let settled = code.places_read == 16 && survey.longest <= depth + 16 && !survey.ends_in_zero;
    if code.places.is_empty() {
        match shared_prefix(bytes, entries, depth) {
            _ if settled => {}
            shared if survey.shortest == survey.longest && depth + shared >= survey.longest => {}
            0 => compare(entries),
            shared => sort(bytes, entries, spare, depth + shared, level + 1),
        }
        return;
    }
    code.number(bytes, entries, depth);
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

/// What occurs in 16 places of some keys.
struct Survey {
    seen: [[bool; 256]; 16],
    shortest: usize,
    longest: usize,
    /// Whether the keys differ in length and one has a zero as its last byte.
    ends_in_zero: bool,
}

impl Survey {
    fn of(bytes: &[u8], entries: &[u64], depth: usize) -> Self {
        let mut survey = Self { seen: [[false; 256]; 16], shortest: usize::MAX, longest: 0, ends_in_zero: false };
        let (mut shortest, mut longest, mut last_bytes) = (usize::MAX, 0, u8::MAX);
        for &entry in entries {
            let key = key(bytes, entry);
            (shortest, longest) = (shortest.min(key.len()), longest.max(key.len()));
            // An empty key reads its header here, which only errs on the side of more work.
            last_bytes = last_bytes.min(bytes[key.range().end - 1]);
            for (seen, byte) in survey.seen.iter_mut().zip(key.skip(depth).head().to_le_bytes()) {
                seen[usize::from(byte)] = true;
            }
        }
        (survey.shortest, survey.longest, survey.ends_in_zero) =
            (shortest, longest, last_bytes == 0 && shortest != longest);
        survey
    }
}

/// A numbering of keys that keeps the order of their leading places.
struct Code {
    /// Each place in which the keys differ, with what each byte there adds to the number.
    places: Vec<(usize, [u32; 256])>,
    /// How many of the 16 places the number accounts for.
    places_read: usize,
    bits: u32,
}

impl Code {
    fn new(survey: &Survey, keys: usize) -> Self {
        let sizes =
            survey.seen.each_ref().map(|seen| seen.iter().map(|&seen| u16::from(seen)).sum::<u16>()).map(u64::from);
        // More places than it takes to tell most keys apart only add passes, unless they are all.
        let all_fit = sizes.iter().fold(1_u64, |range, size| range.saturating_mul(*size)) <= 1 << 32;
        let enough = if all_fit { u64::MAX } else { keys as u64 * 256 };
        let (mut range, mut places_read) = (1, 0);
        while places_read < 16 && range < enough && range * sizes[places_read] <= 1 << 32 {
            range *= sizes[places_read];
            places_read += 1;
        }
        let mut weight = range;
        let places = (0..places_read).filter(|&place| sizes[place] > 1).map(|place| {
            weight /= sizes[place];
            let mut next = 0;
            let values = survey.seen[place].map(|seen| {
                let value = next as u32;
                next += u64::from(seen) * weight;
                value
            });
            (place, values)
        });
        Self { places: places.collect(), places_read, bits: u64::BITS - (range - 1).leading_zeros() }
    }

    /// Puts each key's number in the high half of its entry.
    fn number(&self, bytes: &[u8], entries: &mut [u64], depth: usize) {
        const BATCH: usize = 64;
        let (mut heads, mut numbers) = ([[0; 16]; BATCH], [0_u32; BATCH]);
        for entries in entries.chunks_mut(BATCH) {
            for (head, &entry) in heads.iter_mut().zip(&*entries) {
                *head = key(bytes, entry).skip(depth).head().to_le_bytes();
            }
            numbers.fill(0);
            for (place, values) in &self.places {
                for (number, head) in numbers.iter_mut().zip(&heads) {
                    *number = number.wrapping_add(values[usize::from(head[place & 15])]);
                }
            }
            for (entry, &number) in entries.iter_mut().zip(&numbers) {
                *entry = u64::from(number) << 32 | offset(*entry) as u64;
            }
        }
    }
}

/// Sorts entries by the low `bits` of their high halves, keeping the order of equal ones.
fn radix_sort<'a>(mut from: &'a mut [u64], mut to: &'a mut [u64], bits: u32) {
    const MAX_WIDTH: u32 = 11;
    if from.is_sorted() {
        return;
    }
    let passes = bits.div_ceil(from.len().ilog2().clamp(1, MAX_WIDTH));
    let width = bits.div_ceil(passes);
    let mut starts = [0_u32; 1 << MAX_WIDTH];
    for pass in 0..passes {
        let digit =
            |entry: u64| (entry >> (32 + pass * width).min(63)) as usize & ((1 << width) - 1) & ((1 << MAX_WIDTH) - 1);
        starts[..1 << width].fill(0);
        from.iter().for_each(|&entry| starts[digit(entry)] += 1);
        starts[..1 << width].iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        for &entry in &*from {
            let start = &mut starts[digit(entry)];
            to[*start as usize] = entry;
            *start += 1;
        }
        std::mem::swap(&mut from, &mut to);
    }
    if passes % 2 == 1 {
        to.copy_from_slice(from);
    }
}
