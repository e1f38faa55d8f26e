//! S3, and the servers that speak its protocol. A directory is the keys that start with its name and a slash.

mod errors;
mod settings;
mod staging;
mod write;

use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use futures::future::BoxFuture;
use futures::{FutureExt, TryStreamExt};
use object_store::aws::AmazonS3;
use object_store::list::{PaginatedListOptions, PaginatedListResult, PaginatedListStore};
use object_store::path::Path as Key;
use object_store::{GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt};
use tokio::sync::OnceCell;

use super::feed::RemoteFile;
use super::runtime::{FIRST_ANSWER, wait};
use super::{Child, Entry, Identity, Kind, NewFile, Staging, Store, Version, changed, found, is_commit_mark};
use crate::Monitor;

pub struct S3 {
    client: AmazonS3,
    /// The same with more patience, for requests that send much. It is made when it is first needed.
    sender: OnceCell<AmazonS3>,
    bucket: String,
    /// What messages call the server.
    server: String,
    has_answered: AtomicBool,
}

fn key(path: &Path) -> io::Result<Key> {
    let refused = |_| io::Error::new(io::ErrorKind::InvalidFilename, "a key with a control character is not supported");
    Key::parse(path.to_string_lossy()).map_err(refused)
}

impl S3 {
    pub fn new(bucket: &str) -> io::Result<Self> {
        let (client, server) = settings::client(bucket, settings::SILENCE)?;
        Ok(Self {
            client,
            sender: OnceCell::new(),
            bucket: bucket.into(),
            server,
            has_answered: AtomicBool::new(false),
        })
    }

    /// Waits for a request. The library bounds its retries, but by more than a wrong address deserves.
    async fn ask<T>(&self, request: impl Future<Output = object_store::Result<T>>) -> io::Result<T> {
        let answer = if self.has_answered.load(Relaxed) {
            request.await
        } else {
            let silent = |_| errors::unreachable(&self.server, format!("no answer in {} s", FIRST_ANSWER.as_secs()));
            tokio::time::timeout(FIRST_ANSWER, request).await.map_err(silent)?
        };
        self.has_answered.fetch_or(answer.is_ok(), Relaxed);
        answer.map_err(|error| errors::explain(&error, &self.bucket, &self.server))
    }

    /// The library repeats neither a deletion whose connection has broken or fallen silent, nor a request whose
    /// answer broke off after its head. What it has been repeating for seconds is not tried again.
    async fn insist<T, F: Future<Output = object_store::Result<T>>>(&self, request: impl Fn() -> F) -> io::Result<T> {
        let (started, mut tries) = (Instant::now(), 0);
        loop {
            tries += 1;
            let answer = self.ask(request()).await;
            let is_broken = answer.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::NotConnected);
            let is_one_silence = (settings::SILENCE..2 * settings::SILENCE).contains(&started.elapsed());
            if !is_broken || tries == 4 || (started.elapsed().as_secs() >= 3 && !is_one_silence) {
                return answer;
            }
        }
    }

    fn file(&self, object: &ObjectMeta) -> Entry {
        // Some servers quote it in one answer and not in another.
        let tag = object.e_tag.as_ref().map(|tag| format!("\"{}\"", tag.trim_matches('"')));
        Entry {
            kind: Kind::File,
            size: Some(object.size),
            version: Version::S3(tag),
            ..self.directory(&object.location)
        }
    }

    fn directory(&self, key: &Key) -> Entry {
        let identity = Identity::S3(self.bucket.clone(), key.to_string());
        Entry { kind: Kind::Directory, size: None, version: Version::S3(None), identity }
    }

    async fn page(
        &self,
        directory: &Key,
        start: &str,
        options: PaginatedListOptions,
    ) -> io::Result<PaginatedListResult> {
        let prefix = format!("{directory}{}{start}", if directory.as_ref().is_empty() { "" } else { "/" });
        let options = PaginatedListOptions { delimiter: Some("/".into()), ..options };
        let page = self.insist(|| self.client.list_paginated(Some(&prefix), options.clone())).await?;
        // Some servers end a listing with an empty token, which would start it again.
        Ok(PaginatedListResult { page_token: page.page_token.filter(|token| !token.is_empty()), ..page })
    }

    /// Whether anything lies under a key, other than the marks of commits if they do not count.
    async fn is_directory(&self, key: &Key, marks_count: bool) -> io::Result<bool> {
        let mut page_token = None;
        loop {
            let options = PaginatedListOptions { max_keys: Some(2), page_token, ..Default::default() };
            let PaginatedListResult { result, page_token: next } = self.page(key, "", options).await?;
            let is_mark = |object: &ObjectMeta| is_commit_mark(object.location.filename().unwrap_or_default().as_ref());
            let has_file = result.objects.iter().any(|object| marks_count || !is_mark(object));
            if has_file || !result.common_prefixes.is_empty() || next.is_none() {
                return Ok(has_file || !result.common_prefixes.is_empty() || key.as_ref().is_empty());
            }
            page_token = next;
        }
    }

    /// A key may be a file and a directory at once. It is the file, unless that is empty or a slash follows the name.
    async fn look_up(&self, path: &Path, marks_count: bool) -> io::Result<Entry> {
        let (key, has_slash) = (key(path)?, path.as_os_str().as_encoded_bytes().ends_with(b"/"));
        let head = async { if has_slash { Ok(None) } else { found(self.ask(self.client.head(&key)).await) } };
        match futures::join!(head, self.is_directory(&key, marks_count)) {
            (Ok(Some(object)), listed) if object.size > 0 || matches!(listed, Ok(false)) => Ok(self.file(&object)),
            (_, Ok(true)) => Ok(self.directory(&key)),
            // The answer to a listing says more than that to a HEAD, which has no body.
            (_, Err(error)) | (Err(error), _) => Err(error),
            _ => Err(errors::no_such_key()),
        }
    }

    async fn list(&self, directory: &Key, start: &str) -> io::Result<Vec<Child>> {
        let (mut children, mut page_token) = (Vec::new(), None);
        loop {
            let page = self.page(directory, start, PaginatedListOptions { page_token, ..Default::default() }).await?;
            let files = page.result.objects.iter().map(|object| (&object.location, self.file(object)));
            let directories = page.result.common_prefixes.iter().map(|key| (key, self.directory(key)));
            for (key, entry) in files.chain(directories) {
                match (key == directory, entry.size) {
                    // Some tools mark a directory with an empty file under its own name.
                    (true, Some(0)) => {}
                    (true, _) => return Err(errors::odd_key()),
                    _ => {
                        let name = key.filename().unwrap_or_default().into();
                        children.push(Child { name, kind: entry.kind, entry: Some(entry) });
                    }
                }
            }
            page_token = page.page_token;
            if page_token.is_none() {
                return Ok(children);
            }
        }
    }
}

impl Store for S3 {
    fn entry(&self, path: &Path, monitor: &Monitor) -> io::Result<Entry> {
        wait(self.look_up(path, true), monitor)
    }

    fn children(&self, directory: &Path, start: &str, monitor: &Monitor) -> io::Result<Vec<Child>> {
        // Whoever may be looking for parts must see whether they are all there.
        let may_be_parts = start.starts_with("part-") || "part-".starts_with(start);
        wait(self.list(&key(directory)?, if may_be_parts { "" } else { start }), monitor)
    }

    fn remote_file(&'static self, path: &Path, entry: &Entry) -> io::Result<Arc<dyn RemoteFile>> {
        Ok(Arc::new(Object { s3: self, key: key(path)?, listed: entry.clone() }))
    }

    fn occupant(&self, path: &Path, monitor: &Monitor) -> io::Result<Option<Kind>> {
        // An empty object is not in the way, and some servers show a directory that was emptied as one.
        let entry = found(wait(self.look_up(path, false), monitor))?;
        Ok(entry.filter(|entry| entry.size != Some(0)).map(|entry| entry.kind))
    }

    fn check_removable(&self, _: &Path, _: &Monitor) -> io::Result<()> {
        Ok(())
    }

    fn stage(&'static self, target: &Path, _: bool, monitor: &Arc<Monitor>) -> io::Result<Box<dyn Staging>> {
        Ok(Box::new(staging::Pending::new(self, target, monitor)?))
    }

    fn attempt(
        &'static self,
        attempts: &Path,
        target: Option<&Path>,
        monitor: &Arc<Monitor>,
    ) -> io::Result<Box<dyn NewFile>> {
        write::attempt(self, attempts, target, monitor)
    }
}

struct Object {
    s3: &'static S3,
    key: Key,
    listed: Entry,
}

impl Object {
    async fn read(&self, range: Range<u64>, into: &mut Vec<u8>) -> io::Result<()> {
        let Self { s3, key, listed } = self;
        // An object appears whole, so an empty one was whole when it was listed.
        if range.is_empty() {
            return Ok(());
        }
        let if_match = if let Version::S3(tag) = &listed.version { tag.clone() } else { None };
        let options = GetOptions { if_match, range: Some(range.into()), ..GetOptions::default() };
        let answer = found(s3.ask(s3.client.get_opts(key, options)).await)?;
        // Not every server looks at If-Match.
        let answer = answer.filter(|answer| listed.is_unchanged(&s3.file(&answer.meta))).ok_or_else(changed)?;
        s3.ask(answer.into_stream().try_for_each(|bytes| {
            into.extend_from_slice(&bytes);
            std::future::ready(Ok(()))
        }))
        .await
    }
}

impl RemoteFile for Object {
    fn fetch<'a>(&'a self, range: Range<u64>, into: &'a mut Vec<u8>) -> BoxFuture<'a, io::Result<()>> {
        self.read(range, into).boxed()
    }
}
