//! The life of a job in its slot.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use mrhost::{Counter, Limit, StageReport};
use tokio::sync::SemaphorePermit;

use super::home::{self, NewFile, SCRATCH};
use super::live::{Live, Ticket};
use super::plan::Plan;
use super::quotas::Quota;
use super::scheduler::Place;
use super::store::jobs;
use super::store::objects::{self, Kind, NewObject};
use super::store::tenants::{self, Tenant};
use super::store::{ROW_BYTES, new_id, to_json};
use super::supervisor::{Supervisor, wrong_answer};
use super::{Result, Server, options};
use crate::api::{Dataset, FailureKind, JobState, Origin, OutputOptions, Part};
use crate::worker::channel::{Answer, Step, Task};

/// More than this of columns' names is not kept.
const MAX_COLUMNS_BYTES: usize = 256 << 10;

/// A result whose file is on the disk.
struct Finished {
    file: NewFile,
    object: NewObject,
}

impl Server {
    /// Puts a job that the database has as queued in line for a slot.
    pub fn enqueue(self: &Arc<Self>, tenant: &Tenant, id: String) {
        let (server, ticket, owner) = (Arc::clone(self), self.lives.add(tenant.id, id.clone()), tenant.id);
        self.scheduler.add(tenant, &id, Place::Last, move || {
            let mut reservation = None;
            while server.attempt(owner, &ticket) == Some(JobState::Queued) {
                *ticket.live.seen.lock() = Default::default();
                if reservation.is_none() && ticket.live.gave_way.load(Relaxed) {
                    reservation = server.reserve_memory(&ticket.live);
                }
                if server.stopping.is_cancelled() {
                    break;
                }
            }
        });
    }

    /// Waits until a job can have its whole quota, unless it is cancelled or the server stops first.
    fn reserve_memory(&self, live: &Live) -> Option<SemaphorePermit<'_>> {
        let tenant = self.insist(|| self.db.read(|sql| tenants::with_id(sql, live.tenant)))?;
        let reserved = live.cancel.run_until_cancelled(self.memory.reserve(tenant.quotas[Quota::Memory]));
        futures::executor::block_on(self.stopping.run_until_cancelled(reserved))?
    }

    /// Tries a change until the database takes it, since the job would otherwise stay as it is until a restart.
    /// None means that its tenant or the server is going.
    fn insist<T>(&self, mut change: impl FnMut() -> Result<T>) -> Option<T> {
        loop {
            match change() {
                Err(failure) if failure.kind != FailureKind::Unauthorized && !self.aborting.is_cancelled() => {
                    tracing::error!(error = failure.message, "cannot record a job's state; trying again");
                    std::thread::sleep(Duration::from_secs(1));
                }
                outcome => return outcome.ok(),
            }
        }
    }

    /// Runs a job once, and gives the state that it is left in.
    fn attempt(&self, tenant: i64, Ticket { id, live, .. }: &Ticket) -> Option<JobState> {
        let (owned, started) = (|| id.clone(), Instant::now());
        let start = |id: String| move |sql: &_| Ok(jobs::start(sql, &id)?.then_some(tenants::with_id(sql, tenant)?));
        let tenant = self.insist(|| self.db.write(start(owned())))??;
        let mut cpu_seconds = 0.0;
        let result = self.run_job(&tenant, id, live, &mut cpu_seconds);
        let record = live.seen.lock().record(cpu_seconds);
        let (file, result) = match result {
            Ok(Finished { file, object }) => (Some(file), Ok(object)),
            Err(failure) => (None, Err(failure)),
        };
        let counts = !self.aborting.is_cancelled();
        let state = self.insist(|| {
            let (id, record, result) = (owned(), record.clone(), result.clone());
            self.db.write(move |sql| match (tenants::with_id(sql, tenant.id)?, result) {
                (tenant, Err(failure)) if failure.kind == FailureKind::Unavailable => {
                    jobs::interrupt(sql, &tenant, &id, counts, record)
                }
                (tenant, result) => jobs::end(sql, &tenant, &id, result, record),
            })
        })?;
        file.filter(|_| state == JobState::Succeeded).iter_mut().for_each(NewFile::keep);
        let (seconds, failure) = (started.elapsed().as_secs_f64(), result.err());
        let (kind, quota) = failure.map(|failure| (serde_json::json!(failure.kind), failure.quota)).unzip();
        let (error, quota) = (kind.as_ref().and_then(|kind| kind.as_str()), quota.flatten());
        self.metrics.count_job(state, seconds);
        quota.inspect(|quota| self.metrics.count_hit(&tenant.name, quota));
        tracing::info!(tenant = tenant.name, job = id, state = state.name(), error, quota, seconds, cpu_seconds, "job");
        Some(state)
    }

    fn run_job(&self, tenant: &Tenant, id: &str, live: &Live, cpu_seconds: &mut f64) -> Result<Finished> {
        let quotas = self.quotas_of(tenant);
        let (plan, form, cpu_left, room) = self.db.read(|sql| {
            let request = jobs::request(sql, id)?;
            let room = if tenant.room() < quotas[Quota::Output].max(ROW_BYTES) {
                objects::most_room(sql, tenant, &[])?
            } else {
                tenant.room()
            };
            Ok((Plan::new(self, sql, tenant, &request)?, request.output, tenant.cpu_left(sql)?, room))
        })?;
        // No result could fit, and a log for each job in the queue would go far past the quota.
        if room < ROW_BYTES {
            return Err(quotas.hit(Quota::Stored));
        }
        let (name, file) = (format!("{}.out", plan.name()), NewFile::create(new_id(Dataset::PREFIX))?);
        let mut supervisor = Supervisor::new(self, live, quotas, cpu_left);
        let parts = supervisor.run_plan(plan, &file, room);
        *cpu_seconds = supervisor.cpu_seconds;
        let (parts, bytes) = (parts?, file.file.metadata()?.len());
        // The worker is not trusted to have told the truth.
        let is_part = |part: &Part| {
            part.name.len() < 32 && part.name.bytes().all(|c| c.is_ascii_alphanumeric() || b"-.".contains(&c))
        };
        let total =
            parts.iter().try_fold(0, |total: u64, part| total.checked_add(part.bytes).filter(|_| is_part(part)));
        if !parts.is_empty() && total != Some(bytes) {
            return Err(wrong_answer());
        }
        file.sync()?;
        let details =
            to_json(&origin(id, live.seen.lock().report.as_ref().and_then(|report| report.stages.last()), form));
        let object = NewObject {
            id: file.id.clone(),
            name,
            bytes,
            sha256: None,
            temporary: true,
            parts,
            details,
            code_bytes: 0,
        };
        self.make_room(tenant.id, object.charge(), Vec::new())?;
        Ok(Finished { file, object })
    }
}

fn origin(job: &str, last: Option<&StageReport>, output: OutputOptions) -> Origin {
    let columns = last.map(|stage| &stage.columns).filter(|columns| to_json(columns).len() <= MAX_COLUMNS_BYTES);
    let rows = last.map_or(0, |stage| stage.get(Counter::ReduceOutput));
    Origin { job: job.into(), rows, columns: columns.cloned().unwrap_or_default(), output }
}

impl Supervisor<'_> {
    /// Writes the result to `output`, in at most `room` bytes, and gives its parts.
    fn run_plan(&mut self, Plan { mut task, mut limits, .. }: Plan, output: &NewFile, room: u64) -> Result<Vec<Part>> {
        // The limit counts bytes before compression, so a compressed result is held to the room only at its end.
        if task.form.compression.is_none() && task.steps.len() == 1 {
            limits.output = limits.output.min(Some(room));
        }
        let components = task.steps.iter_mut().flat_map(Step::components);
        let _code = components.map(|component| self.supply_code(component, &limits)).collect::<Result<Vec<_>>>()?;
        let scratch = tempfile::tempdir_in(SCRATCH)?;
        (task.output, task.settings.temp_dir) = (home::file(&output.id), Some(home::in_scratch(scratch.path())));
        match self.run(Task::Run(Box::new(task)), &limits)? {
            Ok(Answer::Ran(parts)) => Ok(parts),
            Ok(_) => Err(wrong_answer()),
            Err(error) if error.kind() == mrhost::ErrorKind::Limit(Limit::Disk) => {
                Err(FailureKind::Storage.because("the server's disk is nearly full"))
            }
            Err(error) => Err(options::explain(error, &limits, &self.quotas, room)),
        }
    }
}
