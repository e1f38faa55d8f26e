//! Looking at the first rows under a header, to refuse a file that can be read in two ways.

use std::io::Cursor;

use mrhost_wire::Decimal;

use super::names::{Row, input_error, listed, peek_row};
use super::numbers::may_group_thousands;
use super::{Layout, Wanted};
use crate::input::lines;
use crate::input::reader::Reader;
use crate::plan::{CsvColumn, CsvColumns};
use crate::{Error, Result, printable};

const SAMPLE_BYTES: usize = 8 << 10;
const SAMPLE_ROWS: usize = 50;

/// The next rows, each with the number of lines before it. None is consumed.
fn sample(reader: &mut Reader, separator: u8) -> Result<Vec<(u64, Row)>> {
    reader.fill(SAMPLE_BYTES).map_err(Error::unread)?;
    let len = reader.bytes().len().min(SAMPLE_BYTES);
    let mut copy = Reader::new(Some(Box::new(Cursor::new(reader.bytes()[..len].to_vec()))), 0, SAMPLE_BYTES);
    let (mut rows, mut lines) = (Vec::new(), 0);
    while rows.len() < SAMPLE_ROWS
        && let Some(row) = peek_row(&mut copy, separator, SAMPLE_BYTES)?
        // A row that reaches the end of a full sample may be cut short.
        && row.len > 0
        && copy.offset() as usize + row.len < SAMPLE_BYTES
    {
        let before = lines;
        lines += lines::count(&copy.bytes()[..row.len]);
        copy.consume(row.len);
        rows.push((before, row));
    }
    Ok(rows)
}

/// Refuses a `header` that may be a title, since a wider row under it has the columns too. The
/// header starts in the first of `lines`, and the reader is at the second.
pub fn check_title(
    reader: &mut Reader,
    header: &Row,
    [line, next]: [u64; 2],
    columns: &CsvColumns,
    separators: &[u8],
) -> Result<()> {
    // A spreadsheet fills a title's row with empty fields.
    if columns.named.is_empty() || header.width() > 1 && header.width() == header.fields.len() {
        return Ok(());
    }
    for &separator in separators {
        let is_rival = |(_, row): &(u64, Row)| row.width() > header.width() && row.holds(columns);
        if let Some((before, _)) = sample(reader, separator)?.into_iter().find(is_rival) {
            let (names, rival) = (listed(columns.named.iter().map(|column| &column.name)), next + before);
            return Err(input_error(format!(
                "line {line} holds {names}, but may be a title above the header in line {rival}"
            ))
            .with_detail(format!("add --header-line {rival} if it is, and --header-line {line} if not")));
        }
    }
    Ok(())
}

/// Refuses a file with semicolons if each point in a column stands before three digits, and something else
/// says that it is no decimal mark. It looks at the columns that a job passes on too, if they may be `later_numbers`.
pub fn check_thousands(reader: &mut Reader, layout: &Layout, later_numbers: &[CsvColumn]) -> Result<()> {
    // A job may add to a name, to keep it apart from another.
    let may_be = |later: &CsvColumn, name: &str| {
        later.position().is_some() || later.name.to_lowercase().starts_with(&name.to_lowercase())
    };
    let is_read_later =
        |wanted: &Wanted| !wanted.named && later_numbers.iter().any(|later| may_be(later, &wanted.name));
    let columns = || layout.wanted.iter().filter(|wanted| wanted.numeric || is_read_later(wanted));
    if layout.separator != b';' || columns().next().is_none() {
        return Ok(());
    }
    let rows = sample(reader, b';')?;
    let rows = || rows.iter().map(|(_, row)| &row.fields).filter(|fields| fields.len() == layout.width);
    let is_number = |field: &[u8], mark| Decimal::parse(field.into(), mark).is_ok();
    for wanted in columns() {
        let numbers = rows().map(|fields| fields[wanted.field].trim_ascii()).filter(|field| is_number(field, b'.'));
        let (pointed, whole): (Vec<_>, Vec<_>) = numbers.partition(|field| field.contains(&b'.'));
        if pointed.is_empty() || !pointed.iter().all(|field| may_group_thousands(field, b'.')) {
            continue;
        }
        let has_commas = rows().flatten().any(|field| field.contains(&b',') && is_number(field, b','));
        // A format that writes 1.200 for a fraction would not write 950 without decimals.
        let is_uneven = pointed.iter().any(|field| field.ends_with(b"0"))
            && whole.iter().any(|field| field.len() <= 3 && *field != b"0");
        if has_commas || is_uneven {
            let (name, number) = (printable(&wanted.name, 100), printable(pointed[0], 60));
            let others = if has_commas { "decimal commas" } else { "no decimals" };
            return Err(input_error(format!(
                "the point in {name} \"{number}\" may separate thousands, since other numbers have {others}"
            ))
            .with_detail("write no thousands separators; if it is a decimal point, add --delimiter ';'"));
        }
    }
    Ok(())
}
