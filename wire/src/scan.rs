//! Finding bytes sixteen at a time.

use wide::u8x16;

use crate::Bytes;

/// A set of bytes that can be tested in all lanes at once.
pub trait Class: Copy {
    /// Sets the top bit of each lane that holds a member.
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

/// Sets the top bit of each lane from `low` to `high`. WebAssembly's unsigned comparisons take
/// twice as many instructions.
#[inline(always)]
pub(crate) fn between(lanes: u8x16, low: u8, high: u8) -> u8x16 {
    u8x16::splat(128 + (high - low)).saturating_sub(lanes - u8x16::splat(low))
}

/// ASCII white space: the space, tab, LF, VT, FF and CR.
#[derive(Clone, Copy)]
struct Space;

impl Class for Space {
    #[inline(always)]
    fn test(self, lanes: u8x16) -> u8x16 {
        b' '.test(lanes) | between(lanes, b'\t', b'\r')
    }
}

/// Everything but ASCII white space.
#[derive(Clone, Copy)]
pub struct NotSpace;

impl Class for NotSpace {
    #[inline(always)]
    fn test(self, lanes: u8x16) -> u8x16 {
        !Space.test(lanes)
    }

    #[inline(always)]
    fn mask64(self, bytes: &[u8; 64]) -> u64 {
        !Space.mask64(bytes)
    }
}

/// Every byte of a character beyond ASCII.
#[derive(Clone, Copy)]
pub struct NonAscii;

impl Class for NonAscii {
    #[inline(always)]
    fn test(self, lanes: u8x16) -> u8x16 {
        lanes
    }
}

/// 0 to 9.
#[derive(Clone, Copy)]
pub struct Digit;

impl Class for Digit {
    #[inline(always)]
    fn test(self, lanes: u8x16) -> u8x16 {
        between(lanes, b'0', b'9')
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
        // Most searches end in the first window, and each turn of a loop checks a guest's clock.
        let (mut skipped, mut found) = (0, class.mask16(self.window()));
        while found == 0 && skipped + 16 < self.len() {
            skipped += 16;
            found = class.mask16(Self { start: self.start + skipped, ..self }.window());
        }
        let at = skipped + found.trailing_zeros() as usize;
        (at < self.len()).then_some(at)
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
        Runs { class, text: self, window: 0, edges: 0 }
    }
}

/// The iterator of [`Bytes::runs`]. A window never ends inside a run, so edges come in pairs.
pub struct Runs<'a, C> {
    class: C,
    /// What lies past the last window.
    text: Bytes<'a>,
    /// Where the last window starts.
    window: usize,
    /// A bit for each place in it where a run starts or ends.
    edges: u64,
}

/// The length of the run that `text` starts with.
#[cold]
fn long_run(text: &[u8], class: impl Class) -> usize {
    let members = |at| class.mask16(Bytes::within(text, at..text.len()).window()).trailing_ones() as usize;
    let end = (0..text.len()).step_by(16).find(|&at| members(at) < 16).map(|at| at + members(at));
    end.unwrap_or(usize::MAX).min(text.len())
}

impl<'a, C: Class> Iterator for Runs<'a, C> {
    type Item = Bytes<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Bytes<'a>> {
        while self.edges == 0 {
            let (text, len) = (self.text, self.text.len());
            if len == 0 {
                return None;
            }
            let mut members = self.class.mask64(&text.window());
            // A run that touches the window's end is left for the next window.
            let taken = if len < 64 { len } else { 64 - members.leading_ones() as usize };
            members &= u64::MAX.unbounded_shr(64 - taken as u32);
            (self.window, self.edges) = (text.start, members ^ members << 1);
            self.text.start += taken;
            if self.edges | taken as u64 == 0 {
                self.text.start += long_run(text.get(), self.class);
                return Some(Bytes { end: self.text.start, ..text });
            }
        }
        let mut next_edge = || {
            let edge = self.window + self.edges.trailing_zeros() as usize;
            self.edges &= self.edges.wrapping_sub(1);
            edge
        };
        Some(Bytes { start: next_edge(), end: next_edge(), ..self.text })
    }
}
