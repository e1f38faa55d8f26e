//! Why a job did not finish.

use std::fmt::Display;
use std::io;

use serde::{Deserialize, Serialize};

/// A failure, with a message for the person who ran the job.
#[derive(Clone, Debug, thiserror::Error, Serialize, Deserialize)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    /// Whether the message already names the plugin at fault.
    blamed: bool,
    /// Whether a store failed to give an input's bytes, which says nothing about the bytes.
    unread: bool,
}

/// The result of the library's functions.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The command was wrong, and nothing ran.
    Usage,
    /// The job could not read more records than it may skip.
    BadRecord,
    /// An input could not be read, or is not in the form that the job needs.
    Input,
    /// The output or a spill could not be written or read back.
    Storage,
    /// A plugin returned an error.
    Job,
    /// A plugin panicked, exited or did something that WebAssembly forbids.
    Trap,
    /// A plugin broke a rule of the interface.
    Protocol,
    /// A limit was hit.
    Limit(Limit),
    /// The run was cancelled.
    Cancelled,
    /// Whoever read the output stopped reading.
    OutputClosed,
    /// A fault of the host itself.
    Internal,
}

/// The limits that can end a job; `docs/security.md` describes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Limit {
    Time,
    Stall,
    Fuel,
    GuestMemory,
    TotalGuestMemory,
    GuestStack,
    GuestHandles,
    Call,
    Output,
    Record,
    Disk,
    CompileTime,
    CompileMemory,
    Quota,
}

impl Limit {
    /// Its name, and the flag that changes it.
    fn name_and_flag(self) -> (&'static str, &'static str) {
        match self {
            Self::Time => ("time", "--timeout"),
            Self::Stall => ("time without progress", "--timeout"),
            Self::Fuel => ("fuel", "--fuel"),
            Self::GuestMemory => ("guest memory", "--guest-memory"),
            Self::TotalGuestMemory => ("total guest memory", "--total-guest-memory"),
            Self::GuestStack => ("guest stack", "--guest-stack"),
            Self::GuestHandles => ("guest handles", "--guest-handles"),
            Self::Call => ("bytes per host call", "--max-call"),
            Self::Output => ("output", "--max-output"),
            Self::Record => ("record size", "--max-record"),
            Self::Disk => ("free disk space", "--keep-free"),
            Self::CompileTime => ("compile time", "--compile-timeout"),
            Self::CompileMemory => ("compile memory", "--compile-memory"),
            Self::Quota => ("a tenant's use", "mrhost tenant set"),
        }
    }

    /// The error for hitting it while it is set to `value`.
    pub fn hit(self, value: impl Display) -> Error {
        let (name, flag) = self.name_and_flag();
        Error::new(ErrorKind::Limit(self), format!("hit the limit on {name} of {value}; {flag} changes it"))
    }
}

impl Error {
    /// An error of some kind.
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self { kind, message: message.to_string(), blamed: false, unread: false }
    }

    /// An error that refuses the command.
    pub fn usage(message: impl Display) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    pub(crate) fn protocol(message: impl Display) -> Self {
        Self::new(ErrorKind::Protocol, format!("broke the plugin interface: {message}"))
    }

    /// An I/O error met while `doing` something. One of ours that passed through a reader or a
    /// writer comes back as it was.
    pub fn io(kind: ErrorKind, doing: impl Display, error: io::Error) -> Self {
        error.downcast().unwrap_or_else(|error| Self::new(kind, format!("{doing}: {error}")))
    }

    /// A failure to get an input's bytes.
    pub(crate) fn unread(error: io::Error) -> Self {
        let new = |error| Self { unread: true, ..Self::new(ErrorKind::Input, format!("cannot read it: {error}")) };
        error.downcast().unwrap_or_else(new)
    }

    /// Whether the same work may succeed later, or on another machine.
    pub(crate) fn is_the_machines(&self) -> bool {
        self.unread || matches!(self.kind, ErrorKind::Storage | ErrorKind::Internal | ErrorKind::Limit(Limit::Disk))
    }

    /// An error met while writing to a stream, whose reader may simply have stopped.
    pub fn output(error: io::Error) -> Self {
        let kind = if error.kind() == io::ErrorKind::BrokenPipe { ErrorKind::OutputClosed } else { ErrorKind::Storage };
        Self::io(kind, "cannot write the output", error)
    }

    /// What kind of failure this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Says where it happened.
    #[must_use]
    pub fn at(self, place: impl Display) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }

    /// Names the plugin at fault. A combiner's error passes through the mapper that it ran under,
    /// so only the first name counts.
    pub(crate) fn blame(self, plugin: &str) -> Self {
        if self.blamed { self } else { Self { blamed: true, ..self.at(plugin) } }
    }

    /// Adds a line of detail.
    #[must_use]
    pub fn with_detail(self, detail: impl Display) -> Self {
        Self { message: format!("{}\n  {detail}", self.message), ..self }
    }

    /// The exit status of a command that ends with it.
    pub fn exit_status(&self) -> u8 {
        match self.kind {
            ErrorKind::OutputClosed => 0,
            ErrorKind::Usage => 2,
            ErrorKind::Limit(_) => 3,
            _ => 1,
        }
    }
}
