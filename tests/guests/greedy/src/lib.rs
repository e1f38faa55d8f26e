//! A job that never ends, with which the benchmark floods a server.

use std::hint::black_box;

use mrhost_sdk::prelude::*;

struct Greedy {
    takes_memory: bool,
}

impl Job for Greedy {
    type Key = str;
    type Value = i64;
    type Combine = Sum;
    const PARAMS: &[Param] = &[Param::choice("wants", &["cpu", "memory"], "What it takes all of")];

    fn new(plan: &mut Plan<Self>) -> Result<Self> {
        Ok(Self { takes_memory: plan.param::<String>("wants")? == "memory" })
    }

    fn map(&mut self, _: Line, _: &mut Emit<Self>) -> Result<()> {
        loop {
            if black_box(self.takes_memory) {
                black_box(vec![1_u8; 16 << 20].leak());
            }
        }
    }
}

export!(Greedy);
