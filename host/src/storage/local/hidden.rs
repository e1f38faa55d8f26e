//! The hidden directory in which output grows until it is whole.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, Dir, Mode, OFlags};

use crate::storage::{ABANDONED_AFTER, ATTEMPT_PREFIX, STAGING_PREFIX, is_job_output};

fn open_directory(path: &Path) -> io::Result<File> {
    Ok(rustix::fs::open(path, OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())?.into())
}

/// Removes a directory of a job's output. Anything else in it stays, and so does the directory then.
fn remove_output(path: &Path) -> io::Result<()> {
    let directory = open_directory(path)?;
    // Names are removed through the open directory, which nobody can swap for a link meanwhile.
    for entry in Dir::read_from(&directory)?.collect::<Result<Vec<_>, _>>()? {
        let name = entry.file_name().to_str().unwrap_or_default();
        if is_job_output(name.as_ref()) || name.starts_with(ATTEMPT_PREFIX) {
            rustix::fs::unlinkat(&directory, entry.file_name(), AtFlags::empty())?;
        }
    }
    fs::remove_dir(path)
}

/// What the names of this machine's hidden directories start with.
fn own_prefix() -> String {
    let host = sysinfo::System::host_name().unwrap_or_default();
    format!("{STAGING_PREFIX}{:08x}-", crc32fast::hash(host.as_bytes()))
}

/// Removes what killed runs left in `parent`. A living run holds a lock on its own, but on a shared
/// disk another machine's lock may not show.
fn sweep(parent: &Path, own_prefix: &str) -> io::Result<()> {
    let may_be_left = |entry: &fs::DirEntry| {
        let is_named = |prefix: &str| entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes());
        let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
        is_named(own_prefix) || is_named(STAGING_PREFIX) && age().is_some_and(|age| age > ABANDONED_AFTER)
    };
    for entry in fs::read_dir(parent)?.flatten().filter(may_be_left) {
        // The new name keeps a run that still lives from publishing half of its parts.
        let swept = entry.path().with_extension("swept");
        if let Ok(directory) = open_directory(&entry.path())
            && directory.try_lock().is_ok()
            && fs::rename(entry.path(), &swept).is_ok()
        {
            _ = remove_output(&swept);
        }
    }
    Ok(())
}

/// A locked directory. Whatever has its name when it is dropped is removed, and so are the parents
/// that were made for it if they are empty.
pub struct Hidden {
    pub path: PathBuf,
    pub directory: File,
    _parents: MadeParents,
}

/// Deepest first.
struct MadeParents(Vec<PathBuf>);

impl Drop for MadeParents {
    fn drop(&mut self) {
        self.0.iter().for_each(|parent| _ = fs::remove_dir(parent));
    }
}

impl Hidden {
    pub fn new(parent: &Path, mode: u32) -> io::Result<Self> {
        let missing = parent.ancestors().take_while(|path| matches!(path.try_exists(), Ok(false)));
        let parents = MadeParents(missing.map(PathBuf::from).collect());
        fs::create_dir_all(parent)?;
        let prefix = own_prefix();
        _ = sweep(parent, &prefix);
        loop {
            let path = tempfile::Builder::new()
                .prefix(&prefix)
                .permissions(fs::Permissions::from_mode(mode))
                .tempdir_in(parent)?
                .keep();
            // Another run's sweep may take it before it is locked. Where there are no locks, none sweeps.
            let locked = open_directory(&path).inspect(|directory| _ = directory.lock());
            match locked.and_then(|directory| path.symlink_metadata().map(|_| directory)) {
                Ok(directory) => return Ok(Self { path, directory, _parents: parents }),
                Err(error) if error.kind() != io::ErrorKind::NotFound => {
                    _ = fs::remove_dir(&path);
                    return Err(error);
                }
                Err(_) => {}
            }
        }
    }
}

impl Drop for Hidden {
    fn drop(&mut self) {
        _ = remove_output(&self.path);
    }
}
