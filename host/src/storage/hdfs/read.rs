//! Reading one version of a file.

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use futures::{FutureExt, TryStreamExt};
use hdfs_native::client::FileStatus;
use hdfs_native::file::FileReader;
use tokio::sync::Mutex;

use super::{Hdfs, entry_of, errors, text};
use crate::storage::feed::RemoteFile;
use crate::storage::{Entry, changed, found};

/// The waits before each further try at a range, in which every replica is asked again.
const RETRY_MILLIS: [u64; 4] = [0, 200, 1000, 3000];

pub struct File {
    hdfs: &'static Hdfs,
    path: PathBuf,
    listed: Entry,
    /// It knows where the blocks were when it was made, and shuns each DataNode that has failed it.
    reader: Mutex<Option<Arc<FileReader>>>,
}

/// Whether a file may be open for writing. Its length then leaves out its last block, but the
/// NameNode charges that block in full against the quota. Parity and snapshots are charged too.
/// A file of whole blocks, or of none, may have a writer that has not asked for the next yet.
fn may_be_open(len: u64, charged: u64, status: &FileStatus) -> bool {
    let block = status.blocksize.unwrap_or(1);
    let unexplained = charged.saturating_sub(len * u64::from(status.replication.unwrap_or(1)));
    len.is_multiple_of(block) || (unexplained > 0 && unexplained.is_multiple_of(block))
}

impl File {
    pub fn new(hdfs: &'static Hdfs, path: &Path, listed: &Entry) -> Self {
        Self { hdfs, path: path.into(), listed: listed.clone(), reader: Mutex::default() }
    }

    async fn open(&self) -> io::Result<Arc<FileReader>> {
        let (hdfs, path) = (self.hdfs, text(&self.path));
        let client = hdfs.client().await?;
        let (reader, summary) = (hdfs.ask(client.read(&path)), hdfs.ask(client.get_content_summary(&path)));
        let (reader, summary, status) = found(futures::try_join!(reader, summary, hdfs.status(&self.path)))?
            .filter(|(.., status)| self.listed.is_unchanged(&entry_of(status)))
            .ok_or_else(changed)?;
        let len = reader.file_length() as u64;
        // If it is closed in between, its time changes, and the check after each range sees that.
        if may_be_open(len, summary.space_consumed, &status) && !hdfs.ask(hdfs.name_nodes.is_closed(&path)).await? {
            let why = "it is still being written; wait until it is closed, or see `hdfs debug recoverLease`";
            return Err(io::Error::other(why));
        }
        if Some(len) == self.listed.size { Ok(Arc::new(reader)) } else { Err(changed()) }
    }

    /// The reader that all ranges share.
    async fn reader(&self) -> io::Result<Arc<FileReader>> {
        let mut shared = self.reader.lock().await;
        match shared.clone() {
            Some(reader) => Ok(reader),
            None => Ok(Arc::clone(shared.insert(self.open().await?))),
        }
    }

    async fn read(&self, range: Range<u64>, into: &mut Vec<u8>) -> io::Result<()> {
        let (start, len) = (range.start as usize, (range.end - range.start) as usize);
        let (mut reader, mut waits) = (self.reader().await?, RETRY_MILLIS.into_iter());
        let before = into.len();
        while into.len() < before + len {
            let had = into.len() - before;
            let packets = reader.read_range_stream(start + had, len - had);
            let read = packets.try_for_each(|packet| {
                into.extend_from_slice(&packet);
                std::future::ready(Ok(()))
            });
            match read.await {
                Ok(()) if into.len() == before + len => break,
                Err(error) if !errors::is_of_data_node(&error) => return Err(errors::explain(&error, &self.hdfs.host)),
                // One bad block on each of two DataNodes is no reason to give up on both.
                _ if into.len() > before + had => waits = RETRY_MILLIS.into_iter(),
                _ => {}
            }
            let Some(millis) = waits.next() else {
                return Err(io::Error::other(format!(
                    "no DataNode can give its block at byte {}: every replica is corrupt or out of reach; see `hdfs fsck`",
                    start + had
                )));
            };
            self.reader.lock().await.take_if(|shared| Arc::ptr_eq(shared, &reader));
            tokio::time::sleep(Duration::from_millis(millis)).await;
            // A shared one may already shun this range's good replica, for a bad block of another range.
            reader = self.open().await?;
        }
        // Truncating and appending change a block's bytes and keep its number.
        let now = found(self.hdfs.status(&self.path).await)?;
        if now.is_some_and(|now| self.listed.is_unchanged(&entry_of(&now))) { Ok(()) } else { Err(changed()) }
    }
}

impl RemoteFile for File {
    fn fetch<'a>(&'a self, range: Range<u64>, into: &'a mut Vec<u8>) -> BoxFuture<'a, io::Result<()>> {
        self.read(range, into).boxed()
    }

    /// Neighbouring ranges come from one disk, and each costs a call to the NameNode.
    fn prefers_long_requests(&self) -> bool {
        true
    }
}
