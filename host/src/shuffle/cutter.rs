//! Cuts sorted runs into windows of nearby keys, from their indexes alone.
//!
//! Pages are taken in the order of their first keys until they weigh enough. The window then ends
//! before the group of the next page's first key. Each run's latest page may reach past that
//! bound, so it is read again, and trimmed, for the next window. Only inside a group too heavy for
//! one window does a bound fall between two of its records.
//!
//! A segment is dropped with the last window that needs it, so the output can take its room on disk.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::ops::Range;
use std::sync::Arc;

use super::Shuffle;
use super::record::{Record, SORT_OVERHEAD};
use super::run::{Run, Segment, damaged};
use super::window::{Bound, Piece, Window};
use crate::Result;
use crate::plan::{Partitioning, Reduce};

/// A run's next page.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Page {
    /// The start of the key, which settles most comparisons.
    head: u128,
    first_key: bytes::Bytes,
    run: usize,
    len: usize,
    records: usize,
}

#[derive(Default)]
struct Cursor {
    /// The segment of the next page, and those after it.
    segment: Option<Arc<Segment>>,
    later: std::vec::IntoIter<Segment>,
    /// The unread entries of the current segment's index.
    index: bytes::Bytes,
    /// Where the next page starts in the current segment.
    offset: usize,
    /// The segment and the bytes of the latest page taken, if it may hold records for later windows.
    latest: Option<(Arc<Segment>, Range<usize>)>,
    /// This run's last piece in the window being cut.
    piece: Option<usize>,
}

impl Cursor {
    fn next_page(&mut self, run: usize) -> Result<Option<Page>> {
        if self.index.is_empty() {
            self.segment = self.later.next().map(Arc::new);
            (self.index, self.offset) =
                (self.segment.as_deref().map(Segment::index).transpose()?.unwrap_or_default(), 0);
        }
        let Some(segment) = &self.segment else { return Ok(None) };
        let entry = Record::checked(&self.index, 0).filter(|entry| entry.value.len() == 8).ok_or_else(damaged)?;
        let sizes = u64::from_le_bytes(entry.value.window());
        let (len, records, end) = (sizes as u32 as usize, (sizes >> 32) as usize, entry.end());
        if self.offset + len > segment.data_len {
            return Err(damaged());
        }
        let page = Page {
            head: entry.key.head().swap_bytes(),
            first_key: self.index.slice(entry.key.range()),
            run,
            len,
            records,
        };
        bytes::Buf::advance(&mut self.index, end);
        Ok(Some(page))
    }
}

pub struct Cutter<'a> {
    shuffle: &'a Shuffle<'a>,
    cursors: Vec<Cursor>,
    pages: BinaryHeap<Reverse<Page>>,
    /// The weight at which a window ends.
    target: usize,
    total_weight: usize,
    taken_weight: usize,
    /// The part that the next window starts in.
    part: u32,
    /// Where the last window ended.
    bound: Option<Bound>,
    finished: bool,
}

impl<'a> Cutter<'a> {
    pub fn new(shuffle: &'a Shuffle<'a>, runs: Vec<Run>) -> Result<Self> {
        let total_weight = runs.iter().map(|run| run.weight).sum();
        let mut cursors: Vec<_> =
            runs.into_iter().map(|run| Cursor { later: run.segments.into_iter(), ..Cursor::default() }).collect();
        let first_pages = cursors.iter_mut().enumerate().filter_map(|(run, cursor)| cursor.next_page(run).transpose());
        let pages = first_pages.map(|page| page.map(Reverse)).collect::<Result<_>>()?;
        // Small enough to stay in the cache, but large beside the pages that are read twice.
        let target = (6 * cursors.len() * shuffle.budget.page).max(1 << 20).min(shuffle.budget.window);
        Ok(Self {
            shuffle,
            cursors,
            pages,
            target,
            total_weight,
            taken_weight: 0,
            part: 0,
            bound: None,
            finished: false,
        })
    }

    /// The next window. There is always at least one.
    pub fn next(&mut self) -> Result<Option<Window>> {
        if self.finished {
            return Ok(None);
        }
        let mut pieces = Vec::new();
        for (run, cursor) in self.cursors.iter_mut().enumerate() {
            cursor.piece = cursor.latest.clone().map(|(segment, bytes)| {
                pieces.push(Piece { run, segment, seen_until: bytes.end, unsure_from: bytes.start, bytes });
                pieces.len() - 1
            });
        }
        let (part, lower, mut weight) = (self.part, self.bound.take(), 0);
        let next_task = loop {
            let Some(page) = self.take_page(&mut pieces)? else {
                self.finished = true;
                break Some(self.shuffle.schema.parts);
            };
            let page_weight = page.len + page.records * SORT_OVERHEAD;
            weight += page_weight;
            self.taken_weight += page_weight;
            if let Some((bound, ends_task)) = self.cut_after(&page.first_key, weight) {
                self.bound = Some(bound);
                break ends_task.then_some(self.part);
            }
        };
        pieces.sort_by_key(|piece| piece.run);
        Ok(Some(Window { pieces, lower, upper: self.bound.clone(), weight, part, next_task }))
    }

    /// Gives no more windows.
    pub fn abandon(&mut self) {
        self.finished = true;
    }

    /// Adds the page with the lowest first key to `pieces`.
    fn take_page(&mut self, pieces: &mut Vec<Piece>) -> Result<Option<Page>> {
        let Some(mut lowest) = self.pages.peek_mut() else { return Ok(None) };
        let (run, cursor) = (lowest.0.run, &mut self.cursors[lowest.0.run]);
        let segment = cursor.segment.as_ref().expect("a page lies in a segment");
        let bytes = cursor.offset..cursor.offset + lowest.0.len;
        let unsure_from = if lowest.0.records > 1 { bytes.start } else { bytes.end };
        match cursor.piece.map(|piece| &mut pieces[piece]) {
            Some(piece) if bytes.start > 0 => (piece.unsure_from, piece.bytes.end) = (unsure_from, bytes.end),
            earlier => {
                earlier.into_iter().for_each(|piece| piece.unsure_from = piece.bytes.end);
                cursor.piece = Some(pieces.len());
                let segment = Arc::clone(segment);
                pieces.push(Piece { run, segment, seen_until: bytes.start, unsure_from, bytes: bytes.clone() });
            }
        }
        // Most pages share the last one's segment, whose count of references other threads contend for.
        let same = cursor.latest.take().map(|(latest, _)| latest).filter(|latest| Arc::ptr_eq(latest, segment));
        cursor.offset = bytes.end;
        cursor.latest = (lowest.0.records > 1).then(|| (same.unwrap_or_else(|| Arc::clone(segment)), bytes));
        Ok(Some(match cursor.next_page(run)? {
            Some(next) => std::mem::replace(&mut lowest.0, next),
            None => PeekMut::pop(lowest).0,
        }))
    }

    /// Whether a window of this weight ends after the page that starts with `taken`, and if so
    /// where, and whether another thread may go on from there.
    fn cut_after(&mut self, taken: &[u8], weight: usize) -> Option<(Bound, bool)> {
        let Shuffle { schema, codec, .. } = self.shuffle;
        let (next, stateful) = (&self.pages.peek()?.0, schema.reduce == Reduce::Stateful);
        // A slice would keep the whole index of its segment in memory.
        let before = |prefix: &[u8]| Bound { key: bytes::Bytes::copy_from_slice(prefix), runs_included: 0 };
        if stateful && codec.part(taken.into()) != codec.part(next.first_key[..].into()) {
            self.part = codec.part(next.first_key[..].into())?;
            return Some((before(next.first_key.get(..codec.part_len)?), true));
        }
        let part_ends = schema.partitioning == Partitioning::TotalOrder
            && self.part + 1 < schema.parts
            && self.taken_weight as u128 * u128::from(schema.parts)
                >= self.total_weight as u128 * u128::from(self.part + 1);
        if weight < self.target && !part_ends {
            return None;
        }
        let group = codec.stored_group(&next.first_key);
        if group != codec.stored_group(taken) {
            self.part += u32::from(part_ends);
            return Some((before(group), part_ends || !stateful));
        }
        (2 * weight >= 3 * self.target)
            .then(|| (Bound { runs_included: next.run + 1, ..before(&next.first_key) }, false))
    }
}
