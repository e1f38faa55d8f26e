//! One job of a chain: its plugins, fitted together and checked.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::guest::{Configured, Environment, Instance};
use crate::plan::{
    Combine, CsvColumn, Field, Fields, Folds, InputFormat, Kind, Partitioning, Plan, Reduce, keep_their_type,
};
use crate::report::{Counters, PhaseSeconds, StageReport};
use crate::shuffle::{Combining, Schema};
use crate::{Argument, Error, Monitor, ParameterKind, Plugin, Result, printable};

/// A mapper, perhaps with phases from other plugins, and their arguments.
#[derive(Clone)]
pub struct Job {
    /// The plugin that maps. It supplies the other phases too, unless they are given.
    pub plugin: Plugin,
    /// The plugin that combines.
    pub combiner: Option<Plugin>,
    /// The plugin that reduces. With one, the mapper's own combiner is not used.
    pub reducer: Option<Plugin>,
    /// Each plugin gets those that it has parameters for.
    pub arguments: Vec<Argument>,
}

impl Job {
    /// A job of one plugin, with its parameters at their defaults.
    pub fn new(plugin: Plugin) -> Self {
        Self { plugin, combiner: None, reducer: None, arguments: Vec::new() }
    }

    /// Gives a parameter a value.
    #[must_use]
    pub fn with(mut self, name: &str, value: impl Into<Vec<u8>>) -> Self {
        self.arguments.push(Argument::new(name, value));
        self
    }

    /// Its plugins.
    pub fn plugins(&self) -> impl Iterator<Item = &Plugin> {
        [Some(&self.plugin), self.combiner.as_ref(), self.reducer.as_ref()].into_iter().flatten()
    }

    /// Whether the parameter called `name` takes the contents of a file. Its plugins must agree, or
    /// one could turn a value meant for another into a file of the user's.
    pub fn takes_file(&self, name: &str) -> Result<bool> {
        let parameters = self.plugins().filter_map(|plugin| plugin.description().parameter(name));
        let mut answers = parameters.map(|parameter| parameter.kind == ParameterKind::File);
        let is_file = answers.next().unwrap_or(false);
        if answers.any(|other| other != is_file) {
            return Err(Error::usage("the job's plugins disagree on whether it names a file"));
        }
        Ok(is_file)
    }

    /// Refuses arguments that are unknown, missing or of the wrong kind.
    pub fn check(&self) -> Result<()> {
        self.check_arguments()?;
        let resolve =
            |plugin: &Plugin| plugin.description().resolve(&self.arguments).map_err(|error| error.at(plugin.name()));
        self.plugins().try_for_each(|plugin| resolve(plugin).map(drop))
    }

    /// Refuses an argument that none of its plugins has a parameter for.
    pub fn check_arguments(&self) -> Result<()> {
        let parameters = || self.plugins().flat_map(|plugin| &plugin.description().parameters);
        let Some(unknown) =
            self.arguments.iter().find(|given| parameters().all(|parameter| parameter.name != given.name))
        else {
            return Ok(());
        };
        let valid: Vec<_> = parameters().map(|parameter| parameter.usage()).collect();
        let valid = if valid.is_empty() { "it takes none".into() } else { format!("it takes {}", valid.join(", ")) };
        Err(Error::usage(format!("there is no parameter {}; {valid}", printable(&unknown.name, 100)))
            .at(self.plugin.name()))
    }
}

/// A phase that a job can stop after.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "command", derive(clap::ValueEnum, utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// The pairs as the mapper emits them
    Map,
    /// The pairs as the reducer would get them
    Combine,
}

/// A plugin that has seen its arguments.
struct Part {
    configured: Configured,
    plan: Plan,
}

impl Part {
    fn refuse<T>(&self, why: impl std::fmt::Display) -> Result<T> {
        Err(Error::usage(why).at(self.configured.plugin.name()))
    }

    /// Checks that it can read what `mapper` emits.
    fn fits(&self, mapper: &Self) -> Result<()> {
        let (given, taken) = (&mapper.plan, &self.plan);
        let fit = |given: &[Field], taken: &[Field]| {
            given.len() == taken.len()
                && given
                    .iter()
                    .zip(taken)
                    .all(|(given, taken)| given.kind == taken.kind && given.optional <= taken.optional)
        };
        if fit(&given.key, &taken.key) && fit(&given.value, &taken.value) {
            return Ok(());
        }
        let pair = |plan: &Plan| format!("keys of {} and values of {}", Fields(&plan.key), Fields(&plan.value));
        self.refuse(format!(
            "its types do not fit: it takes {}, but {} emits {}",
            pair(taken),
            mapper.configured.plugin.name(),
            pair(given)
        ))
    }

    fn folds(&self) -> Option<&Folds> {
        if let Combine::Folds(folds) = &self.plan.combine { Some(folds) } else { None }
    }
}

pub struct Stage {
    pub name: String,
    pub mapper: Configured,
    /// The instance that gave the mapper's plan, which is fresh enough for a first task.
    pub unused: Mutex<Option<Instance>>,
    pub combiner: Option<Configured>,
    pub reducer: Option<Configured>,
    /// The mapper's plan, which says how input is read.
    pub plan: Plan,
    pub schema: Schema,
    /// The fields that the mapper emits.
    pub pair: Vec<Field>,
    /// How many leading key fields are left out where pairs become rows.
    pub hidden: usize,
    pub columns: Vec<String>,
    pub verbatim: bool,
    /// The columns that later jobs read as numbers, where the whole chain has been planned.
    pub later_numbers: Vec<CsvColumn>,
    pub counters: Arc<Counters>,
    pub monitor: Arc<Monitor>,
}

/// What combines a job's pairs, and the folds that end its shuffle.
fn combining<'a>(
    given: Option<&'a Part>,
    own: Option<&'a Part>,
    last: &'a Part,
    enabled: bool,
) -> Result<(Combining, Option<Folds>, Option<&'a Part>)> {
    let folds = last.folds().cloned();
    let Some(combiner) = given.or(own.filter(|own| own.plan.combine == Combine::Combiner)) else {
        return Ok((if enabled && folds.is_some() { Combining::Folds } else { Combining::Nothing }, folds, None));
    };
    match &combiner.plan.combine {
        Combine::Nothing => combiner.refuse("it has no combiner"),
        Combine::Combiner if !combiner.configured.plugin.phases().combiner => {
            combiner.refuse("its plan has a combiner, which it does not export")
        }
        Combine::Folds(own) if !keep_their_type(own) => {
            combiner.refuse("only a sum, a minimum or a maximum can be a combiner")
        }
        _ if !last.plan.reduce.is_guest() && folds.is_none() => {
            last.refuse("a combiner needs a reducer after it, and this job has none")
        }
        _ if folds
            .as_ref()
            .is_some_and(|folds| !keep_their_type(folds) || combiner.folds().is_some_and(|own| own != folds)) =>
        {
            last.refuse("its fold needs the values as they were mapped, so that combiner cannot come before it")
        }
        _ if !enabled => Ok((Combining::Nothing, folds, None)),
        Combine::Folds(own) => Ok((Combining::Folds, Some(own.clone()), None)),
        Combine::Combiner => Ok((Combining::Guest, folds, Some(combiner))),
    }
}

impl Stage {
    /// Configures a job's plugins, and refuses it unless they fit.
    pub fn new(job: &Job, environment: Environment, parts: u32, combine: bool) -> Result<Self> {
        job.check_arguments()?;
        let configure = |plugin: &Plugin| {
            let configured = Configured::new(plugin, &job.arguments, &environment)?;
            configured.instantiate().map(|(instance, plan)| (Part { configured, plan }, instance))
        };
        let other = |plugin: &Option<Plugin>| plugin.as_ref().map(|plugin| Ok(configure(plugin)?.0)).transpose();
        let (mapper, instance) = configure(&job.plugin)?;
        let (combiner, reducer) = (other(&job.combiner)?, other(&job.reducer)?);
        let last = reducer.as_ref().unwrap_or(&mapper);
        if !job.plugin.phases().mapper {
            return mapper.refuse("it has no mapper; give it to --combiner or --reducer");
        } else if last.plan.reduce.is_guest() && !last.configured.plugin.phases().reducer {
            return last.refuse("it has no reducer; name one with --reducer");
        } else if reducer.is_some() && last.plan.reduce == Reduce::Skip {
            return last.refuse("it has no reducer");
        }
        combiner.iter().chain(&reducer).try_for_each(|part| part.fits(&mapper))?;
        // What a combiner gives back, the reducer must be able to read.
        combiner.iter().filter(|part| part.plan.value != mapper.plan.value).try_for_each(|part| mapper.fits(part))?;
        let (combining, folds, guest_combiner) =
            combining(combiner.as_ref(), reducer.is_none().then_some(&mapper), last, combine)?;
        let direct =
            |(field, other): (&Field, &Field)| Field { descending: field.descending || other.descending, ..*field };
        let schema = Schema {
            key: mapper.plan.key.iter().zip(&last.plan.key).map(direct).collect(),
            value: mapper.plan.value.clone(),
            group_fields: last.plan.group_by.or(mapper.plan.group_by).unwrap_or(mapper.plan.key.len()),
            partitioning: match (mapper.plan.partitioning, last.plan.partitioning) {
                (Partitioning::Hash, Partitioning::TotalOrder) => Partitioning::TotalOrder,
                (partitioning, _) => partitioning,
            },
            parts,
            combining,
            folds,
            reduce: last.plan.reduce,
        };
        if schema.reduce == Reduce::Stateful && schema.partitioning == Partitioning::TotalOrder && parts > 1 {
            return last.refuse(
                "where ordered parts end varies from run to run, so with --reducers their reducer must be stateless",
            );
        }
        let part = (schema.partitioning == Partitioning::Custom).then_some(Field::new(Kind::Integer));
        Ok(Self {
            name: job.plugin.name().into(),
            combiner: guest_combiner.map(|part| part.configured.clone()),
            reducer: schema.reduce.is_guest().then(|| last.configured.clone()),
            pair: mapper.plan.key.iter().chain(&mapper.plan.value).copied().chain(part).collect(),
            hidden: last.plan.hidden,
            columns: last.plan.columns.clone(),
            verbatim: last.plan.verbatim,
            later_numbers: Vec::new(),
            schema,
            counters: environment.counters,
            monitor: environment.monitor,
            mapper: mapper.configured,
            unused: Mutex::new(Some(instance)),
            plan: mapper.plan,
        })
    }

    /// The mapper's instance that has had no task, for the first caller.
    pub fn take_unused(&self) -> Option<Instance> {
        self.unused.lock().take()
    }

    /// A job that passes lines on, as `top` does, keeps the columns of the job before it. Says whether it is one.
    pub fn inherit(&mut self, columns: &[String]) -> bool {
        let passes_lines = self.verbatim && matches!(self.plan.input, InputFormat::Lines | InputFormat::ByteLines);
        if passes_lines && !columns.is_empty() {
            self.columns = columns.into();
        }
        passes_lines
    }

    /// Starts the progress of a phase that will go through `total` bytes.
    pub fn start_phase(&self, phase: &str, total: Option<u64>) {
        self.monitor.start_phase(format!("{}: {phase}", self.name), total);
    }

    pub fn start_mapping(&self, input_bytes: Option<u64>) {
        // Each stage of a chain may write as much as the limit allows.
        self.monitor.usage.output.store(0, Relaxed);
        self.start_phase("map", input_bytes);
    }

    pub fn report(&self, seconds: PhaseSeconds) -> StageReport {
        StageReport { columns: self.columns.clone(), ..self.counters.report(&self.name, seconds) }
    }

    /// Makes the pairs that leave `phase` the rows, with all their fields.
    pub fn stop_after(&mut self, phase: Phase) {
        if phase == Phase::Map {
            (self.schema.reduce, self.schema.combining) = (Reduce::Skip, Combining::Nothing);
            (self.schema.folds, self.combiner) = (None, None);
        } else if self.schema.reduce != Reduce::Skip {
            self.schema.reduce = Reduce::Identity;
        }
        (self.reducer, self.hidden, self.columns, self.verbatim) = (None, 0, Vec::new(), false);
    }
}
