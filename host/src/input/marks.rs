//! Bit masks over 64 bytes of text at a time, and the positions of their bits.

#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;

use mrhost_wire::scan::{Class, NonAscii};

/// What the processor can do. Only [`with_vectors`] makes one that says it has AVX-512.
#[derive(Clone, Copy, Default)]
pub struct Vectors {
    #[cfg(target_arch = "x86_64")]
    avx512: bool,
}

/// Runs `work` compiled for the widest vectors that the processor has. It must be inlined.
#[inline(always)]
pub fn with_vectors<T>(work: impl FnOnce(Vectors) -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    {
        macro_rules! try_with {
            ($avx512:literal, $($feature:tt),*) => {
                if $(is_x86_feature_detected!($feature))&&* {
                    $(#[target_feature(enable = $feature)])*
                    fn run<T>(work: impl FnOnce(Vectors) -> T) -> T {
                        work(Vectors { avx512: $avx512 })
                    }
                    // SAFETY: the processor has every feature that `run` is compiled for.
                    return unsafe { run(work) };
                }
            };
        }
        try_with!(true, "avx512vbmi2", "avx512vl", "avx512dq", "avx512cd", "bmi1", "bmi2", "lzcnt", "popcnt");
        try_with!(false, "avx2", "bmi1", "bmi2", "lzcnt", "popcnt");
    }
    work(Vectors::default())
}

/// 64 bytes of text.
#[derive(Clone, Copy)]
pub struct Chunk<'a> {
    bytes: &'a [u8; 64],
    at: usize,
    vectors: Vectors,
}

impl Chunk<'_> {
    /// A bit for each place that has `byte`.
    #[inline(always)]
    pub fn find(self, byte: u8) -> u64 {
        #[cfg(target_arch = "x86_64")]
        if self.vectors.avx512 {
            // SAFETY: the processor has AVX-512, and the load is of the chunk's 64 bytes.
            return unsafe {
                _mm512_cmpeq_epi8_mask(_mm512_loadu_si512(self.bytes.as_ptr().cast()), _mm512_set1_epi8(byte as i8))
            };
        }
        byte.mask64(self.bytes)
    }

    /// A bit for each place whose byte is not ASCII.
    #[inline(always)]
    pub fn non_ascii(self) -> u64 {
        #[cfg(target_arch = "x86_64")]
        if self.vectors.avx512 {
            // SAFETY: as in `find`.
            return unsafe { _mm512_movepi8_mask(_mm512_loadu_si512(self.bytes.as_ptr().cast())) };
        }
        NonAscii.mask64(self.bytes)
    }
}

impl Vectors {
    /// Visits each chunk of `text`, which starts at `base`. The last is padded with zeros.
    #[inline(always)]
    pub fn for_each_chunk(self, text: &[u8], base: usize, mut visit: impl FnMut(Chunk<'_>)) {
        let (chunks, tail) = text.as_chunks::<64>();
        let mut padded = [0; 64];
        padded[..tail.len()].copy_from_slice(tail);
        for number in 0..text.len().div_ceil(64) {
            visit(Chunk { bytes: chunks.get(number).unwrap_or(&padded), at: base + 64 * number, vectors: self });
        }
    }
}

/// Finds line ends in one chunk after another.
#[derive(Default)]
pub struct LineEnds {
    /// 1 if the last chunk ended in a CR.
    after_return: u64,
}

impl LineEnds {
    /// The first byte of each line end, and every CR and LF.
    #[inline(always)]
    pub fn next(&mut self, chunk: Chunk<'_>) -> (u64, u64) {
        let (returns, feeds) = (chunk.find(b'\r'), chunk.find(b'\n'));
        let after_return = returns << 1 | std::mem::replace(&mut self.after_return, returns >> 63);
        (returns | feeds & !after_return, returns | feeds)
    }
}

/// Ascending offsets.
#[derive(Default)]
pub struct Positions {
    /// Only ever grows, and has scratch space past `len`.
    slots: Vec<u32>,
    len: usize,
    /// How many rounds of 16 each chunk writes at least, going by the last block.
    rounds: usize,
}

impl Positions {
    pub fn get(&self) -> &[u32] {
        &self.slots[..self.len]
    }

    pub fn clear(&mut self) {
        (self.rounds, self.len) = (if self.len > 12 << 10 { 2 } else { 1 }, 0);
    }

    /// Adds the places of a chunk that `mask` has bits for. It writes many at a time, whether there
    /// are that many or not, since a wrong branch costs more.
    #[inline(always)]
    pub fn push(&mut self, chunk: Chunk<'_>, mut mask: u64) {
        // Lending the vector instead would keep all of `self` out of registers.
        #[cold]
        fn grown(mut slots: Vec<u32>) -> Vec<u32> {
            slots.resize(2 * slots.len() + 1024, 0);
            slots
        }
        let (len, count) = (self.len, mask.count_ones() as usize);
        if self.slots.len() < len + 64 {
            self.slots = grown(std::mem::take(&mut self.slots));
        }
        self.len = len + count;
        let slots = &mut self.slots[len..len + 64];
        #[cfg(target_arch = "x86_64")]
        if chunk.vectors.avx512 {
            // SAFETY: the processor has AVX-512 with VBMI2, and each store fills 16 of the 64 slots.
            unsafe {
                let every_place: [u8; 64] = std::array::from_fn(|place| place as u8);
                let every_place = _mm512_loadu_si512(every_place.as_ptr().cast());
                // The form that zeroes the rest may wait for its register's last value.
                let mut places = _mm512_mask_compress_epi8(every_place, mask, every_place);
                for round in 0..4 {
                    let offsets = _mm512_add_epi32(
                        _mm512_cvtepu8_epi32(_mm512_castsi512_si128(places)),
                        _mm512_set1_epi32(chunk.at as i32),
                    );
                    _mm512_storeu_si512(slots.as_mut_ptr().add(16 * round).cast(), offsets);
                    if count.max(16 * self.rounds) <= 16 * (round + 1) {
                        break;
                    }
                    places = _mm512_alignr_epi32::<4>(places, places);
                }
            }
            return;
        }
        for (round, slots) in slots.as_chunks_mut::<8>().0.iter_mut().enumerate() {
            for slot in slots {
                *slot = chunk.at as u32 + mask.trailing_zeros();
                mask &= mask.wrapping_sub(1);
            }
            if count <= 8 * (round + 1) {
                break;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn every_kind_of_vector_finds_what_a_search_finds() {
        let mut random = rand::rngs::ChaCha8Rng::seed_from_u64(1);
        for len in 0..500 {
            let text: Vec<u8> = (0..len).map(|_| random.random_range(1..2 + len % 20) as u8).collect();
            let expected: Vec<u32> = (7..).zip(&text).filter(|(_, byte)| **byte == 1).map(|(at, _)| at).collect();
            let find = |vectors: Vectors| {
                let mut found = Positions::default();
                vectors.for_each_chunk(&text, 7, |chunk| found.push(chunk, chunk.find(1)));
                found.get().to_vec()
            };
            assert_eq!([find(Vectors::default()), with_vectors(find)], [&expected[..]; 2]);
        }
    }
}
