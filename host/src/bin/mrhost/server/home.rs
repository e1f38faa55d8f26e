//! The data directory. It is the process's working directory, so no message to a tenant can tell where it is.
//!
//! | path | what |
//! |---|---|
//! | `state.db` | The database. |
//! | `files/ID` | The bytes of each dataset and plugin. One without a row is left over, and is removed. |
//! | `code/VERSION/ID` | Native code, by the version of the engine. It can be made again. |
//! | `scratch/` | Spills, and code that is being compiled. |
//! | `lock` | Held by the one server. |

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::fs::Mode;

use super::Result;
use crate::api::{Failure, FailureKind};

pub const DATABASE: &str = "state.db";
pub const FILES: &str = "files";
pub const CODE: &str = "code";
pub const SCRATCH: &str = "scratch";

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        let error = error.downcast::<mrhost::Error>().map_or_else(|error| error.to_string(), |ours| ours.to_string());
        FailureKind::Storage.because(error)
    }
}

fn refuse<T>(why: &str) -> Result<T> {
    Err(FailureKind::Usage.because(why))
}

/// Moves into the data directory, which is made if it may be.
pub fn enter(dir: &Path, create: bool) -> Result<()> {
    rustix::process::umask(Mode::RWXG | Mode::RWXO);
    if !dir.join(DATABASE).try_exists()? {
        if !create {
            return refuse("it holds no server's state; `mrhost tenant add` or `mrhost serve` makes one");
        }
        DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
        // The server would clear these out as leftovers. Another process may just have begun the database.
        if [FILES, CODE, SCRATCH].iter().any(|name| dir.join(name).exists()) && !dir.join(DATABASE).exists() {
            return refuse("it has files, code or scratch but no state.db; restore that, or name an empty directory");
        }
        File::open(dir.join(".."))?.sync_all()?;
    }
    std::env::set_current_dir(dir)?;
    if !mrhost::is_private(&fs::metadata(".")?) {
        return refuse("it holds native code, so it must belong to this user and be writable by no other");
    }
    Ok(())
}

/// Makes this process the directory's one server, for as long as the file is open.
pub fn lock() -> Result<File> {
    let (file, started) = (File::create("lock")?, Instant::now());
    // A server that was killed takes a moment to let go.
    while let Err(error) = file.try_lock() {
        match error {
            fs::TryLockError::Error(error) => return Err(error.into()),
            _ if started.elapsed() > Duration::from_secs(2) => return refuse("another server is using it"),
            _ => std::thread::sleep(Duration::from_millis(10)),
        }
    }
    [FILES, CODE, SCRATCH].into_iter().try_for_each(fs::create_dir_all)?;
    File::open(".")?.sync_all()?;
    Ok(file)
}

pub fn file(id: &str) -> PathBuf {
    Path::new(FILES).join(id)
}

/// The path from the data directory of a temporary file, which knows only its whole path.
pub fn in_scratch(temporary: &Path) -> PathBuf {
    Path::new(SCRATCH).join(temporary.file_name().unwrap_or_default())
}

/// Removes the files of objects whose rows have gone. What stays is swept at the next start.
pub fn remove_files(ids: impl IntoIterator<Item = String>) {
    for id in ids {
        _ = fs::remove_file(file(&id));
        if id.starts_with('p') {
            fs::read_dir(CODE)
                .into_iter()
                .flatten()
                .flatten()
                .for_each(|dir| _ = fs::remove_file(dir.path().join(&id)));
        }
    }
}

/// Removes what a directory holds, but for what is `wanted`.
pub fn sweep(dir: impl AsRef<Path>, mut wanted: impl FnMut(&str) -> Result<bool>) -> Result<()> {
    for entry in fs::read_dir(dir)? {
        let entry = entry?;
        if !wanted(&entry.file_name().to_string_lossy())? {
            _ = fs::remove_file(entry.path()).or_else(|_| fs::remove_dir_all(entry.path()));
        }
    }
    Ok(())
}

/// The file of an object that has no row yet. It is removed unless it is kept.
pub struct NewFile {
    pub id: String,
    pub file: File,
    kept: bool,
}

impl NewFile {
    pub fn create(id: String) -> io::Result<Self> {
        Ok(Self { file: File::create_new(file(&id))?, id, kept: false })
    }

    /// Puts its bytes and its name on the disk.
    pub fn sync(&self) -> io::Result<()> {
        self.file.sync_all()?;
        File::open(FILES)?.sync_all()
    }

    pub fn keep(&mut self) {
        self.kept = true;
    }
}

impl Drop for NewFile {
    fn drop(&mut self) {
        if !self.kept {
            remove_files([std::mem::take(&mut self.id)]);
        }
    }
}
