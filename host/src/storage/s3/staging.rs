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

use super::write::NOTE;
use super::{S3, key};
use crate::Monitor;
use crate::location::{Address, Location};
use crate::storage::runtime::{CLEARING_UP, OVERLAP, RUNTIME, block_on, clearing_up, for_each, wait};
use crate::storage::upload::upload;
use crate::storage::{
    COMMIT_PREFIX, Check, Child, NewFile, Receipt, STAGING_PREFIX, SUCCESS, Staging, found, how_to_unmark, unique,
};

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
    monitor: Arc<Monitor>,
}

/// Does all of `steps`, unless the server is gone or silent, and gives the first failure.
async fn try_all(steps: impl IntoIterator<Item = impl Future<Output = io::Result<()>>>) -> io::Result<()> {
    let (mut steps, mut outcome) = (stream::iter(steps).buffer_unordered(OVERLAP), Ok(()));
    while let Some(step) = clearing_up(CLEARING_UP, steps.next().map(Ok)).await? {
        match step {
            Err(error) if error.kind() == io::ErrorKind::NotConnected => return Err(error),
            step => outcome = outcome.and(step),
        }
    }
    outcome
}

impl Pending {
    pub fn new(s3: &'static S3, target: &Path, monitor: &Arc<Monitor>) -> io::Result<Self> {
        let mut pending = Self {
            s3,
            target: target.into(),
            mark: format!("{COMMIT_PREFIX}{}", unique()),
            uploads: Vec::new(),
            completed: Mutex::default(),
            attempts: None,
            monitor: Arc::clone(monitor),
        };
        let success = pending.key(SUCCESS)?;
        pending.await_turn(|| wait(pending.other_mark(), monitor))?;
        // These find a missing right before the job runs, and leave nothing.
        block_on(async {
            let id = s3.insist(|| s3.client.create_multipart(&success)).await?;
            if pending.abort(&success, &id).await.is_err() {
                // The job can do without that right, and its end says what is left.
                pending.uploads.push((success, std::future::ready(Ok(id)).boxed().shared()));
            }
            pending.remove(pending.key(&pending.mark)?).await
        })?;
        Ok(pending)
    }

    fn location(&self, path: &Path) -> Location {
        Location::new(Address::S3(self.s3.bucket.clone()), path)
    }

    fn key(&self, name: impl AsRef<Path>) -> io::Result<Key> {
        key(&self.target.join(name))
    }

    async fn read(&self, key: &Key) -> io::Result<String> {
        let bytes = self.s3.ask(async { self.s3.client.get(key).await?.bytes().await }).await?;
        Ok(String::from_utf8_lossy(&bytes).into())
    }

    async fn remove(&self, key: Key) -> io::Result<()> {
        found(self.s3.insist(|| self.s3.client.delete(&key)).await).map(drop)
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
    fn await_turn(&self, in_the_way: impl Fn() -> io::Result<Option<OsString>>) -> io::Result<()> {
        let started = Instant::now();
        while let Some(mark) = in_the_way()? {
            self.monitor.check().map_err(io::Error::other)?;
            if started.elapsed() > OTHER_COMMIT {
                let remedy = how_to_unmark(&self.location(&self.target.join(mark)));
                return Err(io::Error::other(format!(
                    "another run is putting its parts there, or was stopped while it did; if none is running, {remedy}"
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
        if self.completed.lock().contains(id) {
            return Ok(());
        }
        found(self.s3.insist(|| self.s3.client.abort_multipart(key, id)).await).map(drop)
    }

    /// Aborts this process's uploads that were not completed.
    async fn clear_own(&self) -> io::Result<()> {
        let abort = async |(key, id): &(Key, Id)| match id.clone().await {
            Ok(id) => self.abort(key, &id).await,
            Err(_) => Ok(()),
        };
        try_all(self.uploads.iter().map(&abort)).await
    }

    /// The same for other processes, whose files it removes too.
    async fn clear_attempts(&self) -> io::Result<()> {
        let Some(attempts) = &self.attempts else { return Ok(()) };
        let clear = async |child: Child| {
            let (file, mut aborted) = (key(&attempts.join(child.name))?, Ok(()));
            if file.extension() == Some(NOTE)
                && let Some((target, id)) = found(self.read(&file).await)?.unwrap_or_default().split_once('\n')
            {
                aborted = self.abort(&key(target.as_ref())?, &id.into()).await;
            }
            aborted.and(self.remove(file).await)
        };
        try_all(clearing_up(3 * CLEARING_UP, self.s3.list(&key(attempts)?, "")).await?.into_iter().map(&clear)).await
    }
}

impl Staging for Pending {
    fn create(&mut self, name: &str, monitor: &Arc<Monitor>) -> io::Result<Box<dyn NewFile>> {
        let (s3, key, started) = (self.s3, self.key(name)?, self.key(name)?);
        // It goes on if the part is dropped, so that its upload can be aborted.
        let id = RUNTIME.spawn(async move { s3.insist(|| s3.client.create_multipart(&started)).await });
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
        let remedy = how_to_unmark(&self.location(&self.target.join(&self.mark)));
        let unfinished = |error| io::Error::other(format!("{error}; the commit was cut short, so {remedy}"));
        let release = || block_on(self.remove(self.key(&self.mark)?));
        let old = self.await_turn(|| block_on(self.try_to_mark())).and_then(|()| check());
        // From here on it is finished, even if the run is stopped.
        let _committing = self.monitor.settling.lock();
        let old = match old.and_then(|old| self.monitor.check().map(|()| old).map_err(io::Error::other)) {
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
        let clearing = self.monitor.settling.lock();
        let (own, others) = block_on(futures::future::join(self.clear_own(), self.clear_attempts()));
        // A warning can block for good, on a pipe that nobody reads.
        drop(clearing);
        if let Err(error) = own.and(others) {
            self.monitor.warn(format!(
                "unfinished uploads to {} may be left, and billed; `aws s3api list-multipart-uploads` shows them: {error}",
                self.location(&self.target).shown()
            ));
        }
    }
}
