//! Sorted runs, in memory or on disk.
//!
//! A run is a list of segments. A segment is records in key order, cut into pages, followed by an
//! index with a record for each page: its first key, and as the value its length and its number of
//! records, as two little-endian u32. A page is light, or else holds a single record.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use bytes::BytesMut;

use super::Budget;
use super::record::{Record, SORT_OVERHEAD, write_header};
use crate::disk::{SpillFile, Spilled, TempSpace};
use crate::report::{Counter, Counters};
use crate::{Error, ErrorKind, Result, memory};

/// The error for bytes that are not what was written.
pub fn damaged() -> Error {
    Error::new(ErrorKind::Storage, "a temporary file was damaged while the job ran")
}

pub enum Stored {
    Memory(bytes::Bytes),
    Disk(Spilled),
}

pub struct Segment {
    pub place: Stored,
    pub data_len: usize,
    pub index_len: usize,
}

impl Segment {
    pub fn read(&self, from: usize, into: &mut [u8]) -> Result<()> {
        match &self.place {
            Stored::Memory(bytes) => into.copy_from_slice(&bytes[from..][..into.len()]),
            Stored::Disk(spilled) => spilled.extent.read(from, into)?,
        }
        Ok(())
    }

    pub fn index(&self) -> Result<bytes::Bytes> {
        if let Stored::Memory(bytes) = &self.place {
            return Ok(bytes.slice(self.data_len..));
        }
        let mut index = vec![0; self.index_len];
        self.read(self.data_len, &mut index)?;
        Ok(index.into())
    }
}

#[derive(Default)]
pub struct Run {
    pub segments: Vec<Segment>,
    pub weight: usize,
}

/// Decides which runs stay in memory.
pub struct RunStore<'a> {
    budget: Budget,
    retained: AtomicUsize,
    temp: &'a Arc<TempSpace>,
    counters: &'a Counters,
}

impl<'a> RunStore<'a> {
    pub fn new(budget: Budget, temp: &'a Arc<TempSpace>, counters: &'a Counters) -> Self {
        Self { budget, retained: AtomicUsize::new(0), temp, counters }
    }

    /// Says that the runs so far have left the process, so that their room is free again.
    pub fn release(&self) {
        self.retained.store(0, Relaxed);
    }

    /// Memory for segments, of at least `len` bytes, if the budget has room. Slabs double in size,
    /// so that a small job touches little memory and a large one gets huge pages.
    fn slab(&self, len: usize) -> Option<BytesMut> {
        let mut capacity = 0;
        let claim = |retained: usize| {
            let room = self.budget.retained - retained;
            capacity = retained.min(64 << 20).min(room / (2 * self.budget.threads)).max(len);
            (capacity <= room).then_some(retained + capacity)
        };
        self.retained.fetch_update(Relaxed, Relaxed, claim).ok()?;
        let mut slab = BytesMut::with_capacity(capacity);
        memory::use_huge_pages(slab.spare_capacity_mut());
        Some(slab)
    }
}

/// Writes one run after another. All that it spills goes to one file.
pub struct RunWriter<'a> {
    store: &'a RunStore<'a>,
    slab: BytesMut,
    file: SpillFile,
    run: Run,
    data: Vec<u8>,
    index: Vec<u8>,
    segment_records: usize,
    page_start: usize,
    page_records: usize,
    /// The weight that the open page can still take.
    page_room: usize,
}

impl<'a> RunWriter<'a> {
    pub fn new(store: &'a RunStore<'a>) -> Self {
        let (slab, run, data, index) = Default::default();
        let file = SpillFile::new(store.temp);
        Self { store, slab, file, run, data, index, segment_records: 0, page_start: 0, page_records: 0, page_room: 0 }
    }

    /// Adds a record whose key is no less than the last one's.
    #[inline(always)]
    pub fn push(&mut self, record: Record<'_>) -> Result<()> {
        let weight = record.weight();
        if weight > self.page_room {
            self.open_page(record.key.get())?;
        }
        record.whole.append_to(&mut self.data);
        self.page_room = self.page_room.saturating_sub(weight);
        self.page_records += 1;
        Ok(())
    }

    #[inline(never)]
    fn open_page(&mut self, first_key: &[u8]) -> Result<()> {
        self.close_page();
        if self.data.len() >= self.store.budget.segment {
            self.close_segment()?;
        }
        write_header(first_key.len(), 8, false, &mut self.index);
        self.index.extend_from_slice(first_key);
        (self.page_start, self.page_room) = (self.data.len(), self.store.budget.page);
        Ok(())
    }

    fn close_page(&mut self) {
        if self.page_records > 0 {
            self.index.extend_from_slice(&((self.data.len() - self.page_start) as u32).to_le_bytes());
            self.index.extend_from_slice(&(self.page_records as u32).to_le_bytes());
            self.segment_records += self.page_records;
            (self.page_records, self.page_room) = (0, 0);
        }
    }

    fn close_segment(&mut self) -> Result<()> {
        let (data_len, index_len) = (self.data.len(), self.index.len());
        if data_len == 0 {
            return Ok(());
        }
        self.data.append(&mut self.index);
        if self.slab.capacity() < self.data.len() {
            self.slab = self.store.slab(self.data.len()).unwrap_or_default();
        }
        let place = if self.slab.capacity() >= self.data.len() {
            self.slab.extend_from_slice(&self.data);
            Stored::Memory(self.slab.split().freeze())
        } else {
            self.store.counters.add(Counter::Spilled, self.segment_records);
            self.store.counters.add(Counter::SpilledBytes, self.data.len());
            Stored::Disk(self.file.append(&self.data)?)
        };
        self.run.segments.push(Segment { place, data_len, index_len });
        self.run.weight += data_len + std::mem::take(&mut self.segment_records) * SORT_OVERHEAD;
        self.data.clear();
        Ok(())
    }

    pub fn finish(&mut self) -> Result<Run> {
        self.close_page();
        self.close_segment()?;
        Ok(std::mem::take(&mut self.run))
    }
}
