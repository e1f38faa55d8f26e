//! A combiner alone, which adds integers.

use mrhost_sdk::prelude::*;

struct Add;

impl Job for Add {
    type Key = str;
    type Value = i64;
    type Combine = Custom;
}

impl Combiner for Add {
    fn combine(&mut self, _: Key<Self>, values: Values<Self>) -> Result<i64> {
        Ok(values.sum())
    }
}

export!(Add: combiner);
