//! Where a mapper's pairs and a reducer's rows go.

use mrhost_wire::{Block, Column, Kind};

use crate::data::read;
use crate::plan::Partitioner;
use crate::put::Sink;
use crate::{Fields, Job, Put, Result, host};

/// Blocks go to the host at this size, while they are still in the processor's cache.
pub(crate) const BLOCK_ROWS: usize = 4096;

/// A row of a block whose fields are known.
struct Declared<'a> {
    columns: &'a mut [Column],
    written: usize,
}

impl Sink for Declared<'_> {
    #[inline(always)]
    fn column(&mut self, _: Kind) -> &mut Column {
        self.written += 1;
        self.columns.get_mut(self.written - 1).expect("a `List` is longer than the plan says")
    }
}

/// Adds a row to a block whose fields are known.
#[inline(always)]
pub(crate) fn push_declared(block: &mut Block, row: impl Fields) {
    let mut sink = Declared { columns: &mut block.columns, written: 0 };
    row.write(&mut sink);
    assert!(sink.written == sink.columns.len(), "a `List` is shorter than the plan says");
    block.rows += 1;
}

/// Takes a mapper's pairs.
pub struct Emit<J: Job> {
    pub(crate) pairs: Block,
    pub(crate) key_fields: usize,
    pub(crate) partitioner: Option<Partitioner<J>>,
    pub(crate) parts: u32,
}

impl<J: Job> Emit<J> {
    /// Adds a pair.
    #[inline(always)]
    pub fn emit(&mut self, key: impl Put<J::Key>, value: impl Put<J::Value>) -> Result<()> {
        push_declared(&mut self.pairs, (key, value));
        Ok(())
    }

    #[inline(never)]
    pub(crate) fn flush(&mut self) {
        let Some(partition) = &self.partitioner else {
            return host::emit(&mut self.pairs);
        };
        let (keys, mut parts) = (&self.pairs.columns[..self.key_fields], Column::new(Kind::Integer));
        (0..self.pairs.rows)
            .for_each(|row| parts.push_integer(partition(read::<J::Key>(keys, row), self.parts).into()));
        self.pairs.columns.push(parts);
        host::emit(&mut self.pairs);
        self.pairs.columns.pop();
    }
}

/// A block that takes its fields from the rows written to it. When a row differs from those
/// before it, they are sent on first.
pub(crate) struct Shaped {
    pub block: Block,
    written: usize,
    send: fn(&mut Block),
}

impl Shaped {
    pub fn new(send: fn(&mut Block)) -> Self {
        Self { block: Block::default(), written: 0, send }
    }

    #[inline(always)]
    pub fn push(&mut self, row: impl Fields) {
        self.written = 0;
        row.write(self);
        if self.written != self.block.columns.len() {
            self.restart();
        }
        self.block.rows += 1;
    }

    /// Sends the finished rows, and goes on with only the fields written of the current one.
    #[cold]
    fn restart(&mut self) {
        let mut next = self.block.empty_like();
        next.columns.truncate(self.written);
        next.push_from(&self.block.view().columns, self.block.rows);
        next.rows = 0;
        self.block.truncate(self.block.rows);
        self.flush();
        self.block = next;
    }

    pub fn flush(&mut self) {
        if self.block.rows > 0 {
            (self.send)(&mut self.block);
        }
    }
}

impl Sink for Shaped {
    #[inline(always)]
    fn column(&mut self, kind: Kind) -> &mut Column {
        if self.block.columns.get(self.written).is_none_or(|column| column.kind != kind) {
            self.restart();
            self.block.columns.push(Column::new(kind));
        }
        self.written += 1;
        &mut self.block.columns[self.written - 1]
    }
}

/// Takes a reducer's rows.
pub struct Rows(pub(crate) Shaped);

impl Rows {
    /// Adds a row: one field, or a tuple of them.
    #[inline(always)]
    pub fn write(&mut self, row: impl Fields) -> Result<()> {
        self.0.push(row);
        if self.0.block.rows >= BLOCK_ROWS || self.0.block.string_bytes() >= 1 << 20 {
            self.0.flush();
        }
        Ok(())
    }
}
