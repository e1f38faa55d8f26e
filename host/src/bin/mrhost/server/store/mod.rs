//! The state in SQLite. Every query of a tenant's rows names the tenant, so another's are never found.

pub mod jobs;
pub mod objects;
mod shared;
pub mod tenants;

use std::path::Path;
use std::time::{Duration, SystemTime};

use rusqlite::{Connection, ErrorCode, OptionalExtension, Params, Row, TransactionBehavior};
use serde::Serialize;
use serde::de::DeserializeOwned;
pub use shared::Database;

use super::Result;
use crate::api::{Failure, FailureKind, Page};

/// What takes the schema from each version to the next. `user_version` says how many have been applied.
const MIGRATIONS: &[&str] = &[include_str!("schema-1.sql")];
/// "mrhs", which tells this database from any other program's.
const APPLICATION_ID: i32 = 0x6d72_6873;
/// What a row is charged beside its contents, so that empty ones are not free.
pub const ROW_BYTES: u64 = 4096;

impl From<rusqlite::Error> for Failure {
    fn from(error: rusqlite::Error) -> Self {
        let is_the_disk = matches!(error.sqlite_error_code(), Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure));
        (if is_the_disk { FailureKind::Storage } else { FailureKind::Internal })
            .because(format!("the database: {error}"))
    }
}

/// The schema's version, unless it is one that this release cannot use.
fn version(sql: &Connection) -> Result<usize> {
    let pragmas = "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version";
    let (application, version, tables): (i32, usize, usize) = sql.query_row(pragmas, [], |row| row.try_into())?;
    if application != APPLICATION_ID && tables > 0 {
        return Err(FailureKind::Usage.because("its database is another program's"));
    } else if version > MIGRATIONS.len() {
        return Err(FailureKind::Usage.because(format!(
            "its database has version {version}, and this mrhost knows only up to {}; use a newer mrhost",
            MIGRATIONS.len()
        )));
    }
    Ok(version)
}

/// Opens the database, and brings its schema up to date. A commit returns once it is on the disk.
pub fn open(path: &Path) -> Result<Connection> {
    let mut sql = Connection::open(path)?;
    sql.busy_timeout(Duration::from_secs(30))?;
    sql.set_prepared_statement_cache_capacity(64);
    sql.set_transaction_behavior(TransactionBehavior::Immediate);
    let is_old = version(&sql)? < MIGRATIONS.len();
    sql.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;
         PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 67108864",
    )?;
    if is_old {
        let change = sql.transaction()?;
        MIGRATIONS[version(&change)?..].iter().try_for_each(|migration| change.execute_batch(migration))?;
        change.execute_batch(&format!(
            "PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {}",
            MIGRATIONS.len()
        ))?;
        change.commit()?;
    }
    Ok(sql)
}

/// Statements that are prepared once.
trait Cached {
    fn run(&self, statement: &str, params: impl Params) -> Result<usize>;

    fn first<T>(
        &self,
        query: &str,
        params: impl Params,
        read: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>>;

    fn all<T>(&self, query: &str, params: impl Params, read: impl FnMut(&Row) -> rusqlite::Result<T>)
    -> Result<Vec<T>>;

    /// Up to `limit` rows whose first column is their id, and fewer if they are large.
    fn page<T>(
        &self,
        query: &str,
        params: impl Params,
        limit: u32,
        read: fn(&Row) -> rusqlite::Result<T>,
    ) -> Result<Page<T>>;
}

impl Cached for Connection {
    fn run(&self, statement: &str, params: impl Params) -> Result<usize> {
        Ok(self.prepare_cached(statement)?.execute(params)?)
    }

    fn first<T>(
        &self,
        query: &str,
        params: impl Params,
        read: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.prepare_cached(query)?.query_row(params, read).optional()?)
    }

    fn all<T>(
        &self,
        query: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        Ok(self.prepare_cached(query)?.query_map(params, read)?.collect::<Result<_, _>>()?)
    }

    fn page<T>(
        &self,
        query: &str,
        params: impl Params,
        limit: u32,
        read: fn(&Row) -> rusqlite::Result<T>,
    ) -> Result<Page<T>> {
        const MAX_PAGE_BYTES: usize = 1 << 20;
        let mut query = self.prepare_cached(query)?;
        let columns = query.column_count();
        let (mut rows, mut items, mut last, mut bytes) = (query.query(params)?, Vec::new(), None, 0);
        while let Some(row) = rows.next()? {
            if items.len() == limit as usize || bytes > MAX_PAGE_BYTES {
                return Ok(Page { items, next: last });
            }
            bytes += (0..columns).filter_map(|at| Some(row.get_ref(at).ok()?.as_bytes().ok()?.len())).sum::<usize>();
            last = row.get(0)?;
            items.push(read(row)?);
        }
        Ok(Page { items, next: None })
    }
}

pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("maps have only strings for keys")
}

/// A column of JSON, in which NULL is `null`.
fn from_json<T: DeserializeOwned>(row: &Row, column: &str) -> rusqlite::Result<T> {
    serde_json::from_str(row.get_ref(column)?.as_str_or_null()?.unwrap_or("null"))
        .map_err(|error| rusqlite::types::FromSqlError::Other(error.into()).into())
}

/// Microseconds since 1970.
pub fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64
}

pub fn in_seconds(seconds: u64) -> u64 {
    now() + seconds * 1_000_000
}

pub fn timestamp(micros: u64) -> String {
    humantime::format_rfc3339_millis(SystemTime::UNIX_EPOCH + Duration::from_micros(micros)).to_string()
}

/// Ids sort by age, so that one is also a list's cursor. A counter would tell of other tenants' work.
pub fn new_id(prefix: char) -> String {
    format!("{prefix}-{:014x}{:016x}", now(), rand::random::<u64>())
}

/// The cursor of a list's first page.
const AFTER_ALL_IDS: &str = "~";
