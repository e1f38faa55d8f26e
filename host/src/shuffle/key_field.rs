//! One field of a key, in a form that compares as bytes.
//!
//! | field | bytes |
//! |---|---|
//! | optional | 0 and the value, or 1 for none |
//! | integer | a byte for its sign and length, then as few bytes as it needs |
//! | float | its bits, with the sign flipped, or all flipped if it is negative |
//! | decimal | a byte for its sign, its magnitude, its digits in pairs, and 0 |
//! | text, bytes | the bytes with 0 and 1 escaped, and 0; or as they are if nothing follows |
//!
//! A descending field has every byte flipped.

use mrhost_wire::{Bytes, Column, ColumnRef, Decimal, Kind, MAX_EXPONENT, NULL, power_of_ten, span, spanned};

use crate::plan::Field;

/// Integers from 0 up to this are their first byte alone.
const SMALL: u8 = 0xEF;
const ZERO: u8 = 8;
/// Escaping and ending a string changes, and adds, no byte above this.
pub const MAX_ESCAPE_BYTE: u8 = 2;

#[inline(always)]
pub fn encode_integer(value: i64, out: &mut Vec<u8>) {
    if (0..=SMALL.into()).contains(&value) {
        return out.push(ZERO + value as u8);
    }
    let len = 8 - ((value ^ (value >> 63)) | 1).leading_zeros() as u8 / 8;
    let end = out.len() + 1 + usize::from(len);
    out.push(if value < 0 { ZERO - len } else { ZERO + SMALL + len });
    out.extend_from_slice(&(value << (64 - 8 * len)).to_be_bytes());
    out.truncate(end);
}

#[inline(always)]
fn integer_len(first: u8) -> usize {
    usize::from(ZERO.saturating_sub(first) + first.saturating_sub(ZERO + SMALL))
}

fn flip(bytes: &mut [u8]) {
    bytes.iter_mut().for_each(|byte| *byte = !*byte);
}

fn encode_decimal(value: Decimal, out: &mut Vec<u8>) {
    out.push((value.coefficient().signum() + 1) as u8);
    let start = out.len();
    if value.coefficient() != 0 {
        value.with_digits(|digits| {
            let magnitude = value.exponent() + digits.len() as i32;
            out.extend_from_slice(&((magnitude + 0x8000) as u16).to_be_bytes());
            let digits = &digits[..digits.iter().rposition(|&digit| digit != b'0').map_or(0, |last| last + 1)];
            out.extend(
                digits.chunks(2).map(|pair| (pair[0] - b'0') * 10 + pair.get(1).map_or(0, |low| low - b'0') + 1),
            );
            out.push(0);
        });
    }
    if value.coefficient() < 0 {
        flip(&mut out[start..]);
    }
}

fn decode_decimal(bytes: &[u8], flipped: u8) -> Option<Decimal> {
    let [sign, high, low, pairs @ .., _] = bytes else { return Some(Decimal::default()) };
    let negative = sign ^ flipped == 0;
    let flipped = if negative { !flipped } else { flipped };
    let mut pairs = pairs.iter().map(|pair| (pair ^ flipped).wrapping_sub(1));
    let mut exponent = i32::from(u16::from_be_bytes([high ^ flipped, low ^ flipped])) - 0x8000 - 2 * pairs.len() as i32;
    let mut magnitude = pairs.try_fold(0_i128, |sum, pair| sum.checked_mul(100)?.checked_add(pair.into()))?;
    // A cell reaches further than text may, so what came from one must fit one again.
    if !(-300..260).contains(&exponent) {
        if magnitude % 10 == 0 {
            (magnitude, exponent) = (magnitude / 10, exponent + 1);
        }
        let excess = (exponent - i32::from(MAX_EXPONENT)).max(0);
        (magnitude, exponent) = (magnitude.checked_mul(power_of_ten(excess)?)?, exponent - excess);
    }
    Some(Decimal::new(if negative { -magnitude } else { magnitude }, exponent))
}

/// Whether a string of a column may hold a byte that must be escaped.
pub fn has_reserved_bytes(column: &ColumnRef<'_>) -> bool {
    let spans = column.cells.first().zip(column.cells.last()).filter(|_| column.kind.is_string());
    spans.is_some_and(|(&first, &last)| {
        let used = spanned(first).start..spanned(last).end;
        !column.tags.is_empty() || memchr::memchr2(0, 1, &column.bytes[used]).is_some()
    })
}

#[inline(always)]
pub fn encode_field(field: &Field, open: bool, escaping: bool, column: &ColumnRef<'_>, row: usize, out: &mut Vec<u8>) {
    if field.optional {
        out.push(u8::from(column.tag(row) == NULL));
        if column.tag(row) == NULL {
            return;
        }
    }
    let start = out.len();
    match field.kind {
        Kind::Integer => encode_integer(column.integer(row), out),
        Kind::Float => {
            let bits = column.integer(row);
            out.extend_from_slice(&(bits ^ (bits >> 63 | i64::MIN)).to_be_bytes());
        }
        Kind::Decimal => encode_decimal(column.decimal(row).unwrap_or_default(), out),
        _ if open => column.string(row).append_to(out),
        _ => {
            let mut rest = column.string(row);
            while escaping && let Some(at) = rest.position([0, 1]) {
                out.extend_from_slice(&rest[..at]);
                out.extend_from_slice(&[1, rest[at] + 1]);
                rest = rest.skip(at + 1);
            }
            rest.append_to(out);
            out.push(0);
        }
    }
    if field.descending {
        flip(&mut out[start..]);
    }
}

/// The length of the field that `bytes` start with.
#[inline(always)]
pub fn field_len(field: &Field, open: bool, bytes: Bytes<'_>) -> Option<usize> {
    if field.optional && *bytes.first()? == 1 {
        return Some(1);
    }
    let (value, flipped) = (bytes.skip(field.optional.into()), if field.descending { 0xFF } else { 0 });
    let len = match field.kind {
        Kind::Integer => 1 + integer_len(value.first()? ^ flipped),
        Kind::Float => 8,
        Kind::Decimal => match value.first()? ^ flipped {
            1 => 1,
            sign => 4 + value.skip(3).position(if sign == 0 { !flipped } else { flipped })?,
        },
        _ if open => value.len(),
        _ => 1 + value.position(flipped)?,
    };
    (len <= value.len()).then_some(usize::from(field.optional) + len)
}

/// Decodes the field that `bytes` start with, and gives its length.
#[inline(always)]
pub fn take_field(field: &Field, open: bool, bytes: Bytes<'_>, out: &mut Column) -> Option<usize> {
    if field.kind.is_string() && !(open || field.optional || field.descending) {
        let len = bytes.position([0, 1])?;
        if bytes[len] == 0 {
            out.push_string(bytes.take(len));
            return Some(len + 1);
        }
    }
    let len = field_len(field, open, bytes)?;
    decode_field(field, open, bytes.take(len), out).map(|()| len)
}

#[inline(always)]
pub fn take_fields(
    field: &Field,
    open: bool,
    records: &ColumnRef<'_>,
    keys: &mut [[u8; 8]],
    out: &mut Column,
) -> Option<()> {
    let records = *records;
    for key in keys {
        let rest = records.resolve(*key);
        *key = span(rest.skip(take_field(field, open, rest, out)?).range());
    }
    Some(())
}

/// Decodes the bytes that [`field_len`] measured.
#[inline(always)]
fn decode_field(field: &Field, open: bool, bytes: Bytes<'_>, out: &mut Column) -> Option<()> {
    if field.optional && bytes[0] == 1 {
        out.push_null();
        return Some(());
    }
    let (value, flipped) = (bytes.skip(field.optional.into()), if field.descending { 0xFF } else { 0 });
    let word = |bytes: Bytes<'_>| i64::from_be_bytes(bytes.window()) ^ i64::from(flipped as i8);
    match field.kind {
        Kind::Integer => out.push_integer(match (value[0] ^ flipped, 64 - 8 * (value.len() - 1)) {
            (small, 64) => i64::from(small - ZERO),
            (..ZERO, unused) => !((!word(value.skip(1)) as u64 >> unused) as i64),
            (_, unused) => (word(value.skip(1)) as u64 >> unused) as i64,
        }),
        Kind::Float => out.push_integer(word(value) ^ (!word(value) >> 63 | i64::MIN)),
        Kind::Decimal => out.push_decimal(decode_decimal(&value, flipped)?),
        _ if open => out.push_string(value),
        _ if flipped == 0 && value.position(1).is_none() => out.push_string(value.take(value.len() - 1)),
        _ => out.push_with(|out| {
            let mut bytes = value[..value.len() - 1].iter().map(|byte| byte ^ flipped);
            while let Some(byte) = bytes.next() {
                out.push(if byte == 1 { bytes.next().unwrap_or(1).wrapping_sub(1) } else { byte });
            }
        }),
    }
    Some(())
}
