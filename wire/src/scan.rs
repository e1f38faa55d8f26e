//! Finding bytes sixteen at a time.

use wide::u8x16;

use crate::Bytes;

/// A set of bytes that can be tested in all lanes at once.
pub trait Class: Copy {
    /// All ones in each lane that holds a member.
    fn test(self, lanes: u8x16) -> u8x16;

    /// A bit for each member among 16 bytes, the first byte's lowest.
    #[inline(always)]
    fn mask16(self, bytes: [u8; 16]) -> u32 {
        self.test(u8x16::from_array(bytes)).to_bitmask()
    }

    /// A bit for each member among 64 bytes, the first byte's lowest.
    #[inline(always)]
    fn mask64(self, bytes: &[u8; 64]) -> u64 {
        let parts = bytes.as_chunks::<16>().0;
        let part = |at: usize| u64::from(self.mask16(parts[at])) << (16 * at);
        part(0) | part(1) | part(2) | part(3)
    }
}

impl Class for u8 {
    #[inline(always)]
    fn test(self, lanes: u8x16) -> u8x16 {
        lanes.simd_eq(u8x16::splat(self))
    }
}

impl<const N: usize> Class for [u8; N] {
    #[inline(always)]
    fn test(self, lanes: u8x16) -> u8x16 {
        self.iter().fold(u8x16::splat(0), |found, byte| found | byte.test(lanes))
    }
}

/// All ones in each lane from `low` to `high`.
#[inline(always)]
pub(crate) fn between(lanes: u8x16, low: u8, high: u8) -> u8x16 {
    let above = lanes - u8x16::splat(low);
    above.min(u8x16::splat(high - low)).simd_eq(above)
}

/// Everything but ASCII white space, which is the space, tab, LF, VT, FF and CR.
#[derive(Clone, Copy)]
pub struct NotSpace;

impl Class for NotSpace {
    #[inline(always)]
    fn test(self, lanes: u8x16) -> u8x16 {
        !(b' '.test(lanes) | between(lanes, b'\t', b'\r'))
    }
}

/// A to Z and a to z.
#[derive(Clone, Copy)]
pub struct Letter;

impl Class for Letter {
    #[inline(always)]
    fn test(self, lanes: u8x16) -> u8x16 {
        between(lanes | u8x16::splat(0x20), b'a', b'z')
    }
}

impl<'a> Bytes<'a> {
    /// Where the first member of `class` is.
    #[inline(always)]
    pub fn position(self, class: impl Class) -> Option<usize> {
        let mut rest = self;
        loop {
            let found = class.mask16(rest.window());
            if found != 0 || rest.len() <= 16 {
                let at = found.trailing_zeros() as usize;
                return (at < rest.len()).then(|| rest.start - self.start + at);
            }
            rest.start += 16;
        }
    }

    /// Where the last member of `class` is.
    #[inline(always)]
    pub fn last_position(self, class: impl Class) -> Option<usize> {
        let mut rest = self;
        while !rest.is_empty() {
            let tail = rest.skip(rest.len().saturating_sub(16));
            let found = class.mask16(tail.window()) & ((1 << tail.len()) - 1);
            if found != 0 {
                return Some(tail.start - self.start + found.ilog2() as usize);
            }
            rest.end = tail.start;
        }
        None
    }

    /// What comes before and after the first member of `class`.
    #[inline(always)]
    pub fn cut(self, class: impl Class) -> Option<(Self, Self)> {
        self.position(class).map(|at| self.around(at))
    }

    /// What comes before and after the last member of `class`.
    #[inline(always)]
    pub fn cut_last(self, class: impl Class) -> Option<(Self, Self)> {
        self.last_position(class).map(|at| self.around(at))
    }

    #[inline(always)]
    fn around(self, at: usize) -> (Self, Self) {
        (Self { end: self.start + at, ..self }, Self { start: self.start + at + 1, ..self })
    }

    /// The longest runs of members of `class`.
    #[inline(always)]
    pub fn runs<C: Class>(self, class: C) -> Runs<'a, C> {
        Runs { class, text: self, next_window: self.start, edges: 0, inside: 0 }
    }
}

/// The iterator of [`Bytes::runs`].
pub struct Runs<'a, C> {
    class: C,
    text: Bytes<'a>,
    next_window: usize,
    /// A bit for each place in the last window where a run starts or ends.
    edges: u64,
    /// 1 if the last window ended inside a run.
    inside: u64,
}

impl<C: Class> Runs<'_, C> {
    #[inline(always)]
    fn next_edge(&mut self) -> Option<usize> {
        while self.edges == 0 {
            if self.next_window > self.text.end {
                return None;
            }
            let rest = Bytes { start: self.next_window, ..self.text };
            let valid = if rest.len() < 64 { (1 << rest.len()) - 1 } else { u64::MAX };
            let members = self.class.mask64(&rest.window()) & valid;
            self.edges = members ^ (members << 1 | self.inside);
            self.inside = members >> 63;
            self.next_window += 64;
        }
        let edge = self.next_window - 64 + self.edges.trailing_zeros() as usize;
        self.edges &= self.edges - 1;
        Some(edge)
    }
}

impl<'a, C: Class> Iterator for Runs<'a, C> {
    type Item = Bytes<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Bytes<'a>> {
        let start = self.next_edge()?;
        let end = self.next_edge()?;
        Some(Bytes { start, end, ..self.text })
    }
}
