//! `mrhost run`.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::fd::AsFd;
use std::sync::Arc;

use clap::ArgMatches;
use mrhost::{Error, Monitor, Output, Result};

use crate::command::Command;
use crate::flags::RunFlags;
use crate::plugins::Loader;
use crate::profile;
use crate::summary::{ReportFile, summarize};
use crate::terminal::{self, Terminal};
use crate::watch::Watch;

fn execute(flags: &RunFlags, matches: &ArgMatches, monitor: &Arc<Monitor>, terminal: &Terminal) -> Result<()> {
    // The standard library's own handle would look for line ends in all that is written.
    let stdout = File::from(io::stdout().as_fd().try_clone_to_owned().map_err(Error::output)?);
    let (mut plain, mut shared) = (&stdout, terminal.share(&stdout));
    let output = match flags.output.output.as_ref().filter(|path| path.as_os_str() != "-") {
        Some(path) => Output::Directory { path: path.clone(), overwrite: flags.output.overwrite },
        None if stdout.is_terminal() => Output::Terminal(&mut shared),
        None => Output::Stream(&mut plain),
    };
    let loader = Loader::new(&flags.limits.resolve(), Arc::clone(monitor))?;
    let command = Command::new(flags, matches, &loader, output)?;
    if flags.inputs.is_empty() && io::stdin().is_terminal() {
        terminal.stop_progress();
        terminal::say("no input is named, so reading what you type; end it with Ctrl-D");
    }
    // The process is about to end, which frees the compiled code faster than dropping it would.
    std::mem::forget((loader, command.run.jobs.clone()));
    flags.executor.execute(command, monitor)
}

pub fn run(flags: &RunFlags, matches: &ArgMatches) -> Result<()> {
    let terminal = Terminal::new(!flags.quiet);
    let monitor = Arc::new(Monitor::new(flags.limits.resolve(), terminal.listener()));
    let report = flags.report.as_deref().map(ReportFile::new).transpose()?;
    let profile = flags.debug.profile.as_deref().map(|path| profile::check(path).map(|()| (path, monitor.profile())));
    let profile = profile.transpose()?;
    let watch = Watch::start(&monitor, &terminal, report)?;
    let outcome = execute(flags, matches, &monitor, &terminal);
    // A job that hits its timeout or is interrupted is the one most worth a profile.
    let outcome = outcome.and(profile.map_or(Ok(()), |(path, samples)| profile::write(path, samples)));
    terminal.stop_progress();
    if outcome.is_ok() {
        summarize(&monitor.report(), flags.quiet);
    }
    watch.finish(outcome)
}
