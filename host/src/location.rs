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
    let is_file = scheme.eq_ignore_ascii_case(b"file");
    match rest.strip_prefix(b"://") {
        // Hadoop prints local paths with one slash.
        None if is_file && rest.starts_with(b":/") => Ok(OsStr::from_bytes(&rest[1..]).as_ref()),
        None => Ok(typed.as_ref()),
        Some(rest) if is_file => match rest.strip_prefix(b"localhost").unwrap_or(rest) {
            path @ [b'/', ..] => Ok(OsStr::from_bytes(path).as_ref()),
            _ => refuse("a file:// path starts at the root, as in file:///data/in.txt"),
        },
        Some(_) => refuse("only local paths and file:// are supported"),
    }
}
