//! A whole run: a chain of jobs from inputs to an output.

use std::sync::Arc;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use crate::check::Passes;
use crate::disk::{TempFile, TempSpace};
use crate::guest::{Environment, InputFile};
use crate::input::{Input, Rules, Splits, check_columns};
use crate::map::MapPhase;
use crate::output::{self, Compression, Form, Formatter, Output, Rows, Sink};
use crate::plan::{InputFormat, Reduce};
use crate::report::{Counters, PhaseSeconds};
use crate::shuffle::{Budget, Combining, Merge, Shuffle};
use crate::stage::{Job, Stage};
use crate::{Error, Monitor, Reading, Result, Settings, reduce, threads};

/// What to run, and on what.
pub struct Run {
    /// The jobs. Each after the first reads the result of the one before it.
    pub jobs: Vec<Job>,
    /// What the first job reads.
    pub inputs: Vec<Input>,
    /// How that is read.
    pub reading: Reading,
    /// How the jobs run.
    pub settings: Settings,
    /// What the last job's output looks like.
    pub form: Form,
    /// Ends the last job early, with its pairs as the rows.
    pub stop_after: Option<Phase>,
}

/// A phase that a job can stop after.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize)]
pub enum Phase {
    /// The pairs as the mapper emits them
    Map,
    /// The pairs as the reducer would get them
    Combine,
}

/// What a check does to a run that no setting does.
#[derive(Clone, Copy, Default)]
pub(crate) struct Trial {
    /// Whether each task gets a fresh instance even if the job is reusable.
    pub fresh: bool,
    /// How the job's own combiner is called, in place of whenever the shuffle sees fit.
    pub passes: Option<Passes>,
}

/// Where a stage's rows go.
struct Destination<'a> {
    sink: &'a mut dyn Sink,
    formatter: &'a dyn Fn(&Stage) -> Formatter,
    compression: Option<Compression>,
}

/// What the stages of one run share.
struct Chain<'a> {
    run: &'a Run,
    trial: Trial,
    budget: Budget,
    temp: Arc<TempSpace>,
    monitor: &'a Arc<Monitor>,
}

impl Run {
    /// One job on some inputs, with every setting at its default.
    pub fn new(job: Job, inputs: impl IntoIterator<Item = Input>) -> Self {
        let (reading, settings, form) = Default::default();
        Self { jobs: vec![job], inputs: inputs.into_iter().collect(), reading, settings, form, stop_after: None }
    }

    /// Runs the jobs on threads of their own, and waits for them. `monitor` has the report,
    /// whether they succeed or not.
    pub fn write_to(self, output: Output<'_>, monitor: &Arc<Monitor>) -> Result<()> {
        self.try_out(Trial::default(), output, monitor)
    }

    pub(crate) fn try_out(self, trial: Trial, output: Output<'_>, monitor: &Arc<Monitor>) -> Result<()> {
        self.settings.check()?;
        self.reading.check()?;
        self.form.check(&output)?;
        let memory = self.settings.memory_bytes();
        let budget = Budget::new(memory, self.settings.thread_count(memory));
        let dir = self.settings.temp_dir.clone().unwrap_or_else(std::env::temp_dir);
        let chain = Chain {
            run: &self,
            trial,
            budget,
            temp: Arc::new(TempSpace { dir, keep_free: monitor.limits.keep_free }),
            monitor,
        };
        let written = threads::pool(budget.threads, &monitor.limits)?.install(|| chain.run(output));
        // Ctrl-C also ends the command that pipes the input in. The main thread handles signals, so
        // only there is it sure to have been noticed before such an input is taken for whole.
        written.and_then(|mut sink| monitor.check().and_then(|()| sink.commit())).map_err(|error| monitor.halt(error))
    }
}

impl Chain<'_> {
    fn intermediate_name(&self, stage: usize) -> String {
        format!("the output of {}", self.run.jobs[stage].plugin.name())
    }

    /// Configures a job. `other_columns` has an item for each input, or none.
    fn stage(&self, number: usize, other_columns: Vec<Option<Vec<String>>>, counters: Arc<Counters>) -> Result<Stage> {
        let Run { jobs, inputs, settings, .. } = self.run;
        let names = match number.checked_sub(1) {
            None => inputs.iter().map(|input| (input.name.clone(), input.argument)).collect(),
            Some(before) => vec![(self.intermediate_name(before), 0)],
        };
        let mut other_columns = other_columns.into_iter();
        let files = names.into_iter().map(|(name, argument)| InputFile {
            name,
            argument,
            other_columns: other_columns.next().flatten(),
        });
        let parts = if number + 1 == jobs.len() { settings.reducers } else { 1 };
        let environment = Environment { monitor: Arc::clone(self.monitor), counters, inputs: files.collect() };
        let mut stage = Stage::new(&jobs[number], environment, parts, settings.combine)?;
        if let Some(phase) = self.run.stop_after.filter(|_| number + 1 == jobs.len()) {
            stage.stop_after(phase);
        }
        stage.plan.reusable &= !self.trial.fresh;
        if self.trial.passes.is_some() {
            stage.schema.combining = Combining::Nothing;
        }
        Ok(stage)
    }

    /// Writes all of the output, which is then yet to be committed.
    fn run<'o>(&self, output: Output<'o>) -> Result<Box<dyn Sink + 'o>> {
        let Run { jobs, inputs, form, .. } = self.run;
        let stages =
            (0..jobs.len()).map(|number| self.stage(number, Vec::new(), Arc::default())).collect::<Result<Vec<_>>>()?;
        let last = stages.last().ok_or_else(|| Error::usage("there is no job to run"))?;
        for (number, [stage, next]) in stages.array_windows().enumerate() {
            // A job that takes all of its input's columns knows its own only once it has read the headers.
            let is_known =
                !stage.columns.is_empty() && !matches!(&stage.plan.input, InputFormat::Csv(csv) if csv.others);
            if is_known && let InputFormat::Csv(csv) = &next.plan.input {
                check_columns(&stage.columns, csv).map_err(|error| error.at(self.intermediate_name(number)))?;
            }
        }
        let mut sink =
            output::open(output, last.schema.reduce == Reduce::Skip, form.compression, inputs, self.monitor)?;
        // A job with no input still gets one task.
        let mut own_input = inputs.is_empty().then(|| [Input::bytes("no input", [])]);
        for (number, stage) in stages.iter().enumerate() {
            let inputs = own_input.as_ref().map_or(&inputs[..], |input| input);
            let Some(next) = stages.get(number + 1) else {
                let formatter = &|stage: &Stage| Formatter::new(form, &stage.columns, stage.verbatim);
                self.run_stage(
                    number,
                    stage,
                    inputs,
                    Destination { sink: &mut *sink, formatter, compression: form.compression },
                )?;
                break;
            };
            let formatter = &|stage: &Stage| match &next.plan.input {
                InputFormat::Csv(csv) => Formatter::for_next_job(&stage.columns, !csv.by_position()),
                _ => Formatter::new(&Form::default(), &stage.columns, stage.verbatim),
            };
            let mut file = TempFile::new(&self.temp);
            self.run_stage(number, stage, inputs, Destination { sink: &mut file, formatter, compression: None })?;
            own_input = Some([Input::intermediate(self.intermediate_name(number), file.contents())]);
        }
        Ok(sink)
    }

    fn run_stage(&self, number: usize, stage: &Stage, inputs: &[Input], destination: Destination<'_>) -> Result<()> {
        let Run { reading, settings, .. } = self.run;
        let split_size = settings.split_size.unwrap_or_else(|| Rules::default_split_size(inputs));
        let rules = Rules::new(&stage.plan, reading, split_size, &stage.counters, self.monitor).within(&self.budget);
        let splits = Splits::new(inputs, &rules);
        let informed = match &stage.plan.input {
            InputFormat::Csv(csv) if csv.others => {
                Some(self.stage(number, splits.other_columns(csv.named.len())?, Arc::clone(&stage.counters))?)
            }
            _ => None,
        };
        if informed.as_ref().is_some_and(|informed| {
            informed.plan.input != stage.plan.input
                || (informed.schema.reduce == Reduce::Skip) != (stage.schema.reduce == Reduce::Skip)
        }) {
            return Err(Error::protocol("it changed its input, or whether it reduces, once it had seen the headers")
                .blame(&stage.name));
        }
        let stage = informed.as_ref().unwrap_or(stage);
        let mut seconds = PhaseSeconds::default();
        let map = MapPhase { stage, inputs, splits: &splits, skip_bad: settings.skip_bad, monitor: self.monitor };
        let outcome = self.run_phases(map, destination, &mut seconds);
        self.monitor.add_stage(stage.counters.report(&stage.name, seconds));
        outcome
    }

    fn run_phases(&self, map: MapPhase<'_>, destination: Destination<'_>, seconds: &mut PhaseSeconds) -> Result<()> {
        let (stage, monitor, input_bytes) = (map.stage, self.monitor, map.inputs.iter().map(Input::size).sum());
        let formatter = (destination.formatter)(stage);
        let rows = Rows::new(
            destination.sink,
            &formatter,
            destination.compression,
            self.budget.pending_output,
            &stage.counters,
            monitor,
        );
        let phase = |name: &str, total: Option<u64>| monitor.start_phase(format!("{}: {name}", stage.name), total);
        phase("map", input_bytes);
        if stage.schema.reduce == Reduce::Skip {
            timed(&mut seconds.map, || map.into_output(&rows))?;
        } else {
            let shuffle = Shuffle::new(&stage.schema, self.budget, &self.temp, &stage.counters, monitor);
            timed(&mut seconds.map, || match self.trial.passes {
                None => map.into_shuffle(&shuffle),
                Some(passes) => passes.map_into(map, &shuffle, self.budget, &self.temp),
            })?;
            phase("merge", None);
            let runs = timed(&mut seconds.merge, || shuffle.take_runs())?;
            phase("reduce", Some(runs.weight()));
            timed(&mut seconds.reduce, || {
                reduce::reduce(stage, &Merge::new(&shuffle, &runs)?, &rows, &self.temp, monitor)
            })?;
        }
        rows.finish(stage.schema.parts)
    }
}

fn timed<T>(seconds: &mut f64, work: impl FnOnce() -> T) -> T {
    let started = Instant::now();
    let result = work();
    *seconds = started.elapsed().as_secs_f64();
    result
}
