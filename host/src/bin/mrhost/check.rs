//! `mrhost check`.

use std::collections::HashSet;
use std::ffi::OsString;
use std::io::{self, Write};
use std::sync::Arc;

use clap::{Args, ValueHint};
use mrhost::check::{Check, Difference, Variation, Verdict};
use mrhost::{Error, ErrorKind, Job, Monitor, Result, printable};

use crate::flags::{InputFlags, LimitFlags};
use crate::plugins::{Loader, add_argument};
use crate::terminal::Terminal;

/// The most records, and the most rows of a result, that are shown.
const SHOWN: usize = 20;

#[derive(Args)]
#[command(
    after_help = "Exit status: 0 the results agree, or differ only in rounding; 1 they differ, or the job failed."
)]
pub struct CheckFlags {
    /// A component file, or a bundled job's name
    #[arg(value_hint = ValueHint::FilePath)]
    job: OsString,
    /// Files, directories, globs, or -, of at most 32M in all [default: standard input]
    #[arg(value_name = "INPUT", value_hint = ValueHint::AnyPath)]
    inputs: Vec<OsString>,
    /// A parameter of the job
    #[arg(short, long, value_name = "NAME=VALUE")]
    param: Vec<OsString>,
    /// Take the combiner from another component
    #[arg(long, value_name = "FILE")]
    combiner: Option<OsString>,
    /// Take the reducer from another component
    #[arg(long, value_name = "FILE")]
    reducer: Option<OsString>,
    #[command(flatten)]
    input: InputFlags,
    #[command(flatten)]
    limits: LimitFlags,
}

fn indented(lines: Vec<String>, if_none: &str) -> String {
    let more = (lines.len() > SHOWN).then(|| format!("and {} more", lines.len() - SHOWN));
    let none = lines.is_empty().then(|| if_none.into());
    lines.into_iter().take(SHOWN).chain(more).chain(none).map(|line| format!("  {line}\n")).collect()
}

/// A line without its end, and with its tabs.
fn shown(line: &[u8]) -> String {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    let fields = line.strip_suffix(b"\r").unwrap_or(line).splitn(50, |&byte| byte == b'\t');
    fields.map(|field| printable(field, 200)).collect::<Vec<_>>().join("\t")
}

/// A result's rows, or of a long one those that `other` lacks.
fn rows(result: &[u8], other: &[u8]) -> String {
    let split = |text| <[u8]>::split_inclusive(text, |&byte| byte == b'\n');
    let (other, all) = (split(other).collect::<HashSet<_>>(), split(result).count());
    let own: Vec<_> = split(result).filter(|row| !other.contains(row)).map(shown).collect();
    if all > SHOWN && (1..all).contains(&own.len()) {
        format!("{}  and {} rows that both have\n", indented(own.clone(), ""), all - own.len())
    } else {
        indented(split(result).map(shown).collect(), "no rows")
    }
}

fn describe(difference: &Difference) -> String {
    let Difference { records, plain, variation, varied, cause } = difference;
    let place = |file, line| format!("{}:{line}", printable(file, 500));
    let records = records.iter().map(|record| format!("{}: {}", place(&record.file, record.line), shown(&record.text)));
    let plainly =
        if matches!(variation, Variation::Tasks { .. }) { "with each file as one task" } else { "with no combiner" };
    let (plain, varied) = match varied {
        Ok(varied) => (rows(plain, varied), rows(varied, plain)),
        Err(error) => (rows(plain, b""), format!("  it fails: {error}\n")),
    };
    let records = indented(records.collect(), "no records");
    format!(
        "the input:\n{records}the result {plainly}:\n{plain}the result {variation}:\n{varied}likely cause: {cause}\n"
    )
}

pub fn check(flags: &CheckFlags) -> Result<()> {
    let terminal = Terminal::new(false);
    let monitor = Arc::new(Monitor::new(flags.limits.resolve(), terminal.listener()));
    let loader = Loader::new(Arc::clone(&monitor))?;
    let phase = |name: &Option<OsString>| name.as_ref().map(|name| loader.plugin(name)).transpose();
    let mut job = Job::new(loader.plugin(&flags.job)?);
    (job.combiner, job.reducer) = (phase(&flags.combiner)?, phase(&flags.reducer)?);
    flags.param.iter().try_for_each(|typed| add_argument(&mut job, typed))?;
    let (name, inputs) = (job.plugin.name().to_owned(), mrhost::list_inputs(&flags.inputs, &monitor)?);
    terminal.ask_for_input(&flags.inputs);
    let check = Check { job, inputs, reading: flags.input.reading(), skip_bad: flags.input.skip_bad };
    let (text, outcome) = match check.run(&monitor)? {
        Verdict::Same { records: 0, .. } => {
            return Err(Error::usage("the input is empty, so there is nothing to check"));
        }
        Verdict::Same { records, ways } => {
            let noun = if records == 1 { "record" } else { "records" };
            (format!("ok: {records} {noun}, run in {ways} ways, gave one result\n"), Ok(()))
        }
        Verdict::Rounding(difference) => {
            (format!("ok, but for the rounding of floats\n{}", describe(&difference)), Ok(()))
        }
        Verdict::Differs(difference) => {
            (describe(&difference), Err(Error::new(ErrorKind::Job, "its result depends on how it is run").at(name)))
        }
    };
    let written = io::stdout().write_all(text.as_bytes()).map_err(Error::output);
    outcome.and(written)
}
