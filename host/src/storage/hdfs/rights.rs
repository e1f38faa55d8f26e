//! Giving an output on HDFS the rights of the one that it replaces.

use std::io;
use std::path::Path;

use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use hdfs_native::HdfsError;
use hdfs_native::acl::AclEntry;
use hdfs_native::client::FileStatus;

use super::Hdfs;
use crate::storage::rights::{OldFiles, mode_for, telling};
use crate::storage::runtime::{OVERLAP, for_each};

#[derive(PartialEq)]
struct Audience {
    group: String,
    acl: Vec<AclEntry>,
}

async fn rights_of(hdfs: &Hdfs, file: &FileStatus) -> io::Result<(u32, Audience)> {
    // Only a cluster that has no access control lists may be taken to give none: the mode alone can allow more.
    let acl = hdfs.client().await?.get_acl_status(&file.path).map(|status| match status {
        Err(HdfsError::RPCError(class, _)) if class.ends_with(".AclException") => Ok(Vec::new()),
        status => status.map(|status| status.entries),
    });
    Ok((file.permission.into(), Audience { group: file.group.clone(), acl: hdfs.ask(acl).await? }))
}

/// Gives a file this audience, if it can, and then the mode that depends on whether it could.
async fn give(hdfs: &Hdfs, file: &FileStatus, to: Option<&Audience>, mode: impl Fn(bool) -> u32) -> io::Result<()> {
    let (client, path, (old_mode, own)) = (hdfs.client().await?, &file.path, rights_of(hdfs, file).await?);
    // The group goes first, since the list opens the file to it.
    let mode = mode(match to {
        Some(to) => to.group == own.group || hdfs.ask(client.set_owner(path, None, Some(&to.group))).await.is_ok(),
        None => false,
    });
    let other_acl = to.map(|to| &to.acl).filter(|&acl| *acl != own.acl);
    if let Some(acl) = other_acl {
        hdfs.ask(client.remove_acl(path)).await?;
        if !acl.is_empty() {
            hdfs.ask(client.modify_acl_entries(path, acl.clone())).await?;
        }
    }
    if mode != old_mode || other_acl.is_some() { hdfs.ask(client.set_permission(path, mode)).await } else { Ok(()) }
}

/// Lets whoever could use the directory `old` and its files use `new`, and nobody else.
pub async fn inherit(hdfs: &Hdfs, old: &Path, new: &Path) -> io::Result<()> {
    let old_files = telling(hdfs.list(old).await?, |file| file.path.as_ref());
    let old_files = stream::iter(old_files).map(async |file| rights_of(hdfs, &file).await);
    if let Some(old) = OldFiles::of(old_files.buffer_unordered(OVERLAP).try_collect().await?) {
        let narrow = async |file: FileStatus| {
            give(hdfs, &file, old.audience.as_ref(), |given| old.narrow(file.permission.into(), given)).await
        };
        for_each(hdfs.list(new).await?, &narrow).await?;
    }
    let (mode, audience) = rights_of(hdfs, &hdfs.status(old).await?).await?;
    give(hdfs, &hdfs.status(new).await?, Some(&audience), |given| mode_for(mode, given)).await
}
