//! How long a thread has worked since a guest on it last consumed input.
//!
//! The clock is the thread's CPU time. A guest cannot sleep, so that misses nothing of its own, and
//! it covers what the host does at the guest's call. It leaves out the wait for a slow reader, a
//! busy machine or a suspended process.

use std::cell::Cell;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

thread_local!(static SINCE: Cell<Option<Duration>> = const { Cell::new(None) });

/// Reading the clock is a system call, so the count starts only at the next [`elapsed`].
pub fn reset() {
    SINCE.set(None);
}

fn now() -> Duration {
    Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default()
}

/// Stops the count for `work`, which has a count of its own: a combiner runs inside its mapper's
/// call, and neither its time nor its progress is the mapper's.
pub fn apart<T>(work: impl FnOnce() -> T) -> T {
    let before = SINCE.get().map(|_| elapsed());
    let result = work();
    SINCE.set(before.map(|before| now().saturating_sub(before)));
    result
}

pub fn elapsed() -> Duration {
    let now = now();
    let since = SINCE.get().unwrap_or(now);
    SINCE.set(Some(since));
    now.saturating_sub(since)
}
