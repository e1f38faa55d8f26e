//! Reading a column of numbers.

use mrhost_wire::{Column, Decimal, Kind, chunk_at, is_missing, span, spanned};

use super::fields::Fields;
use super::tokens::between_quotes;
use super::{Layout, Wanted};
use crate::input::Fault;
use crate::input::marks::with_vectors;
use crate::{Error, ErrorKind, printable};

/// The tag of a field that [`read_tiny`] left alone.
const UNREAD: i16 = 1;
const BATCH: usize = 64;

/// The coefficient and exponent of a field of up to eight bytes with an optional minus, digits and
/// an optional point, given the eight bytes that end with it. It has no branch, so that a loop over
/// it becomes vector code that reads several fields at once.
#[inline(always)]
fn read_tiny(word: u64, len: u64, point: u8) -> (i64, i16) {
    const EACH: u64 = u64::MAX / 255;
    let unused = len.wrapping_neg().wrapping_mul(8) & 63;
    let negative = (word >> unused) & 0xFF == u64::from(b'-');
    let kept = (u64::MAX << unused) << (8 * u64::from(negative));
    let digits = (word ^ (EACH * u64::from(b'0'))) & kept;
    let others = (digits.wrapping_add(EACH * 0x76) | digits) & (EACH * 0x80);
    let lane = (others << 1).wrapping_sub(others >> 7);
    let is_point = (digits ^ (EACH * u64::from(point ^ b'0'))) & lane == 0;
    let valid = (len.wrapping_sub(1) < 8) & (others & others.wrapping_sub(1) == 0) & is_point & (kept != lane);
    let whole = (others >> 7).saturating_sub(1);
    let digits = (digits & whole) << 8 | digits & !(whole | lane);
    let pairs = (digits.wrapping_mul(10).wrapping_add(digits >> 8)) & 0x00FF_00FF_00FF_00FF;
    let fours = (pairs.wrapping_mul(100).wrapping_add(pairs >> 16)) & 0x0000_FFFF_0000_FFFF;
    let magnitude = ((fours & 0xFFFF) * 10_000 + (fours >> 32)) as i64;
    let places = (others.leading_zeros() / 8 % 8) as i16;
    (if negative { -magnitude } else { magnitude }, if valid { -places } else { UNREAD })
}

/// Whether a number's only `mark` stands where a thousands separator would.
pub fn may_group_thousands(field: &[u8], mark: u8) -> bool {
    let field = field.trim_ascii();
    let digits = field.strip_prefix(b"-").or(field.strip_prefix(b"+")).unwrap_or(field);
    matches!(digits, [b'1'..=b'9', .., found, _, _, _] if *found == mark && digits.len() <= 7)
        && digits.iter().filter(|byte| !byte.is_ascii_digit()).count() == 1
}

/// Reads a number of any form, and keeps its file to one decimal mark.
#[inline(never)]
fn read_any(field: &[u8], wanted: &Wanted, layout: &Layout) -> Result<Option<Decimal>, Error> {
    if is_missing(field) {
        return Ok(None);
    }
    // An earlier job does not say whether its input had semicolons.
    let is_sure = layout.may_have_commas() && !(layout.exact && may_group_thousands(field, b','));
    let mark = field.iter().copied().find(|byte| b".,".contains(byte)).filter(|_| is_sure);
    let number = Decimal::parse(field.into(), mark.unwrap_or(b'.')).map_err(|why| {
        let hint = match layout.separator {
            _ if !field.contains(&b',') => "",
            b';' => " (write no thousands separators)",
            _ if layout.exact => " (after --then, a comma before three digits may separate thousands)",
            _ => " (write a decimal point, and no thousands separators)",
        };
        let reason = format!("{} \"{}\" {why}{hint}", printable(&wanted.name, 100), printable(field, 60));
        Error::new(ErrorKind::BadRecord, reason)
    })?;
    if mark.is_some_and(|mark| *layout.decimal_mark.get_or_init(|| mark) != mark) {
        return Err(mixed_marks());
    }
    Ok(Some(number))
}

pub fn mixed_marks() -> Error {
    let why = "the file's numbers mix decimal points and decimal commas, so one of the two may separate thousands";
    Error::new(ErrorKind::Input, why)
}

/// The file's decimal mark. While it is unknown or each needs a look, it is a digit, so that any mark takes the slow way.
fn known_mark(layout: &Layout) -> u8 {
    match layout.decimal_mark.get() {
        _ if !layout.may_have_commas() => b'.',
        Some(&mark) if !layout.exact || mark == b'.' => mark,
        _ => b'0',
    }
}

pub fn read_numbers(
    fields: Fields<'_>,
    wanted: &Wanted,
    layout: &Layout,
    column: &mut Column,
    faults: &mut Vec<Fault>,
) {
    fields.locate(column);
    if fields.quoted {
        let unquote = |cell| between_quotes(fields.at(cell)).map_or(cell, |inner| span(inner.range()));
        column.cells.iter_mut().for_each(|cell| *cell = unquote(*cell));
    }
    column.tags.resize(fields.rows.len(), [0; 2]);
    // Takes each number that is read the slow way, and keeps the text of the wide ones.
    let mut slow = Column::new(Kind::Decimal);
    let batches = fields.rows.chunks(BATCH).zip(column.cells.chunks_mut(BATCH).zip(column.tags.chunks_mut(BATCH)));
    with_vectors(
        #[inline(always)]
        |_| {
            let (mut words, mut spans) = ([0; BATCH], [[0; 8]; BATCH]);
            for (rows, (cells, tags)) in batches {
                let point = known_mark(layout);
                for (&cell, (word, span)) in cells.iter().zip(words.iter_mut().zip(&mut spans)) {
                    // Zeros are no number, so a field too near the start takes the slow way.
                    let bytes = chunk_at(fields.text, spanned(cell).end.wrapping_sub(8)).unwrap_or(&[0; 8]);
                    (*word, *span) = (u64::from_le_bytes(*bytes), cell);
                }
                let mut all_read = true;
                for ((cell, tag), &word) in cells.iter_mut().zip(&mut *tags).zip(&words) {
                    let (coefficient, exponent) = read_tiny(word, fields.at(*cell).len() as u64, point);
                    (*cell, *tag) = (coefficient.to_le_bytes(), exponent.to_le_bytes());
                    all_read &= exponent != UNREAD;
                }
                if all_read {
                    continue;
                }
                let outcomes = cells.iter_mut().zip(tags).zip(rows.iter().zip(&spans));
                for ((cell, tag), (row, &span)) in outcomes.filter(|((_, tag), _)| **tag == UNREAD.to_le_bytes()) {
                    let field = fields.at(span);
                    if let Some((coefficient, exponent)) = Decimal::parse_short(field, point) {
                        (*cell, *tag) = (coefficient.to_le_bytes(), (exponent as i16).to_le_bytes());
                        continue;
                    }
                    match read_any(&field, wanted, layout)
                        .map_err(|error| faults.push(Fault { at: row.start as usize, error }))
                    {
                        Ok(Some(number)) => slow.push_decimal(number),
                        _ => slow.push_null(),
                    }
                    (*cell, *tag) = (slow.cells.pop().unwrap_or_default(), slow.tags.pop().unwrap_or_default());
                }
            }
        },
    );
    column.bytes = slow.bytes;
}

#[cfg(test)]
mod tests {
    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn tiny_numbers_equal_the_general_reader() {
        let mut random = rand::rngs::ChaCha8Rng::seed_from_u64(1);
        let mut read = 0;
        for _ in 0..200_000 {
            let text: [u8; 10] =
                std::array::from_fn(|_| *b"001234567899--..,/:e \xB0\xFF".choose(&mut random).unwrap());
            let field = &text[random.random_range(0..=10)..];
            let (coefficient, exponent) =
                read_tiny(u64::from_le_bytes(*text.last_chunk().unwrap()), field.len() as u64, b'.');
            let is_plain = field.len() <= 8 && field.iter().all(|byte| byte.is_ascii_digit() || b"-.".contains(byte));
            let expected = Decimal::parse(field.into(), b'.').ok().filter(|_| is_plain);
            assert_eq!(
                (exponent != UNREAD).then(|| Decimal::small(coefficient, exponent.into())),
                expected,
                "{field:?}"
            );
            read += usize::from(expected.is_some());
        }
        assert!(read > 10_000);
        assert!((0..10).all(|len| b".,0".iter().all(|&point| read_tiny(0, len, point).1 == UNREAD)));
    }
}
