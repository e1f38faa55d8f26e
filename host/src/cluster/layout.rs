//! Dividing a job's work among tasks.

use std::sync::Arc;

use super::brief::{Layout, Setup, Work};
use super::coordinator::Coordinator;
use crate::chain::Chain;
use crate::input::{Input, Share, Splits};
use crate::plan::{InputFormat, Partitioning, Reduce};
use crate::settings::MAX_REDUCERS;
use crate::shuffle::{Combining, Routing, Schema};
use crate::stage::Stage;
use crate::{Result, map};

/// The input of one task of a large job. A retry loses little, and starting it does not show.
const TASK_BYTES: u64 = 1 << 30;
/// In a smaller job each slot gets up to this many tasks, so that the slots end together.
const WAVES: u64 = 4;
/// The fewest splits in a map task of a job that has more tasks than slots.
const SPLITS_PER_TASK: u64 = 8;
/// The pairs that a reduce task keeps in memory under the default budget.
const HELD_BYTES: u64 = 256 << 20;
/// In how many places the input is sampled for each range of keys, and the bounds on the total.
const PROBES_PER_RANGE: usize = 16;
const PROBES: [usize; 2] = [64, 4096];

/// How many map tasks an input is worth, and how many reduce tasks.
fn task_counts(schema: &Schema, inputs: &[Input], split_size: u64, slots: u64) -> (u64, u32) {
    let bytes: u64 = inputs.iter().filter_map(Input::size).sum();
    let tasks_of = |size: u64| bytes.div_ceil(size).clamp(slots, WAVES * slots);
    let worthwhile = (bytes / split_size.min(TASK_BYTES / 2) / 2).max(inputs.len() as u64);
    let maps = tasks_of(split_size.saturating_mul(SPLITS_PER_TASK)).max(bytes.div_ceil(TASK_BYTES)).min(worthwhile);
    // Each map task sends each of them something, so they are few and spill where they must.
    let reduces = match schema.combining {
        // The rows of a reducer that keeps state depend on the parts, and must not on the cluster.
        _ if schema.reduce == Reduce::Stateful || schema.group_fields == 0 => 1,
        Combining::Nothing => tasks_of(HELD_BYTES),
        _ => slots,
    };
    (maps, reduces.min(maps).min(MAX_REDUCERS.into()) as u32)
}

impl Coordinator<'_> {
    /// Also sets the number of parts in `setup`.
    pub(super) fn lay_out(
        &mut self,
        number: usize,
        stage: &Stage,
        next: Option<&Stage>,
        inputs: &[Input],
        splits: &Splits<'_>,
        setup: &mut Setup<'_>,
    ) -> Result<Layout> {
        let (schema, slots) = (&stage.schema, self.cluster.slots()?.max(1) as u64);
        let (maps, useful) = task_counts(schema, inputs, self.chain.split_size(inputs), slots);
        let (is_free, map_only) = (next.is_some() || self.shipment.choose_parts, schema.reduce == Reduce::Skip);
        let is_large = inputs.iter().filter_map(Input::size).sum::<u64>() > TASK_BYTES;
        let warn = |what: &str| self.chain.monitor.warn(format!("{}: {what}", stage.name));
        if is_large && is_free && schema.reduce == Reduce::Stateful {
            warn("its reducer keeps state, so one task reduces; --reducers N spreads the last job over N parts");
        } else if is_large && !is_free && map_only && u64::from(schema.parts) < slots {
            warn("it has no reduce, so each part is one map task; without --reducers it would use the whole cluster");
        }
        let maps = match map_only {
            true if is_free => maps.min(MAX_REDUCERS.into()),
            true => schema.parts.into(),
            false => maps,
        };
        let mut shares = splits.shares(maps as usize);
        let writers = if map_only { shares.len() as u32 } else { useful };
        let parts = if next.is_none() && is_free { writers } else { schema.parts };
        setup.settings.reducers = parts;
        if matches!(stage.plan.input, InputFormat::Csv(_)) {
            self.find_quotes(stage, setup, &mut shares)?;
        }
        // What the next job reads is one part in key order, and ranges of it can be written apart.
        let partitions = if next.is_some() { useful } else { parts };
        let routing = match partitions {
            _ if map_only => None,
            2.. if next.is_some() || schema.partitioning == Partitioning::TotalOrder => {
                Some(self.find_ranges(number, setup, inputs, partitions)?)
            }
            _ => Some(Routing::by_part(partitions)),
        };
        Ok(Layout { shares, routing, form: self.chain.row_form(next), intermediate: next.is_some() })
    }

    /// Tells each share that starts inside a CSV file whether a quote is open there. Tasks scan the
    /// text before it for both ways that their own piece could start.
    fn find_quotes(&mut self, stage: &Stage, setup: &Setup<'_>, shares: &mut [Share]) -> Result<()> {
        let cut: Vec<_> = (1..shares.len()).filter(|&at| shares[at].from.task > 0).collect();
        if !cut.is_empty() {
            let work = Work::Scan(Box::new(setup.clone()), cut.iter().map(|&at| shares[at - 1].tail()).collect());
            let found = self.survey(&format!("{}: finding rows", stage.name), work, cut.len())?;
            for (at, findings) in cut.into_iter().zip(found) {
                shares[at].in_quotes = findings.quotes[usize::from(shares[at - 1].in_quotes)];
            }
        }
        Ok(())
    }

    /// Ranges of keys from a sample. Any ranges give the same rows, so a job that fails on the
    /// sample is left to fail in its tasks, which know how to say where.
    fn find_ranges(&self, number: usize, setup: &Setup<'_>, inputs: &[Input], ranges: u32) -> Result<Routing> {
        let (Chain { run, trial, monitor, .. }, parts) = (self.chain, setup.settings.reducers);
        let muted = Arc::new(monitor.muted());
        let chain = Chain::new(run, *trial, &muted);
        let stage = chain.stage(number, parts, &setup.others, Arc::default())?;
        let shuffle = chain.shuffle(&stage, &stage.schema);
        let probes = (PROBES_PER_RANGE * ranges as usize).clamp(PROBES[0], PROBES[1]);
        monitor.start_phase(format!("{}: sampling keys", stage.name), None);
        let sampled = map::sample(&stage, (inputs, &run.reading), probes, &shuffle, monitor);
        monitor.check()?;
        let routing = if sampled.is_ok() { shuffle.into_ranges(ranges)? } else { Routing::by_part(ranges) };
        if !routing.has_ranges() && inputs.iter().filter_map(Input::size).sum::<u64>() > TASK_BYTES {
            monitor.warn(format!("{}: a sample of its input gave no keys, so one task reduces", stage.name));
        }
        Ok(routing)
    }
}
