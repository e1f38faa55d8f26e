//! What is known only in memory of the tasks that wait or run.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use mrhost::Progress;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::store::jobs::{LOG_PAGE, Record};
use super::store::to_json;
use crate::api::LogLine;

/// A worker keeps its log to far less. This holds if it has been taken over.
const MAX_LOG_BYTES: usize = 32 << 20;

#[derive(Default)]
pub struct Live {
    pub tenant: i64,
    /// Asks it to stop.
    pub cancel: CancellationToken,
    /// Fires once the database has its end, or the server will not run it.
    pub ended: CancellationToken,
    /// Whether a worker of its has been stopped because the server was short of memory.
    pub gave_way: AtomicBool,
    pub seen: Mutex<Seen>,
}

/// What a worker has told so far.
#[derive(Default)]
pub struct Seen {
    pub progress: Option<Progress>,
    pub report: Option<mrhost::Report>,
    pub log: Vec<LogLine>,
    log_bytes: usize,
}

impl Seen {
    pub fn add_line(&mut self, line: LogLine) {
        self.log_bytes += size_of::<LogLine>() + line.text.len() + line.plugin.as_ref().map_or(0, String::len);
        if self.log_bytes <= MAX_LOG_BYTES {
            self.log.push(line);
        }
    }

    pub fn record(&self, cpu_seconds: f64) -> Record {
        let log_pages = self.log.chunks(LOG_PAGE).map(|lines| to_json(&lines)).collect();
        Record { cpu_seconds, report: self.report.as_ref().map(to_json), log_lines: self.log.len(), log_pages }
    }
}

#[derive(Clone, Default)]
pub struct Lives(Arc<Mutex<HashMap<String, Arc<Live>>>>);

/// A task's place among the [`Lives`]. It ends when this is dropped.
pub struct Ticket {
    pub id: String,
    pub live: Arc<Live>,
    lives: Lives,
}

impl Lives {
    pub fn add(&self, tenant: i64, id: String) -> Ticket {
        let live = Arc::new(Live { tenant, ..Live::default() });
        self.0.lock().insert(id.clone(), Arc::clone(&live));
        Ticket { id, live, lives: self.clone() }
    }

    pub fn get(&self, tenant: i64, id: &str) -> Option<Arc<Live>> {
        self.0.lock().get(id).filter(|live| live.tenant == tenant).cloned()
    }

    pub fn cancel_all_of(&self, tenant: i64) {
        self.0.lock().values().filter(|live| live.tenant == tenant).for_each(|live| live.cancel.cancel());
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.lives.0.lock().remove(&self.id);
        self.live.ended.cancel();
    }
}
