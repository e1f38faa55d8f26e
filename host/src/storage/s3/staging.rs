//! Putting an output in place without a rename.
//!
//! The parts are uploads to their own names that are not completed until the job has succeeded.
//! Completing them takes many steps, so a run first puts a mark of its own in the directory, and
//! goes on only if it then sees no other. Of two runs, at least one sees the other's. That needs no
//! conditional write, which some servers ignore and others do not do in one step. No run removes
//! another's mark: one that seems dead may only be stopped, and would go on to mix its parts in.

use std::collections::HashSet;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::{BoxFuture, Shared};
use futures::{FutureExt, StreamExt, stream};
use object_store::multipart::MultipartStore;
use object_store::path::Path as Key;
use object_store::{ObjectStoreExt, PutPayload};
use parking_lot::Mutex;
use tokio::time::timeout;

use super::write::NOTE;
use super::{S3, key};
use crate::storage::runtime::{CLEARING_UP, OVERLAP, RUNTIME, block_on, for_each};
use crate::storage::upload::upload;
use crate::storage::{COMMIT_PREFIX, Check, Child, NewFile, Receipt, STAGING_PREFIX, SUCCESS, Staging, found, unique};
use crate::{Monitor, printable};

/// How long another run's commit is waited for.
const OTHER_COMMIT: Duration = Duration::from_secs(10);

/// The id of an upload, once the server has given it.
type Id = Shared<BoxFuture<'static, Result<String, Arc<io::Error>>>>;

pub struct Pending {
    s3: &'static S3,
    target: PathBuf,
    /// The name of this run's mark.
    mark: String,
    /// This process's own uploads.
    uploads: Vec<(Key, Id)>,
    completed: Mutex<HashSet<String>>,
    attempts: Option<PathBuf>,
}

/// Does all of `steps`, whether they fail or not, unless the server is gone or silent.
async fn try_all(steps: impl IntoIterator<Item = impl Future<Output = io::Result<()>>>) -> io::Result<()> {
    let mut steps = stream::iter(steps).buffer_unordered(OVERLAP);
    while let Some(step) = timeout(CLEARING_UP, steps.next()).await? {
        step.or_else(|error| if error.kind() == io::ErrorKind::NotConnected { Err(error) } else { Ok(()) })?;
    }
    Ok(())
}

impl Pending {
    pub fn new(s3: &'static S3, target: &Path) -> io::Result<Self> {
        let mark = format!("{COMMIT_PREFIX}{}", unique());
        let pending =
            Self { s3, target: target.into(), mark, uploads: Vec::new(), completed: Mutex::default(), attempts: None };
        let success = pending.key(SUCCESS)?;
        Self::await_turn(|| block_on(pending.other_mark()))?;
        // These find a missing right before the job runs, and leave nothing.
        block_on(async {
            let id = s3.ask(s3.client.create_multipart(&success)).await?;
            _ = pending.abort(&success, &id).await;
            pending.remove(pending.key(&pending.mark)?).await
        })?;
        Ok(pending)
    }

    fn key(&self, name: impl AsRef<Path>) -> io::Result<Key> {
        key(&self.target.join(name))
    }

    async fn read(&self, key: &Key) -> io::Result<String> {
        let bytes = self.s3.ask(async { self.s3.client.get(key).await?.bytes().await }).await?;
        Ok(String::from_utf8_lossy(&bytes).into())
    }

    /// The library does not repeat a deletion whose connection has broken.
    async fn remove(&self, key: Key) -> io::Result<()> {
        let (started, mut tries) = (Instant::now(), 0);
        loop {
            tries += 1;
            let answer = found(self.s3.ask(self.s3.client.delete(&key)).await);
            let is_broken = answer.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::NotConnected);
            if !is_broken || tries == 4 || started.elapsed().as_secs() >= 3 {
                return answer.map(drop);
            }
        }
    }

    async fn put_empty(&self, name: &str) -> io::Result<()> {
        self.s3.ask(self.s3.client.put(&self.key(name)?, PutPayload::new())).await.map(drop)
    }

    async fn other_mark(&self) -> io::Result<Option<OsString>> {
        let marks = self.s3.list(&key(&self.target)?, COMMIT_PREFIX).await?;
        Ok(marks.into_iter().map(|mark| mark.name).find(|name| *name != *self.mark))
    }

    /// Leaves its mark, unless it finds another.
    async fn try_to_mark(&self) -> io::Result<Option<OsString>> {
        self.put_empty(&self.mark).await?;
        let other = self.other_mark().await?;
        if other.is_some() {
            self.remove(self.key(&self.mark)?).await?;
        }
        Ok(other)
    }

    /// Asks until no other run's mark is in the way, or too long has passed.
    fn await_turn(in_the_way: impl Fn() -> io::Result<Option<OsString>>) -> io::Result<()> {
        let started = Instant::now();
        while let Some(mark) = in_the_way()? {
            if started.elapsed() > OTHER_COMMIT {
                let mark = printable(mark.as_encoded_bytes(), 100);
                return Err(io::Error::other(format!(
                    "another run is putting its parts there, or was stopped while it did; if none is running, delete its {mark} and use --overwrite"
                )));
            }
            // Runs that saw each other must not come back together.
            std::thread::sleep(Duration::from_millis(rand::random_range(10..600)));
        }
        Ok(())
    }

    /// `_SUCCESS` goes first and comes last, so it is never beside a mixture.
    async fn replace(&self, old: Vec<OsString>, parts: Vec<(String, Receipt)>) -> io::Result<()> {
        let new: HashSet<_> = parts.iter().map(|(name, _)| OsString::from(name)).chain([SUCCESS.into()]).collect();
        self.remove(self.key(SUCCESS)?).await?;
        for_each(parts, |(name, receipt)| async move {
            let Receipt::Upload { id, parts } = receipt else { return Err(io::ErrorKind::InvalidInput.into()) };
            self.s3.complete(&self.key(name)?, &id, parts).await?;
            self.completed.lock().insert(id);
            Ok(())
        })
        .await?;
        let stale = old.into_iter().filter(|name| !new.contains(name));
        for_each(stale, |name| async move { self.remove(self.key(name)?).await }).await?;
        self.put_empty(SUCCESS).await
    }

    async fn abort(&self, key: &Key, id: &String) -> io::Result<()> {
        let is_completed = self.completed.lock().contains(id);
        if is_completed { Ok(()) } else { self.s3.ask(self.s3.client.abort_multipart(key, id)).await }
    }

    /// Aborts the uploads that were not completed, and removes what other processes left.
    async fn clear_up(&self) -> io::Result<()> {
        let own = async |(key, id): &(Key, Id)| self.abort(key, &id.clone().await.map_err(io::Error::other)?).await;
        try_all(self.uploads.iter().map(&own)).await?;
        let Some(attempts) = &self.attempts else { return Ok(()) };
        let other = async |child: Child| {
            let file = key(&attempts.join(child.name))?;
            if file.extension() == Some(NOTE)
                && let Some((target, id)) = self.read(&file).await?.split_once('\n')
            {
                _ = self.abort(&key(target.as_ref())?, &id.into()).await;
            }
            self.remove(file).await
        };
        try_all(timeout(3 * CLEARING_UP, self.s3.list(&key(attempts)?, "")).await??.into_iter().map(&other)).await
    }
}

impl Staging for Pending {
    fn create(&mut self, name: &str, monitor: &Arc<Monitor>) -> io::Result<Box<dyn NewFile>> {
        let (s3, key, started) = (self.s3, self.key(name)?, self.key(name)?);
        // It goes on if the part is dropped, so that its upload can be aborted.
        let id = RUNTIME.spawn(async move { s3.ask(s3.client.create_multipart(&started)).await });
        let id: Id = async { Ok(id.await.map_err(io::Error::from)??) }.boxed().shared();
        self.uploads.push((key.clone(), id.clone()));
        Ok(upload(monitor, move |pieces| async move {
            let id = id.await.map_err(io::Error::other)?;
            Ok(Receipt::Upload { parts: s3.send(&key, &id, pieces).await?, id })
        }))
    }

    fn attempts(&mut self) -> io::Result<PathBuf> {
        let beside = || self.target.parent().unwrap_or(&self.target).join(format!("{STAGING_PREFIX}{}", unique()));
        let attempts = self.attempts.clone().unwrap_or_else(beside);
        Ok(self.attempts.insert(attempts).clone())
    }

    fn publish(&mut self, parts: Vec<(String, Receipt)>, check: Check<'_>) -> io::Result<()> {
        let unfinished = |error| io::Error::other(format!("{error}; its {} may be left, to be deleted", self.mark));
        let release = || block_on(self.remove(self.key(&self.mark)?));
        let old = match Self::await_turn(|| block_on(self.try_to_mark())).and_then(|()| check()) {
            Ok(old) => old.unwrap_or_default(),
            Err(error) if error.kind() == io::ErrorKind::NotConnected || release().is_err() => {
                return Err(unfinished(error));
            }
            Err(error) => return Err(error),
        };
        block_on(self.replace(old, parts)).and_then(|()| release()).map_err(unfinished)
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        _ = block_on(self.clear_up());
    }
}
