//! Sums and extremes of small numbers, in a quarter of an accumulator's room, so that more keys fit the cache.

use mrhost_wire::{ColumnRef, Decimal};

use super::exact::Keeps;
use super::summary::summarize;
use crate::memory;

const COUNT_BITS: u32 = 16;
const FULL_COUNT: i64 = (1 << COUNT_BITS) - 1;
/// A full count of such values still fits above it.
const MAX_VALUE: i64 = (1 << (63 - 2 * COUNT_BITS)) - 1;

/// For each key, a sum and its count or an extreme, which are yet to be added to its accumulator.
pub struct Tally {
    keeps: Keeps,
    /// Zero without a value. Otherwise the sum's coefficient above [`COUNT_BITS`] of count, or the extreme's [`rank`].
    cells: Vec<i64>,
    /// That of the first numbers that it took.
    exponent: Option<i16>,
}

impl Tally {
    pub fn new(keeps: Keeps) -> Self {
        Self { keeps, cells: Vec::new(), exponent: None }
    }

    /// Adds each number to its slot, unless the column has one that it cannot take. The slots that
    /// fill up are emptied into `full`.
    pub fn add(
        &mut self,
        keys: usize,
        slots: &[u32],
        column: &ColumnRef<'_>,
        mut full: impl FnMut(usize, (Decimal, u64)),
    ) -> bool {
        let keeps = self.keeps;
        if !matches!(keeps, Keeps::Sum | Keeps::Min | Keeps::Max) {
            return false;
        }
        let small = summarize(column).filter(|all| -MAX_VALUE <= all.min && all.max <= MAX_VALUE);
        let Some(exponent) = small.map(|all| all.exponent).filter(|&new| *self.exponent.get_or_insert(new) == new)
        else {
            return false;
        };
        memory::reserve(&mut self.cells, keys, usize::MAX);
        self.cells.resize(keys, 0);
        let cells = &mut self.cells[..];
        let rows = slots.iter().zip(column.cells).map(|(&slot, cell)| (slot as usize, i64::from_le_bytes(*cell)));
        if keeps != Keeps::Sum {
            // Storing only what is better keeps a frequent key's rows from waiting for one another.
            for (slot, value) in rows {
                if (cells[slot] as u64) < rank(keeps, value) as u64 {
                    std::hint::cold_path();
                    cells[slot] = rank(keeps, value);
                }
            }
            return true;
        }
        for (slot, value) in rows {
            let cell = &mut cells[slot];
            *cell += value << COUNT_BITS | 1;
            if *cell & FULL_COUNT == FULL_COUNT {
                std::hint::cold_path();
                full(slot, unpack(std::mem::take(cell), exponent));
            }
        }
        true
    }

    /// A key's sum and count, if it has any. An extreme counts as one value.
    #[inline]
    pub fn get(&self, key: usize) -> Option<(Decimal, u64)> {
        let (cell, exponent) = (*self.cells.get(key).filter(|&&cell| cell != 0)?, self.exponent?);
        Some(match self.keeps {
            Keeps::Sum => unpack(cell, exponent),
            keeps => (Decimal::small(rank(keeps, cell), exponent.into()), 1),
        })
    }

    pub fn cells(&self) -> &[i64] {
        &self.cells
    }

    pub fn clear(&mut self) {
        self.cells.clear();
        self.exponent = None;
    }
}

/// A small value as an unsigned number above zero that is larger the better the value is. It is its own inverse.
#[inline(always)]
fn rank(keeps: Keeps, value: i64) -> i64 {
    (value ^ if keeps == Keeps::Min { -1 } else { 0 }) ^ i64::MIN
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
            let (mut tally, mut emptied) = (Tally::new(Keeps::Sum), Vec::new());
            let column = repeated(value, -2, 65_537);
            assert!(tally.add(3, &[1; 65_537], &column.view(), |key, sum| emptied.push((key, sum))));
            assert_eq!(emptied, [(1, (Decimal::small(65_535 * value, -2), 65_535))]);
            assert_eq!([0, 1, 3].map(|key| tally.get(key)), [None, Some((Decimal::small(2 * value, -2), 2)), None]);
        }
    }

    #[test]
    fn extremes_keep_the_best_value_of_each_key() {
        let values = [0, -1, MAX_VALUE, -MAX_VALUE, 7];
        for (first, second) in values.into_iter().flat_map(|first| values.map(|second| (first, second))) {
            for (keeps, best) in [(Keeps::Min, first.min(second)), (Keeps::Max, first.max(second))] {
                let mut tally = Tally::new(keeps);
                for value in [first, second] {
                    assert!(
                        tally.add(2, &[1], &repeated(value, -1, 1).view(), |_, _| panic!("an extreme never fills up"))
                    );
                }
                assert_eq!([0, 1].map(|key| tally.get(key)), [None, Some((Decimal::small(best, -1), 1))]);
            }
        }
    }

    #[test]
    fn larger_values_and_other_exponents_are_declined() {
        let mut tally = Tally::new(Keeps::Sum);
        let mut takes = |value, exponent| tally.add(1, &[0], &repeated(value, exponent, 1).view(), |_, _| {});
        assert_eq!(
            [takes(7, -1), takes(7, 0), takes(MAX_VALUE + 1, -1), takes(i64::MIN, -1)],
            [true, false, false, false]
        );
        assert_eq!(tally.get(0), Some((Decimal::small(7, -1), 1)));
    }
}
