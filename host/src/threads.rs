//! The threads of a run.

use std::panic::{AssertUnwindSafe, catch_unwind};

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Error, ErrorKind, Limits, Monitor, Result};

/// Threads whose stacks have room for guests.
pub fn pool(threads: usize, limits: &Limits) -> Result<ThreadPool> {
    let builder = ThreadPoolBuilder::new().num_threads(threads).stack_size(limits.thread_stack_bytes());
    let pool = builder.thread_name(|number| format!("mrhost-{number}")).build();
    pool.map_err(|error| Error::new(ErrorKind::Internal, format!("cannot start {threads} threads: {error}")))
}

/// Runs `work` once on each thread of the current pool. An error or a panic halts the run, so that
/// no thread waits for one that is gone.
pub fn on_every_thread(monitor: &Monitor, work: impl Fn() -> Result<()> + Sync) -> Result<()> {
    rayon::broadcast(|_| {
        let panicked = |_| Err(Error::new(ErrorKind::Internal, "mrhost has a bug; please report the message above"));
        catch_unwind(AssertUnwindSafe(&work)).unwrap_or_else(panicked).map_err(|error| monitor.halt(error))
    });
    monitor.check()
}
