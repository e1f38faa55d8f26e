//! A mapper alone: each word with its length.

use mrhost_sdk::prelude::*;

struct Lengths;

impl Job for Lengths {
    type Key = str;
    type Value = i64;
    type Combine = ();
    const PARAMS: &[Param] = &[Param::flag("ordered", "Cut the parts by ranges of keys")];

    fn new(plan: &mut Plan<Self>) -> Result<Self> {
        if plan.param("ordered")? {
            plan.total_order();
        }
        Ok(Self)
    }

    fn map(&mut self, line: Line, out: &mut Emit<Self>) -> Result<()> {
        line.words().try_for_each(|word| out.emit(word, word.len() as i64))
    }
}

export!(Lengths: mapper);
