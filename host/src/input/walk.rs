//! Going through the directories of any store.

use std::ffi::OsStr;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use super::glob::Glob;
use crate::location::Location;
use crate::storage::{
    Child, Entry, Identity, Kind, Store, how_to_unmark, is_commit_mark, name_before_aside, overlapped,
};
use crate::{Error, Monitor, Result, printable};

pub fn unlistable(location: &Location, why: impl Display) -> Error {
    Error::usage(format!("cannot read {}: {why}", location.shown()))
}

pub fn is_hidden(name: &OsStr) -> bool {
    matches!(name.as_encoded_bytes(), [b'_' | b'.', ..])
}

/// A glob that names no directory starts in the current one.
pub fn or_here(directory: &Path) -> &Path {
    if directory.as_os_str().is_empty() { ".".as_ref() } else { directory }
}

/// A directory that is yet to be listed.
struct Visit<'a> {
    path: PathBuf,
    /// What its contents must match, unless all of them are wanted.
    glob: Option<&'a Glob>,
    /// It and the directories that it is in.
    lineage: Vec<Identity>,
}

/// What one directory holds.
#[derive(Default)]
struct Found<'a> {
    files: Vec<(PathBuf, Entry)>,
    directories: Vec<Visit<'a>>,
    has_match: bool,
}

/// Finds the files under a directory, in name order and without hidden names. It goes a level at
/// a time, so that a remote store can be asked for many directories at once.
pub struct Walk<'a> {
    pub store: &'a dyn Store,
    pub root: &'a Location,
    pub monitor: &'a Monitor,
}

impl Walk<'_> {
    pub fn directory(&self, root: Entry) -> Result<Vec<(PathBuf, Entry)>> {
        Ok(self.all(root, None)?.files)
    }

    /// The files that match, and those in directories that match. None if nothing does.
    pub fn matches(&self, root: Entry, glob: &Glob) -> Result<Option<Vec<(PathBuf, Entry)>>> {
        self.all(root, Some(glob)).map(|found| found.has_match.then_some(found.files))
    }

    fn all<'g>(&self, root: Entry, glob: Option<&'g Glob>) -> Result<Found<'g>> {
        let root = Visit { path: self.root.path().into(), glob, lineage: vec![root.identity] };
        let mut all = Found { directories: vec![root], ..Found::default() };
        while !all.directories.is_empty() {
            let level = std::mem::take(&mut all.directories);
            for found in overlapped(self.root.is_remote(), &level, |visit| self.visit(visit))? {
                all.files.extend(found.files);
                all.directories.extend(found.directories);
                all.has_match |= found.has_match;
            }
        }
        all.files.sort_by(|(a, _), (b, _)| a.cmp(b));
        Ok(all)
    }

    fn error(&self, path: &Path, why: impl Display) -> Error {
        unlistable(&self.root.with_path(or_here(path)), why)
    }

    /// Between the two renames that replace an output, it would be skipped without a word.
    fn check_none_is_aside(&self, visit: &Visit<'_>, children: &[Child]) -> Result<()> {
        for (child, name) in children.iter().filter_map(|child| Some((child, name_before_aside(&child.name)?))) {
            let path = visit.path.join(name);
            let below = path.strip_prefix(self.root.path()).unwrap_or(&path);
            let is_wanted = visit.glob.is_none_or(|glob| glob.matches(below) || glob.reaches_into(below));
            if is_wanted && !is_hidden(name.as_ref()) && children.iter().all(|other| other.name != name) {
                let aside = printable(child.name.as_encoded_bytes(), 300);
                return Err(self.error(
                    &path,
                    format!("a job is replacing it, or was stopped while it did; the old one is {aside}"),
                ));
            }
        }
        Ok(())
    }

    fn visit<'g>(&self, visit: &Visit<'g>) -> Result<Found<'g>> {
        self.monitor.check()?;
        let start = visit.glob.filter(|_| visit.lineage.len() == 1).map_or("", |glob| &glob.start);
        let children = self.store.children(or_here(&visit.path), start, self.monitor);
        let mut children = children.map_err(|error| self.error(&visit.path, error))?;
        children.sort_by(|a, b| a.name.cmp(&b.name));
        self.check_none_is_aside(visit, &children)?;
        let mark = children.iter().find(|child| is_commit_mark(&child.name));
        let mark = mark.map(|mark| self.root.with_path(visit.path.join(&mark.name)));
        let mut found = Found::default();
        for child in children.into_iter().filter(|child| !is_hidden(&child.name)) {
            let path = visit.path.join(&child.name);
            let below = path.strip_prefix(self.root.path()).unwrap_or(&path);
            let glob = visit.glob.filter(|glob| !glob.matches(below));
            if glob.is_some_and(|glob| child.kind == Kind::File || !glob.reaches_into(below)) {
                continue;
            }
            let entry = match child.entry.map_or_else(|| self.store.entry(&path, self.monitor), Ok) {
                // A link that leads nowhere matters only if it is wanted.
                Err(_) if glob.is_some() && child.kind == Kind::Other => continue,
                entry => entry.map_err(|error| self.error(&path, error))?,
            };
            found.has_match |= glob.is_none();
            if entry.kind != Kind::Directory {
                found.files.extend(glob.is_none().then_some((path, entry)));
            } else if visit.lineage.contains(&entry.identity) {
                return Err(self.error(&path, "it is a link to a directory that holds it"));
            } else {
                found.directories.push(Visit { path, glob, lineage: [&visit.lineage[..], &[entry.identity]].concat() });
            }
        }
        if let Some(mark) = mark
            && (visit.glob.is_none() || !found.files.is_empty())
        {
            let why = "a job is putting its parts there, or was stopped while it did; if none is running";
            return Err(self.error(&visit.path, format_args!("{why}, {}", how_to_unmark(&mark))));
        }
        Ok(found)
    }
}
