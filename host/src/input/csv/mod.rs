//! CSV: a file's header decides its [`Layout`], and a [`Parser`] turns its rows into columns.

mod columns;
mod doubts;
mod fields;
mod header;
mod names;
mod numbers;
mod repeat;
mod rows;
mod tokens;
mod totals;

use std::sync::OnceLock;

pub use columns::{Parser, Source};
pub use header::{Header, read_header, skip_header};
pub use names::check_columns;
pub use numbers::mixed_marks;
pub use tokens::ends_inside_quotes;
pub use totals::{TAIL_BYTES, find_totals, with_totals};

/// A column that the job gets.
pub struct Wanted {
    pub name: String,
    /// Its place in a row.
    pub field: usize,
    pub numeric: bool,
    /// Whether the job asked for it by name or position, and not as one of the others.
    pub named: bool,
}

/// How the rows of one file are read.
pub struct Layout {
    pub separator: u8,
    /// How many fields a row has.
    pub width: usize,
    pub wanted: Vec<Wanted>,
    /// The header as it is written, to know it when it comes again. Empty if there is none.
    pub header: Vec<u8>,
    /// Whether spaces around a field are padding, as they are in the header.
    pub padded: bool,
    /// Whether every row is data, however it looks.
    pub exact: bool,
    /// The decimal mark of a file that [may have either](Self::may_have_commas), once a number has had one.
    pub decimal_mark: OnceLock<u8>,
}

impl Layout {
    /// Whether its numbers may have decimal commas. An earlier job may have passed them on as text.
    pub fn may_have_commas(&self) -> bool {
        self.separator == b';' || self.exact
    }
}
