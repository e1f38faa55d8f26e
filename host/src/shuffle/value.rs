//! Values in a compact form.
//!
//! A field is a byte, a number of up to eight bytes, and sometimes more. The byte's low half is
//! the number's length, and its high half the negated tag, or says that the tag follows the
//! number. The number is the cell, zigzag encoded, or for a span the length of the bytes that follow.

use mrhost_wire::{Block, Bytes, Column, ColumnRef, span};

use super::window::STEP;

const TAG_FOLLOWS: u8 = 15;

/// A number's first byte and the number itself, and how many bytes those take.
#[inline(always)]
fn pack(number: i64, short_tag: u8) -> ([u8; 16], usize) {
    let zigzag = (number << 1 ^ number >> 63) as u64;
    let len = (71 - zigzag.leading_zeros() as usize) / 8;
    ((u128::from(zigzag) << 8 | u128::from(short_tag << 4 | len as u8)).to_le_bytes(), 1 + len)
}

/// The number that `word` starts with, given the byte before it.
#[inline(always)]
fn unpack(first: u8, word: u64) -> i64 {
    let zigzag = word & !u64::MAX.unbounded_shl(8 * u32::from(first & 15));
    (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64)
}

#[inline(always)]
fn shorten(tag: i16) -> u8 {
    (tag.wrapping_neg() as u16).min(TAG_FOLLOWS.into()) as u8
}

/// Appends one number and its tag.
#[inline(always)]
pub fn encode_tagged(number: i64, tag: i16, out: &mut Vec<u8>) {
    let (packed, len) = pack(number, shorten(tag));
    let end = out.len() + len;
    out.extend_from_slice(&packed);
    out.truncate(end);
    if shorten(tag) == TAG_FOLLOWS {
        out.extend_from_slice(&tag.to_le_bytes());
    }
}

/// Encodes the commonest value, one number with a short tag, at a fixed stride.
#[multiversion::multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt"))]
fn encode_numbers(column: &ColumnRef<'_>, scratch: &mut Column) {
    let rows = column.cells.len();
    // Two more strides let the last value be copied in one move too.
    scratch.bytes.resize(16 * (rows + 2), 0);
    scratch.cells.resize(rows, [0; 8]);
    for (row, (cell, slot)) in scratch.cells.iter_mut().zip(scratch.bytes.as_chunks_mut().0).enumerate() {
        let len;
        (*slot, len) = pack(column.integer(row), shorten(column.tag(row)));
        *cell = span(16 * row..16 * row + len);
    }
}

/// Takes what [`encode_tagged`] wrote off the front of `bytes`.
#[inline(always)]
pub fn decode_tagged(bytes: &mut Bytes<'_>) -> Option<(i64, i16)> {
    let [first, number @ ..] = bytes.window::<9>();
    take(bytes, 1 + usize::from(first & 15))?;
    let tag =
        if first >> 4 == TAG_FOLLOWS { i16::from_le_bytes(take(bytes, 2)?.window()) } else { -i16::from(first >> 4) };
    Some((unpack(first, u64::from_le_bytes(number)), tag))
}

/// Takes `len` bytes off the front of `bytes`, if it has that many.
#[inline(always)]
pub fn take<'a>(bytes: &mut Bytes<'a>, len: usize) -> Option<Bytes<'a>> {
    let taken = (len <= bytes.len()).then(|| bytes.take(len))?;
    *bytes = bytes.skip(len);
    Some(taken)
}

/// The values of `rows` pairs.
pub fn encode<'a>(columns: &[ColumnRef<'_>], rows: usize, scratch: &'a mut Column) -> ColumnRef<'a> {
    if let [column] = columns
        && !column.kind.is_string()
        && column.tags.iter().fold(true, |short, tag| short & (shorten(i16::from_le_bytes(*tag)) < TAG_FOLLOWS))
    {
        encode_numbers(column, scratch);
        return scratch.view();
    }
    scratch.clear();
    for row in 0..rows {
        scratch.push_with(|out| {
            for column in columns {
                let tag = column.tag(row);
                if column.is_span(tag) {
                    encode_tagged(column.string(row).len() as i64, tag, out);
                    column.string(row).append_to(out);
                } else {
                    encode_tagged(column.integer(row), tag, out);
                }
            }
        });
    }
    scratch.view()
}

/// Adds a row for the span of each value, unless one is damaged. It uses the spans up.
pub fn decode(records: &ColumnRef<'_>, values: &mut [[u8; 8]], out: &mut Block) -> Option<()> {
    for column in &mut out.columns {
        if decode_numbers(records, values, column) {
            continue;
        }
        for value in &mut *values {
            let mut bytes = records.resolve(*value);
            let (number, tag) = decode_tagged(&mut bytes)?;
            if column.view().is_span(tag) {
                column.push_string(take(&mut bytes, number as usize)?);
            } else {
                column.push_integer(number);
            }
            column.tag_last(tag);
            *value = span(bytes.range());
        }
    }
    out.rows += values.len();
    Some(())
}

/// Decodes the next field of each value if all are numbers with a short tag, and else changes nothing.
fn decode_numbers(records: &ColumnRef<'_>, values: &mut [[u8; 8]], out: &mut Column) -> bool {
    if out.kind.is_string() || values.len() > STEP {
        return false;
    }
    let (records, mut fields) = (*records, ([0; STEP], [0; STEP]));
    let (firsts, words) = (&mut fields.0[..values.len()], &mut fields.1[..values.len()]);
    for ((first, word), &value) in firsts.iter_mut().zip(&mut *words).zip(&*values) {
        let [byte, number @ ..] = records.resolve(value).window::<9>();
        (*first, *word) = (byte, u64::from_le_bytes(number));
    }
    unpack_all(firsts, words, values, out)
}

#[multiversion::multiversion(targets("x86_64+avx512f+avx512bw+avx512vl", "x86_64+avx2"))]
fn unpack_all(firsts: &[u8], words: &[u64], values: &mut [[u8; 8]], out: &mut Column) -> bool {
    // A span's start is its low half.
    let after = |first: u8, value: [u8; 8]| u64::from_le_bytes(value) + 1 + u64::from(first & 15);
    let is_whole = |(&first, &value)| {
        (first >> 4 != TAG_FOLLOWS) & (after(first, value) & 0xFFFF_FFFF <= u64::from_le_bytes(value) >> 32)
    };
    if !firsts.iter().zip(&*values).fold(true, |all, field| all & is_whole(field)) {
        return false;
    }
    if !out.tags.is_empty() || firsts.iter().fold(0, |any, first| any | first) > 15 {
        out.tags.resize(out.cells.len(), [0; 2]);
        out.tags.extend(firsts.iter().map(|first| (-i16::from(first >> 4)).to_le_bytes()));
    }
    out.cells.extend(firsts.iter().zip(words).map(|(&first, &word)| unpack(first, word).to_le_bytes()));
    values.iter_mut().zip(firsts).for_each(|(value, &first)| *value = after(first, *value).to_le_bytes());
    true
}
