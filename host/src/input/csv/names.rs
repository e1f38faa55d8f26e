//! A row that may be a header, and in it the columns that a job asks for.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::OnceLock;

use super::tokens::{self, Tokens};
use super::{Layout, Wanted};
use crate::input::reader::Reader;
use crate::plan::{CsvColumn, CsvColumns, MAX_FIELDS};
use crate::{Error, ErrorKind, Result, printable};

/// The next row, under one separator.
pub struct Row {
    pub separator: u8,
    pub len: usize,
    pub fields: Vec<Vec<u8>>,
    /// The fields under their [`loose`] names. A job may ask for thousands, among thousands.
    alike: OnceCell<HashMap<String, Vec<usize>>>,
}

/// A name without its case, and with its white space in one form.
fn loose(name: &str) -> String {
    name.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ")
}

pub fn input_error(message: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Input, message)
}

/// The row that the reader is at, unless its quotes are wrong under this separator.
pub fn peek_row(reader: &mut Reader, separator: u8, max_broken: usize) -> Result<Option<Row>> {
    let mut tokens = Tokens::default();
    let len =
        reader.records(1, max_broken, |text, from| tokens.extend(text, from, separator)).map_err(Error::unread)?;
    if tokens.ends.get().len() > MAX_FIELDS {
        return Err(input_error(format!("a row has more than {MAX_FIELDS} fields")));
    }
    let fields = tokens::fields(reader.bytes(), 0, tokens.ends.get()).map(tokens::unquoted).collect();
    Ok((!tokens.inside && tokens.malformed.get().is_empty()).then_some(Row::new(separator, len, fields)))
}

impl Row {
    fn new(separator: u8, len: usize, fields: Vec<Vec<u8>>) -> Self {
        Self { separator, len, fields, alike: OnceCell::new() }
    }

    pub fn is_blank(&self) -> bool {
        self.fields.iter().all(|field| field.trim_ascii().is_empty())
    }

    /// The fields that are called `name`: exactly, or else ignoring case and how much white space there is.
    fn find(&self, name: &str) -> Vec<usize> {
        let index = || {
            let mut alike = HashMap::<_, Vec<_>>::new();
            for (at, field) in self.fields.iter().enumerate() {
                str::from_utf8(field).into_iter().for_each(|field| alike.entry(loose(field)).or_default().push(at));
            }
            alike
        };
        let exact: Vec<_> = (0..self.fields.len()).filter(|&at| self.fields[at] == name.as_bytes()).collect();
        if exact.is_empty() {
            self.alike.get_or_init(index).get(&loose(name)).cloned().unwrap_or_default()
        } else {
            exact
        }
    }

    pub fn holds(&self, columns: &CsvColumns) -> bool {
        columns.named.iter().all(|column| !self.find(&column.name).is_empty())
    }

    /// Its fields up to the last that is not empty.
    pub fn width(&self) -> usize {
        self.fields.iter().rposition(|field| !field.is_empty()).map_or(0, |last| last + 1)
    }

    fn place_of(&self, column: &CsvColumn) -> Result<usize> {
        let name = printable(&column.name, 100);
        match (column.position(), &self.find(&column.name)[..]) {
            (Some(position), _) if position < self.fields.len() => Ok(position),
            (Some(_), _) => Err(input_error(format!("there is no column {name} in a row of {}", self.fields.len()))),
            (None, &[field]) => Ok(field),
            (None, []) => Err(input_error(format!("there is no column {name}"))),
            (None, _) => Err(input_error(format!("more than one column is called {name}"))),
        }
    }

    pub fn layout(&self, text: &[u8], columns: &CsvColumns, exact: bool) -> Result<Layout> {
        let named = |column: &CsvColumn| {
            Ok(Wanted {
                name: column.name.clone(),
                field: self.place_of(column)?,
                numeric: column.numeric,
                named: true,
            })
        };
        let mut wanted = columns.named.iter().map(named).collect::<Result<Vec<_>>>()?;
        let by_position = columns.by_position();
        for (field, name) in self.fields.iter().enumerate().filter(|_| columns.others) {
            if wanted[..columns.named.len()].iter().all(|wanted| wanted.field != field) {
                let name = if by_position {
                    Ok(format!("#{}", field + 1))
                } else {
                    str::from_utf8(name).map(|name| name.trim().into())
                };
                let name = name.map_err(|_| {
                    input_error("the header is not valid text; name the file's encoding with --encoding")
                })?;
                wanted.push(Wanted { name, field, numeric: false, named: false });
            }
        }
        let guessed = !by_position && !exact;
        let padded = guessed && self.fields.iter().any(|field| field.trim_ascii().len() != field.len());
        let header = text.strip_suffix(b"\n").unwrap_or(text);
        let header = if guessed { header.strip_suffix(b"\r").unwrap_or(header).to_vec() } else { Vec::new() };
        Ok(Layout {
            separator: self.separator,
            width: self.fields.len(),
            wanted,
            header,
            padded,
            exact,
            decimal_mark: OnceLock::new(),
        })
    }
}

pub fn listed<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    names.into_iter().take(20).map(|name| printable(name, 100)).collect::<Vec<_>>().join(", ")
}

/// Refuses the columns that a job asks of the one before it, unless that one's `names` have them.
pub fn check_columns(names: &[String], columns: &CsvColumns) -> Result<()> {
    let row = Row::new(b',', 0, names.iter().map(|name| name.clone().into()).collect());
    let found = columns.named.iter().try_for_each(|column| row.place_of(column).map(drop));
    found.map_err(|error| Error::usage(format!("{error}; its columns are {}", listed(names))))
}
