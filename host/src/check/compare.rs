//! Telling the rounding of floats from real differences, in rows of the text format.

use std::collections::BTreeSet;

use crate::plan::{Field, Kind};

/// How far apart two results are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gap {
    None,
    Rounding,
    Real,
}

fn rows(text: &[u8]) -> impl Iterator<Item = impl Iterator<Item = &[u8]>> {
    text.split_inclusive(|&byte| byte == b'\n').map(|row| row[..row.len() - 1].split(|&byte| byte == b'\t'))
}

/// The distinct keys of some pairs.
pub fn keys(pairs: &[u8], key_fields: usize) -> BTreeSet<Vec<Vec<u8>>> {
    rows(pairs).map(|row| row.take(key_fields).map(<[u8]>::to_vec).collect()).collect()
}

fn number(text: &[u8]) -> Option<f64> {
    str::from_utf8(text).ok()?.parse().ok().filter(|number: &f64| number.is_finite())
}

/// How much the order of additions can change a float.
pub struct Tolerance {
    relative: f64,
    /// For a sum whose terms cancel, and which is therefore small next to their errors.
    absolute: f64,
}

impl Tolerance {
    /// That of a job which maps to these pairs.
    pub fn of(pairs: &[u8], fields: &[Field]) -> Self {
        let floats = rows(pairs).flat_map(|row| row.zip(fields)).filter(|(_, field)| field.kind == Kind::Float);
        let magnitude: f64 =
            floats.filter_map(|(text, _)| number(text)).map(|number| number.abs() * f64::EPSILON).sum();
        // Each addition can lose half a unit. The floor leaves room for what a reducer then makes of that.
        Self { relative: (rows(pairs).count() as f64 * f64::EPSILON).max(1e-11), absolute: 4.0 * magnitude }
    }

    /// The gap between two results that are not the same.
    pub fn gap(&self, left: &[u8], right: &[u8]) -> Gap {
        let in_number = |byte: &u8| byte.is_ascii_digit() || b".eE+-".contains(byte);
        let tokens = |text| <[u8]>::chunk_by(text, move |a, b| in_number(a) == in_number(b));
        let is_whole = |token: &[u8]| !token.iter().any(|byte| b".eE".contains(byte));
        let are_close = |(left, right): (&[u8], &[u8])| match number(left).zip(number(right)) {
            _ if left == right => true,
            Some((a, b)) if !(is_whole(left) && is_whole(right)) => {
                (a - b).abs() <= self.absolute.max(self.relative * a.abs().max(b.abs()))
            }
            _ => false,
        };
        let same_shape = tokens(left).count() == tokens(right).count();
        if same_shape && tokens(left).zip(tokens(right)).all(are_close) { Gap::Rounding } else { Gap::Real }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_digits_of_floats_are_rounding() {
        let tolerance = Tolerance::of(b"a\t0.1\na\t0.2\na\t-0.3\n", &[Kind::Text, Kind::Float].map(Field::new));
        let gap = |left: &str, right: &str| tolerance.gap(left.as_bytes(), right.as_bytes());
        assert_eq!(gap("a\t0.6\n", "a\t0.6000000000000001\n"), Gap::Rounding);
        assert_eq!(gap("a\t5.551115123125783E-17\n", "a\t2.7755575615628914E-17\n"), Gap::Rounding);
        assert_eq!(gap("sum=1\n", "sum=0.9999999999999999\n"), Gap::Rounding);
        assert_eq!(gap("a\t0.6\n", "a\t0.6000001\n"), Gap::Real);
        assert_eq!(gap("a\t1700000000.5\n", "a\t1700000000.75\n"), Gap::Real);
        assert_eq!(gap("a\t9007199254740991\n", "a\t9007199254740990\n"), Gap::Real);
        assert_eq!(gap("a\t0.6\n", "b\t0.6\n"), Gap::Real);
        assert_eq!(gap("a\t0.6\n", "a\t0.6\nb\t1\n"), Gap::Real);
    }
}
