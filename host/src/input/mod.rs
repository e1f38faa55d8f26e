//! Input: named bytes become tasks, and tasks become blocks of whole records.
//!
//! [`Splits`] opens each input and hands out its tasks. A plain file is cut by offset, and every
//! task reads its own range. Anything else is decoded by one thread at a time, which takes the next
//! records and maps them while another thread decodes on.

mod batch;
mod csv;
mod deal;
mod decode;
mod fault;
mod file;
mod glob;
mod joined;
mod lines;
mod list;
mod marks;
mod opened;
mod pinned;
mod reader;
mod rules;
mod share;
mod split;
mod splits;
#[cfg(test)]
mod tests;
mod upcoming;
mod walk;

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

pub(crate) use batch::Batch;
pub(crate) use csv::{check_columns, mixed_marks};
pub(crate) use fault::Fault;
pub(crate) use joined::Joined;
pub use list::list_inputs;
use parking_lot::Mutex;
pub use pinned::PinnedInput;
pub(crate) use rules::Rules;
pub(crate) use share::Share;
pub(crate) use split::{Scratch, Split};
pub(crate) use splits::Splits;

use crate::location::Location;
use crate::storage::{Entry, Identity};
use crate::{Error, ErrorKind, printable};

/// The error for bytes that were read, and are of no use. Unlike [`Error::unread`], another try cannot help.
fn undecodable(error: io::Error) -> Error {
    Error::io(ErrorKind::Input, "cannot read it", error)
}

/// Bytes that can be read from any offset, by several threads at once.
pub trait Stored: Send + Sync {
    /// How many there are.
    fn size(&self) -> u64;

    /// Reads from `offset` to the end. It must fail if the bytes change.
    fn open(&self, offset: u64) -> io::Result<Box<dyn Read + Send>>;
}

impl Stored for bytes::Bytes {
    fn size(&self) -> u64 {
        self.len() as u64
    }

    fn open(&self, offset: u64) -> io::Result<Box<dyn Read + Send>> {
        Ok(Box::new(io::Cursor::new(self.slice(offset as usize..))))
    }
}

type OpenStream = Box<dyn FnOnce() -> io::Result<Box<dyn Read + Send>> + Send>;

enum Data {
    Stored(Arc<dyn Stored>),
    Stream(Mutex<Option<OpenStream>>),
}

/// One file of a job's input.
pub struct Input {
    pub(crate) name: String,
    pub(crate) argument: u32,
    pub(crate) identity: Option<Identity>,
    /// Where it was found, if it is a file that has a path.
    origin: Option<(Location, Entry)>,
    /// The remote files that hold it, if there are several.
    remote_pieces: Option<Arc<Joined>>,
    /// Whether an earlier job of the chain wrote it, so that nothing about it is to be guessed.
    pub(crate) exact: bool,
    data: Data,
}

impl Input {
    fn new(name: impl Into<String>, data: Data) -> Self {
        Self { name: name.into(), argument: 0, identity: None, origin: None, remote_pieces: None, exact: false, data }
    }

    /// Bytes in memory.
    pub fn bytes(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self::stored(name, bytes::Bytes::from(bytes.into()))
    }

    /// Bytes that tasks read in parallel.
    pub fn stored(name: impl Into<String>, stored: impl Stored + 'static) -> Self {
        Self::new(name, Data::Stored(Arc::new(stored)))
    }

    /// The first `size` bytes of an open file that nothing writes to any more.
    pub fn file(name: impl Into<String>, file: impl Into<Arc<File>>, size: u64) -> Self {
        Self::stored(name, file::LocalFile::open_already(file.into(), 0..size))
    }

    /// Some bytes of a file that nothing writes to any more. It is open only while a task reads it.
    pub fn range_of(name: impl Into<String>, path: PathBuf, range: Range<u64>) -> Self {
        Self::stored(name, file::LocalFile::open_later(path, range))
    }

    /// Bytes that are read once, in order. A reader that waits should return
    /// [`io::ErrorKind::Interrupted`] now and then, so that the run can be stopped.
    pub fn stream(name: impl Into<String>, reader: impl Read + Send + 'static) -> Self {
        Self::lazy_stream(name, Box::new(|| Ok(Box::new(reader))))
    }

    fn lazy_stream(name: impl Into<String>, open: OpenStream) -> Self {
        Self::new(name, Data::Stream(Mutex::new(Some(open))))
    }

    /// What an earlier job of the chain wrote.
    pub(crate) fn intermediate(name: String, contents: Option<(Arc<File>, u64)>) -> Self {
        let input = match contents {
            Some((file, size)) => Self::file(name, file, size),
            None => Self::bytes(name, []),
        };
        Self { exact: true, ..input }
    }

    /// Says which of the user's inputs it came from, counted from 0. `join` tells its sides by this.
    #[must_use]
    pub fn of_argument(self, argument: u32) -> Self {
        Self { argument, ..self }
    }

    /// What messages and jobs call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its name, safe to print.
    pub fn shown_name(&self) -> String {
        printable(&self.name, 500)
    }

    /// Which of the user's inputs it came from.
    pub fn argument(&self) -> u32 {
        self.argument
    }

    /// Its bytes as they are stored. A stream gives them once, and may return
    /// [`io::ErrorKind::Interrupted`] while it waits.
    pub fn read_stored(&self) -> io::Result<Box<dyn Read + Send>> {
        match &self.data {
            Data::Stored(stored) => stored.open(0),
            Data::Stream(open) => open.lock().take().ok_or_else(|| io::Error::other("a stream is read only once"))?(),
        }
    }

    /// Its size as stored, unless it is a stream.
    pub fn size(&self) -> Option<u64> {
        match &self.data {
            Data::Stored(stored) => Some(stored.size()),
            Data::Stream(_) => None,
        }
    }
}
