//! `mrhost run`.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::fd::AsFd;
use std::sync::Arc;

use clap::ArgMatches;
use clap::parser::ValueSource;
use mrhost::{Error, Job, Monitor, Output, Profile, Result, Run};

use crate::command::{Command, Components};
use crate::flags::RunFlags;
use crate::plugins::{Component, Loader, add_argument};
use crate::side_file::SideFile;
use crate::summary::{ReportFile, summarize};
use crate::terminal::Terminal;
use crate::watch::Watch;

/// The chain, with each flag given to the job named last before it.
fn chain(flags: &RunFlags, matches: &ArgMatches, loader: &Loader) -> Result<(Vec<Job>, Vec<Components>)> {
    let places = |flag| matches.indices_of(flag).into_iter().flatten();
    let owners = |flag| places(flag).map(move |place| places("then").filter(|&then| then < place).count());
    let load = |name: &OsString| Component::find(name).and_then(|found| Ok((loader.load(&found)?, found)));
    let (mut jobs, mut components) = (Vec::new(), Vec::new());
    for name in [&flags.job].into_iter().chain(&flags.then) {
        let (plugin, component) = load(name)?;
        jobs.push(Job::new(plugin));
        components.push(Components { plugin: component, combiner: None, reducer: None });
    }
    for (flag, names) in [("combiner", &flags.combiner), ("reducer", &flags.reducer)] {
        for (owner, name) in owners(flag).zip(names) {
            let (phase, source) = match flag {
                "combiner" => (&mut jobs[owner].combiner, &mut components[owner].combiner),
                _ => (&mut jobs[owner].reducer, &mut components[owner].reducer),
            };
            if phase.is_some() {
                return Err(Error::usage(format!("--{flag} is given twice for one job")));
            }
            (*phase, *source) = Some(load(name)?).unzip();
        }
    }
    owners("param").zip(&flags.param).try_for_each(|(owner, typed)| add_argument(&mut jobs[owner], typed))?;
    Ok((jobs, components))
}

/// Refuses wrong arguments, and says so if one is another job's.
fn check(jobs: &[Job]) -> Result<()> {
    let takes = |job: &Job, name: &str| job.plugins().any(|plugin| plugin.description().parameter(name).is_some());
    for job in jobs {
        if let Err(error) = job.check_arguments() {
            let stray = job.arguments.iter().find(|argument| !takes(job, &argument.name));
            let owner = stray.and_then(|stray| jobs.iter().find(|other| takes(other, &stray.name)));
            let hint = owner
                .map(|owner| format!("it is {}'s; a -p belongs to the job named last before it", owner.plugin.name()));
            return Err(hint.into_iter().fold(error, Error::with_detail));
        }
    }
    jobs.iter().try_for_each(Job::check)
}

fn command<'a>(flags: &RunFlags, matches: &ArgMatches, loader: &Loader, output: Output<'a>) -> Result<Command<'a>> {
    let (jobs, components) = chain(flags, matches, loader)?;
    // First, since a value without its -p would be refused only as a missing file.
    check(&jobs)?;
    let inputs = mrhost::list_inputs(&flags.inputs, &loader.monitor)?;
    let (reading, settings, form) = (flags.input.reading(), flags.settings(), flags.form());
    let run = Run { jobs, inputs, reading, settings, form, stop_after: flags.debug.stop_after };
    let has_reducers = matches.value_source("reducers") == Some(ValueSource::CommandLine);
    Ok(Command { run, components, output, has_reducers })
}

fn execute(flags: &RunFlags, matches: &ArgMatches, monitor: &Arc<Monitor>, terminal: &Terminal) -> Result<()> {
    // The standard library's own handle would look for line ends in all that is written.
    let stdout = File::from(io::stdout().as_fd().try_clone_to_owned().map_err(Error::output)?);
    let (mut plain, mut shared) = (&stdout, terminal.share(&stdout));
    let output = match flags.output.output.as_ref().filter(|path| path.as_os_str() != "-") {
        Some(path) => Output::Directory { path: path.clone(), overwrite: flags.output.overwrite },
        None if stdout.is_terminal() => Output::Terminal(&mut shared),
        None => Output::Stream(&mut plain),
    };
    let loader = Loader::new(Arc::clone(monitor))?;
    let command = command(flags, matches, &loader, output)?;
    terminal.ask_for_input(&flags.inputs);
    // The process is about to end, which frees the compiled code faster than dropping it would.
    std::mem::forget((loader, command.run.jobs.clone()));
    flags.executor.execute(command, monitor)
}

pub fn run(flags: &RunFlags, matches: &ArgMatches) -> Result<()> {
    let terminal = Terminal::new(!flags.quiet);
    let monitor = Arc::new(Monitor::new(flags.limits.resolve(), terminal.listener()));
    let report = flags.report.as_deref().map(ReportFile::new).transpose()?;
    let profile = flags.debug.profile.as_deref().map(|path| SideFile::new("profile", Profile::ROOT, path));
    let profile = profile.transpose()?.map(|file| (file, monitor.profile()));
    let watch = Watch::start(&monitor, &terminal, report)?;
    let outcome = execute(flags, matches, &monitor, &terminal);
    // A job that hits its timeout or is interrupted is the one most worth a profile.
    let outcome = outcome.and(profile.map_or(Ok(()), |(file, samples)| file.write(samples.to_string())));
    terminal.stop_progress();
    if outcome.is_ok() {
        summarize(&monitor.report(), flags.quiet);
    }
    watch.finish(outcome)
}
