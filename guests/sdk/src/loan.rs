//! Strings that go back to the host from where they lie in the input, without a copy.

use std::ops::Range;

use mrhost_wire::{Bytes, Column, ColumnRef, span};

/// How many of the input's columns are searched for a string.
const SOURCES: usize = 8;

/// Where one column of pairs keeps its strings. They stay in one column of the input for as long as
/// each lies there after the one before, as words and fields do. Otherwise all are copied.
#[derive(Default)]
pub(crate) struct Loan {
    state: State,
    /// The address that spans count from.
    base: usize,
    /// The addresses in the input that the next string may have.
    free: Range<usize>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum State {
    #[default]
    NoStringYet,
    FromColumn(u8),
    Copied,
}

impl Loan {
    /// The cell of a string that can stay where it is.
    #[inline(always)]
    pub fn take(&mut self, string: Bytes<'_>, input: &[Column]) -> Option<[u8; 8]> {
        let Range { start, end } = string.addresses();
        let follows = start >= self.free.start && end <= self.free.end;
        if !(follows || self.state == State::NoStringYet && self.begin(start, end, input)) {
            return None;
        }
        self.free.start = end;
        Some(span(start - self.base..end - self.base))
    }

    #[cold]
    #[inline(never)]
    fn begin(&mut self, start: usize, end: usize, input: &[Column]) -> bool {
        let mut sources =
            (0..).zip(input.iter().take(SOURCES).map(|column| Bytes::from(&column.bytes[..]).addresses()));
        let Some((column, within)) = sources.find(|(_, within)| within.start <= start && end <= within.end) else {
            return false;
        };
        *self = Self { state: State::FromColumn(column), base: start, free: start..within.end };
        true
    }

    /// Comes before a string is copied. If it is the first, `copy` must copy the earlier ones out of
    /// the bytes that it is given.
    #[inline(always)]
    pub fn end(&mut self, input: &[Column], copy: impl FnOnce(&[u8])) {
        #[cold]
        #[inline(never)]
        fn end(loan: &mut Loan, input: &[Column], copy: impl FnOnce(&[u8])) {
            loan.bytes(input).map(copy);
            *loan = Loan { state: State::Copied, ..Loan::default() };
        }
        if self.state != State::Copied {
            end(self, input, copy);
        }
    }

    /// What the spans point into, if that is the input.
    pub fn bytes<'a>(&self, input: &'a [Column]) -> Option<&'a [u8]> {
        let State::FromColumn(column) = self.state else { return None };
        let bytes = &input[usize::from(column)].bytes[..];
        let first = Bytes::from(bytes).addresses().start;
        Some(&bytes[self.base - first..self.free.start - first])
    }
}

/// Gives a column its own copy of each string that its cells have in `lent`.
pub(crate) fn copy_strings(column: &mut Column, lent: &[u8]) {
    let Column { kind, cells, tags, bytes } = column;
    let lent = ColumnRef { kind: *kind, cells: &[], tags, bytes: lent };
    for (_, cell) in cells.iter_mut().enumerate().filter(|(row, _)| lent.is_span(lent.tag(*row))) {
        let start = bytes.len();
        lent.resolve(*cell).append_to(bytes);
        *cell = span(start..bytes.len());
    }
}
