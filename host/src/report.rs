//! What a run did, in numbers.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::{Error, Result, printable};

macro_rules! counters {
    ($($counter:ident $name:literal,)*) => {
        /// The counters that the host keeps, under Hadoop's names where it has them.
        #[derive(Clone, Copy, Debug)]
        pub enum Counter {
            $(#[doc = $name] $counter,)*
        }

        impl Counter {
            const NAMES: &[&str] = &[$($name),*];
        }
    };
}

counters! {
    MapTasks "Map tasks",
    BytesRead "Bytes Read",
    MapInput "Map input records",
    MapOutput "Map output records",
    CombineInput "Combine input records",
    CombineOutput "Combine output records",
    CombinerCalls "Combiner calls",
    Spilled "Spilled Records",
    SpilledBytes "Spilled bytes",
    ShuffledBytes "Map output materialized bytes",
    ReduceGroups "Reduce input groups",
    ReduceInput "Reduce input records",
    ReduceOutput "Reduce output records",
    BytesWritten "Bytes Written",
    BadRecords "Bad records",
    MissingValues "Missing values",
    BlankRows "Blank rows",
    TitleRows "Title rows",
    RepeatedHeaders "Repeated headers",
    QuotedLineBreaks "Quoted line breaks",
}

const MAX_JOB_COUNTERS: usize = 1000;
const MAX_COUNTER_NAME_CHARS: usize = 200;

/// The counters of one stage, which any thread adds to.
#[derive(Default)]
pub(crate) struct Counters {
    host: [AtomicU64; Counter::NAMES.len()],
    job: Mutex<BTreeMap<String, u64>>,
}

impl Counters {
    pub fn add(&self, counter: Counter, amount: usize) {
        if amount > 0 {
            self.host[counter as usize].fetch_add(amount as u64, Relaxed);
        }
    }

    /// Adds to a counter that a plugin named.
    pub fn add_named(&self, name: &str, amount: u64) -> Result<()> {
        if name == mrhost_wire::MISSING_VALUES {
            self.add(Counter::MissingValues, amount as usize);
            return Ok(());
        }
        let mut counters = self.job.lock();
        let total = counters.entry(printable(name, MAX_COUNTER_NAME_CHARS)).or_default();
        *total = total.saturating_add(amount);
        if counters.len() > MAX_JOB_COUNTERS {
            return Err(Error::protocol(format!("it named more than {MAX_JOB_COUNTERS} counters")));
        }
        Ok(())
    }

    /// Adds what another process counted.
    pub fn absorb(&self, report: &StageReport) -> Result<()> {
        for (&name, total) in Counter::NAMES.iter().zip(&self.host) {
            total.fetch_add(report.counters[name], Relaxed);
        }
        report.job_counters.iter().try_for_each(|(name, &amount)| self.add_named(name, amount))
    }

    pub fn report(&self, job: &str, seconds: PhaseSeconds) -> StageReport {
        let counters = Counter::NAMES.iter().zip(&self.host).map(|(&name, count)| (name.into(), count.load(Relaxed)));
        StageReport {
            job: job.into(),
            columns: Vec::new(),
            counters: counters.collect(),
            job_counters: self.job.lock().clone(),
            seconds,
        }
    }
}

/// The wall-clock time of each phase of a stage.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct PhaseSeconds {
    /// Reading, mapping, combining, sorting and spilling.
    pub map: f64,
    /// Merging runs that are too many to reduce at once.
    pub merge: f64,
    /// Merging, reducing and writing.
    pub reduce: f64,
}

/// What one job of a chain did.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StageReport {
    /// The job's name.
    pub job: String,
    /// The names of its rows' columns, if it has named them.
    pub columns: Vec<String>,
    /// The host's counters.
    pub counters: BTreeMap<String, u64>,
    /// The counters that the job named.
    pub job_counters: BTreeMap<String, u64>,
    /// How long it took.
    pub seconds: PhaseSeconds,
}

impl StageReport {
    /// One of the host's counters.
    pub fn get(&self, counter: Counter) -> u64 {
        self.counters.get(Counter::NAMES[counter as usize]).copied().unwrap_or(0)
    }
}

/// How near a run came to a limit.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Use {
    /// The most that was used.
    pub used: u64,
    /// The limit, if there is one.
    pub limit: Option<u64>,
}

/// What a run did, so far or in the end.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    /// Its wall-clock time.
    pub seconds: f64,
    /// Each stage that started.
    pub stages: Vec<StageReport>,
    /// The use of each limit that is measured, by a name that ends in its unit.
    pub limits: BTreeMap<String, Use>,
    /// What the user should know even though the job went on.
    pub warnings: Vec<String>,
}
