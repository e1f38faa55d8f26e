//! A whole run in one process.

use std::sync::Arc;
use std::time::Instant;

use crate::chain::{Chain, RowForm, Run, Trial};
use crate::disk::TempFile;
use crate::input::{Input, Splits};
use crate::map::MapPhase;
use crate::output::{self, Output, Rows, Sink};
use crate::plan::Reduce;
use crate::report::PhaseSeconds;
use crate::shuffle::{Merge, Shuffle};
use crate::stage::{Job, Stage};
use crate::{Monitor, Result, memory, reduce};

impl Run {
    /// One job on some inputs, with every setting at its default.
    pub fn new(job: Job, inputs: impl IntoIterator<Item = Input>) -> Self {
        let (reading, settings, form) = Default::default();
        Self { jobs: vec![job], inputs: inputs.into_iter().collect(), reading, settings, form, stop_after: None }
    }

    /// Refuses wrong settings and arguments, as running would, without calling a plugin or reading input.
    pub fn check(&self, output: &Output<'_>) -> Result<()> {
        self.settings.check()?;
        self.reading.check()?;
        self.form.check(output)?;
        self.jobs.iter().try_for_each(Job::check)
    }

    /// Checks it, and makes sure of an input, since a job with none still gets one task.
    pub(crate) fn prepare(&mut self, output: &Output<'_>) -> Result<()> {
        if self.inputs.is_empty() {
            self.inputs.push(Input::bytes("no input", []));
        }
        self.check(output)
    }

    /// Runs the jobs on threads of their own, and waits for them. `monitor` has the report,
    /// whether they succeed or not.
    pub fn write_to(self, output: Output<'_>, monitor: &Arc<Monitor>) -> Result<()> {
        self.try_out(Trial::default(), output, monitor)
    }

    pub(crate) fn try_out(mut self, trial: Trial, output: Output<'_>, monitor: &Arc<Monitor>) -> Result<()> {
        self.prepare(&output)?;
        let chain = Chain::new(&self, trial, monitor);
        let written = chain.on_threads(|| chain.run(output));
        // Ctrl-C also ends the command that pipes the input in. The main thread handles signals, so
        // only there is it sure to have been noticed before such an input is taken for whole.
        written.and_then(|mut sink| monitor.check().and_then(|()| sink.commit())).map_err(|error| monitor.halt(error))
    }
}

impl Chain<'_> {
    /// Writes all of the output, which is then yet to be committed.
    fn run<'o>(&self, output: Output<'o>) -> Result<Box<dyn Sink + 'o>> {
        let (Run { inputs, form, .. }, stages) = (self.run, self.stages()?);
        let map_only = stages[stages.len() - 1].schema.reduce == Reduce::Skip;
        let mut sink = output::open(output, map_only, form.compression, inputs, self.monitor)?;
        let mut own_input: Option<[Input; 1]> = None;
        let (mut stages, mut columns) = (stages.into_iter().enumerate().peekable(), Vec::new());
        while let Some((number, mut stage)) = stages.next() {
            stage.inherit(&columns);
            let inputs = own_input.as_ref().map_or(&inputs[..], |input| input);
            let Some((_, next)) = stages.peek() else {
                self.run_stage(number, &stage, inputs, &self.row_form(None), &mut *sink)?;
                break;
            };
            let mut file = TempFile::new(&self.temp);
            columns = self.run_stage(number, &stage, inputs, &self.row_form(Some(next)), &mut file)?;
            own_input = Some([Input::intermediate(self.intermediate_name(number), file.contents())]);
        }
        Ok(sink)
    }

    /// Gives the names of its columns.
    fn run_stage(
        &self,
        number: usize,
        stage: &Stage,
        inputs: &[Input],
        form: &RowForm,
        sink: &mut dyn Sink,
    ) -> Result<Vec<String>> {
        let rules = self.rules(stage, inputs);
        let splits = &Splits::new(inputs, &rules);
        let informed = self.inform(number, stage, splits)?;
        let stage = informed.as_ref().map_or(stage, |(informed, _)| informed);
        let (formatter, mut seconds) = (form.formatter(&stage.columns, stage.verbatim), PhaseSeconds::default());
        let (skip_bad, monitor) = (self.run.settings.skip_bad, self.monitor);
        let map = MapPhase { stage, inputs, splits, skip_bad, monitor, journal: None };
        let outcome = self.run_phases(map, self.rows(stage, form, &formatter, sink), &mut seconds);
        self.monitor.add_stage(stage.report(seconds));
        outcome.map(|()| stage.columns.clone())
    }

    fn run_phases(&self, map: MapPhase<'_>, rows: Rows<'_>, seconds: &mut PhaseSeconds) -> Result<()> {
        let stage = map.stage;
        stage.start_mapping(map.inputs.iter().map(Input::size).sum());
        if stage.schema.reduce == Reduce::Skip {
            timed(&mut seconds.map, || map.into_output(&rows, stage.schema.parts))?;
        } else {
            let shuffle = self.shuffle(stage, &stage.schema);
            timed(&mut seconds.map, || match self.trial.passes {
                None => map.into_shuffle(&shuffle),
                Some(passes) => passes.map_into(map, &shuffle, self.budget, &self.temp),
            })?;
            self.reduce(stage, &shuffle, 0, &rows, seconds)?;
        }
        rows.finish(stage.schema.parts)
    }

    /// Turns a shuffle's runs into rows. Its parts are the job's from `first_part` on.
    pub(crate) fn reduce(
        &self,
        stage: &Stage,
        shuffle: &Shuffle<'_>,
        first_part: u32,
        rows: &Rows<'_>,
        seconds: &mut PhaseSeconds,
    ) -> Result<()> {
        stage.start_phase("merge", None);
        // The merge then has no room beside what the collectors left.
        if shuffle.has_spilled() {
            memory::release_freed();
        }
        let runs = timed(&mut seconds.merge, || shuffle.take_runs())?;
        stage.start_phase("reduce", Some(runs.weight()));
        timed(&mut seconds.reduce, || {
            reduce::reduce(stage, &Merge::new(shuffle, runs)?, first_part, rows, &self.temp, self.monitor)
        })
    }
}

fn timed<T>(seconds: &mut f64, work: impl FnOnce() -> T) -> T {
    let started = Instant::now();
    let result = work();
    *seconds = started.elapsed().as_secs_f64();
    result
}
