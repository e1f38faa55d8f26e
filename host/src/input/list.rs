//! Finding the files that a user's arguments name.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use globset::GlobBuilder;
use rustix::fs::{FileType, fstat};
use walkdir::{DirEntry, WalkDir};

use super::{Input, file};
use crate::location::local_path;
use crate::{Error, Monitor, Result, printable};

/// The inputs that these files, directories and globs name. `-`, or nothing, is standard input.
pub fn list_inputs(arguments: &[OsString], monitor: &Monitor) -> Result<Vec<Input>> {
    let standard_input = ["-".into()];
    let arguments = if arguments.is_empty() { &standard_input } else { arguments };
    if arguments.iter().filter(|argument| *argument == "-").count() > 1 {
        return Err(Error::usage("standard input can be read only once"));
    }
    let mut inputs = Vec::new();
    for (number, argument) in (0..).zip(arguments) {
        let mut listed = list(argument).map_err(|error| {
            match likely_slip(argument, number > 0 && number as usize + 1 == arguments.len()) {
                Some(hint) => error.with_detail(hint),
                None => error,
            }
        })?;
        if listed.is_empty() {
            // An empty directory is still one of the job's inputs, such as a side of a join.
            listed.push(Input::bytes(argument.to_string_lossy(), []));
        }
        inputs.extend(listed.into_iter().map(|input| input.of_argument(number)));
        monitor.check()?;
    }
    keep_out_own_output(&mut inputs, monitor);
    let mut seen = HashSet::new();
    if let Some(repeated) = inputs.iter().find(|input| input.identity.is_some_and(|identity| !seen.insert(identity))) {
        monitor.warn(format!("{} is named more than once, and is read each time", printable(&repeated.name, 500)));
    }
    Ok(inputs)
}

/// What else may have been meant by an argument that names nothing.
fn likely_slip(argument: &OsStr, may_be_output: bool) -> Option<&'static str> {
    let text = argument.to_str().filter(|_| Path::new(argument).symlink_metadata().is_err())?;
    Some(match text.split_once('=') {
        Some((name, _)) if !name.contains('/') => "a parameter needs -p before it",
        _ if crate::bundled(text).is_some() => "a second job needs --then before it",
        _ if text.contains("://") || is_pattern(argument) => return None,
        _ if text.contains(',') => "inputs are separated by spaces, not commas",
        _ if may_be_output => "if the output should go there, put -o before it",
        _ => return None,
    })
}

/// In `mrhost run JOB . > result` the shell has just put an empty file among the inputs, which must
/// stay empty for the job while the job writes to it.
fn keep_out_own_output(inputs: &mut [Input], monitor: &Monitor) {
    for stream in [fstat(std::io::stdout()), fstat(std::io::stderr())].into_iter().flatten() {
        let is_empty_file = FileType::from_raw_mode(stream.st_mode).is_file() && stream.st_size == 0;
        let identity = Some((stream.st_dev as _, stream.st_ino as _));
        for input in inputs.iter_mut().filter(|input| is_empty_file && input.identity == identity) {
            monitor.warn(format!("{} is where the output goes, so it counts as empty", printable(&input.name, 500)));
            input.data = Input::bytes("", []).data;
        }
    }
}

fn unreadable(path: &Path, why: impl Display) -> Error {
    Error::usage(format!("cannot read {}: {why}", printable(path.as_os_str().as_bytes(), 500)))
}

fn list(argument: &OsStr) -> Result<Vec<Input>> {
    if argument == "-" {
        return Ok(vec![file::standard_input().map_err(|error| unreadable("standard input".as_ref(), error))?]);
    }
    let path = local_path(argument)?;
    match path.metadata() {
        Ok(metadata) if metadata.is_dir() => directory(path),
        Ok(metadata) => Ok(vec![file::at_path(path, &metadata)]),
        Err(_) if is_pattern(path.as_os_str()) => glob(path),
        Err(error) => Err(unreadable(path, error)),
    }
}

fn is_pattern(name: &OsStr) -> bool {
    name.as_bytes().iter().any(|byte| b"*?[{".contains(byte))
}

fn is_hidden(name: &OsStr) -> bool {
    matches!(name.as_bytes(), [b'_' | b'.', ..])
}

/// What lies under `root`, in name order, without hidden names.
fn walk(root: &Path, max_depth: usize) -> impl Iterator<Item = Result<DirEntry, walkdir::Error>> + use<> {
    let shown = |entry: &DirEntry| !is_hidden(entry.file_name());
    let entries = WalkDir::new(root).follow_links(true).sort_by_file_name().min_depth(1).max_depth(max_depth);
    // A hidden link that leads nowhere, such as an editor's lock, fails before any filter sees it.
    let hidden =
        |error: &walkdir::Error| error.depth() > 0 && error.path().and_then(Path::file_name).is_some_and(is_hidden);
    entries.into_iter().filter_entry(shown).filter(move |entry| !entry.as_ref().is_err_and(hidden))
}

fn walk_error(error: walkdir::Error) -> Error {
    let why = error.io_error().map_or("it is a link to a directory that holds it".into(), ToString::to_string);
    unreadable(error.path().unwrap_or("a directory".as_ref()), why)
}

fn directory(root: &Path) -> Result<Vec<Input>> {
    let files = walk(root, usize::MAX).filter(|entry| !entry.as_ref().is_ok_and(|entry| entry.file_type().is_dir()));
    let input = |path: &Path| Ok(file::at_path(path, &path.metadata().map_err(|error| unreadable(path, error))?));
    files.map(|entry| input(entry.map_err(walk_error)?.path())).collect()
}

fn glob(pattern: &Path) -> Result<Vec<Input>> {
    let is_literal = |start: &&Path| !is_pattern(start.as_os_str()) || start.is_dir();
    let root = pattern.ancestors().find(is_literal).unwrap_or("".as_ref());
    let below: PathBuf = pattern.iter().skip(root.iter().count()).collect();
    let text = below.to_str().ok_or_else(|| unreadable(pattern, "a glob must be UTF-8"))?;
    let matcher = GlobBuilder::new(text).literal_separator(true).empty_alternates(true).build();
    let matcher =
        matcher.map_err(|error| unreadable(pattern, format!("no such file, and as a glob: {}", error.kind())))?;
    let matcher = matcher.compile_matcher();
    let depth = if text.contains("**") { usize::MAX } else { below.iter().count() };
    let start = if root.as_os_str().is_empty() { ".".as_ref() } else { root };
    let (mut inputs, mut matched) = (Vec::new(), None::<PathBuf>);
    for entry in walk(start, depth) {
        let found = entry.as_ref().map_or_else(|error| error.path().unwrap_or(start), DirEntry::path);
        let relative = found.strip_prefix(start).unwrap_or(found);
        let path = root.join(relative);
        if matched.as_ref().is_some_and(|directory| path.starts_with(directory)) {
            continue;
        } else if matcher.is_match(relative) {
            let metadata = path.metadata().map_err(|error| unreadable(&path, error))?;
            inputs.extend(if metadata.is_dir() { directory(&path)? } else { vec![file::at_path(&path, &metadata)] });
            matched = Some(path);
        } else if found.is_dir() {
            // A directory that cannot be listed may hold a match.
            entry.map_err(walk_error)?;
        }
    }
    let hidden = below.iter().any(is_hidden).then_some(", which skips names that start with _ or .");
    let why = format!("no file has that name, or matches it as a glob{}", hidden.unwrap_or_default());
    matched.map(|_| inputs).ok_or_else(|| unreadable(pattern, why))
}
