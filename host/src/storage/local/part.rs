//! Writing a part to a local disk.

use std::fs::File;
use std::io;
use std::num::NonZero;
use std::path::Path;

use rustix::fs::Advice;

use crate::Monitor;
use crate::disk::write_guarded;
use crate::storage::{NewFile, Receipt};

/// The disk starts on this many bytes while the job goes on, so that little is left to sync.
const WRITEBACK_BYTES: u64 = 4 << 20;

struct Part {
    /// None once it is closed.
    file: Option<File>,
    len: u64,
    written_back: u64,
    keep_free: u64,
    receipt: Receipt,
}

pub fn create(path: &Path, receipt: Receipt, monitor: &Monitor) -> io::Result<Box<dyn NewFile>> {
    let (file, keep_free) = (Some(File::create_new(path)?), monitor.limits.keep_free);
    Ok(Box::new(Part { file, len: 0, written_back: 0, keep_free, receipt }))
}

impl NewFile for Part {
    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        let file = self.file.as_ref().expect("a closed part is not written");
        write_guarded(file, bytes, self.keep_free)?;
        self.len += bytes.len() as u64;
        if self.len - self.written_back >= WRITEBACK_BYTES {
            // On dirty pages this only starts their writing.
            let len = NonZero::new(self.len - self.written_back);
            _ = rustix::fs::fadvise(file, self.written_back, len, Advice::DontNeed);
            self.written_back = self.len;
        }
        Ok(())
    }

    fn close(&mut self) -> io::Result<()> {
        self.file.take().filter(|_| self.len > 0).map_or(Ok(()), |file| file.sync_all())
    }

    fn receipt(self: Box<Self>) -> io::Result<Receipt> {
        Ok(self.receipt)
    }
}
