//! Giving a local output the rights of the one that it replaces.

use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::path::Path;

use rustix::fs::{XattrFlags, lgetxattr, lremovexattr, lsetxattr};

use super::hidden::Hidden;
use crate::storage::rights::{OldFiles, mode_for, telling};

const ACL: &str = "system.posix_acl_access";

#[derive(PartialEq)]
struct Audience {
    group: u32,
    acl: Option<Vec<u8>>,
}

fn rights_of(path: &Path) -> io::Result<(u32, Audience)> {
    let (metadata, mut room) = (path.symlink_metadata()?, [0; 64 << 10]);
    let acl = lgetxattr(path, ACL, &mut room[..]).ok().map(|len| room[..len].to_vec());
    Ok((metadata.mode(), Audience { group: metadata.gid(), acl }))
}

/// Says whether the file could be given to that group.
fn give(file: &Path, to: &Audience) -> io::Result<bool> {
    // The group goes first, since the list opens the file to it.
    let has_group = lchown(file, None, Some(to.group)).is_ok();
    match &to.acl {
        Some(acl) => lsetxattr(file, ACL, acl, XattrFlags::empty())?,
        None => _ = lremovexattr(file, ACL),
    }
    Ok(has_group)
}

/// Lets whoever could use the directory `old` and its files of these `names` use `new`, and nobody else.
pub fn inherit(old: &Path, names: &[OsString], new: &Hidden) -> io::Result<()> {
    let files = telling(names.iter().map(|name| old.join(name)).collect(), |file| file);
    if let Some(old) = OldFiles::of(files.iter().filter_map(|file| rights_of(file).ok()).collect()) {
        for file in fs::read_dir(&new.path)? {
            let file = file?.path();
            let mode = file.metadata()?.mode();
            let has_audience = old.audience.as_ref().map_or(Ok(false), |audience| give(&file, audience))?;
            fs::set_permissions(file, Permissions::from_mode(old.narrow(mode, has_audience)))?;
        }
    }
    let (mode, audience) = rights_of(old)?;
    new.directory.set_permissions(Permissions::from_mode(mode_for(mode, give(&new.path, &audience)?)))
}
