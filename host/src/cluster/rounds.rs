//! Running a round, and counting each of its tasks once.

use std::collections::btree_map::{BTreeMap, Entry};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::Round;
use super::brief::{Brief, Findings, Step, TaskResult, Work, decode, encode, garbled};
use super::coordinator::Coordinator;
use crate::guest::Log;
use crate::{Error, ErrorKind, Limit, Monitor, Report, Result};

/// Passes on what a task said, and adds what it used to the run's totals.
fn absorb(monitor: &Arc<Monitor>, report: &Report, log: &[(String, String)]) -> Result<()> {
    log.iter().for_each(|(plugin, line)| Log::relay(monitor, plugin, line));
    for warning in &report.warnings {
        if !monitor.report().warnings.contains(warning) {
            monitor.warn(warning.clone());
        }
    }
    let (usage, limits, used) = (&monitor.usage, &monitor.limits, |name: &str| report.limits[name].used);
    usage.stall_millis.fetch_max(used("stall_millis"), Relaxed);
    usage.guest_memory.fetch_max(used("guest_memory_bytes"), Relaxed);
    usage.task_memory.fetch_max(used("process_memory_bytes"), Relaxed);
    usage.call.fetch_max(used("call_bytes"), Relaxed);
    // Its lines have been counted, but not those that it had to drop.
    usage.log.fetch_max(used("log_bytes"), Relaxed);
    let fuel = usage.fuel.fetch_add(used("fuel"), Relaxed).saturating_add(used("fuel"));
    let output = monitor.charge_output(used("output_bytes"));
    limits.fuel.filter(|&limit| fuel > limit).map_or(output, |limit| Err(Limit::Fuel.hit(limit)))
}

impl Coordinator<'_> {
    /// Gives `take` the first result of each task.
    pub(super) fn round(
        &mut self,
        name: &str,
        work: Work<'_>,
        [maps, reduces]: [u32; 2],
        mut take: impl FnMut(TaskResult) -> Result<()>,
    ) -> Result<()> {
        // For each task that has been heard of, whether it succeeded.
        let (monitor, mut seen) = (self.chain.monitor, BTreeMap::new());
        let brief = encode(&Brief { limits: monitor.limits.clone(), attempts: self.attempts.clone(), work })?;
        self.cluster.run(&Round { name, brief: &brief, maps, reduces }, &mut |bytes| {
            let result: TaskResult = decode(bytes)?;
            if result.number >= if result.step == Step::Map { maps } else { reduces } {
                return Err(garbled());
            }
            match seen.entry((result.step, result.number)) {
                Entry::Vacant(first) => first.insert(result.findings.error.is_none()),
                // It may have run again because its blocks were lost, and has then sent only some.
                Entry::Occupied(first) => return result.findings.error.filter(|_| *first.get()).map_or(Ok(()), Err),
            };
            let within_limits = absorb(monitor, &result.report, &result.log);
            take(result).and(within_limits)
        })?;
        if seen.len() < (maps + reduces) as usize {
            return Err(Error::new(ErrorKind::Internal, "the cluster lost the result of a task"));
        }
        Ok(())
    }

    /// Runs tasks that only look at files, and gives their findings in order.
    pub(super) fn survey(&mut self, name: &str, work: Work<'_>, tasks: usize) -> Result<Vec<Findings>> {
        let mut all: Vec<_> = (0..tasks).map(|_| Findings::default()).collect();
        self.chain.monitor.start_phase(name.into(), None);
        self.round(name, work, [tasks as u32, 0], |TaskResult { number, mut findings, .. }| {
            findings.error.take().map_or(Ok(()), Err)?;
            all[number as usize] = findings;
            Ok(())
        })?;
        Ok(all)
    }
}
