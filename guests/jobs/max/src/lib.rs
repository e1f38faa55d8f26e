use mrhost_sdk::prelude::*;

struct Maximum;

impl Job for Maximum {
    type Key = ();
    type Value = Decimal;
    type Combine = Max;
    const HELP: &str = "The largest of a number on each line.";

    fn new(plan: &mut Plan<Self>) -> Result<Self> {
        plan.reusable().columns(["max"]);
        Ok(Self)
    }

    fn map(&mut self, line: Line, out: &mut Emit<Self>) -> Result<()> {
        line.number()?.map_or(Ok(()), |number| out.emit((), number))
    }
}

export!(Maximum);
