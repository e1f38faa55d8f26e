//! Writing a file, past the death of a DataNode.
//!
//! The library mends a pipeline that breaks within a block. But the NameNode goes on handing out
//! a dead DataNode for ten minutes, and the library cannot ask it for a block without that one. So
//! when a block cannot be started, the file is written again until its pipeline works: from the
//! blocks that are stored, and from its last bytes, which are still in memory. The same is done
//! when a busy NameNode says to ask for the next block later, which the library cannot do either.

use std::collections::VecDeque;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use hdfs_native::client::FileStatus;
use hdfs_native::file::FileWriter;
use hdfs_native::{HdfsError, WriteOptions};

use super::unhurried::unhurried;
use super::{Hdfs, errors, text};
use crate::Monitor;
use crate::storage::upload::{PIECE_BYTES, Pieces, upload};
use crate::storage::{NewFile, Receipt};

/// More than the library takes before it notices a failure: two queues of 100 packets of 64K.
const RECENT_PIECES: usize = 14;
const MAX_FAILURES: u32 = 40;
/// The library waits a minute for each DataNode of a pipeline.
const PATIENCE: Duration = Duration::from_secs(300);

pub fn create(hdfs: &'static Hdfs, path: &Path, receipt: Receipt, monitor: &Arc<Monitor>) -> Box<dyn NewFile> {
    let file = Growing { hdfs, path: text(path), recent: VecDeque::new(), forgotten: 0, failures: 0, first: None };
    upload(monitor, |pieces| async { file.write(pieces).await.map(|()| receipt) })
}

struct Growing {
    hdfs: &'static Hdfs,
    path: String,
    recent: VecDeque<Bytes>,
    /// How many bytes come before those.
    forgotten: usize,
    /// How often it has failed since a pipeline last worked.
    failures: u32,
    /// What it was like before any failure.
    first: Option<FileStatus>,
}

async fn patiently<T>(step: impl Future<Output = hdfs_native::Result<T>>) -> hdfs_native::Result<T> {
    tokio::time::timeout(PATIENCE, step)
        .await
        .map_err(|_| HdfsError::OperationFailed("HDFS stopped answering".into()))?
}

async fn put(writer: &mut FileWriter, bytes: Bytes, is_last: bool) -> hdfs_native::Result<()> {
    patiently(writer.write_bytes(bytes)).await?;
    if is_last { patiently(unhurried(writer.close())).await } else { Ok(()) }
}

fn no_pipeline() -> io::Error {
    io::Error::other("the DataNodes do not take its blocks; see `hdfs dfsadmin -report`, and that they can be reached")
}

impl Growing {
    async fn write(mut self, mut pieces: Pieces) -> io::Result<()> {
        let (hdfs, mut since_failure) = (self.hdfs, 0);
        // A staging directory that has gone is not made again.
        let mut writer =
            hdfs.ask(hdfs.client().await?.create(&self.path, WriteOptions::default().create_parent(false))).await?;
        loop {
            let (piece, is_last) = pieces.next().await?;
            self.recent.push_back(piece.clone());
            if let Err(error) = put(&mut writer, piece, is_last).await {
                drop(writer);
                (writer, since_failure) = (self.recover(error, is_last).await?, 0);
            }
            if is_last {
                break;
            } else if self.recent.len() > RECENT_PIECES {
                self.forgotten += self.recent.pop_front().map_or(0, |piece| piece.len());
            }
            since_failure += 1;
            if since_failure > RECENT_PIECES {
                self.failures = 0;
            }
        }
        // A pipeline that was mended has had its packets counted and sent again.
        if hdfs.status(self.path.as_ref()).await?.length
            != self.forgotten + self.recent.iter().map(Bytes::len).sum::<usize>()
        {
            return Err(no_pipeline());
        }
        if let Some(replication) = self.first.and_then(|first| first.replication) {
            hdfs.ask(hdfs.client().await?.set_replication(&self.path, replication)).await?;
        }
        Ok(())
    }

    /// Gives a new writer that has all the bytes so far, and is closed if they are all.
    async fn recover(&mut self, mut error: HdfsError, is_last: bool) -> io::Result<FileWriter> {
        let (hdfs, broken) = (self.hdfs, format!("{}.broken", self.path));
        let give_up = |error: &HdfsError| errors::explain(error, &hdfs.host);
        if !errors::is_of_data_node(&error) && !errors::is_too_soon(&error) {
            return Err(give_up(&error));
        }
        let status = hdfs.status(self.path.as_ref()).await?;
        let first = self.first.get_or_insert(status).clone();
        hdfs.ask(hdfs.client().await?.rename(&self.path, &broken, false)).await?;
        let mut stored = hdfs.ask(hdfs.client().await?.read(&broken)).await?;
        if errors::is_too_soon(&error) && stored.file_length() < self.forgotten {
            self.close_by_force(&broken).await?;
            stored = hdfs.ask(hdfs.client().await?.read(&broken)).await?;
        }
        while stored.file_length() >= self.forgotten && self.failures < MAX_FAILURES {
            self.failures += 1;
            let mut writer = hdfs.ask(hdfs.client().await?.create(&self.path, self.options(&first))).await?;
            let written = async {
                for offset in (0..self.forgotten).step_by(PIECE_BYTES) {
                    put(&mut writer, patiently(stored.read_range(offset, PIECE_BYTES)).await?, false).await?;
                }
                for (number, piece) in (1..).zip(&self.recent) {
                    put(&mut writer, piece.clone(), is_last && number == self.recent.len()).await?;
                }
                Ok(())
            };
            error = match written.await {
                Ok(()) => return hdfs.ask(hdfs.client().await?.delete(&broken, false)).await.map(|_| writer),
                Err(error) => error,
            };
            if !errors::is_of_data_node(&error) {
                return Err(give_up(&error));
            }
        }
        Err(no_pipeline())
    }

    /// A last block that the DataNodes have whole can be read only once the file is closed.
    async fn close_by_force(&self, path: &str) -> io::Result<()> {
        let (hdfs, started) = (self.hdfs, Instant::now());
        while !hdfs.ask(hdfs.client().await?.recover_lease(path)).await? && started.elapsed() < PATIENCE {
            // A DataNode is told at its next heartbeat, and asking again may start all over.
            tokio::time::sleep(Duration::from_secs(4)).await;
        }
        Ok(())
    }

    /// Each block is another chance of meeting the dead DataNode, so one block is made to hold
    /// four times what there is. A small cluster has no full pipeline without that DataNode, so
    /// after a few tries there are fewer replicas, which the NameNode makes up once the file is closed.
    fn options(&self, first: &FileStatus) -> WriteOptions {
        let len = (self.forgotten + self.recent.len() * PIECE_BYTES) as u64;
        let replication = first.replication.map(|replicas| match self.failures {
            ..=3 => replicas,
            4..=20 => replicas.saturating_sub(1).max(1),
            _ => 1,
        });
        let block_size = first.blocksize.and_then(|size| (4 * len).checked_next_multiple_of(size));
        WriteOptions { block_size, replication, overwrite: true, create_parent: false, ..WriteOptions::default() }
    }
}
