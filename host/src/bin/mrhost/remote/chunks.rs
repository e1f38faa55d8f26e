//! Reading the bytes that are to be uploaded.

use std::io::{self, Read};

use mrhost::{Error, ErrorKind, Input, Monitor, Result};

/// What is read, hashed and sent at once. It fits a core's own cache.
const CHUNK_BYTES: u64 = 256 << 10;

/// An input's bytes as they are stored. They end early, with an error, if the run stops.
pub struct Chunks<'a> {
    reader: Box<dyn Read + Send>,
    input: &'a Input,
    monitor: &'a Monitor,
    buffer: Vec<u8>,
}

fn unreadable(input: &Input, error: io::Error) -> Error {
    Error::io(ErrorKind::Input, "cannot read it", error).at(input.shown_name())
}

impl<'a> Chunks<'a> {
    pub fn of(input: &'a Input, monitor: &'a Monitor) -> Result<Self> {
        let reader = input.read_stored().map_err(|error| unreadable(input, error))?;
        let room = input.size().unwrap_or(CHUNK_BYTES).clamp(1, CHUNK_BYTES);
        Ok(Self { reader, input, monitor, buffer: vec![0; room as usize] })
    }

    pub fn next(&mut self) -> Result<Option<&[u8]>> {
        loop {
            self.monitor.check()?;
            match self.reader.read(&mut self.buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(unreadable(self.input, error)),
                Ok(len) => return Ok(Some(&self.buffer[..len]).filter(|_| len > 0)),
            }
        }
    }

    pub fn try_for_each(mut self, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        while let Some(chunk) = self.next()? {
            take(chunk)?;
        }
        Ok(())
    }
}
