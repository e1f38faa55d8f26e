//! Reading and sorting one window of the runs.

use std::ops::Range;
use std::sync::Arc;

use mrhost_wire::{Bytes, ColumnRef, Kind, span};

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
    /// Tells whether a record of some run comes before it.
    fn test(&self) -> impl Fn(&Record<'_>, usize) -> bool {
        let head = Bytes::from(&self.key[..]).head().swap_bytes();
        #[inline(always)]
        move |record, run| match record.key.head().swap_bytes() {
            other if other != head => other < head,
            _ => (record.key.get(), run) < (&self.key[..], self.runs_included),
        }
    }
}

/// Neighbouring pages of one segment.
pub struct Piece {
    pub run: usize,
    pub segment: Arc<Segment>,
    pub bytes: Range<usize>,
    /// Records before this offset may belong to an earlier window.
    pub seen_until: usize,
    /// Records from this offset on may belong to a later window.
    pub unsure_from: usize,
}

/// Where to find all the records between two bounds.
pub struct Window {
    /// In the order of their runs.
    pub pieces: Vec<Piece>,
    pub lower: Option<Bound>,
    pub upper: Option<Bound>,
    pub weight: usize,
    /// The part that it starts in, where its keys do not say.
    pub part: u32,
    /// If a task may end with this window, the part that the next task starts in.
    pub next_task: Option<u32>,
}

/// The most records that are gathered at once.
pub const STEP: usize = 256;

/// Where the parts of some records lie.
pub struct Spans {
    pub keys: [[u8; 8]; STEP],
    pub values: [[u8; 8]; STEP],
    pub folded: [bool; STEP],
}

impl Spans {
    pub fn new() -> Self {
        Self { keys: [[0; 8]; STEP], values: [[0; 8]; STEP], folded: [false; STEP] }
    }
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

    /// What the spans of its records point into.
    pub fn records(&self) -> ColumnRef<'_> {
        ColumnRef { kind: Kind::Bytes, cells: &[], tags: &[], bytes: &self.bytes }
    }

    /// Finds the records from `from` on, until they are `most` or hold `enough_bytes`. Says how many they are.
    pub fn gather(&self, from: usize, most: usize, enough_bytes: usize, out: &mut Spans) -> usize {
        let (mut bytes, mut len) = (0, 0);
        for (at, record) in (0..STEP.min(most)).zip(self.sorter.records(&self.bytes, from)) {
            (out.keys[at], out.values[at]) = (span(record.key.range()), span(record.value.range()));
            (out.folded[at], bytes, len) = (record.folded, bytes + record.whole.len(), at + 1);
            if bytes >= enough_bytes {
                break;
            }
        }
        len
    }

    #[inline(always)]
    pub fn get(&self, at: usize) -> Record<'_> {
        self.sorter.get(&self.bytes, at)
    }

    pub fn iter(&self) -> impl Iterator<Item = Record<'_>> {
        self.sorter.records(&self.bytes, 0)
    }

    pub fn load(&mut self, window: &Window) -> Result<()> {
        let len = window.pieces.iter().map(|piece| piece.bytes.len()).sum::<usize>() + 32;
        if self.bytes.len() < len {
            self.bytes.clear();
            memory::reserve(&mut self.bytes, len, len);
            self.bytes.resize(len, 0);
        }
        self.sorter.clear();
        let (mut start, mut last_run, mut run_ends) = (0, None, Vec::new());
        let (lower, upper) = (window.lower.as_ref().map(Bound::test), window.upper.as_ref().map(Bound::test));
        for piece in &window.pieces {
            let (end, found) = (start + piece.bytes.len(), self.sorter.len());
            piece.segment.read(piece.bytes.start, &mut self.bytes[start..end])?;
            let (bytes, local) = (&self.bytes[..end], |offset| start + offset - piece.bytes.start);
            let record_at = |at| Record::checked(bytes, at).ok_or_else(damaged);
            let mut at = start;
            while at < local(piece.seen_until)
                && let record = record_at(at)?
                && lower.as_ref().is_some_and(|is_before| is_before(&record, piece.run))
            {
                at = record.end();
            }
            while at < local(piece.unsure_from) {
                self.sorter.push(at);
                at = record_at(at)?.end();
            }
            while at < end
                && let record = record_at(at)?
                && upper.as_ref().is_none_or(|is_before| is_before(&record, piece.run))
            {
                self.sorter.push(at);
                at = record.end();
            }
            if self.sorter.len() > found {
                run_ends.pop_if(|_| last_run == Some(piece.run));
                run_ends.push(self.sorter.len());
                last_run = Some(piece.run);
            }
            start = end;
        }
        self.sorter.sort_lists(&self.bytes, &run_ends);
        Ok(())
    }
}
