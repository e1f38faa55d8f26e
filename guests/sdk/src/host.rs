//! Calls to the host, in the SDK's own types.

use std::cell::Cell;

use bytemuck::cast_vec;
use mrhost_wire::{Block, BlockRef, Column, ColumnRef, Groups, Kind, MISSING_VALUES};

use crate::bindings::blocks;
#[cfg(target_family = "wasm")]
use crate::bindings::host;
pub use crate::bindings::host::InputFile;
#[cfg(not(target_family = "wasm"))]
use crate::testing::host;
pub(crate) use host::{clear_stash, reject};

/// Adds to a counter of the job's own, which the run's report shows.
pub fn count(name: &str, amount: u64) {
    host::count(name, amount);
}

/// An input file by its number, such as [`Line::file`](crate::Line::file).
pub fn input(number: u32) -> Option<InputFile> {
    host::input(number)
}

/// Every input file, in input order.
pub fn inputs() -> impl Iterator<Item = InputFile> {
    (0..).map_while(input)
}

thread_local!(static MISSING: Cell<u64> = const { Cell::new(0) });

/// Notes a missing value, without the cost of a call to the host.
pub(crate) fn note_missing() {
    MISSING.set(MISSING.get() + 1);
}

pub(crate) fn report_missing() {
    if let missing @ 1.. = MISSING.take() {
        count(MISSING_VALUES, missing);
    }
}

impl From<Kind> for blocks::Kind {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Integer => Self::Integer,
            Kind::Float => Self::Float,
            Kind::Decimal => Self::Decimal,
            Kind::Text => Self::Text,
            Kind::Bytes => Self::Bytes,
        }
    }
}

impl From<blocks::Kind> for Kind {
    fn from(kind: blocks::Kind) -> Self {
        match kind {
            blocks::Kind::Integer => Self::Integer,
            blocks::Kind::Float => Self::Float,
            blocks::Kind::Decimal => Self::Decimal,
            blocks::Kind::Text => Self::Text,
            blocks::Kind::Bytes => Self::Bytes,
        }
    }
}

impl From<blocks::BlockResult> for Block {
    fn from(block: blocks::BlockResult) -> Self {
        let column = |column: blocks::ColumnResult| Column {
            kind: column.kind.into(),
            cells: cast_vec(column.cells),
            tags: cast_vec(column.tags),
            bytes: column.bytes,
        };
        Self { rows: block.rows as usize, columns: block.columns.into_iter().map(column).collect() }
    }
}

fn send(block: &BlockRef<'_>, import: fn(blocks::BlockParam<'_>)) {
    let column = |&ColumnRef { kind, cells, tags, bytes }| blocks::ColumnParam {
        kind: kind.into(),
        cells: cells.as_flattened(),
        tags: tags.as_flattened(),
        bytes,
    };
    if block.rows > 0 {
        let columns: Vec<_> = block.columns.iter().map(column).collect();
        import(blocks::BlockParam { rows: block.rows as u32, columns: &columns });
    }
}

/// A large block goes in pieces, to stay within the host's limit on one call.
pub(crate) fn emit_rows(block: &BlockRef<'_>) {
    const PIECE_BYTES: usize = 8 << 20;
    if block.size() <= PIECE_BYTES {
        return send(block, host::emit);
    }
    let mut piece = Block::new(block.columns.iter().map(|column| column.kind));
    for row in 0..block.rows {
        piece.push_from(&block.columns, row);
        if row + 1 == block.rows || piece.size() > PIECE_BYTES {
            send(&piece.view(), host::emit);
            piece.clear();
        }
    }
}

/// Emits a block's rows and empties it.
pub(crate) fn emit(block: &mut Block) {
    emit_rows(&block.view());
    block.clear();
}

/// Stashes a block's rows and empties it.
pub(crate) fn stash(block: &mut Block) {
    send(&block.view(), host::stash);
    block.clear();
}

pub(crate) fn unstash(index: u32) -> Option<Block> {
    host::unstash(index).map(Block::from)
}

impl From<blocks::Groups> for Groups {
    fn from(groups: blocks::Groups) -> Self {
        Self {
            keys: groups.keys.into(),
            values: groups.values.into(),
            ends: cast_vec(groups.ends),
            opens: groups.opens,
        }
    }
}

pub(crate) fn next_groups() -> Option<Groups> {
    host::next_groups().map(Groups::from)
}
