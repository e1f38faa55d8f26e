//! Doubles against Hadoop's text, and every format against a reader of it.

use std::io::Read;

use mrhost_wire::{Block, Decimal, Kind};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::double::write_double;
use super::{Compression, Form, Format, Formatter, Rows, Sink};
use crate::order::Place;
use crate::report::Counters;
use crate::threads::{on_every_thread, pool};
use crate::{Monitor, Result};

/// Bits, and what Hadoop prints for them. Where Java 17 gives more digits than needed, these are the fewest.
#[rustfmt::skip]
const DOUBLES: &[(u64, &str)] = &[
    (0x4051800000000000, "70.0"), (0x416312d000000000, "1.0E7"), (0x3f1a36e2eb1c432d, "1.0E-4"),
    (0x3f50624dd2f1a9fc, "0.001"), (0x419d6f3454000000, "1.23456789E8"), (0x8000000000000000, "-0.0"),
    (0x0000000000000000, "0.0"), (0x416312cfe0000000, "9999999.0"), (0x416312cffff7ced9, "9999999.999"),
    (0x3f50385c67dfe32a, "9.9E-4"), (0x3eef75104d551d69, "1.5E-5"), (0x3fb999999999999a, "0.1"),
    (0x3fd3333333333334, "0.30000000000000004"), (0x4053600000000000, "77.5"),
    (0xc00e773119dcc467, "-3.808199121522694"), (0x400f45d1745d1746, "3.909090909090909"),
    (0x4059000000000000, "100.0"), (0x444b1ae4d6e2ef50, "1.0E21"), (0x4480f0cf064dd592, "1.0E22"),
    (0x44b52d02c7e14af6, "1.0E23"), (0x44c52d02c7e14af6, "2.0E23"), (0x3f60624dd2f1a9fc, "0.002"),
    (0x447c7e83209e90b2, "8.41E21"), (0x438f67ea69ed3795, "2.82879384806159E17"),
    (0x4340000000000000, "9.007199254740992E15"), (0x43e0000000000000, "9.223372036854776E18"),
    (0x7fefffffffffffff, "1.7976931348623157E308"), (0x0000000000000001, "4.9E-324"),
    (0x0010000000000000, "2.2250738585072014E-308"), (0x7ff8000000000000, "NaN"),
    (0x7ff0000000000000, "Infinity"), (0xfff0000000000000, "-Infinity"),
];

fn double(value: f64) -> String {
    let mut text = Vec::new();
    write_double(value, &mut text);
    String::from_utf8(text).unwrap()
}

#[test]
fn doubles_are_hadoops() {
    DOUBLES.iter().for_each(|&(bits, text)| assert_eq!(double(f64::from_bits(bits)), text));
}

#[test]
fn doubles_read_back_and_are_as_short_as_the_standard_librarys() {
    let rng = &mut StdRng::seed_from_u64(1);
    for _ in 0..30_000 {
        let ratio = f64::from(rng.random::<i32>() >> rng.random_range(0..32)) / f64::from(rng.random_range(1..5000));
        let round = format!("{}e{}", rng.random_range(-99..99), rng.random_range(-30..30)).parse().unwrap();
        for value in [f64::from_bits(rng.random()), ratio, round].into_iter().filter(|value| value.is_normal()) {
            let plain = (1e-3..1e7).contains(&value.abs());
            let mut expected = if plain { format!("{value:?}") } else { format!("{value:E}") };
            if !expected.contains('.') {
                expected = expected.replace('E', ".0E");
            }
            // Two equally short spellings may be equally near, so the last digit may differ.
            let (text, shape) = (double(value), |text: &str| text.replace(|c: char| c.is_ascii_digit(), "0"));
            assert_eq!((text.parse(), shape(&text)), (Ok(value), shape(&expected)), "{text} for {expected}");
        }
    }
}

fn formatted(form: &Form, block: &Block) -> String {
    let names: Vec<_> = ["a", "b", "c", "d"][..block.columns.len()].iter().map(ToString::to_string).collect();
    let (formatter, view) = (Formatter::new(form, &names, false), block.view());
    let mut out = formatter.header();
    formatter.prepare(&view.columns).unwrap().write(&mut (0..block.rows), usize::MAX, &mut out);
    String::from_utf8(out).unwrap()
}

/// Rows of text, a float, a decimal and text again. Each of the last three may have no value.
fn any_rows(rng: &mut StdRng) -> (Block, Vec<[Value; 4]>) {
    let letters = ["a", "é", "0123456789abcdef", " ", "\\", "\"", ",", ";", "::", "\t", "\n", "\r", "\x01"];
    let letters = &letters[..*[3, 5, 9, 13].choose(rng).unwrap()];
    let (mut block, mut rows) = (Block::new([Kind::Text, Kind::Float, Kind::Decimal, Kind::Text]), Vec::new());
    for _ in 0..rng.random_range(1..20) {
        let mut text = || (0..rng.random_range(0..8)).map(|_| *letters.choose(rng).unwrap()).collect::<String>();
        let (first, last, tenths) = (text(), text(), 2 * rng.random_range(-500..500) + 1);
        let number = f64::from(tenths) / 10.0;
        block.columns[0].push_string(first.as_bytes().into());
        if rng.random_bool(0.2) {
            block.columns[1..].iter_mut().for_each(|column| column.push_null());
            rows.push([json!(first), Value::Null, Value::Null, Value::Null]);
        } else {
            block.columns[1].push_float(number);
            block.columns[2].push_decimal(Decimal::new((tenths * 100).into(), -3));
            block.columns[3].push_string(last.as_bytes().into());
            rows.push([json!(first), json!(number), json!(number), json!(last)]);
        }
        block.rows += 1;
    }
    (block, rows)
}

/// The rows with `escape` applied to their text, field by field.
fn joined(rows: &[[Value; 4]], separator: &str, end: &str, escape: impl Fn(&str) -> String) -> String {
    let field = |value: &Value| match value {
        Value::Null => String::new(),
        Value::String(text) => escape(text),
        number => number.to_string(),
    };
    rows.iter().map(|row| row.each_ref().map(field).join(separator) + end).collect()
}

#[test]
fn each_format_equals_its_plain_twin() {
    let rng = &mut StdRng::seed_from_u64(2);
    for _ in 0..1000 {
        let (block, rows) = any_rows(rng);
        let form = |format, separator: &str| Form { format, separator: Some(separator.into()), ..Form::default() };
        for separator in ["\t", ",", ",;"] {
            let escape = |text: &str| {
                let text = text.replace('\t', "\\t").replace('\n', "\\n").replace('\r', "\\r");
                text.replace(separator, &format!("\\{separator}"))
            };
            assert_eq!(formatted(&form(Format::Text, separator), &block), joined(&rows, separator, "\n", escape));
        }
        for separator in [",", ";"] {
            let quote = |text: &str| {
                let text = format!("{}{text}", if text.starts_with(['\t', '\r']) { "'" } else { "" });
                let needs_quotes = text.contains(['"', '\n', '\r']) || text.contains(separator);
                if needs_quotes { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
            };
            let expected = "a,b,c,d\r\n".replace(',', separator) + &joined(&rows, separator, "\r\n", quote);
            assert_eq!(formatted(&form(Format::Csv, separator), &block), expected);
        }
        for header in [false, true] {
            let text = formatted(&Form { format: Format::Jsonl, header, ..Form::default() }, &block);
            let row = |[a, b, c, d]: &[Value; 4]| match header {
                true => json!({"a": a, "b": b, "c": c, "d": d}).to_string() + "\n",
                false => json!([a, b, c, d]).to_string() + "\n",
            };
            assert_eq!(text, rows.iter().map(row).collect::<String>());
        }
    }
}

#[test]
fn json_has_no_numbers_that_it_cannot_read() {
    let mut block = Block::new([Kind::Float]);
    [f64::NAN, f64::NEG_INFINITY, 1e-4].into_iter().for_each(|value| block.columns[0].push_float(value));
    block.rows = 3;
    let text = formatted(&Form { format: Format::Jsonl, ..Form::default() }, &block);
    assert_eq!(text, "[\"NaN\"]\n[\"-Infinity\"]\n[1.0E-4]\n");
}

/// A file for each part.
impl Sink for Vec<Vec<u8>> {
    fn begin_part(&mut self, part: u32) -> Result<bool> {
        assert_eq!(part as usize, self.len());
        self.push(Vec::new());
        Ok(true)
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.last_mut().unwrap().extend_from_slice(bytes);
        Ok(())
    }
}

fn decompressed(compression: Option<Compression>, bytes: &[u8]) -> String {
    let mut text = String::new();
    assert!(compression.is_none() || !bytes.is_empty(), "an empty file is not compressed data");
    match compression {
        None => { bytes }.read_to_string(&mut text),
        Some(Compression::Gz) => flate2::read::MultiGzDecoder::new(bytes).read_to_string(&mut text),
        Some(Compression::Zst) => zstd::Decoder::new(bytes).unwrap().read_to_string(&mut text),
    }
    .unwrap();
    text
}

#[test]
fn tasks_on_any_thread_are_written_in_order_and_every_part_is_whole() {
    const THREADS: usize = 3;
    for seed in 0..24 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let (header, max_waiting) = (rng.random(), *[1, 1 << 24].choose(rng).unwrap());
        let compression = [None, Some(Compression::Gz), Some(Compression::Zst)][seed as usize % 3];
        let mut tasks: Vec<(u32, i64)> =
            (0..12).map(|_| (rng.random_range(0..8), *[0, 1, 9, 9, 30_000].choose(rng).unwrap())).collect();
        tasks.sort_by_key(|task| task.0);
        let numbers = |task: usize| (0..tasks[task].1).map(move |row| ((task as i64) << 32) + row);
        let formatter = Formatter::new(&Form { header, ..Form::default() }, &["n".into()], false);
        let (monitor, counters, mut files) = (Monitor::default(), Counters::default(), Vec::<Vec<u8>>::new());
        let rows = Rows::new(&mut files, &formatter, compression, max_waiting, &counters, &monitor);
        let write = || {
            let mut writer = rows.writer();
            for task in (rayon::current_thread_index().unwrap()..tasks.len()).step_by(THREADS) {
                let mut block = Block::new([Kind::Integer]);
                numbers(task).for_each(|number| block.columns[0].push_integer(number));
                writer.begin_task(Place { file: task as u32 / 5, task: task as u64 % 5 });
                writer.begin_part(tasks[task].0)?;
                writer.write(tasks[task].1 as usize, &block.view().columns)?;
                writer.end_task(task % 5 == 4)?;
            }
            Ok(())
        };
        pool(THREADS, &monitor.limits).unwrap().install(|| on_every_thread(&monitor, write)).unwrap();
        rows.finish(9).unwrap();
        assert_eq!(files.len(), 9);
        for (part, file) in (0..).zip(&files) {
            let own = (0..tasks.len()).filter(|&task| tasks[task].0 == part).flat_map(numbers);
            let lines = header.then(|| "n\n".into()).into_iter().chain(own.map(|number| format!("{number}\n")));
            assert!(decompressed(compression, file) == lines.collect::<String>(), "part {part} of seed {seed}");
        }
    }
}
