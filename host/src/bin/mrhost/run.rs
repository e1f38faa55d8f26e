//! `mrhost run`.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::fd::AsFd;
use std::sync::Arc;

use clap::ArgMatches;
use mrhost::{Error, Job, Monitor, Output, Result, Run};

use crate::flags::RunFlags;
use crate::plugins::{Loader, add_argument};
use crate::profile;
use crate::summary::{ReportFile, summarize};
use crate::terminal::{self, Terminal};
use crate::watch::Watch;

/// The chain, with each flag given to the job named last before it.
fn jobs(flags: &RunFlags, matches: &ArgMatches, loader: &Loader) -> Result<Vec<Job>> {
    let places = |flag| matches.indices_of(flag).into_iter().flatten();
    let owners = |flag| places(flag).map(move |place| places("then").filter(|&then| then < place).count());
    let job = |name: &OsString| loader.plugin(name).map(Job::new);
    let mut jobs = [&flags.job].into_iter().chain(&flags.then).map(job).collect::<Result<Vec<_>>>()?;
    for (flag, names) in [("combiner", &flags.combiner), ("reducer", &flags.reducer)] {
        for (owner, name) in owners(flag).zip(names) {
            let phase = if flag == "combiner" { &mut jobs[owner].combiner } else { &mut jobs[owner].reducer };
            if phase.replace(loader.plugin(name)?).is_some() {
                return Err(Error::usage(format!("--{flag} is given twice for one job")));
            }
        }
    }
    owners("param").zip(&flags.param).try_for_each(|(owner, typed)| add_argument(&mut jobs[owner], typed))?;
    Ok(jobs)
}

fn execute(flags: &RunFlags, matches: &ArgMatches, monitor: &Arc<Monitor>, terminal: &Terminal) -> Result<()> {
    let loader = Loader::new(&flags.limits.resolve(), Arc::clone(monitor))?;
    let (jobs, inputs) = (jobs(flags, matches, &loader)?, mrhost::list_inputs(&flags.inputs, monitor)?);
    if flags.inputs.is_empty() && io::stdin().is_terminal() {
        terminal.stop_progress();
        terminal::say("no input is named, so reading what you type; end it with Ctrl-D");
    }
    // The standard library's own handle would look for line ends in all that is written.
    let stdout = File::from(io::stdout().as_fd().try_clone_to_owned().map_err(Error::output)?);
    let (mut plain, mut shared) = (&stdout, terminal.share(&stdout));
    let output = match flags.output.output.as_ref().filter(|path| path.as_os_str() != "-") {
        Some(path) => Output::Directory { path: path.clone(), overwrite: flags.output.overwrite },
        None if stdout.is_terminal() => Output::Terminal(&mut shared),
        None => Output::Stream(&mut plain),
    };
    // The process is about to end, which frees the compiled code faster than dropping it would.
    std::mem::forget((loader, jobs.clone()));
    let (reading, settings, form) = (flags.input.reading(), flags.settings(), flags.form());
    Run { jobs, inputs, reading, settings, form, stop_after: flags.debug.stop_after }.write_to(output, monitor)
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
