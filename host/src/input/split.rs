//! The input of one map task.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use encoding_rs::Encoding;
use mrhost_wire::{BlockRef, Kind};
use parking_lot::{Condvar, Mutex};

use super::csv::{self, Layout, Parser, Source};
use super::lines::LineIndex;
use super::reader::Reader;
use super::{Batch, Data, Fault, Input, Rules};
use crate::order::Place;
use crate::plan::InputFormat;
use crate::report::Counter;
use crate::storage::Feed;
use crate::{Error, Result};

/// A block, its index and a guest's copy of both stay within a core's own cache.
const BLOCK_BYTES: u64 = 64 << 10;

/// What the tasks of one file share.
pub struct Shared {
    pub layout: Option<Layout>,
    pub transcoded: Option<&'static Encoding>,
    pub header_lines: u64,
    pub title_rows: usize,
    /// Stored bytes that were read and that no task has reported yet.
    pub bytes_read: Arc<AtomicU64>,
    /// The first task that has not said whether its lines end inside quotes, and whether they start so.
    pub quotes: Mutex<(u64, bool)>,
    pub quotes_passed: Condvar,
}

/// The records of a stored file that start at some offsets.
pub struct Stretch {
    pub range: Range<u64>,
    /// How far the stored bytes lie behind their offsets: a byte order mark is not data.
    pub mark_bytes: u64,
}

impl Stretch {
    /// Where its task starts to read. Any but the first looks at the byte before its range, since the
    /// line that holds that byte is an earlier task's.
    pub fn read_from(&self, task: u64) -> u64 {
        self.range.start - u64::from(task > 0)
    }
}

/// What a task covers.
pub enum Extent {
    Stretch(Stretch),
    /// All that is left in a reader.
    All(Reader),
}

/// One thread's buffers for reading.
#[derive(Default)]
pub struct Scratch {
    lines: LineIndex,
    csv: Parser,
}

pub struct Split<'a> {
    pub place: Place,
    /// Whether it is its file's last.
    pub last: bool,
    /// How far through its file it starts, from 0 to 1, where that is known.
    pub depth: f64,
    input: &'a Input,
    shared: Arc<Shared>,
    rules: &'a Rules<'a>,
    /// What [`start`](Self::start) is yet to open.
    stretch: Option<Stretch>,
    /// The bytes of that stretch, if they are remote.
    feed: Option<Feed>,
    reader: Reader,
    /// Records that start here or later are another task's.
    end: u64,
    /// The length of the last batch's text.
    lent: usize,
}

impl<'a> Split<'a> {
    pub(super) fn new(
        place: Place,
        last: bool,
        input: &'a Input,
        shared: Arc<Shared>,
        extent: Extent,
        rules: &'a Rules<'a>,
    ) -> Self {
        let (end, stretch, reader) = match extent {
            Extent::Stretch(stretch) => (stretch.range.end, Some(stretch), Reader::empty()),
            Extent::All(reader) => (u64::MAX, None, reader),
        };
        let depth = stretch.as_ref().zip(input.size()).map_or(0.0, |(own, size)| own.range.start as f64 / size as f64);
        Self { place, last, depth, input, shared, rules, stretch, feed: None, reader, end, lent: 0 }
    }

    pub(super) fn fed_by(self, feed: Option<Feed>) -> Self {
        Self { feed, ..self }
    }

    /// Goes to the task's first record. Returns how many lines come before it that no other task reads.
    pub fn start(&mut self) -> Result<u64> {
        let first = self.place.task == 0;
        if self.open_range()?
            && let Some(separator) = self.separator()
        {
            self.skip_quoted(separator)?;
        }
        self.rules.counters.add(Counter::TitleRows, if first { self.shared.title_rows } else { 0 });
        Ok(if first { self.shared.header_lines } else { 0 })
    }

    /// Goes to the first line of the task's range, if it has one.
    fn open_range(&mut self) -> Result<bool> {
        let (Some(stretch), Data::Stored(stored)) = (self.stretch.take(), &self.input.data) else {
            return Ok(false);
        };
        let (from, Stretch { range, mark_bytes }) = (stretch.read_from(self.place.task), stretch);
        self.shared.bytes_read.fetch_add(range.end - range.start, Relaxed);
        let source = self.feed.take().map_or_else(|| stored.open(mark_bytes + from), |feed| Ok(Box::new(feed)));
        self.reader = Reader::new(Some(source.map_err(Error::unread)?), from, (range.end - from) as usize);
        if from < range.start {
            let len = self.reader.lines(1).map_err(Error::unread)?;
            self.reader.consume(len);
        }
        self.reader.max_line = self.rules.reading.max_record as usize;
        Ok(true)
    }

    fn separator(&self) -> Option<u8> {
        self.shared.layout.as_ref().map(|layout| layout.separator)
    }

    /// The decimal mark of its file, once a number has had one.
    pub fn decimal_mark(&self) -> Option<u8> {
        self.shared.layout.as_ref()?.decimal_mark.get().copied()
    }

    fn bytes_left(&self) -> u64 {
        self.end.saturating_sub(self.reader.offset())
    }

    /// Reads all the lines that start in its range, and gives their length.
    fn hold_lines(&mut self) -> Result<usize> {
        match self.bytes_left() {
            0 => Ok(0),
            left => self.reader.lines(left as usize).map_err(Error::unread),
        }
    }

    /// In place of mapping a range of CSV, says whether its lines end inside quotes for two ways of starting.
    pub(super) fn scan_quotes(mut self, starts: [bool; 2]) -> Result<[bool; 2]> {
        let (true, Some(separator)) = (self.open_range()?, self.separator()) else { return Ok(starts) };
        let len = self.hold_lines()?;
        let scan = |inside| csv::ends_inside_quotes(&self.reader.bytes()[..len], separator, inside);
        Ok(if starts[0] == starts[1] { [scan(starts[0]); 2] } else { starts.map(scan) })
    }

    /// Skips the rest of a row whose quoted line break comes just before the task's first line.
    /// Only the task before can say whether there is one, so each guesses not, scans its lines,
    /// and scans them again if that was wrong.
    fn skip_quoted(&mut self, separator: u8) -> Result<()> {
        let len = self.hold_lines()?;
        let scan = |inside| csv::ends_inside_quotes(&self.reader.bytes()[..len], separator, inside);
        let guess = scan(false);
        let mut quotes = self.shared.quotes.lock();
        while quotes.0 != self.place.task {
            self.rules.monitor.wait(&self.shared.quotes_passed, &mut quotes)?;
        }
        let mut inside = quotes.1;
        *quotes = (self.place.task + 1, if inside { scan(true) } else { guess });
        drop(quotes);
        self.shared.quotes_passed.notify_all();
        while inside
            && self.bytes_left() > 0
            && let len @ 1.. = self.reader.lines(1).map_err(Error::unread)?
        {
            inside = csv::ends_inside_quotes(&self.reader.bytes()[..len], separator, true);
            self.reader.consume(len);
        }
        Ok(())
    }

    /// The fault of its file's row of totals, if that is in the last batch's text.
    fn totals(&mut self) -> Result<Option<Fault>> {
        let Some(layout) = &self.shared.layout else { return Ok(None) };
        // A range can look past its end. A stream has that row in its last piece.
        if !self.last && self.end == u64::MAX || csv::find_totals(&self.reader.bytes()[..self.lent], layout).is_none() {
            return Ok(None);
        }
        self.reader.fill(self.lent + csv::TAIL_BYTES).map_err(Error::unread)?;
        Ok(csv::find_totals(self.reader.bytes(), layout).filter(|fault| fault.at < self.lent))
    }

    /// The next block of records.
    pub fn next_batch<'s>(&'s mut self, scratch: &'s mut Scratch) -> Result<Option<Batch<'s>>> {
        self.reader.consume(std::mem::take(&mut self.lent));
        let (Rules { format, counters, monitor, .. }, max_record) = (self.rules, self.reader.max_line);
        let (at_least, offset, transcoded) =
            (self.bytes_left().min(BLOCK_BYTES) as usize, self.reader.offset(), self.shared.transcoded);
        let read = match (format, &self.shared.layout) {
            _ if at_least == 0 => Ok(0),
            (InputFormat::WholeFile, _) => self.reader.fill(max_record + 1).map(|()| self.reader.bytes().len()),
            (_, Some(layout)) => self
                .reader
                .records(at_least, max_record, |text, from| scratch.csv.tokens.extend(text, from, layout.separator)),
            _ => self.reader.lines(at_least),
        };
        self.lent = read.map_err(Error::unread)?;
        let totals = self.totals()?;
        let bytes_read = self.shared.bytes_read.swap(0, Relaxed);
        counters.add(Counter::BytesRead, bytes_read as usize);
        monitor.advance(bytes_read);
        let (text, mut faults, index) = (&self.reader.bytes()[..self.lent], Vec::new(), &mut scratch.lines);
        let lines = match (format, &self.shared.layout) {
            _ if text.is_empty() => return Ok(None),
            (_, Some(layout)) => {
                return Ok(Some(scratch.csv.parse(
                    text,
                    offset,
                    totals,
                    &Source { layout, transcoded, max_record, counters },
                )));
            }
            (InputFormat::WholeFile, _) => index.whole(text),
            _ => index.index(text),
        };
        index.check_lengths(text, max_record, &mut faults);
        let kind = if **format == InputFormat::Lines { Kind::Text } else { Kind::Bytes };
        if kind == Kind::Text || transcoded.is_some() {
            index.check_text(text, transcoded, &mut faults);
        }
        if kind == Kind::Text {
            index.drop_marks(text);
        }
        let unwanted = index.keep_only_with(text, self.rules.needle);
        let column = index.column(kind, text);
        Ok(Some(Batch {
            text,
            offset,
            lines,
            records: BlockRef { rows: column.cells.len(), columns: vec![column] },
            unwanted,
            faults,
        }))
    }
}
