//! What vectors can tell about a whole column of numbers.

use mrhost_wire::{ColumnRef, Kind, NULL, WIDE};
use multiversion::multiversion;

/// A column whose numbers all have one exponent. The other fields are coefficients.
pub struct Summary {
    pub exponent: i16,
    pub sum: i128,
    pub min: i64,
    pub max: i64,
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl", "x86_64+avx2"))]
pub fn summarize(column: &ColumnRef<'_>) -> Option<Summary> {
    let tag = if column.tags.len() == column.cells.len() { column.tag(0) } else { 0 };
    let uniform = column.tags.iter().fold(true, |same, other| same & (i16::from_le_bytes(*other) == tag));
    if !uniform
        || tag == NULL
        || tag == WIDE
        || column.cells.is_empty()
        || !matches!(column.kind, Kind::Integer | Kind::Decimal)
    {
        return None;
    }
    // The halves of fewer than 2^31 values cannot overflow.
    let (mut high, mut low, mut min, mut max) = (0_i64, 0_i64, i64::MAX, i64::MIN);
    for value in column.cells.iter().map(|cell| i64::from_le_bytes(*cell)) {
        (high, low, min, max) = (high + (value >> 32), low + (value & 0xFFFF_FFFF), min.min(value), max.max(value));
    }
    Some(Summary { exponent: tag, sum: (i128::from(high) << 32) + i128::from(low), min, max })
}
