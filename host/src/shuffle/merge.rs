//! The reduce side of the shuffle: runs become tasks that any thread may take.

use std::collections::VecDeque;

use parking_lot::{Mutex, MutexGuard};
use rayon::prelude::*;

use super::Shuffle;
use super::cutter::Cutter;
use super::record::Record;
use super::run::{Run, RunWriter, Stored};
use super::window::{Sorted, Window};
use crate::Result;

/// How many pieces a task lists in advance, with 64 bytes of a bound counting as one. A longer one keeps the cutter to itself.
const MAX_LISTED_PIECES: usize = 1 << 14;

impl Shuffle<'_> {
    /// The memory that a run takes in a merge: a segment's index, and for each thread that reads the merge
    /// a page that is read twice.
    fn merge_cost(&self, run: &Run, readers: usize) -> usize {
        readers * self.budget.page + run.segments.iter().map(|segment| segment.index_len).max().unwrap_or(0)
    }

    /// Whether some run has gone to disk, which shows that the budget is used up.
    pub fn has_spilled(&self) -> bool {
        self.runs.lock().iter().flat_map(|run| &run.segments).any(|segment| matches!(segment.place, Stored::Disk(_)))
    }

    /// Takes the runs that the collectors made, merging the lightest until all fit in one merge.
    pub fn take_runs(&self) -> Result<Runs> {
        let (mut runs, threads) = (std::mem::take(&mut *self.runs.lock()), self.budget.threads);
        loop {
            let mut cost: usize = runs.iter().map(|run| self.merge_cost(run, threads)).sum();
            if cost <= self.budget.merge || runs.len() <= 2 {
                return Ok(Runs(runs));
            }
            runs.sort_by_key(|run| std::cmp::Reverse(run.weight));
            // One batch for each thread at a time, so that a pass needs no more files than threads.
            let mut batches = Vec::new();
            while cost > self.budget.merge && runs.len() >= 2 {
                let (mut batch, mut batch_cost) = (Vec::new(), 0);
                while let Some(run) = runs.pop_if(|run| {
                    batch.len() < 2 || batch_cost + self.merge_cost(run, 1) <= self.budget.merge / threads
                }) {
                    batch_cost += self.merge_cost(&run, 1);
                    batch.push(run);
                }
                let costs = || batch.iter().map(|run| self.merge_cost(run, threads));
                cost -= costs().sum::<usize>() - costs().max().unwrap_or(0);
                batches.push(batch);
            }
            let per_thread = batches.len().div_ceil(threads);
            let merged: Vec<Vec<Run>> = batches
                .into_par_iter()
                .chunks(per_thread)
                .map(|batches| self.merge_each(batches))
                .collect::<Result<_>>()?;
            runs.extend(merged.into_iter().flatten());
        }
    }

    /// Gives `take` the records of some runs, in order.
    #[inline(always)]
    pub(super) fn for_each_record(&self, runs: Vec<Run>, mut take: impl FnMut(Record<'_>) -> Result<()>) -> Result<()> {
        let (mut cutter, mut sorted) = (Cutter::new(self, runs)?, Sorted::default());
        while let Some(window) = cutter.next()? {
            self.monitor.check()?;
            sorted.load(&window)?;
            sorted.iter().try_for_each(&mut take)?;
        }
        Ok(())
    }

    fn merge_each(&self, batches: Vec<Vec<Run>>) -> Result<Vec<Run>> {
        let mut writer = RunWriter::new(&self.store);
        let merge = |batch| {
            self.for_each_record(batch, |record| writer.push(record))?;
            writer.finish()
        };
        batches.into_iter().map(merge).collect()
    }
}

/// Runs that are few enough to merge at once.
pub struct Runs(pub(super) Vec<Run>);

impl Runs {
    /// Their weight, in which the merge reports its progress.
    pub fn weight(&self) -> u64 {
        self.0.iter().map(|run| run.weight as u64).sum()
    }
}

/// Hands out tasks in key order. No group spans two tasks, and under a stateful reducer no part does.
pub struct Merge<'a> {
    pub(super) shuffle: &'a Shuffle<'a>,
    /// The cutter, and how many tasks it has given.
    source: Mutex<(Cutter<'a>, u64)>,
}

/// Windows that one thread reads in turn.
pub struct Task<'m, 'a> {
    pub number: u64,
    listed: VecDeque<Window>,
    source: Option<MutexGuard<'m, (Cutter<'a>, u64)>>,
}

impl<'a> Merge<'a> {
    pub fn new(shuffle: &'a Shuffle<'a>, runs: Runs) -> Result<Self> {
        Ok(Self { shuffle, source: Mutex::new((Cutter::new(shuffle, runs.0)?, 0)) })
    }

    pub(super) fn next_task(&self) -> Result<Option<Task<'_, 'a>>> {
        let mut source = self.source.lock();
        self.shuffle.monitor.check()?;
        source.1 += 1;
        let mut task = Task { number: source.1 - 1, listed: VecDeque::new(), source: Some(source) };
        let mut pieces = 0;
        while pieces < MAX_LISTED_PIECES
            && let Some(window) = task.cut()?
        {
            pieces += 1 + window.pieces.len() + window.upper.as_ref().map_or(0, |bound| bound.key.len() / 64);
            task.listed.push_back(window);
        }
        Ok((!task.listed.is_empty()).then_some(task))
    }
}

impl Task<'_, '_> {
    fn cut(&mut self) -> Result<Option<Window>> {
        let Some(source) = &mut self.source else { return Ok(None) };
        let window = source.0.next()?;
        if window.as_ref().is_none_or(|window| window.next_task.is_some()) {
            self.source = None;
        }
        Ok(window)
    }

    pub fn next_window(&mut self) -> Result<Option<Window>> {
        self.listed.pop_front().map_or_else(|| self.cut(), |window| Ok(Some(window)))
    }
}

impl Drop for Task<'_, '_> {
    /// A task that is given up halfway through a group must not let another start there.
    fn drop(&mut self) {
        if let Some(source) = &mut self.source {
            source.0.abandon();
        }
    }
}
