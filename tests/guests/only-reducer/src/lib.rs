//! A reducer alone, which adds integers and ends each part with its total.

use mrhost_sdk::prelude::*;

struct Totals(i64);

impl Job for Totals {
    type Key = str;
    type Value = i64;
    type Combine = ();

    fn new(_: &mut Plan<Self>) -> Result<Self> {
        Ok(Self(0))
    }
}

impl Reducer for Totals {
    fn reduce(&mut self, key: Key<Self>, values: Values<Self>, out: &mut Rows) -> Result<()> {
        let sum: i64 = values.sum();
        self.0 += sum;
        out.write((key, sum))
    }

    fn finish_part(&mut self, out: &mut Rows) -> Result<()> {
        out.write(("total", self.0))
    }
}

export!(Totals: reducer);
