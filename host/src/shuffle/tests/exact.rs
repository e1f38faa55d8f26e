//! The folds in big integers, with no fast path.

use std::cmp::Ordering;

use num_bigint::BigInt;
use num_rational::BigRational;

use super::model::Value;
use crate::plan::Fold;

/// Every number here is a whole multiple of ten to the power of minus this.
const PLACES: i32 = 350;

fn scaled(text: &str) -> BigInt {
    let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
    let places = mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.len() as i32);
    let shift = PLACES + exponent.parse::<i32>().unwrap() - places;
    mantissa.replace('.', "").parse::<BigInt>().unwrap() * BigInt::from(10).pow(shift.try_into().unwrap())
}

/// A float counts as the shortest decimal that reads back as it.
fn number(value: &Value) -> BigInt {
    scaled(&match value {
        Value::Integer(integer) => integer.to_string(),
        Value::Float(bits) => zmij::Buffer::new().format(f64::from_bits(*bits)).into(),
        Value::Decimal(number) => format!("{}e{}", number.coefficient(), number.exponent()),
        Value::Wide(text) => text.clone(),
        Value::String(_) | Value::Null => panic!("{value:?} is not a number"),
    })
}

/// Whether no double is nearer than this one to the number that `compare` compares others with.
fn is_nearest(value: &Value, compare: impl Fn(BigRational) -> Ordering) -> bool {
    let Value::Float(bits) = *value else { return false };
    let (float, exact) = (f64::from_bits(bits), |float| BigRational::from_float(float).unwrap());
    let halfway_to = |neighbour| (exact(float) + exact(neighbour)) / BigInt::from(2);
    compare(halfway_to(float.next_down())).is_le() && compare(halfway_to(float.next_up())).is_ge()
}

/// Whether each of `results` is its fold of `values`.
pub fn are_right(folds: &[Fold], values: &[&Value], results: &[Value]) -> bool {
    let values: Vec<_> = values.iter().filter(|value| ***value != Value::Null).collect();
    let numbers: Vec<_> =
        values.iter().filter(|value| !matches!(value, Value::String(_))).map(|value| number(value)).collect();
    let (count, unit, sum) = (BigInt::from(values.len()), scaled("1"), numbers.iter().sum::<BigInt>());
    let is_right = |(fold, result): (&Fold, &Value)| {
        let rounds = |numerator: &BigInt, denominator: BigInt| {
            is_nearest(result, |other| (other.numer() * &denominator).cmp(&(numerator * other.denom())))
        };
        let equals = |exact: &BigInt| match result {
            Value::Float(_) => rounds(exact, unit.clone()),
            _ => number(result) == *exact,
        };
        match fold {
            Fold::Count => *result == Value::Integer(values.len() as i64),
            _ if values.len() <= usize::from(*fold == Fold::Stddev) => *result == Value::Null,
            Fold::Sum => equals(&sum),
            Fold::Min => equals(numbers.iter().min().unwrap()),
            Fold::Max => equals(numbers.iter().max().unwrap()),
            Fold::Mean => rounds(&sum, &count * &unit),
            Fold::WholeMean => equals(&(&sum / (&count * &unit) * &unit)),
            Fold::Stddev => {
                let squares: BigInt = numbers.iter().map(|number| (number * &count - &sum).pow(2)).sum();
                let divisor = (&count * &unit).pow(2) * (&count - 1);
                is_nearest(result, |other| match other.numer() {
                    root if *root < BigInt::ZERO => Ordering::Less,
                    root => BigInt::cmp(&(root.pow(2) * &divisor), &(&squares * other.denom().pow(2))),
                })
            }
        }
    };
    folds.len() == results.len() && folds.iter().zip(results).all(is_right)
}
