//! Finding a file's header.

use mrhost_wire::Decimal;

use super::names::{Row, input_error, listed, peek_row};
use super::{Layout, doubts};
use crate::input::reader::Reader;
use crate::input::{Rules, lines};
use crate::plan::CsvColumns;
use crate::{Error, Limit, Reading, Result, Size, printable};

/// How many rows are tried as the header.
const MAX_TITLE_ROWS: usize = 1000;
/// How far a quoted line break may carry a row that is being tried.
const MAX_BROKEN_BYTES: usize = 64 << 10;

/// What comes before a file's data.
#[derive(Default)]
pub struct Header {
    /// None if the file has no rows.
    pub layout: Option<Layout>,
    pub lines: u64,
    pub title_rows: usize,
}

/// The rows that were tried as the header and are worth showing.
#[derive(Default)]
struct Tried {
    first: Option<Vec<u8>>,
    /// The first of the widest rows, which is the header if titles come first: its width, line and text.
    widest: (usize, u64, Vec<u8>),
}

impl Tried {
    fn add(&mut self, line: u64, text: &[u8], rows: &[Row]) {
        self.first.get_or_insert_with(|| text.to_vec());
        let width = rows.iter().map(Row::width).max();
        if let Some(width) = width.filter(|&width| width > self.widest.0) {
            self.widest = (width, line, text.to_vec());
        }
    }
}

fn no_header(columns: &CsvColumns, reading: &Reading, tried: &Tried, exact: bool) -> Error {
    let (first_row, (_, widest_line, widest)) = (tried.first.as_deref().unwrap_or_default(), &tried.widest);
    let names = listed(columns.named.iter().map(|column| &column.name));
    let shown = printable(first_row.trim_ascii_end(), 300);
    if exact {
        return input_error(format!("it lacks one of the columns {names}; its columns are {shown}"));
    }
    let error =
        match reading.header_line {
            _ if columns.by_position() => input_error("its first row has unbalanced quotes").with_detail(shown),
            Some(line) => input_error(format!("line {line} does not have the columns {names}"))
                .with_detail(format!("it is: {shown}")),
            None => input_error(format!("no header has the columns {names}"))
                .with_detail(format!("the first row is: {shown}")),
        };
    let error = match widest.trim_ascii_end() {
        widest if widest.is_empty() || widest == first_row.trim_ascii_end() => error,
        widest => error.with_detail(format!("line {widest_line} is: {}", printable(widest, 300))),
    };
    error.with_detail(match str::from_utf8(first_row).and(str::from_utf8(widest)) {
        Ok(_) => {
            "--delimiter and --header-line say how it is laid out; without a header, name columns #1, #2 and so on"
        }
        Err(_) => "that is not valid text; name the file's encoding with --encoding",
    })
}

fn names_only_numbers(columns: &CsvColumns) -> bool {
    !columns.named.is_empty() && columns.named.iter().all(|column| column.name.parse::<Decimal>().is_ok())
}

/// Data holds numbers too, so a row that has them need not be the header if one above is as wide.
fn header_or_data(columns: &CsvColumns, line: u64, Tried { widest: (_, above, text), .. }: &Tried) -> Error {
    let names = listed(columns.named.iter().map(|column| &column.name));
    input_error(format!("line {line} holds {names}, but may be data under the header in line {above}"))
        .with_detail(format!("line {above} is: {}", printable(text.trim_ascii_end(), 300)))
        .with_detail(format!("name the column as that line does, or add --header-line {line}"))
}

/// Refuses the next `len` bytes if they are too long for a record, since the reader then cuts off the input.
fn check_length(reader: &Reader, len: usize, line: u64) -> Result<()> {
    let end = if reader.bytes()[..len].ends_with(b"\r\n") { 2 } else { 1 };
    if len.saturating_sub(end) > reader.max_line {
        return Err(Limit::Record.hit(Size(reader.max_line as u64)).at(format_args!("line {line}")));
    }
    Ok(())
}

/// The length of the line that follows `before` others, or 0 at the end.
fn next_line(reader: &mut Reader, before: u64) -> Result<usize> {
    let len = reader.lines(1).map_err(Error::unread)?;
    check_length(reader, len, before + 1)?;
    Ok(len)
}

fn too_short(header_line: u64) -> Error {
    input_error(format!("it has no line {header_line} to be its header"))
}

/// Consumes a file of plain lines up to and including its `header_line`.
pub fn skip_header(reader: &mut Reader, header_line: u64) -> Result<Header> {
    for before in 0..header_line {
        match next_line(reader, before)? {
            0 if before == 0 => return Ok(Header::default()),
            0 => return Err(too_short(header_line)),
            len => reader.consume(len),
        }
    }
    Ok(Header { layout: None, lines: header_line, title_rows: header_line.saturating_sub(1) as usize })
}

/// Consumes all that comes before the first row of data.
pub fn read_header(reader: &mut Reader, columns: &CsvColumns, rules: &Rules<'_>, exact: bool) -> Result<Header> {
    let (by_position, reading) = (columns.by_position(), rules.reading);
    let separators = match reading.delimiter {
        _ if exact => vec![b','],
        Some(separator) => vec![separator],
        None if by_position => b"\t;,".to_vec(),
        None => b",;\t".to_vec(),
    };
    let (mut header, mut tried) = (Header::default(), Tried::default());
    let header_line = reading.header_line.filter(|_| !exact);
    let max_broken = if exact || by_position { reader.max_line } else { MAX_BROKEN_BYTES };
    while let len @ 1.. = next_line(reader, header.lines)? {
        let rows = separators.iter().filter_map(|&separator| peek_row(reader, separator, max_broken).transpose());
        let mut rows = rows.collect::<Result<Vec<_>>>()?;
        let blank = !exact && rows.iter().any(Row::is_blank);
        // A header line that was named is skipped when columns are given by position.
        let is_due = header_line.is_none_or(|line| header.lines + 1 >= line + u64::from(by_position));
        if is_due && (!blank || header_line.is_some() && !by_position) {
            let may_be_data = |width| names_only_numbers(columns) && width <= tried.widest.0;
            if rows.iter().any(|row| may_be_data(row.fields.len()) && row.holds(columns)) {
                return Err(header_or_data(columns, header.lines + 1, &tried));
            }
            tried.add(header.lines + 1, &reader.bytes()[..len], &rows);
            rows.retain(|row| by_position || row.holds(columns));
            let best = rows
                .iter()
                .rev()
                .max_by_key(|row| if by_position { row.fields.len().min(2) } else { row.fields.len() });
            if let Some(row) = best {
                check_length(reader, row.len, header.lines + 1)?;
                let text = &reader.bytes()[..row.len];
                let shown = |error: Error| {
                    error.with_detail(format!(
                        "line {} is: {}",
                        header.lines + 1,
                        printable(text.trim_ascii_end(), 300)
                    ))
                };
                let layout = row.layout(text, columns, exact).map_err(shown)?;
                let line = header.lines + 1;
                if !by_position {
                    header.lines += lines::count(text);
                    reader.consume(row.len);
                }
                if !(by_position || exact || header_line.is_some()) {
                    doubts::check_title(reader, row, [line, header.lines + 1], columns, &separators)?;
                }
                if reading.delimiter.is_none() {
                    doubts::check_thousands(reader, &layout, rules.later_numbers)?;
                }
                return Ok(Header { layout: Some(layout), ..header });
            } else if by_position || exact || header_line.is_some() || header.title_rows >= MAX_TITLE_ROWS {
                return Err(no_header(columns, reading, &tried, exact));
            }
        }
        header.title_rows += usize::from(!blank && header_line != Some(header.lines + 1));
        header.lines += 1;
        reader.consume(len);
    }
    match header_line {
        _ if tried.first.is_some() => Err(no_header(columns, reading, &tried, exact)),
        Some(line) if header.title_rows > 0 && header.lines < line => Err(too_short(line)),
        _ => Ok(header),
    }
}
