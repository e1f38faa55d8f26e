//! What a run did: a line for people, and a report for programs.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use mrhost::{Counter, Error, ErrorKind, Report, Result, Size, StageReport, printable};
use serde::Serialize;

use crate::terminal;

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// What a stage skipped or noticed.
fn remarks(stage: &StageReport) -> impl Iterator<Item = String> {
    let remarks = [
        (Counter::MissingValues, "missing value", " skipped"),
        (Counter::TitleRows, "row", " above the header skipped"),
        (Counter::RepeatedHeaders, "repeated header", " skipped"),
        (Counter::QuotedLineBreaks, "line break", " inside quotes"),
    ];
    let found = remarks.into_iter().filter(|(counter, ..)| stage.get(*counter) > 0);
    found.map(|(counter, noun, fate)| counted(stage.get(counter), noun) + fate)
}

/// Says in one line what a successful run did. A quiet one says only what it skipped.
pub fn summarize(report: &Report, quiet: bool) {
    let (Some(first), Some(last)) = (report.stages.first(), report.stages.last()) else { return };
    let (records, rows) =
        (counted(first.get(Counter::MapInput), "record"), counted(last.get(Counter::ReduceOutput), "row"));
    let totals = format!("{records} ({}) in, {rows} out, {:.2} s", Size(first.get(Counter::BytesRead)), report.seconds);
    let own = report
        .stages
        .iter()
        .flat_map(|stage| &stage.job_counters)
        .take(10)
        .map(|(name, count)| format!("{name}: {count}"));
    let items = (!quiet)
        .then_some(totals)
        .into_iter()
        .chain(report.stages.iter().flat_map(remarks))
        .chain(own.filter(|_| !quiet));
    let line = items.collect::<Vec<_>>().join("; ");
    if !line.is_empty() {
        terminal::say(line);
    }
}

#[derive(Serialize)]
struct Document<'a> {
    status: &'static str,
    exit_status: u8,
    error: Option<String>,
    #[serde(flatten)]
    report: &'a Report,
}

/// How every report starts.
const START: &[u8] = b"{\n  \"status\"";

/// The file of `--report`.
#[derive(Clone)]
pub struct ReportFile(PathBuf);

impl ReportFile {
    fn error(&self, kind: ErrorKind, error: io::Error) -> Error {
        Error::io(
            kind,
            format_args!("cannot write the report {}", printable(self.0.as_os_str().as_encoded_bytes(), 500)),
            error,
        )
    }

    /// Refuses a file that cannot be written, or that holds something other than a report: with
    /// its name forgotten, the flag would take an input for it.
    pub fn new(path: &Path) -> Result<Self> {
        let file = Self(path.into());
        let usable = || match path.metadata() {
            Ok(metadata) if metadata.is_file() => {
                let mut start = Vec::new();
                File::options().read(true).write(true).open(path)?.take(START.len() as u64).read_to_end(&mut start)?;
                if START.starts_with(&start) { Ok(()) } else { Err(io::Error::other("it exists and is not a report")) }
            }
            Ok(metadata) if metadata.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
            Ok(_) => Ok(()),
            // Creating it now would add it to a directory of inputs.
            Err(_) => tempfile::tempfile_in(std::path::absolute(path)?.parent().unwrap_or(path)).map(drop),
        };
        usable().map_err(|error| file.error(ErrorKind::Usage, error))?;
        Ok(file)
    }

    pub fn write(&self, report: &Report, outcome: &Result<()>) -> Result<()> {
        let error = outcome.as_ref().err().filter(|error| error.exit_status() != 0);
        let status = match error.map(Error::kind) {
            None => "succeeded",
            Some(ErrorKind::Usage) => "refused",
            Some(ErrorKind::Limit(_)) => "limit",
            Some(ErrorKind::Cancelled) => "cancelled",
            Some(_) => "failed",
        };
        let document = Document {
            status,
            exit_status: error.map_or(0, Error::exit_status),
            error: error.map(Error::to_string),
            report,
        };
        let json = serde_json::to_string_pretty(&document).expect("a report has only strings for keys");
        fs::write(&self.0, json + "\n").map_err(|error| self.error(ErrorKind::Storage, error))
    }
}
