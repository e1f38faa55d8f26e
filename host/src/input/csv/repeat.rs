//! Knowing a header when it comes again, as it does in files that were joined into one.

use mrhost_wire::Bytes;

use super::Layout;

/// The bits of a word that do not change with the case of its letters.
const CASELESS: u64 = u64::from_le_bytes([!0x20; 8]);

fn is_wrapping(byte: u8, padding_too: bool) -> bool {
    byte == b'"' || padding_too && byte.is_ascii_whitespace()
}

/// Whether a row is the header, in any ASCII case and quotes, and with any padding if that is allowed.
/// It cuts both at every separator, since a byte order mark may have hidden a quote from the tokens.
pub fn is_header(row: &[u8], layout: &Layout, padding_allowed: bool) -> bool {
    let [row, header] = [row, &layout.header].map(|text| {
        text.split(|&byte| byte == layout.separator).map(move |name| {
            let wrapping = |byte: &&u8| is_wrapping(**byte, padding_allowed);
            let name = &name[name.iter().take_while(wrapping).count()..];
            Caseless(&name[..name.len() - name.iter().rev().take_while(wrapping).count()])
        })
    });
    !layout.header.is_empty() && row.eq(header)
}

struct Caseless<'a>(&'a [u8]);

impl PartialEq for Caseless<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0.eq_ignore_ascii_case(other.0)
    }
}

/// The header's first word, which tells most rows from it at a glance.
pub struct FirstWord {
    head: u64,
    /// The bits of a row's head that must be the same.
    compared: u64,
    len: usize,
    separator: u8,
}

impl FirstWord {
    pub fn of(layout: &Layout) -> Self {
        let mut own = Self { head: 0, compared: 0, len: 0, separator: layout.separator };
        let name = &layout.header[layout.header.iter().take_while(|&&byte| is_wrapping(byte, true)).count()..];
        own.len = name.iter().take_while(|&&byte| !own.ends_word(byte)).count();
        own.head = Bytes::from(&name[..own.len]).head() as u64;
        // After a quote, a head has only seven bytes left.
        own.compared = !(u64::MAX << (8 * own.len.clamp(1, 7))) & CASELESS;
        own
    }

    #[inline(always)]
    fn ends_word(&self, byte: u8) -> bool {
        byte <= b'"' || byte == self.separator
    }

    /// Whether the row at `start` begins, after any quote, with this word or with none.
    #[inline(always)]
    pub fn or_none_begins(&self, text: &[u8], start: usize) -> bool {
        let head = u64::from_le_bytes(Bytes::within(text, start..start).window());
        let quoted = head as u8 == b'"';
        let head = if quoted { head >> 8 } else { head };
        let is_whole = || text.get(start + usize::from(quoted) + self.len).is_some_and(|&byte| self.ends_word(byte));
        self.ends_word(head as u8) || (head ^ self.head) & self.compared == 0 && is_whole()
    }
}
