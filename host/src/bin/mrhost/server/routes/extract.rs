//! The pieces of a request, each refused with a [`Failure`] if it is wrong.

use std::time::Duration;

use axum::body::{Body, BodyDataStream, HttpBody};
use axum::extract::FromRequestParts;
use axum::extract::rejection::{PathRejection, QueryRejection};
use bytes::Bytes;
use futures::StreamExt;
use mrhost::{Size, printable};

use crate::api::{Failure, FailureKind, WaitQuery};
use crate::server::Result;
use crate::server::http::PATIENCE;

#[derive(FromRequestParts)]
#[from_request(via(axum::extract::Query), rejection(Failure))]
pub struct Query<T>(pub T);

#[derive(FromRequestParts)]
#[from_request(via(axum::extract::Path), rejection(Failure))]
pub struct Path<T>(pub T);

impl From<QueryRejection> for Failure {
    fn from(rejection: QueryRejection) -> Self {
        FailureKind::Usage.because(printable(rejection.body_text(), 500))
    }
}

impl From<PathRejection> for Failure {
    fn from(_: PathRejection) -> Self {
        FailureKind::NotFound.because("there is no object with that id")
    }
}

pub fn page_size(limit: Option<u32>) -> Result<u32> {
    match limit.unwrap_or(100) {
        limit @ 1..=1000 => Ok(limit),
        _ => Err(FailureKind::Usage.because("limit: expected from 1 to 1000")),
    }
}

impl WaitQuery {
    pub(super) fn duration(&self) -> Result<Duration> {
        match self.wait.unwrap_or(0.0) {
            seconds @ 0.0..=60.0 => Ok(Duration::from_secs_f64(seconds.abs())),
            _ => Err(FailureKind::Usage.because("wait: expected from 0 to 60 seconds")),
        }
    }
}

/// A request's body, which must keep coming and end within a size.
pub struct Incoming {
    stream: BodyDataStream,
    /// Its size, if the client has said.
    pub declared: Option<u64>,
    pub received: u64,
    max_bytes: u64,
    too_large: Failure,
}

impl Incoming {
    pub fn new(body: Body, max_bytes: u64, too_large: Failure) -> Result<Self> {
        match body.size_hint().exact() {
            Some(declared) if declared > max_bytes => Err(too_large),
            declared => Ok(Self { stream: body.into_data_stream(), declared, received: 0, max_bytes, too_large }),
        }
    }

    pub fn of_json(body: Body) -> Result<Self> {
        const MAX_BYTES: u64 = 16 << 20;
        Self::new(
            body,
            MAX_BYTES,
            FailureKind::Usage.because(format!("a request may have at most {}", Size(MAX_BYTES))),
        )
    }

    async fn next(&mut self) -> Result<Option<Bytes>> {
        let cut_off = |why: &str| FailureKind::Usage.because(format!("the request's body {why}"));
        let next = tokio::time::timeout(PATIENCE, self.stream.next()).await.map_err(|_| cut_off("stopped coming"))?;
        let next = next.transpose().map_err(|_| cut_off("was cut short"))?;
        self.received += next.as_ref().map_or(0, Bytes::len) as u64;
        if self.received > self.max_bytes { Err(self.too_large.clone()) } else { Ok(next) }
    }

    /// Adds to `buffer` until it has at least `len` bytes. Says whether the body has ended.
    pub async fn fill(&mut self, buffer: &mut Vec<u8>, len: usize) -> Result<bool> {
        while buffer.len() < len {
            let Some(bytes) = self.next().await? else { return Ok(true) };
            buffer.extend_from_slice(&bytes);
        }
        Ok(false)
    }
}
