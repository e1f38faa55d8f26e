//! A pair's strings arrive whole, whether they stay in the input or are copied.

use mrhost_sdk::prelude::*;
use mrhost_sdk::testing::Test;

struct Echo;

impl Job for Echo {
    type Key = (Option<String>, String);
    type Value = Decimal;
    type Combine = ();

    fn new(plan: &mut Plan<Self>) -> Result<Self> {
        plan.map_only();
        Ok(Self)
    }

    fn map(&mut self, line: Line, out: &mut Emit<Self>) -> Result<()> {
        let (how, word) = line.cut(b' ').ok_or("two words")?;
        let one = Decimal::new(1, 0);
        match how.as_str() {
            "slice" => out.emit((Some(&word.as_str()[1..]), word), one),
            "absent" => out.emit((None::<Text>, word), one),
            "made" => out.emit((Some(word.to_uppercase()), word), one),
            "date" => out.emit((Some(word), Text::from("2016-01-02").date()?.ok_or("a date")?), one),
            "back" => out.emit((Some(word), how), one).and(out.emit((Some(how), how), one)),
            _ => out.emit((Some(how), word), word.len().to_string().repeat(20).parse::<Decimal>()?),
        }
    }
}

export!(Echo);

fn expected(how: &str, word: &str) -> Vec<String> {
    match how {
        "slice" => vec![format!("{}\t{word}\t1", &word[1..])],
        "absent" => vec![format!("\t{word}\t1")],
        "made" => vec![format!("{}\t{word}\t1", word.to_uppercase())],
        "date" => vec![format!("{word}\t20160102\t1")],
        "back" => vec![format!("{word}\t{how}\t1"), format!("{how}\t{how}\t1")],
        _ => vec![format!("{how}\t{word}\t{}", word.len().to_string().repeat(20))],
    }
}

fn check(hows: &[&str]) {
    let lines: Vec<_> = hows.iter().enumerate().map(|(at, how)| (*how, format!("wé{at}"))).collect();
    let outcome = Test::<Echo>::new().lines(lines.iter().map(|(how, word)| format!("{how} {word}"))).unwrap();
    assert_eq!(outcome.rows, lines.iter().flat_map(|(how, word)| expected(how, word)).collect::<Vec<_>>());
}

#[test]
fn every_order_of_four_kinds_of_string() {
    const HOWS: [&str; 6] = ["slice", "absent", "made", "date", "back", "wide"];
    (0..6 * 6 * 6 * 6).for_each(|number| check(&[1, 6, 36, 216].map(|place| HOWS[number / place % 6])));
}

#[test]
fn a_block_that_is_sent_in_several_calls() {
    check(&[&["slice"; 5000][..], &["back"], &["absent", "slice"].repeat(5000)].concat());
}
