//! Requests that are tried again when that may help, and that end when the run does.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use futures::FutureExt;
use mrhost::{Error, ErrorKind, Limits, Monitor, Result, Size};
use reqwest::header::{LOCATION, RETRY_AFTER};
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use serde::de::DeserializeOwned;
use tokio::runtime::Runtime;

use super::Server;
use crate::api::{Failure, FailureKind};

/// How long one request may go on failing for passing reasons. A restart of the server takes less.
const PATIENCE: Duration = Duration::from_secs(60);
/// How long it does so before the user is told.
const QUIET_PATIENCE: Duration = Duration::from_secs(3);
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(4);
/// How often a wait looks whether the run has stopped.
const TICK: Duration = Duration::from_millis(20);
/// How long the server may take to answer, or to send more, when it has nothing to compile or to store.
pub const SILENCE: Duration = Duration::from_secs(30);
const MAX_ANSWER_BYTES: usize = 64 << 20;

/// Why one try of a request failed.
pub enum Fault {
    /// Another may succeed, perhaps only after the time that the server asks for.
    Passing(Error, Duration),
    /// The tenant has no such object.
    Missing(Error),
    Lasting(Error),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Lasting(error)
    }
}

#[derive(Clone)]
pub struct Client {
    pub server: Server,
    pub monitor: Arc<Monitor>,
    pub runtime: Arc<Runtime>,
    http: reqwest::Client,
    /// Whether the server has ever answered. Until then, a failure most likely means a wrong URL.
    reached: Arc<AtomicBool>,
}

impl Client {
    pub fn new(server: &Server, monitor: &Arc<Monitor>) -> Result<Self> {
        mrhost::install_tls();
        let mut http = reqwest::Client::builder()
            .user_agent(concat!("mrhost/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(SILENCE);
        if server.is_on_this_machine() {
            http = http.no_proxy();
        }
        if !server.is_encrypted() {
            // Reading the system's certificates takes longer than a small job, and fails where there are none.
            http = http.tls_certs_only([]);
        }
        let unstarted = |why: String| Error::new(ErrorKind::Internal, format!("cannot start the client: {why}"));
        let http = http.build().map_err(|error| unstarted(cause(&error)))?;
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let runtime = Arc::new(runtime.map_err(|error| unstarted(error.to_string()))?);
        Ok(Self { server: server.clone(), monitor: Arc::clone(monitor), runtime, http, reached: Arc::default() })
    }

    /// One that works for `time` even if the run has stopped, and says nothing.
    pub fn for_at_most(&self, time: Duration) -> Self {
        Self {
            monitor: Arc::new(Monitor::new(Limits { timeout: Some(time), ..Limits::default() }, |_| {})),
            ..self.clone()
        }
    }

    pub fn request(&self, method: Method, route: &[&str]) -> RequestBuilder {
        self.http.request(method, self.server.route(route)).bearer_auth(&self.server.token)
    }

    /// Waits for some work, unless the run stops first.
    pub fn wait<T>(&self, work: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
        self.runtime.block_on(async {
            let mut work = std::pin::pin!(work);
            loop {
                self.monitor.check()?;
                if let Ok(outcome) = tokio::time::timeout(TICK, &mut work).await {
                    return outcome;
                }
            }
        })
    }

    /// Calls `try_once` until it succeeds, fails for good, or has failed for too long.
    pub fn retry<T>(&self, mut try_once: impl FnMut() -> Result<T, Fault>) -> Result<T> {
        let (mut since, mut pause, mut told) = (None, FIRST_PAUSE, false);
        loop {
            let (error, asked) = match try_once() {
                Ok(value) => return Ok(value),
                Err(Fault::Passing(error, asked)) if self.reached.load(Relaxed) => (error, asked),
                Err(Fault::Passing(error, _) | Fault::Missing(error) | Fault::Lasting(error)) => return Err(error),
            };
            // Chance keeps clients that were refused together from coming back together.
            let delay = asked + pause.mul_f64(rand::random_range(0.5..1.0));
            let spent = since.get_or_insert_with(Instant::now).elapsed() + delay;
            if spent > PATIENCE {
                return Err(error);
            } else if spent > QUIET_PATIENCE && !std::mem::replace(&mut told, true) {
                self.monitor.warn(format!("{error}; trying again for up to {} s", PATIENCE.as_secs()));
            }
            _ = self.wait(async { tokio::time::sleep(delay).map(Ok).await });
            self.monitor.check()?;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// The JSON answer to a request that is safe to repeat.
    pub fn call<T: DeserializeOwned>(&self, request: impl Fn() -> RequestBuilder) -> Result<T> {
        self.retry(|| self.wait(self.json(request().timeout(SILENCE))))
    }

    pub async fn json<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T, Fault> {
        let body = self.body(self.send(request).await?).await?;
        serde_json::from_slice(&body).map_err(|error| self.nonsense(error).into())
    }

    /// The start of an answer that means success.
    pub async fn send(&self, request: RequestBuilder) -> Result<Response, Fault> {
        let response = request.send().await.map_err(|error| self.broken(cause(&error)))?;
        self.reached.store(true, Relaxed);
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
        if let Some(place) = header(LOCATION).filter(|_| status.is_redirection()) {
            let why = format!("it redirects to {}; the token goes only where --server says", self.server.line(place));
            return Err(Error::usage(why).at(&self.server).into());
        }
        let asked = header(RETRY_AFTER).and_then(|seconds| seconds.parse::<u32>().ok()).unwrap_or(0);
        let error = match serde_json::from_slice::<Failure>(&self.body(response).await?) {
            Ok(Failure { kind: FailureKind::Unauthorized, .. }) => {
                Error::usage("it does not know the token in MRHOST_TOKEN").at(&self.server)
            }
            Ok(failure) if failure.kind == FailureKind::NotFound => return Err(Fault::Missing(self.error(failure))),
            Ok(failure) => self.error(failure),
            Err(_) => self.nonsense(format_args!("the status is {status}")),
        };
        let passes = [
            StatusCode::REQUEST_TIMEOUT,
            StatusCode::TOO_MANY_REQUESTS,
            StatusCode::BAD_GATEWAY,
            StatusCode::SERVICE_UNAVAILABLE,
            StatusCode::GATEWAY_TIMEOUT,
        ];
        Err(if passes.contains(&status) {
            Fault::Passing(error, Duration::from_secs(asked.into()))
        } else {
            error.into()
        })
    }

    /// The next bytes of an answer.
    pub async fn chunk(&self, response: &mut Response) -> Result<Option<bytes::Bytes>, Fault> {
        let chunk = tokio::time::timeout(SILENCE, response.chunk()).await.map_err(|_| self.broken("it went silent"))?;
        chunk.map_err(|error| self.broken(cause(&error)))
    }

    async fn body(&self, mut response: Response) -> Result<Vec<u8>, Fault> {
        let mut body = Vec::new();
        while let Some(chunk) = self.chunk(&mut response).await? {
            body.extend_from_slice(&chunk);
            if body.len() > MAX_ANSWER_BYTES {
                return Err(self.nonsense(format_args!("it is larger than {}", Size(MAX_ANSWER_BYTES as u64))).into());
            }
        }
        Ok(body)
    }

    /// What the server says went wrong, as a local run would say it.
    pub fn error(&self, failure: Failure) -> Error {
        failure.kind.because(self.server.lines(&failure.message)).into()
    }

    /// The error for an answer that mrhost's server would not give.
    pub fn nonsense(&self, why: impl ToString) -> Error {
        let why = self.server.line(&why.to_string());
        Error::new(ErrorKind::Internal, format!("{} gave an answer that is not mrhost's: {why}", self.server))
    }

    pub fn broken(&self, why: impl AsRef<str>) -> Fault {
        let message = format!("cannot reach {}: {}", self.server, self.server.line(why.as_ref()));
        Fault::Passing(Error::new(ErrorKind::Internal, message), Duration::ZERO)
    }
}

/// The innermost cause, such as `Connection refused`. The outer ones only name the layers.
fn cause(error: &reqwest::Error) -> String {
    let causes = std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source());
    causes.last().unwrap_or(error).to_string()
}
