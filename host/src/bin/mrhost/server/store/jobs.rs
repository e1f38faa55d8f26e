//! Jobs, and the steps from one state to the next.

use std::collections::BTreeSet;

use mrhost::printable;
use rusqlite::{Connection, Row, params};

use super::objects::{self, Kind, NewObject};
use super::tenants::{self, Tenant};
use super::{AFTER_ALL_IDS, Cached, ROW_BYTES, from_json, in_seconds, new_id, now, timestamp, to_json};
use crate::api::{Dataset, Failure, FailureKind, Job, JobQuery, JobRequest, JobState, LogLine, Page, Usage};
use crate::server::Result;
use crate::server::quotas::Quota;

/// How often a job may start. One that brings the machine down must not do so for ever.
const MAX_ATTEMPTS: u32 = 5;
/// The lines in one page of a log.
pub const LOG_PAGE: usize = 1000;

fn read(row: &Row) -> rusqlite::Result<Job> {
    let time = |column| row.get::<_, Option<u64>>(column).map(|time| time.map(timestamp));
    let state = serde_json::from_value(row.get::<_, String>("state")?.into());
    Ok(Job {
        id: row.get("id")?,
        name: row.get("name")?,
        state: state.map_err(|error| rusqlite::types::FromSqlError::Other(error.into()))?,
        created: timestamp(row.get("created")?),
        started: time("started")?,
        finished: time("finished")?,
        expires: time("expires")?,
        attempts: row.get("attempts")?,
        progress: None,
        log_lines: row.get("log_lines")?,
        output: row.get("output")?,
        error: from_json(row, "error")?,
        cpu_seconds: row.get::<_, f64>("cpu_micros")? / 1e6,
        report: None,
    })
}

/// A job without its report.
pub fn get(sql: &Connection, tenant: i64, id: &str) -> Result<Job> {
    let job = sql.first("SELECT * FROM jobs WHERE id = ? AND tenant = ?", params![id, tenant], read)?;
    job.ok_or_else(|| FailureKind::NotFound.because(format!("there is no job {}", printable(id, 100))))
}

pub fn report(sql: &Connection, job: &Job) -> Result<Option<serde_json::Value>> {
    sql.first("SELECT report FROM reports WHERE job = ?", [&job.id], |row| from_json(row, "report"))
}

/// The rest of the page that line `from` of an ended job's log is in.
pub fn log(sql: &Connection, job: &Job, from: usize) -> Result<Vec<LogLine>> {
    let query = "SELECT first_line, lines FROM logs WHERE job = ? AND first_line <= ? ORDER BY first_line DESC";
    let page = sql.first(query, params![job.id, from], |row| Ok((row.get(0)?, from_json(row, "lines")?)))?;
    let (first, lines): (usize, Vec<_>) = page.unwrap_or_default();
    Ok(lines.into_iter().skip(from - first).collect())
}

pub fn list(sql: &Connection, tenant: i64, query: &JobQuery, limit: u32) -> Result<Page<Job>> {
    let state = if query.state.is_some() { "state = ?3" } else { "?3 IS NULL" };
    let select = format!("SELECT * FROM jobs WHERE tenant = ?1 AND id < ?2 AND {state} ORDER BY id DESC");
    let after = query.after.as_deref().unwrap_or(AFTER_ALL_IDS);
    sql.page(&select, params![tenant, after, query.state.map(JobState::name)], limit, read)
}

/// The ids of a tenant's jobs in one state, oldest first.
pub fn ids(sql: &Connection, tenant: i64, state: JobState) -> Result<Vec<String>> {
    let query = "SELECT id FROM jobs WHERE tenant = ? AND state = ? ORDER BY id";
    sql.all(query, params![tenant, state.name()], |row| row.get(0))
}

pub fn request(sql: &Connection, id: &str) -> Result<JobRequest> {
    let request = sql.first("SELECT request FROM requests WHERE job = ?", [id], |row| from_json(row, "request"))?;
    request.ok_or_else(|| FailureKind::NotFound.because(format!("there is no job {id}")))
}

/// The job that this request has made before under this key.
pub fn retried(sql: &Connection, tenant: i64, key: Option<&str>, json: &str) -> Result<Option<String>> {
    let query = "SELECT id FROM jobs WHERE tenant = ? AND idempotency_key = ?";
    match sql.first(query, params![tenant, key], |row| row.get::<_, String>(0))? {
        Some(id) if to_json(&request(sql, &id)?) != json => {
            Err(FailureKind::Conflict
                .because(format!("that Idempotency-Key was used for another request, the job {id}")))
        }
        earlier => Ok(earlier),
    }
}

pub struct NewJob {
    pub name: String,
    pub key: Option<String>,
    /// Its request.
    pub json: String,
    /// The ids of its datasets and plugins.
    pub uses: BTreeSet<String>,
}

/// Queues a job if its tenant's quotas allow, and gives its id.
pub fn add(sql: &Connection, tenant: i64, NewJob { name, key, json, uses }: NewJob) -> Result<String> {
    let (tenant, id, charged) = (tenants::with_id(sql, tenant)?, new_id('j'), ROW_BYTES + json.len() as u64);
    tenant.cpu_left(sql)?;
    tenant.check_room(charged)?;
    if tenant.jobs(sql, JobState::Queued)? >= tenant.quotas[Quota::Queued] {
        return Err(tenant.quotas.hit(Quota::Queued));
    }
    sql.run(
        "INSERT INTO jobs (id, tenant, name, idempotency_key, state, charged, created) VALUES (?, ?, ?, ?, 'queued', ?, ?)",
        params![id, tenant.id, name, key, charged, now()],
    )?;
    sql.run("INSERT INTO requests VALUES (?, ?)", [&id, &json])?;
    let expires = in_seconds(tenant.quotas[Quota::Keep]);
    for object in uses {
        // It may have been deleted since the request was checked.
        if sql.run(
            "INSERT INTO uses SELECT ?, id FROM objects WHERE id = ? AND tenant = ?",
            params![id, object, tenant.id],
        )? == 0
        {
            return Err(Dataset::not_found(&object));
        }
        sql.run("UPDATE objects SET expires = ? WHERE id = ? AND expires IS NOT NULL", params![expires, object])?;
    }
    Ok(id)
}

/// Says whether the job was still queued.
pub fn start(sql: &Connection, id: &str) -> Result<bool> {
    let start =
        "UPDATE jobs SET state = 'running', attempts = attempts + 1, started = ? WHERE id = ? AND state = 'queued'";
    Ok(sql.run(start, params![now(), id])? == 1)
}

/// What a job leaves beside its result.
#[derive(Clone, Default)]
pub struct Record {
    pub cpu_seconds: f64,
    /// As JSON.
    pub report: Option<String>,
    pub log_lines: usize,
    /// Each [`LOG_PAGE`] lines as JSON.
    pub log_pages: Vec<String>,
}

/// Ends a job, and gives its state. One whose result finds no room has failed.
pub fn end(sql: &Connection, tenant: &Tenant, id: &str, result: Result<NewObject>, record: Record) -> Result<JobState> {
    let output = match result.map(|output| objects::add::<Dataset>(sql, tenant.id, output)) {
        Ok(Err(failure)) if failure.kind != FailureKind::Quota => return Err(failure),
        result => result.flatten(),
    };
    let state = match &output {
        Ok(_) => JobState::Succeeded,
        Err(Failure { kind: FailureKind::Cancelled, .. }) => JobState::Cancelled,
        Err(_) => JobState::Failed,
    };
    let (error, output) = (output.as_ref().err().map(to_json), output.ok());
    let charged: usize = error.iter().chain(&record.report).chain(&record.log_pages).map(String::len).sum();
    sql.run(
        "UPDATE jobs SET state = ?, finished = ?, expires = ?, output = ?, error = ?, cpu_micros = cpu_micros + ?,
         log_lines = ?, charged = charged + ? WHERE id = ?",
        params![
            state.name(),
            now(),
            in_seconds(tenant.quotas[Quota::Keep]),
            output.as_ref().map(|output| &output.id),
            error,
            (record.cpu_seconds * 1e6) as u64,
            record.log_lines,
            charged,
            id
        ],
    )?;
    if let Some(report) = &record.report {
        sql.run("INSERT INTO reports VALUES (?, ?)", [id, report])?;
    }
    for (number, page) in record.log_pages.iter().enumerate() {
        sql.run("INSERT INTO logs VALUES (?, ?, ?)", params![id, number * LOG_PAGE, page])?;
    }
    sql.run("DELETE FROM uses WHERE job = ?", [id])?;
    let output_bytes = output.map_or(0, |output| output.bytes);
    tenants::add_usage(
        sql,
        tenant.id,
        Usage { jobs: 1, cpu_seconds: record.cpu_seconds, output_bytes, uploaded_bytes: 0 },
    )?;
    Ok(state)
}

pub fn cancelled() -> Failure {
    FailureKind::Cancelled.because("cancelled")
}

/// Ends a queued job, or notes that a running one is not to start again. Gives the state that it had.
pub fn cancel(sql: &Connection, tenant: &Tenant, id: &str) -> Result<JobState> {
    let state = get(sql, tenant.id, id)?.state;
    match state {
        JobState::Queued => _ = end(sql, tenant, id, Err(cancelled()), Record::default())?,
        JobState::Running => _ = sql.run("UPDATE jobs SET cancel_asked = 1 WHERE id = ?", [id])?,
        _ => {}
    }
    Ok(state)
}

/// Queues a job whose run was cut off, or ends it if it may not start again, and gives its state.
/// A run that the server stopped on purpose does not `count`.
pub fn interrupt(sql: &Connection, tenant: &Tenant, id: &str, count: bool, record: Record) -> Result<JobState> {
    let again =
        "UPDATE jobs SET state = 'queued', started = NULL, attempts = attempts - ?1, cpu_micros = cpu_micros + ?2
                 WHERE id = ?3 AND NOT cancel_asked AND attempts - ?1 < ?4";
    if sql.run(again, params![!count, (record.cpu_seconds * 1e6) as u64, id, MAX_ATTEMPTS])? == 1 {
        tenants::add_usage(sql, tenant.id, Usage { cpu_seconds: record.cpu_seconds, ..Usage::default() })?;
        return Ok(JobState::Queued);
    }
    let failure = match sql.first("SELECT cancel_asked FROM jobs WHERE id = ?", [id], |row| row.get(0))? {
        Some(true) => cancelled(),
        _ => FailureKind::Internal.because(format!("the job was interrupted {MAX_ATTEMPTS} times, and is given up")),
    };
    end(sql, tenant, id, Err(failure), record)
}

/// Deletes a job that has ended and its result, and gives the id of that.
pub fn delete(sql: &Connection, tenant: i64, id: &str) -> Result<Option<String>> {
    let job = get(sql, tenant, id)?;
    if !job.state.has_ended() {
        return Err(FailureKind::Conflict.because(format!("{id} is {}; cancel it first", job.state.name())));
    }
    job.output.iter().try_for_each(|output| objects::delete::<Dataset>(sql, tenant, output))?;
    sql.run("DELETE FROM jobs WHERE id = ?", [id])?;
    Ok(job.output)
}

/// Deletes up to `most` that have expired, and says how many.
pub fn expire(sql: &Connection, most: usize) -> Result<usize> {
    sql.run("DELETE FROM jobs WHERE id IN (SELECT id FROM jobs WHERE expires < ? LIMIT ?)", params![now(), most])
}
