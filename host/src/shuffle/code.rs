//! Numbering keys so that the numbers keep the order of their leading bytes.

use mrhost_wire::Bytes;
use multiversion::multiversion;
use wide::u8x16;

use super::record::Record;

const SAMPLE_KEYS: usize = 256;

/// An entry has its record's offset in the low half, and room for a number in the high half.
#[inline(always)]
pub fn offset(entry: u64) -> usize {
    entry as u32 as usize
}

#[inline(always)]
pub fn key(bytes: &[u8], entry: u64) -> Bytes<'_> {
    Record::at(bytes, offset(entry)).key
}

/// What occurs in 16 places of some keys. Past its end a key has zeros, so the zero is set apart
/// from the range of the other values.
pub struct Survey {
    lowest: [u8; 16],
    /// The lowest value other than zero, less one.
    below: [u8; 16],
    highest: [u8; 16],
    pub shortest: usize,
    pub longest: usize,
    lowest_last_byte: u8,
}

impl Survey {
    fn new() -> Self {
        Self {
            lowest: [u8::MAX; 16],
            below: [u8::MAX; 16],
            highest: [0; 16],
            shortest: usize::MAX,
            longest: 0,
            lowest_last_byte: u8::MAX,
        }
    }

    pub fn of_sample(bytes: &[u8], entries: &[u64], depth: usize) -> Self {
        let (mut survey, mut heads) = (Self::new(), [[0; 16]; SAMPLE_KEYS]);
        let sample = entries.iter().step_by(entries.len().div_ceil(SAMPLE_KEYS).max(4));
        let len = heads
            .iter_mut()
            .zip(sample)
            .map(|(head, &entry)| *head = key(bytes, entry).skip(depth).head().to_le_bytes())
            .count();
        survey.add_heads(&heads[..len]);
        // Where some keys have ended, a few that the sample missed probably end a little sooner.
        if let Some(ended) = (0..16).find(|&place| survey.lowest[place] == 0 && survey.highest[place] > 0) {
            survey.lowest[ended.saturating_sub(2)..].fill(0);
        }
        survey
    }

    #[inline(always)]
    fn add_heads(&mut self, heads: &[[u8; 16]]) {
        let [mut lowest, mut below, mut highest] = [self.lowest, self.below, self.highest].map(u8x16::from_array);
        for head in heads.iter().map(|head| u8x16::from_array(*head)) {
            (lowest, below, highest) = (lowest.min(head), below.min(head - u8x16::splat(1)), highest.max(head));
        }
        [self.lowest, self.below, self.highest] = [lowest, below, highest].map(u8x16::to_array);
    }

    fn range(&self, place: usize) -> (u8, u8, bool) {
        (self.below[place], self.highest[place], self.lowest[place] == 0)
    }

    /// Whether the keys fill all the places and waste the first few on bytes that never differ.
    pub fn suggests_a_prefix(&self) -> bool {
        self.highest[15] > 0 && self.lowest[..4] == self.highest[..4]
    }

    /// Whether the keys differ in length and one has a zero as its last byte.
    pub fn ends_in_zero(&self) -> bool {
        self.lowest_last_byte == 0 && self.shortest != self.longest
    }
}

/// A key's number is the sum over its places of how far the byte lies above the place's base,
/// times the place's weight.
pub struct Code {
    bases: [u8; 16],
    /// The range that it tells apart in each place, and whether a zero has a rank of its own below that.
    ranges: [(u8, u8, bool); 16],
    weights: [u32; 16],
    /// How many of the 16 places the number accounts for.
    pub places_read: usize,
    pub bits: u32,
}

impl Code {
    pub fn new(survey: &Survey, keys: usize) -> Self {
        let bases: [u8; 16] =
            std::array::from_fn(
                |place| if survey.lowest[place] == 0 { survey.below[place] } else { survey.lowest[place] },
            );
        let sizes: [u64; 16] =
            std::array::from_fn(|place| u64::from(survey.highest[place].saturating_sub(bases[place])) + 1);
        // More places than it takes to tell most keys apart only add passes, unless they are all.
        let all_fit = sizes.iter().fold(1_u64, |range, size| range.saturating_mul(*size)) <= 1 << 32;
        // Past 22 bits the radix sort makes its three passes anyway.
        let enough = if all_fit || keys > 1 << 14 { u64::MAX } else { keys as u64 * 256 };
        let (mut range, mut places_read) = (1, 0);
        while places_read < 16 && range < enough && range * sizes[places_read] <= 1 << 32 {
            range *= sizes[places_read];
            places_read += 1;
        }
        let (mut weights, mut weight) = ([0; 16], range);
        for place in 0..places_read {
            weight /= sizes[place];
            // A place that never differs adds nothing, and only such a place can weigh more than 32 bits hold.
            weights[place] = if sizes[place] > 1 { weight as u32 } else { 0 };
        }
        let ranges = std::array::from_fn(|place| survey.range(place));
        Self { bases, ranges, weights, places_read, bits: u64::BITS - (range - 1).leading_zeros() }
    }

    /// Whether it numbers such keys rightly.
    pub fn covers(&self, survey: &Survey) -> bool {
        self.ranges[..self.places_read].iter().enumerate().all(|(place, &(below, highest, has_zero))| {
            let seen = survey.range(place);
            seen.0 >= below && seen.1 <= highest && seen.2 <= has_zero
        })
    }
}

/// Puts each key's number in the high half of its entry, and surveys them all on the way.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl+bmi1+bmi2", "x86_64+avx2+bmi1+bmi2"))]
pub fn number(bytes: &[u8], entries: &mut [u64], depth: usize, code: &Code) -> Survey {
    const BATCH: usize = 64;
    let (mut survey, mut heads, mut lens, mut last_bytes) = (Survey::new(), [[0; 16]; BATCH], [0; BATCH], [0; BATCH]);
    for entries in entries.chunks_mut(BATCH) {
        for (at, &entry) in (0..BATCH).zip(&*entries) {
            let key = key(bytes, entry);
            // An empty key reads its header here, which only errs on the side of more work.
            (lens[at], last_bytes[at]) = (key.len() as u32, bytes[key.range().end - 1]);
            heads[at] = key.skip(depth).head().to_le_bytes();
        }
        let len = entries.len();
        survey.add_heads(&heads[..len]);
        survey.shortest = survey.shortest.min(lens[..len].iter().fold(u32::MAX, |low, &len| low.min(len)) as usize);
        survey.longest = survey.longest.max(lens[..len].iter().fold(0, |high, &len| high.max(len)) as usize);
        survey.lowest_last_byte = last_bytes[..len].iter().fold(survey.lowest_last_byte, |low, &byte| low.min(byte));
        // With the same four places of many keys side by side, each instruction serves many keys.
        let (mut words, mut numbers) = ([[0_u32; BATCH]; 4], [0_u32; BATCH]);
        for (at, head) in heads.iter().enumerate() {
            for (words, word) in words.iter_mut().zip(head.as_chunks().0) {
                words[at] = u32::from_le_bytes(*word);
            }
        }
        for place in (0..code.places_read).filter(|&place| code.weights[place] > 0) {
            let (shift, base, weight) = (8 * (place % 4), u32::from(code.bases[place]), code.weights[place]);
            for (number, word) in numbers.iter_mut().zip(&words[place / 4]) {
                *number = number.wrapping_add((word >> shift & 0xFF).saturating_sub(base).wrapping_mul(weight));
            }
        }
        entries
            .iter_mut()
            .zip(numbers)
            .for_each(|(entry, number)| *entry = u64::from(number) << 32 | offset(*entry) as u64);
    }
    survey
}
