//! The file of `--profile`.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use mrhost::{Error, ErrorKind, Profile, Result};

/// Refuses a file that holds anything but a profile: with its name forgotten, the flag would take
/// an input for it.
pub fn check(path: &Path) -> Result<()> {
    let mut start = Vec::new();
    let usable = match path.metadata() {
        Ok(metadata) if metadata.is_file() => {
            File::open(path).and_then(|file| file.take(Profile::ROOT.len() as u64).read_to_end(&mut start)).is_ok()
                && (start.is_empty() || start == Profile::ROOT.as_bytes())
        }
        Ok(metadata) => !metadata.is_dir(),
        Err(_) => path.parent().is_some_and(|dir| dir == Path::new("") || dir.is_dir()),
    };
    let why = "--profile takes a new file in a directory that exists, or an earlier profile";
    if usable { Ok(()) } else { Err(Error::usage(why).at(path.display())) }
}

pub fn write(path: &Path, profile: &Profile) -> Result<()> {
    fs::write(path, profile.to_string())
        .map_err(|error| Error::io(ErrorKind::Storage, format_args!("cannot write {}", path.display()), error))
}
