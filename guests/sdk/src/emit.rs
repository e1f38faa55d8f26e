//! Where a mapper's pairs and a reducer's rows go.

use std::rc::Rc;

use mrhost_wire::{Block, Bytes, Column, Kind};

use crate::bindings::plans;
use crate::data::read;
use crate::pairs::Pairs;
use crate::plan::Partitioner;
use crate::put::Sink;
use crate::{Data, Fields, Job, Put, Result, host};

/// Blocks go to the host at this size, while they are still in the processor's cache.
pub(crate) const BLOCK_ROWS: usize = 4096;

/// Takes a mapper's pairs.
pub struct Emit<J: Job> {
    pairs: Pairs,
    key_fields: usize,
    partitioner: Option<Partitioner<J>>,
    pub(crate) parts: u32,
}

impl<J: Job> Emit<J> {
    /// The number of fields in a pair, unless the parameters decide it.
    const WIDTH: Option<usize> =
        if J::Key::HAS_LIST | J::Value::HAS_LIST { None } else { Some(J::Key::FIXED + J::Value::FIXED) };

    /// `plan` must describe the job's own types.
    pub(crate) fn new(plan: &plans::Plan, partitioner: Option<Partitioner<J>>) -> Self {
        let pairs = Pairs::new(plan.key.iter().chain(&plan.value).map(|field| field.kind.into()));
        Self { pairs, key_fields: plan.key.len(), partitioner, parts: 1 }
    }

    /// Adds a pair.
    #[inline(always)]
    pub fn emit(&mut self, key: impl Put<J::Key>, value: impl Put<J::Value>) -> Result<()> {
        let key = EndsAt(key, J::Value::HAS_LIST.then_some(self.key_fields));
        // SAFETY: the block has the fields of the job's types, which `Put` writes once each list
        // has its length. The key's is checked here, and the value's by the number of fields.
        unsafe { self.pairs.push((key, value), Self::WIDTH) };
        Ok(())
    }

    /// How many pairs wait to be sent.
    #[inline(always)]
    pub(crate) fn waiting(&self) -> usize {
        self.pairs.rows()
    }

    /// Takes back all but the first `kept` of them.
    pub(crate) fn take_back(&mut self, kept: usize) {
        self.pairs.truncate(kept);
    }

    /// Sends the waiting pairs on, and lets the next ones borrow from `input`.
    pub(crate) fn borrow_from(&mut self, input: Rc<[Column]>) {
        self.flush();
        // A partitioner reads keys from their own columns.
        self.pairs.borrow_from(if self.partitioner.is_some() { Rc::default() } else { input });
    }

    #[inline(never)]
    pub(crate) fn flush(&mut self) {
        self.pairs.drain(|pairs, columns| {
            let Some(partition) = &self.partitioner else { return host::emit_rows(&pairs) };
            let (keys, mut parts) = (&columns[..self.key_fields], Column::new(Kind::Integer));
            (0..pairs.rows).for_each(|row| parts.push_integer(partition(read::<J::Key>(keys, row), self.parts).into()));
            let mut pairs = pairs;
            pairs.columns.push(parts.view());
            host::emit_rows(&pairs);
        });
    }
}

/// Fields after which a row must have a certain number, if one is given.
struct EndsAt<F>(F, Option<usize>);

impl<F: Fields> Fields for EndsAt<F> {
    #[inline(always)]
    fn write(self, sink: &mut impl Sink) {
        self.0.write(sink);
        assert!(
            self.1.is_none_or(|fields| fields == sink.written()),
            "the key's `List` is not as long as the plan says"
        );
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
    fn cell(&mut self, kind: Kind, cell: i64, tag: i16) {
        let column = self.column(kind);
        column.push_integer(cell);
        column.tag_last(tag);
    }

    #[inline(always)]
    fn span(&mut self, kind: Kind, bytes: Bytes<'_>, tag: i16) {
        let column = self.column(kind);
        column.push_string(bytes);
        column.tag_last(tag);
    }

    #[inline(always)]
    fn written(&self) -> usize {
        self.written
    }
}

impl Shaped {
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
