use mrhost_sdk::prelude::*;

struct WordCount;

impl Job for WordCount {
    type Key = str;
    type Value = i64;
    type Combine = Sum;
    const HELP: &str = "How often each word occurs.";

    fn new(plan: &mut Plan<Self>) -> Result<Self> {
        plan.columns(["word", "count"]);
        Ok(Self)
    }

    fn map(&mut self, line: Line, out: &mut Emit<Self>) -> Result<()> {
        line.words().try_for_each(|word| out.emit(word, 1))
    }
}

export!(WordCount);

#[test]
fn counts_words() -> Result<()> {
    let outcome = mrhost_sdk::testing::Test::<WordCount>::new().lines(["to be or", "not to be"])?;
    assert_eq!(outcome.rows, ["be\t2", "not\t1", "or\t1", "to\t2"]);
    Ok(())
}
