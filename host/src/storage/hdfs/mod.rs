//! HDFS, through its own protocol.

mod errors;
mod read;
mod settings;
mod staging;
mod write;

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use hdfs_native::Client;
use hdfs_native::acl::FsAction;
use hdfs_native::client::FileStatus;

use super::feed::RemoteFile;
use super::runtime::{FIRST_ANSWER, block_on};
use super::{Child, Entry, Identity, Kind, NewFile, Receipt, Staging, Store, Version, attempt_name, found};
use crate::Monitor;

/// How long a NameNode that has answered before may pause, or a standby may take to replace it.
const LATER_ANSWER: Duration = Duration::from_secs(90);

pub struct Hdfs {
    client: Client,
    /// The NameNode's address, or the name service.
    host: String,
    has_answered: AtomicBool,
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into()
}

fn entry_of(status: &FileStatus) -> Entry {
    Entry {
        kind: if status.isdir { Kind::Directory } else { Kind::File },
        size: (!status.isdir).then_some(status.length as u64),
        version: Version::Hdfs(status.modification_time),
        identity: Identity::Hdfs(status.path.clone(), status.modification_time),
    }
}

impl Hdfs {
    pub fn new(host: &str) -> io::Result<Self> {
        let (client, host) = settings::client(host)?;
        Ok(Self { client, host, has_answered: AtomicBool::new(false) })
    }

    /// Waits for a call to the NameNode, which the library would do for ever.
    async fn ask<T>(&self, call: impl Future<Output = hdfs_native::Result<T>>) -> io::Result<T> {
        let patience = if self.has_answered.load(Relaxed) { LATER_ANSWER } else { FIRST_ANSWER };
        let answer = tokio::time::timeout(patience, call).await.unwrap_or_else(|_| {
            Err(io::Error::new(io::ErrorKind::TimedOut, format!("no answer in {} s", patience.as_secs())).into())
        });
        let answer = answer.map_err(|error| errors::explain(&error, &self.host));
        self.has_answered.fetch_or(answer.is_ok(), Relaxed);
        answer
    }

    async fn status(&self, path: &Path) -> io::Result<FileStatus> {
        self.ask(self.client.get_file_info(&text(path))).await
    }

    async fn list(&self, directory: &Path) -> io::Result<Vec<FileStatus>> {
        // A large directory takes many calls, and each gets its own time.
        let (listing, mut all) = (self.client.list_status_iter(&text(directory), false), Vec::new());
        while let Some(status) = self.ask(async { listing.next().await.transpose() }).await? {
            all.push(status);
        }
        Ok(all)
    }
}

impl Store for Hdfs {
    fn entry(&self, path: &Path) -> io::Result<Entry> {
        block_on(self.status(path)).map(|status| entry_of(&status))
    }

    fn children(&self, directory: &Path, _: &str) -> io::Result<Vec<Child>> {
        let child = |status: FileStatus| {
            let (name, entry) = (Path::new(&status.path).file_name().unwrap_or_default().into(), entry_of(&status));
            Child { name, kind: entry.kind, entry: Some(entry) }
        };
        Ok(block_on(self.list(directory))?.into_iter().map(child).collect())
    }

    fn remote_file(&'static self, path: &Path, entry: &Entry) -> io::Result<Arc<dyn RemoteFile>> {
        Ok(Arc::new(read::File::new(self, path, entry)))
    }

    fn occupant(&self, path: &Path) -> io::Result<Option<Kind>> {
        found(self.entry(path).map(|entry| entry.kind))
    }

    fn check_removable(&self, directory: &Path) -> io::Result<()> {
        block_on(self.ask(self.client.check_access(&text(directory), FsAction::PermAll)))
    }

    fn stage(&'static self, target: &Path, replaces: bool) -> io::Result<Box<dyn Staging>> {
        Ok(Box::new(staging::Beside::new(self, target, replaces)?))
    }

    fn attempt(
        &'static self,
        attempts: &Path,
        _: Option<&Path>,
        monitor: &Arc<Monitor>,
    ) -> io::Result<Box<dyn NewFile>> {
        let name = attempt_name();
        Ok(write::create(self, &attempts.join(&name), Receipt::Attempt(name), monitor))
    }
}
