//! Leading a chain of jobs through its rounds.

use std::collections::BTreeMap;
use std::time::Instant;

use super::brief::{Findings, Layout, Setup, ShippedJob, Source, Step, TaskResult, Work, Written};
use super::parts::Writer;
use super::{Cluster, Shipment};
use crate::chain::Chain;
use crate::input::{Input, Splits};
use crate::map::{Books, Keeper};
use crate::report::Counter;
use crate::stage::Stage;
use crate::{Attempts, PhaseSeconds, Result, Settings, StagedPart};

pub struct Coordinator<'a> {
    pub chain: &'a Chain<'a>,
    pub cluster: Box<dyn Cluster + 'a>,
    pub shipment: &'a Shipment<'a>,
    pub for_tasks: Settings,
    pub attempts: Attempts,
}

impl Coordinator<'_> {
    /// Gives the parts, which are then yet to be committed.
    pub fn run(mut self, stages: Vec<Stage>, mut sources: Vec<Source>) -> Result<Vec<StagedPart>> {
        self.check_paths(&sources)?;
        let chain = self.chain;
        let (mut stages, mut columns) = (stages.into_iter().enumerate().peekable(), Vec::new());
        while let Some((number, mut stage)) = stages.next() {
            stage.inherit(&columns);
            let (stage, next) = (&stage, stages.peek().map(|(_, next)| next));
            let inputs: Vec<_> = sources.iter().map(Source::open).collect();
            let rules = chain.rules(stage, &inputs);
            let splits = Splits::new(&inputs, &rules);
            let informed = chain.inform(number, stage, &splits)?;
            let (stage, others) =
                informed.as_ref().map_or((stage, Vec::new()), |(stage, others)| (stage, others.clone()));
            columns.clone_from(&stage.columns);
            let mut setup = Setup {
                job: ShippedJob::new(&chain.run.jobs[number], &self.shipment.wasm[number]),
                sources,
                others,
                columns: columns.clone(),
                reading: chain.run.reading.clone(),
                settings: Settings { split_size: Some(chain.split_size(&inputs)), ..self.for_tasks.clone() },
                stop_after: chain.run.stop_after.filter(|_| next.is_none()),
            };
            let started = Instant::now();
            let layout = self.lay_out(number, stage, next, &inputs, &splits, &mut setup)?;
            let (form, part_count) = (layout.form.clone(), setup.settings.reducers);
            let mut mapped = None;
            let written = self.run_job(stage, &inputs, setup, layout, &mut mapped);
            let map = mapped.unwrap_or_else(Instant::now).duration_since(started).as_secs_f64();
            let seconds = PhaseSeconds { map, merge: 0.0, reduce: mapped.map_or(0.0, |at| at.elapsed().as_secs_f64()) };
            let report = || chain.monitor.add_stage(stage.report(seconds));
            let writer = Writer { chain, stage, form: &form, attempts: &self.attempts };
            if next.is_none() {
                let parts = written.and_then(|written| writer.complete(written, part_count));
                report();
                return parts;
            }
            let pieces = written.and_then(|written| writer.join(written));
            report();
            sources = vec![Source::Intermediate { name: chain.intermediate_name(number), pieces: pieces? }];
        }
        unreachable!("a chain has a last job")
    }

    /// Maps and reduces, and gives what was written in its order. Map tasks are settled in theirs,
    /// so a failure is the one that a single machine would name.
    fn run_job(
        &mut self,
        stage: &Stage,
        inputs: &[Input],
        setup: Setup<'_>,
        layout: Layout,
        mapped: &mut Option<Instant>,
    ) -> Result<Vec<Written>> {
        let (monitor, maps) = (self.chain.monitor, layout.shares.len() as u32);
        let reduces = layout.routing.as_ref().map_or(0, |routing| routing.partitions);
        let mut books = Books::new(inputs, setup.settings.skip_bad, &stage.counters);
        let (mut waiting, mut settled, mut written, mut shuffled) = (BTreeMap::new(), 0, BTreeMap::new(), 0);
        stage.start_mapping(Some(inputs.iter().filter_map(Input::size).sum()));
        let take = |TaskResult { step, number, mut findings, report, .. }| {
            let count = |counter| report.stages.iter().map(|stage| stage.get(counter)).sum::<u64>();
            report.stages.iter().try_for_each(|report| stage.counters.absorb(report))?;
            written.extend(findings.written.take().map(|file| (number, file)));
            if step == Step::Reduce {
                monitor.advance(shuffled / u64::from(reduces));
                return findings.error.map_or(Ok(()), Err);
            }
            monitor.advance(count(Counter::BytesRead));
            shuffled += count(Counter::ShuffledBytes);
            waiting.insert(number, findings);
            while let Some(Findings { accounts, error, .. }) = waiting.remove(&settled) {
                accounts.into_iter().try_for_each(|(place, account)| books.enter(place, account))?;
                error.map_or(Ok(()), Err)?;
                settled += 1;
            }
            if settled == maps && reduces > 0 {
                *mapped = Some(Instant::now());
                stage.start_phase("reduce", Some(shuffled));
            }
            Ok(())
        };
        self.round(&stage.name, Work::Run(Box::new(setup), layout), [maps, reduces], take)?;
        books.finish(monitor);
        Ok(written.into_values().collect())
    }
}
