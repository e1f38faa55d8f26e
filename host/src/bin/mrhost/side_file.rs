//! The files that a flag names for what is known of a run, such as its report.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use mrhost::{Error, ErrorKind, Result, printable};

#[derive(Clone)]
pub struct SideFile {
    /// What it holds, which is also the name of its flag.
    what: &'static str,
    path: PathBuf,
}

impl SideFile {
    fn error(&self, kind: ErrorKind, error: io::Error) -> Error {
        let name = printable(self.path.as_os_str().as_encoded_bytes(), 500);
        Error::io(kind, format_args!("cannot write the {} {name}", self.what), error)
    }

    /// Refuses a file that cannot be written, or that lacks the `start` of every file of its kind: with
    /// its name forgotten, the flag would take an input for it.
    pub fn new(what: &'static str, start: &str, path: &Path) -> Result<Self> {
        let file = Self { what, path: path.into() };
        let usable = || match path.metadata() {
            Ok(metadata) if metadata.is_file() => {
                let mut found = Vec::new();
                File::options().read(true).write(true).open(path)?.take(start.len() as u64).read_to_end(&mut found)?;
                if found.is_empty() || found == start.as_bytes() {
                    return Ok(());
                }
                Err(io::Error::other(format!("it exists and is not a {what}; --{what} takes a new file")))
            }
            Ok(metadata) if metadata.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
            Ok(_) => Ok(()),
            // Creating it now would add it to a directory of inputs.
            Err(_) => tempfile::tempfile_in(std::path::absolute(path)?.parent().unwrap_or(path)).map(drop),
        };
        usable().map_err(|error| file.error(ErrorKind::Usage, error))?;
        Ok(file)
    }

    pub fn write(&self, text: String) -> Result<()> {
        fs::write(&self.path, text).map_err(|error| self.error(ErrorKind::Storage, error))
    }
}
