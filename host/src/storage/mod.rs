//! The places where files are kept: local disks, HDFS and S3.
//!
//! A [`Store`] says what it holds, and knows how to make an output appear. What is listed, and what
//! may be replaced, is decided outside, once for all stores. Nothing outside is asynchronous, and
//! no runtime or client exists until a remote store is asked for.

mod feed;
mod hdfs;
mod local;
mod pool;
mod rights;
mod runtime;
mod s3;
mod upload;

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

pub use feed::{Feed, ReadAhead, RemoteFile};
pub use local::entry_of;
use parking_lot::Mutex;
pub use runtime::{install_tls, overlapped};
use serde::{Deserialize, Serialize};

use crate::location::{Address, Location};
use crate::{Monitor, printable};

/// Starts the name of a directory in which output grows.
const STAGING_PREFIX: &str = ".mrhost-staging-";
/// How long another machine's staging directory must lie untouched to be removed. It is long, since clocks differ.
const ABANDONED_AFTER: std::time::Duration = std::time::Duration::from_secs(24 * 3600);
/// Starts the name of a file that another process wrote for an output.
const ATTEMPT_PREFIX: &str = "attempt-";
const ASIDE_MARK: &str = ".replaced-";
/// Starts the name of a file that is in a directory for as long as that may hold only some of its parts.
const COMMIT_PREFIX: &str = "_mrhost-commit-";
pub const SUCCESS: &str = "_SUCCESS";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Directory,
    File,
    /// A link, a pipe or a device.
    Other,
}

/// What is equal for all the names of one file.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Identity {
    /// A device and an inode.
    Local(u64, u64),
    /// A path and a time. A cluster has many addresses, so none is part of it.
    Hdfs(String, u64),
    /// A bucket and a key.
    S3(String, String),
}

/// What changes, beside its size, when a file is written or replaced.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Version {
    /// An inode, and the seconds and nanoseconds of its last change.
    Local(u64, i64, i64),
    /// The milliseconds of its last change.
    Hdfs(u64),
    /// Its ETag.
    S3(Option<String>),
}

/// What a store says of a path.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub kind: Kind,
    /// None unless it can be read by offset.
    pub size: Option<u64>,
    pub version: Version,
    pub identity: Identity,
}

impl Entry {
    /// Whether `now`, of the same path, has the same contents.
    pub fn is_unchanged(&self, now: &Self) -> bool {
        (self.size, &self.version) == (now.size, &now.version)
    }
}

/// A name in a directory.
pub struct Child {
    pub name: OsString,
    /// A link is not followed for this.
    pub kind: Kind,
    /// The rest, where a listing gives it for nothing.
    pub entry: Option<Entry>,
}

/// The calls block, but not long after the run of their `monitor` has stopped. A path that does not
/// exist is [`io::ErrorKind::NotFound`].
pub trait Store: Sync {
    /// What is at `path`, or where it leads.
    fn entry(&self, path: &Path, monitor: &Monitor) -> io::Result<Entry>;

    /// What a directory holds, in any order. Names that do not begin with `start` may be left out.
    fn children(&self, directory: &Path, start: &str, monitor: &Monitor) -> io::Result<Vec<Child>>;

    /// Prepares to fetch the version of a file that `entry` describes, unless it is local.
    fn remote_file(&'static self, path: &Path, entry: &Entry) -> io::Result<Arc<dyn feed::RemoteFile>>;

    /// The absolute path of an output.
    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(path.components().collect())
    }

    /// What an output at `path` would replace.
    fn occupant(&self, path: &Path, monitor: &Monitor) -> io::Result<Option<Kind>>;

    /// Fails if a directory could not be emptied.
    fn check_removable(&self, directory: &Path, monitor: &Monitor) -> io::Result<()>;

    /// Prepares an output at `target`, which `replaces` an earlier one or not.
    fn stage(&'static self, target: &Path, replaces: bool, monitor: &Arc<Monitor>) -> io::Result<Box<dyn Staging>>;

    /// Starts an attempt at the part `target`, in a directory from [`Staging::attempts`]. With no
    /// target it is a file that can be read there once it is stored.
    fn attempt(
        &'static self,
        attempts: &Path,
        target: Option<&Path>,
        monitor: &Arc<Monitor>,
    ) -> io::Result<Box<dyn NewFile>>;
}

/// Refuses to replace what is now at an output's path, or names the files there. None if there is nothing.
pub type Check<'a> = &'a dyn Fn() -> io::Result<Option<Vec<OsString>>>;

/// An output that nobody can see yet. Dropping it removes all that has not been published.
pub trait Staging: Send {
    /// Starts a part.
    fn create(&mut self, name: &str, monitor: &Arc<Monitor>) -> io::Result<Box<dyn NewFile>>;

    /// A directory for the attempts of other processes.
    fn attempts(&mut self) -> io::Result<PathBuf>;

    /// Makes these parts and `_SUCCESS` the output, if `check` still passes.
    fn publish(&mut self, parts: Vec<(String, Receipt)>, check: Check<'_>) -> io::Result<()>;
}

/// A part that is being written.
pub trait NewFile: Send {
    fn write(&mut self, bytes: &[u8]) -> io::Result<()>;

    /// Ends it. A small remote file may still be on its way afterwards.
    fn close(&mut self) -> io::Result<()>;

    /// Waits until a closed file is stored.
    fn receipt(self: Box<Self>) -> io::Result<Receipt>;
}

/// Where a whole part waits to be published.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Receipt {
    /// In the staging directory, under its own name.
    Staged,
    /// Among the attempts, under this name.
    Attempt(String),
    /// In an upload that is yet to be completed.
    Upload { id: String, parts: Vec<String> },
}

/// The store at an address. A process keeps one client for each.
pub fn store(address: &Address) -> io::Result<&'static dyn Store> {
    static REMOTE: LazyLock<Mutex<HashMap<Address, &'static dyn Store>>> = LazyLock::new(Mutex::default);
    let remote = |connect: &dyn Fn() -> io::Result<Box<dyn Store>>| {
        let mut stores = REMOTE.lock();
        if !stores.contains_key(address) {
            stores.insert(address.clone(), Box::leak(connect()?));
        }
        Ok(stores[address])
    };
    match address {
        Address::Local => Ok(&local::Local),
        Address::Hdfs(host) => remote(&|| Ok(Box::new(hdfs::Hdfs::new(host)?))),
        Address::S3(bucket) => remote(&|| Ok(Box::new(s3::S3::new(bucket)?))),
    }
}

/// Whether a file of this name is part of a job's output, as Hadoop or mrhost writes it.
pub fn is_job_output(name: &OsStr) -> bool {
    let Some(name) = name.to_str() else { return false };
    let name = name.strip_prefix('.').and_then(|name| name.strip_suffix(".crc")).unwrap_or(name);
    name == SUCCESS || is_part(name)
}

pub fn is_part(name: &str) -> bool {
    let stem =
        [".gz", ".zst", ".bz2", ".deflate"].iter().find_map(|extension| name.strip_suffix(extension)).unwrap_or(name);
    let number = ["part-r-", "part-m-", "part-"].iter().find_map(|prefix| stem.strip_prefix(prefix));
    number.is_some_and(|number| number.len() >= 5 && number.bytes().all(|byte| byte.is_ascii_digit()))
}

pub fn is_commit_mark(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(COMMIT_PREFIX.as_bytes())
}

/// What to do about the mark of a commit that was cut short.
pub fn how_to_unmark(mark: &Location) -> String {
    let quoted = format!("'{}'", printable(mark.name().as_encoded_bytes(), 2000).replace('\'', r"'\''"));
    let program = match mark.address {
        Address::Local => "rm",
        Address::Hdfs(_) => "hdfs dfs -rm",
        Address::S3(_) => "aws s3 rm",
    };
    format!("delete its mark with `{program} {quoted}`, and run the job that writes there again with --overwrite")
}

/// Text that no other run or attempt comes up with.
fn unique() -> String {
    format!("{:016x}", rand::random::<u64>())
}

/// Where an old output waits while a new one takes its name. It is hidden, so that whoever reads the
/// parent does not get both, and no run sweeps it away.
fn aside(target: &Path) -> PathBuf {
    let mut name = OsString::from(".");
    name.extend([target.file_name().unwrap_or_default(), ASIDE_MARK.as_ref(), unique().as_ref()]);
    target.with_file_name(name)
}

/// The name that a directory had, if it is an old output that was set aside.
pub fn name_before_aside(name: &OsStr) -> Option<&str> {
    let (before, tail) = name.to_str()?.strip_prefix('.')?.rsplit_once(ASIDE_MARK)?;
    (tail.len() == 16 && tail.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(before)
}

fn attempt_name() -> String {
    format!("{ATTEMPT_PREFIX}{}", unique())
}

/// Turns a path that does not exist into None.
fn found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

/// The error for an input that is no longer the version that was listed.
pub fn changed() -> io::Error {
    io::Error::other("it changed while the job ran; read a copy, or pipe it in")
}
