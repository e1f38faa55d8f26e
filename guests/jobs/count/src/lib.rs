use mrhost_sdk::prelude::*;

struct CountLines {
    lines: i64,
}

impl Job for CountLines {
    type Key = ();
    type Value = i64;
    type Combine = Sum;
    const HELP: &str = "The number of lines, blank ones included.";

    fn new(plan: &mut Plan<Self>) -> Result<Self> {
        plan.reusable().byte_lines().columns(["count"]);
        Ok(Self { lines: 0 })
    }

    fn map_bytes(&mut self, _: Line<Bytes>, _: &mut Emit<Self>) -> Result<()> {
        self.lines += 1;
        Ok(())
    }

    fn finish(&mut self, out: &mut Emit<Self>) -> Result<()> {
        out.emit((), std::mem::take(&mut self.lines))
    }
}

export!(CountLines);
