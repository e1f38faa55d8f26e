//! The vector splitters against readers that take a byte at a time, for every way to cut an input.

use std::io::{self, Read, Write};
use std::sync::Arc;

use mrhost_wire::Kind;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::{Input, Rules, Scratch, Splits};
use crate::plan::{Combine, CsvColumn, CsvColumns, InputFormat, Partitioning, Plan, Reduce};
use crate::report::Counters;
use crate::{Monitor, Reading};

/// A record's byte offset, its line counted from 0, and its fields unless it is bad.
type Record = (u64, u64, Option<Vec<Vec<u8>>>);

/// The length of the line end that `text` starts with.
fn line_end(text: &[u8]) -> usize {
    match text {
        [b'\r', b'\n', ..] => 2,
        [b'\r' | b'\n', ..] => 1,
        _ => 0,
    }
}

fn plain_lines(text: &[u8], must_be_text: bool) -> Vec<Record> {
    let (mut records, mut start) = (Vec::new(), 0);
    while start < text.len() {
        let end = (start..text.len()).find(|&at| line_end(&text[at..]) > 0).unwrap_or(text.len());
        let good = !must_be_text || str::from_utf8(&text[start..end]).is_ok();
        records.push((start as u64, records.len() as u64, good.then(|| vec![text[start..end].to_vec()])));
        start = end + line_end(&text[end..]);
    }
    records
}

/// The rows under a header of three columns, each with its last and its first field.
fn plain_csv(text: &[u8], separator: u8) -> Vec<Record> {
    #[derive(Clone, Copy, PartialEq)]
    enum State {
        Start,
        Bare,
        Quoted,
        Closed,
    }
    let (mut records, mut at, mut line) = (Vec::new(), 0, 0);
    while at < text.len() {
        let (start, first_line, mut fields, mut state, mut broken) = (at, line, vec![Vec::new()], State::Start, false);
        while at < text.len() && (state == State::Quoted || line_end(&text[at..]) == 0) {
            line += u64::from(line_end(&text[at..]) == 1);
            state = match (state, text[at]) {
                (State::Start, b'"') => State::Quoted,
                (State::Quoted, b'"') => State::Closed,
                (State::Quoted, byte) | (State::Closed, byte @ b'"') => {
                    fields.last_mut().unwrap().push(byte);
                    State::Quoted
                }
                (_, byte) if byte == separator => {
                    fields.push(Vec::new());
                    State::Start
                }
                (_, byte) => {
                    broken |= state == State::Closed;
                    fields.last_mut().unwrap().push(byte);
                    State::Bare
                }
            };
            at += 1;
        }
        let is_header = fields == [b"x", b"y", b"z"];
        let names = fields.iter().map(|field| String::from_utf8_lossy(field).replace([' ', '"', '\n', '\r'], ""));
        if broken || state == State::Quoted || !is_header && names.eq(["x", "y", "z"]) {
            records.push((start as u64, first_line, None));
        } else if !is_header && fields.iter().any(|field| !field.trim_ascii().is_empty()) {
            let wanted = (fields.len() == 3).then(|| vec![fields[2].clone(), fields[0].clone()]);
            records.push((start as u64, first_line, wanted));
        }
        (at, line) = (at + line_end(&text[at..]), line + 1);
    }
    records
}

fn read(input: Input, format: &InputFormat, split_size: u64) -> Vec<Record> {
    let plan = Plan {
        input: format.clone(),
        splittable: true,
        reusable: true,
        key: Vec::new(),
        value: Vec::new(),
        combine: Combine::Nothing,
        reduce: Reduce::Skip,
        partitioning: Partitioning::Hash,
        group_by: None,
        hidden: 0,
        columns: Vec::new(),
        verbatim: false,
        needle: Vec::new(),
    };
    // Unless it is named, letters and NULs in turn would be taken for UTF-16, and a first NUL in that for UTF-32.
    let encoding = if input.name == "UTF-16" { encoding_rs::UTF_16LE } else { encoding_rs::UTF_8 };
    let reading = Reading { encoding: Some(encoding), ..Reading::default() };
    let (counters, monitor) = (Counters::default(), Arc::<Monitor>::default());
    let (inputs, rules) = ([input], Rules::new(&plan, &reading, split_size, &counters, &monitor));
    let (splits, mut scratch, mut records, mut lines) = (Splits::new(&inputs, &rules), Scratch::default(), vec![], 0);
    while let Some(split) = splits.next() {
        let mut split = split.unwrap();
        lines += split.start().unwrap();
        while let Some(batch) = split.next_batch(&mut scratch).unwrap() {
            let strings = || batch.records.columns.iter().filter(|column| column.kind != Kind::Integer);
            let fields = |row| Some(strings().map(|column| column.string(row).to_vec()).collect());
            let mut found: Vec<_> = (0..batch.records.rows).map(|row| (batch.start_of(row), fields(row))).collect();
            assert!(found.is_sorted_by_key(|record| record.0));
            found.extend(batch.faults.iter().map(|fault| (fault.at, None)));
            found.sort();
            let (mut line, mut counted) = (lines, 0);
            for (at, fields) in found {
                line += super::lines::count(&batch.text[std::mem::replace(&mut counted, at)..at]);
                records.push((batch.offset + at as u64, line, fields));
            }
            lines += batch.lines;
        }
    }
    records
}

/// Gives a few bytes at a time, as a slow pipe does.
struct Trickle(io::Cursor<Vec<u8>>, usize);

impl Read for Trickle {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let len = into.len().min(self.1);
        self.0.read(&mut into[..len])
    }
}

/// Reads `text` as ranges and as streams, in tasks of many sizes.
fn check(rng: &mut StdRng, text: &[u8], format: &InputFormat, expected: &[Record]) {
    let sizes =
        if text.len() < 5000 { [1, 2, rng.random_range(3..200), 1 << 30] } else { [999, 4096, 70_000, 1 << 30] };
    for split_size in sizes {
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
        gzip.write_all(text).unwrap();
        let trickle = Trickle(io::Cursor::new(text.to_vec()), *[1, 7, 5000].choose(rng).unwrap());
        let mut inputs = vec![
            Input::bytes("ranges", text),
            Input::bytes("ranges after a byte order mark", [b"\xEF\xBB\xBF", text].concat()),
            Input::stream("a stream", trickle),
            Input::bytes("gzip", gzip.finish().unwrap()),
        ];
        if let Ok(text) = str::from_utf8(text) {
            let units = [0xFEFF].into_iter().chain(text.encode_utf16());
            inputs.push(Input::bytes("UTF-16", units.flat_map(u16::to_le_bytes).collect::<Vec<_>>()));
        }
        for input in inputs {
            let (name, actual) = (input.name.clone(), read(input, format, split_size));
            if let Some(at) = (0..actual.len().max(expected.len())).find(|&at| actual.get(at) != expected.get(at)) {
                let (actual, expected, text) =
                    (actual.get(at), expected.get(at), text[..text.len().min(999)].escape_ascii());
                panic!("as {name} in tasks of {split_size}, record {at} is {actual:?}, not {expected:?}, in {text}");
            }
        }
    }
}

fn soup(rng: &mut StdRng, pieces: &[&[u8]], count: usize) -> Vec<u8> {
    (0..count).flat_map(|_| *pieces.choose(rng).unwrap()).copied().collect()
}

#[test]
fn lines_equal_a_plain_readers() {
    for seed in 0..200 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let pieces: [&[u8]; 9] =
            [b"\n", b"a", b"\0", "中".as_bytes(), &[b'b'; 61], b"\r\n", b"\r", b"\x0b\x0c", b"\xE4\xB8"];
        let pieces = &pieces[..*[1, 5, 6, 8, 9].choose(rng).unwrap()];
        let count = if seed % 50 == 0 { 20_000 } else { rng.random_range(0..80) };
        let mut text = soup(rng, pieces, count);
        if seed % 100 == 0 {
            // One line is longer than a block and than a task.
            text.splice(0..0, vec![b'c'; 150_000]);
        }
        let format = [InputFormat::Lines, InputFormat::ByteLines].choose(rng).unwrap();
        check(rng, &text, format, &plain_lines(&text, *format == InputFormat::Lines));
    }
}

/// A header and rows that are mostly right. `noise` is the share that is any mix of CSV's marks.
fn any_csv(rng: &mut StdRng, separator: u8, rows: usize, noise: f64) -> Vec<u8> {
    let (comma, end): (&[u8], &[u8]) = (&[separator], *[&b"\n"[..], b"\r\n", b"\r"].choose(rng).unwrap());
    let (header, quoted) = ([b"x", comma, b"y", comma, b"z", end].concat(), *[0.0, 0.02, 0.5].choose(rng).unwrap());
    let mut text = header.clone();
    for _ in 0..rows {
        if rng.random_bool(noise) {
            let count = rng.random_range(0..12);
            text.extend(soup(
                rng,
                &[b"\"", b"\"", comma, comma, b"a", b" ", b"\n", b"\r", &[b'b'; 29], &header],
                count,
            ));
            continue;
        }
        for after in [comma, comma, end] {
            let count = rng.random_range(0..5);
            if rng.random_bool(quoted) {
                let inner = soup(rng, &[b"a", b"\"\"", comma, b"\n", b"\r\n", &[b'b'; 29], &header], count);
                text.extend([b"\"", &inner[..], b"\""].concat());
            } else {
                text.extend(soup(rng, &[b"a", b"1", b" ", "é".as_bytes(), &[b'b'; 29]], count));
            }
            text.extend(after);
        }
    }
    if rows > 0 && rng.random() {
        text.pop_if(|last| last.is_ascii());
    }
    text
}

#[test]
fn csv_equals_a_plain_readers() {
    let named = ["z", "x"].map(|name| CsvColumn { name: name.into(), numeric: false }).into();
    let format = InputFormat::Csv(CsvColumns { named, others: false });
    for seed in 0..300 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let (separator, noise) = (*b",;\t".choose(rng).unwrap(), *[0.0, 0.1, 1.0].choose(rng).unwrap());
        let rows = if seed % 50 == 0 { 4000 } else { rng.random_range(0..20) };
        let text = any_csv(rng, separator, rows, noise);
        check(rng, &text, &format, &plain_csv(&text, separator));
    }
}
