//! Putting an output in place without a rename.
//!
//! The parts are uploads to their own names that are not completed until the job has succeeded.
//! Completing them takes many steps, so a run first creates [`COMMIT_MARK`] in the directory, which
//! only one can do, and removes it after `_SUCCESS`. No other run ever removes it: one that seems
//! dead may only be stopped, and would go on to mix its parts with theirs.

use std::collections::HashSet;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::{BoxFuture, Shared};
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use object_store::multipart::MultipartStore;
use object_store::path::Path as Key;
use object_store::{ObjectStore, ObjectStoreExt, PutMode, PutPayload};
use parking_lot::Mutex;

use super::write::NOTE;
use super::{S3, key};
use crate::Monitor;
use crate::storage::runtime::{CLEARING_UP, OVERLAP, RUNTIME, block_on};
use crate::storage::upload::upload;
use crate::storage::{COMMIT_MARK, Check, NewFile, Receipt, STAGING_PREFIX, SUCCESS, Staging, found, unique};

/// How long another run's commit is waited for.
const OTHER_COMMIT: Duration = Duration::from_secs(10);

/// The id of an upload, once the server has given it.
type Id = Shared<BoxFuture<'static, Result<String, Arc<io::Error>>>>;

pub struct Pending {
    s3: &'static S3,
    target: PathBuf,
    /// This process's own uploads.
    uploads: Vec<(Key, Id)>,
    completed: Mutex<HashSet<String>>,
    attempts: Option<PathBuf>,
}

/// Does `work` for several items at once, until it fails.
async fn for_each<T, F>(items: impl IntoIterator<Item = T>, work: impl FnMut(T) -> F) -> io::Result<()>
where
    F: Future<Output = io::Result<()>>,
{
    stream::iter(items).map(Ok).try_for_each_concurrent(OVERLAP, work).await
}

/// Asks until no other run holds the mark, or too long has passed.
fn await_turn(mut is_free: impl FnMut() -> io::Result<bool>) -> io::Result<()> {
    let started = Instant::now();
    while !is_free()? {
        if started.elapsed() > OTHER_COMMIT {
            return Err(io::Error::other(format!(
                "another run is putting its parts there, or was stopped while it did; if none is running, delete its {COMMIT_MARK} and use --overwrite"
            )));
        }
        std::thread::sleep(Duration::from_millis(200));
    }
    Ok(())
}

impl Pending {
    pub fn new(s3: &'static S3, target: &Path) -> io::Result<Self> {
        let pending =
            Self { s3, target: target.into(), uploads: Vec::new(), completed: Mutex::default(), attempts: None };
        let (mark, success) = (pending.key(COMMIT_MARK)?, pending.key(SUCCESS)?);
        await_turn(|| Ok(found(block_on(s3.ask(s3.client.head(&mark))))?.is_none()))?;
        // This finds a missing right before the job runs, and leaves nothing.
        let id = block_on(s3.ask(s3.client.create_multipart(&success)))?;
        _ = block_on(s3.ask(s3.client.abort_multipart(&success, &id)));
        Ok(pending)
    }

    fn key(&self, name: impl AsRef<Path>) -> io::Result<Key> {
        key(&self.target.join(name))
    }

    async fn read(&self, key: &Key) -> io::Result<String> {
        let bytes = self.s3.ask(async { self.s3.client.get(key).await?.bytes().await }).await?;
        Ok(String::from_utf8_lossy(&bytes).into())
    }

    async fn remove(&self, key: Key) -> io::Result<()> {
        found(self.s3.ask(self.s3.client.delete(&key)).await).map(drop)
    }

    async fn take_mark(&self, mark: &Key, token: &str) -> io::Result<bool> {
        let created = self.s3.client.put_opts(mark, token.to_owned().into(), PutMode::Create.into());
        match self.s3.ask(created).await {
            // A request whose answer was lost is sent again, and then finds its own mark.
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                Ok(found(self.read(mark).await)?.is_some_and(|held| held == token))
            }
            created => created.map(|_| true),
        }
    }

    /// `_SUCCESS` goes first and comes last, so it is never beside a mixture.
    async fn replace(&self, old: Vec<OsString>, parts: Vec<(String, Receipt)>) -> io::Result<()> {
        let new: HashSet<_> = parts.iter().map(|(name, _)| OsString::from(name)).chain([SUCCESS.into()]).collect();
        for_each(parts, |(name, receipt)| async move {
            let Receipt::Upload { id, parts } = receipt else { return Err(io::ErrorKind::InvalidInput.into()) };
            self.s3.complete(&self.key(name)?, &id, parts).await?;
            self.completed.lock().insert(id);
            Ok(())
        })
        .await?;
        let stale = old.into_iter().filter(|name| !new.contains(name));
        for_each(stale, |name| async move { self.remove(self.key(name)?).await }).await?;
        self.s3.ask(self.s3.client.put(&self.key(SUCCESS)?, PutPayload::new())).await.map(drop)
    }

    async fn abort(&self, key: &Key, id: &String) {
        if !self.completed.lock().contains(id) {
            _ = self.s3.ask(self.s3.client.abort_multipart(key, id)).await;
        }
    }

    /// Aborts the uploads that were not completed, and stops if the server is silent.
    async fn clear_up(&self) -> io::Result<()> {
        use tokio::time::timeout;
        for_each(&self.uploads, |(key, id)| async {
            if let Ok(id) = timeout(CLEARING_UP, id.clone()).await? {
                timeout(CLEARING_UP, self.abort(key, &id)).await?;
            }
            Ok(())
        })
        .await?;
        let Some(attempts) = &self.attempts else { return Ok(()) };
        for_each(timeout(5 * CLEARING_UP, self.s3.list(&key(attempts)?, "")).await??, |child| async move {
            let file = key(&attempts.join(child.name))?;
            if file.extension() == Some(NOTE)
                && let Some((target, id)) = timeout(CLEARING_UP, self.read(&file)).await??.split_once('\n')
            {
                timeout(CLEARING_UP, self.abort(&key(target.as_ref())?, &id.into())).await?;
            }
            timeout(CLEARING_UP, self.remove(file)).await?
        })
        .await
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
        let (mark, success, token) = (self.key(COMMIT_MARK)?, self.key(SUCCESS)?, unique());
        await_turn(|| block_on(self.take_mark(&mark, &token)))?;
        let old = check().and_then(|old| block_on(self.remove(success)).map(|()| old.unwrap_or_default()));
        let old = old.inspect_err(|_| _ = block_on(self.remove(mark.clone())))?;
        block_on(async {
            self.replace(old, parts).await?;
            self.remove(mark).await
        })
        .map_err(|error| io::Error::other(format!("{error}; it is left unfinished, with {COMMIT_MARK} in it")))
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        _ = block_on(self.clear_up());
    }
}
