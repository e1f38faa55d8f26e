//! Tenants, their tokens, their quotas and their usage.

use rusqlite::{Connection, params};
use sha2::{Digest, Sha256};

use super::{Cached, now, timestamp};
use crate::api::{self, FailureKind, JobState, Usage};
use crate::server::Result;
use crate::server::quotas::{Quota, Quotas, Setting};

#[derive(Clone)]
pub struct Tenant {
    pub id: i64,
    pub name: String,
    pub quotas: Quotas,
    pub stored_bytes: u64,
    created: u64,
}

/// A token and its hash. It has 256 random bits, so the hash need be neither slow nor salted.
fn new_token() -> (String, [u8; 32]) {
    let token = format!("mrh_{}", hex::encode(rand::random::<[u8; 32]>()));
    let hash = Sha256::digest(&token).into();
    (token, hash)
}

fn find(sql: &Connection, condition: &str, value: impl rusqlite::ToSql) -> Result<Option<Tenant>> {
    let query = format!("SELECT id, name, stored_bytes, created FROM tenants WHERE {condition}");
    let Some((id, name, stored_bytes, created)) = sql.first(&query, [value], |row| row.try_into())? else {
        return Ok(None);
    };
    let mut quotas = Quotas::default();
    let set: Vec<(String, u64)> =
        sql.all("SELECT name, value FROM quotas WHERE tenant = ?", [id], |row| row.try_into())?;
    set.iter()
        .filter_map(|(name, value)| Some((Quota::named(name)?, *value)))
        .for_each(|(quota, value)| quotas.set(quota, value));
    Ok(Some(Tenant { id, name, quotas, stored_bytes, created }))
}

pub fn with_token(sql: &Connection, token: &str) -> Result<Option<Tenant>> {
    find(sql, "token_sha256 = ?", <[u8; 32]>::from(Sha256::digest(token)))
}

pub fn with_id(sql: &Connection, id: i64) -> Result<Tenant> {
    find(sql, "id = ?", id)?.ok_or_else(|| FailureKind::Unauthorized.because("the tenant has been removed"))
}

pub fn named(sql: &Connection, name: &str) -> Result<Tenant> {
    let unknown =
        || FailureKind::NotFound.because(format!("there is no tenant {name}; `mrhost tenant list` shows them"));
    find(sql, "name = ?", name)?.ok_or_else(unknown)
}

pub fn list(sql: &Connection) -> Result<Vec<Tenant>> {
    let ids = sql.all("SELECT id FROM tenants ORDER BY name", [], |row| row.get(0))?;
    ids.into_iter().map(|id| with_id(sql, id)).collect()
}

/// Gives the new tenant's token.
pub fn add(sql: &Connection, name: &str) -> Result<String> {
    let (token, hash) = new_token();
    let insert = "INSERT INTO tenants (name, token_sha256, created) VALUES (?, ?, ?) ON CONFLICT (name) DO NOTHING";
    match sql.run(insert, params![name, hash, now()])? {
        0 => Err(FailureKind::Conflict.because(format!("{name} exists; `mrhost tenant rotate` gives it a new token"))),
        _ => Ok(token),
    }
}

impl Tenant {
    pub fn rotate_token(&self, sql: &Connection) -> Result<String> {
        let (token, hash) = new_token();
        sql.run("UPDATE tenants SET token_sha256 = ? WHERE id = ?", params![hash, self.id])?;
        Ok(token)
    }

    pub fn set(&self, sql: &Connection, Setting(quota, value): Setting) -> Result<()> {
        match value {
            Some(value) => sql.run("REPLACE INTO quotas VALUES (?, ?, ?)", params![self.id, quota.name(), value]),
            None => sql.run("DELETE FROM quotas WHERE tenant = ? AND name = ?", params![self.id, quota.name()]),
        }
        .map(drop)
    }

    /// Deletes all its rows, and gives the ids of the objects whose files are now to go.
    pub fn remove(&self, sql: &Connection) -> Result<Vec<String>> {
        let objects = sql.all("SELECT id FROM objects WHERE tenant = ?", [self.id], |row| row.get(0))?;
        sql.run("DELETE FROM tenants WHERE id = ?", [self.id])?;
        Ok(objects)
    }

    /// The bytes that it may still store.
    pub fn room(&self) -> u64 {
        self.quotas[Quota::Stored].saturating_sub(self.stored_bytes)
    }

    pub fn check_room(&self, bytes: u64) -> Result<()> {
        if bytes > self.room() { Err(self.quotas.hit(Quota::Stored)) } else { Ok(()) }
    }

    /// The CPU time that it may still use today, in seconds, if there is any.
    pub fn cpu_left(&self, sql: &Connection) -> Result<f64> {
        let left = self.quotas[Quota::DailyCpu] as f64 - self.usage_since(sql, today())?.cpu_seconds;
        if left > 0.0 { Ok(left) } else { Err(self.quotas.hit(Quota::DailyCpu)) }
    }

    fn usage_since(&self, sql: &Connection, day: u64) -> Result<Usage> {
        let query = "SELECT ifnull(sum(jobs), 0), total(cpu_micros) / 1e6, ifnull(sum(uploaded_bytes), 0),
                     ifnull(sum(output_bytes), 0) FROM usage WHERE tenant = ? AND day >= ?";
        let sums = sql.first(query, params![self.id, day], |row| row.try_into())?;
        let (jobs, cpu_seconds, uploaded_bytes, output_bytes) = sums.unwrap_or_default();
        Ok(Usage { jobs, cpu_seconds, uploaded_bytes, output_bytes })
    }

    /// How many of its jobs are in this state.
    pub fn jobs(&self, sql: &Connection, state: JobState) -> Result<u64> {
        let query = "SELECT count(*) FROM jobs WHERE tenant = ? AND state = ?";
        Ok(sql.first(query, params![self.id, state.name()], |row| row.get(0))?.unwrap_or(0))
    }

    pub fn describe(&self, sql: &Connection) -> Result<api::Tenant> {
        Ok(api::Tenant {
            name: self.name.clone(),
            created: timestamp(self.created),
            quotas: Quota::ALL.iter().map(|&quota| (quota.name().into(), self.quotas[quota])).collect(),
            stored_bytes: self.stored_bytes,
            queued_jobs: self.jobs(sql, JobState::Queued)?,
            running_jobs: self.jobs(sql, JobState::Running)?,
            today: self.usage_since(sql, today())?,
            total: self.usage_since(sql, 0)?,
        })
    }
}

fn today() -> u64 {
    now() / 86_400_000_000
}

pub fn add_usage(sql: &Connection, tenant: i64, used: Usage) -> Result<()> {
    let add = "INSERT INTO usage VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE SET jobs = jobs + ?3,
               cpu_micros = cpu_micros + ?4, uploaded_bytes = uploaded_bytes + ?5, output_bytes = output_bytes + ?6";
    let cpu_micros = (used.cpu_seconds * 1e6) as u64;
    sql.run(add, params![tenant, today(), used.jobs, cpu_micros, used.uploaded_bytes, used.output_bytes]).map(drop)
}
