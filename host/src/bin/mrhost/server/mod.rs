//! `mrhost serve`: many tenants' jobs on one machine.
//!
//! [`routes`] answer requests from the [`store`]. A job that is submitted waits in the [`scheduler`] for a slot,
//! whose thread makes a [`plan`] of it and has a [`supervisor`] watch the worker that runs it. The server
//! itself never parses a tenant's data or loads a tenant's plugin.

mod code;
mod execute;
pub mod home;
mod http;
mod janitor;
mod live;
mod memory;
mod metrics;
mod options;
mod plan;
mod process;
pub mod quotas;
mod routes;
mod scheduler;
mod start;
pub mod store;
mod supervisor;

use std::path::Path;
use std::sync::Arc;

pub use start::{ServeFlags, serve};
use tokio_util::sync::CancellationToken;

use self::quotas::{Quota, Quotas};
use crate::api::{Failure, FailureKind};

pub type Result<T, E = Failure> = std::result::Result<T, E>;

pub struct Server {
    db: store::Database,
    code: code::Code,
    scheduler: scheduler::Scheduler,
    memory: memory::Memory,
    lives: live::Lives,
    accounts: routes::Accounts,
    metrics: metrics::Metrics,
    /// The most of one job.
    threads: usize,
    keep_free: u64,
    /// No more tasks start.
    stopping: CancellationToken,
    /// Those that run are killed.
    aborting: CancellationToken,
}

impl Server {
    /// Does what may wait for the disk. It runs to its end even if the client goes, so a change is never half made.
    async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Arc<Self>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let server = Arc::clone(self);
        tokio::task::spawn_blocking(move || work(&server))
            .await
            .map_err(|error| FailureKind::Internal.because(error))?
    }

    /// What a tenant's workers are held to. One of them alone never outgrows the server's memory.
    fn quotas_of(&self, tenant: &store::tenants::Tenant) -> Quotas {
        let mut quotas = tenant.quotas;
        quotas.set(Quota::Memory, quotas[Quota::Memory].min(self.memory.total_bytes));
        quotas
    }

    fn unavailable() -> Failure {
        FailureKind::Unavailable.because("the server is stopping")
    }
}

/// Says which data directory could not be used.
pub fn about(dir: &Path, failure: Failure) -> Failure {
    FailureKind::Usage.because(format!("cannot use {}: {}", dir.display(), failure.message))
}
