//! Noticing a spreadsheet's row of totals. It cannot be told from data for sure, so it is a bad record.

use std::io;

use super::Layout;
use super::tokens::{self, Tokens};
use crate::input::Fault;
use crate::input::lines::BYTE_ORDER_MARK;
use crate::input::reader::Reader;
use crate::printable;

/// How far from its file's end such a row may start.
pub const TAIL_BYTES: usize = 64 << 10;
/// How many lines without a number are taken for footnotes.
const MAX_NOTES: usize = 10;
const LABELS: [&str; 13] = [
    "total",
    "totals",
    "grand total",
    "sum",
    "all",
    "summe",
    "gesamt",
    "gesamtergebnis",
    "totaal",
    "合计",
    "总计",
    "合計",
    "総計",
];

/// A line that has something past its first field.
struct Line<'a> {
    /// Its first field that is not empty, and the place of that.
    label: &'a [u8],
    at: usize,
    has_number: bool,
}

impl<'a> Line<'a> {
    fn new(line: &'a [u8], separator: u8, tokens: &mut Tokens) -> Option<Self> {
        let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line);
        tokens.extend(line, 0, separator);
        let ends = [tokens.ends.get(), &[line.len() as u32]].concat();
        let filled = || tokens::fields(line, 0, &ends).enumerate().filter(|(_, field)| !tokens::is_empty(*field));
        let (at, field) = filled().next().filter(|_| filled().any(|(at, _)| at > 0))?;
        let is_number =
            |field: &[u8]| field.iter().any(u8::is_ascii_digit) && !field.iter().any(u8::is_ascii_alphabetic);
        Some(Self { label: &line[field.range()], at, has_number: filled().any(|(_, field)| is_number(&field)) })
    }

    /// Its label, if that says that it holds totals.
    fn totals(&self) -> Option<&'a str> {
        let label = str::from_utf8(self.label).ok()?.trim_matches(|c: char| c.is_whitespace() || "\":：".contains(c));
        let is_known = LABELS.iter().any(|known| known.eq_ignore_ascii_case(label));
        (is_known || label.split_whitespace().next()?.eq_ignore_ascii_case("total")).then_some(label)
    }
}

/// The fault of the last row of `text` above any notes, if that is labelled as totals in a column that the job did not name.
pub fn find_totals(text: &[u8], layout: &Layout) -> Option<Fault> {
    if layout.exact || layout.width == 1 {
        return None;
    }
    let lines = text.rsplit(|byte| b"\n\r".contains(byte)).scan(text.len() + 1, |start, line| {
        *start -= line.len() + 1;
        Some((*start, line))
    });
    let mut tokens = Tokens::default();
    let (start, line) = lines
        .take_while(|(start, _)| text.len() - start < TAIL_BYTES)
        .filter_map(|(start, line)| Some((start, Line::new(line, layout.separator, &mut tokens)?)))
        .take(MAX_NOTES + 1)
        .find(|(_, line)| line.has_number || line.totals().is_some())?;
    let is_unseen = layout.wanted.iter().all(|wanted| !wanted.named || wanted.field != line.at);
    line.totals().filter(|_| is_unseen).map(|label| {
        let why = "looks like a row of totals, which would count the others twice, as would any subtotals above it; if it is data, label it otherwise";
        Fault::bad_record(start, format!("\"{}\" {why}", printable(label, 60)))
    })
}

/// The length of a stream's next piece: `len`, or all that is left if the piece would end between the row of totals and
/// the stream's end, where it could not tell that no data follows.
pub fn with_totals(reader: &mut Reader, len: usize, layout: &Layout) -> io::Result<usize> {
    let Some(totals) = find_totals(&reader.bytes()[..len], layout) else { return Ok(len) };
    reader.fill(len + TAIL_BYTES)?;
    let is_last = find_totals(reader.bytes(), layout).is_some_and(|last| last.at == totals.at);
    if is_last { reader.lines(len + TAIL_BYTES) } else { Ok(len) }
}
