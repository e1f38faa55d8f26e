//! Checks of the blocks that guests hand over. Whatever passes can be read without a panic.

use mrhost_wire::{BlockRef, ColumnRef, Kind, MAX_EXPONENT, NULL, WIDE};
use multiversion::multiversion;

use crate::plan::{Field, Fields};
use crate::utf8::is_text;
use crate::{Error, Result};

/// A column of `rows` rows over three buffers, if they follow the format.
pub fn column<'a>(kind: Kind, rows: usize, cells: &'a [u8], tags: &'a [u8], bytes: &'a [u8]) -> Result<ColumnRef<'a>> {
    let column = ColumnRef::new(kind, cells, tags, bytes);
    if cells.len() != 8 * rows || tags.len() > 2 * rows || !tags.len().is_multiple_of(2) {
        return Err(Error::protocol(format!(
            "a column of {rows} rows has {} bytes of cells and {} of tags",
            cells.len(),
            tags.len()
        )));
    }
    let (tags_are_valid, any_wide, any_null) = check_tags(&column);
    let complaint = if !tags_are_valid {
        "a tag is out of range"
    } else if any_null && !nulls_are_zero(&column) {
        "a row with no value must have a cell of 0"
    } else if (kind.is_string() || any_wide) && !spans_ascend(&column) {
        "spans must ascend, and lie within their column's bytes"
    } else if kind == Kind::Text && !is_text(&column) {
        "text is not valid UTF-8"
    } else if any_wide && (0..rows).any(|row| column.tag(row) == WIDE && column.decimal(row).is_none()) {
        "a decimal is not a number of up to 38 significant digits"
    } else {
        return Ok(column);
    };
    Err(Error::protocol(complaint))
}

#[multiversion(targets("x86_64+avx2"))]
fn check_tags(column: &ColumnRef<'_>) -> (bool, bool, bool) {
    let (decimal, mut valid, mut any_wide, mut any_null) = (column.kind == Kind::Decimal, true, false, false);
    for tag in column.tags.iter().map(|tag| i16::from_le_bytes(*tag)) {
        valid &= (tag == 0) | (tag == NULL) | (decimal & ((tag == WIDE) | (tag.unsigned_abs() <= MAX_EXPONENT as u16)));
        any_wide |= tag == WIDE;
        any_null |= tag == NULL;
    }
    (valid, any_wide, any_null)
}

#[multiversion(targets("x86_64+avx2"))]
fn nulls_are_zero(column: &ColumnRef<'_>) -> bool {
    let rows = column.tags.iter().zip(column.cells);
    rows.fold(true, |valid, (tag, cell)| {
        valid & ((i16::from_le_bytes(*tag) != NULL) | (u64::from_le_bytes(*cell) == 0))
    })
}

#[multiversion(targets("x86_64+avx2"))]
fn spans_ascend(column: &ColumnRef<'_>) -> bool {
    if column.tags.is_empty() {
        // Starts and ends alternate, so they must simply be sorted.
        let bounds = column.cells.as_flattened().as_chunks::<4>().0;
        let ascend = |sorted, (low, high): (&[u8; 4], &[u8; 4])| {
            sorted & (u32::from_le_bytes(*low) <= u32::from_le_bytes(*high))
        };
        let within = bounds.last().is_none_or(|end| u32::from_le_bytes(*end) as usize <= column.bytes.len());
        return bounds.iter().zip(bounds.iter().skip(1)).fold(within, ascend);
    }
    let spans =
        (0..column.cells.len()).filter(|&row| column.is_span(column.tag(row))).map(|row| column.string(row).range());
    spans.flat_map(|span| [span.start, span.end]).chain([column.bytes.len()]).is_sorted()
}

/// Checks that a block has the fields that a plan declared.
pub fn expect_fields(block: &BlockRef<'_>, fields: &[Field]) -> Result<()> {
    let has_null =
        |column: &ColumnRef<'_>| column.tags.iter().fold(false, |found, tag| found | (*tag == NULL.to_le_bytes()));
    let fits =
        |(column, field): (&ColumnRef<'_>, &Field)| column.kind == field.kind && (field.optional || !has_null(column));
    if block.columns.len() == fields.len() && block.columns.iter().zip(fields).all(fits) {
        return Ok(());
    }
    let found =
        block.columns.iter().take(32).map(|column| Field { optional: has_null(column), ..Field::new(column.kind) });
    let found: Vec<_> = found.collect();
    Err(Error::protocol(format!(
        "it emitted {} where its plan says {}",
        Fields(&found),
        Fields(&fields[..fields.len().min(32)])
    )))
}
