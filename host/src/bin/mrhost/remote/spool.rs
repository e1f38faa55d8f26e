//! Keeping what comes down a pipe, since an upload reads its bytes for their digest and again for each try.

use std::io::Write;

use mrhost::{Error, ErrorKind, Input, Result};
use tempfile::SpooledData;

use super::chunks::Chunks;
use super::upload::Uploader;

/// More than this goes to a temporary file.
const MAX_HELD_BYTES: usize = 1 << 20;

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
        SpooledData::OnDisk(file) => Input::file(name, file, len),
    };
    Ok(input.of_argument(stream.argument()))
}
