//! The places that bytes can be written to.

use std::sync::Arc;

use super::{Compression, Output, PartWriter, Receiver};
use crate::disk::TempFile;
use crate::input::Input;
use crate::{Monitor, Result};

/// Takes the parts of an output in turn.
pub trait Sink: Send {
    /// Goes on to a part. Says whether that starts a new file.
    fn begin_part(&mut self, part: u32) -> Result<bool> {
        Ok(part == 0)
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()>;

    /// Makes what was written the result.
    fn commit(&mut self) -> Result<()> {
        Ok(())
    }
}

/// The name of a part's file, as Hadoop has it.
pub fn part_name(map_only: bool, part: u32, compression: Option<Compression>) -> String {
    format!("part-{}-{part:05}{}", if map_only { 'm' } else { 'r' }, compression.map_or("", Compression::extension))
}

/// Refuses an output that may not be written, or prepares it.
pub fn open<'a>(
    output: Output<'a>,
    map_only: bool,
    compression: Option<Compression>,
    inputs: &[Input],
    monitor: &Arc<Monitor>,
) -> Result<Box<dyn Sink + 'a>> {
    Ok(Box::new(Numbered { receiver: output.receive(inputs, monitor)?, map_only, compression }))
}

struct Numbered<'a> {
    receiver: Receiver<'a>,
    map_only: bool,
    compression: Option<Compression>,
}

impl Sink for Numbered<'_> {
    fn begin_part(&mut self, part: u32) -> Result<bool> {
        self.receiver.begin_part(&part_name(self.map_only, part, self.compression))?;
        Ok(part == 0 || self.receiver.has_files())
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.receiver.write(bytes)
    }

    fn commit(&mut self) -> Result<()> {
        self.receiver.finish()
    }
}

impl Sink for PartWriter {
    fn begin_part(&mut self, _: u32) -> Result<bool> {
        Ok(true)
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        Self::write(self, bytes)
    }
}

impl Sink for TempFile {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.append(bytes).map(drop)
    }
}
