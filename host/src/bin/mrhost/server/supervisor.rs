//! Holding the workers of one job or upload to their tenant's quotas.

use std::os::unix::process::ExitStatusExt;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use mrhost::{Limit, Limits};

use super::live::Live;
use super::memory::Worker;
use super::process::{Exit, Load, Process};
use super::quotas::{Quota, Quotas};
use super::store::jobs::cancelled;
use super::{Result, Server};
use crate::api::{Failure, FailureKind};
use crate::worker::channel::{Answer, Bounds, Event, Order, Task};

/// How often a worker is measured.
const TICK: Duration = Duration::from_millis(50);
/// How long a worker that is cancelled or out of time gets to write its report.
const GRACE: Duration = Duration::from_secs(1);
/// A job that has used this much CPU time gives way to those that have not.
const SHORT_JOB_SECONDS: f64 = 0.25;

pub struct Supervisor<'a> {
    pub server: &'a Server,
    live: &'a Live,
    pub quotas: Quotas,
    /// The CPU time that the workers may use together, and the quota that says so.
    cpu_allowed: (f64, Quota),
    /// What those that have ended have used.
    pub cpu_seconds: f64,
}

impl<'a> Supervisor<'a> {
    pub fn new(server: &'a Server, live: &'a Live, quotas: Quotas, cpu_left_today: f64) -> Self {
        let for_a_job = quotas[Quota::Cpu] as f64;
        let cpu_allowed =
            if cpu_left_today < for_a_job { (cpu_left_today, Quota::DailyCpu) } else { (for_a_job, Quota::Cpu) };
        Self { server, live, quotas, cpu_allowed, cpu_seconds: 0.0 }
    }

    /// The kernel's limits are wider than the quotas. They stop what outruns the measuring.
    fn bounds(&self) -> Bounds {
        Bounds {
            cpu_seconds: self.cpu_allowed.0 as u64 + 5,
            // Buffers and stacks reserve far more than they touch.
            data_bytes: 4 * self.quotas[Quota::Memory] + (1 << 30) + self.server.threads as u64 * (256 << 20),
            file_bytes: self.quotas[Quota::Scratch].max(self.quotas[Quota::Output]) + (1 << 30),
        }
    }

    fn check(&self, load: &Load) -> Result<()> {
        let passed = [
            (self.cpu_seconds + load.cpu_seconds > self.cpu_allowed.0, self.cpu_allowed.1),
            (load.memory_bytes > self.quotas[Quota::Memory], Quota::Memory),
            (load.scratch_bytes > self.quotas[Quota::Scratch], Quota::Scratch),
        ];
        passed.into_iter().find(|(passed, _)| *passed).map_or(Ok(()), |(_, quota)| Err(self.quotas.hit(quota)))
    }

    fn share_memory(&self, process: &Process, bytes: u64) -> Result<()> {
        let Live { tenant, gave_way, .. } = self.live;
        let worker = Worker { tenant: *tenant, bytes, has_reservation: gave_way.load(Relaxed) };
        if !self.server.memory.weigh(process.id(), worker) {
            return Ok(());
        }
        gave_way.store(true, Relaxed);
        tracing::warn!(bytes, "the workers have outgrown --memory, so one is stopped");
        Err(FailureKind::Unavailable.because("the server is short of memory"))
    }

    /// Hears a worker out. None means that it died without an answer.
    fn watch(&self, process: &mut Process, timeout: Duration) -> Result<Option<mrhost::Result<Answer>>> {
        let started = Instant::now();
        let (mut answer, mut measured, mut cancelled_at) = (None, started, None);
        loop {
            let heard = process.listen(TICK, |event| match event {
                Event::Log(line) => self.live.seen.lock().add_line(line),
                Event::Progress(progress) => {
                    self.live.seen.lock().progress = Some(progress).filter(|progress| !progress.phase.is_empty());
                }
                Event::Report(report) => self.live.seen.lock().report = Some(report),
                Event::Done(outcome) => answer = Some(outcome),
            });
            let unheard = |error| FailureKind::Protocol.because(format!("the worker cannot be understood: {error}"));
            if !heard.map_err(unheard)? || answer.is_some() {
                return Ok(answer);
            } else if measured.elapsed() < TICK {
                continue;
            }
            measured = Instant::now();
            let load = process.load().unwrap_or_default();
            self.check(&load)?;
            self.share_memory(process, load.memory_bytes)?;
            if self.cpu_seconds + load.cpu_seconds > SHORT_JOB_SECONDS {
                process.demote();
            }
            if self.live.cancel.is_cancelled() {
                process.cancel();
                if cancelled_at.get_or_insert(measured).elapsed() > GRACE {
                    return Err(cancelled());
                }
            } else if self.server.aborting.is_cancelled() {
                return Err(Server::unavailable());
            } else if started.elapsed() > timeout + GRACE {
                return Ok(Some(Err(Limit::Time.hit(humantime::format_duration(timeout)))));
            }
        }
    }

    /// Why a worker died without an answer.
    fn autopsy(&self, Exit { status, complaint, .. }: Exit) -> Failure {
        match status.signal() {
            _ if self.cpu_seconds > self.cpu_allowed.0 => self.quotas.hit(self.cpu_allowed.1),
            Some(libc::SIGXFSZ) => self.quotas.hit(Quota::Scratch),
            Some(libc::SIGABRT) if complaint.starts_with("memory allocation") => self.quotas.hit(Quota::Memory),
            // By the operator, or by a kernel that is short of memory.
            Some(libc::SIGKILL | libc::SIGTERM) if complaint.is_empty() => {
                FailureKind::Unavailable.because("the worker was killed")
            }
            _ => {
                tracing::error!(%status, complaint, "a worker crashed");
                FailureKind::Internal.because(format!("the job's worker crashed ({status}); the server's log has more"))
            }
        }
    }

    /// Has a new worker do a task, and returns once that is gone. The inner error is the task's own.
    pub fn run(&mut self, task: Task, limits: &Limits) -> Result<mrhost::Result<Answer>> {
        let timeout = limits.timeout.unwrap_or(Duration::from_secs(self.quotas[Quota::Time]));
        let order = Order { server: std::process::id(), bounds: self.bounds(), limits: limits.clone(), task };
        let unstarted = |error| FailureKind::Internal.because(format!("cannot start a worker: {error}"));
        let mut process = Process::start(&order).map_err(unstarted)?;
        drop(order);
        let outcome = self.watch(&mut process, timeout);
        let exit = process.end();
        self.server.memory.release(process.id());
        self.cpu_seconds += exit.cpu_seconds;
        outcome?.ok_or_else(|| self.autopsy(exit))
    }
}

pub fn wrong_answer() -> Failure {
    FailureKind::Internal.because("the worker answered another task")
}
