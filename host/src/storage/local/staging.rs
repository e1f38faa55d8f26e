//! Putting a local output in place with one rename.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{CWD, RenameFlags};
use rustix::io::Errno;

use super::hidden::Hidden;
use super::{part, rights};
use crate::Monitor;
use crate::storage::{Check, NewFile, Receipt, SUCCESS, Staging, aside};

/// An output that grows in a hidden directory beside its target.
pub struct Beside {
    target: PathBuf,
    mode: u32,
    /// It goes before `parts`, which removes the parents that were made for both.
    attempts: Option<Hidden>,
    parts: Hidden,
}

fn parent(target: &Path) -> &Path {
    target.parent().unwrap_or(target)
}

impl Beside {
    pub fn new(target: &Path, replaces: bool) -> io::Result<Self> {
        // What replaces a private directory is private from the start.
        let mode = if replaces { 0o700 } else { 0o777 };
        Ok(Self { target: target.into(), mode, attempts: None, parts: Hidden::new(parent(target), mode)? })
    }

    fn put_in_place(&self, check: Check<'_>) -> io::Result<()> {
        let Self { target, parts, .. } = self;
        let Some(old_files) = check()? else { return fs::rename(&parts.path, target) };
        rights::inherit(target, &old_files, parts)?;
        replace(&parts.path, target)
    }
}

impl Staging for Beside {
    fn create(&mut self, name: &str, monitor: &Arc<Monitor>) -> io::Result<Box<dyn NewFile>> {
        part::create(&self.parts.path.join(name), Receipt::Staged, monitor)
    }

    fn attempts(&mut self) -> io::Result<PathBuf> {
        let attempts = self.attempts.take().map_or_else(|| Hidden::new(parent(&self.target), self.mode), Ok)?;
        Ok(self.attempts.insert(attempts).path.clone())
    }

    fn publish(&mut self, parts: Vec<(String, Receipt)>, check: Check<'_>) -> io::Result<()> {
        for (name, receipt) in parts {
            if let Receipt::Attempt(attempt) = receipt {
                fs::rename(self.attempts()?.join(attempt), self.parts.path.join(name))?;
            }
        }
        File::create_new(self.parts.path.join(SUCCESS))?;
        self.parts.directory.sync_all()?;
        // Another run may get there between the check and the rename.
        self.put_in_place(check).or_else(|error| match error.kind() {
            io::ErrorKind::DirectoryNotEmpty | io::ErrorKind::AlreadyExists => self.put_in_place(check),
            _ => Err(error),
        })?;
        // The output is in place, so failing now would say the opposite of what happened.
        _ = File::open(parent(&self.target)).and_then(|parent| parent.sync_all());
        Ok(())
    }
}

/// Exchanges `new` and `old`, in one step where the file system can.
fn replace(new: &Path, old: &Path) -> io::Result<()> {
    match rustix::fs::renameat_with(CWD, new, CWD, old, RenameFlags::EXCHANGE) {
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {
            let aside = aside(old);
            fs::rename(old, &aside)?;
            fs::rename(new, old).inspect_err(|_| _ = fs::rename(&aside, old))?;
            _ = fs::rename(&aside, new);
            Ok(())
        }
        exchanged => Ok(exchanged?),
    }
}
