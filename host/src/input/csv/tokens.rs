//! Finding the separators and line ends that lie outside quotes.

use mrhost_wire::Bytes;

use crate::input::marks::{LineEnds, Positions, Vectors, with_vectors};

/// Follows quotes through one chunk after another. A quote opens a field only at its start.
#[derive(Clone, Copy)]
struct Quotes {
    /// All ones if the last chunk ended inside quotes.
    inside: u64,
    /// 1 if a quote may open right after the last chunk.
    may_open: u64,
    /// 1 if the last chunk ended with a closing quote.
    closed: u64,
}

impl Quotes {
    fn at_line_start(inside: bool) -> Self {
        Self { inside: if inside { u64::MAX } else { 0 }, may_open: 1, closed: 0 }
    }

    /// The places inside quotes, and those where text follows a closing quote. A doubled quote
    /// closes and opens again.
    #[inline(always)]
    fn next(&mut self, mut quotes: u64, delimiters: u64) -> (u64, u64) {
        loop {
            let inside =
                [1, 2, 4, 8, 16, 32].iter().fold(quotes, |parity, shift| parity ^ parity << shift) ^ self.inside;
            let (marks, closing) = (delimiters | quotes, quotes & !inside);
            let stray = quotes & inside & !(marks << 1 | self.may_open);
            if stray == 0 {
                let malformed = (closing << 1 | self.closed) & !marks;
                *self = Self { inside: (inside as i64 >> 63) as u64, may_open: marks >> 63, closed: closing >> 63 };
                return (inside, malformed);
            }
            quotes ^= stray & stray.wrapping_neg();
        }
    }
}

/// Whether whole lines end inside quotes, given whether they start so.
pub fn ends_inside_quotes(lines: &[u8], separator: u8, inside: bool) -> bool {
    if memchr::memchr(b'"', lines).is_none() {
        return inside;
    }
    with_vectors(
        #[inline(always)]
        |vectors| {
            let mut quotes = Quotes::at_line_start(inside);
            vectors.for_each_chunk(
                lines,
                0,
                #[inline(always)]
                |chunk| {
                    quotes.next(chunk.find(b'"'), chunk.find(separator) | chunk.find(b'\n') | chunk.find(b'\r'));
                },
            );
            quotes.inside != 0
        },
    )
}

/// Where the fields of some rows end.
#[derive(Default)]
pub struct Tokens {
    /// Each separator and the first byte of each line end, outside quotes.
    pub ends: Positions,
    /// How many of those are line ends.
    pub rows: usize,
    pub quoted_breaks: usize,
    /// Where text follows a closing quote.
    pub malformed: Positions,
    pub has_quotes: bool,
    /// Whether the lines so far end inside quotes.
    pub inside: bool,
}

#[inline(always)]
fn tokenize(vectors: Vectors, lines: &[u8], base: usize, separator: u8, tokens: &mut Tokens) {
    let (mut line_ends, mut rows) = (LineEnds::default(), 0);
    if !tokens.inside && memchr::memchr(b'"', lines).is_none() {
        vectors.for_each_chunk(
            lines,
            base,
            #[inline(always)]
            |chunk| {
                let ends = line_ends.next(chunk).0;
                rows += ends.count_ones() as usize;
                tokens.ends.push(chunk, ends | chunk.find(separator));
            },
        );
    } else {
        let mut quotes = Quotes::at_line_start(tokens.inside);
        vectors.for_each_chunk(
            lines,
            base,
            #[inline(always)]
            |chunk| {
                let ((ends, breaks), separators) = (line_ends.next(chunk), chunk.find(separator));
                let (inside, malformed) = quotes.next(chunk.find(b'"'), breaks | separators);
                rows += (ends & !inside).count_ones() as usize;
                tokens.quoted_breaks += (ends & inside).count_ones() as usize;
                tokens.ends.push(chunk, (ends | separators) & !inside);
                if malformed != 0 {
                    tokens.malformed.push(chunk, malformed);
                }
            },
        );
        (tokens.has_quotes, tokens.inside) = (true, quotes.inside != 0);
    }
    tokens.rows += rows;
}

impl Tokens {
    /// Takes the whole lines of `text` from `from` on; from 0 it starts afresh. Says whether they
    /// end a row.
    pub fn extend(&mut self, text: &[u8], from: usize, separator: u8) -> bool {
        if from == 0 {
            self.ends.clear();
            self.malformed.clear();
            (self.rows, self.quoted_breaks, self.has_quotes, self.inside) = (0, 0, false, false);
        }
        with_vectors(
            #[inline(always)]
            |vectors| tokenize(vectors, &text[from..], from, separator, self),
        );
        !self.inside
    }
}

/// What lies between a field's quotes, if it has them.
#[inline(always)]
pub fn between_quotes(field: Bytes<'_>) -> Option<Bytes<'_>> {
    (field.first() == Some(&b'"')).then(|| field.skip(1).take(field.len().saturating_sub(2)))
}

/// What lies between the quotes of a field whose opening quote the tokens missed, if it has no others.
#[inline(always)]
pub fn simply_quoted(field: Bytes<'_>) -> Option<Bytes<'_>> {
    between_quotes(field).filter(|inner| field.skip(1).position(b'"') == Some(inner.len()))
}

/// A field without its padding, and without the quotes that the padding hid.
#[inline(always)]
pub fn unpadded(field: Bytes<'_>) -> Bytes<'_> {
    let field = field.trimmed();
    simply_quoted(field).unwrap_or(field)
}

/// Appends what lay between a field's quotes, with each doubled quote made single.
#[inline(always)]
pub fn unescape(mut quoted: Bytes<'_>, out: &mut Vec<u8>) {
    while let Some(at) = quoted.position(b'"') {
        quoted.take(at + 1).append_to(out);
        quoted = quoted.skip(at + 2);
    }
    quoted.append_to(out);
}

/// What a field stands for.
pub fn unquoted(field: Bytes<'_>) -> Vec<u8> {
    let mut text = Vec::new();
    match between_quotes(field) {
        Some(quoted) => unescape(quoted, &mut text),
        None => text.extend_from_slice(&field),
    }
    text
}

/// The fields of the row at `start` that end at `ends`, as they are written.
pub fn fields<'a>(text: &'a [u8], start: usize, ends: &'a [u32]) -> impl Iterator<Item = Bytes<'a>> {
    ends.iter().scan(start, move |start, &end| {
        Some(Bytes::within(text, std::mem::replace(start, end as usize + 1)..end as usize))
    })
}

/// Whether a field holds nothing but white space.
pub fn is_empty(field: Bytes<'_>) -> bool {
    between_quotes(field).unwrap_or(field).trimmed().is_empty()
}
