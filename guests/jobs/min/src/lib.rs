use mrhost_sdk::prelude::*;

struct Minimum;

impl Job for Minimum {
    type Key = ();
    type Value = Decimal;
    type Combine = Min;
    const HELP: &str = "The smallest of a number on each line.";

    fn new(plan: &mut Plan<Self>) -> Result<Self> {
        plan.reusable().columns(["min"]);
        Ok(Self)
    }

    fn map(&mut self, line: Line, out: &mut Emit<Self>) -> Result<()> {
        line.number()?.map_or(Ok(()), |number| out.emit((), number))
    }
}

export!(Minimum);
