//! Fields of any type, one at a time.

use std::fmt;

use mrhost_wire::{Block, Column, Decimal, Kind, NULL};

/// The fields of one column compare as the host orders them.
#[derive(Clone, Debug, PartialEq, PartialOrd)]
pub enum Value {
    Integer(i64),
    Float(f64),
    Decimal(Decimal),
    String(Vec<u8>),
    Null,
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(number) => number.fmt(f),
            Self::Float(number) => write!(f, "{number:?}"),
            Self::Decimal(number) => number.fmt(f),
            Self::String(bytes) => String::from_utf8_lossy(bytes).fmt(f),
            Self::Null => Ok(()),
        }
    }
}

pub fn rows_of(block: &Block) -> Vec<Vec<Value>> {
    let value = |column: &Column, row| match (column.view(), column.kind) {
        (column, _) if column.tag(row) == NULL => Value::Null,
        (column, Kind::Integer) => Value::Integer(column.integer(row)),
        (column, Kind::Float) => Value::Float(column.float(row)),
        (column, Kind::Decimal) => column.decimal(row).map_or(Value::Null, Value::Decimal),
        (column, Kind::Text | Kind::Bytes) => Value::String(column.string(row).to_vec()),
    };
    (0..block.rows).map(|row| block.columns.iter().map(|column| value(column, row)).collect()).collect()
}

pub fn block_of<'a>(kinds: impl IntoIterator<Item = Kind>, rows: impl IntoIterator<Item = &'a Vec<Value>>) -> Block {
    let mut block = Block::new(kinds);
    for row in rows {
        for (column, value) in block.columns.iter_mut().zip(row) {
            match value {
                Value::Integer(number) => column.push_integer(*number),
                Value::Float(number) => column.push_float(*number),
                Value::Decimal(number) => column.push_decimal(*number),
                Value::String(bytes) => column.push_string(bytes[..].into()),
                Value::Null => column.push_null(),
            }
        }
        block.rows += 1;
    }
    block
}
