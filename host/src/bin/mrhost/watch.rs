//! The thread that shows progress, and that ends a run which is interrupted or out of time.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use mrhost::{Error, ErrorKind, Limit, Monitor, Result};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};

use crate::summary::ReportFile;
use crate::terminal::{self, Terminal};

const TICK: Duration = Duration::from_millis(50);
/// How long a job runs before its bar appears.
const QUIET_START: Duration = Duration::from_millis(250);
/// How long a stopped run gets to clean up. One that takes longer waits on a pipe or a dead disk.
const GRACE: Duration = Duration::from_secs(3);
/// How long it then gets for its report and its message.
const LAST_WORDS: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Watch {
    monitor: Arc<Monitor>,
    /// The signal that arrived, or 0.
    signal: Arc<AtomicUsize>,
    report: Option<ReportFile>,
    /// Whether the run's end has been dealt with.
    ended: Arc<AtomicBool>,
}

/// Whether the parent asked for this signal to be ignored, as `nohup` does.
fn is_ignored(signal: i32) -> bool {
    let mut action = std::mem::MaybeUninit::<libc::sigaction>::zeroed();
    #[allow(unsafe_code)]
    // SAFETY: with no new action, `sigaction` only fills in `action`, for which zeros are valid too.
    unsafe {
        libc::sigaction(signal, std::ptr::null(), action.as_mut_ptr()) == 0
            && action.assume_init().sa_sigaction == libc::SIG_IGN
    }
}

impl Watch {
    pub fn start(monitor: &Arc<Monitor>, terminal: &Terminal, report: Option<ReportFile>) -> Result<Self> {
        let failed = |error| Error::io(ErrorKind::Internal, "cannot watch the run", error);
        let watch = Self { monitor: Arc::clone(monitor), signal: Arc::default(), report, ended: Arc::default() };
        for signal in [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|&signal| signal != SIGHUP || !is_ignored(signal)) {
            signal_hook::flag::register_usize(signal, Arc::clone(&watch.signal), signal as usize).map_err(failed)?;
            signal_hook::flag::register(signal, monitor.cancel_flag()).map_err(failed)?;
        }
        // A write past `ulimit -f` then fails like any other.
        signal_hook::flag::register(SIGXFSZ, Arc::default()).map_err(failed)?;
        let (own, terminal) = (watch.clone(), terminal.clone());
        std::thread::Builder::new().name("mrhost-watch".into()).spawn(move || own.watch(&terminal)).map_err(failed)?;
        Ok(watch)
    }

    fn watch(&self, terminal: &Terminal) {
        // The run needs this once its plugins are loaded, and finding it out takes a tenth as long as a small job.
        mrhost::machine_memory();
        let started = Instant::now();
        let error = loop {
            std::thread::sleep(TICK);
            match self.monitor.check() {
                Err(error) => break error,
                Ok(()) if started.elapsed() > QUIET_START => terminal.show_progress(self.monitor.progress()),
                Ok(()) => {}
            }
        };
        std::thread::sleep(GRACE);
        // Half a commit leaves neither output, and uploads are billed until they are aborted.
        while self.monitor.is_settling() {
            std::thread::sleep(GRACE);
        }
        let (watch, terminal, outcome) = (self.clone(), terminal.clone(), Err(error.clone()));
        // Standard error may be the very pipe that has stalled, so this thread stays free.
        _ = std::thread::Builder::new().spawn(move || {
            terminal.stop_progress();
            let status = watch.finish(outcome).map_or_else(|error| terminal::report_error(&error), |()| 0);
            std::process::exit(status.into());
        });
        loop {
            std::thread::sleep(LAST_WORDS);
            self.die_of_signal();
            if error.kind() == ErrorKind::Limit(Limit::Time) {
                std::process::exit(error.exit_status().into());
            }
        }
    }

    fn die_of_signal(&self) {
        if let signal @ 1.. = self.signal.load(SeqCst) {
            _ = signal_hook::low_level::emulate_default_handler(signal as i32);
        }
    }

    /// Writes the report. An interrupted run then dies of its signal, so that a script stops too.
    pub fn finish(&self, outcome: Result<()>) -> Result<()> {
        if self.ended.swap(true, SeqCst) {
            // The other thread is ending the process.
            loop {
                std::thread::park();
            }
        }
        let written = self.report.as_ref().map_or(Ok(()), |file| file.write(&self.monitor.report(), &outcome));
        if outcome.is_err() && self.signal.load(SeqCst) != 0 {
            terminal::say("interrupted");
            self.die_of_signal();
        }
        outcome.and(written)
    }
}
