//! Calendar dates, as people spell them.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use crate::{Bytes, Error, Text};

/// A calendar date. It is written as eight digits, such as `20160101`, which sort by time.
///
/// It is read from any spelling that can mean only one day: `20160101`, `2016-01-01`, `2016/1/1`,
/// `2016年1月1日`, `1 Jan 2016`, `Jan 1, 2016` or `01/Jan/2016`. A weekday, and a time after the date or before its year,
/// are ignored.
/// `01/02/2016` is refused, since either number may be the month.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Date {
    /// ASCII digits, the first in the lowest byte.
    digits: u64,
}

/// The month of a [`Date`]. It is written as six digits, such as `201601`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Month(Date);

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

impl Date {
    /// The date that these eight bytes spell, if they are digits and it exists.
    #[inline(always)]
    fn from_digits(text: u64) -> Option<Self> {
        const EACH: u64 = u64::MAX / 255;
        let values = text ^ (EACH * u64::from(b'0'));
        let all_digits = (values | values.wrapping_add(EACH * 0x76)) & (EACH * 0x80) == 0;
        let pairs = values.wrapping_mul(10).wrapping_add(values >> 8);
        let [.., month, _, day, _] = pairs.to_le_bytes();
        let days = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31].get(usize::from(month).wrapping_sub(1))?;
        #[cold]
        #[inline(never)]
        fn is_leap_day(pairs: u64) -> bool {
            let [century, _, year, _, month, _, day, _] = pairs.to_le_bytes();
            (month, day) == (2, 29) && (if year == 0 { century } else { year }) % 4 == 0
        }
        if !all_digits || day.wrapping_sub(1) >= *days && !is_leap_day(pairs) {
            return None;
        }
        Some(Self { digits: text })
    }

    /// Reads `20160101`, `2016-01-01` and `2016/01/01`, and `01/Jan/2016` as logs have it.
    #[inline(always)]
    pub(crate) fn parse_common(text: Bytes<'_>) -> Option<Self> {
        let both = u128::from_le_bytes(text.window());
        let (low, high) = (both as u64, (both >> 64) as u64);
        let byte = |at: u32| if at < 8 { (low >> (8 * at)) as u8 } else { (high >> (8 * at - 64)) as u8 };
        Self::from_digits(match text.len() {
            8 => low,
            len @ 10..
                if byte(4) == byte(7)
                    && matches!(byte(4), b'-' | b'/')
                    && (len == 10 || matches!(byte(10), b' ' | b'T')) =>
            {
                low & 0xFFFF_FFFF | (low >> 8) & 0xFFFF << 32 | high << 48
            }
            11 if byte(2) == b'/' && byte(6) == b'/' => {
                let month = u64::from(month_abbreviated((low >> 24) as u32 & 0xFF_FFFF | 0x20)?);
                low >> 56 | (high & 0xFF_FFFF) << 8 | (0x3030 | (month / 10) | (month % 10) << 8) << 32 | low << 48
            }
            _ => return None,
        })
    }

    /// Its month.
    #[inline(always)]
    pub fn month(self) -> Month {
        // The day becomes the first.
        Month(Self { digits: self.digits & 0xFFFF_FFFF_FFFF | 0x3130 << 48 })
    }

    /// Lends its first `len` digits.
    #[inline(always)]
    pub(crate) fn with_text<T>(self, len: usize, read: impl FnOnce(Text<'_>) -> T) -> T {
        let mut padded = [0; 32];
        padded[..8].copy_from_slice(&self.digits.to_le_bytes());
        read(Text::ascii(&padded, len))
    }
}

impl Month {
    /// Its first day.
    #[inline(always)]
    pub fn first_day(self) -> Date {
        self.0
    }
}

impl Ord for Date {
    fn cmp(&self, other: &Self) -> Ordering {
        self.digits.swap_bytes().cmp(&other.digits.swap_bytes())
    }
}

impl PartialOrd for Date {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.with_text(8, |text| f.pad(&text))
    }
}

impl fmt::Display for Month {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.with_text(6, |text| f.pad(&text))
    }
}

/// The number of the month whose name starts with these three small letters.
#[inline(always)]
fn month_abbreviated(letters: u32) -> Option<u8> {
    let start = |name: &str| u32::from_le_bytes([name.as_bytes()[0], name.as_bytes()[1], name.as_bytes()[2], 0]);
    MONTHS.iter().position(|name| start(name) == letters).map(|at| at as u8 + 1)
}

/// The runs of digits and of ASCII letters.
fn tokens(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        text = text.trim_start_matches(|c: char| !c.is_ascii_alphanumeric());
        let digits = text.bytes().next()?.is_ascii_digit();
        let len = text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() && byte.is_ascii_digit() == digits);
        let token;
        (token, text) = text.split_at(len.count());
        Some(token)
    })
}

/// The words of a date, without a time and what follows that, up to any year.
fn untimed(text: &str) -> impl Iterator<Item = &str> {
    let mut in_time = false;
    text.split_whitespace().filter(move |word| {
        let digits = word.bytes().take_while(u8::is_ascii_digit).count();
        in_time |= matches!(digits, 1 | 2) && word[digits..].starts_with(':');
        in_time &= !(digits == 4 && word.len() == 4);
        !in_time
    })
}

/// The number, from 1, of the one of `names` that `name` spells or abbreviates.
fn number_among(names: &[&str], name: &str) -> Option<u8> {
    let matches =
        |whole: &&str| name.len() >= 3 && whole.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name));
    names.iter().position(matches).map(|at| at as u8 + 1)
}

impl FromStr for Date {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let shown = &text[..text.floor_char_boundary(80)];
        let small = |token: &str| token.parse::<u8>().ok().filter(|_| token.len() <= 2);
        let is_ordinal = |token: &str| ["st", "nd", "rd", "th"].iter().any(|end| end.eq_ignore_ascii_case(token));
        let mut tokens = untimed(text)
            .flat_map(tokens)
            .filter(|token| !is_ordinal(token) && number_among(&WEEKDAYS, token).is_none());
        let [a, b, c] = [(); 3].map(|()| tokens.next().unwrap_or_default());
        let (year, month, day) = match (a.len(), number_among(&MONTHS, a), number_among(&MONTHS, b)) {
            (8, None, _) if b.is_empty() || b == "T" || text.contains(':') => (&a[..4], small(&a[4..6]), &a[6..]),
            (_, Some(month), _) => (c, Some(month), b),
            (4, _, month) => (a, month.or(small(b)), c),
            (_, _, Some(month)) => (c, Some(month), a),
            _ if small(a).and(small(b)).is_some() && !c.is_empty() => {
                crate::bail!(
                    "dates like \"{shown}\" are ambiguous between day and month; write the year first, in full, as in 2016-01-31"
                )
            }
            _ => (a, None, c),
        };
        if month.and(small(day)).and(small(year)).is_some() {
            crate::bail!("the year of \"{shown}\" is not clear; write it with four digits");
        }
        let digits = year.as_bytes().try_into().ok().zip(month).zip(small(day)).map(
            |(([a, b, c, d], month), day): (([u8; 4], _), _)| {
                u64::from_le_bytes([a, b, c, d, b'0' + month / 10, b'0' + month % 10, b'0' + day / 10, b'0' + day % 10])
            },
        );
        digits.and_then(Self::from_digits).ok_or_else(|| format!("\"{shown}\" is not a date such as 2016-01-31").into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<String, String> {
        Text::from(text).date().map(|date| date.unwrap().to_string()).map_err(|error| error.to_string())
    }

    #[test]
    fn every_clear_spelling_gives_the_day() {
        let spellings = "20160209|2016-02-09|2016/2/9| 2016.02.09 |2016-02-09T10:00:00Z|2016/2/9 0:00|2016年2月9日|\
                         9 Feb 2016|February 9th, 2016|09/Feb/2016|09-FEB-2016|20160209 10:00|\
                         Tuesday, February 9, 2016|Tue, 09 Feb 2016 10:00:00 GMT|\
                         Tue Feb  9 10:00:00 UTC 2016|Tue Feb 09 10:00:00 +0000 2016|9TH FEB 2016|09FEB2016:10:00:00";
        for text in spellings.split('|') {
            assert_eq!(read(text).as_deref(), Ok("20160209"), "{text}");
        }
    }

    #[test]
    fn other_text_is_refused_with_its_cause() {
        assert!(read("01/02/2016").unwrap_err().contains("ambiguous"));
        for text in ["9-Feb-16", "Feb 9, 16"] {
            assert!(read(text).unwrap_err().contains("four digits"), "{text}");
        }
        for text in ["20161301", "2016-02-30", "42370", "2016-01", "2016-01 10:00", "today", "2016010a", "20160101.5"] {
            assert!(read(text).unwrap_err().contains("is not a date"), "{text}");
        }
    }

    #[test]
    fn the_fast_reader_knows_the_calendar() {
        for (year, month, day) in
            [1900, 2000, 2015, 2016].into_iter().flat_map(|y| (0..1400).map(move |n| (y, n / 100, n % 100)))
        {
            let february = if year % 400 == 0 || year % 4 == 0 && year % 100 != 0 { 29 } else { 28 };
            let days = [0, 31, february, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31, 0][month];
            let text = format!("{year}-{month:02}-{day:02}");
            let fast = Date::parse_common(text.as_bytes().into());
            assert_eq!(fast.is_some(), (1..=days).contains(&day), "{text}");
            assert_eq!(fast, text.parse().ok());
        }
    }

    #[test]
    fn the_fast_reader_agrees_with_the_general_one_after_any_change_of_a_byte() {
        for text in ["20160229", "2016-02-29", "2016/12/31 10:00", "09/Feb/2016"] {
            for (at, byte) in (0..text.len()).flat_map(|at| (0..128).map(move |byte| (at, byte))) {
                let mut block = format!("{text}1234567890123456").into_bytes();
                block[at] = byte;
                let changed = str::from_utf8(&block[..text.len()]).unwrap();
                let fast = Date::parse_common(Bytes::within(&block, 0..text.len()));
                assert!(fast.is_some() || changed != text);
                assert!(fast.is_none() || fast == changed.parse().ok(), "{changed:?}");
            }
        }
    }
}
