//! Noticing that a standalone master is gone. Spark itself waits for it for ever.

use std::time::{Duration, Instant};

use mrhost::{Error, ErrorKind, Monitor};

/// What the driver writes to the log, every few seconds, while it has no executor.
pub const NO_EXECUTOR: &str = "mrhost: no executor";
/// How long a lone master gets to start again.
const RESTART: Duration = Duration::from_secs(30);
/// How long one of several gets to take over, which may be two minutes.
const TAKEOVER: Duration = Duration::from_secs(180);

/// What Spark's log says of the master. Executors go on without it, but no new one can start.
pub struct Master {
    patience: Duration,
    lost: Option<Instant>,
}

impl Master {
    pub fn new(url: &str) -> Self {
        Self { patience: if url.contains(',') { TAKEOVER } else { RESTART }, lost: None }
    }

    /// Takes a line of the log, and stops a run that can no longer end.
    pub fn follow(&mut self, line: &str, monitor: &Monitor) {
        if line.contains("Disconnected from Spark cluster") {
            self.lost = Some(Instant::now());
            monitor.warn("Spark's master has stopped answering; the job goes on with the executors that it has".into());
        } else if line.contains("Master has changed") {
            self.lost = None;
        } else if line == NO_EXECUTOR && self.lost.is_some_and(|lost| lost.elapsed() > self.patience) {
            let why = "Spark's master is gone and the job has no executor; start the master, and run the job again";
            monitor.halt(Error::new(ErrorKind::Internal, why));
        }
    }
}
