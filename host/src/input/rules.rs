//! How a stage reads its input.

use std::sync::Arc;

use super::Input;
use crate::plan::{CsvColumn, InputFormat, Plan};
use crate::report::Counters;
use crate::storage::ReadAhead;
use crate::{Monitor, Reading};

#[derive(Clone, Copy)]
pub struct Rules<'a> {
    pub(super) format: &'a InputFormat,
    /// What a line must hold, if anything.
    pub(super) needle: &'a [u8],
    pub(super) reading: &'a Reading,
    /// The most bytes in a task, or `u64::MAX` if files are not cut.
    pub(super) split_size: u64,
    pub(super) counters: &'a Counters,
    pub(super) monitor: &'a Arc<Monitor>,
    pub(super) read_ahead: ReadAhead,
    /// The columns that later jobs read as numbers.
    pub(super) later_numbers: &'a [CsvColumn],
}

impl<'a> Rules<'a> {
    pub fn new(
        plan: &'a Plan,
        reading: &'a Reading,
        split_size: u64,
        counters: &'a Counters,
        monitor: &'a Arc<Monitor>,
    ) -> Self {
        let splittable = plan.splittable && plan.input != InputFormat::WholeFile;
        Self {
            format: &plan.input,
            needle: &plan.needle,
            reading,
            split_size: if splittable { split_size.min(u64::MAX - 1) } else { u64::MAX },
            counters,
            monitor,
            read_ahead: ReadAhead::default(),
            later_numbers: &[],
        }
    }

    /// Reads remote files only about `bytes` ahead, for this many threads together.
    #[must_use]
    pub fn reading_ahead(self, bytes: usize, threads: usize) -> Self {
        Self { read_ahead: ReadAhead::new(bytes, threads), ..self }
    }

    #[must_use]
    pub fn before_readers_of(self, later_numbers: &'a [CsvColumn]) -> Self {
        Self { later_numbers, ..self }
    }

    /// The size of a task when the user names none: enough tasks for many cores, and none so small
    /// that starting it shows.
    pub fn default_split_size(inputs: &[Input]) -> u64 {
        let total: u64 = inputs.iter().map(|input| input.size().unwrap_or(1 << 40)).sum();
        (total / 128).clamp(256 << 10, 4 << 20)
    }
}
