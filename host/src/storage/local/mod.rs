//! Local disks.

mod hidden;
mod part;
mod rights;
mod staging;

use std::fs::{self, FileType, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{Access, AtFlags, CWD, StatxAttributes, StatxFlags};

use super::feed::RemoteFile;
use super::{Child, Entry, Identity, Kind, NewFile, Receipt, Staging, Store, Version, attempt_name, found};
use crate::Monitor;

/// The kernel's own files claim this size, or none, whatever they hold.
const PAGE_BYTES: u64 = 4096;

fn kind_of(file_type: FileType) -> Kind {
    match () {
        () if file_type.is_dir() => Kind::Directory,
        () if file_type.is_file() => Kind::File,
        () => Kind::Other,
    }
}

pub fn entry_of(metadata: &Metadata) -> Entry {
    let has_ranges = metadata.is_file() && (metadata.len() > PAGE_BYTES || metadata.blocks() > 0);
    Entry {
        kind: kind_of(metadata.file_type()),
        size: has_ranges.then_some(metadata.len()),
        version: Version::Local(metadata.ino(), metadata.mtime(), metadata.mtime_nsec()),
        identity: Identity::Local(metadata.dev(), metadata.ino()),
    }
}

pub struct Local;

impl Store for Local {
    fn entry(&self, path: &Path, _: &Monitor) -> io::Result<Entry> {
        path.metadata().map(|metadata| entry_of(&metadata))
    }

    fn children(&self, directory: &Path, _: &str, _: &Monitor) -> io::Result<Vec<Child>> {
        let child = |entry: io::Result<fs::DirEntry>| {
            entry
                .and_then(|entry| Ok(Child { name: entry.file_name(), kind: kind_of(entry.file_type()?), entry: None }))
        };
        fs::read_dir(directory)?.map(child).collect()
    }

    fn remote_file(&'static self, _: &Path, _: &Entry) -> io::Result<Arc<dyn RemoteFile>> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        path.canonicalize().or_else(|_| Ok(std::path::absolute(path)?.components().collect()))
    }

    fn occupant(&self, path: &Path, _: &Monitor) -> io::Result<Option<Kind>> {
        found(path.symlink_metadata().map(|metadata| kind_of(metadata.file_type())))
    }

    fn check_removable(&self, directory: &Path, _: &Monitor) -> io::Result<()> {
        let found = rustix::fs::statx(CWD, directory, AtFlags::empty(), StatxFlags::empty());
        if found.is_ok_and(|found| found.stx_attributes.contains(StatxAttributes::MOUNT_ROOT)) {
            return Err(io::Error::other("it is a mount point, which cannot be replaced; name a directory inside it"));
        }
        Ok(rustix::fs::access(directory, Access::WRITE_OK)?)
    }

    fn stage(&'static self, target: &Path, replaces: bool, _: &Arc<Monitor>) -> io::Result<Box<dyn Staging>> {
        Ok(Box::new(staging::Beside::new(target, replaces)?))
    }

    fn attempt(
        &'static self,
        attempts: &Path,
        _: Option<&Path>,
        monitor: &Arc<Monitor>,
    ) -> io::Result<Box<dyn NewFile>> {
        let name = attempt_name();
        part::create(&attempts.join(&name), Receipt::Attempt(name), monitor)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mount_point_is_refused_before_any_work() {
        let check = |path: &Path| Local.check_removable(path, &Monitor::default()).map_err(|error| error.to_string());
        assert!(check("/".as_ref()).is_err_and(|why| why.contains("mount point")));
        assert_eq!(check(tempfile::tempdir().unwrap().path()), Ok(()));
    }
}
