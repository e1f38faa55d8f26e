//! Blocks of typed rows, laid out as `wit/job.wit` describes.

use std::ops::Range;

use crate::{Bytes, Decimal};

/// The tag of a row that has no value.
pub const NULL: i16 = i16::MIN;
/// The tag of a decimal whose cell is a span of text.
pub const WIDE: i16 = i16::MAX;
/// The largest magnitude of any other tag.
pub const MAX_EXPONENT: i16 = 400;

/// The type of a field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    /// A signed 64-bit integer.
    Integer,
    /// A double.
    Float,
    /// A [`Decimal`].
    Decimal,
    /// UTF-8 text.
    Text,
    /// Any bytes.
    #[default]
    Bytes,
}

impl Kind {
    /// Whether its cells are spans.
    #[inline(always)]
    pub fn is_string(self) -> bool {
        matches!(self, Self::Text | Self::Bytes)
    }
}

/// The cell that points at `range`.
#[inline(always)]
pub fn span(range: Range<usize>) -> [u8; 8] {
    (range.start as u64 | (range.end as u64) << 32).to_le_bytes()
}

/// The range that a cell points at.
#[inline(always)]
pub fn spanned(cell: [u8; 8]) -> Range<usize> {
    let cell = u64::from_le_bytes(cell);
    cell as u32 as usize..(cell >> 32) as usize
}

/// One field of many rows, borrowed. Reading a cell that breaks the format may panic.
#[derive(Clone, Copy, Debug)]
pub struct ColumnRef<'a> {
    /// The field's type.
    pub kind: Kind,
    /// A number or a span for each row.
    pub cells: &'a [[u8; 8]],
    /// A tag for each of the leading rows.
    pub tags: &'a [[u8; 2]],
    /// What the spans point into.
    pub bytes: &'a [u8],
}

impl<'a> ColumnRef<'a> {
    /// A column over its three buffers.
    #[inline(always)]
    pub fn new(kind: Kind, cells: &'a [u8], tags: &'a [u8], bytes: &'a [u8]) -> Self {
        Self { kind, cells: cells.as_chunks().0, tags: tags.as_chunks().0, bytes }
    }

    /// Some of its rows.
    pub fn slice(self, rows: Range<usize>) -> Self {
        let tagged = self.tags.len();
        Self { tags: &self.tags[rows.start.min(tagged)..rows.end.min(tagged)], cells: &self.cells[rows], ..self }
    }

    /// The bytes that its buffers hold.
    #[inline(always)]
    pub fn size(&self) -> usize {
        8 * self.cells.len() + 2 * self.tags.len() + self.bytes.len()
    }

    /// A row's tag.
    #[inline(always)]
    pub fn tag(&self, row: usize) -> i16 {
        self.tags.get(row).map_or(0, |tag| i16::from_le_bytes(*tag))
    }

    /// A row's cell as an integer.
    #[inline(always)]
    pub fn integer(&self, row: usize) -> i64 {
        i64::from_le_bytes(self.cells[row])
    }

    /// A row's cell as a float.
    #[inline(always)]
    pub fn float(&self, row: usize) -> f64 {
        f64::from_le_bytes(self.cells[row])
    }

    /// What a row's span points at.
    #[inline(always)]
    pub fn string(&self, row: usize) -> Bytes<'a> {
        self.resolve(self.cells[row])
    }

    /// What a span points at.
    #[inline(always)]
    pub fn resolve(&self, cell: [u8; 8]) -> Bytes<'a> {
        Bytes::within(self.bytes, spanned(cell))
    }

    /// A row's decimal, unless it has none or its text is not a number.
    #[inline(always)]
    pub fn decimal(&self, row: usize) -> Option<Decimal> {
        #[cold]
        fn wide(text: &[u8]) -> Option<Decimal> {
            Decimal::parse_any(text, b'.').ok()
        }
        match self.tag(row) {
            NULL => None,
            // Taking it apart keeps the common case out of the memory that the call writes to.
            WIDE => Some(wide(self.string(row).get())?),
            exponent => Some(Decimal::small(self.integer(row), exponent.into())),
        }
    }

    /// Whether a row with this tag keeps its value in `bytes`.
    #[inline(always)]
    pub fn is_span(&self, tag: i16) -> bool {
        if self.kind.is_string() { tag != NULL } else { tag == WIDE }
    }
}

/// One field of many rows, being built.
#[derive(Clone, Debug, Default)]
pub struct Column {
    /// The field's type.
    pub kind: Kind,
    /// A number or a span for each row.
    pub cells: Vec<[u8; 8]>,
    /// A tag for each of the leading rows.
    pub tags: Vec<[u8; 2]>,
    /// What the spans point into.
    pub bytes: Vec<u8>,
}

impl Column {
    /// A column with no rows.
    pub fn new(kind: Kind) -> Self {
        Self { kind, ..Self::default() }
    }

    /// Borrows it for reading.
    #[inline(always)]
    pub fn view(&self) -> ColumnRef<'_> {
        ColumnRef { kind: self.kind, cells: &self.cells, tags: &self.tags, bytes: &self.bytes }
    }

    /// Adds an integer.
    #[inline(always)]
    pub fn push_integer(&mut self, value: i64) {
        self.cells.push(value.to_le_bytes());
    }

    /// Adds a float.
    #[inline(always)]
    pub fn push_float(&mut self, value: f64) {
        self.cells.push(value.to_le_bytes());
    }

    /// Adds text or bytes.
    #[inline(always)]
    pub fn push_string(&mut self, value: Bytes<'_>) {
        let start = self.bytes.len();
        value.append_to(&mut self.bytes);
        self.cells.push(span(start..start + value.len()));
    }

    /// Adds the string that `write` appends.
    #[inline(always)]
    pub fn push_with(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        let start = self.bytes.len();
        write(&mut self.bytes);
        self.cells.push(span(start..self.bytes.len()));
    }

    /// Adds a row with no value.
    #[inline]
    pub fn push_null(&mut self) {
        self.push_integer(0);
        self.tag_last(NULL);
    }

    /// Adds a decimal.
    #[inline(always)]
    pub fn push_decimal(&mut self, value: Decimal) {
        #[cold]
        fn push_wide(column: &mut Column, value: Decimal) {
            column.push_with(|bytes| value.write_to(bytes));
            column.tag_last(WIDE);
        }
        match value.as_cell() {
            Some((coefficient, tag)) => {
                self.push_integer(coefficient);
                self.tag_last(tag);
            }
            None => push_wide(self, value),
        }
    }

    /// Sets the tag of the row just added.
    #[inline(always)]
    pub fn tag_last(&mut self, tag: i16) {
        #[cold]
        fn catch_up(tags: &mut Vec<[u8; 2]>, rows: usize) {
            tags.resize(rows, [0; 2]);
        }
        if tag != 0 || !self.tags.is_empty() {
            if self.tags.len() + 1 != self.cells.len() {
                catch_up(&mut self.tags, self.cells.len() - 1);
            }
            self.tags.push(tag.to_le_bytes());
        }
    }

    /// Adds a copy of a row of another column of the same kind.
    #[inline(always)]
    pub fn push_from(&mut self, other: &ColumnRef<'_>, row: usize) {
        let tag = other.tag(row);
        if other.is_span(tag) {
            self.push_string(other.string(row));
        } else {
            self.cells.push(other.cells[row]);
        }
        self.tag_last(tag);
    }

    /// Adds a copy of every row of another column of the same kind.
    pub fn extend(&mut self, other: &ColumnRef<'_>) {
        if other.tags.is_empty() && !other.kind.is_string() {
            self.cells.extend_from_slice(other.cells);
        } else {
            (0..other.cells.len()).for_each(|row| self.push_from(other, row));
        }
    }

    /// Keeps the first `rows` rows.
    pub fn truncate(&mut self, rows: usize) {
        let view = self.view();
        let first_cut = (rows..view.cells.len()).find(|&row| view.is_span(view.tag(row)));
        self.bytes.truncate(first_cut.map_or(usize::MAX, |row| view.string(row).range().start));
        self.cells.truncate(rows);
        self.tags.truncate(rows);
    }

    /// Removes every row, and keeps the memory.
    pub fn clear(&mut self) {
        self.cells.clear();
        self.tags.clear();
        self.bytes.clear();
    }
}

/// Rows of typed fields, borrowed.
#[derive(Clone, Debug)]
pub struct BlockRef<'a> {
    /// How many rows there are.
    pub rows: usize,
    /// A column for each field.
    pub columns: Vec<ColumnRef<'a>>,
}

impl BlockRef<'_> {
    /// Some of its rows.
    pub fn slice(&self, rows: Range<usize>) -> Self {
        Self { rows: rows.len(), columns: self.columns.iter().map(|column| column.slice(rows.clone())).collect() }
    }

    /// The bytes that its buffers hold.
    pub fn size(&self) -> usize {
        self.columns.iter().map(ColumnRef::size).sum()
    }
}

/// Rows of typed fields, being built. Whoever adds to its columns also counts the rows.
#[derive(Clone, Debug, Default)]
pub struct Block {
    /// How many rows there are.
    pub rows: usize,
    /// A column for each field.
    pub columns: Vec<Column>,
}

impl Block {
    /// A block with these fields and no rows.
    pub fn new(kinds: impl IntoIterator<Item = Kind>) -> Self {
        Self { rows: 0, columns: kinds.into_iter().map(Column::new).collect() }
    }

    /// A block with the same fields and no rows.
    pub fn empty_like(&self) -> Self {
        Self::new(self.columns.iter().map(|column| column.kind))
    }

    /// Borrows it for reading.
    pub fn view(&self) -> BlockRef<'_> {
        BlockRef { rows: self.rows, columns: self.columns.iter().map(Column::view).collect() }
    }

    /// The bytes that its buffers hold.
    pub fn size(&self) -> usize {
        self.columns.iter().map(|column| column.view().size()).sum()
    }

    /// The bytes that its strings hold.
    #[inline]
    pub fn string_bytes(&self) -> usize {
        self.columns.iter().map(|column| column.bytes.len()).sum()
    }

    /// Adds a copy of a row of columns of the same kinds.
    #[inline(always)]
    pub fn push_from(&mut self, other: &[ColumnRef<'_>], row: usize) {
        self.columns.iter_mut().zip(other).for_each(|(to, from)| to.push_from(from, row));
        self.rows += 1;
    }

    /// Adds a copy of every row of a block with the same fields.
    pub fn extend(&mut self, other: &BlockRef<'_>) {
        self.columns.iter_mut().zip(&other.columns).for_each(|(to, from)| to.extend(from));
        self.rows += other.rows;
    }

    /// Keeps the first `rows` rows, and drops any half-built row.
    pub fn truncate(&mut self, rows: usize) {
        self.columns.iter_mut().for_each(|column| column.truncate(rows));
        self.rows = rows;
    }

    /// Removes every row, and keeps the memory.
    pub fn clear(&mut self) {
        self.columns.iter_mut().for_each(Column::clear);
        self.rows = 0;
    }
}

/// Keys, each with its values.
#[derive(Clone, Debug, Default)]
pub struct Groups {
    /// A row for each key.
    pub keys: Block,
    /// The values of all those keys, one key's after another's.
    pub values: Block,
    /// For each key, the row of `values` at which its values end, as a little-endian u32.
    pub ends: Vec<[u8; 4]>,
    /// For each key, 1 if it starts a group and 0 if it continues one.
    pub opens: Vec<u8>,
}

impl Groups {
    /// Removes every key and value, and keeps the memory.
    pub fn clear(&mut self) {
        self.keys.clear();
        self.values.clear();
        self.ends.clear();
        self.opens.clear();
    }
}
