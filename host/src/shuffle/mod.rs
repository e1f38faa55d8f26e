//! The shuffle: takes pairs in any order, and gives back groups in key order within a budget of
//! memory. It knows neither wasmtime nor files of input.
//!
//! On each thread a [`Collector`] combines pairs in a hash table while that pays, and sorts the
//! rest into runs, which stay in memory until the budget is used up and go to disk after that.
//! A [`Merge`] then cuts all the runs into windows of nearby keys. Any thread reads a window,
//! sorts it with the same radix sort, and streams its groups.

mod batcher;
mod budget;
mod buffer;
mod code;
mod collector;
mod combine;
mod cutter;
mod exchange;
mod fold;
#[cfg(feature = "fuzzing")]
mod fuzzing;
mod gauge;
mod groups;
mod key;
mod key_field;
mod merge;
mod partition;
mod record;
mod run;
mod sort;
mod table;
#[cfg(test)]
mod tests;
mod value;
mod window;

use std::sync::Arc;

pub use budget::Budget;
pub use collector::Collector;
pub use combine::Combiner;
pub use exchange::{Exporter, Importer, Routing};
pub use groups::GroupReader;
pub use merge::Merge;
use parking_lot::Mutex;

use self::key::KeyCodec;
use self::run::{Run, RunStore};
use crate::Monitor;
use crate::disk::TempSpace;
use crate::plan::{Field, Folds, Partitioning, Reduce};
use crate::report::Counters;

/// What combines pairs before they are sorted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Combining {
    Nothing,
    /// The schema's folds.
    Folds,
    /// The [`Combiner`] that each call to a collector is given.
    Guest,
}

/// What is shuffled, and how.
#[derive(Clone, Debug)]
pub struct Schema {
    pub key: Vec<Field>,
    pub value: Vec<Field>,
    /// How many leading fields of the key form a group.
    pub group_fields: usize,
    pub partitioning: Partitioning,
    pub parts: u32,
    pub combining: Combining,
    /// What turns all of a key's values into one before they are read.
    pub folds: Option<Folds>,
    pub reduce: Reduce,
}

/// The runs of one job, and what its collectors and its merge share.
pub struct Shuffle<'a> {
    schema: &'a Schema,
    codec: KeyCodec,
    budget: Budget,
    store: RunStore<'a>,
    runs: Mutex<Vec<Run>>,
    counters: &'a Counters,
    monitor: &'a Monitor,
}

impl<'a> Shuffle<'a> {
    pub fn new(
        schema: &'a Schema,
        budget: Budget,
        temp: &'a Arc<TempSpace>,
        counters: &'a Counters,
        monitor: &'a Monitor,
    ) -> Self {
        let store = RunStore::new(budget, temp, counters);
        Self { schema, codec: KeyCodec::new(schema), budget, store, runs: Mutex::default(), counters, monitor }
    }
}
