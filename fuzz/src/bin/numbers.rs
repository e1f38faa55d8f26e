//! Reading, printing, comparing and adding numbers, against arithmetic on big integers.

#![no_main]

use mrhost_wire::{Bytes, Decimal, NumberError};
use num_bigint::BigInt;

/// Every number in range is a whole multiple of ten to the minus this.
const PLACES: i64 = 400;

fn scaled(coefficient: BigInt, exponent: i64) -> BigInt {
    coefficient * BigInt::from(10).pow((exponent + PLACES).try_into().unwrap())
}

fn exact(number: Decimal) -> BigInt {
    scaled(number.coefficient().into(), number.exponent().into())
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}

fn plain_reader(text: &[u8], point: char) -> Result<BigInt, NumberError> {
    let text = str::from_utf8(text.trim_ascii()).map_err(|_| NumberError::Malformed)?;
    let (mantissa, exponent) = unsigned(text).split_once(['e', 'E']).unwrap_or((unsigned(text), "0"));
    let (whole, fraction) = mantissa.split_once(point).unwrap_or((mantissa, ""));
    let all = [whole, fraction].concat();
    if !is_digits(&all) || !is_digits(unsigned(exponent)) {
        return Err(NumberError::Malformed);
    }
    let digits = all.trim_matches('0');
    if digits.is_empty() {
        return Ok(BigInt::ZERO);
    } else if digits.len() > 38 {
        return Err(NumberError::TooPrecise);
    }
    let zeros = all.len() - all.trim_end_matches('0').len();
    let exponent = exponent.parse::<i32>().map_err(|_| NumberError::OutOfRange)?;
    let exponent = i64::from(exponent) + zeros as i64 - fraction.len() as i64;
    let magnitude = (-PLACES..PLACES).contains(&exponent).then(|| scaled(digits.parse().unwrap(), exponent));
    let range = scaled(1.into(), -324)..=scaled(17_976_931_348_623_157_u64.into(), 292);
    let magnitude = magnitude.filter(|magnitude| range.contains(magnitude)).ok_or(NumberError::OutOfRange)?;
    Ok(if text.starts_with('-') { -magnitude } else { magnitude })
}

fn check(text: Bytes<'_>, point: u8) -> Option<Decimal> {
    let number = Decimal::parse(text, point);
    assert_eq!(number.map(exact), plain_reader(&text, point.into()), "{text:?}");
    let (number, printed) = (number.ok()?, number.ok()?.to_string());
    assert_eq!(plain_reader(printed.as_bytes(), '.'), Ok(exact(number)), "{text:?}");
    assert!(!(printed.contains('.') && printed.ends_with('0')) && printed != "-0", "{text:?}");
    assert_eq!(printed.parse(), Ok(number.to_f64()), "{text:?}");
    assert_eq!(number.to_i64(), printed.parse().ok(), "{text:?}");
    Some(number)
}

// The fields lie side by side, as in a block, since the vector reader loads the bytes before each.
libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let (mut start, mut numbers) = (0, Vec::new());
    for field in data.split(|&byte| byte == b'|').take(4) {
        let text = Bytes::within(data, start..start + field.len());
        numbers.extend(check(text, b'.').or(check(text, b',')));
        start += field.len() + 1;
    }
    for &[left, right] in numbers.array_windows() {
        assert_eq!(left.cmp(&right), exact(left).cmp(&exact(right)));
        assert!(left.checked_add(right).is_none_or(|sum| exact(sum) == exact(left) + exact(right)));
        assert!(left.checked_sub(right).is_none_or(|rest| exact(rest) == exact(left) - exact(right)));
    }
});
