//! Reading numbers from text.

use std::fmt;

use bytemuck::cast;
use wide::{i16x8, u8x16, u16x8};

use crate::bytes::{LANES, chunk_at};
use crate::scan::between;
use crate::{Bytes, Decimal};

const MAX_DIGITS: i64 = 38;

/// Why text is not a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NumberError {
    /// It does not have a number's form.
    Malformed,
    /// It has more than 38 significant digits.
    TooPrecise,
    /// It is larger than the largest double, or nearer to zero than the smallest.
    OutOfRange,
}

impl fmt::Display for NumberError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Malformed => "is not a number",
            Self::TooPrecise => "has more than 38 significant digits",
            Self::OutOfRange => "is outside the range of numbers, 1e-324 to 1.79e308",
        })
    }
}

impl std::error::Error for NumberError {}

/// Whether a field stands for a missing value: empty, `N/A`, `NA`, `null` or `-`, in any case.
pub fn is_missing(field: &[u8]) -> bool {
    let field = field.trim_ascii();
    ["", "n/a", "na", "null", "-"].iter().any(|word| field.eq_ignore_ascii_case(word.as_bytes()))
}

impl Decimal {
    /// Reads an optional sign, digits with an optional `point`, and an optional exponent, with
    /// any white space around them.
    #[inline(always)]
    pub fn parse(text: Bytes<'_>, point: u8) -> Result<Self, NumberError> {
        match Self::parse_short(text, point) {
            Some((coefficient, exponent)) => Ok(Self::small(coefficient, exponent)),
            // Taking it apart keeps the common case out of the memory that the call writes to.
            None => Self::parse_any(text.get(), point).map(|number| Self::new(number.coefficient(), number.exponent())),
        }
    }

    /// The coefficient and exponent of the common form alone: up to 16 bytes, of an optional
    /// minus, digits and a point. It loads the 16 bytes that end where the text ends, so each digit
    /// lands in the lane of its weight whatever the length.
    #[inline(always)]
    pub fn parse_short(text: Bytes<'_>, point: u8) -> Option<(i64, i32)> {
        let lanes = |bytes: &[u8]| bytes.first_chunk().map(|lanes| u8x16::from_array(*lanes));
        let last = |count: usize| lanes(&LANES[count..]);
        let window: &[u8; 17] = chunk_at(text.buffer, text.end.wrapping_sub(17))?;
        let len = text.len();
        if !(1..=16).contains(&len) {
            return None;
        }
        // A minus becomes a leading zero, so the digits need not wait to hear of it.
        let values = |bytes: u8x16| bytes.saturating_sub(u8x16::splat(b'0'));
        let (bytes, negative) = (lanes(&window[1..])?, window[17 - len] == b'-');
        let mut digits = values(bytes) & last(len)?;
        let unsigned_len = len - usize::from(negative);
        let others = !between(bytes, b'0', b'9').to_bitmask() & (0xFFFF_0000 >> unsigned_len) & 0xFFFF;
        let mut places = 0;
        if others != 0 || unsigned_len == 0 {
            let at = others.trailing_zeros() as usize & 15;
            if others & others.wrapping_sub(1) != 0 || window[at + 1] != point || unsigned_len <= 1 {
                return None;
            }
            places = 15 - at;
            let (fraction, whole) = (last(places)?, values(lanes(window)?) & last(len - 1)?);
            digits = (digits & fraction) | (whole & !fraction);
        }
        let pairs = (cast::<_, u16x8>(digits) * u16x8::splat(10 << 8 | 1)) >> 8_u32;
        let fours = cast::<_, i16x8>(pairs).dot(i16x8::from_array([100, 1, 100, 1, 100, 1, 100, 1]));
        let fours = i16x8::from_i32x8_saturate(cast([fours; 2]));
        let [eights, _] = cast::<_, [u64; 2]>(fours.dot(i16x8::from_array([10_000, 1, 10_000, 1, 0, 0, 0, 0])));
        let magnitude = ((eights & 0xFFFF_FFFF) * 100_000_000 + (eights >> 32)) as i64;
        let sign = -i64::from(negative);
        Some(((magnitude ^ sign) - sign, -(places as i32)))
    }

    #[inline(never)]
    pub(crate) fn parse_any(text: &[u8], point: u8) -> Result<Self, NumberError> {
        let (negative, text) = signed(text.trim_ascii());
        let (whole, rest) = leading_digits(text);
        let (fraction, rest) = match rest {
            [mark, rest @ ..] if *mark == point => leading_digits(rest),
            _ => (&[][..], rest),
        };
        let mut exponent = match rest {
            _ if whole.is_empty() && fraction.is_empty() => return Err(NumberError::Malformed),
            [] => 0,
            [b'e' | b'E', rest @ ..] => read_exponent(rest)?,
            _ => return Err(NumberError::Malformed),
        };
        let (mut whole, mut fraction) = (whole, fraction);
        if whole.len() + fraction.len() > 18 {
            // Zeros at either end are not significant.
            fraction = without_trailing_zeros(fraction);
            if fraction.is_empty() {
                exponent += (whole.len() - without_trailing_zeros(whole).len()) as i64;
                whole = without_trailing_zeros(whole);
            }
        }
        exponent -= fraction.len() as i64;
        whole = without_leading_zeros(whole);
        if whole.is_empty() {
            fraction = without_leading_zeros(fraction);
        }
        let digits = (whole.len() + fraction.len()) as i64;
        if digits == 0 {
            return Ok(Self::default());
        } else if digits > MAX_DIGITS {
            return Err(NumberError::TooPrecise);
        }
        let all = whole.iter().chain(fraction).map(|digit| digit - b'0');
        let magnitude = if digits <= 19 {
            all.fold(0_u64, |sum, digit| sum * 10 + u64::from(digit)).into()
        } else {
            all.fold(0_i128, |sum, digit| sum * 10 + i128::from(digit))
        };
        // The first 17 digits of the largest double, which is what programs print for it.
        let largest = Self::new(17_976_931_348_623_157, 292);
        match exponent + digits - 1 {
            -324..308 => {}
            308 if Self::new(magnitude, exponent as i32) <= largest => {}
            _ => return Err(NumberError::OutOfRange),
        }
        Ok(Self::new(if negative { -magnitude } else { magnitude }, exponent as i32))
    }
}

impl std::str::FromStr for Decimal {
    type Err = NumberError;

    fn from_str(text: &str) -> Result<Self, NumberError> {
        Self::parse_any(text.as_bytes(), b'.')
    }
}

fn signed(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [sign @ (b'-' | b'+'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    }
}

fn leading_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count())
}

fn without_leading_zeros(digits: &[u8]) -> &[u8] {
    &digits[digits.iter().take_while(|&&digit| digit == b'0').count()..]
}

fn without_trailing_zeros(digits: &[u8]) -> &[u8] {
    &digits[..digits.len() - digits.iter().rev().take_while(|&&digit| digit == b'0').count()]
}

fn read_exponent(text: &[u8]) -> Result<i64, NumberError> {
    let (negative, text) = signed(text);
    let (digits @ [_, ..], []) = leading_digits(text) else {
        return Err(NumberError::Malformed);
    };
    let value = digits.iter().fold(0, |sum: i64, digit| (sum * 10 + i64::from(digit - b'0')).min(1 << 40));
    Ok(if negative { -value } else { value })
}
