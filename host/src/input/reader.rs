//! A buffer over an input that gives whole lines.

use std::cell::RefCell;
use std::io::{self, Read};

/// How far a read goes past what is needed, so that it usually holds the end of the last line.
const SLACK_BYTES: usize = 2048;
const MAX_SPARE_BYTES: usize = 2 << 20;

thread_local! {
    /// Buffers to use again, since the first touch of fresh memory costs more than reading into it.
    static SPARE: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
}

pub struct Reader {
    /// None once it has ended.
    source: Option<Box<dyn Read + Send>>,
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    offset: u64,
    /// A longer line is cut off somewhere past this length, and so is the input.
    pub max_line: usize,
}

impl Reader {
    /// A reader of `source`, which starts at `offset` in its file.
    pub fn new(source: Option<Box<dyn Read + Send>>, offset: u64, max_line: usize) -> Self {
        Self { source, buffer: SPARE.with_borrow_mut(Vec::pop).unwrap_or_default(), start: 0, end: 0, offset, max_line }
    }

    pub fn empty() -> Self {
        Self { source: None, buffer: Vec::new(), start: 0, end: 0, offset: 0, max_line: 0 }
    }

    /// What has been read and not consumed.
    pub fn bytes(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    /// Where [`bytes`](Self::bytes) start in the file.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    pub fn consume(&mut self, len: usize) {
        self.start += len;
        self.offset += len as u64;
    }

    /// Whether it is known that nothing is left.
    pub fn is_finished(&self) -> bool {
        self.source.is_none() && self.start == self.end
    }

    /// Reads until it holds `len` bytes or the input ends.
    pub fn fill(&mut self, len: usize) -> io::Result<()> {
        while self.end - self.start < len
            && let Some(source) = &mut self.source
        {
            if self.start > 0 {
                self.buffer.copy_within(self.start..self.end, 0);
                (self.start, self.end) = (0, self.end - self.start);
            }
            // The buffer grows with the data, so that a small file touches little memory.
            let until = (len + SLACK_BYTES).min(self.buffer.len().max(2 * self.end + 4 * SLACK_BYTES));
            if self.buffer.len() < until {
                self.buffer.resize(until, 0);
            }
            match source.read(&mut self.buffer[self.end..until])? {
                0 => self.source = None,
                read => self.end += read,
            }
        }
        Ok(())
    }

    /// The length of the fewest whole lines that hold `at_least` bytes, or of all that are left.
    /// A last line without an end gets one.
    pub fn lines(&mut self, at_least: usize) -> io::Result<usize> {
        let (first, mut from) = (at_least - 1, at_least - 1);
        loop {
            self.fill(from + 1 + (from - first).min(self.max_line.saturating_sub(from - first)))?;
            let bytes = self.bytes();
            let held = bytes.len();
            match bytes.get(from..).and_then(|rest| memchr::memchr2(b'\n', b'\r', rest)).map(|found| from + found) {
                Some(at) if bytes[at] == b'\n' => return Ok(at + 1),
                Some(at) => {
                    self.fill(at + 2)?;
                    return Ok(at + 1 + usize::from(self.bytes().get(at + 1) == Some(&b'\n')));
                }
                None if self.source.is_some() && held - first <= self.max_line => from = held,
                None => {
                    if !matches!(bytes, [] | [.., b'\n' | b'\r']) {
                        self.buffer.resize(self.buffer.len().max(self.end + 1), 0);
                        self.buffer[self.end] = b'\n';
                        self.end += 1;
                    }
                    self.source = None;
                    return Ok(self.end - self.start);
                }
            }
        }
    }

    /// Like [`lines`](Self::lines), but goes on a line at a time until `ends_record` says so, or
    /// `max_more` bytes have been added. That is given all the lines, and where the new ones start.
    pub fn records(
        &mut self,
        at_least: usize,
        max_more: usize,
        mut ends_record: impl FnMut(&[u8], usize) -> bool,
    ) -> io::Result<usize> {
        let (mut seen, mut len) = (0, self.lines(at_least)?);
        let max_len = len.saturating_add(max_more);
        while len > seen && !ends_record(&self.bytes()[..len], seen) && len <= max_len {
            (seen, len) = (len, self.lines(len + 1)?);
        }
        Ok(len)
    }

    /// Moves the first `len` bytes to a reader of their own.
    pub fn split_off(&mut self, len: usize) -> Self {
        let mut front = Self::new(None, self.offset, self.max_line);
        let rest = self.end - self.start - len;
        // Whichever side is shorter is copied.
        let (copied, to) =
            if len <= rest { (self.start..self.start + len, len) } else { (self.start + len..self.end, rest) };
        front.buffer.resize(front.buffer.len().max(to), 0);
        front.buffer[..to].copy_from_slice(&self.buffer[copied]);
        if len <= rest {
            (front.end, self.start) = (len, self.start + len);
        } else {
            std::mem::swap(&mut front.buffer, &mut self.buffer);
            (front.start, front.end, self.start, self.end) = (self.start, self.start + len, 0, rest);
        }
        self.offset += len as u64;
        front
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        SPARE.with_borrow_mut(|spare| {
            if spare.len() < 2 && (1..=MAX_SPARE_BYTES).contains(&self.buffer.len()) {
                spare.push(std::mem::take(&mut self.buffer));
            }
        });
    }
}
