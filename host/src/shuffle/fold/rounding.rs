//! Means and deviations of exact sums, rounded once.

use mrhost_wire::power_of_ten;
use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::ToPrimitive;

use super::exact::{Accumulator, Big};

/// `number / divisor` as a numerator and a denominator.
fn fraction(number: &Big, divisor: BigInt) -> (BigInt, BigInt) {
    let exponent = number.exponent.min(0);
    (number.scaled_to(exponent), Big { coefficient: divisor, exponent: 0 }.scaled_to(exponent))
}

fn nearest((numerator, denominator): (BigInt, BigInt)) -> f64 {
    BigRational::new_raw(numerator, denominator).to_f64().unwrap_or(f64::NAN)
}

/// The mean as a numerator and a denominator, if both are small.
#[inline(always)]
fn small_mean(sum: &Accumulator) -> Option<(i64, i64)> {
    let scale = i64::try_from(power_of_ten(-sum.small()?.exponent())?).ok()?;
    Some((sum.coefficient.try_into().ok()?, scale.checked_mul(sum.count.try_into().ok()?)?))
}

#[inline]
pub fn mean(sum: &Accumulator, bigs: &[Big]) -> f64 {
    const EXACT: i64 = 1 << f64::MANTISSA_DIGITS;
    match small_mean(sum) {
        Some((numerator, denominator @ ..EXACT)) if (-EXACT..EXACT).contains(&numerator) => {
            numerator as f64 / denominator as f64
        }
        _ => nearest(fraction(&sum.big(bigs), sum.count.into())),
    }
}

/// The mean truncated toward zero. One that is too long for an integer comes as the error.
pub fn whole_mean(sum: &Accumulator, bigs: &[Big]) -> Result<i64, Big> {
    small_mean(sum).map(|(numerator, denominator)| numerator / denominator).ok_or_else(|| {
        let (numerator, denominator) = fraction(&sum.big(bigs), sum.count.into());
        Big { coefficient: numerator / denominator, exponent: 0 }
    })
}

/// The standard deviation of a sample of at least two values.
pub fn deviation(sum: &Accumulator, squares: &Accumulator, bigs: &[Big]) -> f64 {
    let (count, total, squares) = (BigInt::from(sum.count), sum.big(bigs), squares.big(bigs));
    let squared_total = total.times(&total);
    let exponent = squares.exponent.min(squared_total.exponent);
    let spread =
        Big { coefficient: &count * squares.scaled_to(exponent) - squared_total.scaled_to(exponent), exponent };
    let (numerator, denominator) = fraction(&spread, &count * (&count - 1));
    // The root is taken to well over 53 bits. One more bit says whether any was left over, which
    // is all that rounding needs to know about the rest.
    let shift = (denominator.bits() + 160).saturating_sub(numerator.bits()) / 2;
    let scaled = numerator.max(BigInt::ZERO) << (2 * shift);
    let root = (&scaled / &denominator).sqrt();
    let inexact = &root * &root * denominator != scaled;
    nearest((root * 2 + u8::from(inexact), BigInt::from(2) << shift))
}
