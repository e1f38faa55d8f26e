use std::cmp::Reverse;
use std::collections::BinaryHeap;

use mrhost_sdk::prelude::*;

struct Top {
    n: usize,
    /// The task's best lines so far, with the worst of them on top.
    best: BinaryHeap<(Reverse<Decimal>, String)>,
    written: usize,
}

impl Job for Top {
    type Key = (Decimal, String);
    type Value = ();
    type Combine = ();
    const HELP: &str = "The lines whose last tab-separated field is the largest number. Ties are in byte order.";
    const PARAMS: &[Param] = &[Param::integer("n", "How many lines to keep").default("10")];

    fn new(plan: &mut Plan<Self>) -> Result<Self> {
        plan.reusable().descending([0]).partition_by(|_, _| 0).verbatim();
        let n = plan.param::<i64>("n")?;
        if n < 0 {
            bail!("n={n} is negative");
        }
        Ok(Self { n: n.try_into().unwrap_or(usize::MAX), best: BinaryHeap::new(), written: 0 })
    }

    fn map(&mut self, line: Line, _: &mut Emit<Self>) -> Result<()> {
        let number = match line.cut_last(b'\t') {
            Some((_, last)) => last.number()?,
            None => line.number()?,
        };
        let Some(number) = number.map(Reverse) else { return Ok(()) };
        if self.best.len() < self.n {
            self.best.push((number, line.to_string()));
        } else if self.best.peek().is_some_and(|worst| (number, line.as_str()) < (worst.0, &worst.1)) {
            self.best.pop();
            self.best.push((number, line.to_string()));
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut Emit<Self>) -> Result<()> {
        self.best.drain().try_for_each(|(Reverse(number), line)| out.emit((number, line), ()))
    }
}

impl Reducer for Top {
    fn reduce(&mut self, (_, line): Key<Self>, copies: Values<Self>, out: &mut Rows) -> Result<()> {
        for () in copies.take(self.n - self.written) {
            self.written += 1;
            out.write(line)?;
        }
        Ok(())
    }
}

export!(Top);
