//! Lines and CSV, as a file or a stream cut into tasks of any size, against a reader that takes a
//! byte at a time.

#![no_main]

use std::io::Cursor;

use libfuzzer_sys::arbitrary::{Result, Unstructured};
use mrhost::fuzzing::{Found, read};
use mrhost::plan::{CsvColumn, CsvColumns, InputFormat};
use mrhost::{ErrorKind, Input, Reading};
use mrhost_fuzz::{Value, plan, values};
use mrhost_wire::{Decimal, is_missing};

const MARK: &[u8] = b"\xEF\xBB\xBF";

#[derive(Debug, PartialEq)]
enum Item {
    Record(Vec<Value>),
    /// A record that may be skipped, on this line.
    Bad(u64),
    /// What ends the job, on this line.
    Fatal(u64),
}

/// A line, or a row of CSV.
#[derive(Default)]
struct Row {
    start: usize,
    end: usize,
    line: u64,
    fields: Vec<Vec<u8>>,
    malformed: bool,
    unclosed: bool,
    /// Whether a byte order mark was dropped from its start.
    marked: bool,
}

/// Cuts `text` into rows. Without a separator, quotes mean nothing.
fn plain_rows(text: &[u8], separator: Option<u8>) -> Vec<Row> {
    #[derive(Clone, Copy, PartialEq)]
    enum State {
        Start,
        Unquoted,
        Quoted,
        Closed,
    }
    let new_row = |start, line| Row { start, end: text.len(), line, fields: vec![Vec::new()], ..Row::default() };
    let (mut rows, mut row, mut state, mut line) = (Vec::new(), new_row(0, 1), State::Start, 1);
    for (at, &byte) in text.iter().enumerate() {
        let ends_line = byte == b'\n' || byte == b'\r' && text.get(at + 1) != Some(&b'\n');
        line += u64::from(ends_line);
        state = match (state, byte) {
            (State::Start, b'"') if separator.is_some() => State::Quoted,
            (State::Quoted, b'"') => State::Closed,
            (State::Quoted, _) | (State::Closed, b'"') => {
                row.fields.last_mut().unwrap().push(byte);
                State::Quoted
            }
            (_, b'\r' | b'\n') => {
                row.end = row.end.min(at);
                rows.extend(ends_line.then(|| std::mem::replace(&mut row, new_row(at + 1, line))));
                State::Start
            }
            _ if Some(byte) == separator => {
                row.fields.push(Vec::new());
                State::Start
            }
            _ => {
                row.malformed |= state == State::Closed;
                row.fields.last_mut().unwrap().push(byte);
                State::Unquoted
            }
        };
    }
    rows.extend((row.start < text.len()).then_some(Row { unclosed: state == State::Quoted, ..row }));
    rows
}

/// What a row under the header `a,b,c` is to a job that wants the texts `a` and `c` and the number `b`.
fn csv_item(row: &Row, text: &[u8], separator: u8, file_mark: &mut Option<u8>) -> Option<Item> {
    let (written, mut fields) = (&text[row.start..row.end], row.fields.clone());
    let mut hides_quote = false;
    if row.marked && written.starts_with(b"\"") {
        hides_quote = !matches!(&fields[0][1..], [inner @ .., b'"'] if !inner.contains(&b'"'));
        fields[0] = fields[0].get(1..fields[0].len() - 1).unwrap_or_default().into();
    }
    let is_header_without = |wrapping: &[char]| {
        let text = String::from_utf8_lossy(written).to_ascii_lowercase();
        let names = text.split(char::from(separator)).map(|name| name.trim_matches(wrapping));
        (row.marked || fields.len() == 3) && names.eq(["a", "b", "c"])
    };
    if !row.malformed && (is_header_without(&['"']) || fields.iter().all(|field| field.trim_ascii().is_empty())) {
        return None;
    }
    let is_bad = row.malformed || hides_quote || is_header_without(&['"', ' ', '\t', '\n', '\r', '\x0c']);
    let (false, [a, b, c]) = (is_bad, &fields[..]) else { return Some(Item::Bad(row.line)) };
    let mark = b.iter().copied().find(|byte| separator == b';' && b".,".contains(byte));
    Some(match Decimal::parse(b[..].into(), mark.unwrap_or(b'.')) {
        Err(_) if !is_missing(b) => Item::Bad(row.line),
        _ if mark.is_some_and(|mark| *file_mark.get_or_insert(mark) != mark) => Item::Fatal(row.line),
        _ if str::from_utf8(a).and(str::from_utf8(c)).is_err() => Item::Bad(row.line),
        number => {
            let number = number.map_or(Value::Null, Value::Decimal);
            Item::Record(vec![Value::String(a.clone()), number, Value::String(c.clone())])
        }
    })
}

fn up_to_the_first_fatal(mut items: Vec<(u64, Item)>) -> Vec<(u64, Item)> {
    items.sort_by_key(|(offset, _)| *offset);
    items.truncate(items.iter().position(|(_, item)| matches!(item, Item::Fatal(_))).map_or(usize::MAX, |at| at + 1));
    items
}

fn plain_items(text: &[u8], format: &InputFormat, separator: u8, max_record: usize) -> Vec<(u64, Item)> {
    let (is_csv, mut mark) = (matches!(format, InputFormat::Csv(_)), None);
    let item = |row: &Row| match format {
        _ if row.unclosed || row.end - row.start > max_record => Some(Item::Fatal(row.line)),
        InputFormat::Csv(_) => csv_item(row, text, separator, &mut mark),
        InputFormat::Lines if str::from_utf8(&row.fields[0]).is_err() => Some(Item::Bad(row.line)),
        _ => Some(Item::Record(vec![Value::String(row.fields[0].clone())])),
    };
    let mut rows = plain_rows(text, is_csv.then_some(separator));
    for row in rows.iter_mut().filter(|row| *format != InputFormat::ByteLines && text[row.start..].starts_with(MARK)) {
        // A plain line is measured and checked with its mark.
        let is_whole = row.end - row.start <= max_record && str::from_utf8(&row.fields[0]).is_ok();
        if is_csv || is_whole {
            while row.fields[0].starts_with(MARK) && !(is_csv && row.marked) {
                row.fields[0].drain(..MARK.len());
                (row.start, row.marked) = (row.start + MARK.len(), true);
            }
        }
    }
    let items = rows.iter().map(|row| row.start as u64).zip(rows.iter().map(item));
    up_to_the_first_fatal(items.filter_map(|(offset, item)| Some((offset, item?))).collect())
}

fn items(input: Input, format: &InputFormat, reading: &Reading, split_size: u64) -> Option<Vec<(u64, Item)>> {
    let mut items = Vec::new();
    let mut take = |offset, found: Found<'_>| {
        let item = match found {
            // The last column of CSV is the offset.
            Found::Record(columns, row) => Item::Record(values(&columns[..1.max(columns.len() - 1)], row)),
            Found::Fault(ErrorKind::BadRecord, line) => Item::Bad(line),
            Found::Fault(_, line) => Item::Fatal(line),
        };
        items.push((offset, item));
    };
    read(&plan(format.clone()), input, reading, split_size, &mut take).ok()?;
    Some(up_to_the_first_fatal(items))
}

fn csv(names: &[&str], others: bool) -> InputFormat {
    let named = names.iter().map(|&name| CsvColumn { name: name.into(), numeric: name == "b" });
    InputFormat::Csv(CsvColumns { named: named.collect(), others })
}

fn fuzz(mut data: Unstructured<'_>) -> Result<()> {
    let (mode, separator, is_stream) = (data.int_in_range(0..=5)?, *data.choose(b",;\t")?, data.arbitrary()?);
    let (max_record, split_size) = (*data.choose(&[1 << 26, 5, 16, 70])?, data.int_in_range(1..=256)?);
    // A few inputs follow a line so long that a block ends among their own.
    let (is_long, body) = (data.arbitrary::<u8>()? == 0xA5 && data.len() % 16 == 7, data.take_rest());
    let long_line = if is_long { " ".repeat((64 << 10) - split_size as usize) + "\n" } else { String::new() };
    let (body, split_size) =
        ([long_line.as_bytes(), body].concat(), if is_long { 999 * split_size } else { split_size });
    // A named separator also says that no point separates thousands.
    let reading = Reading { max_record, delimiter: (mode < 4).then_some(separator), ..Reading::default() };
    let input = |text: &[u8]| {
        if is_stream { Input::stream("in", Cursor::new(text.to_vec())) } else { Input::bytes("in", text) }
    };
    let format = match mode {
        0 => InputFormat::Lines,
        1 => InputFormat::ByteLines,
        2 | 3 => csv(&["a", "b", "c"], false),
        // Where the header is the fuzzer's too, tasks must agree with a reading in one piece.
        _ => {
            let format = csv(if mode == 4 { &["a"] } else { &["#1"] }, true);
            let whole = items(Input::bytes("in", &body[..]), &format, &reading, u64::MAX);
            assert_eq!(items(input(&body), &format, &reading, split_size), whole);
            return Ok(());
        }
    };
    let text = [&[b'a', separator, b'b', separator, b'c', b'\n'], &body[..]].concat();
    // That would be refused as a tar archive.
    if text.get(257..262) != Some(b"ustar") {
        let expected = plain_items(&text, &format, separator, max_record as usize);
        assert_eq!(items(input(&text), &format, &reading, split_size), Some(expected));
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    _ = fuzz(Unstructured::new(data));
});
