//! The form in which a pair is sorted and stored.
//!
//! A record is two LEB128 numbers, the key and the value. The first number is the key's length.
//! The second is twice the value's length, plus 1 if the value is the state of folds and not a
//! plain value.

use mrhost_wire::{Bytes, chunk_at};

/// The bytes that sorting needs for each record. A record's *weight* is its length plus this.
pub const SORT_OVERHEAD: usize = 16;

#[derive(Clone, Copy)]
pub struct Record<'a> {
    /// All of its bytes.
    pub whole: Bytes<'a>,
    pub key: Bytes<'a>,
    pub value: Bytes<'a>,
    pub folded: bool,
}

impl<'a> Record<'a> {
    /// The record at `start`, which must be one that [`write_header`] began or [`checked`](Self::checked) found.
    #[inline(always)]
    pub fn at(bytes: &'a [u8], start: usize) -> Self {
        Self::from_header(bytes, start, header(bytes, start).expect("a record's header is whole"))
    }

    /// The record at `start`, if a whole one is there.
    #[inline(always)]
    pub fn checked(bytes: &'a [u8], start: usize) -> Option<Self> {
        Some(Self::from_header(bytes, start, header(bytes, start)?)).filter(|record| record.end() <= bytes.len())
    }

    #[inline(always)]
    fn from_header(bytes: &'a [u8], start: usize, (key_start, key_len, tagged): (usize, usize, usize)) -> Self {
        let value_start = key_start + key_len;
        let end = value_start + (tagged >> 1);
        let part = |range| Bytes::within(bytes, range);
        Self {
            whole: part(start..end),
            key: part(key_start..value_start),
            value: part(value_start..end),
            folded: tagged & 1 == 1,
        }
    }

    #[inline(always)]
    pub fn weight(&self) -> usize {
        self.whole.len() + SORT_OVERHEAD
    }

    /// Where the next record starts.
    #[inline(always)]
    pub fn end(&self) -> usize {
        self.whole.range().end
    }
}

/// Where the key starts, and the two numbers before it.
#[inline(always)]
fn header(bytes: &[u8], start: usize) -> Option<(usize, usize, usize)> {
    match chunk_at(bytes, start) {
        Some(&[key_len, tagged]) if u16::from_le_bytes([key_len, tagged]) & 0x8080 == 0 => {
            Some((start + 2, key_len.into(), tagged.into()))
        }
        // Taking it apart keeps the common case out of the memory that the call writes to.
        _ => long_header(bytes, start).map(|[at, key_len, tagged]| (at, key_len, tagged)),
    }
}

#[cold]
#[inline(never)]
fn long_header(bytes: &[u8], mut at: usize) -> Option<[usize; 3]> {
    let mut number = || {
        let len = bytes.get(at..)?.iter().take(5).position(|byte| *byte < 0x80)? + 1;
        at += len;
        Some(bytes[at - len..at].iter().rfold(0, |high, byte| high << 7 | usize::from(byte & 0x7F)))
    };
    let (key_len, tagged) = (number()?, number()?);
    Some([at, key_len, tagged])
}

/// Begins a record. Its key and its value must follow.
#[inline(always)]
pub fn write_header(key_len: usize, value_len: usize, folded: bool, out: &mut Vec<u8>) {
    let tagged = value_len << 1 | usize::from(folded);
    if key_len | tagged < 0x80 {
        return out.extend_from_slice(&[key_len as u8, tagged as u8]);
    }
    for mut number in [key_len, tagged] {
        while number >= 0x80 {
            out.push(number as u8 | 0x80);
            number >>= 7;
        }
        out.push(number as u8);
    }
}
