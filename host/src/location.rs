//! Paths as users type them.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Error, Result, printable};

/// Which store a path is on.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Address {
    Local,
    /// A NameNode or a name service, or nothing for the configured default.
    Hdfs(String),
    /// A bucket.
    S3(String),
}

/// A path on a store. A remote one starts with `/` and is UTF-8.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    pub address: Address,
    /// Not a `PathBuf`, which is serialized only if it is UTF-8.
    path: OsString,
}

impl Location {
    pub fn new(address: Address, path: &Path) -> Self {
        Self { address, path: path.into() }
    }

    /// What `typed` names. Nothing is percent-decoded, and `?` and `#` are part of the path.
    pub fn parse(typed: &OsStr) -> Result<Self> {
        let bytes = typed.as_bytes();
        let (scheme, rest) = bytes.split_at(bytes.iter().take_while(|byte| byte.is_ascii_alphanumeric()).count());
        let scheme = String::from_utf8_lossy(scheme).to_ascii_lowercase();
        let refuse = |why: &str| Err(Error::usage(format!("{}: {why}", printable(bytes, 500))));
        let local = |path: &[u8]| Ok(Self { address: Address::Local, path: OsStr::from_bytes(path).into() });
        let rest = match rest.strip_prefix(b"://") {
            Some(rest) => rest,
            // Hadoop prints paths without a host with one slash.
            None if rest.starts_with(b":/") && ["file", "hdfs"].contains(&&*scheme) => &rest[1..],
            // An output would otherwise go to the local disk without a word.
            None if rest.starts_with(b":") && ["hdfs", "s3", "s3a"].contains(&&*scheme) => {
                let forms = "hdfs:///path, hdfs://host/path or s3://bucket/path";
                return Err(Error::usage(format!(
                    "{scheme}:…: a URL is {forms}; a local name like this needs ./ before it"
                )));
            }
            None => return local(bytes),
        };
        let (host, path) = rest.split_at(rest.iter().take_while(|byte| **byte != b'/').count());
        // What comes after the scheme is not repeated until it is known to hold no password.
        let refuse_unseen = |why: &str| Err(Error::usage(format!("{}://…: {why}", printable(&scheme, 20))));
        let port = host.iter().rposition(|byte| b":]".contains(byte)).map_or(&[][..], |at| &host[at + 1..]);
        let has_user = host.contains(&b'@') || !port.iter().all(u8::is_ascii_digit);
        let address: fn(String) -> Address = match &*scheme {
            "hdfs" if has_user => return refuse_unseen("it names a host and a port; HADOOP_USER_NAME names the user"),
            "s3" | "s3a" if has_user || host.contains(&b':') => {
                return refuse_unseen("it names only a bucket; AWS_ENDPOINT_URL and the keys go in the environment");
            }
            "s3" | "s3a" if host.is_empty() || !host.iter().all(|byte| is_in_bucket_name(*byte)) => {
                return refuse("it must start with a bucket's name, as in s3://bucket/in.txt");
            }
            "hdfs" => Address::Hdfs,
            "s3" | "s3a" => Address::S3,
            "file" if matches!(host, b"" | b"localhost") && !path.is_empty() => return local(path),
            "file" => return refuse("a file:// path starts at the root, as in file:///data/in.txt"),
            _ => return refuse_unseen("only local paths, file://, hdfs://, s3:// and s3a:// are supported"),
        };
        match (str::from_utf8(host), str::from_utf8(path)) {
            (Ok(host), Ok(path)) => Ok(Self { address: address(host.into()), path: normalized(path).into() }),
            _ => refuse("a URL must be UTF-8"),
        }
    }

    pub fn path(&self) -> &Path {
        self.path.as_ref()
    }

    /// Another path on the same store.
    pub fn with_path(&self, path: impl Into<PathBuf>) -> Self {
        Self { address: self.address.clone(), path: path.into().into() }
    }

    pub fn is_remote(&self) -> bool {
        self.address != Address::Local
    }

    /// What a user would type for it.
    pub fn name(&self) -> OsString {
        let mut name = OsString::from(match &self.address {
            Address::Local => String::new(),
            Address::Hdfs(host) => format!("hdfs://{host}"),
            Address::S3(bucket) => format!("s3://{bucket}"),
        });
        name.push(&self.path);
        name
    }

    /// Its name, for a message.
    pub fn shown(&self) -> String {
        printable(self.name().as_bytes(), 500)
    }
}

fn is_in_bucket_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b".-_".contains(&byte)
}

/// Resolves `//`, `.` and `..` by their text, as Hadoop does. A last slash stays.
fn normalized(path: &str) -> String {
    let mut names = Vec::new();
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." => _ = names.pop(),
            _ => names.push(name),
        }
    }
    format!("/{}{}", names.join("/"), if path.ends_with('/') && !names.is_empty() { "/" } else { "" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_taken_as_typed() {
        for (typed, name) in [
            ("hdfs://master:8020/in/a b%20#?.csv", "hdfs://master:8020/in/a b%20#?.csv"),
            ("HDFS://[::1]:8020//a/./b/../c/", "hdfs://[::1]:8020/a/c/"),
            ("hdfs://[::1]/a", "hdfs://[::1]/a"),
            ("hdfs:/in", "hdfs:///in"),
            ("s3a://bucket/天气@1:2", "s3://bucket/天气@1:2"),
            ("s3://bucket", "s3://bucket/"),
            ("file://localhost/a//b", "/a//b"),
            ("./s3:/bucket", "./s3:/bucket"),
        ] {
            assert_eq!(Location::parse(typed.as_ref()).unwrap().name(), name);
        }
    }

    #[test]
    fn a_url_that_lacks_a_slash_is_not_a_local_path() {
        for typed in ["hdfs:out", "s3:/bucket/out", "s3a:bucket"] {
            assert!(Location::parse(typed.as_ref()).is_err(), "{typed}");
        }
    }

    #[test]
    fn a_password_in_a_url_is_refused_and_not_repeated() {
        for typed in
            ["s3a://key:secret@bucket/a", "s3://key:sec/secret@b/a", "hdfs://me:secret@h/a", "ftp://a:secret@h"]
        {
            assert!(!Location::parse(typed.as_ref()).unwrap_err().to_string().contains("secret"), "{typed}");
        }
    }
}
