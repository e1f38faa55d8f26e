//! Messages on a stream: a tag and a length, as little-endian u32, and that many bytes.

use std::io::{self, BufRead, Read, Write};

use crate::Size;

type Header = [u8; 8];

fn tag_and_len(header: Header) -> (u32, u64) {
    let both = u64::from_le_bytes(header);
    (both as u32, both >> 32)
}

/// Reads a frame into `payload` and gives its tag, unless the stream ends before it.
pub fn read_frame(stream: &mut impl BufRead, payload: &mut Vec<u8>) -> io::Result<Option<u32>> {
    if stream.fill_buf()?.is_empty() {
        return Ok(None);
    }
    let mut header = Header::default();
    stream.read_exact(&mut header)?;
    let (tag, len) = tag_and_len(header);
    payload.clear();
    if stream.take(len).read_to_end(payload)? < len as usize {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(Some(tag))
}

/// Takes the frame that `bytes` starts with, if all of it has come. It is for a writer that is not
/// trusted, so a length past `max_bytes` is refused at once.
pub fn take_frame<'a>(bytes: &mut &'a [u8], max_bytes: u64) -> io::Result<Option<(u32, &'a [u8])>> {
    let Some((header, rest)) = bytes.split_first_chunk() else { return Ok(None) };
    let (tag, len) = tag_and_len(*header);
    if len > max_bytes {
        return Err(io::Error::other(format!("a message is larger than {}", Size(max_bytes))));
    }
    let Some((payload, rest)) = rest.split_at_checked(len as usize) else { return Ok(None) };
    *bytes = rest;
    Ok(Some((tag, payload)))
}

/// Writes a frame.
pub fn write_frame(stream: &mut impl Write, tag: u32, payload: &[u8]) -> io::Result<()> {
    let len = u32::try_from(payload.len()).map_err(io::Error::other)?;
    stream.write_all([tag, len].map(u32::to_le_bytes).as_flattened())?;
    stream.write_all(payload)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_is_given_only_once_it_is_whole() {
        let (mut stream, mut payload) = (Vec::new(), Vec::new());
        write_frame(&mut stream, 7, b"abc").unwrap();
        for len in 1..stream.len() {
            assert_eq!(take_frame(&mut &stream[..len], 3).unwrap(), None);
            assert!(read_frame(&mut &stream[..len], &mut payload).is_err());
        }
        assert_eq!(take_frame(&mut &stream[..], 3).unwrap(), Some((7, &b"abc"[..])));
        assert_eq!((read_frame(&mut &stream[..], &mut payload).unwrap(), &payload[..]), (Some(7), &b"abc"[..]));
        assert!(take_frame(&mut &stream[..8], 2).is_err());
    }
}
