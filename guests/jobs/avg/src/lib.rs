use mrhost_sdk::prelude::*;

struct Average;

impl Job for Average {
    type Key = ();
    type Value = Decimal;
    type Combine = Mean;
    const HELP: &str = "The mean of a number on each line.";

    fn new(plan: &mut Plan<Self>) -> Result<Self> {
        plan.reusable().columns(["mean"]);
        Ok(Self)
    }

    fn map(&mut self, line: Line, out: &mut Emit<Self>) -> Result<()> {
        line.number()?.map_or(Ok(()), |number| out.emit((), number))
    }
}

export!(Average);
