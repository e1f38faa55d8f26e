//! Writing finished parts to an output.

use std::io::Write;
use std::sync::Arc;

use super::{Output, OutputDirectory, PartStream};
use crate::input::Input;
use crate::printable::is_unprintable;
use crate::{Error, Monitor, Result};

/// Takes the bytes of an output's parts in turn. Dropping it before [`commit`](Self::commit) leaves no directory.
pub struct Receiver<'a>(Opened<'a>);

enum Opened<'a> {
    Stream(&'a mut (dyn Write + Send)),
    /// With the last bytes, where what follows them decides how they are shown.
    Terminal(&'a mut (dyn Write + Send), Vec<u8>),
    Parts(&'a mut dyn PartStream),
    Directory(Box<OutputDirectory>),
}

impl<'a> Output<'a> {
    /// Refuses an output that may not be written, or prepares it for parts that were made elsewhere.
    pub fn receive(self, inputs: &[Input], monitor: &Arc<Monitor>) -> Result<Receiver<'a>> {
        Ok(Receiver(match self {
            Self::Stream(stream) => Opened::Stream(stream),
            Self::Terminal(stream) => Opened::Terminal(stream, Vec::new()),
            Self::Parts(stream) => Opened::Parts(stream),
            Self::Directory { path, overwrite } => {
                Opened::Directory(Box::new(OutputDirectory::create(&path, overwrite, inputs, monitor)?))
            }
        }))
    }
}

impl Receiver<'_> {
    pub(super) fn has_files(&self) -> bool {
        matches!(self.0, Opened::Parts(_) | Opened::Directory(_))
    }

    /// Goes on to a part, such as `part-r-00000`. It means nothing to a stream.
    pub fn begin_part(&mut self, name: &str) -> Result<()> {
        match &mut self.0 {
            Opened::Stream(_) | Opened::Terminal(..) => Ok(()),
            Opened::Parts(stream) => stream.begin_part(name).map_err(Error::output),
            Opened::Directory(directory) => directory.begin_part(name),
        }
    }

    /// Adds bytes, which may end anywhere.
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        match &mut self.0 {
            Opened::Stream(stream) => stream.write_all(bytes).map_err(Error::output),
            Opened::Terminal(stream, held) => {
                held.extend(bytes);
                let shown = for_terminal(held.drain(..held.len() - undecided(held)).as_slice());
                stream.write_all(shown.as_bytes()).map_err(Error::output)
            }
            Opened::Parts(stream) => stream.write_all(bytes).map_err(Error::output),
            Opened::Directory(directory) => directory.write(bytes),
        }
    }

    /// Makes what was written the result.
    pub fn commit(mut self) -> Result<()> {
        self.finish()
    }

    pub(super) fn finish(&mut self) -> Result<()> {
        match &mut self.0 {
            Opened::Stream(stream) => stream.flush().map_err(Error::output),
            Opened::Terminal(stream, held) => {
                stream.write_all(for_terminal(held).as_bytes()).and_then(|()| stream.flush()).map_err(Error::output)
            }
            Opened::Parts(stream) => stream.flush().map_err(Error::output),
            Opened::Directory(directory) => directory.publish(),
        }
    }
}

/// How many of the last bytes may be the start of a CRLF or of a character.
fn undecided(bytes: &[u8]) -> usize {
    match bytes {
        [.., b'\r'] => 1,
        _ => {
            let mut last = bytes.iter().rev().take(3).take_while(|byte| !byte.is_ascii());
            last.position(|byte| *byte >= 0xC0).map_or(0, |after| after + 1)
        }
    }
}

/// Text, with all that a terminal would obey written as escapes.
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_terminal_is_shown_the_same_wherever_the_bytes_are_cut() {
        let text = ["a\r\n天\u{202E}😀\r\x1b".as_bytes(), b"\xE5\r"].concat();
        for size in 1..text.len() {
            let mut shown = Vec::new();
            let mut receiver = Output::Terminal(&mut shown).receive(&[], &Arc::default()).unwrap();
            text.chunks(size).for_each(|chunk| receiver.write(chunk).unwrap());
            receiver.commit().unwrap();
            assert_eq!(String::from_utf8(shown).unwrap(), "a\n天\\u{202e}😀\\r\\u{1b}\\xe5\\r");
        }
    }
}
