//! Finding one column in the rows of a block.

use mrhost_wire::Bytes;

use super::rows::Row;
use super::tokens::between_quotes;

/// The fields of one column, as they are written.
#[derive(Clone, Copy)]
pub struct Fields<'a> {
    pub text: &'a [u8],
    pub ends: &'a [u32],
    pub rows: &'a [Row],
    pub field: usize,
    pub quoted: bool,
}

impl<'a> Fields<'a> {
    #[inline(always)]
    pub fn of(&self, row: &Row) -> Bytes<'a> {
        let last = row.first as usize + self.field;
        let start = if self.field == 0 { row.start } else { self.ends[last - 1] + 1 };
        Bytes::within(self.text, start as usize..self.ends[last] as usize)
    }

    #[inline(always)]
    pub fn unquoted(&self, row: &Row) -> Bytes<'a> {
        let field = self.of(row);
        if self.quoted { between_quotes(field).unwrap_or(field) } else { field }
    }
}
