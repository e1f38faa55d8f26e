//! Giving the server the bytes that the tenant does not have yet.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use futures::channel::mpsc;
use futures::{FutureExt, SinkExt};
use mrhost::{Error, ErrorKind, Input, Limit, Result, Size, printable};
use parking_lot::Mutex;
use reqwest::header::{CONTENT_LENGTH, CONTENT_TYPE};
use reqwest::{Body, Method};
use serde::Deserialize;

use super::chunks::Chunks;
use super::client::{Client, Fault, SILENCE};
use crate::api::{ContentQuery, Page, Tenant, UploadQuery};

/// How long the server may take to sync or to compile what it has been sent.
const STORING: Duration = Duration::from_secs(600);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Shelf {
    Datasets,
    Plugins,
}

/// What matters here of a dataset or a plugin.
#[derive(Deserialize)]
struct Object {
    id: String,
    sha256: String,
}

type Slot = Arc<OnceLock<Result<String>>>;

pub struct Uploader<'a> {
    pub client: &'a Client,
    pub max_upload: u64,
    pub max_stored: u64,
    /// The id of each digest, so that equal bytes go up once even from two threads.
    ids: Mutex<HashMap<(Shelf, String), Slot>>,
}

impl Shelf {
    fn route(self) -> [&'static str; 1] {
        [if self == Self::Datasets { "datasets" } else { "plugins" }]
    }
}

/// The error for bytes that a quota has no room for.
pub fn over_quota(name: &str, quota: u64) -> Error {
    let why = format!("hit the quota {name}={}; compress the input, or ask the server's operator", Size(quota));
    Error::new(ErrorKind::Limit(Limit::Quota), why)
}

impl<'a> Uploader<'a> {
    /// Asks for the tenant's quotas, which also finds a wrong URL or token before any input is read.
    pub fn new(client: &'a Client) -> Result<Self> {
        let tenant: Tenant = client.call(|| client.request(Method::GET, &["tenant"]))?;
        let quota = |name| tenant.quotas.get(name).copied().unwrap_or(u64::MAX);
        Ok(Self { client, max_upload: quota("upload"), max_stored: quota("stored"), ids: Mutex::default() })
    }

    /// Refuses what the server would, before it is read.
    pub fn check_size(&self, name: &str, bytes: u64) -> Result<()> {
        let quotas = [("upload", self.max_upload), ("stored", self.max_stored)];
        let passed = quotas.into_iter().find(|&(_, quota)| bytes > quota);
        passed.map_or(Ok(()), |(quota, most)| Err(over_quota(quota, most).at(printable(name, 500))))
    }

    /// Forgets what the server had, some of which it has deleted since.
    pub fn forget(&self) {
        self.ids.lock().clear();
    }

    /// The id of an object with the bytes of an input that has a size. A new one is temporary, so the
    /// server takes its room back when the tenant needs it.
    pub fn store(&self, shelf: Shelf, input: &Input) -> Result<String> {
        let (client, name, size) = (self.client, input.name(), input.size().unwrap_or_default());
        self.check_size(name, size)?;
        let digest = super::digest::sha256(input, &client.monitor)?;
        let slot = Arc::clone(self.ids.lock().entry((shelf, digest.clone())).or_default());
        let mut counted = 0;
        // Each try looks first, since an upload may have arrived though its answer did not.
        let find_or_send = || {
            let query = ContentQuery { sha256: Some(digest.clone()), limit: Some(1), after: None };
            let lookup = client.request(Method::GET, &shelf.route()).query(&query).timeout(SILENCE);
            let found = client.wait(client.json::<Page<Object>>(lookup))?.items.pop();
            match found.map_or_else(|| self.send(shelf, input, &mut counted), Ok)? {
                Object { id, sha256 } if sha256 == digest => Ok(id),
                _ => Err(client.nonsense(format_args!("what it holds of {name} is not what was read")).into()),
            }
        };
        let id = slot.get_or_init(|| client.retry(find_or_send)).clone();
        client.monitor.advance(size.saturating_sub(counted));
        id
    }

    /// One try. `counted` is the most that any try has added to the progress.
    fn send(&self, shelf: Shelf, input: &Input, counted: &mut u64) -> Result<Object, Fault> {
        let (client, (mut sender, body)) = (self.client, mpsc::channel::<Result<Bytes, Infallible>>(2));
        let request = client
            .request(Method::POST, &shelf.route())
            .query(&UploadQuery { name: Some(input.name().into()), temporary: Some(true) })
            .header(CONTENT_TYPE, "application/octet-stream")
            // With the length known, the server cannot take an upload that is cut short for a whole one.
            .header(CONTENT_LENGTH, input.size().unwrap_or_default())
            .body(Body::wrap_stream(body));
        let own = client.clone();
        // Reading may block, so it stays on this thread. Dropping the handle ends the request.
        let (task, mut answer) = async move { own.json(request).await }.remote_handle();
        client.runtime.spawn(task);
        let (mut chunks, mut sent) = (Chunks::of(input, &client.monitor)?, 0);
        while let Some(chunk) = chunks.next()? {
            let early_answer = client.wait(async {
                tokio::select! {
                    Ok(()) = sender.send(Ok(Bytes::copy_from_slice(chunk))) => Ok(None),
                    object = &mut answer => object.map(Some),
                    () = tokio::time::sleep(SILENCE) => Err(client.broken("it takes no more bytes")),
                }
            })?;
            if let Some(object) = early_answer {
                return Ok(object);
            }
            sent += chunk.len() as u64;
            client.monitor.advance(sent.saturating_sub(*counted));
            *counted = sent.max(*counted);
        }
        drop(sender);
        client.wait(async { tokio::time::timeout(STORING, answer).await.map_err(|_| client.broken("it went silent"))? })
    }
}
