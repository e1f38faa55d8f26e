//! The directory that is asked for, and the rules for what is already there.

use std::collections::HashSet;
use std::ffi::OsString;
use std::io;
use std::path::Path;

use crate::input::Input;
use crate::location::Location;
use crate::storage::{self, Identity, Kind, Store, is_commit_mark, is_job_output, is_part};
use crate::{Error, ErrorKind, Monitor, Result, printable};

pub struct Target {
    /// What messages call it.
    pub name: String,
    pub store: &'static dyn Store,
    pub location: Location,
    overwrite: bool,
    inputs: HashSet<Identity>,
}

pub fn unwritable(name: &str, kind: ErrorKind, error: io::Error) -> Error {
    Error::io(kind, format_args!("cannot write {name}"), error)
}

pub fn check_part_name(name: &str) -> io::Result<()> {
    if is_part(name) { Ok(()) } else { Err(io::Error::other(format!("{} is no part's name", printable(name, 100)))) }
}

impl Target {
    pub fn new(typed: &Path, overwrite: bool, inputs: &[Input]) -> Result<Self> {
        let (location, name) =
            (Location::parse(typed.as_os_str())?, printable(typed.as_os_str().as_encoded_bytes(), 500));
        let refused = |error| unwritable(&name, ErrorKind::Usage, error);
        let store = storage::store(&location.address).map_err(refused)?;
        let location = location.with_path(store.resolve(location.path()).map_err(refused)?);
        let inputs = inputs.iter().filter_map(|input| input.identity.clone()).collect();
        Ok(Self { name, store, location, overwrite, inputs })
    }

    /// The files of the directory that would be replaced, if there is one and it may be.
    pub fn check(&self, monitor: &Monitor) -> io::Result<Option<Vec<OsString>>> {
        let (store, path) = (self.store, self.location.path());
        let refuse = |why: &str| Err(io::Error::other(why));
        match store.occupant(path, monitor)? {
            None => return Ok(None),
            Some(Kind::File | Kind::Other) => {
                return refuse(
                    "it exists and is not a directory; -o names a directory of parts, and > writes one file",
                );
            }
            Some(_) if !self.overwrite => return refuse("it exists; --overwrite replaces an earlier job's output"),
            Some(_) => store.check_removable(path, monitor)?,
        }
        let mut names = Vec::new();
        for child in store.children(path, "", monitor)?.into_iter().filter(|child| !is_commit_mark(&child.name)) {
            let shown = printable(child.name.as_encoded_bytes(), 200);
            if child.kind != Kind::File || !is_job_output(&child.name) {
                return refuse(&format!("--overwrite replaces only a job's output, and it holds {shown}"));
            }
            let entry = match child.entry.map_or_else(|| store.entry(&path.join(&child.name), monitor), Ok) {
                // Another run has just replaced it.
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                entry => entry?,
            };
            if self.inputs.contains(&entry.identity) {
                return refuse(&format!("--overwrite would destroy the input {shown}"));
            }
            names.push(child.name);
        }
        Ok(Some(names))
    }
}
