//! Why a request or a job failed.

use std::fmt::Display;

use mrhost::{Error, ErrorKind, Limit};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Why a request or a job failed.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Failure {
    pub kind: FailureKind,
    /// For people. It may have several lines.
    pub message: String,
    /// The name of the quota that was hit, for the server's own log.
    #[serde(skip)]
    pub quota: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    /// The request was wrong, and nothing ran.
    Usage,
    /// The job could not read more records than it may skip.
    BadRecord,
    /// An input is not in the form that the job needs.
    Input,
    /// The server's disk failed or is full.
    Storage,
    /// A plugin returned an error.
    Job,
    /// A plugin panicked, exited or did something that WebAssembly forbids.
    Trap,
    /// A plugin broke a rule of the interface.
    Protocol,
    /// A limit of the sandbox was hit.
    Limit,
    /// A quota of the tenant was hit.
    Quota,
    /// Too many requests or queued jobs for now. Try again after `Retry-After`.
    Busy,
    Cancelled,
    /// The token is missing or wrong.
    Unauthorized,
    /// The tenant has no such object.
    NotFound,
    /// The object is in use, or the idempotency key was used for another request.
    Conflict,
    /// The server is stopping.
    Unavailable,
    /// A fault of the server.
    Internal,
}

impl FailureKind {
    pub fn because(self, message: impl Display) -> Failure {
        Failure { kind: self, message: message.to_string(), quota: None }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let kind = match error.kind() {
            ErrorKind::Usage => FailureKind::Usage,
            ErrorKind::BadRecord => FailureKind::BadRecord,
            ErrorKind::Input => FailureKind::Input,
            ErrorKind::Storage => FailureKind::Storage,
            ErrorKind::Job => FailureKind::Job,
            ErrorKind::Trap => FailureKind::Trap,
            ErrorKind::Protocol => FailureKind::Protocol,
            ErrorKind::Limit(Limit::Quota) => FailureKind::Quota,
            ErrorKind::Limit(_) => FailureKind::Limit,
            ErrorKind::Cancelled => FailureKind::Cancelled,
            _ => FailureKind::Internal,
        };
        kind.because(error)
    }
}

/// An error with the same message, and the exit status that a local run would have.
impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        let kind = match failure.kind {
            FailureKind::Usage | FailureKind::Unauthorized | FailureKind::NotFound | FailureKind::Conflict => {
                ErrorKind::Usage
            }
            FailureKind::BadRecord => ErrorKind::BadRecord,
            FailureKind::Input => ErrorKind::Input,
            FailureKind::Storage => ErrorKind::Storage,
            FailureKind::Job => ErrorKind::Job,
            FailureKind::Trap => ErrorKind::Trap,
            FailureKind::Protocol => ErrorKind::Protocol,
            FailureKind::Limit | FailureKind::Quota | FailureKind::Busy => ErrorKind::Limit(Limit::Quota),
            FailureKind::Cancelled => ErrorKind::Cancelled,
            FailureKind::Unavailable | FailureKind::Internal => ErrorKind::Internal,
        };
        Self::new(kind, failure.message)
    }
}
