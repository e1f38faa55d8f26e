//! Telling rows of data from blank rows, repeated headers and broken rows.

use mrhost_wire::Bytes;

use super::Layout;
use super::tokens::{self, Tokens};
use crate::input::Fault;
use crate::input::lines::{self, BYTE_ORDER_MARK};
use crate::printable;
use crate::report::{Counter, Counters};

/// A row that has as many fields as its file's header.
#[derive(Clone, Copy)]
pub struct Row {
    /// Where it starts in the text.
    pub start: u32,
    /// Where the ends of its fields start among the tokens.
    pub first: u32,
}

fn is_line_end(byte: u8) -> bool {
    (byte == b'\n') | (byte == b'\r')
}

/// Finds the rows if all of them are plainly data, which takes only a look at the start and the end of each.
#[inline(never)]
fn find_plain(text: &[u8], tokens: &Tokens, layout: &Layout, rows: &mut Vec<Row>) -> bool {
    const LOWER_CASE: u64 = u64::from_le_bytes([0x20; 8]);
    let (ends, width, separator) = (tokens.ends.get(), layout.width, layout.separator);
    if ends.len() != tokens.rows * width || !tokens.malformed.get().is_empty() || tokens.inside {
        return false;
    }
    // A header shows itself by the first word of its first name, with one of these after it.
    let ends_word = |byte: u8| byte <= b'"' || byte == separator;
    let word = layout.names.first().and_then(|name| name.split(|&byte| ends_word(byte)).next()).unwrap_or_default();
    let (word_head, compared) =
        (Bytes::from(word).head() as u64, !(u64::MAX << (8 * word.len().clamp(1, 7))) & !LOWER_CASE);
    let mut start = 0;
    rows.resize(tokens.rows, Row { start: 0, first: 0 });
    for (number, (row, ends)) in rows.iter_mut().zip(ends.chunks_exact(width)).enumerate() {
        *row = Row { start: start as u32, first: (number * width) as u32 };
        let end = ends[width - 1] as usize;
        let head = u64::from_le_bytes(Bytes::within(text, start..end).window());
        let quoted = head as u8 == b'"';
        let head = if quoted { head >> 8 } else { head };
        let maybe_header = (head ^ word_head) & compared == 0
            && text.get(start + usize::from(quoted) + word.len()).is_some_and(|&byte| ends_word(byte));
        if (ends_word(head as u8) || head as u8 == BYTE_ORDER_MARK[0] || maybe_header)
            && (text[start..].starts_with(BYTE_ORDER_MARK) || skipped_as(text, start, ends, layout).is_some())
        {
            return false;
        }
        start = match text[end] {
            b'\n' => end + 1,
            b'\r' => lines::next_start(text, end),
            _ => return false,
        };
    }
    true
}

/// What a row is counted as, if it is not data.
#[inline(never)]
fn skipped_as(text: &[u8], start: usize, ends: &[u32], layout: &Layout) -> Option<Counter> {
    let is_name = |(field, name): (Bytes<'_>, &Vec<u8>)| {
        field.len() >= name.len() && tokens::unpadded(tokens::unquoted(field)[..].into()).eq_ignore_ascii_case(name)
    };
    if layout.exact {
        None
    } else if tokens::fields(text, start, ends).all(tokens::is_empty) {
        Some(Counter::BlankRows)
    } else {
        let is_header =
            ends.len() == layout.names.len() && tokens::fields(text, start, ends).zip(&layout.names).all(is_name);
        is_header.then_some(Counter::RepeatedHeaders)
    }
}

/// Finds the rows of data. Others are counted, or become faults.
pub fn find(
    text: &[u8],
    tokens: &Tokens,
    layout: &Layout,
    max_record: usize,
    counters: &Counters,
    rows: &mut Vec<Row>,
) -> Vec<Fault> {
    let (mut faults, mut start, mut first) = (Vec::new(), 0, 0);
    if text.len() <= max_record && find_plain(text, tokens, layout, rows) {
        return faults;
    }
    rows.clear();
    let mut malformed = tokens.malformed.get();
    for ends in tokens.ends.get().split_inclusive(|&end| is_line_end(text[end as usize])) {
        let Some(end) = ends.last().map(|&end| end as usize).filter(|&end| is_line_end(text[end])) else { break };
        let quoting_is_right = malformed.first().is_none_or(|&at| at as usize > end);
        malformed = &malformed[malformed.partition_point(|&at| at as usize <= end)..];
        // Joining files leaves their marks.
        let is_marked = !layout.exact && text[start..].starts_with(BYTE_ORDER_MARK);
        start += if is_marked { BYTE_ORDER_MARK.len() } else { 0 };
        if end - start > max_record {
            faults.push(Fault::too_long(start, max_record));
            return faults;
        } else if !quoting_is_right {
            faults.push(Fault::bad_record(
                start,
                "text follows a closing quote; inside quotes, a quote is written twice",
            ));
        } else if let Some(counter) = skipped_as(text, start, ends, layout) {
            counters.add(counter, 1);
        } else if is_marked
            && text[start] == b'"'
            && tokens::simply_quoted(text[start..ends[0] as usize].into()).is_none()
        {
            faults.push(Fault::bad_record(
                start,
                "a byte order mark hides its first quote; name joined files one by one",
            ));
        } else if ends.len() == layout.width {
            rows.push(Row { start: start as u32, first });
        } else {
            let noun = if ends.len() == 1 { "field" } else { "fields" };
            let model = match &layout.names[..] {
                [] => "the first row".into(),
                names => format!("the header ({})", printable(names.join(&layout.separator), 60)),
            };
            let is_comma = layout.width == 1 && layout.separator == b',';
            let hint = if is_comma { " (for one column with decimal commas, add --delimiter ';')" } else { "" };
            faults.push(Fault::bad_record(
                start,
                format!("it has {} {noun}, but {model} has {}{hint}", ends.len(), layout.width),
            ));
        }
        (start, first) = (lines::next_start(text, end), first + ends.len() as u32);
    }
    if tokens.inside {
        faults.push(Fault::unclosed_quote(start, (text.len() - start > max_record).then_some(max_record)));
    }
    faults
}
