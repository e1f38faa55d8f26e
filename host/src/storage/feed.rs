//! Reading remote files ahead of the threads that want them.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use tokio::sync::Semaphore;

use super::pool::{Buffer, Pool};
use super::runtime::{start, wait};
use super::{Entry, store};
use crate::Monitor;
use crate::location::Location;

/// How far past its range a task usually finds the end of its last line.
const SLACK_BYTES: u64 = 16 << 10;

/// The most that a file's first request asks for, since mapping waits for all of it.
const FIRST_BYTES: u64 = 4 << 20;

/// Each request takes a connection, and a process may have only 1,024 files open.
const MAX_REQUESTS: u64 = 96;
static TURNS: Semaphore = Semaphore::const_new(MAX_REQUESTS as usize);
/// The most that a connection buffers. It keeps that memory while it waits for its next request.
const CONNECTION_BYTES: u64 = 800 << 10;

/// One version of a remote file.
pub trait RemoteFile: Send + Sync {
    /// Appends a range of it to `into`, or fails if it is no longer that version.
    fn fetch<'a>(&'a self, range: Range<u64>, into: &'a mut Vec<u8>) -> BoxFuture<'a, io::Result<()>>;

    /// Whether a few long requests serve better than many at once.
    fn prefers_long_requests(&self) -> bool {
        false
    }
}

/// How the bytes that may be read ahead are shared out.
#[derive(Clone, Copy)]
pub struct ReadAhead {
    all: u64,
    per_thread: u64,
    /// The bytes of one request. Each takes a connection with buffers of its own, so they are not many.
    chunk: u64,
}

impl ReadAhead {
    pub fn new(bytes: usize, threads: usize) -> Self {
        let (all, per_thread) = (bytes as u64, (bytes / threads) as u64);
        let chunk = (per_thread / 4).max((all / 16).min(per_thread).min(4 << 20)).max(64 << 10);
        Self { all, per_thread, chunk }
    }

    fn for_file(self, file: &dyn RemoteFile) -> Self {
        let long = (self.per_thread / 2).min(self.all / 4).max(self.chunk);
        if file.prefers_long_requests() { Self { chunk: long, ..self } } else { self }
    }

    /// The turns that a request takes, so that connections buffer no more than is read ahead, with 4M as the least allowance.
    fn turns(self, len: u64) -> u32 {
        (MAX_REQUESTS * CONNECTION_BYTES.min(2 * len) / self.all.max(4 << 20)).clamp(1, MAX_REQUESTS / 4) as u32
    }

    /// It is rounded up to whole requests, and so to no more than a thread's share.
    fn for_one_reader(self) -> u64 {
        (self.per_thread.saturating_sub(self.chunk) + 1).max(self.chunk)
    }

    /// For the tasks of a file that are yet to be cut.
    fn for_later_tasks(self) -> u64 {
        (self.all / 2).max(self.chunk)
    }

    pub fn for_later_files(self) -> u64 {
        self.all / 4
    }
}

impl Default for ReadAhead {
    fn default() -> Self {
        Self::new(16 << 20, 1)
    }
}

/// What the feeds of one file share.
struct Source {
    file: Arc<dyn RemoteFile>,
    size: u64,
    ahead: ReadAhead,
    monitor: Arc<Monitor>,
    pool: Pool,
}

/// A request that has been made. It is given up, or its bytes are freed, with its last clone.
#[derive(Clone)]
struct Chunk {
    range: Range<u64>,
    bytes: Shared<BoxFuture<'static, Result<Arc<Buffer>, Arc<io::Error>>>>,
}

/// A reader of a remote file, with several requests on their way.
///
/// A file that is cut into tasks has one feed that stays ahead of the cutting, and each task gets
/// a [`fork`](Self::fork) of it. So requests are large and early, however small the tasks are.
#[derive(Clone)]
pub struct Feed {
    source: Arc<Source>,
    position: u64,
    /// Where reading is expected to stop. It may go on, and is then no longer read far ahead.
    end: u64,
    /// How many bytes its forks have been given.
    forked: u64,
    /// They follow one another, and the first holds `position`.
    chunks: VecDeque<Chunk>,
}

impl Feed {
    /// Asks for the first bytes from `offset` on. Even an empty file is asked for, since it may have changed.
    pub fn start(
        location: &Location,
        entry: &Entry,
        offset: u64,
        ahead: ReadAhead,
        monitor: &Arc<Monitor>,
    ) -> io::Result<Self> {
        let (file, size) = (store(&location.address)?.remote_file(location.path(), entry)?, entry.size.unwrap_or(0));
        Ok(Self::over(file, size, offset, ahead, monitor))
    }

    /// The same, for any remote bytes.
    pub fn over(file: Arc<dyn RemoteFile>, size: u64, offset: u64, ahead: ReadAhead, monitor: &Arc<Monitor>) -> Self {
        let ahead = ahead.for_file(&*file);
        let source = Arc::new(Source { file, size, ahead, monitor: Arc::clone(monitor), pool: Pool::default() });
        let mut feed = Self { position: offset.min(size), end: size, forked: 0, source, chunks: VecDeque::new() };
        feed.request_chunk();
        feed
    }

    /// Says that little past this offset will be read.
    pub fn expect_end(&mut self, end: u64) {
        self.end = end;
    }

    pub fn bytes_ahead(&self) -> u64 {
        self.requested() - self.position
    }

    /// The first offset that has not been asked for.
    fn requested(&self) -> u64 {
        self.chunks.back().map_or(self.position, |chunk| chunk.range.end)
    }

    fn request_chunk(&mut self) {
        let (source, from) = (Arc::clone(&self.source), self.requested());
        // The requests for a line that goes on past the end double in size.
        let wanted = if from < self.end { self.end - from + SLACK_BYTES } else { SLACK_BYTES.max(from - self.end) };
        let to = source.size.min(from + wanted.min(source.ahead.chunk).min(from.max(FIRST_BYTES)));
        let fetched = start(async move {
            let _turns = TURNS.acquire_many(source.ahead.turns(to - from)).await;
            let len = (to - from) as usize;
            let mut buffer = source.pool.take(len);
            source.file.fetch(from..to, &mut buffer.bytes).await?;
            if buffer.bytes.len() == len { Ok(Arc::new(buffer)) } else { Err(super::changed()) }
        });
        self.chunks.push_back(Chunk { range: from..to, bytes: fetched.map(|bytes| Ok(bytes?)).boxed().shared() });
    }

    /// Makes sure that the next `len` bytes have been asked for, as far as they are expected to be read.
    fn request(&mut self, len: u64) {
        let until = (self.position + len).min(self.end + SLACK_BYTES).max(self.position + 1).min(self.source.size);
        while self.requested() < until {
            self.request_chunk();
        }
    }

    fn skip_to(&mut self, offset: u64) {
        self.position = offset;
        self.chunks.retain(|chunk| chunk.range.end > offset);
    }

    /// A feed that starts at `range` and expects to end with it. The next starts no earlier than its last byte.
    pub fn fork(&mut self, range: Range<u64>) -> Self {
        let ahead = self.source.ahead;
        self.skip_to(range.start);
        self.request((range.end - range.start).min(ahead.for_one_reader()) + SLACK_BYTES);
        let chunks = self.chunks.iter().take_while(|chunk| chunk.range.start < range.end + SLACK_BYTES).cloned();
        let fork = Self {
            source: Arc::clone(&self.source),
            position: range.start,
            end: range.end,
            forked: 0,
            chunks: chunks.collect(),
        };
        self.skip_to(range.end - 1);
        self.forked += range.end - range.start;
        if range.end < self.end {
            // Each thread may open a file, and all but the earliest then wait. So a file earns its share.
            self.request(self.forked.min(ahead.for_later_tasks()));
        }
        fork
    }
}

impl Read for Feed {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        if self.chunks.is_empty() {
            self.request(self.source.ahead.for_one_reader());
        }
        let Some(Chunk { range, bytes }) = self.chunks.front().cloned() else { return Ok(0) };
        let buffer = match bytes.peek() {
            Some(fetched) => fetched.clone(),
            None => wait(bytes.map(Ok), &self.source.monitor)?,
        };
        let buffer = buffer.map_err(|error| io::Error::new(error.kind(), error))?;
        let len = (&buffer.bytes[(self.position - range.start) as usize..]).read(into)?;
        self.position += len as u64;
        // Nothing more is fetched for a reader that wants only a header.
        if self.position == range.end {
            self.chunks.pop_front();
            drop(buffer);
            if self.position < self.end {
                self.request(self.source.ahead.for_one_reader());
            }
        }
        Ok(len)
    }
}

#[cfg(test)]
mod tests;
