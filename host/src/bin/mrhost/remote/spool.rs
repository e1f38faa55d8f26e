//! Keeping what comes down a pipe, since an upload reads its bytes for their digest and again for each try.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use mrhost::{Error, ErrorKind, Input, Result, Stored};
use tempfile::SpooledData;

use super::chunks::Chunks;
use super::upload::Uploader;

/// More than this goes to a temporary file.
const MAX_HELD_BYTES: usize = 1 << 20;

#[derive(Clone)]
struct Spool {
    file: Arc<File>,
    len: u64,
    read_to: u64,
}

impl Stored for Spool {
    fn size(&self) -> u64 {
        self.len
    }

    fn open(&self, offset: u64) -> io::Result<Box<dyn Read + Send>> {
        Ok(Box::new(Self { read_to: offset, ..self.clone() }))
    }
}

impl Read for Spool {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.file.read_at(into, self.read_to).inspect(|&len| self.read_to += len as u64)
    }
}

/// Reads a stream to its end, unless it is too long to upload, and gives an input that has a size.
pub fn spool(stream: &Input, uploader: &Uploader<'_>) -> Result<Input> {
    let (name, monitor) = (stream.name(), &uploader.client.monitor);
    let (mut kept, mut len) = (tempfile::spooled_tempfile(MAX_HELD_BYTES), 0);
    monitor.start_phase("read".into(), None);
    Chunks::of(stream, monitor)?.try_for_each(|chunk| {
        len += chunk.len() as u64;
        monitor.advance(chunk.len() as u64);
        uploader.check_size(name, len)?;
        kept.write_all(chunk).map_err(|error| Error::io(ErrorKind::Storage, "cannot keep piped input in TMPDIR", error))
    })?;
    let input = match kept.into_inner() {
        SpooledData::InMemory(bytes) => Input::bytes(name, bytes.into_inner()),
        SpooledData::OnDisk(file) => Input::stored(name, Spool { file: Arc::new(file), len, read_to: 0 }),
    };
    Ok(input.of_argument(stream.argument()))
}
