//! Testing whether a job's result depends on how it is run.
//!
//! The job runs once plainly, with each file as one task and no combiner, and then under each
//! [`Variation`]. When a result differs, records are dropped for as long as it still does.

mod compare;
mod sample;
mod variation;

use std::sync::Arc;

pub use crate::map::Passes;
pub use sample::Record;
pub use variation::{Cause, Variation};

use self::compare::{Gap, Tolerance};
use self::sample::{Line, Sample};
use crate::chain::Trial;
use crate::guest::Environment;
use crate::plan::Kind;
use crate::shuffle::Combining;
use crate::stage::Stage;
use crate::{Error, ErrorKind, Input, Job, Limits, Monitor, Output, Phase, Reading, Result, Run, Settings, threads};

/// The most output of one trial, unless the limits say otherwise. It is held in memory.
const MAX_OUTPUT_BYTES: u64 = 1 << 30;

/// A job to test, and the input to test it on.
pub struct Check {
    /// The job.
    pub job: Job,
    /// What it reads. All of it is held in memory.
    pub inputs: Vec<Input>,
    /// How that is read.
    pub reading: Reading,
    /// How many bad records each run skips.
    pub skip_bad: u64,
}

/// What a [`Check`] found.
#[derive(Clone, Debug)]
pub enum Verdict {
    /// Every run gave the same bytes.
    Same {
        /// The lines, or whole files, of the input.
        records: usize,
        /// The ways in which the job ran on them.
        ways: usize,
    },
    /// Results differ, but only as far as floats do when they are added in another order.
    Rounding(Difference),
    /// Results differ.
    Differs(Difference),
}

/// A few records that give two results.
#[derive(Clone, Debug)]
pub struct Difference {
    /// The records.
    pub records: Vec<Record>,
    /// Their result with each file as one task and no combiner, in the text format.
    pub plain: Vec<u8>,
    /// How else the job ran.
    pub variation: Variation,
    /// The result of that, or its failure.
    pub varied: Result<Vec<u8>>,
    /// What is probably wrong.
    pub cause: Cause,
}

impl Check {
    /// The most input, once it is decompressed.
    pub const MAX_INPUT_BYTES: usize = 32 << 20;

    /// Runs the job many times, each under `monitor`'s limits. What plugins log is dropped. It
    /// fails if the plain run does.
    pub fn run(self, monitor: &Arc<Monitor>) -> Result<Verdict> {
        self.reading.check()?;
        let (stage, sample) = threads::pool(1, &monitor.limits)?.install(|| {
            let inputs = self.inputs.iter().map(|input| crate::guest::InputFile {
                name: input.name.clone(),
                argument: input.argument,
                other_columns: None,
            });
            let environment = Environment { inputs: inputs.collect(), ..Environment::without_inputs(monitor) };
            let stage = Stage::new(&self.job, environment, 1, true)?;
            stage.take_unused();
            Sample::read(&self.inputs, &self.reading, &stage.plan, monitor).map(|sample| (stage, sample))
        })?;
        Trials { check: &self, stage, sample, monitor }.verdict()
    }
}

struct Trials<'a> {
    check: &'a Check,
    stage: Stage,
    sample: Sample,
    monitor: &'a Monitor,
}

/// Whether an error is the job's own answer to its input, and so a result like any other.
fn is_result(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Job | ErrorKind::Trap | ErrorKind::BadRecord | ErrorKind::Input)
}

impl Trials<'_> {
    /// Runs the job on one thread, so that it does the same each time.
    fn run(&self, lines: &[Line], variation: Option<Variation>, stop_after: Option<Phase>) -> Result<Vec<u8>> {
        self.monitor.check()?;
        let mut run = Run::new(self.check.job.clone(), self.sample.inputs(lines));
        let (mut trial, mut split_size, mut combine) = (Trial::default(), u64::MAX, false);
        match variation {
            None => {}
            Some(Variation::Combiner) => combine = true,
            Some(Variation::Passes(passes)) => (combine, trial.passes) = (true, Some(passes)),
            Some(Variation::Tasks { count, fresh }) => {
                (split_size, trial.fresh) = (sample::split_size(lines, count), fresh)
            }
        }
        let (threads, split_size, skip_bad) = (Some(1), Some(split_size), self.check.skip_bad);
        run.settings = Settings { threads, split_size, combine, skip_bad, ..Settings::default() };
        (run.reading, run.stop_after) = (Reading { encoding: None, ..self.check.reading.clone() }, stop_after);
        let limits = &self.monitor.limits;
        let limits = Limits { output: limits.output.or(Some(MAX_OUTPUT_BYTES)), ..limits.clone() };
        let mut rows = Vec::new();
        run.try_out(trial, Output::Stream(&mut rows), &Arc::new(Monitor::new(limits, |_| {})))?;
        Ok(rows)
    }

    /// How far a variation's result is from the `plain` one.
    fn gap(&self, lines: &[Line], plain: &[u8], variation: Variation) -> Result<Gap> {
        let is_exact = |kind| matches!(kind, Kind::Integer | Kind::Decimal);
        Ok(match self.run(lines, Some(variation), None) {
            Ok(varied) if varied == plain => Gap::None,
            Ok(_) if self.stage.schema.value.iter().all(|field| is_exact(field.kind)) => Gap::Real,
            Ok(varied) => {
                Tolerance::of(&self.run(lines, None, Some(Phase::Map))?, &self.stage.pair).gap(plain, &varied)
            }
            Err(error) if is_result(&error) => Gap::Real,
            Err(error) => return Err(error),
        })
    }

    /// The plain result of a part of the input, unless it makes no sense without the rest.
    fn plain_part(&self, lines: &[Line]) -> Result<Option<Vec<u8>>> {
        self.run(lines, None, None).map(Some).or_else(|error| if is_result(&error) { Ok(None) } else { Err(error) })
    }

    fn verdict(&self) -> Result<Verdict> {
        let (all, first) = (&self.sample.lines, self.sample.first_lines());
        let (whole, is_small) = (self.run(all, None, None)?, first.len() == all.len());
        // The first lines can afford a task each, and a difference in them is quick to shrink.
        let rounds =
            [(&first, if is_small { None } else { self.plain_part(&first)? }, true), (all, Some(whole), is_small)];
        let (mut rounding, mut ways) = (None, 0);
        for (lines, plain, is_small) in rounds {
            let Some(plain) = plain else { continue };
            let own_combiner = self.stage.schema.combining == Combining::Guest;
            let variations = Variation::all(own_combiner, is_small);
            ways = 1 + variations.len();
            for variation in variations {
                match self.gap(lines, &plain, variation)? {
                    Gap::Real => return self.explain(lines, variation, Gap::Real).map(Verdict::Differs),
                    Gap::Rounding => rounding = rounding.or(Some((lines, variation))),
                    Gap::None => {}
                }
            }
        }
        match rounding {
            Some((lines, variation)) => self.explain(lines, variation, Gap::Rounding).map(Verdict::Rounding),
            None => Ok(Verdict::Same { records: all.len(), ways }),
        }
    }

    fn explain(&self, lines: &[Line], mut variation: Variation, gap: Gap) -> Result<Difference> {
        let shows = |lines: &[Line], variation| match self.plain_part(lines)? {
            Some(plain) => Ok(self.gap(lines, &plain, variation)? == gap),
            None => Ok(false),
        };
        let mut lines = self.sample.shrink(lines.to_vec(), |lines| shows(lines, variation))?;
        // A few tasks end elsewhere whenever a line goes, which can keep needless lines in.
        if let Variation::Tasks { count: Some(_), fresh } = variation
            && let finest = (Variation::Tasks { count: None, fresh })
            && lines.len() <= sample::FIRST_LINES
            && shows(&lines, finest)?
        {
            (lines, variation) = (self.sample.shrink(lines, |lines| shows(lines, finest))?, finest);
        }
        let keys = |variation| {
            let pairs = self.run(&lines, variation, Some(Phase::Map)).ok()?;
            Some(compare::keys(&pairs, self.stage.schema.key.len()))
        };
        let has_new_keys = || keys(Some(variation)).zip(keys(None)).is_some_and(|(new, old)| !new.is_subset(&old));
        let has_number = self.stage.schema.key.iter().any(|field| !field.kind.is_string());
        let cause = match variation {
            _ if gap == Gap::Rounding => Cause::Rounding,
            Variation::Combiner | Variation::Passes(Passes::Once) => Cause::NotNeutral,
            Variation::Passes(Passes::Reversed) => Cause::NotCommutative,
            Variation::Passes(_) => Cause::NotAssociative,
            Variation::Tasks { .. } if has_number && has_new_keys() => Cause::PartialKeys,
            Variation::Tasks { .. } => Cause::TaskState,
        };
        let (plain, varied) = (self.run(&lines, None, None)?, self.run(&lines, Some(variation), None));
        Ok(Difference { records: self.sample.records(&lines), plain, variation, varied, cause })
    }
}
