//! Finding the lines of a block.

use encoding_rs::Encoding;
use mrhost_wire::{ColumnRef, Kind, span, spanned};

use super::Fault;
use super::marks::{LineEnds, Positions, Vectors, with_vectors};

pub const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// How many lines end in `text`.
pub fn count(text: &[u8]) -> u64 {
    let ends = memchr::memchr2_iter(b'\n', b'\r', text);
    ends.filter(|&at| text[at] == b'\n' || text.get(at + 1) != Some(&b'\n')).count() as u64
}

/// Where the line after the one that ends at `end` starts.
#[inline(always)]
pub fn next_start(text: &[u8], end: usize) -> usize {
    end + 1 + usize::from(text.get(end..end + 2) == Some(b"\r\n"))
}

/// The spans of a block's lines.
#[derive(Default)]
pub struct LineIndex {
    ends: Positions,
    /// Only ever grows, so that it is not zeroed for each block.
    cells: Vec<[u8; 8]>,
    len: usize,
    /// Whether the block is known to be ASCII, and so to be text without a byte order mark.
    ascii: bool,
}

#[inline(always)]
fn find_lines(vectors: Vectors, text: &[u8], index: &mut LineIndex) {
    let (mut line_ends, mut returns, mut non_ascii) = (LineEnds::default(), 0, 0);
    let mut ends = std::mem::take(&mut index.ends);
    ends.clear();
    vectors.for_each_chunk(
        text,
        0,
        #[inline(always)]
        |chunk| {
            returns |= chunk.find(b'\r');
            non_ascii |= chunk.non_ascii();
            ends.push(chunk, line_ends.next(chunk).0);
        },
    );
    index.ends = ends;
    let ends = index.ends.get();
    (index.len, index.ascii) = (ends.len(), non_ascii == 0);
    if index.cells.len() < ends.len() {
        index.cells.resize(ends.len(), [0; 8]);
    }
    let (Some((first, cells)), Some((first_end, later_ends))) = (index.cells.split_first_mut(), ends.split_first())
    else {
        return;
    };
    *first = span(0..*first_end as usize);
    let lines = cells.iter_mut().zip(ends.iter().zip(later_ends));
    if returns != 0 {
        lines.for_each(|(cell, (&before, &end))| *cell = span(next_start(text, before as usize)..end as usize));
    } else {
        lines.for_each(|(cell, (&before, &end))| *cell = span(before as usize + 1..end as usize));
    }
}

impl LineIndex {
    /// Indexes `text`, which ends with a line end, and says how many lines it has.
    pub fn index(&mut self, text: &[u8]) -> u64 {
        with_vectors(
            #[inline(always)]
            |vectors| find_lines(vectors, text, self),
        );
        self.len as u64
    }

    /// Makes all of `text` one record, which counts as one line.
    pub fn whole(&mut self, text: &[u8]) -> u64 {
        (self.cells, self.len, self.ascii) = (vec![span(0..text.len())], 1, false);
        1
    }

    pub fn column<'a>(&'a self, kind: Kind, text: &'a [u8]) -> ColumnRef<'a> {
        ColumnRef { kind, cells: &self.cells[..self.len], tags: &[], bytes: text }
    }

    /// Drops the first record that is too long, and all after it.
    pub fn check_lengths(&mut self, text: &[u8], max_record: usize, faults: &mut Vec<Fault>) {
        let lines = self.column(Kind::Bytes, text);
        if text.len() > max_record
            && let Some(row) = (0..self.len).find(|&row| lines.string(row).len() > max_record)
        {
            faults.push(Fault::too_long(lines.string(row).range().start, max_record));
            self.len = row;
        }
    }

    /// Drops a byte order mark from the start of any line, where joining files leaves one.
    pub fn drop_marks(&mut self, text: &[u8]) {
        if self.ascii {
            return;
        }
        for at in memchr::memmem::find_iter(text, BYTE_ORDER_MARK) {
            let lines = self.column(Kind::Bytes, text);
            if let Ok(row) = lines.cells.binary_search_by_key(&at, |&cell| spanned(cell).start) {
                self.cells[row] = span(at + BYTE_ORDER_MARK.len()..lines.string(row).range().end);
            }
        }
    }

    /// Drops the lines that lack `needle`, and says how many.
    pub fn keep_only_with(&mut self, text: &[u8], needle: &[u8]) -> usize {
        if needle.is_empty() {
            return 0;
        } else if needle.len() > text.len() {
            return std::mem::take(&mut self.len);
        }
        let (finder, cells) = (memchr::memmem::Finder::new(needle), &mut self.cells[..self.len]);
        let (mut row, mut kept) = (0, 0);
        while let Some(from) = cells.get(row).map(|&cell| spanned(cell).start)
            && let Some(found) = finder.find(&text[from..]).map(|at| from + at)
        {
            row += cells[row..].iter().take_while(|&&cell| spanned(cell).end < found + needle.len()).count();
            // What was found may lie in a line that has been dropped, or span several.
            if cells.get(row).is_some_and(|&cell| spanned(cell).start <= found) {
                cells[kept] = cells[row];
                (row, kept) = (row + 1, kept + 1);
            }
        }
        std::mem::replace(&mut self.len, kept) - kept
    }

    /// Drops the lines that are not UTF-8.
    pub fn check_text(&mut self, text: &[u8], transcoded: Option<&'static Encoding>, faults: &mut Vec<Fault>) {
        if self.ascii || simdutf8::basic::from_utf8(text).is_ok() {
            return;
        }
        let mut kept = 0;
        for row in 0..self.len {
            let line = self.column(Kind::Bytes, text).string(row).range();
            if str::from_utf8(&text[line.clone()]).is_ok() {
                self.cells[kept] = span(line);
                kept += 1;
            } else {
                faults.push(Fault::not_text(line.start, transcoded));
            }
        }
        self.len = kept;
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn a_needle_keeps_the_lines_of_text_that_hold_it() {
        let mut random = rand::rngs::ChaCha8Rng::seed_from_u64(1);
        let mut bytes = |len| (0..len).map(|_| b"aaabbb\n\n\xFF"[random.random_range(0..9)]).collect::<Vec<_>>();
        for round in 0..2000 {
            let (text, needle) = ([bytes(round % 150), vec![b'\n']].concat(), bytes(1 + round % 3));
            let mut index = LineIndex::default();
            index.index(&text);
            index.check_text(&text, None, &mut Vec::new());
            let unwanted = index.keep_only_with(&text, &needle);
            let lines = text[..text.len() - 1].split(|&byte| byte == b'\n').filter(|line| line.is_ascii());
            let (with, without): (Vec<_>, Vec<_>) =
                lines.partition(|line| line.windows(needle.len()).any(|part| part == needle));
            let kept = index.column(Kind::Bytes, &text);
            assert_eq!(kept.cells.iter().map(|&cell| kept.resolve(cell).get()).collect::<Vec<_>>(), with);
            assert_eq!(unwanted, without.len());
        }
    }
}
