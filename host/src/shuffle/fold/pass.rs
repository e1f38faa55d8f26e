//! Folding one column of a batch: a tight loop for the common values, and a general path for the rest.

use mrhost_wire::{ColumnRef, Decimal, Kind, NULL, power_of_ten};

use super::exact::{Accumulator, Big, Keeps};
use super::summary::summarize;
use crate::shuffle::run::damaged;
use crate::{Error, ErrorKind, Result, memory};

/// How many rows ahead an accumulator is fetched.
const PREFETCH_ROWS: usize = 64;
/// Accumulators of up to this size stay in the cache by themselves.
const CACHED_BYTES: usize = 512 << 10;

/// Which key's accumulators each row of a batch goes to.
#[derive(Clone, Copy)]
pub enum Slots<'a> {
    First,
    Each(&'a [u32]),
}

/// Adds a value whose exponent is no smaller than the sum's, and not far above it.
#[inline(always)]
fn add(sum: &mut Accumulator, value: i64, exponent: i32) -> bool {
    let scale = power_of_ten(exponent - sum.exponent).filter(|_| exponent - sum.exponent <= 18);
    let scaled = scale.map(|scale| i128::from(value) * i128::from(scale as i64));
    let Some(total) = scaled.and_then(|scaled| sum.coefficient.checked_add(scaled)) else { return false };
    (sum.coefficient, sum.count) = (total, sum.count + 1);
    true
}

/// Keeps the better of two numbers that have the same exponent. A minimum's count says only
/// whether it has a value, so most values change nothing.
#[inline(always)]
fn choose(kept: &mut Accumulator, value: i64, exponent: i32, is_better: fn(&i128, &i128) -> bool) -> bool {
    let comparable = kept.exponent == exponent && kept.count > 0;
    if comparable && is_better(&value.into(), &kept.coefficient) {
        kept.coefficient = value.into();
    }
    comparable
}

/// One accumulator of every key, fed one column.
pub struct Pass<'a> {
    pub accumulators: &'a mut [Accumulator],
    pub stride: usize,
    pub slots: Slots<'a>,
    pub column: &'a ColumnRef<'a>,
    pub keeps: Keeps,
    pub bigs: &'a mut Vec<Big>,
}

impl Pass<'_> {
    pub fn fold(&mut self) -> Result<()> {
        if self.fold_at_once() {
            return Ok(());
        }
        match self.keeps {
            Keeps::Count => self.run(|accumulator, _, tag| {
                accumulator.count += u64::from(tag != i32::from(NULL));
                true
            }),
            _ if self.column.kind == Kind::Float => self.run(|_, _, _| false),
            Keeps::Sum => self.run(add),
            Keeps::SumOfSquares => self.run(|accumulator, value, tag| {
                value.checked_mul(value).is_some_and(|square| tag.abs() < 999 && add(accumulator, square, 2 * tag))
            }),
            Keeps::Min => self.run(|accumulator, value, tag| choose(accumulator, value, tag, i128::lt)),
            Keeps::Max => self.run(|accumulator, value, tag| choose(accumulator, value, tag, i128::gt)),
        }
    }

    /// Folds a whole column into one accumulator with vectors, if all its values have one exponent.
    fn fold_at_once(&mut self) -> bool {
        let Some(all) = matches!(self.slots, Slots::First).then(|| summarize(self.column)).flatten() else {
            return false;
        };
        let kept = match self.keeps {
            Keeps::Sum | Keeps::Count => all.sum,
            Keeps::Min => all.min.into(),
            Keeps::Max => all.max.into(),
            Keeps::SumOfSquares => return false,
        };
        let (kept, count) = (Decimal::new(kept, all.exponent.into()), self.column.cells.len() as u64);
        self.accumulators[0].merge(self.keeps, kept, count, self.bigs);
        true
    }

    /// Gives each cell and its tag to `fast`, and what that declines to the general path.
    #[inline(always)]
    fn run(&mut self, fast: impl Fn(&mut Accumulator, i64, i32) -> bool) -> Result<()> {
        let (tagged, untagged) = self.column.cells.split_at(self.column.tags.len());
        let tags = self.column.tags.iter().map(|tag| i16::from_le_bytes(*tag).into());
        self.run_rows(0, tagged.iter().zip(tags), &fast)?;
        self.run_rows(tagged.len(), untagged.iter().map(|cell| (cell, 0)), &fast)
    }

    #[inline(always)]
    fn run_rows<'c>(
        &mut self,
        first: usize,
        rows: impl Iterator<Item = (&'c [u8; 8], i32)>,
        fast: impl Fn(&mut Accumulator, i64, i32) -> bool,
    ) -> Result<()> {
        let Self { accumulators, stride, column, keeps, bigs, .. } = self;
        let (accumulators, stride) = (&mut **accumulators, *stride);
        match self.slots {
            Slots::First => {
                // A copy stays in registers.
                let mut only = accumulators[0];
                for (row, (cell, tag)) in rows.enumerate() {
                    if !fast(&mut only, i64::from_le_bytes(*cell), tag) {
                        accumulators[0] = only;
                        take_any(&mut accumulators[0], *keeps, column, first + row, bigs)?;
                        only = accumulators[0];
                    }
                }
                accumulators[0] = only;
            }
            Slots::Each(slots) => {
                let slots = &slots[first..];
                let fetched = if size_of_val(accumulators) > CACHED_BYTES { slots } else { &[] };
                fetched
                    .iter()
                    .take(PREFETCH_ROWS)
                    .for_each(|&slot| memory::prefetch(accumulators, slot as usize * stride));
                for (row, ((cell, tag), &slot)) in rows.zip(slots).enumerate() {
                    if let Some(&later) = fetched.get(row + PREFETCH_ROWS) {
                        memory::prefetch(accumulators, later as usize * stride);
                    }
                    let accumulator = &mut accumulators[slot as usize * stride];
                    if !fast(accumulator, i64::from_le_bytes(*cell), tag) {
                        take_any(accumulator, *keeps, column, first + row, bigs)?;
                    }
                }
            }
        }
        Ok(())
    }
}

/// Folds any value. A float counts as the shortest decimal that reads back as it.
#[inline(never)]
fn take_any(
    accumulator: &mut Accumulator,
    keeps: Keeps,
    column: &ColumnRef<'_>,
    row: usize,
    bigs: &mut Vec<Big>,
) -> Result<()> {
    let value = match column.kind {
        _ if column.tag(row) == NULL => return Ok(()),
        Kind::Float => zmij::Buffer::new().format(column.float(row)).parse::<Decimal>().map_err(|_| {
            Error::new(ErrorKind::Job, format!("the job emitted {}, which cannot be folded", column.float(row)))
        })?,
        _ => column.decimal(row).ok_or_else(damaged)?,
    };
    accumulator.take(keeps, value, bigs);
    Ok(())
}
