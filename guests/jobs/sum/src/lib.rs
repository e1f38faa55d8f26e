use mrhost_sdk::prelude::*;

struct Total;

impl Job for Total {
    type Key = ();
    type Value = Decimal;
    type Combine = Sum;
    const HELP: &str = "The exact sum of a number on each line.";

    fn new(plan: &mut Plan<Self>) -> Result<Self> {
        plan.reusable().columns(["sum"]);
        Ok(Self)
    }

    fn map(&mut self, line: Line, out: &mut Emit<Self>) -> Result<()> {
        line.number()?.map_or(Ok(()), |number| out.emit((), number))
    }
}

export!(Total);
