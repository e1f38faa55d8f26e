//! Each vector routine against its obvious scalar twin.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::scan::{Letter, NotSpace};
use crate::{Bytes, Column, Decimal, Kind, NumberError, chunk_at};

/// `text` between two margins, which a routine may read but must ignore.
fn embedded<T>(margins: &(Vec<u8>, Vec<u8>), text: &[u8], read: impl FnOnce(Bytes<'_>) -> T) -> T {
    let buffer = [&margins.0, text, &margins.1].concat();
    read(Bytes::within(&buffer, margins.0.len()..margins.0.len() + text.len()))
}

fn text(max: usize) -> impl Strategy<Value = Vec<u8>> {
    let byte = prop_oneof![4 => prop::sample::select(&b"aZz@[`{ \t\x0b\r\x08\x0e,;09.-"[..]), 1 => any::<u8>()];
    prop::collection::vec(byte, 0..max)
}

fn margins() -> impl Strategy<Value = (Vec<u8>, Vec<u8>)> {
    (text(40), text(140))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn runs_equal_a_split(margins in margins(), text in text(200), repeat in 1..70_usize) {
        let text: Vec<u8> = text.iter().enumerate().flat_map(|(at, &byte)| vec![byte; if at == 3 { repeat } else { 1 }]).collect();
        let split = |gap: fn(&u8) -> bool| text.split(gap).filter(|run| !run.is_empty()).map(<[u8]>::to_vec).collect::<Vec<_>>();
        let words: Vec<_> = embedded(&margins, &text, |bytes| bytes.runs(NotSpace).map(|run| run.to_vec()).collect());
        prop_assert_eq!(words, split(|byte| b" \t\n\x0b\x0c\r".contains(byte)));
        let letters: Vec<_> = embedded(&margins, &text, |bytes| bytes.runs(Letter).map(|run| run.to_vec()).collect());
        prop_assert_eq!(letters, split(|byte| !byte.is_ascii_alphabetic()));
    }

    #[test]
    fn positions_equal_a_search(margins in margins(), text in text(80)) {
        let found = embedded(&margins, &text, |bytes| (bytes.position(*b",\0"), bytes.last_position(b';')));
        let expected = (text.iter().position(|byte| b",\0".contains(byte)), text.iter().rposition(|&byte| byte == b';'));
        prop_assert_eq!(found, expected);
    }

    #[test]
    fn copies_and_comparisons_ignore_the_margins(margins in margins(), text in text(300), flip in 0..600_usize) {
        let mut copy = b"x".to_vec();
        embedded(&margins, &text, |bytes| bytes.append_to(&mut copy));
        prop_assert_eq!(&copy[1..], &text[..]);
        let head: [u8; 16] = std::array::from_fn(|at| text.get(at).copied().unwrap_or(0));
        prop_assert_eq!(embedded(&margins, &text, |bytes| bytes.head().to_le_bytes()), head);
        let mut other = text.clone();
        other.iter_mut().skip(flip).take(1).for_each(|byte| *byte ^= 1);
        prop_assert_eq!(embedded(&margins, &text, |bytes| bytes == Bytes::from(&other[..])), text == other);
    }

    #[test]
    fn short_numbers_equal_the_general_reader(margins in margins(), text in "[-+ ]?[0-9]{0,17}[.,:/e]?[0-9]{0,9}[.x]?") {
        for point in *b".," {
            let fast = embedded(&margins, text.as_bytes(), |bytes| Decimal::parse(bytes, point));
            prop_assert_eq!(fast, Decimal::parse_any(text.as_bytes(), point));
        }
    }

    #[test]
    fn every_double_reads_back(value in prop::num::f64::NORMAL | prop::num::f64::SUBNORMAL | prop::num::f64::NEGATIVE | prop::num::f64::POSITIVE) {
        let number: Decimal = format!("{value:e}").parse().unwrap();
        prop_assert_eq!(number.to_f64(), value);
        prop_assert_eq!(number.to_string(), value.to_string());
        prop_assert_eq!(value.to_string().parse(), Ok(number));
    }

    #[test]
    fn decimals_order_by_value(left in -1e9..1e9_f64, right in any::<f64>()) {
        let exact = |value: f64| format!("{value:e}").parse::<Decimal>().unwrap();
        prop_assert_eq!(exact(left).partial_cmp(&exact(right)), left.partial_cmp(&right));
    }
}

#[test]
fn every_short_text_reads_as_the_general_reader_reads_it() {
    let margins = (b"-1234567890.123456789-".to_vec(), b"5".to_vec());
    for (len, number) in (0..=6).flat_map(|len| (0..6_usize.pow(len)).map(move |number| (len, number))) {
        let text: Vec<u8> = (0..len).map(|at| b"-.07/:"[number / 6_usize.pow(at) % 6]).collect();
        for text in [text.clone(), [&text, &b"12345678901"[..]].concat()] {
            let fast = embedded(&margins, &text, |bytes| Decimal::parse(bytes, b'.'));
            assert_eq!(fast, Decimal::parse_any(&text, b'.'), "{}", text.escape_ascii());
        }
    }
}

#[test]
fn a_chunk_never_passes_the_end_of_its_buffer() {
    let buffer: Vec<u8> = (0..20).collect();
    for (len, start) in
        (0..20).flat_map(|len| (0..24).chain([usize::MAX - 3, usize::MAX]).map(move |start| (len, start)))
    {
        assert_eq!(chunk_at::<4>(&buffer[..len], start), buffer[..len].get(start..).and_then(<[u8]>::first_chunk));
    }
}

#[test]
fn the_range_of_numbers() {
    let read = |text: &str| text.parse::<Decimal>().map(|number| number.to_string());
    assert_eq!(read(" +2.50 ").unwrap(), "2.5");
    assert_eq!(read("-0.0").unwrap(), "0");
    assert_eq!(read("0e999").unwrap(), "0");
    assert_eq!(read(&"9".repeat(38)).unwrap(), "9".repeat(38));
    assert_eq!(read(&format!("1.{}", "0".repeat(60))).unwrap(), "1");
    assert_eq!(read(&"9".repeat(39)), Err(NumberError::TooPrecise));
    for text in ["1e999", "1.8e308", "1e-325", "1e99999999999999999999"] {
        assert_eq!(read(text), Err(NumberError::OutOfRange), "{text}");
    }
    for text in ["", ".", "-", "1e", "1,200", "1 2", "--1", "inf", "NaN", "0x10"] {
        assert_eq!(read(text), Err(NumberError::Malformed), "{text}");
    }
}

#[test]
fn a_column_keeps_every_decimal_and_takes_rows_back() {
    let numbers = ["7", "2.5", "-123456789012345678901234567890.5", "0"].map(|text| text.parse().ok());
    let mut column = Column::new(Kind::Decimal);
    numbers.iter().flatten().for_each(|number| column.push_decimal(*number));
    column.push_null();
    assert_eq!([0, 1, 2, 3].map(|row| column.view().decimal(row)), numbers);
    assert_eq!(column.view().decimal(4), None);
    column.truncate(2);
    assert_eq!((column.cells.len(), column.tags.len(), column.bytes.len()), (2, 2, 0));
}
