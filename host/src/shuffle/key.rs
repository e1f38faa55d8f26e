//! Keys in a form that compares as bytes.
//!
//! A stored key is the part's number if there are several, then each field, then the pair's place
//! in the input if values must keep their order.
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

use mrhost_wire::{Block, Bytes, Column, ColumnRef, Decimal, Kind, MAX_EXPONENT, NULL, power_of_ten, span};

use super::{Combining, Schema};
use crate::plan::{Field, Partitioning};

pub struct KeyCodec {
    fields: Vec<Field>,
    /// Whether the last field is a string that runs to the end of the key.
    open_ended: bool,
    pub group_fields: usize,
    /// The bytes in front of a stored key that say which part it is in: 0 or 2.
    pub part_len: usize,
    /// The number of parts, if the mapper chooses each key's.
    custom_parts: Option<u32>,
    /// Whether a stored key ends in its pair's place in the input.
    pub sequenced: bool,
}

impl KeyCodec {
    pub fn new(schema: &Schema) -> Self {
        let sequenced = schema.combining == Combining::Nothing && schema.folds.is_none() && !schema.value.is_empty();
        let is_open = |field: &Field| field.kind.is_string() && !field.descending && !sequenced;
        let prefixed = schema.parts > 1 && schema.partitioning != Partitioning::TotalOrder;
        Self {
            fields: schema.key.clone(),
            open_ended: schema.key.last().is_some_and(is_open),
            group_fields: schema.group_fields,
            part_len: if prefixed { 2 } else { 0 },
            custom_parts: (prefixed && schema.partitioning == Partitioning::Custom).then_some(schema.parts),
            sequenced,
        }
    }

    /// The bytes that [`encode`](Self::encode) puts before the fields.
    pub fn custom_part_len(&self) -> usize {
        if self.custom_parts.is_some() { self.part_len } else { 0 }
    }

    /// Whether every key is the same.
    pub fn is_constant(&self) -> bool {
        self.fields.is_empty() && self.custom_parts.is_none()
    }

    /// Whether a key is one string, stored as it is.
    pub fn is_plain(&self) -> bool {
        self.open_ended && matches!(self.fields[..], [Field { optional: false, .. }])
    }

    /// The keys of `rows` pairs, whose columns start with the key's and may end with the part's.
    pub fn encode<'a>(&self, columns: &[ColumnRef<'a>], rows: usize, scratch: &'a mut Column) -> ColumnRef<'a> {
        if self.is_plain() && self.custom_parts.is_none() {
            return columns[0];
        }
        scratch.clear();
        let may_escape = |(at, column): (usize, &ColumnRef<'_>)| !self.is_open(at) && has_reserved_bytes(column);
        let escaping = columns[..self.fields.len()].iter().enumerate().any(may_escape);
        let is_simple = |field: &Field| field.kind.is_string() && !field.optional && !field.descending;
        // With constants for what does not vary, the commonest composite key takes half the time.
        if !escaping && self.fields.iter().all(is_simple) {
            self.encode_rows(|_| Field::new(Kind::Bytes), columns, rows, false, scratch);
        } else {
            self.encode_rows(|at| self.fields[at], columns, rows, escaping, scratch);
        }
        scratch.view()
    }

    #[inline(always)]
    fn encode_rows(
        &self,
        field: impl Fn(usize) -> Field,
        columns: &[ColumnRef<'_>],
        rows: usize,
        escaping: bool,
        out: &mut Column,
    ) {
        let (chosen, columns) = (self.custom_parts.zip(columns.last()), &columns[..self.fields.len()]);
        for row in 0..rows {
            out.push_with(
                #[inline(always)]
                |out| {
                    if let Some((parts, chosen)) = chosen {
                        out.extend_from_slice(&(chosen.integer(row).rem_euclid(parts.into()) as u16).to_be_bytes());
                    }
                    for (at, column) in columns.iter().enumerate() {
                        encode_field(&field(at), self.is_open(at), escaping, column, row, out);
                    }
                },
            );
        }
    }

    #[inline(always)]
    fn is_open(&self, field: usize) -> bool {
        self.open_ended && field + 1 == self.fields.len()
    }

    /// Adds a row with the leading fields that `out` has columns for, unless they are damaged.
    #[inline(always)]
    pub fn decode(&self, mut fields: Bytes<'_>, out: &mut Block) -> Option<()> {
        for (at, (field, column)) in self.fields.iter().zip(&mut out.columns).enumerate() {
            fields = fields.skip(take_field(field, self.is_open(at), fields, column)?);
        }
        out.rows += 1;
        Some(())
    }

    /// The same for the spans of many keys, which it uses up.
    pub fn decode_all(&self, records: &ColumnRef<'_>, keys: &mut [[u8; 8]], out: &mut Block) -> Option<()> {
        for (at, (field, column)) in self.fields.iter().zip(&mut out.columns).enumerate() {
            // Each call gets a loop of its own, without the branches that its constants settle.
            match (field.kind, field.optional || field.descending, self.is_open(at)) {
                (Kind::Text | Kind::Bytes, false, true) => {
                    take_fields(&Field::new(Kind::Bytes), true, records, keys, column)
                }
                (Kind::Text | Kind::Bytes, false, false) => {
                    take_fields(&Field::new(Kind::Bytes), false, records, keys, column)
                }
                (Kind::Integer, false, _) => take_fields(&Field::new(Kind::Integer), false, records, keys, column),
                (_, _, open) => take_fields(field, open, records, keys, column),
            }?;
        }
        out.rows += keys.len();
        Some(())
    }

    /// The leading bytes of some fields that name their group.
    #[inline]
    pub fn group<'a>(&self, fields: Bytes<'a>) -> Bytes<'a> {
        let len = self.fields[..self.group_fields]
            .iter()
            .enumerate()
            .try_fold(0, |len, (at, field)| Some(len + field_len(field, self.is_open(at), fields.skip(len))?));
        fields.take(len.unwrap_or(usize::MAX))
    }

    /// The leading bytes of a stored key that name its part and its group.
    pub fn stored_group<'a>(&self, key: &'a [u8]) -> &'a [u8] {
        let key = Bytes::from(key);
        key.take(self.part_len + self.group(key.skip(self.part_len)).len()).get()
    }

    /// The part of a stored key, unless ranges decide it.
    #[inline(always)]
    pub fn part(&self, key: Bytes<'_>) -> Option<u32> {
        (self.part_len > 0).then(|| u16::from_be_bytes(key.window()).into())
    }

    /// A stored key without its pair's place in the input.
    #[inline(always)]
    pub fn without_sequence<'a>(&self, key: Bytes<'a>) -> Bytes<'a> {
        match self.sequenced.then(|| key.last()).flatten() {
            Some(&len) => key.take(key.len().saturating_sub(len.into())),
            None => key,
        }
    }
}

/// The end of a stored key whose pair has this place in the input.
pub fn sequence(place: [u64; 3]) -> Vec<u8> {
    let mut bytes = Vec::new();
    place.iter().for_each(|&number| encode_integer(number as i64, &mut bytes));
    bytes.push(bytes.len() as u8 + 1);
    bytes
}

/// Integers from 0 up to this are their first byte alone.
const SMALL: u8 = 0xEF;
const ZERO: u8 = 8;

#[inline(always)]
fn encode_integer(value: i64, out: &mut Vec<u8>) {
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
fn has_reserved_bytes(column: &ColumnRef<'_>) -> bool {
    let spans = column.cells.first().zip(column.cells.last()).filter(|_| column.kind.is_string());
    spans.is_some_and(|(&first, &last)| {
        let used = column.resolve(first).range().start..column.resolve(last).range().end;
        !column.tags.is_empty() || memchr::memchr2(0, 1, &column.bytes[used]).is_some()
    })
}

#[inline(always)]
fn encode_field(field: &Field, open: bool, escaping: bool, column: &ColumnRef<'_>, row: usize, out: &mut Vec<u8>) {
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
fn field_len(field: &Field, open: bool, bytes: Bytes<'_>) -> Option<usize> {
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
fn take_field(field: &Field, open: bool, bytes: Bytes<'_>, out: &mut Column) -> Option<usize> {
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
fn take_fields(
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
