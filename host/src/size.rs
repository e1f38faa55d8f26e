//! Sizes as users type them.

use std::fmt;
use std::str::FromStr;

/// A number of bytes, written like `64M` or `1.5G`, where K is 1024.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size(pub u64);

const UNITS: [&str; 5] = ["", "K", "M", "G", "T"];

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let upper = text.trim().to_ascii_uppercase();
        let (number, unit) = upper.split_at(upper.find(|c: char| c.is_alphabetic()).unwrap_or(upper.len()));
        let unit = unit.strip_suffix("IB").or(unit.strip_suffix('B')).unwrap_or(unit);
        match (number.trim().parse::<f64>(), UNITS.iter().position(|known| *known == unit)) {
            (Ok(number @ 0.0..), Some(power)) => Ok(Self((number * 1024_f64.powi(power as i32)) as u64)),
            _ => Err("expected a size such as 4096, 64K, 512M or 1.5G".into()),
        }
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.0.max(1).ilog2() as usize / 10).min(UNITS.len() - 1) {
            0 if self.0 == 1 => f.write_str("1 byte"),
            0 => write!(f, "{} bytes", self.0),
            power => {
                write!(f, "{}{}", (self.0 as f64 / 1024_f64.powi(power as i32) * 10.0).round() / 10.0, UNITS[power])
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_read_and_print() {
        for (text, bytes) in [("5", 5), ("64k", 64 << 10), ("64MB", 64 << 20), ("1.5 GiB", 3 << 29)] {
            assert_eq!(text.parse(), Ok(Size(bytes)));
        }
        assert!(["", "M", "-1", "3X", "inf"].iter().all(|text| text.parse::<Size>().is_err()));
        assert_eq!([5, 64 << 20, 3 << 29].map(|bytes| Size(bytes).to_string()), ["5 bytes", "64M", "1.5G"]);
    }
}
