//! Doubles as Hadoop prints them.

/// Appends the fewest digits that read back as `value`: plain from 0.001 up to ten million, and
/// otherwise like `1.0E-4`.
#[inline]
pub fn write_double(value: f64, out: &mut Vec<u8>) {
    if (1e-3..1e7).contains(&value.abs()) || value == 0.0 {
        out.extend_from_slice(zmij::Buffer::new().format_finite(value).as_bytes());
    } else {
        write_scientific(value, out);
    }
}

fn write_scientific(value: f64, out: &mut Vec<u8>) {
    if !value.is_finite() {
        return out.extend_from_slice(if value.is_nan() { b"NaN" } else { &b"-Infinity"[usize::from(value > 0.0)..] });
    }
    let mut buffer = zmij::Buffer::new();
    let text = buffer.format_finite(value.abs());
    let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
    let digits = || mantissa.bytes().filter(u8::is_ascii_digit);
    let zeros = digits().take_while(|&digit| digit == b'0').count();
    let len = digits().count() - zeros - digits().rev().take_while(|&digit| digit == b'0').count();
    let exponent = exponent.parse::<isize>().unwrap_or(0) + mantissa.find('.').unwrap_or(mantissa.len()) as isize
        - 1
        - zeros as isize;
    if len == 1 && value.is_subnormal() {
        // Two digits are always shown, and here the second can bring it nearer.
        return out.extend_from_slice(format!("{value:.1E}").as_bytes());
    }
    let mut digits = digits().skip(zeros).take(len);
    out.extend(
        (value < 0.0)
            .then_some(b'-')
            .into_iter()
            .chain(digits.next())
            .chain([b'.'])
            .chain(digits)
            .chain((len == 1).then_some(b'0')),
    );
    out.push(b'E');
    out.extend_from_slice(itoa::Buffer::new().format(exponent).as_bytes());
}
