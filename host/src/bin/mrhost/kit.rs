//! The SDKs, the interface and the templates that the binary holds, so that a project needs no checkout.

use std::fs;
use std::path::Path;

use mrhost::{Error, ErrorKind, Result};

/// Each file's path in the repository, and its contents.
static KIT: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/kit.rs"));

/// Where a project keeps its copy of an SDK, and what its builds leave.
pub const KIT_DIR: &str = ".mrhost";

/// The file that makes a directory a project in each language.
pub const MARKS: [(&str, Language); 4] =
    [("Cargo.toml", Language::Rust), ("job.py", Language::Python), ("job.js", Language::Js), ("job.ts", Language::Js)];

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Language {
    Rust,
    #[value(alias = "py")]
    Python,
    #[value(aliases = ["javascript", "typescript", "ts"])]
    Js,
}

/// The files whose paths start with `prefix`, each with the rest of its path.
pub fn files(prefix: &str) -> impl Iterator<Item = (&'static str, &'static [u8])> {
    KIT.iter().filter_map(move |&(path, bytes)| Some((path.strip_prefix(prefix)?, bytes)))
}

pub fn cannot_write(path: &Path) -> impl Fn(std::io::Error) -> Error {
    move |error| Error::io(ErrorKind::Storage, format_args!("cannot write {}", path.display()), error)
}

/// Writes a file unless it is as it should be, since a new date would have cargo build it again.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    if fs::read(path).is_ok_and(|present| present == bytes) {
        return Ok(());
    }
    path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, bytes)).map_err(cannot_write(path))
}

impl Language {
    /// Gives a project this version of the SDK.
    pub fn write_sdk(self, project: &Path) -> Result<()> {
        let prefixes: &[&str] = match self {
            Self::Rust => &["Cargo.toml", "wire/", "guests/Cargo.toml", "guests/sdk/"],
            Self::Python => &["wit/", "guests/python/"],
            Self::Js => &["wit/", "guests/js/"],
        };
        let mut wanted = files("").filter(|(path, _)| prefixes.iter().any(|prefix| path.starts_with(prefix)));
        wanted.try_for_each(|(path, bytes)| write(&project.join(KIT_DIR).join(path), bytes))
    }
}
