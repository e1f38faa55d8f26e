//! Putting an output in place by renaming its directory.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use hdfs_native::WriteOptions;
use tokio_util::task::AbortOnDropHandle;

use super::{Hdfs, rights, text, write};
use crate::storage::runtime::{CLEARING_UP, RUNTIME, block_on, clearing_up, for_each, wait};
use crate::storage::{
    ABANDONED_AFTER, Check, NewFile, Receipt, STAGING_PREFIX, SUCCESS, Staging, aside, found, is_job_output, unique,
};
use crate::{Monitor, printable};

/// HDFS has no locks on directories, so a run shows that it lives by touching its own.
const TOUCH_EVERY: Duration = Duration::from_secs(600);
/// How often other runs may get there between a check and a rename.
const MAX_RACES: usize = 8;

fn now_millis() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as u64)
}

/// An output that grows beside its target, in a hidden directory that holds `parts` and `attempts`.
pub struct Beside {
    hdfs: &'static Hdfs,
    target: PathBuf,
    hidden: PathBuf,
    /// The parents that were made for it, deepest first.
    made: Vec<PathBuf>,
    /// Whether `hidden` is known to have been made.
    exists: bool,
    monitor: Arc<Monitor>,
    _touching: AbortOnDropHandle<()>,
}

impl Beside {
    pub fn new(hdfs: &'static Hdfs, target: &Path, replaces: bool, monitor: &Arc<Monitor>) -> io::Result<Self> {
        let parent = target.parent().unwrap_or(target);
        let (hidden, mut made) = (parent.join(format!("{STAGING_PREFIX}{}", unique())), Vec::new());
        for directory in parent.ancestors() {
            match found(wait(hdfs.status(directory), monitor))? {
                Some(_) => break,
                None => made.push(directory.into()),
            }
        }
        let (path, client) = (text(&hidden), block_on(hdfs.client())?);
        let touching = RUNTIME.spawn(async move {
            loop {
                tokio::time::sleep(TOUCH_EVERY).await;
                // -1 leaves the time of access as it is.
                _ = hdfs.ask(client.set_times(&path, now_millis(), u64::MAX)).await;
            }
        });
        let (monitor, _touching) = (Arc::clone(monitor), AbortOnDropHandle::new(touching));
        let mut staging = Self { hdfs, target: target.into(), hidden, made, exists: false, monitor, _touching };
        block_on(async {
            if !staging.made.is_empty() {
                staging.make(parent, 0o777, true).await?;
            }
            // What replaces a private directory is private from the start.
            staging.make(&staging.hidden, if replaces { 0o700 } else { 0o777 }, false).await?;
            staging.exists = true;
            futures::join!(async { staging.make(&staging.parts(), 0o777, false).await }, staging.sweep(parent)).0
        })?;
        Ok(staging)
    }

    fn parts(&self) -> PathBuf {
        self.hidden.join("parts")
    }

    async fn make(&self, directory: &Path, mode: u32, with_parents: bool) -> io::Result<()> {
        self.hdfs.ask(self.hdfs.client().await?.mkdirs(&text(directory), mode, with_parents)).await
    }

    /// It fails if `to` exists.
    async fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.hdfs.ask(self.hdfs.client().await?.rename(&text(from), &text(to), false)).await
    }

    async fn remove(&self, path: &Path, with_contents: bool) -> io::Result<bool> {
        self.hdfs.ask(self.hdfs.client().await?.delete(&text(path), with_contents)).await
    }

    /// Removes what killed runs left. That takes one step, so a run that was only stopped finds
    /// all of its parts or none.
    async fn sweep(&self, parent: &Path) -> io::Result<()> {
        for status in self.hdfs.list(parent).await? {
            let (path, age) = (Path::new(&status.path), now_millis().saturating_sub(status.modification_time));
            let is_staging = path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(STAGING_PREFIX));
            if is_staging && Duration::from_millis(age) > ABANDONED_AFTER {
                _ = self.remove(path, true).await;
            }
        }
        Ok(())
    }

    fn replace(&self) -> io::Result<()> {
        block_on(rights::inherit(self.hdfs, &self.target, &self.parts()))?;
        // From here on it is finished, even if the run is stopped.
        let _committing = self.monitor.settling.lock();
        self.monitor.check().map_err(io::Error::other)?;
        block_on(self.exchange())
    }

    /// HDFS cannot exchange two names, so this takes two renames.
    async fn exchange(&self) -> io::Result<()> {
        let (Self { hdfs, target, .. }, parts) = (self, self.parts());
        let aside = aside(target);
        self.rename(target, &aside).await?;
        let renamed = self.rename(&parts, target).await;
        if renamed.as_ref().is_err_and(|error| error.kind() != io::ErrorKind::AlreadyExists) {
            _ = self.rename(&aside, target).await;
        } else if let Ok(files) = hdfs.list(&aside).await
            // Whatever someone has added since the check stays.
            && files.iter().all(|file| !file.isdir && Path::new(&file.path).file_name().is_some_and(is_job_output))
        {
            _ = self.remove(&aside, true).await;
        }
        renamed
    }
}

impl Staging for Beside {
    fn create(&mut self, name: &str, monitor: &Arc<Monitor>) -> io::Result<Box<dyn NewFile>> {
        Ok(write::create(self.hdfs, &self.parts().join(name), Receipt::Staged, monitor))
    }

    fn attempts(&mut self) -> io::Result<PathBuf> {
        let attempts = self.hidden.join("attempts");
        block_on(self.make(&attempts, 0o777, false)).map(|()| attempts)
    }

    fn publish(&mut self, parts: Vec<(String, Receipt)>, check: Check<'_>) -> io::Result<()> {
        let (this, hdfs, staged) = (&*self, self.hdfs, self.parts());
        block_on(async {
            let adopt = async |(name, receipt): (String, Receipt)| match receipt {
                Receipt::Attempt(file) => {
                    this.rename(&this.hidden.join("attempts").join(file), &staged.join(name)).await
                }
                _ => Ok(()),
            };
            for_each(parts, &adopt).await?;
            let (success, options) = (text(&staged.join(SUCCESS)), WriteOptions::default().create_parent(false));
            let client = hdfs.client().await?;
            hdfs.ask(async { client.create(&success, options).await?.close().await }).await
        })?;
        let mut races = 0;
        loop {
            let renamed = check().and_then(|old| match old {
                None => block_on(self.rename(&staged, &self.target)),
                Some(_) => self.replace(),
            });
            match renamed.as_ref().map_err(io::Error::kind) {
                Err(io::ErrorKind::AlreadyExists | io::ErrorKind::NotFound) if races < MAX_RACES => races += 1,
                _ => return renamed,
            }
        }
    }
}

impl Drop for Beside {
    fn drop(&mut self) {
        let clear = async {
            self.remove(&self.hidden, true).await?;
            // One that is not empty holds this output, or another's.
            for parent in &self.made {
                if self.remove(parent, false).await.is_err() {
                    break;
                }
            }
            Ok(())
        };
        let clearing = self.monitor.settling.lock();
        let cleared = block_on(clearing_up(CLEARING_UP, clear));
        // A warning can block for good, on a pipe that nobody reads.
        drop(clearing);
        if let Err(error) = cleared
            && self.exists
        {
            let hidden = printable(text(&self.hidden), 500);
            self.monitor.warn(format!("{hidden} may be left on HDFS, until a run beside it a day from now: {error}"));
        }
    }
}
