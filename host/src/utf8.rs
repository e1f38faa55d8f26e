//! Telling text from other bytes, a column at a time.

use mrhost_wire::{ColumnRef, NULL, spanned};
use multiversion::multiversion;

/// Whether each string of a column with valid spans is UTF-8.
pub fn is_text(column: &ColumnRef<'_>) -> bool {
    let mut strings = (0..column.cells.len()).filter(|&row| column.tag(row) != NULL).map(|row| column.string(row));
    if column.bytes.is_ascii() {
        true
    } else if simdutf8::basic::from_utf8(column.bytes).is_ok() {
        cuts_no_character(column)
    } else {
        strings.all(|string| str::from_utf8(&string).is_ok())
    }
}

/// Whether all spans lie between the characters of valid text. A row with no value has the span 0..0.
#[multiversion(targets("x86_64+avx2"))]
fn cuts_no_character(column: &ColumnRef<'_>) -> bool {
    let ColumnRef { cells, bytes, .. } = *column;
    let is_between = |at: usize| {
        let Some(&byte) = bytes.get(at) else {
            std::hint::cold_path();
            return true;
        };
        byte as i8 >= -0x40
    };
    // Where each string ends at the next one's start, as fields do, only the last end is left to check.
    let touch = |all, (&cell, &next)| all & (spanned(cell).end == spanned(next).start);
    let all_touch = cells.iter().zip(cells.iter().skip(1)).fold(true, touch);
    let ends = &cells[if all_touch { cells.len().saturating_sub(1) } else { 0 }..];
    cells.iter().all(|&cell| is_between(spanned(cell).start)) && ends.iter().all(|&cell| is_between(spanned(cell).end))
}

#[cfg(test)]
mod tests {
    use mrhost_wire::{Kind, span};

    use super::*;

    #[test]
    fn any_two_spans_are_text_just_when_each_is() {
        for bytes in ["aé中b".as_bytes(), b"a\xFF\xC3\xA9b\xA9"] {
            let places = bytes.len() + 1;
            let all = (0..places.pow(4)).map(|number| [3, 2, 1, 0].map(|place| number / places.pow(place) % places));
            for [a, b, c, d] in
                all.filter(|bounds| bounds.is_sorted() && bounds[0] < bounds[1] && bounds[2] < bounds[3])
            {
                let column = ColumnRef { kind: Kind::Text, cells: &[span(a..b), span(c..d)], tags: &[], bytes };
                let expected = str::from_utf8(&bytes[a..b]).and(str::from_utf8(&bytes[c..d])).is_ok();
                assert_eq!(is_text(&column), expected, "{a}..{b} and {c}..{d}");
            }
        }
    }
}
