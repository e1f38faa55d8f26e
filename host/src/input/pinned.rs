//! Files as they were listed, and reading the remote ones.

use std::io::{self, Read};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Input, Rules, Stored, file};
use crate::location::Location;
use crate::storage::{Entry, Feed, Kind, ReadAhead, RemoteFile, store};

/// One version of a file, for another process to read: [`Input::from`] opens nothing, and reading
/// fails if the file has changed. It holds no credentials.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PinnedInput {
    name: String,
    argument: u32,
    location: Location,
    entry: Entry,
}

impl PinnedInput {
    pub(crate) fn new(location: Location, entry: Entry) -> Self {
        Self { name: location.name().to_string_lossy().into(), argument: 0, location, entry }
    }

    pub(super) fn is_remote(&self) -> bool {
        self.location.is_remote()
    }

    pub(super) fn remote_file(&self) -> io::Result<Arc<dyn RemoteFile>> {
        store(&self.location.address)?.remote_file(self.location.path(), &self.entry)
    }
}

impl From<PinnedInput> for Input {
    fn from(PinnedInput { name, argument, location, entry }: PinnedInput) -> Self {
        let input = if location.is_remote() {
            Self::stored(name, Remote(location.clone(), entry.clone()))
        } else {
            file::at_path(name, location.path(), &entry)
        };
        Self { argument, identity: Some(entry.identity.clone()), origin: Some((location, entry)), ..input }
    }
}

impl Input {
    /// Describes it for another process, if it is a file that has a path.
    pub fn pinned(&self) -> Option<PinnedInput> {
        let (location, entry) = self.origin.clone().filter(|(_, entry)| entry.kind == Kind::File)?;
        let location = location.with_path(std::path::absolute(location.path()).ok()?);
        Some(PinnedInput { name: self.name.clone(), argument: self.argument, location, entry })
    }

    /// Starts to fetch it, if it is remote.
    pub(super) fn feed(&self, rules: &Rules<'_>) -> Option<io::Result<Feed>> {
        if let Some(pieces) = &self.remote_pieces {
            return Some(Ok(Feed::over(pieces.clone(), pieces.size(), 0, rules.read_ahead, rules.monitor)));
        }
        let (location, entry) = self.origin.as_ref().filter(|(location, _)| location.is_remote())?;
        Some(Feed::start(location, entry, 0, rules.read_ahead, rules.monitor))
    }
}

struct Remote(Location, Entry);

impl Stored for Remote {
    fn size(&self) -> u64 {
        self.1.size.unwrap_or(0)
    }

    fn open(&self, offset: u64) -> io::Result<Box<dyn Read + Send>> {
        Ok(Box::new(Feed::start(&self.0, &self.1, offset, ReadAhead::default(), &Arc::default())?))
    }
}
