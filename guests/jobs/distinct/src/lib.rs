use mrhost_sdk::prelude::*;

struct DistinctLines;

impl Job for DistinctLines {
    type Key = [u8];
    type Value = ();
    type Combine = Distinct;
    const HELP: &str = "Each line once, in byte order.";

    fn new(plan: &mut Plan<Self>) -> Result<Self> {
        plan.reusable().byte_lines().verbatim();
        Ok(Self)
    }

    fn map_bytes(&mut self, line: Line<Bytes>, out: &mut Emit<Self>) -> Result<()> {
        out.emit(line, ())
    }
}

export!(DistinctLines);
