//! Datasets and plugins.

use mrhost::printable;
use rusqlite::{Connection, Row, params};

use super::tenants::{self, Tenant};
use super::{AFTER_ALL_IDS, Cached, ROW_BYTES, from_json, in_seconds, now, timestamp, to_json};
use crate::api::{ContentQuery, Dataset, Failure, FailureKind, Page, Part, Plugin};
use crate::server::Result;
use crate::server::quotas::Quota;

/// What the API shows an object as.
pub trait Kind: Sized + Send + 'static {
    const NAME: &str;
    /// What its ids start with.
    const PREFIX: char;

    fn read(row: &Row) -> rusqlite::Result<Self>;

    fn not_found(id: &str) -> Failure {
        FailureKind::NotFound.because(format!("there is no {} {}", Self::NAME, printable(id, 100)))
    }
}

impl Kind for Dataset {
    const NAME: &str = "dataset";
    const PREFIX: char = 'd';

    fn read(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            name: row.get("name")?,
            bytes: row.get("bytes")?,
            sha256: row.get("sha256")?,
            created: timestamp(row.get("created")?),
            expires: row.get::<_, Option<_>>("expires")?.map(timestamp),
            parts: row.get("parts")?,
            result: from_json(row, "details")?,
        })
    }
}

impl Kind for Plugin {
    const NAME: &str = "plugin";
    const PREFIX: char = 'p';

    fn read(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            name: row.get("name")?,
            bytes: row.get("bytes")?,
            sha256: row.get("sha256")?,
            created: timestamp(row.get("created")?),
            expires: row.get::<_, Option<_>>("expires")?.map(timestamp),
            description: from_json(row, "details")?,
        })
    }
}

/// An object whose file is on the disk.
#[derive(Clone)]
pub struct NewObject {
    pub id: String,
    pub name: String,
    pub bytes: u64,
    pub sha256: Option<String>,
    pub temporary: bool,
    pub parts: Vec<Part>,
    /// A plugin's description or a result's origin, as JSON.
    pub details: String,
    /// The size of a plugin's native code.
    pub code_bytes: u64,
}

impl NewObject {
    /// What it counts for against the quota.
    pub fn charge(&self) -> u64 {
        ROW_BYTES
            + self.bytes
            + self.code_bytes
            + (self.name.len() + self.details.len() + to_json(&self.parts).len()) as u64
    }
}

/// Adds an object if its tenant has room for it.
pub fn add<K: Kind>(sql: &Connection, tenant: i64, object: NewObject) -> Result<K> {
    let (tenant, charged) = (tenants::with_id(sql, tenant)?, object.charge());
    let NewObject { id, name, bytes, sha256, temporary, parts, details, .. } = object;
    tenant.check_room(charged)?;
    let expires = temporary.then(|| in_seconds(tenant.quotas[Quota::Keep]));
    sql.run(
        "INSERT INTO objects (id, tenant, kind, name, bytes, sha256, parts, charged, created, expires, details)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        params![id, tenant.id, K::NAME, name, bytes, sha256, parts.len(), charged, now(), expires, details],
    )?;
    if !parts.is_empty() {
        sql.run("INSERT INTO parts VALUES (?, ?)", [&id, &to_json(&parts)])?;
    }
    get(sql, tenant.id, &id)
}

pub fn get<K: Kind>(sql: &Connection, tenant: i64, id: &str) -> Result<K> {
    let query = "SELECT * FROM objects WHERE id = ? AND tenant = ? AND kind = ?";
    sql.first(query, params![id, tenant, K::NAME], K::read)?.ok_or_else(|| K::not_found(id))
}

pub fn list<K: Kind>(sql: &Connection, tenant: i64, query: &ContentQuery, limit: u32) -> Result<Page<K>> {
    let after = query.after.as_deref().unwrap_or(AFTER_ALL_IDS);
    let digest = if query.sha256.is_some() { "sha256 = lower(?4)" } else { "?4 IS NULL" };
    let select =
        format!("SELECT * FROM objects WHERE tenant = ?1 AND kind = ?2 AND id < ?3 AND {digest} ORDER BY id DESC");
    sql.page(&select, params![tenant, K::NAME, after, query.sha256], limit, K::read)
}

pub fn parts(sql: &Connection, dataset: &Dataset) -> Result<Vec<Part>> {
    let list = sql.first("SELECT list FROM parts WHERE dataset = ?", [&dataset.id], |row| from_json(row, "list"))?;
    Ok(list.unwrap_or_default())
}

/// Deletes an object's row, unless a job is still to read it. Its files are then to go.
pub fn delete<K: Kind>(sql: &Connection, tenant: i64, id: &str) -> Result<()> {
    get::<K>(sql, tenant, id)?;
    if let Some(job) = sql.first("SELECT job FROM uses WHERE object = ?", [id], |row| row.get::<_, String>(0))? {
        return Err(FailureKind::Conflict.because(format!("the job {job} uses {id}; wait for it, or cancel it")));
    }
    sql.run("DELETE FROM objects WHERE id = ?", [id]).map(drop)
}

pub fn exists(sql: &Connection, id: &str) -> Result<bool> {
    Ok(sql.first("SELECT 1 FROM objects WHERE id = ?", [id], |_| Ok(()))?.is_some())
}

/// Deletes up to `most` that have expired, and gives their ids.
pub fn expire(sql: &Connection, most: usize) -> Result<Vec<String>> {
    let delete = "DELETE FROM objects WHERE id IN (
                      SELECT id FROM objects WHERE expires < ? AND id NOT IN (SELECT object FROM uses) LIMIT ?
                  ) RETURNING id";
    sql.all(delete, params![now(), most], |row| row.get(0))
}

/// The temporary uploads of the tenant `?1` that no job uses, and that are not in the JSON array `?2`.
const EVICTABLE: &str = "FROM objects WHERE tenant = ?1 AND expires IS NOT NULL AND sha256 IS NOT NULL
                         AND id NOT IN (SELECT object FROM uses) AND id NOT IN (SELECT value FROM json_each(?2))";

/// The room that a tenant could have without its temporary uploads, other than the `spared`.
pub fn most_room(sql: &Connection, tenant: &Tenant, spared: &[String]) -> Result<u64> {
    let query = format!("SELECT ifnull(sum(charged), 0) {EVICTABLE}");
    let evictable: u64 = sql.first(&query, params![tenant.id, to_json(&spared)], |row| row.get(0))?.unwrap_or(0);
    Ok((tenant.quotas[Quota::Stored] + evictable).saturating_sub(tenant.stored_bytes))
}

/// Deletes those uploads, the ones used longest ago first, if that gives the tenant room for `bytes`. Gives their ids.
pub fn evict(sql: &Connection, tenant: &Tenant, bytes: u64, spared: &[String]) -> Result<Vec<String>> {
    if most_room(sql, tenant, spared)? < bytes {
        return Ok(Vec::new());
    }
    let lacking = (tenant.stored_bytes + bytes).saturating_sub(tenant.quotas[Quota::Stored]);
    let delete = format!(
        "DELETE FROM objects WHERE id IN (
             SELECT id FROM (SELECT id, sum(charged) OVER (ORDER BY expires, id) - charged AS freed {EVICTABLE})
             WHERE freed < ?3
         ) RETURNING id"
    );
    sql.all(&delete, params![tenant.id, to_json(&spared), lacking], |row| row.get(0))
}

/// Counts a look for the temporary uploads with this digest as a use of them.
pub fn renew<K: Kind>(sql: &Connection, tenant: &Tenant, sha256: &str) -> Result<()> {
    let renew =
        "UPDATE objects SET expires = ? WHERE tenant = ? AND kind = ? AND sha256 = lower(?) AND expires IS NOT NULL";
    sql.run(renew, params![in_seconds(tenant.quotas[Quota::Keep]), tenant.id, K::NAME, sha256]).map(drop)
}
