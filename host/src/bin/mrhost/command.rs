//! A `mrhost run` that is ready to be carried out, here or elsewhere.

use std::ffi::OsString;

use clap::ArgMatches;
use clap::parser::ValueSource;
use mrhost::{Error, Job, Limits, Output, Result, Run};

use crate::flags::RunFlags;
use crate::plugins::{Component, Loader, add_argument};

/// What every executor is given. Its plugins have been loaded, and its inputs listed.
pub struct Command<'a> {
    pub run: Run,
    /// What each of the run's jobs was loaded from.
    pub components: Vec<Components>,
    pub output: Output<'a>,
    pub limits: Limits,
    /// Whether the number of parts was asked for.
    pub has_reducers: bool,
}

/// The components of one [`Job`].
pub struct Components {
    pub plugin: Component,
    pub combiner: Option<Component>,
    pub reducer: Option<Component>,
}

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

impl<'a> Command<'a> {
    pub fn new(flags: &RunFlags, matches: &ArgMatches, loader: &Loader, output: Output<'a>) -> Result<Self> {
        let (jobs, components) = chain(flags, matches, loader)?;
        let inputs = mrhost::list_inputs(&flags.inputs, &loader.monitor)?;
        let (reading, settings, form) = (flags.input.reading(), flags.settings(), flags.form());
        let run = Run { jobs, inputs, reading, settings, form, stop_after: flags.debug.stop_after };
        let has_reducers = matches.value_source("reducers") == Some(ValueSource::CommandLine);
        Ok(Self { run, components, output, limits: flags.limits.resolve(), has_reducers })
    }
}
