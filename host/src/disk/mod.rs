//! Writing to local disks without filling them.

mod spill;

use std::fs::File;
use std::io::{self, Write};
use std::num::NonZero;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;

pub use self::spill::{SpillFile, Spilled};
use crate::{Error, ErrorKind, Limit, Result, Size};

/// Writes `bytes` to a file unless that would leave less than `keep_free` bytes on its disk, or
/// less than 1% of a small disk.
pub fn write_guarded(mut file: &File, bytes: &[u8], keep_free: u64) -> io::Result<()> {
    if let Ok(disk) = rustix::fs::fstatvfs(file) {
        let reserve = keep_free.min(disk.f_blocks.saturating_mul(disk.f_frsize) / 100);
        if reserve > 0 && disk.f_bavail.saturating_mul(disk.f_frsize) < reserve + bytes.len() as u64 {
            return Err(io::Error::other(Limit::Disk.hit(Size(reserve)).at("the disk is nearly full")));
        }
    }
    file.write_all(bytes)
}

/// A new file that will be synced. The disk starts on it while it grows, so that little is left for then.
pub struct DurableFile {
    file: File,
    keep_free: u64,
    len: u64,
    written_back: u64,
}

impl DurableFile {
    /// Writes to `file` as [`write_guarded`] does.
    pub fn new(file: File, keep_free: u64) -> Self {
        Self { file, keep_free, len: 0, written_back: 0 }
    }

    /// Adds `bytes` at its end.
    pub fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        const WRITEBACK_BYTES: u64 = 4 << 20;
        write_guarded(&self.file, bytes, self.keep_free)?;
        self.len += bytes.len() as u64;
        if let waiting @ WRITEBACK_BYTES.. = self.len - self.written_back {
            // On dirty pages this only starts their writing.
            _ = rustix::fs::fadvise(&self.file, self.written_back, NonZero::new(waiting), rustix::fs::Advice::DontNeed);
            self.written_back = self.len;
        }
        Ok(())
    }

    /// Waits until its bytes are on the disk.
    pub fn sync(self) -> io::Result<()> {
        if self.len > 0 { self.file.sync_all() } else { Ok(()) }
    }
}

/// Where temporary files go.
#[derive(Clone)]
pub struct TempSpace {
    pub dir: PathBuf,
    pub keep_free: u64,
}

impl TempSpace {
    fn error(&self, error: io::Error) -> Error {
        let place = format!("cannot use {} for temporary files (--temp-dir names another place)", self.dir.display());
        error.downcast::<Error>().unwrap_or_else(|error| Error::new(ErrorKind::Storage, error)).at(place)
    }
}

/// A file that only grows. It has no name, so nothing is left of it however the process ends.
/// It is made by the first write.
pub struct TempFile {
    space: Arc<TempSpace>,
    file: Option<Arc<File>>,
    len: u64,
}

impl TempFile {
    pub fn new(space: &Arc<TempSpace>) -> Self {
        Self { space: Arc::clone(space), file: None, len: 0 }
    }

    pub fn append(&mut self, bytes: &[u8]) -> Result<Extent> {
        let space = &self.space;
        let file = match &self.file {
            Some(file) => file,
            None => self.file.insert(Arc::new(tempfile::tempfile_in(&space.dir).map_err(|error| space.error(error))?)),
        };
        write_guarded(file, bytes, space.keep_free).map_err(|error| space.error(error))?;
        let extent = Extent { file: Arc::clone(file), offset: self.len };
        self.len += bytes.len() as u64;
        Ok(extent)
    }

    /// The file, if anything was written, and its length.
    pub fn contents(&self) -> Option<(Arc<File>, u64)> {
        self.file.clone().map(|file| (file, self.len))
    }
}

/// The bytes of one write to a [`TempFile`]. The file lives as long as any of these.
pub struct Extent {
    file: Arc<File>,
    offset: u64,
}

impl Extent {
    pub fn read(&self, from: usize, into: &mut [u8]) -> Result<()> {
        let read = self.file.read_exact_at(into, self.offset + from as u64);
        read.map_err(|error| Error::io(ErrorKind::Storage, "cannot read a temporary file back", error))
    }
}
