//! Records that cannot be read.

use encoding_rs::Encoding;

use crate::{Error, ErrorKind, Limit, Size};

/// What is wrong with one record. Only a [`ErrorKind::BadRecord`] can be skipped.
pub struct Fault {
    /// Where the record starts in its batch's text.
    pub at: usize,
    pub error: Error,
}

impl Fault {
    pub fn bad_record(at: usize, reason: impl std::fmt::Display) -> Self {
        Self { at, error: Error::new(ErrorKind::BadRecord, reason) }
    }

    pub(super) fn not_text(at: usize, transcoded: Option<&'static Encoding>) -> Self {
        let reason = match transcoded.map(Encoding::name) {
            None => "not valid UTF-8; name the file's encoding with --encoding, such as gbk or latin1".into(),
            Some(name) => format!("not valid {name}; --encoding covers every input without a byte order mark"),
        };
        Self::bad_record(at, reason)
    }

    pub(super) fn too_long(at: usize, max_record: usize) -> Self {
        Self { at, error: Limit::Record.hit(Size(max_record as u64)) }
    }

    /// A quote that is still open at the end of the file, or past the longest record.
    pub(super) fn unclosed_quote(at: usize, max_record: Option<usize>) -> Self {
        let error = match max_record {
            Some(max_record) => Self::too_long(at, max_record).error.at("a quote in this row may never be closed"),
            None => Error::new(ErrorKind::Input, "a quote in this row is never closed"),
        };
        Self { at, error }
    }
}
