//! The threads that talk to remote stores, and waiting for them.

use std::io;
use std::pin::pin;
use std::sync::LazyLock;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use tokio::runtime::{Builder, Runtime};
use tokio_util::task::AbortOnDropHandle;

use crate::Monitor;

/// How many small requests are made at once.
pub const OVERLAP: usize = 16;
/// How long a store that has never answered is waited for.
pub const FIRST_ANSWER: Duration = Duration::from_secs(12);
/// How long clearing up waits for a silent store, which may be why the job failed.
pub const CLEARING_UP: Duration = Duration::from_secs(4);

pub static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    // The clients allocate each packet afresh. glibc hands freed memory back to the kernel, to be faulted in
    // again, once it passes twice the largest block that was ever freed. This block is never touched.
    drop(std::hint::black_box(Vec::<u8>::with_capacity(4 << 20)));
    let runtime = Builder::new_multi_thread().thread_name("mrhost-storage").enable_all().build();
    runtime.expect("the system lets threads be started")
});

/// Chooses the cryptography for TLS. It must be called before an HTTP client is made.
pub fn install_tls() {
    // It fails if the choice has been made.
    #[allow(
        deprecated,
        reason = "it lacks post-quantum key exchange, but the provider that has it is a large C library"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    // The runtime's own `block_on` would panic under a caller that has a runtime too.
    let _timers = RUNTIME.enter();
    futures::executor::block_on(work)
}

/// Waits for `work`, but never long after the run has stopped.
pub fn wait<T>(work: impl Future<Output = io::Result<T>>, monitor: &Monitor) -> io::Result<T> {
    let mut work = pin!(work);
    block_on(async {
        loop {
            match tokio::time::timeout(Duration::from_millis(50), &mut work).await {
                Ok(result) => return result,
                Err(_) => monitor.check().map_err(io::Error::other)?,
            }
        }
    })
}

/// Gives a step of clearing up only so long.
pub async fn clearing_up<T>(patience: Duration, step: impl Future<Output = io::Result<T>>) -> io::Result<T> {
    let silent = |_| io::Error::new(io::ErrorKind::NotConnected, format!("no answer in {} s", patience.as_secs()));
    tokio::time::timeout(patience, step).await.map_err(silent)?
}

/// Starts `work` now. It is given up when the result is dropped.
pub fn start<T: Send + 'static>(
    work: impl Future<Output = io::Result<T>> + Send + 'static,
) -> impl Future<Output = io::Result<T>> + Send + 'static {
    let task = AbortOnDropHandle::new(RUNTIME.spawn(work));
    async { task.await? }
}

/// Does `work` for several items at once, until it fails.
pub async fn for_each<T, F>(items: impl IntoIterator<Item = T>, work: impl FnMut(T) -> F) -> io::Result<()>
where
    F: Future<Output = io::Result<()>>,
{
    stream::iter(items).map(Ok).try_for_each_concurrent(OVERLAP, work).await
}

/// Does `work` for each item, several at once if that means waiting for a `remote` store.
pub fn overlapped<T: Sync, R: Send, E: Send>(
    remote: bool,
    items: &[T],
    work: impl Fn(&T) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    static WAITERS: LazyLock<ThreadPool> = LazyLock::new(|| {
        let pool = ThreadPoolBuilder::new().num_threads(OVERLAP).thread_name(|_| "mrhost-lister".into()).build();
        pool.expect("the system lets threads be started")
    });
    if remote && items.len() > 1 {
        WAITERS.install(|| items.par_iter().map(&work).collect())
    } else {
        items.iter().map(work).collect()
    }
}
