//! Pairs as plain values, their order, and seeded samples of them.

use std::cmp::Ordering;

use mrhost_wire::{Block, BlockRef, Decimal, Kind, NULL};
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

use crate::plan::Field;

pub const KINDS: [Kind; 5] = [Kind::Integer, Kind::Float, Kind::Decimal, Kind::Text, Kind::Bytes];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Value {
    Integer(i64),
    /// A double's bits, so that every one equals itself.
    Float(u64),
    Decimal(Decimal),
    /// A fold's result with more digits than a decimal has.
    Wide(String),
    String(Vec<u8>),
    Null,
}

pub type Row = Vec<Value>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pair {
    pub key: Row,
    pub value: Row,
}

pub fn compare(fields: &[Field], left: &Row, right: &Row) -> Ordering {
    let one = |(field, values): (&Field, (&Value, &Value))| {
        let order = match values {
            (Value::Null, _) | (_, Value::Null) => return values.0.cmp(values.1),
            (Value::Float(left), Value::Float(right)) => f64::from_bits(*left).total_cmp(&f64::from_bits(*right)),
            (left, right) => left.cmp(right),
        };
        if field.descending { order.reverse() } else { order }
    };
    fields.iter().zip(left.iter().zip(right)).map(one).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

pub fn push<'a>(block: &mut Block, row: impl IntoIterator<Item = &'a Value>) {
    for (column, value) in block.columns.iter_mut().zip(row) {
        match value {
            Value::Integer(integer) => column.push_integer(*integer),
            Value::Float(bits) => column.push_float(f64::from_bits(*bits)),
            Value::Decimal(number) => column.push_decimal(*number),
            Value::String(bytes) => column.push_string(bytes[..].into()),
            Value::Null => column.push_null(),
            Value::Wide(_) => unreachable!("no mapper emits one"),
        }
    }
    block.rows += 1;
}

pub fn read(block: &BlockRef<'_>, row: usize) -> Row {
    let values = block.columns.iter().map(|column| match column.kind {
        _ if column.tag(row) == NULL => Value::Null,
        Kind::Integer => Value::Integer(column.integer(row)),
        Kind::Float => Value::Float(column.float(row).to_bits()),
        Kind::Decimal => column
            .decimal(row)
            .map_or_else(|| Value::Wide(String::from_utf8(column.string(row).to_vec()).unwrap()), Value::Decimal),
        Kind::Text | Kind::Bytes => Value::String(column.string(row).to_vec()),
    });
    values.collect()
}

pub fn pick<T: Copy>(rng: &mut StdRng, choices: &[T]) -> T {
    *choices.choose(rng).unwrap()
}

pub fn any_field(rng: &mut StdRng) -> Field {
    Field { kind: pick(rng, &KINDS), optional: rng.random_bool(0.3), descending: rng.random_bool(0.3) }
}

fn any_integer(rng: &mut StdRng) -> i64 {
    match rng.random_range(0..8) {
        0 => pick(rng, &[i64::MIN, i64::MAX]),
        1 => (pick(rng, &[-1, 1]) << (8 * rng.random_range(0..8))) + rng.random_range(-1..=1_i64),
        2..5 => rng.random_range(-300..300),
        _ => rng.random::<i64>() >> rng.random_range(0..64),
    }
}

/// Strings share long beginnings, and hold the bytes that a key's encoding treats specially.
fn any_string(rng: &mut StdRng, letters: &[&[u8]]) -> Vec<u8> {
    let shared = if rng.random_bool(0.002) { 6000 } else { pick(rng, &[0, 0, 0, 6, 7, 8, 14, 15, 16, 40]) };
    let own = (0..rng.random_range(0..6)).flat_map(|_| pick(rng, letters));
    vec![b'a'; shared].iter().chain(own).copied().collect()
}

pub fn any_value(rng: &mut StdRng, field: &Field) -> Value {
    match field.kind {
        _ if field.optional && rng.random_bool(0.15) => Value::Null,
        Kind::Integer => Value::Integer(any_integer(rng)),
        Kind::Float => Value::Float(match rng.random_range(0..4) {
            0 => pick(rng, &[0.0, -0.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN, 5e-324]).to_bits(),
            1 => (rng.random::<f64>() * 10_f64.powi(rng.random_range(-300..300))).to_bits(),
            _ => (any_integer(rng) as f64 / 100.0).to_bits(),
        }),
        Kind::Decimal => Value::Decimal(match rng.random_range(0..10) {
            0 => Decimal::new(rng.random::<i128>() % 10_i128.pow(38), rng.random_range(-45..10)),
            1 => Decimal::new(any_integer(rng).into(), rng.random_range(-300..280)),
            // The same number comes under several exponents.
            2 => Decimal::new(rng.random_range(-3..3) * 10_i128.pow(rng.random_range(0..4)), rng.random_range(-3..1)),
            _ => Decimal::new(any_integer(rng).into(), rng.random_range(-3..1)),
        }),
        Kind::Text => Value::String(any_string(rng, &["\0", "\x01", "\x02", "a", "b", "é", "中"].map(str::as_bytes))),
        Kind::Bytes => Value::String(any_string(rng, &[b"\0", b"\x01", b"\x02", b"a", b"\x80", b"\xFE", b"\xFF"])),
    }
}

/// `count` keys. A field has anything from one value to about as many as there are keys, and
/// sometimes one key takes half of them.
pub fn any_keys(rng: &mut StdRng, fields: &[Field], count: usize) -> Vec<Row> {
    let pool = |field| (0..pick(rng, &[1, 3, 40, 40, count + 1])).map(|_| any_value(rng, field)).collect();
    let pools: Vec<Row> = fields.iter().map(pool).collect();
    let hot = pick(rng, &[0.0, 0.0, 0.5]);
    let key = |_| {
        let is_hot = rng.random_bool(hot);
        pools.iter().map(|pool| if is_hot { &pool[0] } else { pool.choose(rng).unwrap() }).cloned().collect()
    };
    (0..count).map(key).collect()
}
