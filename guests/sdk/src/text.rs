//! Text with vectorised helpers.

use std::fmt;
use std::ops::{Deref, Range};

use mrhost_wire::scan::{Digit, Letter, NotSpace};
use mrhost_wire::{ColumnRef, Kind, is_missing};

use crate::{Bytes, Date, Decimal, Result, host};

/// A `&str` that knows the block around it, which makes the methods here several times faster
/// than `str`'s own. It also has those.
///
/// Its bytes are always UTF-8: they come from a `str` or from a text column, which the host has
/// checked, and are cut only between characters.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Text<'a>(Bytes<'a>);

/// Another separator could cut text inside a character.
mod sealed {
    pub trait Sealed {}

    impl Sealed for u8 {}
    impl<const N: usize> Sealed for [u8; N] {}
}

/// One ASCII byte, such as `b','`, or any of several, such as `*b",;"`.
pub trait Separator: mrhost_wire::scan::Class + sealed::Sealed {
    #[doc(hidden)]
    fn all_ascii(self) -> bool;

    #[doc(hidden)]
    #[inline(always)]
    fn checked(self) -> Self {
        assert!(self.all_ascii(), "a separator must be ASCII");
        self
    }
}

impl Separator for u8 {
    #[inline(always)]
    fn all_ascii(self) -> bool {
        self < 0x80
    }
}

impl<const N: usize> Separator for [u8; N] {
    #[inline(always)]
    fn all_ascii(self) -> bool {
        self.iter().all(u8::is_ascii)
    }
}

impl<'a> Text<'a> {
    #[inline(always)]
    pub(crate) fn in_column(column: &ColumnRef<'a>, row: usize) -> Self {
        Self::at(column, column.cells[row])
    }

    #[inline(always)]
    pub(crate) fn at(column: &ColumnRef<'a>, cell: [u8; 8]) -> Self {
        assert!(column.kind == Kind::Text, "that column is not text");
        Self(column.resolve(cell))
    }

    /// The first `len` of some ASCII bytes.
    #[inline(always)]
    pub(crate) fn ascii(bytes: &'a [u8; 32], len: usize) -> Self {
        debug_assert!(bytes.is_ascii());
        Self(Bytes::within(bytes, 0..len))
    }

    /// The text itself.
    #[inline(always)]
    pub fn as_str(self) -> &'a str {
        // SAFETY: the bytes are UTF-8, as the type's documentation explains.
        unsafe { str::from_utf8_unchecked(self.0.get()) }
    }

    /// Its bytes.
    #[inline(always)]
    pub fn as_bytes(self) -> Bytes<'a> {
        self.0
    }

    /// The text in a range of bytes, which must lie between characters.
    #[inline(always)]
    pub fn part(self, range: Range<usize>) -> Self {
        let len = self.as_str()[range.clone()].len();
        Self(self.0.skip(range.start).take(len))
    }

    /// The words between ASCII white space.
    #[inline(always)]
    pub fn words(self) -> impl Iterator<Item = Self> {
        self.0.runs(NotSpace).map(Self)
    }

    /// The runs of A to Z and a to z.
    #[inline(always)]
    pub fn letters(self) -> impl Iterator<Item = Self> {
        self.0.runs(Letter).map(Self)
    }

    /// What comes before and after the first `separator`.
    #[inline(always)]
    pub fn cut(self, separator: impl Separator) -> Option<(Self, Self)> {
        self.0.cut(separator.checked()).map(|(before, after)| (Self(before), Self(after)))
    }

    /// What comes before and after the last `separator`.
    #[inline(always)]
    pub fn cut_last(self, separator: impl Separator) -> Option<(Self, Self)> {
        self.0.cut_last(separator.checked()).map(|(before, after)| (Self(before), Self(after)))
    }

    /// The fields between separators, empty ones included.
    #[inline(always)]
    pub fn fields(self, separator: impl Separator) -> impl Iterator<Item = Self> {
        let mut rest = Some(self);
        std::iter::from_fn(move || {
            let text = rest?;
            let (field, after) = text.cut(separator).unzip();
            rest = after;
            Some(field.unwrap_or(text))
        })
    }

    /// A field by its number, counted from 0.
    #[inline(always)]
    pub fn field(self, separator: impl Separator, number: usize) -> Option<Self> {
        self.fields(separator).nth(number)
    }

    /// The text up to the first `separator`, or all of it.
    #[inline(always)]
    pub fn first_field(self, separator: impl Separator) -> Self {
        self.cut(separator).map_or(self, |(first, _)| first)
    }

    /// The text after the last `separator`, or all of it.
    #[inline(always)]
    pub fn last_field(self, separator: impl Separator) -> Self {
        self.cut_last(separator).map_or(self, |(_, last)| last)
    }

    /// Without ASCII white space at either end.
    #[inline(always)]
    pub fn trimmed(self) -> Self {
        Self(self.0.trimmed())
    }

    /// Without the double quotes around it, if it has them.
    pub fn unquoted(self) -> Self {
        if let [b'"', inner @ .., b'"'] = self.0.get() { Self(self.0.skip(1).take(inner.len())) } else { self }
    }

    /// Whether it holds nothing but ASCII white space.
    #[inline]
    pub fn is_blank(self) -> bool {
        self.trimmed().0.is_empty()
    }

    /// Whether it holds an ASCII digit.
    #[inline(always)]
    pub fn has_digit(self) -> bool {
        self.0.position(Digit).is_some()
    }

    /// The text as a number, or none for a missing value such as `N/A`, which is counted.
    #[inline(always)]
    pub fn number(self) -> Result<Option<Decimal>> {
        self.number_unless(|_| false)
    }

    #[inline(always)]
    pub(crate) fn number_unless(self, ignored: fn(Self) -> bool) -> Result<Option<Decimal>> {
        match Decimal::parse_short(self.0, b'.') {
            Some((coefficient, exponent)) => Ok(Some(Decimal::small(coefficient, exponent))),
            None => in_registers(unusual_number(self.as_str(), ignored)),
        }
    }

    /// The text as a date, or none for a missing value, which is counted. See [`Date`].
    #[inline(always)]
    pub fn date(self) -> Result<Option<Date>> {
        match Date::parse_common(self.0) {
            Some(date) => Ok(Some(date)),
            None => in_registers(unusual_date(self.as_str())),
        }
    }
}

/// Copies the result of a call. Returned as it is, its place in memory would be the common path's too.
#[inline(always)]
fn in_registers<T: Copy>(result: Result<Option<T>>) -> Result<Option<T>> {
    if let Some(value) = result? { Ok(Some(value)) } else { Ok(None) }
}

#[cold]
fn unusual_date(text: &str) -> Result<Option<Date>> {
    if is_missing(text.as_bytes()) {
        host::note_missing();
        return Ok(None);
    }
    text.parse().map(Some)
}

#[cold]
fn unusual_number<'a>(text: &'a str, ignored: fn(Text<'a>) -> bool) -> Result<Option<Decimal>> {
    match text.parse() {
        Ok(number) => return Ok(Some(number)),
        Err(_) if ignored(text.into()) => {}
        Err(_) if is_missing(text.as_bytes()) => host::note_missing(),
        Err(why) => {
            let shown = text.trim_ascii();
            let hint = match shown.contains(',') {
                true if shown.contains(char::is_alphabetic) => " (`stats` reads a column of CSV)",
                true => " (write a decimal point, and no thousands separators)",
                false => "",
            };
            return Err(format!("\"{}\" {why}{hint}", &shown[..shown.floor_char_boundary(80)]).into());
        }
    }
    Ok(None)
}

impl<'a> From<&'a str> for Text<'a> {
    #[inline(always)]
    fn from(text: &'a str) -> Self {
        Self(text.as_bytes().into())
    }
}

impl<'a> TryFrom<Bytes<'a>> for Text<'a> {
    type Error = std::str::Utf8Error;

    #[inline]
    fn try_from(bytes: Bytes<'a>) -> Result<Self, Self::Error> {
        str::from_utf8(&bytes).map(|_| Self(bytes))
    }
}

impl Deref for Text<'_> {
    type Target = str;

    #[inline(always)]
    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl PartialEq<&str> for Text<'_> {
    #[inline]
    fn eq(&self, other: &&str) -> bool {
        self.as_str() == *other
    }
}

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

impl fmt::Debug for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_keep_empty_ones() {
        let text = Text::from("a,,é;");
        assert_eq!(text.fields(*b",;").collect::<Vec<_>>(), ["a", "", "é", ""]);
        assert_eq!(text.field(b',', 2).unwrap(), "é;");
        assert_eq!(text.field(b',', 3), None);
        assert_eq!((text.first_field(b'\t'), text.last_field(b',')), (text, "é;".into()));
    }

    #[test]
    fn numbers_are_exact_missing_or_refused() {
        assert_eq!(Text::from(" 2.50 ").number().unwrap(), Some(Decimal::new(25, -1)));
        assert_eq!(Text::from("n/a").number().unwrap(), None);
        assert!(Text::from("1,5").number().unwrap_err().to_string().contains("decimal point"));
    }
}
