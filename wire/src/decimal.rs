//! Exact decimal numbers.

use std::cmp::Ordering;
use std::fmt;

use crate::MAX_EXPONENT;

/// An exact decimal number of up to 38 significant digits: a coefficient times a power of ten.
///
/// Numbers compare by value, so `2.50` equals `2.5`, and print without trailing zeros.
#[derive(Clone, Copy, Default)]
// In a `Result` the error lies over the first two fields, which keeps `low` in one register.
#[repr(C)]
pub struct Decimal {
    exponent: i32,
    /// 1 if it is too long or too far from 1 for a cell. Where a number is made, that is mostly plain to see.
    wide: u32,
    /// The coefficient is `low` plus `excess` times 2^64, so one that fits 64 bits shows at a glance.
    low: i64,
    excess: i64,
}

const POWERS: [i128; 39] = {
    let mut powers = [1; 39];
    let mut at = 1;
    while at < powers.len() {
        powers[at] = powers[at - 1] * 10;
        at += 1;
    }
    powers
};

/// Ten to the power of `exponent`, from 0 to 38.
#[inline(always)]
pub fn power_of_ten(exponent: i32) -> Option<i128> {
    POWERS.get(exponent as usize).copied()
}

impl Decimal {
    /// `coefficient` times ten to the power of `exponent`.
    #[inline(always)]
    pub const fn new(coefficient: i128, exponent: i32) -> Self {
        let low = coefficient as i64;
        let (small, excess) = (Self::small(low, exponent), (coefficient.wrapping_sub(low as i128) >> 64) as i64);
        Self { excess, wide: small.wide | (excess != 0) as u32, ..small }
    }

    /// The same for a coefficient of 64 bits, which WebAssembly handles faster.
    #[inline(always)]
    pub const fn small(coefficient: i64, exponent: i32) -> Self {
        Self { low: coefficient, excess: 0, exponent, wide: (exponent.unsigned_abs() > MAX_EXPONENT as u32) as u32 }
    }

    /// Its cell and its tag, unless it must travel as text.
    #[inline(always)]
    pub const fn as_cell(self) -> Option<(i64, i16)> {
        if self.wide == 0 { Some((self.low, self.exponent as i16)) } else { None }
    }

    /// The digits, as an integer.
    #[inline(always)]
    pub const fn coefficient(self) -> i128 {
        ((self.excess as i128) << 64).wrapping_add(self.low as i128)
    }

    /// The power of ten that scales the coefficient.
    #[inline(always)]
    pub const fn exponent(self) -> i32 {
        self.exponent
    }

    /// The coefficient that this number has under an exponent no larger than its own.
    #[inline]
    fn scaled_to(self, exponent: i32) -> Option<i128> {
        match self.exponent - exponent {
            0 => Some(self.coefficient()),
            _ if self.coefficient() == 0 => Some(0),
            shift => self.coefficient().checked_mul(power_of_ten(shift)?),
        }
    }

    /// The exact sum, unless its digits overflow.
    #[inline]
    pub fn checked_add(self, other: Self) -> Option<Self> {
        let exponent = self.exponent.min(other.exponent);
        let sum = self.scaled_to(exponent)?.checked_add(other.scaled_to(exponent)?)?;
        Some(Self::new(sum, exponent))
    }

    /// The exact difference, unless its digits overflow.
    pub fn checked_sub(self, other: Self) -> Option<Self> {
        self.checked_add(Self::new(other.coefficient().checked_neg()?, other.exponent))
    }

    /// The exact product, unless its digits overflow.
    #[inline]
    pub fn checked_mul(self, other: Self) -> Option<Self> {
        let product = self.coefficient().checked_mul(other.coefficient())?;
        Some(Self::new(product, self.exponent.checked_add(other.exponent)?))
    }

    /// The nearest double.
    pub fn to_f64(self) -> f64 {
        const EXACT: u128 = 1 << f64::MANTISSA_DIGITS;
        match power_of_ten(-self.exponent) {
            // Both operands are exact, so the division rounds once.
            Some(scale) if self.coefficient().unsigned_abs() <= EXACT && scale as u128 <= EXACT => {
                self.coefficient() as i64 as f64 / scale as i64 as f64
            }
            _ => format!("{}e{}", self.coefficient(), self.exponent).parse().unwrap_or(f64::NAN),
        }
    }

    /// The number as an integer, if it is whole and fits.
    pub fn to_i64(self) -> Option<i64> {
        let whole = match power_of_ten(-self.exponent) {
            _ if self.exponent >= 0 || self.coefficient() == 0 => self.scaled_to(0)?,
            Some(scale) if self.coefficient() % scale == 0 => self.coefficient() / scale,
            _ => return None,
        };
        whole.try_into().ok()
    }

    /// Lends the digits of the coefficient's magnitude to `read`.
    #[inline]
    pub fn with_digits<T>(self, read: impl FnOnce(&[u8]) -> T) -> T {
        let (mut buffer, magnitude) = (itoa::Buffer::new(), self.coefficient().unsigned_abs());
        read(match u64::try_from(magnitude) {
            Ok(small) => buffer.format(small).as_bytes(),
            Err(_) => buffer.format(magnitude).as_bytes(),
        })
    }

    /// Appends the number in plain notation, without trailing zeros.
    #[inline]
    pub fn write_to(self, out: &mut Vec<u8>) {
        self.with_digits(|digits| write_scaled(self.coefficient() < 0, digits, self.exponent, out));
    }
}

/// Appends `digits` times ten to the power of `exponent` in plain notation, without trailing zeros.
pub fn write_scaled(negative: bool, mut digits: &[u8], mut exponent: i32, out: &mut Vec<u8>) {
    if digits == b"0" {
        return out.push(b'0');
    }
    while let (true, [rest @ .., b'0']) = (exponent < 0, digits) {
        (digits, exponent) = (rest, exponent + 1);
    }
    if negative {
        out.push(b'-');
    }
    let places = exponent.unsigned_abs() as usize;
    if exponent >= 0 {
        out.extend_from_slice(digits);
        out.resize(out.len() + places, b'0');
    } else {
        let (whole, fraction) = digits.split_at(digits.len().saturating_sub(places));
        out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
        out.push(b'.');
        out.resize(out.len() + places - fraction.len(), b'0');
        out.extend_from_slice(fraction);
    }
}

impl From<i64> for Decimal {
    #[inline(always)]
    fn from(integer: i64) -> Self {
        Self::small(integer, 0)
    }
}

impl Ord for Decimal {
    #[inline(always)]
    fn cmp(&self, other: &Self) -> Ordering {
        if (self.exponent == other.exponent) & (self.excess | other.excess == 0) {
            self.low.cmp(&other.low)
        } else {
            self.cmp_scaled(*other)
        }
    }
}

impl Decimal {
    #[inline(never)]
    fn cmp_scaled(self, other: Self) -> Ordering {
        let exponent = self.exponent.min(other.exponent);
        match (self.scaled_to(exponent), other.scaled_to(exponent)) {
            (Some(left), Some(right)) => left.cmp(&right),
            // The side that overflowed has the larger magnitude.
            (None, _) => self.coefficient().cmp(&0),
            (_, None) => 0.cmp(&other.coefficient()),
        }
    }
}

impl PartialOrd for Decimal {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Decimal {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Decimal {}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Vec::new();
        self.write_to(&mut text);
        f.pad(str::from_utf8(&text).map_err(|_| fmt::Error)?)
    }
}

impl fmt::Debug for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
