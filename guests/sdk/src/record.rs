//! The records that a mapper gets.

use std::marker::PhantomData;
use std::ops::{Bound, Deref, RangeBounds};

use mrhost_wire::{Column, Kind};

use crate::{Decimal, Items, Result, Text};

/// A line without its end. It has the methods of [`Text`], or of [`Bytes`](crate::Bytes).
#[derive(Clone, Copy)]
pub struct Line<'a, T = Text<'a>> {
    pub(crate) content: T,
    pub(crate) file: u32,
    pub(crate) offset: u64,
    pub(crate) block: PhantomData<&'a ()>,
}

impl<T> Line<'_, T> {
    /// The number of its file; see [`input`](crate::input).
    pub fn file(&self) -> u32 {
        self.file
    }

    /// Its byte offset in its file, after any decompression and decoding.
    pub fn offset(&self) -> u64 {
        self.offset
    }
}

impl Line<'_> {
    /// The line as a number: none if it is blank or a missing value.
    #[inline(always)]
    pub fn number(self) -> Result<Option<Decimal>> {
        self.content.number_unless(Text::is_blank)
    }
}

impl<T> Deref for Line<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.content
    }
}

/// A row of CSV, with the columns that [`Plan::csv`](crate::Plan::csv) asked for, counted from 0.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub(crate) columns: &'a [Column],
    pub(crate) offsets: &'a Column,
    pub(crate) row: usize,
    pub(crate) file: u32,
}

impl<'a> Row<'a> {
    /// A column that was asked for as text.
    #[inline(always)]
    pub fn text(self, column: usize) -> Text<'a> {
        Text::in_column(&self.columns[column].view(), self.row)
    }

    /// A column that was asked for as a number: none if its value is missing.
    #[inline(always)]
    pub fn number(self, column: usize) -> Option<Decimal> {
        let column = self.columns[column].view();
        assert!(column.kind == Kind::Decimal, "that column was asked for as text");
        column.decimal(self.row)
    }

    /// Several text columns.
    #[inline(always)]
    pub fn texts(self, columns: impl RangeBounds<usize>) -> Items<'a, str> {
        Items::new(self.several(columns), self.row)
    }

    /// Several number columns.
    #[inline(always)]
    pub fn numbers(self, columns: impl RangeBounds<usize>) -> impl Iterator<Item = Option<Decimal>> {
        let row = Self { columns: self.several(columns), ..self };
        (0..row.columns.len()).map(move |column| row.number(column))
    }

    #[inline(always)]
    fn several(self, columns: impl RangeBounds<usize>) -> &'a [Column] {
        // Indexing by the bounds themselves is a call that is not inlined.
        let place = |bound: Bound<&usize>, included, open| match bound {
            Bound::Included(at) => at + included,
            Bound::Excluded(at) => at + 1 - included,
            Bound::Unbounded => open,
        };
        &self.columns[place(columns.start_bound(), 0, 0)..place(columns.end_bound(), 1, self.columns.len())]
    }

    /// The number of its file; see [`input`](crate::input).
    pub fn file(self) -> u32 {
        self.file
    }

    /// Its byte offset in its file, after any decompression and decoding.
    pub fn offset(self) -> u64 {
        self.offsets.view().integer(self.row) as u64
    }
}
