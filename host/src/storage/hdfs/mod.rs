//! HDFS, through its own protocol.

mod closed;
mod errors;
mod read;
mod rights;
mod settings;
mod staging;
mod unhurried;
mod write;

use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures::FutureExt;
use futures::future::select_all;
use hdfs_native::Client;
use hdfs_native::acl::FsAction;
use hdfs_native::client::FileStatus;

use super::feed::RemoteFile;
use super::runtime::{FIRST_ANSWER, wait};
use super::{Child, Entry, Identity, Kind, NewFile, Receipt, Staging, Store, Version, attempt_name, found};
use crate::Monitor;

/// How long a NameNode that has answered before may pause, or a standby may take to replace it.
const LATER_ANSWER: Duration = Duration::from_secs(90);

pub struct Hdfs {
    /// For each NameNode, one that asks it first.
    clients: Vec<Client>,
    chosen: OnceLock<usize>,
    name_nodes: closed::NameNodes,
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
        let cluster = settings::Cluster::find(host)?;
        let (clients, name_nodes) = (cluster.clients()?, closed::NameNodes::new(&cluster));
        let chosen = if clients.len() == 1 { OnceLock::from(0) } else { OnceLock::new() };
        Ok(Self { clients, chosen, name_nodes, host: cluster.host, has_answered: AtomicBool::new(false) })
    }

    /// The client that was first to get an answer. One that starts with a frozen NameNode would
    /// wait for it longer than a first answer is waited for.
    async fn client(&self) -> io::Result<&Client> {
        if self.chosen.get().is_none() {
            let race = select_all(self.clients.iter().map(|client| client.get_file_info("/").boxed()));
            // A refusal is an answer too, and the call that follows gets it again.
            _ = self.chosen.set(self.ask(race.map(|(_, first, _)| Ok(first))).await?);
        }
        Ok(&self.clients[*self.chosen.wait()])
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
        self.ask(self.client().await?.get_file_info(&text(path))).await
    }

    async fn list(&self, directory: &Path) -> io::Result<Vec<FileStatus>> {
        // A large directory takes many calls, and each gets its own time.
        let (listing, mut all) = (self.client().await?.list_status_iter(&text(directory), false), Vec::new());
        while let Some(status) = self.ask(async { listing.next().await.transpose() }).await? {
            all.push(status);
        }
        Ok(all)
    }
}

impl Store for Hdfs {
    fn entry(&self, path: &Path, monitor: &Monitor) -> io::Result<Entry> {
        wait(self.status(path), monitor).map(|status| entry_of(&status))
    }

    fn children(&self, directory: &Path, _: &str, monitor: &Monitor) -> io::Result<Vec<Child>> {
        let child = |status: FileStatus| {
            let (name, entry) = (Path::new(&status.path).file_name().unwrap_or_default().into(), entry_of(&status));
            Child { name, kind: entry.kind, entry: Some(entry) }
        };
        Ok(wait(self.list(directory), monitor)?.into_iter().map(child).collect())
    }

    fn remote_file(&'static self, path: &Path, entry: &Entry) -> io::Result<Arc<dyn RemoteFile>> {
        Ok(Arc::new(read::File::new(self, path, entry)))
    }

    fn occupant(&self, path: &Path, monitor: &Monitor) -> io::Result<Option<Kind>> {
        found(self.entry(path, monitor).map(|entry| entry.kind))
    }

    fn check_removable(&self, directory: &Path, monitor: &Monitor) -> io::Result<()> {
        wait(async { self.ask(self.client().await?.check_access(&text(directory), FsAction::PermAll)).await }, monitor)
    }

    fn stage(&'static self, target: &Path, replaces: bool, monitor: &Arc<Monitor>) -> io::Result<Box<dyn Staging>> {
        Ok(Box::new(staging::Beside::new(self, target, replaces, monitor)?))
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Error, ErrorKind};

    #[test]
    fn a_listing_ends_with_the_run_while_the_name_node_is_silent() {
        let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let (hdfs, monitor) = (Hdfs::new(&silent.local_addr().unwrap().to_string()).unwrap(), Monitor::default());
        monitor.cancel();
        for error in [hdfs.entry("/in".as_ref(), &monitor).err(), hdfs.children("/in".as_ref(), "", &monitor).err()] {
            assert_eq!(error.unwrap().downcast::<Error>().unwrap().kind(), ErrorKind::Cancelled);
        }
    }
}
