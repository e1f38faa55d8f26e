//! Reading and sorting one window of the runs.

use std::ops::Range;

use super::record::Record;
use super::run::{Segment, damaged};
use super::sort::Sorter;
use crate::{Result, memory};

/// A place in the merged order, in which equal keys follow the order of their runs.
#[derive(Clone)]
pub struct Bound {
    pub key: bytes::Bytes,
    /// In how many leading runs records with this very key come before the bound.
    pub runs_included: usize,
}

impl Bound {
    #[inline]
    fn is_after(&self, record: &Record<'_>, run: usize) -> bool {
        let key = mrhost_wire::Bytes::from(&self.key[..]);
        (record.key.head().swap_bytes(), record.key.get(), run)
            < (key.head().swap_bytes(), key.get(), self.runs_included)
    }
}

/// Neighbouring pages of one segment.
pub struct Piece<'a> {
    pub run: usize,
    pub segment: &'a Segment,
    pub bytes: Range<usize>,
    /// Records before this offset may belong to an earlier window.
    pub seen_until: usize,
    /// Records from this offset on may belong to a later window.
    pub unsure_from: usize,
}

/// Where to find all the records between two bounds.
pub struct Window<'a> {
    /// In the order of their runs.
    pub pieces: Vec<Piece<'a>>,
    pub lower: Option<Bound>,
    pub upper: Option<Bound>,
    pub weight: usize,
    /// The part that it starts in, where its keys do not say.
    pub part: u32,
    /// If a task may end with this window, the part that the next task starts in.
    pub next_task: Option<u32>,
}

/// A window's records, in order.
#[derive(Default)]
pub struct Sorted {
    /// Only ever grows, so that it is not zeroed again for each window.
    bytes: Vec<u8>,
    sorter: Sorter,
}

impl Sorted {
    pub fn len(&self) -> usize {
        self.sorter.len()
    }

    /// What its records point into.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    #[inline(always)]
    pub fn get(&self, at: usize) -> Record<'_> {
        self.sorter.get(&self.bytes, at)
    }

    pub fn load(&mut self, window: &Window<'_>) -> Result<()> {
        let len = window.pieces.iter().map(|piece| piece.bytes.len()).sum::<usize>() + 32;
        if self.bytes.len() < len {
            self.bytes.clear();
            memory::reserve(&mut self.bytes, len, len);
            self.bytes.resize(len, 0);
        }
        self.sorter.clear();
        let (mut start, mut sole_run, mut merged) = (0, None, false);
        for piece in &window.pieces {
            let (end, found) = (start + piece.bytes.len(), self.sorter.len());
            piece.segment.read(piece.bytes.start, &mut self.bytes[start..end])?;
            let (bytes, local) = (&self.bytes[..end], |offset| start + offset - piece.bytes.start);
            let record_at = |at| Record::checked(bytes, at).ok_or_else(damaged);
            let before = |bound: &Option<Bound>, record: &Record<'_>| {
                bound.as_ref().map(|bound| bound.is_after(record, piece.run))
            };
            let mut at = start;
            while at < local(piece.seen_until) && before(&window.lower, &record_at(at)?) == Some(true) {
                at = record_at(at)?.end();
            }
            while at < local(piece.unsure_from) || at < end && before(&window.upper, &record_at(at)?) != Some(false) {
                self.sorter.push(at);
                at = record_at(at)?.end();
            }
            merged |= self.sorter.len() > found && *sole_run.get_or_insert(piece.run) != piece.run;
            start = end;
        }
        if merged {
            self.sorter.sort(&self.bytes);
        }
        Ok(())
    }
}
