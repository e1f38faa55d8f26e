//! Watching and stopping a run from outside.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};
use serde::{Deserialize, Serialize};

use crate::report::{Counters, Report, StageReport, Use};
use crate::{Error, ErrorKind, Limit, Limits, Profile, Result, Size, printable};

/// More than any name that a run makes.
const MAX_NAME_CHARS: usize = 2000;

/// Something for the user to read while a job runs. Its text is safe to print.
#[derive(Clone, Copy, Debug)]
pub enum Message<'a> {
    /// A line that a plugin wrote.
    Log {
        /// The plugin's name.
        plugin: &'a str,
        /// The line.
        line: &'a str,
    },
    /// Something that did not stop the job, such as skipped records.
    Warning(&'a str),
}

/// How far the current phase has come.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "command", derive(utoipa::ToSchema))]
pub struct Progress {
    /// The job and its phase, such as `wordcount: map`.
    pub phase: String,
    /// The bytes that it has been through.
    pub done: u64,
    /// The bytes that it will go through, if that is known.
    pub total: Option<u64>,
}

/// The highest or total use of each measured limit.
#[derive(Default)]
pub(crate) struct Usage {
    pub stall_millis: AtomicU64,
    pub fuel: AtomicU64,
    pub guest_memory: AtomicU64,
    /// That of all the instances that exist now.
    pub live_guest_memory: AtomicU64,
    /// The most that the process of any task on a cluster held.
    pub task_memory: AtomicU64,
    pub call: AtomicU64,
    pub output: AtomicU64,
    pub log: AtomicU64,
}

/// The most memory that this process has held, where the system says. `getrusage` would count the
/// process that started it too.
fn peak_resident_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(peak.parse::<Size>().ok()?.0)
}

/// One run's clock, limits, progress and report. Share it with another thread to watch the run or
/// to cancel it.
pub struct Monitor {
    started: Instant,
    /// What the run's plugins may use.
    pub limits: Limits,
    pub(crate) usage: Usage,
    listener: Box<dyn Fn(Message<'_>) + Send + Sync>,
    halted: OnceLock<Error>,
    cancelled: Arc<AtomicBool>,
    /// Held while a remote store is given the output, or is rid of what the run has left there.
    pub(crate) settling: Mutex<()>,
    phase: Mutex<Progress>,
    done: AtomicU64,
    report: Mutex<Report>,
    pub(crate) profile: OnceLock<Profile>,
}

impl Monitor {
    /// Starts the clock of a run under `limits`, whose messages go to `listener`.
    pub fn new(limits: Limits, listener: impl Fn(Message<'_>) + Send + Sync + 'static) -> Self {
        Self {
            started: Instant::now(),
            limits,
            usage: Usage::default(),
            listener: Box::new(listener),
            halted: OnceLock::new(),
            cancelled: Arc::default(),
            settling: Mutex::default(),
            phase: Mutex::default(),
            done: AtomicU64::new(0),
            report: Mutex::default(),
            profile: OnceLock::new(),
        }
    }

    /// One with this run's deadline and cancellation, whose failures and messages are its own.
    pub(crate) fn muted(&self) -> Self {
        Self { started: self.started, cancelled: self.cancel_flag(), ..Self::new(self.limits.clone(), |_| {}) }
    }

    /// The samples of the plugins' stacks. They are taken from the first call to this on.
    pub fn profile(&self) -> &Profile {
        self.profile.get_or_init(Profile::default)
    }

    /// Makes the run fail soon with [`ErrorKind::Cancelled`].
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// The flag that [`cancel`](Self::cancel) sets, for a signal handler to set.
    pub fn cancel_flag(&self) -> Arc<AtomicBool> {
        Arc::clone(&self.cancelled)
    }

    /// Makes every thread of the run stop. The first error is the run's, and is returned.
    pub fn halt(&self, error: Error) -> Error {
        self.halted.get_or_init(|| error).clone()
    }

    /// Fails once the run has been cancelled, has failed or is out of time.
    pub fn check(&self) -> Result<()> {
        match (self.halted.get(), self.limits.timeout) {
            (Some(error), _) => Err(error.clone()),
            _ if self.cancelled.load(Relaxed) => Err(self.halt(Error::new(ErrorKind::Cancelled, "cancelled"))),
            (_, Some(timeout)) if self.started.elapsed() > timeout => {
                Err(self.halt(Limit::Time.hit(humantime::format_duration(timeout))))
            }
            _ => Ok(()),
        }
    }

    /// Counts bytes of the current job's output against their limit.
    pub(crate) fn charge_output(&self, bytes: u64) -> Result<()> {
        let total = self.usage.output.fetch_add(bytes, Relaxed) + bytes;
        self.limits.output.filter(|&limit| total > limit).map_or(Ok(()), |limit| Err(Limit::Output.hit(Size(limit))))
    }

    /// Whether the process should not end yet, since a remote store is being given the output or rid
    /// of what the run has left there. Both give up on a silent store.
    pub fn is_settling(&self) -> bool {
        self.settling.is_locked()
    }

    /// Waits on `changed`, but never long after the run has stopped.
    pub(crate) fn wait<T>(&self, changed: &Condvar, guard: &mut MutexGuard<'_, T>) -> Result<()> {
        changed.wait_for(guard, Duration::from_millis(10));
        self.check()
    }

    /// Passes a message on to the listener.
    pub fn tell(&self, message: Message<'_>) {
        (self.listener)(message);
    }

    /// Tells the user something, and keeps it for the report.
    pub fn warn(&self, warning: String) {
        self.tell(Message::Warning(&warning));
        self.report.lock().warnings.push(warning);
    }

    /// Begins a phase of `total` bytes, if that is known.
    pub fn start_phase(&self, phase: String, total: Option<u64>) {
        *self.phase.lock() = Progress { phase, done: 0, total };
        self.done.store(0, Relaxed);
    }

    /// Counts bytes that the phase has been through.
    pub fn advance(&self, bytes: u64) {
        self.done.fetch_add(bytes, Relaxed);
    }

    /// How far the current phase has come.
    pub fn progress(&self) -> Progress {
        Progress { done: self.done.load(Relaxed), ..self.phase.lock().clone() }
    }

    /// Shows the progress of a run that takes place elsewhere.
    pub fn set_progress(&self, progress: Progress) {
        self.done.store(progress.done, Relaxed);
        *self.phase.lock() = Progress { phase: printable(&progress.phase, MAX_NAME_CHARS), ..progress };
    }

    /// Takes the stages and the use of limits from a run that took place elsewhere. Whoever made
    /// that report is not trusted to have escaped its names, or to know every counter.
    pub fn adopt(&self, theirs: Report) {
        fn escaped<T>(named: BTreeMap<String, T>) -> BTreeMap<String, T> {
            named.into_iter().map(|(name, value)| (printable(name, MAX_NAME_CHARS), value)).collect()
        }
        let stage = |theirs: StageReport| {
            let mut stage = Counters::default().report(&printable(theirs.job, MAX_NAME_CHARS), theirs.seconds);
            stage.counters.extend(escaped(theirs.counters));
            StageReport { job_counters: escaped(theirs.job_counters), ..stage }
        };
        let mut report = self.report.lock();
        (report.stages, report.limits) = (theirs.stages.into_iter().map(stage).collect(), escaped(theirs.limits));
    }

    pub(crate) fn add_stage(&self, stage: StageReport) {
        self.report.lock().stages.push(stage);
    }

    /// What the run has done, whether it succeeded or not.
    pub fn report(&self) -> Report {
        let (limits, usage, elapsed) = (&self.limits, &self.usage, self.started.elapsed());
        let millis = |duration: Duration| u64::try_from(duration.as_millis()).ok();
        let measured = |used: &AtomicU64, limit| Use { used: used.load(Relaxed), limit };
        let peak_memory = peak_resident_bytes().unwrap_or(0).max(usage.task_memory.load(Relaxed));
        let limits = [
            ("time_millis", Use { used: elapsed.as_millis() as u64, limit: limits.timeout.and_then(millis) }),
            ("stall_millis", measured(&usage.stall_millis, millis(limits.stall))),
            ("fuel", measured(&usage.fuel, limits.fuel)),
            ("guest_memory_bytes", measured(&usage.guest_memory, Some(limits.guest_memory))),
            ("process_memory_bytes", Use { used: peak_memory, limit: None }),
            ("call_bytes", measured(&usage.call, Some(limits.call))),
            ("output_bytes", measured(&usage.output, limits.output)),
            ("log_bytes", measured(&usage.log, Some(limits.log))),
        ];
        let mut report = Report { seconds: elapsed.as_secs_f64(), ..self.report.lock().clone() };
        for (name, used) in limits {
            report.limits.entry(name.into()).or_insert(used);
        }
        report
    }
}

impl Default for Monitor {
    /// A run under the default limits, whose messages are dropped.
    fn default() -> Self {
        Self::new(Limits::default(), |_| {})
    }
}
