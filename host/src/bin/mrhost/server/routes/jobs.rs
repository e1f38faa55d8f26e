//! `/v1/jobs`.

use std::time::Duration;

use axum::body::Body;
use axum::http::{HeaderMap, StatusCode};
use axum::{Extension, Json};
use mrhost::printable;
use tokio::time::{Instant, timeout_at};

use super::auth::Caller;
use super::extract::{Incoming, Path, Query, page_size};
use crate::api::{
    Failure, FailureKind, IDEMPOTENCY_KEY, Job, JobQuery, JobRequest, JobState, Log, LogQuery, Page, WaitQuery,
};
use crate::server::plan::Plan;
use crate::server::store::jobs::{self, LOG_PAGE, NewJob};
use crate::server::store::{ROW_BYTES, to_json};
use crate::server::{Result, home};

/// A tenant's bodies past this size are taken one at a time.
const SMALL_BODY_BYTES: usize = 64 << 10;
/// How long a deletion waits for a worker to die.
const STOPPING: Duration = Duration::from_secs(10);

impl Caller {
    /// Adds what the database does not have of a running job.
    fn bring_up_to_date(&self, job: &mut Job, with_report: bool) {
        if let Some(live) = self.server.lives.get(self.tenant.id, &job.id).filter(|_| job.state == JobState::Running) {
            let seen = live.seen.lock();
            (job.progress, job.log_lines) = (seen.progress.clone(), seen.log.len() as u64);
            job.report =
                seen.report.as_ref().filter(|_| with_report).and_then(|report| serde_json::to_value(report).ok());
        }
    }

    /// A job once it has ended, or else after `patience`.
    async fn job(&self, id: String, patience: Duration) -> Result<Json<Job>> {
        let (server, deadline) = (&self.server, Instant::now() + patience);
        if let Some(live) = server.lives.get(self.tenant.id, &id).filter(|_| !patience.is_zero()) {
            _ = timeout_at(deadline, live.ended.cancelled()).await;
        }
        // A server that is stopping has let go of its queue. Answered at once, a client would ask again at once.
        if server.stopping.is_cancelled() && !self.job_now(id.clone()).await?.state.has_ended() {
            _ = timeout_at(deadline, server.aborting.cancelled()).await;
        }
        self.job_now(id).await.map(Json)
    }

    async fn job_now(&self, id: String) -> Result<Job> {
        let read = self.read(move |sql, tenant| {
            let job = jobs::get(sql, tenant.id, &id)?;
            Ok(Job { report: jobs::report(sql, &job)?, ..job })
        });
        let mut job = read.await?;
        self.bring_up_to_date(&mut job, true);
        Ok(job)
    }

    /// Gives the job's id, and whether it is new.
    fn submit(&self, key: Option<String>, body: &[u8]) -> Result<(String, StatusCode)> {
        let wrong =
            |error| FailureKind::Usage.because(format!("not a job's request: {}", printable(format!("{error}"), 500)));
        let request: JobRequest = serde_json::from_slice(body).map_err(wrong)?;
        let (server, tenant, json) = (&self.server, self.tenant.id, to_json(&request));
        // A retry is answered even if its inputs have gone since.
        if let Some(id) = server.db.read(|sql| jobs::retried(sql, tenant, key.as_deref(), &json))? {
            return Ok((id, StatusCode::OK));
        }
        let plan = server.db.read(|sql| Plan::new(server, sql, &self.tenant, &request))?;
        server.make_room(tenant, ROW_BYTES + json.len() as u64, plan.uses.iter().cloned().collect())?;
        let job = NewJob { name: plan.name(), key, json, uses: plan.uses };
        let (id, status) =
            server.db.write(move |sql| match jobs::retried(sql, tenant, job.key.as_deref(), &job.json)? {
                Some(id) => Ok((id, StatusCode::OK)),
                None => Ok((jobs::add(sql, tenant, job)?, StatusCode::CREATED)),
            })?;
        if status == StatusCode::CREATED {
            server.enqueue(&self.tenant, id.clone());
        }
        Ok((id, status))
    }

    async fn cancel(&self, id: String, patience: Duration) -> Result<Json<Job>> {
        let cancel = self.blocking(|caller| {
            let (server, tenant) = (&caller.server, caller.tenant.clone());
            let (id, was) = server.db.write(move |sql| jobs::cancel(sql, &tenant, &id).map(|was| (id, was)))?;
            server.lives.get(caller.tenant.id, &id).inspect(|live| live.cancel.cancel());
            if was == JobState::Queued {
                server.scheduler.withdraw(caller.tenant.id, |waiting| waiting == id);
            }
            Ok(id)
        });
        self.job(cancel.await?, patience).await
    }

    async fn delete(self, id: String) -> Result<()> {
        let (tenant, Json(Job { id, .. })) = (self.tenant.id, self.cancel(id, STOPPING).await?);
        let delete = move |sql: &_| jobs::delete(sql, tenant, &id);
        self.blocking(|caller| caller.server.db.write(delete).map(home::remove_files)).await
    }
}

fn idempotency_key(headers: &HeaderMap) -> Result<Option<String>> {
    let key = |key: &axum::http::HeaderValue| {
        key.to_str().ok().filter(|key| (1..=255).contains(&key.len())).map(String::from)
    };
    let wrong = || FailureKind::Usage.because("Idempotency-Key: expected from 1 to 255 ASCII characters");
    headers.get(IDEMPOTENCY_KEY).map(|value| key(value).ok_or_else(wrong)).transpose()
}

/// Submit a job
///
/// It is on the disk before the answer comes. Wrong parameters make a job that fails with the kind `usage`.
#[utoipa::path(
    post, path = "/v1/jobs", tag = "jobs", request_body = JobRequest,
    params(
        WaitQuery,
        ("Idempotency-Key" = Option<String>, Header, min_length = 1, max_length = 255,
         description = "Makes a retry safe: the same request under the same key gives the same job, for as long as that is kept"),
    ),
    responses(
        (status = 201, description = "The new job", body = Job),
        (status = 200, description = "The job that this key has made before", body = Job),
        (status = 409, description = "The key was used for another request", body = Failure),
    )
)]
pub async fn submit_job(
    Extension(caller): Extension<Caller>,
    Query(wait): Query<WaitQuery>,
    headers: HeaderMap,
    body: Body,
) -> Result<(StatusCode, Json<Job>)> {
    let (patience, key, mut body, mut bytes) =
        (wait.duration()?, idempotency_key(&headers)?, Incoming::of_json(body)?, Vec::new());
    let mut turn = None;
    if !body.fill(&mut bytes, SMALL_BODY_BYTES).await? {
        turn = Some(std::sync::Arc::clone(&caller.account.large_body).lock_owned().await);
        body.fill(&mut bytes, usize::MAX).await?;
    }
    let (id, status) = caller.blocking(move |caller| caller.submit(key, &bytes).inspect(|_| drop(turn))).await?;
    Ok((status, caller.job(id, patience).await?))
}

/// List jobs
#[utoipa::path(
    get, path = "/v1/jobs", tag = "jobs", params(JobQuery),
    responses((status = 200, description = "Newest first", body = Page<Job>))
)]
pub async fn list_jobs(Extension(caller): Extension<Caller>, Query(query): Query<JobQuery>) -> Result<Json<Page<Job>>> {
    let limit = page_size(query.limit)?;
    let mut page = caller.read(move |sql, tenant| jobs::list(sql, tenant.id, &query, limit)).await?;
    page.items.iter_mut().for_each(|job| caller.bring_up_to_date(job, false));
    Ok(Json(page))
}

/// A job's state, progress and counters
#[utoipa::path(
    get, path = "/v1/jobs/{id}", tag = "jobs", params(("id" = String, Path), WaitQuery),
    responses((status = 200, description = "The job", body = Job))
)]
pub async fn get_job(
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
    Query(wait): Query<WaitQuery>,
) -> Result<Json<Job>> {
    caller.job(id, wait.duration()?).await
}

/// What its plugins have logged, and mrhost's warnings
#[utoipa::path(
    get, path = "/v1/jobs/{id}/log", tag = "jobs", params(("id" = String, Path), LogQuery),
    responses((status = 200, description = "Up to 1000 lines; none if there are no more yet", body = Log))
)]
pub async fn get_log(
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
    Query(query): Query<LogQuery>,
) -> Result<Json<Log>> {
    // Taken first, so that a job which ends meanwhile is still read from one place or the other.
    let (live, from) = (caller.server.lives.get(caller.tenant.id, &id), query.from.unwrap_or(0));
    let skipped = from.min(u32::MAX.into()) as usize;
    let read = caller.read(move |sql, tenant| match (jobs::get(sql, tenant.id, &id)?, live) {
        (job, Some(live)) if !job.state.has_ended() => {
            Ok(live.seen.lock().log.iter().skip(skipped).take(LOG_PAGE).cloned().collect())
        }
        (job, _) => jobs::log(sql, &job, skipped),
    });
    let lines = read.await?;
    Ok(Json(Log { next: from + lines.len() as u64, lines }))
}

/// Cancel a job
///
/// One that has ended stays as it is.
#[utoipa::path(
    post, path = "/v1/jobs/{id}/cancel", tag = "jobs", params(("id" = String, Path), WaitQuery),
    responses((status = 200, description = "The job, which may run for a moment more", body = Job))
)]
pub async fn cancel_job(
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
    Query(wait): Query<WaitQuery>,
) -> Result<Json<Job>> {
    caller.cancel(id, wait.duration()?).await
}

/// Delete a job, its log and its result
///
/// One that has not ended is cancelled first.
#[utoipa::path(
    delete, path = "/v1/jobs/{id}", tag = "jobs", params(("id" = String, Path)),
    responses(
        (status = 204, description = "It is gone"),
        (status = 409, description = "A job that has not ended uses its result", body = Failure),
    )
)]
pub async fn delete_job(Extension(caller): Extension<Caller>, Path(id): Path<String>) -> Result<StatusCode> {
    // In a task of its own, so that a client which hangs up while the worker dies leaves nothing.
    tokio::spawn(caller.delete(id)).await.map_err(|error| FailureKind::Internal.because(error))??;
    Ok(StatusCode::NO_CONTENT)
}
