//! Giving each part its header and its compression.

use std::io::Write;

use super::{Compression, Formatter, Sink};
use crate::report::{Counter, Counters};
use crate::{Error, ErrorKind, Monitor, Result};

impl Compression {
    pub(super) fn extension(self) -> &'static str {
        match self {
            Self::Gz => ".gz",
            Self::Zst => ".zst",
        }
    }

    /// One member. Readers take members in a row as one stream, so threads can make them apart.
    pub(super) fn member(self, bytes: &[u8]) -> Result<Vec<u8>> {
        let compressed = match self {
            Self::Gz => {
                let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
                encoder.write_all(bytes).and_then(|()| encoder.finish())
            }
            Self::Zst => zstd::bulk::Compressor::new(0).and_then(|mut encoder| {
                encoder.include_checksum(true)?;
                encoder.compress(bytes)
            }),
        };
        compressed.map_err(|error| Error::io(ErrorKind::Internal, "cannot compress the output", error))
    }
}

/// Writes parts in turn, the empty ones too.
pub struct Parts<'a> {
    pub sink: &'a mut dyn Sink,
    pub formatter: &'a Formatter,
    pub compression: Option<Compression>,
    pub counters: &'a Counters,
    pub monitor: &'a Monitor,
    /// How many parts have begun.
    pub begun: u32,
}

impl Parts<'_> {
    /// Adds finished bytes to a part that is no earlier than the last.
    pub fn write(&mut self, part: u32, bytes: &[u8]) -> Result<()> {
        while self.begun <= part {
            self.monitor.check()?;
            if self.sink.begin_part(self.begun)? {
                let header = self.formatter.header();
                self.monitor.charge_output(header.len() as u64)?;
                // A file of no bytes is not valid compressed data.
                let needs_member = !header.is_empty() || self.begun < part || bytes.is_empty();
                self.put(
                    &self
                        .compression
                        .filter(|_| needs_member)
                        .map(|codec| codec.member(&header))
                        .unwrap_or(Ok(header))?,
                )?;
            }
            self.begun += 1;
        }
        self.put(bytes)
    }

    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.counters.add(Counter::BytesWritten, bytes.len());
        if bytes.is_empty() { Ok(()) } else { self.sink.write(bytes) }
    }
}
