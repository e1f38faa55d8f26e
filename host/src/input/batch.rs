//! A block of records, with what it takes to say where each came from.

use mrhost_wire::{BlockRef, Kind};

use super::Fault;

pub struct Batch<'a> {
    /// The input that the records were read from.
    pub text: &'a [u8],
    /// Where that starts in its file.
    pub offset: u64,
    /// How many lines it has.
    pub lines: u64,
    pub records: BlockRef<'a>,
    /// How many good records the job does not want.
    pub unwanted: usize,
    /// The records that were left out, in any order.
    pub faults: Vec<Fault>,
}

impl Batch<'_> {
    /// Where a record starts in the text.
    pub fn start_of(&self, row: usize) -> usize {
        match self.records.columns.last() {
            Some(offsets) if offsets.kind == Kind::Integer => (offsets.integer(row) as u64 - self.offset) as usize,
            lines => lines.map_or(0, |lines| lines.string(row).range().start),
        }
    }

    /// How many lines come before the one that starts at `at`, and that line.
    pub fn line_at(&self, at: usize) -> (u64, &[u8]) {
        let (before, rest) = self.text.split_at(at);
        (super::lines::count(before), &rest[..memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())])
    }
}
