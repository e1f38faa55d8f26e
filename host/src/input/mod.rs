//! Input: named bytes become tasks, and tasks become blocks of whole records.
//!
//! [`Splits`] opens each input and hands out its tasks. A plain file is cut by offset, and every
//! task reads its own range. Anything else is decoded by one thread at a time, which takes the next
//! records and maps them while another thread decodes on.

mod batch;
mod csv;
mod decode;
mod file;
mod lines;
mod list;
mod marks;
mod opened;
mod reader;
mod split;
mod splits;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::{self, Read};
use std::sync::Arc;

pub(crate) use batch::{Batch, Fault};
pub(crate) use csv::check_columns;
pub use list::list_inputs;
use parking_lot::Mutex;
pub(crate) use split::{Scratch, Split};
pub(crate) use splits::{Rules, Splits};

use crate::{Error, ErrorKind};

fn unreadable(error: io::Error) -> Error {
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
    /// The device and inode of a local file.
    pub(crate) identity: Option<(u64, u64)>,
    /// Whether an earlier job of the chain wrote it, so that nothing about it is to be guessed.
    pub(crate) exact: bool,
    data: Data,
}

impl Input {
    fn new(name: impl Into<String>, data: Data) -> Self {
        Self { name: name.into(), argument: 0, identity: None, exact: false, data }
    }

    /// Bytes in memory.
    pub fn bytes(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self::stored(name, bytes::Bytes::from(bytes.into()))
    }

    /// Bytes that tasks read in parallel.
    pub fn stored(name: impl Into<String>, stored: impl Stored + 'static) -> Self {
        Self::new(name, Data::Stored(Arc::new(stored)))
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
            Some((file, size)) => Self::stored(name, file::LocalFile::open_already(file, 0..size)),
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

    /// Its size as stored, unless it is a stream.
    pub fn size(&self) -> Option<u64> {
        match &self.data {
            Data::Stored(stored) => Some(stored.size()),
            Data::Stream(_) => None,
        }
    }
}
