//! Noticing a spreadsheet's row of totals. It cannot be told from data for sure, so it is a bad record.

use std::io;

use super::Layout;
use crate::input::Fault;
use crate::input::reader::Reader;

/// How far from its file's end such a row may start.
pub const TAIL_BYTES: usize = 64 << 10;
const LABELS: [&str; 11] =
    ["total", "totals", "grand total", "sum", "summe", "gesamt", "totaal", "合计", "总计", "合計", "総計"];

/// Whether a line has nothing past its first field, as a blank row or a footnote does.
fn is_note(line: &[u8], layout: &Layout) -> bool {
    let quoted = line.starts_with(b"\"").then(|| line[1..].iter().position(|&byte| byte == b'"')).flatten();
    let rest = line[quoted.unwrap_or(0)..].iter().skip_while(|&&byte| byte != layout.separator);
    rest.copied().all(|byte| layout.is_filler(byte) || byte == b'"')
}

/// The fault of the last row of `text` above any notes, if that is labelled as totals and the job will not see the label.
pub fn find_totals(text: &[u8], layout: &Layout) -> Option<Fault> {
    if layout.exact || layout.width == 1 {
        return None;
    }
    let lines = text.rsplit(|byte| b"\n\r".contains(byte)).scan(text.len() + 1, |start, line| {
        *start -= line.len() + 1;
        Some((*start, line))
    });
    let (start, row) =
        lines.take_while(|(start, _)| text.len() - start < TAIL_BYTES).find(|(_, line)| !is_note(line, layout))?;
    let (at, field) = row.split(|&byte| byte == layout.separator).enumerate().find(|(_, field)| !field.is_empty())?;
    let label = str::from_utf8(field).ok()?.trim_matches([' ', '"', ':']);
    let is_unseen = layout.wanted.iter().all(|wanted| wanted.field != at);
    (is_unseen && LABELS.iter().any(|known| known.eq_ignore_ascii_case(label))).then(|| {
        let why = "looks like a last row of totals, which would count the others twice; if it is data, move it up";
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
