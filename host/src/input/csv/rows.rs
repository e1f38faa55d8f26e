//! Telling rows of data from blank rows, repeated headers and broken rows.

use super::Layout;
use super::repeat::{FirstWord, is_header};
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
    let (ends, width, word) = (tokens.ends.get(), layout.width, FirstWord::of(layout));
    if ends.len() != tokens.rows * width || !tokens.malformed.get().is_empty() || tokens.inside {
        return false;
    }
    let mut start = 0;
    rows.resize(tokens.rows, Row { start: 0, first: 0 });
    for (number, (row, ends)) in rows.iter_mut().zip(ends.chunks_exact(width)).enumerate() {
        *row = Row { start: start as u32, first: (number * width) as u32 };
        let end = ends[width - 1] as usize;
        if (word.or_none_begins(text, start) || text[start] == BYTE_ORDER_MARK[0])
            && !is_data(text, start, ends, layout)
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

fn is_blank(text: &[u8], start: usize, ends: &[u32], layout: &Layout) -> bool {
    !layout.exact && tokens::fields(text, start, ends).all(tokens::is_empty)
}

/// Whether a row of the right width is data as it stands.
#[inline(never)]
fn is_data(text: &[u8], start: usize, ends: &[u32], layout: &Layout) -> bool {
    let row = &text[start..ends[layout.width - 1] as usize];
    !(row.starts_with(BYTE_ORDER_MARK) || is_blank(text, start, ends, layout) || is_header(row, layout, true))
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
    // Joining files leaves their marks.
    let mark_len = |start: usize| {
        if !layout.exact && text[start..].starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 }
    };
    for ends in tokens.ends.get().split_inclusive(|&end| is_line_end(text[end as usize])) {
        let Some(end) = ends.last().map(|&end| end as usize).filter(|&end| is_line_end(text[end])) else { break };
        let quoting_is_right = malformed.first().is_none_or(|&at| at as usize > end);
        malformed = &malformed[malformed.partition_point(|&at| at as usize <= end)..];
        let is_marked = mark_len(start) > 0;
        start += mark_len(start);
        if end - start > max_record {
            faults.push(Fault::too_long(start, max_record));
            return faults;
        } else if !quoting_is_right {
            faults.push(Fault::bad_record(
                start,
                "text follows a closing quote; inside quotes, a quote is written twice",
            ));
        } else if is_blank(text, start, ends, layout) {
            counters.add(Counter::BlankRows, 1);
        } else if (is_marked || ends.len() == layout.width) && is_header(&text[start..end], layout, true) {
            if layout.padded || is_header(&text[start..end], layout, false) {
                counters.add(Counter::RepeatedHeaders, 1);
            } else {
                let why = "the header comes again with padding, which the rows under it may have too";
                faults.push(Fault::bad_record(start, format!("{why}; name joined files one by one")));
            }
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
        faults.push(Fault::unclosed_quote(
            start + mark_len(start),
            (text.len() - start > max_record).then_some(max_record),
        ));
    }
    faults
}
