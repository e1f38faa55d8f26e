//! Noticing a spreadsheet's row of totals. It cannot be told from data for sure, so it is a bad record.

use std::io;

use super::Layout;
use super::tokens::{self, Tokens};
use crate::input::Fault;
use crate::input::lines::BYTE_ORDER_MARK;
use crate::input::reader::Reader;

/// How far from its file's end such a row may start.
pub const TAIL_BYTES: usize = 64 << 10;
const LABELS: [&str; 11] =
    ["total", "totals", "grand total", "sum", "summe", "gesamt", "totaal", "合计", "总计", "合計", "総計"];

/// The first field of a line that is not empty, with its place, unless the line has nothing past its first
/// field, as a blank row or a footnote does.
fn label<'a>(line: &'a [u8], separator: u8, tokens: &mut Tokens) -> Option<(usize, &'a [u8])> {
    let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line);
    tokens.extend(line, 0, separator);
    let ends = [tokens.ends.get(), &[line.len() as u32]].concat();
    let filled = || tokens::fields(line, 0, &ends).enumerate().filter(|(_, field)| !tokens::is_empty(*field));
    let (at, field) = filled().next().filter(|_| filled().any(|(at, _)| at > 0))?;
    Some((at, &line[field.range()]))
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
    let (start, (at, field)) = lines
        .take_while(|(start, _)| text.len() - start < TAIL_BYTES)
        .find_map(|(start, line)| Some((start, label(line, layout.separator, &mut tokens)?)))?;
    let label = str::from_utf8(field).ok()?.trim_matches([' ', '"', ':']);
    let is_unseen = layout.wanted.iter().all(|wanted| !wanted.named || wanted.field != at);
    (is_unseen && LABELS.iter().any(|known| known.eq_ignore_ascii_case(label))).then(|| {
        let why = "looks like a row of totals, which would count the others twice; if it is data, label it otherwise";
        Fault::bad_record(start, format!("\"{label}\" {why}"))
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
