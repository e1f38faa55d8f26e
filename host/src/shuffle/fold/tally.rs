//! Sums of small numbers, in a quarter of an accumulator's room, so that more keys fit the cache.

use mrhost_wire::{ColumnRef, Decimal};

use super::summary::summarize;
use crate::memory;

const COUNT_BITS: u32 = 16;
const FULL_COUNT: i64 = (1 << COUNT_BITS) - 1;
/// A full count of such values still fits above it.
const MAX_VALUE: i64 = (1 << (63 - 2 * COUNT_BITS)) - 1;

/// A sum and its count for each key, which are yet to be added to its accumulator.
#[derive(Clone, Default)]
pub struct Tally {
    /// The sum's coefficient, above [`COUNT_BITS`] of count.
    cells: Vec<i64>,
    /// That of the first numbers that it took.
    exponent: Option<i16>,
}

impl Tally {
    /// Adds each number to its slot, unless the column has one that it cannot take. The slots that
    /// fill up are emptied into `full`.
    pub fn add(
        &mut self,
        keys: usize,
        slots: &[u32],
        column: &ColumnRef<'_>,
        mut full: impl FnMut(usize, (Decimal, u64)),
    ) -> bool {
        let small = summarize(column).filter(|all| -MAX_VALUE <= all.min && all.max <= MAX_VALUE);
        let Some(exponent) = small.map(|all| all.exponent).filter(|&new| *self.exponent.get_or_insert(new) == new)
        else {
            return false;
        };
        memory::reserve(&mut self.cells, keys, usize::MAX);
        self.cells.resize(keys, 0);
        let cells = &mut self.cells[..];
        for (&slot, value) in slots.iter().zip(column.cells) {
            let cell = &mut cells[slot as usize];
            *cell += i64::from_le_bytes(*value) << COUNT_BITS | 1;
            if *cell & FULL_COUNT == FULL_COUNT {
                std::hint::cold_path();
                full(slot as usize, unpack(std::mem::take(cell), exponent));
            }
        }
        true
    }

    /// A key's sum and count, if it has any.
    #[inline]
    pub fn get(&self, key: usize) -> Option<(Decimal, u64)> {
        Some(unpack(*self.cells.get(key).filter(|&&cell| cell != 0)?, self.exponent?))
    }

    pub fn cells(&self) -> &[i64] {
        &self.cells
    }

    pub fn clear(&mut self) {
        self.cells.clear();
        self.exponent = None;
    }
}

#[inline]
fn unpack(cell: i64, exponent: i16) -> (Decimal, u64) {
    (Decimal::small(cell >> COUNT_BITS, exponent.into()), (cell & FULL_COUNT) as u64)
}

#[cfg(test)]
mod tests {
    use mrhost_wire::{Column, Kind};

    use super::*;

    fn repeated(value: i64, exponent: i32, rows: usize) -> Column {
        let mut column = Column::new(Kind::Decimal);
        (0..rows).for_each(|_| column.push_decimal(Decimal::small(value, exponent)));
        column
    }

    #[test]
    fn the_largest_values_fill_a_cell_without_overflow() {
        for value in [MAX_VALUE, -MAX_VALUE, -1, 0] {
            let (mut tally, mut emptied) = (Tally::default(), Vec::new());
            let column = repeated(value, -2, 65_537);
            assert!(tally.add(3, &[1; 65_537], &column.view(), |key, sum| emptied.push((key, sum))));
            assert_eq!(emptied, [(1, (Decimal::small(65_535 * value, -2), 65_535))]);
            assert_eq!([0, 1, 3].map(|key| tally.get(key)), [None, Some((Decimal::small(2 * value, -2), 2)), None]);
        }
    }

    #[test]
    fn larger_values_and_other_exponents_are_declined() {
        let mut tally = Tally::default();
        let mut takes = |value, exponent| tally.add(1, &[0], &repeated(value, exponent, 1).view(), |_, _| {});
        assert_eq!(
            [takes(7, -1), takes(7, 0), takes(MAX_VALUE + 1, -1), takes(i64::MIN, -1)],
            [true, false, false, false]
        );
        assert_eq!(tally.get(0), Some((Decimal::small(7, -1), 1)));
    }
}
