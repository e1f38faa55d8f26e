//! What a job says about itself, once the host has checked it. `wit/job.wit` explains each item.

use std::collections::HashMap;
use std::fmt;

pub use mrhost_wire::Kind;

use crate::{Error, Result};

/// The most fields in a pair or a row.
pub(crate) const MAX_FIELDS: usize = 16_384;

/// How often a job may ask for one CSV column. The host copies it for each.
const MAX_COPIES: usize = 8;
/// The longest name of a column, which JSON repeats in every row.
const MAX_NAME_BYTES: usize = 16_384;

/// One field of a key or a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    /// Its type.
    pub kind: Kind,
    /// Whether a row may have no value here.
    pub optional: bool,
    /// For a key field: whether the largest comes first.
    pub descending: bool,
}

impl Field {
    /// A field that always has a value and sorts smallest first.
    pub fn new(kind: Kind) -> Self {
        Self { kind, optional: false, descending: false }
    }
}

/// Prints fields as a tuple type.
pub struct Fields<'a>(pub &'a [Field]);

impl fmt::Display for Fields<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |field: &Field| {
            let optional = if field.optional { "optional " } else { "" };
            let descending = if field.descending { " descending" } else { "" };
            format!("{optional}{:?}{descending}", field.kind).to_lowercase()
        };
        match self.0 {
            [] => f.write_str("nothing"),
            [field] => f.write_str(&name(field)),
            fields => write!(f, "({})", fields.iter().map(name).collect::<Vec<_>>().join(", ")),
        }
    }
}

/// An aggregate that the host computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Fold {
    Count,
    Sum,
    Min,
    Max,
    Mean,
    WholeMean,
    Stddev,
}

/// The folds of each field of a value.
pub type Folds = Vec<Vec<Fold>>;

/// Whether each field's folds give back one value like those they took, as a combiner does.
pub(crate) fn keep_their_type(folds: &Folds) -> bool {
    folds.iter().all(|folds| matches!(folds[..], [Fold::Sum | Fold::Min | Fold::Max]))
}

/// What shrinks a key's values before they are sorted.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Combine {
    Nothing,
    Folds(Folds),
    Combiner,
}

/// What turns sorted pairs into rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Reduce {
    Skip,
    Identity,
    Stateless,
    Stateful,
}

impl Reduce {
    /// Whether a plugin's reducer runs.
    pub fn is_guest(self) -> bool {
        matches!(self, Self::Stateless | Self::Stateful)
    }
}

/// How keys are spread over the parts of the output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Partitioning {
    Hash,
    TotalOrder,
    Custom,
}

/// A CSV column that a job asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CsvColumn {
    /// Its name in the header, or a position such as `#1`.
    pub name: String,
    /// Whether it is read as a number.
    pub numeric: bool,
}

impl CsvColumn {
    /// Its place in a row, counted from 0, if it is given by position.
    pub(crate) fn position(&self) -> Option<usize> {
        self.name.strip_prefix('#')?.parse::<usize>().ok()?.checked_sub(1)
    }
}

/// The CSV columns that a job asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CsvColumns {
    /// Those that it names.
    pub named: Vec<CsvColumn>,
    /// Whether it wants the rest too.
    pub others: bool,
}

impl CsvColumns {
    /// Whether the input has no header.
    pub(crate) fn by_position(&self) -> bool {
        self.named.iter().any(|column| column.position().is_some())
    }

    fn has_too_many_copies(&self) -> bool {
        let mut copies = HashMap::new();
        self.named.iter().any(|column| {
            let column = column.position().ok_or_else(|| column.name.trim().to_lowercase());
            *copies.entry(column).and_modify(|count| *count += 1).or_insert(1) > MAX_COPIES
        })
    }
}

/// What a record is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum InputFormat {
    Lines,
    ByteLines,
    Csv(CsvColumns),
    WholeFile,
}

/// How a job runs with given parameters.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Plan {
    pub input: InputFormat,
    pub splittable: bool,
    pub reusable: bool,
    pub key: Vec<Field>,
    pub value: Vec<Field>,
    pub combine: Combine,
    pub reduce: Reduce,
    pub partitioning: Partitioning,
    pub group_by: Option<usize>,
    pub hidden: usize,
    pub columns: Vec<String>,
    pub verbatim: bool,
    pub needle: Vec<u8>,
}

impl Plan {
    /// Refuses a plan that contradicts itself.
    pub(crate) fn check(&self) -> Result<()> {
        let folds = if let Combine::Folds(folds) = &self.combine { Some(folds) } else { None };
        let folds_text = |(field, folds): (&Field, &Vec<Fold>)| field.kind.is_string() && folds[..] != [Fold::Count];
        let csv = if let InputFormat::Csv(csv) = &self.input { Some(csv) } else { None };
        let results = folds.map_or(0, |folds| folds.iter().map(Vec::len).sum());
        let mut names = csv.iter().flat_map(|csv| &csv.named).map(|column| &column.name).chain(&self.columns);
        let widths =
            [self.key.len() + self.value.len().max(results), csv.map_or(0, |csv| csv.named.len()), self.columns.len()];
        let complaint = if widths.iter().any(|&width| width > MAX_FIELDS) {
            &format!("it has more than {MAX_FIELDS} fields")
        } else if self.group_by.unwrap_or(0).max(self.hidden) > self.key.len() {
            "it groups by, or hides, more fields than its key has"
        } else if folds.is_some_and(|folds| folds.len() != self.value.len() || folds.iter().any(Vec::is_empty)) {
            "it must have folds for each field of its value"
        } else if folds.is_some_and(|folds| self.value.iter().zip(folds).any(folds_text)) {
            "text and bytes can be counted, but not otherwise folded"
        } else if self.reduce.is_guest() && folds.is_some_and(|folds| !keep_their_type(folds)) {
            "only a sum, a minimum or a maximum can stand before a reducer; for a mean, add up a total and a count"
        } else if self.reduce == Reduce::Skip && self.combine != Combine::Nothing {
            "a job with no reduce cannot combine"
        } else if csv.is_some_and(|csv| csv.by_position() && csv.named.iter().any(|column| column.position().is_none()))
        {
            "columns must be given all by name, or all by position (#1, #2)"
        } else if !self.needle.is_empty() && !matches!(self.input, InputFormat::Lines | InputFormat::ByteLines) {
            "only a job that reads lines can choose them by what they hold"
        } else if names.any(|name| name.len() > MAX_NAME_BYTES) {
            &format!("a column's name has more than {MAX_NAME_BYTES} bytes")
        } else if csv.is_some_and(CsvColumns::has_too_many_copies) {
            &format!("it asks for one column more than {MAX_COPIES} times")
        } else {
            return Ok(());
        };
        Err(Error::usage(complaint))
    }
}
