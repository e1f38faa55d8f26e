//! Clearing up: after the last server, and as time passes.

use std::sync::Arc;
use std::time::Duration;

use super::store::jobs::{self, Record};
use super::store::objects;
use super::store::tenants::{self, Tenant};
use super::{Result, Server, home};
use crate::api::{FailureKind, JobState};

/// The most that expire in one commit, which others wait for.
const BATCH: usize = 500;

impl Server {
    /// Removes the files that no row names, and queues the jobs that had not ended.
    pub fn recover(self: &Arc<Self>) -> Result<()> {
        self.db.read(|sql| {
            home::sweep(home::FILES, |id| objects::exists(sql, id))?;
            home::sweep(&self.code.dir, |id| Ok(mrhost::bundled(id).is_some() || objects::exists(sql, id)?))
        })?;
        let queues = self.db.write(|sql| {
            let recover = |tenant: Tenant| {
                for id in jobs::ids(sql, tenant.id, JobState::Running)? {
                    let state = jobs::interrupt(sql, &tenant, &id, true, Record::default())?;
                    tracing::warn!(tenant = tenant.name, job = id, state = state.name(), "the job was interrupted");
                }
                Ok((jobs::ids(sql, tenant.id, JobState::Queued)?, tenant))
            };
            tenants::list(sql)?.into_iter().map(recover).collect::<Result<Vec<_>>>()
        })?;
        queues.into_iter().for_each(|(ids, tenant)| ids.into_iter().for_each(|id| self.enqueue(&tenant, id)));
        Ok(())
    }

    /// Makes sure that a tenant has room for `bytes`, at the cost of its temporary uploads other than the `spared`.
    pub fn make_room(&self, id: i64, bytes: u64, spared: Vec<String>) -> Result<()> {
        let check = || self.db.read(|sql| tenants::with_id(sql, id)?.check_room(bytes));
        check().or_else(|_| {
            let evict = move |sql: &_| objects::evict(sql, &tenants::with_id(sql, id)?, bytes, &spared);
            home::remove_files(self.db.write(evict)?);
            check()
        })
    }

    /// Follows what `mrhost tenant` has changed for tenants with tasks. Their requests see it at once.
    fn follow_tenants(&self) -> Result<()> {
        for id in self.scheduler.tenants() {
            match self.db.read(|sql| tenants::with_id(sql, id)) {
                Err(failure) if failure.kind == FailureKind::Unauthorized => {
                    self.lives.cancel_all_of(id);
                    self.scheduler.withdraw(id, |_| true);
                }
                tenant => self.scheduler.update(&tenant?),
            }
        }
        Ok(())
    }

    /// A commit that changes nothing does not touch the disk.
    fn expire(&self) -> Result<()> {
        loop {
            let (jobs, objects) = self.db.write(|sql| Ok((jobs::expire(sql, BATCH)?, objects::expire(sql, BATCH)?)))?;
            let is_all = jobs.max(objects.len()) < BATCH;
            home::remove_files(objects);
            if is_all {
                return Ok(());
            }
        }
    }

    /// The life of the janitor's thread.
    pub fn keep_tidy(&self) {
        while !self.stopping.is_cancelled() {
            if let Err(failure) = self.follow_tenants().and_then(|()| self.expire()) {
                tracing::error!(error = failure.message, "cannot clear up");
            }
            std::thread::sleep(Duration::from_secs(1));
        }
    }
}
