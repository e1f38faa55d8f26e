//! The places that bytes can be written to.

use std::io::Write;

use super::directory::Directory;
use super::{Compression, Output};
use crate::disk::TempFile;
use crate::input::Input;
use crate::printable::is_unprintable;
use crate::{Error, Limits, Result};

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

/// Refuses an output that may not be written, or prepares it.
pub fn open<'a>(
    output: Output<'a>,
    map_only: bool,
    compression: Option<Compression>,
    inputs: &[Input],
    limits: &Limits,
) -> Result<Box<dyn Sink + 'a>> {
    Ok(match output {
        Output::Stream(stream) => Box::new(Stream { stream, terminal: false }),
        Output::Terminal(stream) => Box::new(Stream { stream, terminal: true }),
        Output::Directory { path, overwrite } => {
            let extension = compression.map_or("", Compression::extension);
            let name = move |part| format!("part-{}-{part:05}{extension}", if map_only { 'm' } else { 'r' });
            Box::new(Directory::new(&path, overwrite, Box::new(name), inputs, limits.keep_free)?)
        }
    })
}

impl Sink for TempFile {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.append(bytes).map(drop)
    }
}

struct Stream<'a> {
    stream: &'a mut (dyn Write + Send),
    terminal: bool,
}

/// Whole rows, with all that a terminal would obey written as escapes.
fn for_terminal(rows: &[u8]) -> String {
    let mut shown = String::new();
    for chunk in rows.utf8_chunks() {
        for c in chunk.valid().replace("\r\n", "\n").chars() {
            if is_unprintable(c) && !matches!(c, '\t' | '\n') {
                shown.extend(c.escape_default())
            } else {
                shown.push(c)
            }
        }
        shown += &chunk.invalid().escape_ascii().to_string();
    }
    shown
}

impl Sink for Stream<'_> {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let written = if self.terminal {
            self.stream.write_all(for_terminal(bytes).as_bytes())
        } else {
            self.stream.write_all(bytes)
        };
        written.map_err(Error::output)
    }

    fn commit(&mut self) -> Result<()> {
        self.stream.flush().map_err(Error::output)
    }
}
