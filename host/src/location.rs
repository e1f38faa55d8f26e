//! Paths as users type them.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::{Error, Result, printable};

/// The local path that `typed` names, with or without `file://`. Nothing is percent-decoded.
pub fn local_path(typed: &OsStr) -> Result<&Path> {
    let bytes = typed.as_bytes();
    let (scheme, rest) = bytes.split_at(bytes.iter().take_while(|byte| byte.is_ascii_alphanumeric()).count());
    let refuse = |why: &str| Err(Error::usage(format!("{}: {why}", printable(bytes, 500))));
    match rest.strip_prefix(b"://") {
        None => Ok(typed.as_ref()),
        Some(rest) if scheme.eq_ignore_ascii_case(b"file") => match rest.strip_prefix(b"localhost").unwrap_or(rest) {
            path @ [b'/', ..] => Ok(OsStr::from_bytes(path).as_ref()),
            _ => refuse("a file:// path starts at the root, as in file:///data/in.txt"),
        },
        Some(_) => refuse("only local paths and file:// are supported"),
    }
}
