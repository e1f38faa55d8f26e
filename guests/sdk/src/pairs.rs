//! The block that a mapper fills. A pair costs a store for each field, where a `Vec` for each
//! column would cost a check, a store and a new length.

use std::rc::Rc;

use mrhost_wire::{Block, BlockRef, Bytes, Column, Kind, span};

use crate::loan::{Loan, copy_strings};
use crate::put::Sink;
use crate::{Fields, Text};

/// How many leading fields may borrow from the input. The host checks all that lies between a
/// column's strings too, so with more of them it would go over the input too often.
const BORROWERS: usize = 4;

/// Between calls of [`edit`](Self::edit), the cells and a decimal's tags of `block.rows` rows are
/// written although their vectors' lengths lag behind, and there is room for `capacity` of each.
pub(crate) struct Pairs {
    block: Block,
    capacity: usize,
    loans: [Loan; BORROWERS],
    input: Rc<[Column]>,
}

struct Row<'a> {
    columns: &'a mut [Column],
    loans: &'a mut [Loan; BORROWERS],
    input: &'a Rc<[Column]>,
    row: usize,
    written: usize,
}

#[inline(always)]
fn next<'a>(columns: &'a mut [Column], written: &mut usize) -> &'a mut Column {
    *written += 1;
    columns.get_mut(*written - 1).expect("a `List` is longer than the plan says")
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

impl Row<'_> {
    #[inline(always)]
    fn copy(&mut self, kind: Kind, bytes: Bytes<'_>, tag: i16) {
        let (row, loan) = (self.row, self.loans.get_mut(self.written));
        let column = next(self.columns, &mut self.written);
        if let Some(loan) = loan {
            let borrower = &mut *column;
            loan.end(self.input, move |lent| {
                // SAFETY: the cells of the rows before this one have been written.
                unsafe { borrower.cells.set_len(row) };
                copy_strings(borrower, lent);
            });
        }
        let start = column.bytes.len();
        bytes.append_to(&mut column.bytes);
        set(column, row, kind, span(start..start + bytes.len()), tag);
    }
}

impl Sink for Row<'_> {
    #[inline(always)]
    fn cell(&mut self, kind: Kind, cell: i64, tag: i16) {
        set(next(self.columns, &mut self.written), self.row, kind, cell.to_le_bytes(), tag);
    }

    #[inline(always)]
    fn span(&mut self, kind: Kind, bytes: Bytes<'_>, tag: i16) {
        let loan = self.loans.get_mut(self.written).filter(|_| kind.is_string());
        match loan.and_then(|loan| loan.take(bytes, self.input)) {
            Some(cell) => set(next(self.columns, &mut self.written), self.row, kind, cell, tag),
            None => self.copy(kind, bytes, tag),
        }
    }

    #[inline(always)]
    fn made_text(&mut self, text: Text<'_>) {
        self.copy(Kind::Text, text.as_bytes(), 0);
    }

    #[inline(always)]
    fn written(&self) -> usize {
        self.written
    }
}

impl Pairs {
    pub fn new(kinds: impl IntoIterator<Item = Kind>) -> Self {
        Self { block: Block::new(kinds), capacity: 0, loans: Default::default(), input: Rc::default() }
    }

    /// Lets the strings of the next rows stay in `input`. There must be no rows yet.
    pub fn borrow_from(&mut self, input: Rc<[Column]>) {
        assert_eq!(self.rows(), 0);
        (self.loans, self.input) = (Default::default(), input);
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
            pairs.edit(|_, _| {});
        }
        let row = self.block.rows;
        if row == self.capacity {
            grow(self);
        }
        let columns = &mut self.block.columns[..];
        // SAFETY: the caller says so.
        unsafe { std::hint::assert_unchecked(width.is_none_or(|width| width == columns.len())) };
        let mut sink = Row { columns, loans: &mut self.loans, input: &self.input, row, written: 0 };
        fields.write(&mut sink);
        assert!(sink.written == sink.columns.len(), "a `List` is shorter than the plan says");
        self.block.rows = row + 1;
    }

    /// Keeps the first `rows` rows.
    pub fn truncate(&mut self, rows: usize) {
        self.edit(|block, _| block.truncate(rows));
    }

    /// Hands over every row, and forgets them. With no input to borrow from, the columns are whole too.
    pub fn drain(&mut self, take: impl FnOnce(BlockRef<'_>, &[Column])) {
        let loans = std::mem::take(&mut self.loans);
        self.edit(|block, input| {
            let mut rows = block.view();
            for (column, loan) in rows.columns.iter_mut().zip(&loans) {
                column.bytes = loan.bytes(input).unwrap_or(column.bytes);
            }
            take(rows, &block.columns);
            block.clear();
        });
    }

    /// Lends the block with its true lengths, and the input.
    fn edit(&mut self, edit: impl FnOnce(&mut Block, &[Column])) {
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
        edit(&mut self.block, &self.input);
        for column in &mut self.block.columns {
            column.cells.reserve(self.capacity - column.cells.len());
            column.tags.reserve(self.capacity - column.tags.len());
        }
    }
}
