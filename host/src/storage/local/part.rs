//! Writing a part to a local disk.

use std::fs::File;
use std::io;
use std::path::Path;

use crate::Monitor;
use crate::disk::DurableFile;
use crate::storage::{NewFile, Receipt};

struct Part {
    /// None once it is closed.
    file: Option<DurableFile>,
    receipt: Receipt,
}

pub fn create(path: &Path, receipt: Receipt, monitor: &Monitor) -> io::Result<Box<dyn NewFile>> {
    Ok(Box::new(Part { file: Some(DurableFile::new(File::create_new(path)?, monitor.limits.keep_free)), receipt }))
}

impl NewFile for Part {
    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.as_mut().expect("a closed part is not written").append(bytes)
    }

    fn close(&mut self) -> io::Result<()> {
        self.file.take().map_or(Ok(()), DurableFile::sync)
    }

    fn receipt(self: Box<Self>) -> io::Result<Receipt> {
        Ok(self.receipt)
    }
}
