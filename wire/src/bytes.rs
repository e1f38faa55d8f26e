//! Slices that remember the buffer around them.

use std::ops::{Deref, Range};

/// A slice of a larger buffer.
///
/// Knowing its surroundings lets copying, comparing and parsing work on a fixed number of bytes
/// and discard the excess, where a plain slice needs a branch on its length or a call.
#[derive(Clone, Copy, Default)]
pub struct Bytes<'a> {
    pub(crate) buffer: &'a [u8],
    pub(crate) start: usize,
    pub(crate) end: usize,
}

const FULL_LANES: usize = 240;
const LAST_LANE: usize = 15 + FULL_LANES;

/// Sixteen bytes from offset `n` keep the last `n` lanes, and from `LAST_LANE + 1 - n` the first `n`.
pub(crate) static LANES: [u8; FULL_LANES + 32] = {
    let mut lanes = [0; FULL_LANES + 32];
    let mut at = 16;
    while at <= LAST_LANE {
        lanes[at] = 0xFF;
        at += 1;
    }
    lanes
};

/// The `N` bytes from `start` on, if the buffer reaches that far. It takes one comparison where
/// slicing takes two.
#[inline(always)]
#[allow(unsafe_code)]
pub fn chunk_at<const N: usize>(buffer: &[u8], start: usize) -> Option<&[u8; N]> {
    // SAFETY: `start + N` is at most the buffer's length, and an array of bytes needs no alignment.
    (start < (buffer.len() + 1).saturating_sub(N)).then(|| unsafe { &*buffer.as_ptr().add(start).cast() })
}

impl<'a> Bytes<'a> {
    /// The part of `buffer` in `range`. A range outside the buffer panics when it is read.
    #[inline(always)]
    pub fn within(buffer: &'a [u8], range: Range<usize>) -> Self {
        Self { buffer, start: range.start, end: range.end }
    }

    /// The bytes themselves.
    #[inline(always)]
    pub fn get(self) -> &'a [u8] {
        &self.buffer[self.start..self.end]
    }

    /// Where they lie in their buffer.
    #[inline(always)]
    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }

    /// Where they lie in memory.
    #[inline(always)]
    pub fn addresses(self) -> Range<usize> {
        self.buffer.as_ptr().addr() + self.start..self.buffer.as_ptr().addr() + self.end
    }

    /// How many there are.
    #[inline(always)]
    pub fn len(self) -> usize {
        self.end - self.start
    }

    /// Whether there are none.
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.end == self.start
    }

    /// The first `len` bytes, or all if there are fewer.
    #[inline(always)]
    pub fn take(self, len: usize) -> Self {
        Self { end: self.start + len.min(self.len()), ..self }
    }

    /// All but the first `len` bytes.
    #[inline(always)]
    pub fn skip(self, len: usize) -> Self {
        Self { start: self.start + len.min(self.len()), ..self }
    }

    /// Without ASCII white space at either end.
    #[inline(always)]
    pub fn trimmed(self) -> Self {
        #[inline(never)]
        fn margins(bytes: &[u8]) -> (usize, usize) {
            let rest = bytes.trim_ascii_start();
            (bytes.len() - rest.len(), rest.trim_ascii_end().len())
        }
        let bytes = self.get();
        if bytes.first().zip(bytes.last()).is_some_and(|(&first, &last)| first.min(last) > b' ') {
            return self;
        }
        let (skipped, len) = margins(bytes);
        self.skip(skipped).take(len)
    }

    /// `N` bytes of the buffer from this slice's start, which may run past its end.
    /// Past the buffer's end they are zero.
    #[inline(always)]
    pub fn window<const N: usize>(self) -> [u8; N] {
        #[cold]
        #[inline(never)]
        fn padded<const N: usize>(buffer: &[u8], start: usize, window: &mut [u8; N]) {
            window[..buffer.len() - start].copy_from_slice(&buffer[start..]);
        }
        // Both ways end in a load through one pointer, which keeps the bytes in whole vectors.
        let mut spare;
        *match chunk_at(self.buffer, self.start) {
            Some(window) => window,
            None => {
                spare = [0; N];
                padded(self.buffer, self.start, &mut spare);
                &spare
            }
        }
    }

    /// A window that holds all the bytes, if they are few enough and the buffer reaches that far.
    #[inline(always)]
    fn whole_window<const N: usize>(self) -> Option<&'a [u8; N]> {
        chunk_at(self.buffer, self.start).filter(|_| self.len() <= N)
    }

    /// The first 16 bytes, padded with zeros.
    #[inline(always)]
    pub fn head(self) -> u128 {
        // A comparison with 16 would become a branch that goes either way.
        let keep = LANES[LAST_LANE + 1 - self.len().min(FULL_LANES)..].first_chunk().copied().unwrap_or_default();
        u128::from_le_bytes(self.window()) & u128::from_le_bytes(keep)
    }

    /// Appends the bytes to `out`.
    #[inline(always)]
    pub fn append_to(self, out: &mut Vec<u8>) {
        #[inline(never)]
        fn append_long(buffer: &[u8], range: Range<usize>, out: &mut Vec<u8>) {
            let (bytes, end) = (Bytes::within(buffer, range.clone()), out.len() + range.len());
            match bytes.whole_window::<128>() {
                // A `memory.copy` is a call into the runtime, which costs more than these moves.
                Some(window) => window.as_chunks::<32>().0.iter().for_each(|part| out.extend_from_slice(part)),
                None if range.len() <= 16 => {
                    out.reserve(16);
                    bytes.iter().for_each(|&byte| out.push(byte));
                }
                None => out.extend_from_slice(bytes.get()),
            }
            out.truncate(end);
        }
        match self.whole_window::<32>() {
            Some(window) => {
                let start = out.len();
                out.reserve(32);
                #[allow(unsafe_code)]
                // SAFETY: there is room for the window, and the new length takes in no more than it.
                unsafe {
                    out.as_mut_ptr().add(start).cast::<[u8; 32]>().write(*window);
                    out.set_len(start + self.len());
                }
            }
            None if cfg!(target_family = "wasm") => append_long(self.buffer, self.range(), out),
            None => out.extend_from_slice(self.get()),
        }
    }
}

impl<'a> From<&'a [u8]> for Bytes<'a> {
    #[inline(always)]
    fn from(buffer: &'a [u8]) -> Self {
        Self::within(buffer, 0..buffer.len())
    }
}

impl Deref for Bytes<'_> {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        self.get()
    }
}

impl PartialEq for Bytes<'_> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        (self.len() == other.len()) & (self.head() == other.head())
            && match self.len() {
                ..=16 => true,
                17..=32 => self.get().last_chunk::<16>() == other.get().last_chunk(),
                _ => self.get() == other.get(),
            }
    }
}

impl Eq for Bytes<'_> {}

impl std::fmt::Debug for Bytes<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "b\"{}\"", self.get().escape_ascii())
    }
}
