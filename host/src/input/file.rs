//! Local files and pipes.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::ops::Range;
use std::os::fd::AsFd;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::{Input, Stored};
use crate::storage::{Entry, changed, entry_of};

/// A regular file. It is open only while a task reads it, so any number of them can be listed.
pub struct LocalFile {
    open: Box<dyn Fn() -> io::Result<Arc<File>> + Send + Sync>,
    range: Range<u64>,
    listed: Option<Entry>,
}

impl LocalFile {
    pub fn open_later(path: PathBuf, range: Range<u64>) -> Self {
        Self { open: Box::new(move || File::open(&path).map(Arc::new)), range, listed: None }
    }

    pub fn open_already(file: Arc<File>, range: Range<u64>) -> Self {
        Self { open: Box::new(move || Ok(Arc::clone(&file))), range, listed: None }
    }
}

impl Stored for LocalFile {
    fn size(&self) -> u64 {
        self.range.end - self.range.start
    }

    fn open(&self, offset: u64) -> io::Result<Box<dyn Read + Send>> {
        let rest = self.range.start + offset..self.range.end;
        Ok(Box::new(RangeReader { file: (self.open)()?, rest, listed: self.listed.clone() }))
    }
}

struct RangeReader {
    file: Arc<File>,
    rest: Range<u64>,
    listed: Option<Entry>,
}

impl Read for RangeReader {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let wanted = (self.rest.end - self.rest.start).min(into.len() as u64) as usize;
        if wanted == 0 {
            return Ok(0);
        }
        let len = self.file.read_at(&mut into[..wanted], self.rest.start)?;
        let now = self.listed.as_ref().map(|_| self.file.metadata()).transpose()?.as_ref().map(entry_of);
        if len == 0 || self.listed.as_ref().zip(now).is_some_and(|(listed, now)| !listed.is_unchanged(&now)) {
            return Err(changed());
        }
        self.rest.start += len as u64;
        Ok(len)
    }
}

/// A file that may make its reader wait.
struct Pipe(File);

impl Pipe {
    fn boxed(file: File) -> Box<dyn Read + Send> {
        // The default of 64K makes the writer stop whenever every thread is mapping.
        #[cfg(target_os = "linux")]
        let _ = rustix::pipe::fcntl_setpipe_size(&file, 1 << 20);
        Box::new(Self(file))
    }
}

impl Read for Pipe {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let patience = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };
        if poll(&mut [PollFd::new(&self.0, PollFlags::IN)], Some(&patience))? == 0 {
            return Err(io::ErrorKind::Interrupted.into());
        }
        self.0.read(into).map_err(|error| match error.kind() {
            io::ErrorKind::WouldBlock => io::ErrorKind::Interrupted.into(),
            _ => error,
        })
    }
}

/// The file or pipe at `path`.
pub fn at_path(name: String, path: &Path, entry: &Entry) -> Input {
    let path = path.to_owned();
    // Opening a named pipe would wait for its writer.
    let open = move || File::options().read(true).custom_flags(libc::O_NONBLOCK).open(&path);
    match entry.size {
        Some(size) => {
            let (open, listed) = (Box::new(move || open().map(Arc::new)), Some(entry.clone()));
            Input::stored(name, LocalFile { open, range: 0..size, listed })
        }
        None => Input::lazy_stream(name, Box::new(move || open().map(Pipe::boxed))),
    }
}

/// Standard input, from where it stands.
pub fn standard_input() -> io::Result<Input> {
    const NAME: &str = "stdin";
    let mut file = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let entry = entry_of(&file.metadata()?);
    let input = match entry.size {
        Some(size) => {
            let range = file.stream_position()?.min(size)..file.seek(io::SeekFrom::Start(size))?;
            let listed = Some(entry.clone());
            Input::stored(NAME, LocalFile { listed, ..LocalFile::open_already(Arc::new(file), range) })
        }
        None => Input::stream(NAME, Pipe::boxed(file)),
    };
    Ok(Input { identity: Some(entry.identity), ..input })
}
