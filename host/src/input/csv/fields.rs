//! Finding one column in the rows of a block, and reading it as text.

use mrhost_wire::{Bytes, Column, chunk_at, span, spanned};
use multiversion::multiversion;

use super::rows::Row;
use super::tokens::{between_quotes, unescape, unpadded};

/// A field up to this long is copied in one move.
const MOVE_BYTES: usize = 32;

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
    /// Gives an empty column a cell for each, which for now is its span in the text.
    #[inline(always)]
    pub fn locate(self, column: &mut Column) {
        let (rows, ends) = (self.rows.iter(), self.ends);
        if self.field == 0 {
            column.cells.extend(rows.map(|row| span(row.start as usize..ends[row.first as usize] as usize)));
        } else {
            let ends = ends.get(self.field - 1..).unwrap_or_default();
            // Two neighbouring ends are one load, and a span but for the separator. Its start is its low half.
            let after =
                |&[before, end]: &[u32; 2]| (u64::from_le_bytes(span(before as usize..end as usize)) + 1).to_le_bytes();
            column.cells.extend(rows.map(|row| ends[row.first as usize..].first_chunk().map_or([0; 8], after)));
        }
    }

    #[inline(always)]
    pub fn at(self, cell: [u8; 8]) -> Bytes<'a> {
        Bytes::within(self.text, spanned(cell))
    }
}

#[multiversion(targets("x86_64+avx2+bmi1+popcnt"))]
pub fn read_texts(fields: Fields<'_>, padded: bool, column: &mut Column) {
    fields.locate(column);
    let Column { cells, bytes, .. } = column;
    if fields.quoted || padded {
        for cell in cells {
            let (field, start) = (fields.at(*cell), bytes.len());
            match between_quotes(field) {
                Some(quoted) => unescape(quoted, bytes),
                None => if padded { unpadded(field) } else { field }.append_to(bytes),
            }
            *cell = span(start..bytes.len());
        }
        return;
    }
    // Making all the room first spares each field a look at the vector.
    bytes.resize(cells.iter().map(|&cell| fields.at(cell).len()).sum::<usize>() + MOVE_BYTES, 0);
    let (room, mut len) = (&mut bytes[..], 0);
    for cell in cells {
        let field = fields.at(*cell);
        match (chunk_at::<MOVE_BYTES>(fields.text, field.range().start), room[len..].first_chunk_mut()) {
            (Some(window), Some(to)) if field.len() <= MOVE_BYTES => *to = *window,
            _ => room[len..len + field.len()].copy_from_slice(&field),
        }
        *cell = span(len..len + field.len());
        len += field.len();
    }
    bytes.truncate(len);
}
