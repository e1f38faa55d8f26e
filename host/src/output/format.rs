//! Rows as text, CSV or JSON.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::OnceLock;

use mrhost_wire::{Block, Bytes, ColumnRef, Decimal, Kind, NULL};

use super::double::write_double;
use super::{Form, Format};
use crate::{Error, ErrorKind, Result};

/// How many fields are cut out of lines at once. Even an empty line has one for each name.
const CUT_CELLS: usize = 1 << 20;

/// How strings are kept from breaking their row.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Quoting {
    None,
    Backslashes,
    Csv { guard_formulas: bool },
    Json,
}

pub struct Formatter {
    quoting: Quoting,
    separator: Vec<u8>,
    line_end: &'static [u8],
    /// Whether the columns' names are written, in a header or as the keys of objects.
    named: bool,
    /// Those names, or numbered ones once the first row has shown how many it takes.
    names: OnceLock<Vec<String>>,
    keys: OnceLock<Vec<String>>,
    /// Whether each row is a line of an earlier job's, which must be cut into those columns again.
    cuts_lines: bool,
}

impl Formatter {
    pub fn new(form: &Form, names: &[String], verbatim: bool) -> Self {
        let is_as_printed = form.format == Format::Text && form.separator.as_deref().is_none_or(|own| own == "\t");
        let cuts_lines = verbatim && names.len() > 1 && (form.header || !is_as_printed);
        let (quoting, separator, line_end): (_, _, &[u8]) = match form.format {
            Format::Text => (
                if verbatim && (is_as_printed || !cuts_lines) { Quoting::None } else { Quoting::Backslashes },
                "\t",
                b"\n",
            ),
            Format::Csv => (Quoting::Csv { guard_formulas: true }, ",", b"\r\n"),
            Format::Jsonl => (Quoting::Json, ",", if form.header { b"}\n" } else { b"]\n" }),
        };
        let separator = form.separator.as_deref().unwrap_or(separator).into();
        let names = if names.is_empty() { OnceLock::new() } else { names.to_vec().into() };
        let named = form.header || form.format == Format::Csv;
        Self { quoting, separator, line_end, named, names, keys: OnceLock::new(), cuts_lines }
    }

    /// CSV that the next job of a chain reads back exactly.
    pub fn for_next_job(names: &[String], verbatim: bool, header: bool) -> Self {
        let csv = Self::new(&Form { format: Format::Csv, ..Form::default() }, names, verbatim);
        Self { quoting: Quoting::Csv { guard_formulas: false }, named: header, line_end: b"\n", ..csv }
    }

    /// The columns' names, unless only a row can tell how many there are and none has.
    pub fn names(&self) -> Option<&[String]> {
        self.names.get().map(Vec::as_slice)
    }

    /// What comes before a part's rows.
    pub fn header(&self) -> Vec<u8> {
        let mut out = Vec::new();
        if let Some(names) = self.names.get().filter(|_| self.named && self.quoting != Quoting::Json) {
            for (at, name) in names.iter().enumerate() {
                out.extend_from_slice(if at > 0 { &self.separator } else { b"" });
                self.write_string(name.as_bytes().into(), &mut out);
            }
            out.extend_from_slice(self.line_end);
        }
        out
    }

    pub fn misfit(fields: usize, names: usize) -> Error {
        Error::new(ErrorKind::Protocol, format!("the job wrote a row of {fields} fields under {names} column names"))
    }

    /// The fields of a block of lines, some rows at a time, if they are to be written as fields.
    pub fn cut_lines(&self, columns: &[ColumnRef<'_>]) -> Option<impl Iterator<Item = Block>> {
        let ([lines], Some(names), true) = (columns, self.names(), self.cuts_lines) else { return None };
        let (rows, piece) = (lines.cells.len(), CUT_CELLS.div_ceil(names.len()));
        let cut = move |start| cut_at_tabs(lines, start..rows.min(start + piece), names.len());
        lines.kind.is_string().then(|| (0..rows).step_by(piece).map(cut))
    }

    /// Works out what all the rows of a block have in common.
    pub fn prepare<'a>(&'a self, columns: &'a [ColumnRef<'a>]) -> Result<Prepared<'a>> {
        let numbered = || (1..=columns.len()).map(|number| format!("column{number}")).collect();
        let names: &[String] = if self.named { self.names.get_or_init(numbered) } else { &[] };
        if self.named && names.len() != columns.len() {
            return Err(Self::misfit(columns.len(), names.len()));
        }
        let fields = columns.iter().enumerate().map(|(at, column)| {
            let mut before = match (at, self.quoting) {
                (0, Quoting::Json) => vec![if self.named { b'{' } else { b'[' }],
                (0, _) => Vec::new(),
                _ => self.separator.clone(),
            };
            if self.named && self.quoting == Quoting::Json {
                write_json(self.keys.get_or_init(|| distinct_keys(names))[at].as_bytes(), &mut before);
                before.push(b':');
            }
            Field { before, column, plain: self.is_plain(column) }
        });
        Ok(Prepared { formatter: self, fields: fields.collect() })
    }

    /// Whether every value of a column can be written as it is.
    fn is_plain(&self, column: &ColumnRef<'_>) -> bool {
        let first = self.separator[0];
        match self.quoting {
            Quoting::None => true,
            _ if !column.kind.is_string() => {
                !self.separator.iter().any(|byte| byte.is_ascii_alphanumeric() || b".-".contains(byte))
            }
            Quoting::Backslashes => {
                memchr::memchr3(b'\t', b'\n', b'\r', column.bytes).is_none()
                    && (first == b'\t' || memchr::memchr(first, column.bytes).is_none())
            }
            _ => false,
        }
    }

    fn write_string(&self, text: Bytes<'_>, out: &mut Vec<u8>) {
        match self.quoting {
            Quoting::None => text.append_to(out),
            Quoting::Backslashes => write_escaped(text, &self.separator, out),
            Quoting::Csv { guard_formulas } => write_csv(text, self.separator[0], guard_formulas, out),
            Quoting::Json => write_json(&text, out),
        }
    }
}

struct Field<'a> {
    before: Vec<u8>,
    column: &'a ColumnRef<'a>,
    plain: bool,
}

/// A block that is ready to be written.
pub struct Prepared<'a> {
    formatter: &'a Formatter,
    fields: Vec<Field<'a>>,
}

#[inline(always)]
fn append(bytes: &[u8], out: &mut Vec<u8>) {
    match bytes {
        [] => {}
        [byte] => out.push(*byte),
        _ => out.extend_from_slice(bytes),
    }
}

#[inline(always)]
fn write_plain(column: &ColumnRef<'_>, row: usize, out: &mut Vec<u8>) {
    match column.kind {
        Kind::Text | Kind::Bytes => column.string(row).append_to(out),
        Kind::Integer => out.extend_from_slice(itoa::Buffer::new().format(column.integer(row)).as_bytes()),
        Kind::Float => write_double(column.float(row), out),
        Kind::Decimal => match column.decimal(row) {
            Some(number) => number.write_to(out),
            // A fold's result may have more digits than any input.
            None => column.string(row).append_to(out),
        },
    }
}

impl Prepared<'_> {
    /// Appends rows until they run out or `out` holds `enough` bytes.
    pub fn write(&self, rows: &mut Range<usize>, enough: usize, out: &mut Vec<u8>) {
        let Formatter { quoting, line_end, named, .. } = *self.formatter;
        while out.len() < enough
            && let Some(row) = rows.next()
        {
            let start = out.len();
            for &Field { ref before, column, plain } in &self.fields {
                append(before, out);
                if column.tag(row) == NULL {
                    append(if quoting == Quoting::Json { b"null" } else { b"" }, out);
                } else if plain
                    && !(quoting == Quoting::Json && column.kind == Kind::Float && !column.float(row).is_finite())
                {
                    write_plain(column, row, out);
                } else if column.kind.is_string() {
                    self.formatter.write_string(column.string(row), out);
                } else {
                    let mut number = Vec::new();
                    write_plain(column, row, &mut number);
                    self.formatter.write_string(number[..].into(), out);
                }
            }
            match quoting {
                // An empty line would be no row at all.
                Quoting::Csv { .. } if out.len() == start => out.extend_from_slice(b"\"\""),
                Quoting::Json if out.len() == start => out.push(if named { b'{' } else { b'[' }),
                _ => {}
            }
            append(line_end, out);
        }
    }
}

/// The last field has all that is left of its line.
fn cut_at_tabs(lines: &ColumnRef<'_>, rows: Range<usize>, width: usize) -> Block {
    let mut block = Block { rows: rows.len(), ..Block::new(vec![lines.kind; width]) };
    for row in rows {
        let mut fields = lines.string(row).get().splitn(width, |&byte| byte == b'\t');
        block.columns.iter_mut().for_each(|column| column.push_string(fields.next().unwrap_or_default().into()));
    }
    block
}

/// The names as the keys of a JSON object. Readers keep only one of two equal keys.
fn distinct_keys(names: &[String]) -> Vec<String> {
    let mut taken = HashSet::new();
    let key = |(at, name): (usize, &String)| {
        let mut choices = [name.clone()].into_iter().chain((at + 1..).map(|number| format!("{name}_{number}")));
        choices.find(|key| taken.insert(key.clone())).unwrap_or_default()
    };
    names.iter().enumerate().map(key).collect()
}

fn write_escaped(mut text: Bytes<'_>, separator: &[u8], out: &mut Vec<u8>) {
    while let Some(at) = text.position([b'\t', b'\n', b'\r', separator[0]]) {
        text.take(at).append_to(out);
        match text[at] {
            b'\t' => out.extend_from_slice(b"\\t"),
            b'\n' => out.extend_from_slice(b"\\n"),
            b'\r' => out.extend_from_slice(b"\\r"),
            byte => out.extend(text[at..].starts_with(separator).then_some(b'\\').into_iter().chain([byte])),
        }
        text = text.skip(at + 1);
    }
    text.append_to(out);
}

fn write_csv(mut text: Bytes<'_>, separator: u8, guard_formulas: bool, out: &mut Vec<u8>) {
    let quoted = text.position([b'"', b'\n', b'\r', separator]).is_some();
    let starts_a_formula = matches!(text.first(), Some(b'\t' | b'\r'))
        || matches!(text.trim_ascii_start(), [b'=' | b'+' | b'-' | b'@', ..]);
    let formula = guard_formulas && starts_a_formula && b".,".iter().all(|&mark| Decimal::parse(text, mark).is_err());
    out.extend(quoted.then_some(b'"').into_iter().chain(formula.then_some(b'\'')));
    while quoted && let Some(at) = text.position(b'"') {
        text.take(at + 1).append_to(out);
        out.push(b'"');
        text = text.skip(at + 1);
    }
    text.append_to(out);
    out.extend(quoted.then_some(b'"'));
}

/// A string, or an array of its bytes if they are not UTF-8.
fn write_json(bytes: &[u8], out: &mut Vec<u8>) {
    let written = match str::from_utf8(bytes) {
        Ok(text) => serde_json::to_writer(out, text),
        Err(_) => serde_json::to_writer(out, bytes),
    };
    written.expect("writing to memory cannot fail");
}
