//! One input, from its opening to its last task.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::csv;
use super::decode::{Decoded, decode};
use super::reader::Reader;
use super::split::{Extent, Shared, Split, Stretch};
use super::{Input, Rules, undecodable};
use crate::order::Place;
use crate::plan::InputFormat;
use crate::storage::{Feed, changed};
use crate::{Error, Monitor, Result};

/// The most bytes in a task that is held in memory before it is mapped: one of a stream, or of CSV.
const MAX_HELD_BYTES: u64 = 512 << 10;

/// Counts what is read, and gives up waiting when the run has stopped.
struct Watched {
    source: Box<dyn Read + Send>,
    monitor: Arc<Monitor>,
    bytes_read: Arc<AtomicU64>,
}

impl Read for Watched {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        loop {
            self.monitor.check().map_err(io::Error::other)?;
            match self.source.read(into) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(io::Error::other(Error::unread(error))),
                Ok(len) => {
                    self.bytes_read.fetch_add(len as u64, Relaxed);
                    return Ok(len);
                }
            }
        }
    }
}

enum Rest {
    Ranges(Stretch),
    Stream(Reader),
    /// What makes one task.
    All(Reader),
}

/// An input that has tasks left.
pub struct Opened {
    pub shared: Arc<Shared>,
    rest: Rest,
    pub next_task: u64,
    /// The ranges of a remote file, as they arrive.
    feed: Option<Feed>,
}

impl Opened {
    /// Opens an input, and reads its header if the job reads CSV.
    pub fn new(input: &Input, rules: &Rules<'_>) -> Result<Self> {
        Self::with_feed(input, rules, input.feed(rules).transpose().map_err(Error::unread)?)
    }

    /// The same, for a remote file whose `feed` has been started.
    pub fn with_feed(input: &Input, rules: &Rules<'_>, feed: Option<Feed>) -> Result<Self> {
        let source = feed.clone().map_or_else(|| input.read_stored(), |feed| Ok(Box::new(feed)));
        let bytes_read = Arc::<AtomicU64>::default();
        let source = Box::new(Watched {
            source: source.map_err(Error::unread)?,
            monitor: Arc::clone(rules.monitor),
            bytes_read: Arc::clone(&bytes_read),
        });
        let is_text = *rules.format != InputFormat::WholeFile;
        let decoded = if input.exact {
            Decoded::as_stored(source)
        } else {
            decode(source, &input.name, is_text, rules.reading.encoding).map_err(undecodable)?
        };
        let mut reader = Reader::new(Some(decoded.source), 0, rules.reading.max_record as usize);
        let header = match rules.format {
            InputFormat::Csv(columns) => csv::read_header(&mut reader, columns, rules, input.exact)?,
            _ if is_text && !input.exact => csv::skip_header(&mut reader, rules.reading.header_line.unwrap_or(0))?,
            _ => csv::Header::default(),
        };
        let rest = match decoded.stored_from.zip(input.size()) {
            Some((mark, size)) if size.saturating_sub(mark + reader.offset()) > rules.split_size => {
                bytes_read.store(mark + reader.offset(), Relaxed);
                Rest::Ranges(Stretch { range: reader.offset()..size - mark, mark_bytes: mark })
            }
            None if rules.split_size < u64::MAX => Rest::Stream(reader),
            _ => Rest::All(reader),
        };
        let (quotes, quotes_passed) = Default::default();
        let csv::Header { layout, lines: header_lines, title_rows } = header;
        let shared = Shared {
            layout,
            transcoded: decoded.transcoded,
            header_lines,
            title_rows,
            bytes_read,
            quotes,
            quotes_passed,
        };
        let feed = feed.filter(|_| matches!(rest, Rest::Ranges(..)));
        Ok(Self { shared: Arc::new(shared), rest, next_task: 0, feed })
    }

    pub fn is_ranges(&self) -> bool {
        matches!(self.rest, Rest::Ranges(..))
    }

    /// The bytes in one of its ranges.
    fn range_size(shared: &Shared, rules: &Rules<'_>) -> u64 {
        if shared.layout.is_some() { rules.split_size.min(MAX_HELD_BYTES) } else { rules.split_size }
    }

    /// How many tasks it has left, if each can be read without those before it.
    pub fn ranges_left(&self, rules: &Rules<'_>) -> Option<u64> {
        let Rest::Ranges(Stretch { range, .. }) = &self.rest else { return None };
        Some((range.end - range.start).div_ceil(Self::range_size(&self.shared, rules)))
    }

    /// Fetches no more of a remote file than its first `tasks` need.
    pub fn expect_end(&mut self, tasks: u64, rules: &Rules<'_>) {
        if let (Rest::Ranges(Stretch { range, mark_bytes }), Some(feed)) = (&self.rest, &mut self.feed) {
            feed.expect_end(mark_bytes + range.end.min(range.start + tasks * Self::range_size(&self.shared, rules)));
        }
    }

    /// Leaves the first ranges to another process, given whether their lines end inside quotes.
    pub fn skip_to(mut self, task: u64, in_quotes: bool, rules: &Rules<'_>) -> Result<Self> {
        let skipped = task.saturating_mul(Self::range_size(&self.shared, rules));
        match &mut self.rest {
            Rest::Ranges(Stretch { range, .. }) if skipped < range.end - range.start => range.start += skipped,
            _ => return Err(Error::unread(changed())),
        }
        self.shared.bytes_read.store(0, Relaxed);
        *self.shared.quotes.lock() = (task, in_quotes);
        Ok(Self { next_task: task, ..self })
    }

    /// Cuts off the next task, and gives itself back unless that was the last.
    pub fn cut<'a>(self, file: u32, input: &'a Input, rules: &'a Rules<'a>) -> Result<(Split<'a>, Option<Self>)> {
        let Self { shared, rest, next_task, mut feed } = self;
        let mut source = None;
        let (extent, rest) = match rest {
            Rest::Ranges(Stretch { range, mark_bytes }) => {
                let end = range.end.min(range.start.saturating_add(Self::range_size(&shared, rules)));
                let [own, later] = [range.start..end, end..range.end].map(|range| Stretch { range, mark_bytes });
                source = feed.as_mut().map(|feed| feed.fork(mark_bytes + own.read_from(next_task)..mark_bytes + end));
                (Extent::Stretch(own), (end < range.end).then_some(Rest::Ranges(later)))
            }
            Rest::All(reader) => (Extent::All(reader), None),
            Rest::Stream(mut reader) => {
                let mut inside = false;
                let ends_record = |lines: &[u8], from: usize| {
                    inside = shared
                        .layout
                        .as_ref()
                        .is_some_and(|layout| csv::ends_inside_quotes(&lines[from..], layout.separator, inside));
                    !inside
                };
                let mut len = reader
                    .records(rules.split_size.min(MAX_HELD_BYTES) as usize, reader.max_line, ends_record)
                    .map_err(Error::unread)?;
                if let Some(layout) = shared.layout.as_ref().filter(|_| !inside) {
                    len = csv::with_totals(&mut reader, len, layout).map_err(Error::unread)?;
                }
                let front = reader.split_off(len);
                (Extent::All(front), (!reader.is_finished() && !inside).then_some(Rest::Stream(reader)))
            }
        };
        let split =
            Split::new(Place { file, task: next_task }, rest.is_none(), input, Arc::clone(&shared), extent, rules);
        Ok((split.fed_by(source), rest.map(|rest| Self { shared, rest, next_task: next_task + 1, feed })))
    }
}
