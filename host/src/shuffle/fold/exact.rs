//! Exact sums, minimums and maximums of any number of decimals.

use std::cmp::Ordering;
use std::sync::{LazyLock, OnceLock};

use mrhost_wire::{Bytes, Decimal};
use num_bigint::BigInt;

use crate::shuffle::value::{decode_tagged, encode_tagged, take};

/// A decimal of any length.
#[derive(Clone, Default)]
pub struct Big {
    pub coefficient: BigInt,
    pub exponent: i32,
}

impl Big {
    /// The coefficient under an exponent no larger than its own.
    pub fn scaled_to(&self, exponent: i32) -> BigInt {
        static POWERS: LazyLock<Vec<OnceLock<BigInt>>> = LazyLock::new(|| vec![OnceLock::new(); 2048]);
        let shift = (self.exponent - exponent) as u32;
        let power = || BigInt::from(10).pow(shift);
        match POWERS.get(shift as usize) {
            Some(known) => &self.coefficient * known.get_or_init(power),
            None => &self.coefficient * power(),
        }
    }

    fn add(&mut self, other: &Self) {
        if other.exponent < self.exponent {
            (self.coefficient, self.exponent) = (self.scaled_to(other.exponent), other.exponent);
        }
        self.coefficient += other.scaled_to(self.exponent);
    }

    pub fn times(&self, other: &Self) -> Self {
        Self { coefficient: &self.coefficient * &other.coefficient, exponent: self.exponent + other.exponent }
    }
}

impl From<Decimal> for Big {
    fn from(number: Decimal) -> Self {
        Self { coefficient: number.coefficient().into(), exponent: number.exponent() }
    }
}

/// What an accumulator keeps of its values.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keeps {
    /// Only their number.
    Count,
    Sum,
    SumOfSquares,
    Min,
    Max,
}

/// How many values an accumulator has taken, and what it keeps of them. A sum that outgrows 128
/// bits moves to a list beside the accumulators, so the common case stays small and flat.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub struct Accumulator {
    /// The coefficient, or the sum's place in the list.
    pub coefficient: i128,
    /// The coefficient's exponent, or [`BIG`].
    pub exponent: i32,
    pub count: u64,
}

/// The exponent of an accumulator whose sum is in the list.
const BIG: i32 = 1 << 20;
/// About the bytes of a sum in the list, which spans at most some 1,700 digits.
pub const BIG_BYTES: usize = 512;

impl Accumulator {
    #[inline(always)]
    pub fn small(&self) -> Option<Decimal> {
        (self.exponent != BIG).then(|| Decimal::new(self.coefficient, self.exponent))
    }

    pub fn big(&self, bigs: &[Big]) -> Big {
        self.small().map_or_else(|| bigs[self.coefficient as usize].clone(), Big::from)
    }

    #[inline(always)]
    fn set(&mut self, number: Decimal) {
        (self.coefficient, self.exponent) = (number.coefficient(), number.exponent());
    }

    /// Takes one value.
    #[inline(never)]
    pub fn take(&mut self, keeps: Keeps, value: Decimal, bigs: &mut Vec<Big>) {
        if keeps != Keeps::SumOfSquares {
            self.merge(keeps, value, 1, bigs);
        } else if let Some(square) = value.checked_mul(value) {
            self.merge(keeps, square, 1, bigs);
        } else {
            self.add_big(&Big::from(value).times(&value.into()), 1, bigs);
        }
    }

    /// Takes what another accumulator kept of `count` values.
    #[inline]
    pub fn merge(&mut self, keeps: Keeps, kept: Decimal, count: u64, bigs: &mut Vec<Big>) {
        match (keeps, self.small()) {
            (Keeps::Count, _) => {}
            (_, Some(_)) if self.count == 0 => self.set(kept),
            (Keeps::Min | Keeps::Max, Some(old)) => {
                if kept.cmp(&old) == if keeps == Keeps::Min { Ordering::Less } else { Ordering::Greater } {
                    self.set(kept);
                }
            }
            (_, old) => match old.and_then(|old| old.checked_add(kept)) {
                Some(sum) => self.set(sum),
                None => return self.add_big(&kept.into(), count, bigs),
            },
        }
        self.count = self.count.saturating_add(count);
    }

    #[cold]
    fn add_big(&mut self, sum: &Big, count: u64, bigs: &mut Vec<Big>) {
        if let Some(small) = self.small() {
            (self.coefficient, self.exponent) = (bigs.len() as i128, BIG);
            bigs.push(small.into());
        }
        bigs[self.coefficient as usize].add(sum);
        self.count = self.count.saturating_add(count);
    }

    /// Appends its count, then a coefficient that fits 64 bits, or else the length and the bytes of a longer one.
    #[inline]
    pub fn encode(&self, bigs: &[Big], out: &mut Vec<u8>) {
        match self.small().and_then(|small| i64::try_from(small.coefficient()).ok()) {
            Some(coefficient) => {
                encode_tagged(self.count as i64, 0, out);
                encode_tagged(coefficient, self.exponent as i16, out);
            }
            None => {
                let big = self.big(bigs);
                let bytes = big.coefficient.to_signed_bytes_le();
                encode_tagged(self.count as i64, -1, out);
                encode_tagged(bytes.len() as i64, big.exponent as i16, out);
                out.extend_from_slice(&bytes);
            }
        }
    }

    /// Takes an encoded accumulator off the front of `bytes`, unless it is damaged.
    #[inline]
    pub fn merge_encoded(&mut self, keeps: Keeps, bytes: &mut Bytes<'_>, bigs: &mut Vec<Big>) -> Option<()> {
        let ((count, long), (number, exponent)) = (decode_tagged(bytes)?, decode_tagged(bytes)?);
        // No job has so many values that their count could overflow.
        count.checked_add_unsigned(self.count)?;
        let (count, exponent) = (u64::try_from(count).ok()?, i32::from(exponent));
        if long != 0 {
            let coefficient = BigInt::from_signed_bytes_le(&take(bytes, number as usize)?);
            match i128::try_from(&coefficient) {
                Ok(coefficient) => self.merge(keeps, Decimal::new(coefficient, exponent), count, bigs),
                Err(_) => self.add_big(&Big { coefficient, exponent }, count, bigs),
            }
        } else if count > 0 {
            self.merge(keeps, Decimal::new(number.into(), exponent), count, bigs);
        }
        Some(())
    }
}
