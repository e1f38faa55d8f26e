//! Command lines that are not quite right, and whose meaning is plain.

use std::ffi::OsString;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use mrhost::{Error, Result, printable};

/// Refuses a job's name in the place of `run`, and says what to type.
pub fn check_subcommand(typed: Option<OsString>) -> Result<()> {
    let name = typed.unwrap_or_default();
    let name = name.to_string_lossy();
    if mrhost::bundled(&name).is_some() || name.ends_with(".wasm") {
        let name = printable(name.as_bytes(), 500);
        return Err(Error::usage(format!("{name} is a job, not a command; type `mrhost run {name}`")));
    }
    Ok(())
}

/// The job in `mrhost run JOB --help`.
pub fn job_to_explain() -> Option<OsString> {
    let [_, command, job, flag] = std::env::args_os().collect::<Vec<_>>().try_into().ok()?;
    (command == "run" && !job.as_encoded_bytes().starts_with(b"-") && (flag == "--help" || flag == "-h")).then_some(job)
}

/// An unknown flag of a command that takes a job is more likely its parameter than the name of a file.
pub fn advise(mut error: clap::Error) -> clap::Error {
    let takes_job =
        std::env::args_os().nth(1).is_some_and(|name| ["run", "check", "inspect"].iter().any(|own| name == *own));
    if takes_job && error.kind() == ErrorKind::UnknownArgument {
        let tip = "a job's parameter is written -p NAME=VALUE, and `mrhost inspect JOB` lists them";
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    error
}
