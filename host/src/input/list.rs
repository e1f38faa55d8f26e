//! Finding the files that a user's arguments name.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};

use rustix::fs::{FileType, fstat};

use super::glob::{Glob, is_pattern};
use super::walk::{Walk, is_hidden, or_here, unlistable};
use super::{Input, PinnedInput, file};
use crate::location::Location;
use crate::storage::{self, Entry, Identity, Kind, Store};
use crate::{Error, ErrorKind, Monitor, Result, printable};

/// The inputs that these files, directories and globs name, on local disks, HDFS or S3. `-`, or
/// nothing, is standard input. They are read with this process's own rights and credentials.
pub fn list_inputs(arguments: &[OsString], monitor: &Monitor) -> Result<Vec<Input>> {
    let standard_input = ["-".into()];
    let arguments = if arguments.is_empty() { &standard_input } else { arguments };
    if arguments.iter().filter(|argument| *argument == "-").count() > 1 {
        return Err(Error::usage("standard input can be read only once"));
    }
    let located = arguments.iter().enumerate().map(|(number, argument)| Ok((number, Location::parse(argument)?)));
    let located = located.collect::<Result<Vec<_>>>()?;
    let is_remote = located.iter().any(|(_, location)| location.is_remote());
    let listed = storage::overlapped(is_remote, &located, |(number, location)| {
        monitor.check()?;
        let (argument, is_last) = (&arguments[*number], *number > 0 && number + 1 == arguments.len());
        list(argument, location, is_last, monitor).map_err(|error| monitor.check().err().unwrap_or(error))
    })?;
    let mut inputs = Vec::new();
    for ((number, argument), mut listed) in (0..).zip(arguments).zip(listed) {
        if listed.is_empty() {
            // An empty directory is still one of the job's inputs, such as a side of a join.
            listed.push(Input::bytes(argument.to_string_lossy(), []));
        }
        inputs.extend(listed.into_iter().map(|input| input.of_argument(number)));
    }
    keep_out_own_output(&mut inputs, monitor);
    let mut seen = HashSet::new();
    if let Some(repeated) =
        inputs.iter().find(|input| input.identity.as_ref().is_some_and(|identity| !seen.insert(identity)))
    {
        monitor.warn(format!("{} is named more than once, and is read each time", printable(&repeated.name, 500)));
    }
    Ok(inputs)
}

/// What else may have been meant by an argument that names nothing.
fn likely_slip(argument: &OsStr, may_be_output: bool) -> Option<&'static str> {
    let text = argument.to_str()?;
    Some(match text.split_once('=') {
        Some((name, _)) if !name.contains('/') => "a parameter needs -p before it",
        _ if crate::bundled(text).is_some() => "a second job needs --then before it",
        _ if is_pattern(argument) => return None,
        _ if text.contains(',') => "inputs are separated by spaces, not commas",
        _ if may_be_output => "if the output should go there, put -o before it",
        _ if text.starts_with('/') && std::env::var_os("HADOOP_CONF_DIR").is_some() => {
            "a path on HDFS needs hdfs:// before it"
        }
        _ => return None,
    })
}

/// In `mrhost run JOB . > result` the shell has just put an empty file among the inputs, which must
/// stay empty for the job while the job writes to it.
fn keep_out_own_output(inputs: &mut [Input], monitor: &Monitor) {
    for stream in [fstat(std::io::stdout()), fstat(std::io::stderr())].into_iter().flatten() {
        let is_empty_file = FileType::from_raw_mode(stream.st_mode).is_file() && stream.st_size == 0;
        let identity = Some(Identity::Local(stream.st_dev as _, stream.st_ino as _));
        for input in inputs.iter_mut().filter(|input| is_empty_file && input.identity == identity) {
            monitor.warn(format!("{} is where the output goes, so it counts as empty", printable(&input.name, 500)));
            (input.data, input.origin) = (Input::bytes("", []).data, None);
        }
    }
}

fn list(argument: &OsStr, location: &Location, is_last: bool, monitor: &Monitor) -> Result<Vec<Input>> {
    if argument == "-" {
        let input = file::standard_input();
        return Ok(vec![input.map_err(|error| Error::io(ErrorKind::Usage, "cannot read standard input", error))?]);
    }
    let store = storage::store(&location.address).map_err(|error| unlistable(location, error))?;
    let files = match store.entry(location.path(), monitor) {
        Ok(entry) if entry.kind == Kind::Directory => Walk { store, root: location, monitor }.directory(entry)?,
        Ok(entry) => vec![(location.path().into(), entry)],
        Err(error) if is_absent(&error) => {
            let matches = match is_pattern(location.path().as_os_str()) {
                true => glob(store, location, monitor),
                false => Err(unlistable(location, error)),
            };
            matches.map_err(|error| likely_slip(argument, is_last).into_iter().fold(error, Error::with_detail))?
        }
        Err(error) => return Err(unlistable(location, error)),
    };
    Ok(files.into_iter().map(|(path, entry)| PinnedInput::new(location.with_path(path), entry).into()).collect())
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory | io::ErrorKind::InvalidFilename)
}

fn glob(store: &dyn Store, pattern: &Location, monitor: &Monitor) -> Result<Vec<(PathBuf, Entry)>> {
    let directory = |path: &Path| store.entry(path, monitor).is_ok_and(|entry| entry.kind == Kind::Directory);
    let root = pattern.path().ancestors().find(|start| !is_pattern(start.as_os_str()) || directory(start));
    let root = pattern.with_path(root.unwrap_or("".as_ref()));
    let below: PathBuf = pattern.path().iter().skip(root.path().iter().count()).collect();
    let glob = Glob::new(&below).map_err(|why| unlistable(pattern, why))?;
    let files = match store.entry(or_here(root.path()), monitor) {
        Ok(entry) if entry.kind == Kind::Directory => Walk { store, root: &root, monitor }.matches(entry, &glob)?,
        Err(error) if !is_absent(&error) => return Err(unlistable(&root, error)),
        _ => None,
    };
    let hidden = below.iter().any(is_hidden).then_some(", which skips names that start with _ or .");
    let why = format!("no file has that name, or matches it as a glob{}", hidden.unwrap_or_default());
    files.ok_or_else(|| unlistable(pattern, why))
}
