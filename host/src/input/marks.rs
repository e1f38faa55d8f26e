//! Bit masks over 64 bytes of text at a time, and the positions of their bits.

use mrhost_wire::scan::Class;

/// A bit for each place where `chunk` has `byte`.
#[inline(always)]
pub fn find(chunk: &[u8; 64], byte: u8) -> u64 {
    byte.mask64(chunk)
}

/// Visits each chunk of `text` with its offset. The last is padded with zeros.
#[inline(always)]
pub fn for_each_chunk(text: &[u8], mut visit: impl FnMut(usize, &[u8; 64])) {
    let (chunks, tail) = text.as_chunks::<64>();
    let mut padded = [0; 64];
    padded[..tail.len()].copy_from_slice(tail);
    // One call, so that `visit` is inlined.
    for number in 0..text.len().div_ceil(64) {
        visit(64 * number, chunks.get(number).unwrap_or(&padded));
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
    pub fn next(&mut self, chunk: &[u8; 64]) -> (u64, u64) {
        let (returns, feeds) = (find(chunk, b'\r'), find(chunk, b'\n'));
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
}

impl Positions {
    pub fn get(&self) -> &[u32] {
        &self.slots[..self.len]
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// Adds the places of the bits of a chunk at offset `at`. It writes them eight at a time,
    /// whether there are that many or not, since a wrong branch costs more.
    #[inline(always)]
    pub fn push(&mut self, at: usize, mut mask: u64) {
        #[cold]
        fn grow(slots: &mut Vec<u32>) {
            slots.resize(2 * slots.len() + 1024, 0);
        }
        if self.slots.len() < self.len + 64 {
            grow(&mut self.slots);
        }
        let count = mask.count_ones() as usize;
        for (round, slots) in self.slots[self.len..][..64].as_chunks_mut::<8>().0.iter_mut().enumerate() {
            for slot in slots {
                *slot = at as u32 + mask.trailing_zeros();
                mask &= mask.wrapping_sub(1);
            }
            if count <= 8 * (round + 1) {
                break;
            }
        }
        self.len += count;
    }
}
