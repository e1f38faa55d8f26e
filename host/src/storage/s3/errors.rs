//! Saying in one line what went wrong. A server's answer may repeat the request, with its key and
//! its token, so only the answer's status and code are shown.

use std::error::Error as _;
use std::fmt::Display;
use std::io::{self, ErrorKind};

use object_store::client::HttpError;
use object_store::{Error, RetryError};

use crate::printable;
use crate::storage::changed;

pub fn no_such_key() -> io::Error {
    io::Error::new(ErrorKind::NotFound, "No such file or directory")
}

pub fn odd_key() -> io::Error {
    io::Error::other("it holds a key with an empty name, `.`, `..` or a control character, which is not supported")
}

pub fn unreachable(server: &str, why: impl Display) -> io::Error {
    let settings = "check AWS_ENDPOINT_URL, AWS_REGION and AWS_ACCESS_KEY_ID, and that it is running";
    io::Error::new(ErrorKind::NotConnected, format!("cannot reach {server}: {why}; {settings}"))
}

fn code(body: &str) -> Option<&str> {
    let code = body.split_once("<Code>")?.1.split_once("</Code>")?.0;
    code.bytes().all(|byte| byte.is_ascii_alphanumeric()).then_some(code)
}

fn refusal(status: u16, code: &str, bucket: &str, server: &str) -> io::Error {
    let said = if code.is_empty() { format!("status {status}") } else { printable(code, 60) };
    io::Error::other(match (status, code) {
        (_, "NoSuchBucket") => format!("{server} has no bucket called {bucket}"),
        (_, "NoSuchUpload") => return io::Error::new(ErrorKind::NotFound, "its upload was aborted by someone else"),
        (404, _) => return no_such_key(),
        (412 | 416, _) => return changed(),
        (_, "InvalidAccessKeyId" | "SignatureDoesNotMatch" | "InvalidToken" | "ExpiredToken") => format!(
            "{server} refused the credentials ({said}); check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN"
        ),
        (_, "AuthorizationHeaderMalformed") | (301, _) => "the bucket is in another region; set AWS_REGION".into(),
        (_, "RequestTimeTooSkewed") => "this machine's clock is wrong, so requests are refused".into(),
        (_, "InvalidObjectState") => "it is archived; restore it first".into(),
        (401 | 403, _) => {
            let why = format!("permission denied ({said}); these credentials need that right in the bucket {bucket}");
            return io::Error::new(ErrorKind::PermissionDenied, why);
        }
        (500.., _) => format!("{server} kept failing ({said})"),
        _ => format!("{server} refused the request ({said})"),
    })
}

pub fn explain(error: &Error, bucket: &str, server: &str) -> io::Error {
    let causes = || std::iter::successors(error.source(), |cause| (*cause).source());
    let answer = causes().find_map(|cause| cause.downcast_ref::<RetryError>());
    let root = || printable(causes().last().map_or_else(|| error.to_string(), ToString::to_string), 200);
    match (error, answer.map(|answer| (answer.status(), answer.body()))) {
        (Error::AlreadyExists { .. }, _) => io::Error::new(ErrorKind::AlreadyExists, "it exists"),
        (Error::InvalidPath { .. }, _) => odd_key(),
        (_, Some((Some(status), body))) => refusal(status.as_u16(), body.and_then(code).unwrap_or(""), bucket, server),
        _ if causes().any(|cause| cause.is::<HttpError>()) => unreachable(server, root()),
        // Amazon redirects to nowhere when the region is wrong.
        (_, Some(_)) => refusal(301, "", bucket, server),
        _ => io::Error::other(format!("{server} gave an answer that cannot be used: {}", root())),
    }
}
