//! Making strangers' text safe to show.

use std::fmt::Write;

/// Whether a character could move a terminal's cursor, change its state or reorder its text, or is a byte order mark.
pub fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{FEFF}')
}

/// At most `max_chars` characters of `bytes` on one line, with unprintable characters and
/// invalid UTF-8 written as escapes.
pub fn printable(bytes: impl AsRef<[u8]>, max_chars: usize) -> String {
    let bytes = bytes.as_ref();
    let items = bytes[..bytes.len().min(max_chars.saturating_mul(4).saturating_add(4))]
        .utf8_chunks()
        .flat_map(|chunk| chunk.valid().chars().map(Ok).chain(chunk.invalid().iter().map(Err)));
    let mut text = String::new();
    for (shown, item) in items.enumerate() {
        _ = match item {
            _ if shown == max_chars => return text + "…",
            Ok(c) if is_unprintable(c) => write!(text, "{}", c.escape_default()),
            Ok(c) => text.write_char(c),
            Err(byte) => write!(text, "\\x{byte:02x}"),
        };
    }
    text
}

/// Like [`printable`] for text of several lines, of which at most `max_lines` are kept.
pub fn printable_lines(text: &str, max_lines: usize, separator: &str) -> String {
    text.lines().take(max_lines).map(|line| printable(line, 500)).collect::<Vec<_>>().join(separator)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_caps() {
        assert_eq!(printable(b"a\x1b[2J\t\xff\xe4\xb8\xad\xc2\x9b", 20), "a\\u{1b}[2J\\t\\xff中\\u{9b}");
        assert_eq!(printable("中".repeat(9), 3), "中中中…");
        assert_eq!(printable("abc", 3), "abc");
    }
}
