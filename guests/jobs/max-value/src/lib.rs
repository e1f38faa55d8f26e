use mrhost_sdk::prelude::*;

struct MaxValue;

impl Job for MaxValue {
    type Key = str;
    type Value = Decimal;
    type Combine = Max;
    const HELP: &str = "The largest number among words and numbers.\n\
        Words are ignored. What may be a number but is not written as one, such as 1,200 or $5, is a bad record.";

    fn new(plan: &mut Plan<Self>) -> Result<Self> {
        plan.reusable().columns(["name", "max"]);
        Ok(Self)
    }

    fn map(&mut self, line: Line, out: &mut Emit<Self>) -> Result<()> {
        let mut largest = None;
        for word in line.words() {
            match word.has_digit().then(|| Decimal::parse(word.as_bytes(), b'.')) {
                Some(Ok(number)) => largest = largest.max(Some(number)),
                Some(Err(_)) if may_be_a_number(word) => _ = word.number()?,
                _ => {}
            }
        }
        largest.map_or(Ok(()), |number| out.emit("Max", number))
    }
}

/// Whether a word, or a piece of it between commas, semicolons or spaces beyond ASCII, has a digit
/// and no letter but an exponent's.
fn may_be_a_number(word: Text) -> bool {
    word.as_str().split(|c: char| c.is_whitespace() || matches!(c, ',' | ';' | '，' | '；' | '、')).any(|piece| {
        piece.bytes().any(|byte| byte.is_ascii_digit())
            && (!piece.chars().any(char::is_alphabetic) || piece.parse::<f64>().is_ok())
    })
}

export!(MaxValue);
