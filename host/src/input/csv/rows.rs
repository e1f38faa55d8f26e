//! Telling rows of data from blank rows, repeated headers and broken rows.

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

/// Finds the rows if all of them are plainly data, which takes only a look at both ends of each.
fn find_plain(text: &[u8], tokens: &Tokens, layout: &Layout, rows: &mut Vec<Row>) -> bool {
    let (ends, width, separator) = (tokens.ends.get(), layout.width, layout.separator);
    if ends.len() != tokens.rows * width || !tokens.malformed.get().is_empty() || tokens.inside {
        return false;
    }
    let (header_len, header_end) = (layout.header.len(), layout.header.last().map_or(0, |last| last | 0x20));
    let mut start = 0;
    rows.resize(tokens.rows, Row { start: 0, first: 0 });
    for (number, row) in rows.iter_mut().enumerate() {
        let (first, end) = (number * width, ends[number * width + width - 1] as usize);
        *row = Row { start: start as u32, first: first as u32 };
        let (opening, closing) = (text[start + usize::from(text[start] == b'"')], text[end.saturating_sub(1)]);
        let maybe_blank = (opening <= b'"') | (opening == separator);
        let maybe_header = (closing | 0x20 == header_end) & (end - start == header_len);
        if (maybe_blank | maybe_header | (text[start] == BYTE_ORDER_MARK[0]))
            && (text[start..].starts_with(BYTE_ORDER_MARK)
                || skipped_as(text, start, &ends[first..first + width], layout).is_some())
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
    let row = &text[start..*ends.last()? as usize];
    if layout.exact {
        None
    } else if tokens::fields(text, start, ends).all(tokens::is_empty) {
        Some(Counter::BlankRows)
    } else {
        (!row.is_empty() && row.eq_ignore_ascii_case(&layout.header)).then_some(Counter::RepeatedHeaders)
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
            let model = match &layout.header[..] {
                [] => "the first row".into(),
                header => format!("the header ({})", printable(header, 60)),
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
