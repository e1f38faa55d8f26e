//! Calls to the host, in the SDK's own types.

use std::cell::Cell;

use bytemuck::cast_vec;
use mrhost_wire::{Block, Column, Groups, Kind, MISSING_VALUES};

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

impl From<blocks::Block> for Block {
    fn from(block: blocks::Block) -> Self {
        let column = |column: blocks::Column| Column {
            kind: column.kind.into(),
            cells: cast_vec(column.cells),
            tags: cast_vec(column.tags),
            bytes: column.bytes,
        };
        Self { rows: block.rows as usize, columns: block.columns.into_iter().map(column).collect() }
    }
}

/// Lends a block's buffers to an import without copying them, and empties the block.
fn send(block: &mut Block, import: fn(&blocks::Block)) {
    let column = |column: Column| blocks::Column {
        kind: column.kind.into(),
        cells: column.cells.into_flattened(),
        tags: column.tags.into_flattened(),
        bytes: column.bytes,
    };
    if block.rows > 0 {
        let lent = blocks::Block { rows: block.rows as u32, columns: block.columns.drain(..).map(column).collect() };
        import(&lent);
        *block = lent.into();
    }
    block.clear();
}

/// Emits a block's rows and empties it. A large block goes in pieces, to stay within the host's
/// limit on one call.
pub(crate) fn emit(block: &mut Block) {
    const PIECE_BYTES: usize = 8 << 20;
    let row_bytes = 10 * block.columns.len();
    if block.rows * row_bytes + block.string_bytes() <= PIECE_BYTES {
        return send(block, host::emit);
    }
    let (whole, mut piece) = (block.view(), block.empty_like());
    for row in 0..whole.rows {
        piece.push_from(&whole.columns, row);
        if piece.rows * row_bytes + piece.string_bytes() > PIECE_BYTES {
            send(&mut piece, host::emit);
        }
    }
    send(&mut piece, host::emit);
    block.clear();
}

pub(crate) fn stash(block: &mut Block) {
    send(block, host::stash);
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
