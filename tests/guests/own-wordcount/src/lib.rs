//! A word count with its own combiner and reducer, where the bundled one has a fold.

use mrhost_sdk::prelude::*;

struct WordCount;

impl Job for WordCount {
    type Key = str;
    type Value = i64;
    type Combine = Custom;

    fn new(plan: &mut Plan<Self>) -> Result<Self> {
        plan.stateless().columns(["word", "count"]);
        Ok(Self)
    }

    fn map(&mut self, line: Line, out: &mut Emit<Self>) -> Result<()> {
        line.words().try_for_each(|word| out.emit(word, 1))
    }
}

impl Combiner for WordCount {
    fn combine(&mut self, _: Key<Self>, counts: Values<Self>) -> Result<i64> {
        Ok(counts.sum())
    }
}

impl Reducer for WordCount {
    fn reduce(&mut self, word: Key<Self>, counts: Values<Self>, out: &mut Rows) -> Result<()> {
        out.write((word, counts.sum::<i64>()))
    }
}

export!(WordCount);
