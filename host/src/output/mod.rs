//! Output: threads turn rows into chunks of bytes, which are written in the order of their tasks.

mod attempts;
mod directory;
mod double;
mod format;
mod parts;
mod queue;
mod receiver;
mod rows;
mod sink;
mod target;
#[cfg(test)]
mod tests;

use std::io::{self, Write};
use std::path::PathBuf;

pub use attempts::{Attempts, PartWriter, StagedPart};
pub use directory::OutputDirectory;
pub(crate) use format::Formatter;
pub use receiver::Receiver;
pub(crate) use rows::{RowWriter, Rows};
use serde::{Deserialize, Serialize};
pub use sink::part_name;
pub(crate) use sink::{Sink, open};

use crate::{Error, Result};

/// Where a run's rows go.
pub enum Output<'a> {
    /// The parts in turn.
    Stream(&'a mut (dyn Write + Send)),
    /// The same, with characters that could take over a terminal written as escapes.
    Terminal(&'a mut (dyn Write + Send)),
    /// The parts in turn, each as the file that a directory would hold.
    Parts(&'a mut dyn PartStream),
    /// A file for each part and `_SUCCESS`, which appears only once they are all there.
    Directory {
        /// The directory: a path, or a `file://`, `hdfs://` or `s3://` URL.
        path: PathBuf,
        /// Whether it may replace the output of an earlier job.
        overwrite: bool,
    },
}

/// Takes the files of an output in turn.
pub trait PartStream: Write + Send {
    /// Goes on to the file called `name`, such as `part-r-00000.gz`.
    fn begin_part(&mut self, name: &str) -> io::Result<()>;
}

/// How a row is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "command", derive(clap::ValueEnum, utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Format {
    /// Fields separated by a tab, as Hadoop writes them
    #[default]
    Text,
    /// For spreadsheets, with a header
    Csv,
    /// A JSON array of typed fields for each row, or an object with --header
    Jsonl,
}

/// How the output is compressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "command", derive(clap::ValueEnum, utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Compression {
    /// gzip
    #[cfg_attr(feature = "command", value(alias = "gzip"))]
    Gz,
    /// Zstandard
    #[cfg_attr(feature = "command", value(alias = "zstd"))]
    Zst,
}

/// What the output looks like.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Form {
    /// How a row is written.
    pub format: Format,
    /// What stands between fields, if not the format's own separator.
    pub separator: Option<String>,
    /// Whether the columns' names are written.
    pub header: bool,
    /// How the bytes are compressed.
    pub compression: Option<Compression>,
}

impl Form {
    pub(crate) fn check(&self, output: &Output<'_>) -> Result<()> {
        Err(Error::usage(match (self.format, self.separator.as_deref()) {
            _ if self.compression.is_some() && matches!(output, Output::Terminal(_)) => {
                "compressed output cannot go to a terminal; use -o, or redirect it"
            }
            (_, Some(separator)) if separator.is_empty() || separator.contains(['\n', '\r']) => {
                "--separator must be some text without a line end"
            }
            (Format::Csv, Some(separator)) if separator.len() > 1 || separator == "\"" => {
                "the --separator of csv is one ASCII character other than a quote"
            }
            (Format::Jsonl, Some(_)) => "jsonl has no --separator",
            _ => return Ok(()),
        }))
    }
}
