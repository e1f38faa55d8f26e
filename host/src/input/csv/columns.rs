//! Turning rows into the columns that a job asked for.

use encoding_rs::Encoding;
use mrhost_wire::{Block, Column, Kind, NULL};

use super::Layout;
use super::fields::{Fields, read_texts};
use super::numbers::read_numbers;
use super::rows::{self, Row};
use super::tokens::Tokens;
use crate::ErrorKind;
use crate::input::lines::BYTE_ORDER_MARK;
use crate::input::{Batch, Fault};
use crate::report::{Counter, Counters};
use crate::utf8::is_text;

/// One thread's buffers for reading CSV.
#[derive(Default)]
pub struct Parser {
    pub tokens: Tokens,
    rows: Vec<Row>,
    block: Block,
}

impl Parser {
    /// Reads `text`, which [`tokens`](Self::tokens) has just taken, without its row of `totals`.
    pub fn parse<'a>(
        &'a mut self,
        text: &'a [u8],
        offset: u64,
        totals: Option<Fault>,
        source: &Source<'_>,
    ) -> Batch<'a> {
        let Source { layout, counters, .. } = *source;
        let mut faults = rows::find(text, &self.tokens, layout, source.max_record, counters, &mut self.rows);
        let found = faults.len();
        // A line inside quotes starts no row, and a row starts after any byte order mark.
        let row_of = |fault: Fault| {
            let at = fault.at + if text[fault.at..].starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
            self.rows.iter().any(|row| row.start as usize == at).then_some(Fault { at, ..fault })
        };
        faults.extend(totals.and_then(row_of));
        self.read_columns(text, offset, source, &mut faults);
        if faults.len() > found {
            // A row is named once, for its first fault.
            faults.sort_by_key(|fault| (fault.at, fault.error.kind() == ErrorKind::BadRecord));
            faults.dedup_by_key(|fault| fault.at);
            self.rows.retain(|row| faults.binary_search_by_key(&(row.start as usize), |fault| fault.at).is_err());
            self.read_columns(text, offset, source, &mut Vec::new());
        }
        // Narrow sums fit more tags in a vector than `count` does.
        let missing = |column: &Column| {
            column.tags.iter().map(|&tag| u32::from(i16::from_le_bytes(tag) == NULL)).sum::<u32>() as usize
        };
        counters.add(Counter::MissingValues, self.block.columns.iter().map(missing).sum());
        counters.add(Counter::QuotedLineBreaks, if layout.exact { 0 } else { self.tokens.quoted_breaks });
        Batch {
            unwanted: 0,
            text,
            offset,
            lines: (self.tokens.rows + self.tokens.quoted_breaks) as u64,
            records: self.block.view(),
            faults,
        }
    }

    fn read_columns(&mut self, text: &[u8], offset: u64, source: &Source<'_>, faults: &mut Vec<Fault>) {
        let (layout, rows) = (source.layout, &self.rows[..]);
        self.block.columns.resize_with(layout.wanted.len() + 1, Column::default);
        self.block.clear();
        self.block.rows = rows.len();
        let Some((offsets, columns)) = self.block.columns.split_last_mut() else { return };
        offsets.kind = Kind::Integer;
        offsets.cells.extend(rows.iter().map(|row| (offset + u64::from(row.start)).to_le_bytes()));
        for (wanted, column) in layout.wanted.iter().zip(columns) {
            let fields = Fields {
                text,
                ends: self.tokens.ends.get(),
                rows,
                field: wanted.field,
                quoted: self.tokens.has_quotes,
            };
            column.kind = if wanted.numeric { Kind::Decimal } else { Kind::Text };
            if wanted.numeric {
                read_numbers(fields, wanted, layout, column, faults);
                continue;
            }
            read_texts(fields, layout.padded, column);
            if !is_text(&column.view()) {
                let invalid = (0..).zip(rows).filter(|(at, _)| str::from_utf8(&column.view().string(*at)).is_err());
                faults.extend(invalid.map(|(_, row)| Fault::not_text(row.start as usize, source.transcoded)));
            }
        }
    }
}

/// What a parser must know about the file that it reads.
pub struct Source<'a> {
    pub layout: &'a Layout,
    pub transcoded: Option<&'static Encoding>,
    pub max_record: usize,
    pub counters: &'a Counters,
}
