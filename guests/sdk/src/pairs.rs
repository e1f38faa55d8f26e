//! The block that a mapper fills. A pair costs a store for each field, where a `Vec` for each
//! column would cost a check, a store and a new length.

use mrhost_wire::{Block, Bytes, Column, Kind, span};

use crate::Fields;
use crate::put::Sink;

/// Between calls of [`edit`](Self::edit), the cells and a decimal's tags of `block.rows` rows are
/// written although their vectors' lengths lag behind, and there is room for `capacity` of each.
pub(crate) struct Pairs {
    block: Block,
    capacity: usize,
}

struct Row<'a> {
    columns: &'a mut [Column],
    row: usize,
    written: usize,
}

impl Row<'_> {
    #[inline(always)]
    fn next(&mut self) -> &mut Column {
        self.written += 1;
        self.columns.get_mut(self.written - 1).expect("a `List` is longer than the plan says")
    }
}

/// Writes one field of a row that there is room for.
#[inline(always)]
fn set(column: &mut Column, row: usize, kind: Kind, cell: [u8; 8], tag: i16) {
    #[cold]
    fn set_rare_tag(tags: &mut Vec<[u8; 2]>, row: usize, tag: i16) {
        tags.resize(row, [0; 2]);
        tags.push(tag.to_le_bytes());
    }
    // SAFETY: `row` is below the capacity that `Pairs` keeps for every column's cells and tags.
    unsafe {
        column.cells.as_mut_ptr().add(row).write(cell);
        if kind == Kind::Decimal {
            return column.tags.as_mut_ptr().add(row).write(tag.to_le_bytes());
        }
    }
    if tag != 0 {
        set_rare_tag(&mut column.tags, row, tag);
    }
}

impl Sink for Row<'_> {
    #[inline(always)]
    fn cell(&mut self, kind: Kind, cell: i64, tag: i16) {
        let row = self.row;
        set(self.next(), row, kind, cell.to_le_bytes(), tag);
    }

    #[inline(always)]
    fn span(&mut self, kind: Kind, bytes: Bytes<'_>, tag: i16) {
        let (row, column) = (self.row, self.next());
        let start = column.bytes.len();
        bytes.append_to(&mut column.bytes);
        set(column, row, kind, span(start..start + bytes.len()), tag);
    }

    #[inline(always)]
    fn written(&self) -> usize {
        self.written
    }
}

impl Pairs {
    pub fn new(kinds: impl IntoIterator<Item = Kind>) -> Self {
        Self { block: Block::new(kinds), capacity: 0 }
    }

    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.block.rows
    }

    /// Adds a row.
    ///
    /// # Safety
    /// Its fields must be of the block's kinds if their number is right. `width`, if given, must be
    /// the block's.
    #[inline(always)]
    pub unsafe fn push(&mut self, fields: impl Fields, width: Option<usize>) {
        #[cold]
        fn grow(pairs: &mut Pairs) {
            pairs.capacity = (2 * pairs.capacity).max(16);
            pairs.edit(|_| {});
        }
        let row = self.block.rows;
        if row == self.capacity {
            grow(self);
        }
        let columns = &mut self.block.columns[..];
        // SAFETY: the caller says so.
        unsafe { std::hint::assert_unchecked(width.is_none_or(|width| width == columns.len())) };
        let mut sink = Row { columns, row, written: 0 };
        fields.write(&mut sink);
        assert!(sink.written == sink.columns.len(), "a `List` is shorter than the plan says");
        self.block.rows = row + 1;
    }

    /// Lends the block, whole. It must come back with the same fields.
    pub fn edit(&mut self, edit: impl FnOnce(&mut Block)) {
        let rows = self.block.rows;
        for column in &mut self.block.columns {
            // SAFETY: `push` has written that many, and a decimal's tags with them.
            unsafe {
                column.cells.set_len(rows);
                if column.kind == Kind::Decimal {
                    column.tags.set_len(rows);
                }
            }
        }
        edit(&mut self.block);
        for column in &mut self.block.columns {
            column.cells.reserve(self.capacity - column.cells.len());
            column.tags.reserve(self.capacity - column.tags.len());
        }
    }
}
