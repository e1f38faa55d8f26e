//! Parts that other processes write, perhaps more than once.

use std::io;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::target::{check_part_name, unwritable};
use crate::location::Location;
use crate::storage::{self, NewFile, Receipt};
use crate::{Error, ErrorKind, Monitor, PinnedInput, Result};

/// Where the parts of an [`OutputDirectory`](super::OutputDirectory) can be written from any process.
/// It holds no credentials: each process uses its own.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attempts {
    pub(super) name: String,
    pub(super) target: Location,
    pub(super) directory: Location,
}

impl Attempts {
    /// Starts a part, such as `part-r-00000`. Attempts at one name never touch each other.
    pub fn create_part(&self, name: &str, monitor: &Arc<Monitor>) -> Result<PartWriter> {
        check_part_name(name).map_err(|error| self.error(error))?;
        self.create(name, Some(&self.target.path().join(name)), monitor)
    }

    /// Starts a file that never becomes a part, and that lasts until the output is committed or dropped.
    pub fn create_scratch(&self, monitor: &Arc<Monitor>) -> Result<PartWriter> {
        self.create("", None, monitor)
    }

    fn create(&self, name: &str, target: Option<&Path>, monitor: &Arc<Monitor>) -> Result<PartWriter> {
        let store = storage::store(&self.target.address);
        let file = store.and_then(|store| store.attempt(self.directory.path(), target, monitor));
        Ok(PartWriter {
            file: file.map_err(|error| self.error(error))?,
            name: name.into(),
            attempts: self.clone(),
            monitor: Arc::clone(monitor),
        })
    }

    fn error(&self, error: io::Error) -> Error {
        unwritable(&self.name, ErrorKind::Storage, error)
    }
}

/// One attempt at a part, or a scratch file.
pub struct PartWriter {
    file: Box<dyn NewFile>,
    name: String,
    attempts: Attempts,
    monitor: Arc<Monitor>,
}

impl PartWriter {
    /// Adds bytes to it.
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write(bytes).map_err(|error| self.attempts.error(error))
    }

    /// Waits until a part is stored.
    pub fn finish(self) -> Result<StagedPart> {
        let Self { mut file, name, attempts, .. } = self;
        let receipt = file.close().and_then(|()| file.receipt()).map_err(|error| attempts.error(error))?;
        Ok(StagedPart { name, receipt })
    }

    /// Waits until a scratch file is stored, and describes it for its readers.
    pub fn finish_scratch(self) -> Result<PinnedInput> {
        let (attempts, monitor) = (self.attempts.clone(), Arc::clone(&self.monitor));
        let Receipt::Attempt(name) = self.finish()?.receipt else {
            return Err(Error::usage("a part cannot be read before it is committed"));
        };
        let location = attempts.directory.with_path(attempts.directory.path().join(name));
        let entry = storage::store(&location.address).and_then(|store| store.entry(location.path(), &monitor));
        Ok(PinnedInput::new(location, entry.map_err(|error| attempts.error(error))?))
    }
}

/// A whole attempt, which [`OutputDirectory::commit`](super::OutputDirectory::commit) can make a part.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StagedPart {
    pub(super) name: String,
    pub(super) receipt: Receipt,
}
