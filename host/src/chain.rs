//! What the jobs of a run have in common, whether one process runs them or many.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::disk::TempSpace;
use crate::guest::{Environment, InputFile};
use crate::input::{Input, Rules, Splits, check_columns};
use crate::map::Passes;
use crate::output::{Compression, Form, Formatter, Rows, Sink};
use crate::plan::{InputFormat, Reduce};
use crate::report::Counters;
use crate::shuffle::{Budget, Combining, Schema, Shuffle};
use crate::stage::{Job, Phase, Stage};
use crate::{Error, Monitor, Reading, Result, Settings, threads};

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

/// What a check does to a run that no setting does.
#[derive(Clone, Copy, Default)]
pub(crate) struct Trial {
    /// Whether each task gets a fresh instance even if the job is reusable.
    pub fresh: bool,
    /// How the job's own combiner is called, in place of whenever the shuffle sees fit.
    pub passes: Option<Passes>,
}

/// For each input, the names of the CSV columns that a job gets without naming them. It is empty
/// until the headers have been read.
pub type OtherColumns = Vec<Option<Vec<String>>>;

/// How a stage's rows are written.
#[derive(Clone, Serialize, Deserialize)]
pub enum RowForm {
    Plain(Form),
    /// For a next job that reads CSV.
    Csv {
        header: bool,
    },
}

impl RowForm {
    pub fn formatter(&self, columns: &[String], verbatim: bool) -> Formatter {
        match self {
            Self::Plain(form) => Formatter::new(form, columns, verbatim),
            Self::Csv { header } => Formatter::for_next_job(columns, verbatim, *header),
        }
    }

    pub fn compression(&self) -> Option<Compression> {
        if let Self::Plain(form) = self { form.compression } else { None }
    }
}

/// What the stages of one run share.
pub struct Chain<'a> {
    pub run: &'a Run,
    pub trial: Trial,
    pub budget: Budget,
    pub temp: Arc<TempSpace>,
    pub monitor: &'a Arc<Monitor>,
}

impl<'a> Chain<'a> {
    /// The run must have been checked.
    pub fn new(run: &'a Run, trial: Trial, monitor: &'a Arc<Monitor>) -> Self {
        let memory = run.settings.memory_bytes();
        let dir = run.settings.temp_dir.clone().unwrap_or_else(std::env::temp_dir);
        let temp = Arc::new(TempSpace { dir, keep_free: monitor.limits.keep_free });
        Self { run, trial, budget: Budget::new(memory, run.settings.thread_count(memory)), temp, monitor }
    }

    /// Does `work` among as many threads as the budget is for.
    pub fn on_threads<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        threads::pool(self.budget.threads, &self.monitor.limits)?.install(work)
    }

    pub fn intermediate_name(&self, stage: usize) -> String {
        format!("the output of {}", self.run.jobs[stage].plugin.name())
    }

    /// How many parts a job's result has.
    pub fn parts(&self, number: usize) -> u32 {
        if number + 1 == self.run.jobs.len() { self.run.settings.reducers } else { 1 }
    }

    /// Configures a job.
    pub fn stage(&self, number: usize, parts: u32, others: &OtherColumns, counters: Arc<Counters>) -> Result<Stage> {
        let Run { jobs, inputs, settings, .. } = self.run;
        let names = match number.checked_sub(1) {
            None => inputs.iter().map(|input| (input.name.clone(), input.argument)).collect(),
            Some(before) => vec![(self.intermediate_name(before), 0)],
        };
        let mut others = others.iter().cloned();
        let files = names.into_iter().map(|(name, argument)| InputFile {
            name,
            argument,
            other_columns: others.next().flatten(),
        });
        let environment = Environment { monitor: Arc::clone(self.monitor), counters, inputs: files.collect() };
        let mut stage = Stage::new(&jobs[number], environment, parts, settings.combine)?;
        // It would hold the guests' memory while other jobs are planned and run.
        if jobs.len() > 1 {
            stage.take_unused();
        }
        if let Some(phase) = self.run.stop_after.filter(|_| number + 1 == jobs.len()) {
            stage.stop_after(phase);
        }
        stage.plan.reusable &= !self.trial.fresh;
        if self.trial.passes.is_some() {
            stage.schema.combining = Combining::Nothing;
        }
        Ok(stage)
    }

    /// Configures every job, and refuses them unless each can read what the one before it writes.
    pub fn stages(&self) -> Result<Vec<Stage>> {
        let stage = |number| self.stage(number, self.parts(number), &Vec::new(), Arc::default());
        let mut stages = (0..self.run.jobs.len()).map(stage).collect::<Result<Vec<_>>>()?;
        // A job that takes all of its input's columns knows its own only once it has read the headers.
        let (mut columns, mut is_known) = (Vec::new(), true);
        for (number, stage) in stages.iter_mut().enumerate() {
            if let InputFormat::Csv(csv) = &stage.plan.input
                && is_known
                && !columns.is_empty()
            {
                check_columns(&columns, csv).map_err(|error| error.at(self.intermediate_name(number - 1)))?;
            }
            if !stage.inherit(&columns) {
                is_known = !matches!(&stage.plan.input, InputFormat::Csv(csv) if csv.others);
            }
            columns.clone_from(&stage.columns);
        }
        let mut numbers = Vec::new();
        for stage in stages.iter_mut().rev() {
            stage.later_numbers.clone_from(&numbers);
            if let InputFormat::Csv(csv) = &stage.plan.input {
                numbers.extend(csv.named.iter().filter(|column| column.numeric).cloned());
            }
        }
        if stages.is_empty() { Err(Error::usage("there is no job to run")) } else { Ok(stages) }
    }

    /// How rows are written for the `next` job, or for the user if there is none.
    pub fn row_form(&self, next: Option<&Stage>) -> RowForm {
        match next.map(|next| &next.plan.input) {
            None => RowForm::Plain(self.run.form.clone()),
            Some(InputFormat::Csv(csv)) => RowForm::Csv { header: !csv.by_position() },
            Some(_) => RowForm::Plain(Form::default()),
        }
    }

    pub fn split_size(&self, inputs: &[Input]) -> u64 {
        self.run.settings.split_size.unwrap_or_else(|| Rules::default_split_size(inputs))
    }

    pub fn rules<'s>(&'s self, stage: &'s Stage, inputs: &[Input]) -> Rules<'s> {
        Rules::new(&stage.plan, &self.run.reading, self.split_size(inputs), &stage.counters, self.monitor)
            .reading_ahead(self.budget.read_ahead, self.budget.threads)
            .before_readers_of(&stage.later_numbers)
    }

    /// Reads the headers for a job that takes all of its inputs' columns, and configures it again.
    pub fn inform(&self, number: usize, stage: &Stage, splits: &Splits<'_>) -> Result<Option<(Stage, OtherColumns)>> {
        let others = match &stage.plan.input {
            InputFormat::Csv(csv) if csv.others => splits.other_columns(csv.named.len())?,
            _ => return Ok(None),
        };
        stage.take_unused();
        let informed = self.stage(number, stage.schema.parts, &others, Arc::clone(&stage.counters))?;
        if informed.plan.input != stage.plan.input
            || (informed.schema.reduce == Reduce::Skip) != (stage.schema.reduce == Reduce::Skip)
        {
            return Err(Error::protocol("it changed its input, or whether it reduces, once it had seen the headers")
                .blame(&stage.name));
        }
        Ok(Some((informed, others)))
    }

    pub fn shuffle<'s>(&'s self, stage: &'s Stage, schema: &'s Schema) -> Shuffle<'s> {
        Shuffle::new(schema, self.budget, &self.temp, &stage.counters, self.monitor)
    }

    pub fn rows<'s>(
        &'s self,
        stage: &'s Stage,
        form: &RowForm,
        formatter: &'s Formatter,
        sink: &'s mut dyn Sink,
    ) -> Rows<'s> {
        Rows::new(sink, formatter, form.compression(), self.budget.pending_output, &stage.counters, self.monitor)
    }
}
