//! One input whose pieces were written apart.

use std::io::{self, Cursor, Read};
use std::ops::Range;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};

use super::{Data, Input, PinnedInput, Stored};
use crate::storage::RemoteFile;

/// A header and then some files.
#[derive(Clone, Serialize, Deserialize)]
pub struct Joined {
    header: Vec<u8>,
    /// Each with the offsets that it holds.
    pieces: Vec<(PinnedInput, Range<u64>)>,
}

impl Joined {
    /// Takes each file with its size.
    pub fn new(header: Vec<u8>, files: Vec<(PinnedInput, u64)>) -> Self {
        let mut end = header.len() as u64;
        let place = |(file, size)| {
            end += size;
            (file, end - size..end)
        };
        Self { pieces: files.into_iter().filter(|(_, size)| *size > 0).map(place).collect(), header }
    }

    /// What the next job of a chain reads.
    pub fn into_input(self, name: String) -> Input {
        let joined = Arc::new(self);
        let is_remote = joined.pieces.first().is_some_and(|(file, _)| file.is_remote());
        let remote_pieces = is_remote.then(|| Arc::clone(&joined));
        Input { exact: true, remote_pieces, ..Input::stored(name, joined) }
    }

    /// The first piece that holds bytes from `offset` on.
    fn piece_at(&self, offset: u64) -> usize {
        self.pieces.partition_point(|(_, held)| held.end <= offset)
    }

    fn header_within(&self, range: Range<u64>) -> &[u8] {
        let [start, end] = [range.start, range.end].map(|offset| offset.min(self.header.len() as u64) as usize);
        &self.header[start..end]
    }
}

impl Stored for Arc<Joined> {
    fn size(&self) -> u64 {
        self.pieces.last().map_or(self.header.len() as u64, |(_, held)| held.end)
    }

    fn open(&self, offset: u64) -> io::Result<Box<dyn Read + Send>> {
        let current = Box::new(Cursor::new(self.header_within(offset..u64::MAX).to_vec()));
        Ok(Box::new(InTurn { joined: Arc::clone(self), offset, next: self.piece_at(offset), current }))
    }
}

struct InTurn {
    joined: Arc<Joined>,
    /// Where reading began.
    offset: u64,
    next: usize,
    current: Box<dyn Read + Send>,
}

impl Read for InTurn {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        loop {
            let len = self.current.read(into)?;
            let Some((file, held)) = self.joined.pieces.get(self.next).filter(|_| len == 0 && !into.is_empty()) else {
                return Ok(len);
            };
            let (input, skipped) = (Input::from(file.clone()), self.offset.saturating_sub(held.start));
            self.current = match &input.data {
                Data::Stored(stored) => stored.open(skipped)?,
                // A small file that takes no block of its own passes for a stream.
                Data::Stream(_) => {
                    let mut stream = input.read_stored()?;
                    io::copy(&mut (&mut stream).take(skipped), &mut io::sink())?;
                    stream
                }
            };
            self.next += 1;
        }
    }
}

impl RemoteFile for Joined {
    fn fetch<'a>(&'a self, range: Range<u64>, into: &'a mut Vec<u8>) -> BoxFuture<'a, io::Result<()>> {
        into.extend_from_slice(self.header_within(range.clone()));
        let pieces =
            self.pieces[self.piece_at(range.start)..].iter().take_while(move |(_, held)| held.start < range.end);
        let wanted: Vec<_> = pieces
            .map(|(file, held)| (file, range.start.max(held.start) - held.start..range.end.min(held.end) - held.start))
            .collect();
        let fetch = async move {
            for (file, within) in wanted {
                file.remote_file()?.fetch(within, into).await?;
            }
            Ok(())
        };
        fetch.boxed()
    }
}
