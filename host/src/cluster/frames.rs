//! Messages on a stream: a tag and a length, as little-endian u32, and that many bytes.

use std::io::{self, BufRead, Read, Write};

/// Reads a frame into `payload` and gives its tag, unless the stream ends before it.
pub fn read_frame(stream: &mut impl BufRead, payload: &mut Vec<u8>) -> io::Result<Option<u32>> {
    if stream.fill_buf()?.is_empty() {
        return Ok(None);
    }
    let mut header = [[0; 4]; 2];
    stream.read_exact(header.as_flattened_mut())?;
    let [tag, len] = header.map(u32::from_le_bytes);
    payload.clear();
    if stream.take(len.into()).read_to_end(payload)? < len as usize {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(Some(tag))
}

/// Writes a frame.
pub fn write_frame(stream: &mut impl Write, tag: u32, payload: &[u8]) -> io::Result<()> {
    let len = u32::try_from(payload.len()).map_err(io::Error::other)?;
    stream.write_all([tag, len].map(u32::to_le_bytes).as_flattened())?;
    stream.write_all(payload)
}
