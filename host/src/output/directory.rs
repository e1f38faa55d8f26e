//! An output directory, on any store.

use std::collections::{HashSet, VecDeque};
use std::io;
use std::path::Path;
use std::sync::Arc;

use super::attempts::{Attempts, StagedPart};
use super::target::{Target, check_part_name, unwritable};
use crate::input::Input;
use crate::storage::{NewFile, Staging};
use crate::{Error, ErrorKind, Monitor, Result, printable};

/// How many small parts may be on their way to a remote store at once.
const MAX_CLOSING: usize = 16;

/// A directory of parts that has `_SUCCESS` only once it is whole. Dropping it before
/// [`commit`](Self::commit) removes all that was written for it.
pub struct OutputDirectory {
    /// The parts that this process writes and that may not be stored yet. All but the last are closed.
    unfinished: VecDeque<(String, Box<dyn NewFile>)>,
    finished: Vec<StagedPart>,
    staging: Box<dyn Staging>,
    target: Target,
    monitor: Arc<Monitor>,
}

impl OutputDirectory {
    /// Prepares the directory at a path or URL. One that exists is refused, unless `overwrite` is
    /// set and it holds only a job's output and none of `inputs`.
    pub fn create(path: &Path, overwrite: bool, inputs: &[Input], monitor: &Arc<Monitor>) -> Result<Self> {
        let target = Target::new(path, overwrite, inputs)?;
        let staging =
            target.check(monitor).and_then(|old| target.store.stage(target.location.path(), old.is_some(), monitor));
        let staging = staging.map_err(|error| unwritable(&target.name, ErrorKind::Usage, error))?;
        Ok(Self { unfinished: VecDeque::new(), finished: Vec::new(), staging, target, monitor: Arc::clone(monitor) })
    }

    fn error(&self, error: io::Error) -> Error {
        unwritable(&self.target.name, ErrorKind::Storage, error)
    }

    /// What other processes need in order to write parts.
    pub fn attempts(&mut self) -> Result<Attempts> {
        let directory = self.staging.attempts().map_err(|error| self.error(error))?;
        let Target { name, location, .. } = &self.target;
        Ok(Attempts { name: name.clone(), target: location.clone(), directory: location.with_path(directory) })
    }

    /// Closes the last part, and waits until no more than `left` are on their way.
    fn settle(&mut self, left: usize) -> io::Result<()> {
        self.unfinished.back_mut().map_or(Ok(()), |(_, file)| file.close())?;
        while self.unfinished.len() > left
            && let Some((name, file)) = self.unfinished.pop_front()
        {
            self.finished.push(StagedPart { name, receipt: file.receipt()? });
        }
        Ok(())
    }

    /// Goes on to a part that this process writes.
    pub(super) fn begin_part(&mut self, name: &str) -> Result<()> {
        let ready = check_part_name(name).and_then(|()| self.settle(MAX_CLOSING));
        let file = ready.and_then(|()| self.staging.create(name, &self.monitor)).map_err(|error| self.error(error))?;
        self.unfinished.push_back((name.into(), file));
        Ok(())
    }

    pub(super) fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let written = match self.unfinished.back_mut() {
            Some((_, file)) => file.write(bytes),
            None => Err(io::Error::other("no part has begun")),
        };
        written.map_err(|error| self.error(error))
    }

    /// Makes these attempts, one for each part, the output. All others are removed.
    pub fn commit(mut self, parts: Vec<StagedPart>) -> Result<()> {
        self.finished.extend(parts);
        self.publish()
    }

    pub(super) fn publish(&mut self) -> Result<()> {
        let published = self.settle(0).and_then(|()| {
            let mut names = HashSet::new();
            if let Some(part) = self.finished.iter().find(|part| !names.insert(&part.name)) {
                return Err(io::Error::other(format!("{} is given twice", printable(&part.name, 100))));
            }
            self.finished.iter().try_for_each(|part| check_part_name(&part.name))?;
            let parts = self.finished.drain(..).map(|part| (part.name, part.receipt)).collect();
            // Much may have happened there since the job began.
            self.staging.publish(parts, &|| self.target.check(&self.monitor))
        });
        published.map_err(|error| self.error(error))
    }
}
