//! What a run did: a line for people, and a report for programs.

use std::path::Path;

use mrhost::{Counter, Error, ErrorKind, Report, Result, Size, StageReport};
use serde::Serialize;

use crate::side_file::SideFile;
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

/// The file of `--report`.
#[derive(Clone)]
pub struct ReportFile(SideFile);

impl ReportFile {
    pub fn new(path: &Path) -> Result<Self> {
        SideFile::new("report", "{\n  \"status\"", path).map(Self)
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
        self.0.write(json + "\n")
    }
}
