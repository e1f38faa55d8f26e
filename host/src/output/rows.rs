//! What the threads of a phase write their rows to.

use mrhost_wire::ColumnRef;

use super::parts::Parts;
use super::queue::{Entry, Queue};
use super::{Compression, Formatter, Sink};
use crate::order::Place;
use crate::report::{Counter, Counters};
use crate::{Monitor, Result};

/// The bytes that are compressed and written at once.
const CHUNK_BYTES: usize = 256 << 10;

/// One stage's output.
pub struct Rows<'a> {
    queue: Queue<'a>,
    formatter: &'a Formatter,
    compression: Option<Compression>,
    counters: &'a Counters,
    monitor: &'a Monitor,
}

impl<'a> Rows<'a> {
    /// Up to `max_waiting` bytes may wait for earlier ones to be written.
    pub fn new(
        sink: &'a mut dyn Sink,
        formatter: &'a Formatter,
        compression: Option<Compression>,
        max_waiting: usize,
        counters: &'a Counters,
        monitor: &'a Monitor,
    ) -> Self {
        let parts = Parts { sink, formatter, compression, counters, monitor, begun: 0 };
        Self { queue: Queue::new(parts, max_waiting, monitor), formatter, compression, counters, monitor }
    }

    /// One thread's way in.
    pub fn writer(&self) -> RowWriter<'_, 'a> {
        RowWriter { rows: self, place: Place::default(), part: 0, chunk: Vec::new() }
    }

    /// Writes the parts that have had no rows.
    pub fn finish(self, parts: u32) -> Result<()> {
        self.queue.into_parts().write(parts - 1, &[])
    }
}

pub struct RowWriter<'r, 'a> {
    rows: &'r Rows<'a>,
    place: Place,
    part: u32,
    chunk: Vec<u8>,
}

impl RowWriter<'_, '_> {
    pub fn begin_task(&mut self, place: Place) {
        self.place = place;
    }

    pub fn begin_part(&mut self, part: u32) -> Result<()> {
        self.flush()?;
        self.part = part;
        Ok(())
    }

    pub fn write(&mut self, rows: usize, columns: &[ColumnRef<'_>]) -> Result<()> {
        if rows == 0 {
            return Ok(());
        }
        self.rows.counters.add(Counter::ReduceOutput, rows);
        match self.rows.formatter.cut_lines(columns) {
            Some(mut cuts) => cuts.try_for_each(|cut| self.write_fields(cut.rows, &cut.view().columns)),
            None => self.write_fields(rows, columns),
        }
    }

    fn write_fields(&mut self, rows: usize, columns: &[ColumnRef<'_>]) -> Result<()> {
        let (block, mut rows) = (self.rows.formatter.prepare(columns)?, 0..rows);
        while !rows.is_empty() {
            block.write(&mut rows, CHUNK_BYTES - 4096, &mut self.chunk);
            if !rows.is_empty() {
                self.flush()?;
            }
        }
        Ok(())
    }

    /// Ends the task, which may be its file's `last`.
    pub fn end_task(&mut self, last: bool) -> Result<()> {
        self.flush()?;
        self.rows.queue.push(self.place, Entry::End(last))
    }

    fn flush(&mut self) -> Result<()> {
        let (Rows { queue, compression, monitor, .. }, len) = (self.rows, self.chunk.len() as u64);
        if len == 0 {
            return Ok(());
        }
        monitor.charge_output(len)?;
        let bytes = match compression {
            Some(compression) => compression.member(&self.chunk)?,
            None => std::mem::replace(&mut self.chunk, queue.spare_buffer()),
        };
        self.chunk.clear();
        self.chunk.reserve(CHUNK_BYTES);
        queue.push(self.place, Entry::Chunk(self.part, bytes))
    }
}
