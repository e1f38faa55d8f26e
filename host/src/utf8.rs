//! Telling text from other bytes, a column at a time.

use mrhost_wire::{ColumnRef, NULL};

/// Whether each string of a column with valid spans is UTF-8.
pub fn is_text(column: &ColumnRef<'_>) -> bool {
    let mut strings = (0..column.cells.len()).filter(|&row| column.tag(row) != NULL).map(|row| column.string(row));
    let starts_a_character = |at: usize| column.bytes.get(at).is_none_or(|&byte| byte as i8 >= -0x40);
    if column.bytes.is_ascii() {
        true
    } else if simdutf8::basic::from_utf8(column.bytes).is_ok() {
        // A row with no value has the span 0..0.
        let bounds = column.cells.as_flattened().as_chunks::<4>().0;
        bounds.iter().all(|bound| starts_a_character(u32::from_le_bytes(*bound) as usize))
    } else {
        strings.all(|string| str::from_utf8(&string).is_ok())
    }
}
