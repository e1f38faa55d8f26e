//! Local files and pipes.

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek};
use std::ops::Range;
use std::os::fd::AsFd;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::sync::Arc;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::{Input, Stored};

/// The kernel's own files claim this size, or none, whatever they hold.
const PAGE_BYTES: u64 = 4096;

/// What changes when a file is written or replaced.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Version([i64; 4]);

impl Version {
    fn of(metadata: &Metadata) -> Self {
        Self([metadata.ino() as i64, metadata.len() as i64, metadata.mtime(), metadata.mtime_nsec()])
    }
}

/// A regular file. It is open only while a task reads it, so any number of them can be listed.
pub struct LocalFile {
    open: Box<dyn Fn() -> io::Result<Arc<File>> + Send + Sync>,
    range: Range<u64>,
    version: Option<Version>,
}

impl LocalFile {
    pub fn open_already(file: Arc<File>, range: Range<u64>) -> Self {
        Self { open: Box::new(move || Ok(Arc::clone(&file))), range, version: None }
    }
}

impl Stored for LocalFile {
    fn size(&self) -> u64 {
        self.range.end - self.range.start
    }

    fn open(&self, offset: u64) -> io::Result<Box<dyn Read + Send>> {
        let rest = self.range.start + offset..self.range.end;
        Ok(Box::new(RangeReader { file: (self.open)()?, rest, version: self.version }))
    }
}

struct RangeReader {
    file: Arc<File>,
    rest: Range<u64>,
    version: Option<Version>,
}

impl Read for RangeReader {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let wanted = (self.rest.end - self.rest.start).min(into.len() as u64) as usize;
        if wanted == 0 {
            return Ok(0);
        }
        let len = self.file.read_at(&mut into[..wanted], self.rest.start)?;
        if len == 0 || self.version.is_some() && self.version != Some(Version::of(&self.file.metadata()?)) {
            return Err(io::Error::other("it changed while the job ran; read a copy, or pipe it in"));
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

fn has_ranges(metadata: &Metadata) -> bool {
    metadata.is_file() && (metadata.len() > PAGE_BYTES || metadata.blocks() > 0)
}

fn identified(input: Input, metadata: &Metadata) -> Input {
    Input { identity: Some((metadata.dev(), metadata.ino())), ..input }
}

/// The file or pipe at `path`.
pub fn at_path(path: &Path, metadata: &Metadata) -> Input {
    let (name, path) = (path.display().to_string(), path.to_owned());
    // Opening a named pipe would wait for its writer.
    let open = move || File::options().read(true).custom_flags(libc::O_NONBLOCK).open(&path);
    let input = if has_ranges(metadata) {
        let (range, version) = (0..metadata.len(), Some(Version::of(metadata)));
        Input::stored(name, LocalFile { open: Box::new(move || open().map(Arc::new)), range, version })
    } else {
        Input::lazy_stream(name, Box::new(move || open().map(Pipe::boxed)))
    };
    identified(input, metadata)
}

/// Standard input, from where it stands.
pub fn standard_input() -> io::Result<Input> {
    const NAME: &str = "stdin";
    let mut file = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let metadata = file.metadata()?;
    let input = if has_ranges(&metadata) {
        let range = file.stream_position()?.min(metadata.len())..file.seek(io::SeekFrom::Start(metadata.len()))?;
        let version = Some(Version::of(&metadata));
        Input::stored(NAME, LocalFile { version, ..LocalFile::open_already(Arc::new(file), range) })
    } else {
        Input::stream(NAME, Pipe::boxed(file))
    };
    Ok(identified(input, &metadata))
}
