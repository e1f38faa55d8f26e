//! Keys in a form that compares as bytes.
//!
//! A stored key is the part's number if there are several, then each field, then the pair's place
//! in the input if values must keep their order.

use mrhost_wire::{Block, Bytes, Column, ColumnRef, Kind};

use super::key_field::{encode_field, encode_integer, field_len, has_reserved_bytes, take_field, take_fields};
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
