//! Saying in one line what went wrong. The library's own text holds Java's stack traces and block tokens.

use std::io::{self, ErrorKind};

use hdfs_native::HdfsError;

use crate::printable;

const KINIT: &str = "get a ticket with kinit, and set HADOOP_CONF_DIR to the cluster's settings";

fn first_line(message: &str) -> String {
    printable(message.lines().next().unwrap_or_default().trim_end_matches(['.', ' ']), 300)
}

/// What an exception of the NameNode means, by its class.
fn exception(class: &str, message: &str, host: &str) -> (ErrorKind, String) {
    let said = first_line(message);
    let why = match class.rsplit(['.', '$']).next().unwrap_or(class) {
        "InvalidPathException" => return (ErrorKind::InvalidFilename, "HDFS allows no such name".into()),
        "ParentNotDirectoryException" => return (ErrorKind::NotADirectory, "a part of its path is a file".into()),
        "SafeModeException" => "the NameNode is in safe mode; wait, or see `hdfs dfsadmin -safemode get`".into(),
        "RetriableException" if message.contains("SafeModeException") => {
            return exception("SafeModeException", "", host);
        }
        "NSQuotaExceededException" | "DSQuotaExceededException" | "QuotaByStorageTypeExceededException" => {
            format!("{said}; free some, or have the quota raised")
        }
        "StandbyException" => format!("the NameNode at {host} is on standby; name its name service instead"),
        "AccessControlException" | "SaslException" | "InvalidToken" | "GSSException" => {
            format!("the NameNode at {host} wants Kerberos or a valid token; {KINIT}")
        }
        class => format!("the NameNode said: {said} ({})", printable(class, 100)),
    };
    (ErrorKind::Other, why)
}

/// Explains the failure of a call to the NameNode at `host`.
pub fn explain(error: &HdfsError, host: &str) -> io::Error {
    let host = &printable(host, 200);
    let other = |why: String| (ErrorKind::Other, why);
    let (kind, why) = match error {
        HdfsError::FileNotFound(_) => (ErrorKind::NotFound, "No such file or directory".into()),
        HdfsError::AlreadyExists(_) => (ErrorKind::AlreadyExists, "it exists".into()),
        HdfsError::PermissionDenied(message) if message.contains("is not a directory") => {
            exception("ParentNotDirectoryException", message, host)
        }
        HdfsError::PermissionDenied(message) => (
            ErrorKind::PermissionDenied,
            format!("{}; HADOOP_USER_NAME or the Kerberos ticket says who you are", first_line(message)),
        ),
        HdfsError::RPCError(class, message) | HdfsError::FatalRPCError(class, message) => {
            exception(class, message, host)
        }
        HdfsError::GSSAPIError(_, _, why) | HdfsError::SASLError(why) => {
            other(format!("Kerberos failed: {}; {KINIT}", first_line(why)))
        }
        HdfsError::NoSASLMechanism => exception("SaslException", "", host),
        HdfsError::IOError(error) => other(format!(
            "cannot reach the NameNode at {host}: {error}; check that it is running, and that this is the address of fs.defaultFS"
        )),
        HdfsError::UnsupportedFeature(_) => other("it is in an encryption zone, which is not supported".into()),
        error => other(first_line(&error.to_string())),
    };
    io::Error::new(kind, why)
}

/// Whether a transfer failed for want of a working DataNode, so that another try may go better.
pub fn is_of_data_node(error: &HdfsError) -> bool {
    use HdfsError::*;
    matches!(error, IOError(_) | DataTransferError(_) | ChecksumError | ErasureCodingError(_) | InvalidRPCResponse(_))
}

/// Whether the NameNode gives no next block because it has yet to hear of an earlier one.
pub fn is_too_soon(error: &HdfsError) -> bool {
    matches!(error, HdfsError::RPCError(class, _) if class.ends_with(".NotReplicatedYetException"))
}
