//! The mistakes that `mrhost check` is for, in a job on lines of a name and a number.

use std::collections::BTreeMap;

use mrhost_sdk::prelude::*;

struct Flawed {
    flaw: String,
    seen: BTreeMap<String, i64>,
}

const FLAWS: &[&str] = &[
    "float-sum",
    "mean-of-means",
    "sums-as-keys",
    "sums-as-rows",
    "skips-first-line",
    "not-reusable",
    "needs-neighbour",
    "keeps-first",
];

impl Job for Flawed {
    type Key = (i64, String);
    type Value = f64;
    type Combine = Custom;
    const PARAMS: &[Param] = &[Param::choice("flaw", FLAWS, "What it does wrong")];

    fn new(plan: &mut Plan<Self>) -> Result<Self> {
        let flaw = plan.param("flaw")?;
        if flaw == "not-reusable" {
            plan.reusable();
        }
        Ok(Self { flaw, seen: BTreeMap::new() })
    }

    fn map(&mut self, line: Line, out: &mut Emit<Self>) -> Result<()> {
        let (name, number) = line.as_str().split_once(' ').ok_or("expected a name and a number")?;
        let is_first = self.seen.is_empty();
        *self.seen.entry(name.into()).or_default() += 1;
        match &self.flaw[..] {
            "sums-as-keys" => Ok(()),
            "skips-first-line" | "not-reusable" if is_first => Ok(()),
            "needs-neighbour" if name == "more" && is_first => bail!("it continues no line"),
            _ => out.emit((0, name), number.parse::<f64>()?),
        }
    }

    fn finish(&mut self, out: &mut Emit<Self>) -> Result<()> {
        let mut sums = self.seen.iter().filter(|_| self.flaw == "sums-as-keys");
        sums.try_for_each(|(name, &sum)| out.emit((sum, name.as_str()), 0.0))
    }
}

impl Combiner for Flawed {
    fn combine(&mut self, _: Key<Self>, values: Values<Self>) -> Result<f64> {
        let values: Vec<_> = values.collect();
        Ok(match &self.flaw[..] {
            "mean-of-means" => values.iter().sum::<f64>() / values.len() as f64,
            "keeps-first" => values[0],
            _ => values.iter().sum(),
        })
    }
}

impl Reducer for Flawed {
    fn reduce(&mut self, key: Key<Self>, mut values: Values<Self>, out: &mut Rows) -> Result<()> {
        match &self.flaw[..] {
            "sums-as-keys" => out.write(key),
            "sums-as-rows" => values.try_for_each(|sum| out.write((sum, key.1))),
            _ => out.write((key.1, self.combine(key, values)?)),
        }
    }
}

export!(Flawed);
