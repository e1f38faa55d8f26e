//! A job with a third-party crate, and tests of the driver.

use mrhost_sdk::prelude::*;
use regex::Regex;

struct Levels(Regex);

#[inline(never)]
fn spin() {
    (0..500_000_000_u64).for_each(|turn| _ = std::hint::black_box(turn));
}

impl Job for Levels {
    type Key = str;
    type Value = i64;
    type Combine = Sum;
    const PARAMS: &[Param] = &[Param::text("pattern", "What to count").default(r"level=(\w+)")];

    fn new(plan: &mut Plan<Self>) -> Result<Self> {
        Ok(Self(Regex::new(&plan.param::<String>("pattern")?)?))
    }

    fn map(&mut self, line: Line, out: &mut Emit<Self>) -> Result<()> {
        println!("mapping {}", line.as_str());
        assert!(line.as_str() != "panic", "it went wrong");
        if line.as_str() == "spin" {
            spin();
            return Ok(());
        }
        mrhost_sdk::count("lines", 1);
        out.emit(&self.0.captures(line.as_str()).ok_or("it has no level")?[1], 1)
    }
}

export!(Levels);

#[cfg(test)]
mod tests {
    use mrhost_sdk::testing::Test;

    use super::*;

    #[test]
    fn parameters_counters_and_bad_records() -> Result<()> {
        let outcome = Test::<Levels>::new().param("pattern", "(.)$").lines(["ab", "ca", "b"])?;
        assert_eq!(outcome.rows, ["a\t1", "b\t2"]);
        assert_eq!(outcome.counters["lines"], 3);
        let failure = |test: Test<Levels>| test.lines(["level=x", "y"]).unwrap_err().to_string();
        assert_eq!(failure(Test::new()), "record 2: it has no level");
        assert_eq!(failure(Test::new().param("regex", "")), "there is no parameter regex");
        Ok(())
    }

    struct Sales;

    impl Job for Sales {
        type Key = str;
        type Value = Option<Decimal>;
        type Combine = ();

        fn new(plan: &mut Plan<Self>) -> Result<Self> {
            plan.csv([Column::text("region"), Column::number("price")]);
            plan.folds([Fold::Count, Fold::Min, Fold::Max, Fold::Sum, Fold::Mean, Fold::WholeMean, Fold::Stddev]);
            Ok(Self)
        }

        fn map_row(&mut self, row: Row, out: &mut Emit<Self>) -> Result<()> {
            out.emit(row.text(0), row.number(1))
        }
    }

    export!(Sales);

    #[test]
    fn folds() -> Result<()> {
        let outcome = Test::<Sales>::new().rows([["n", "1.5"], ["s", "N/A"], ["n", "2.5"], ["n", "3.50"]])?;
        assert_eq!(outcome.rows, ["n\t3\t1.5\t3.5\t7.5\t2.5\t2\t1.0", "s\t0\t\t\t\t\t\t"]);
        Ok(())
    }

    /// For each first letter, how many words there are of each length, longest first.
    struct Lengths;

    impl Job for Lengths {
        type Key = (String, i64);
        type Value = i64;
        type Combine = Custom;

        fn new(plan: &mut Plan<Self>) -> Result<Self> {
            plan.descending([1]).group_by(1);
            Ok(Self)
        }

        fn map(&mut self, line: Line, out: &mut Emit<Self>) -> Result<()> {
            line.words().try_for_each(|word| out.emit((&word.as_str()[..1], word.as_str().len() as i64), 1))
        }
    }

    impl Combiner for Lengths {
        fn combine(&mut self, _: Key<Self>, values: Values<Self>) -> Result<i64> {
            Ok(values.sum())
        }
    }

    impl Reducer for Lengths {
        fn reduce(&mut self, key: Key<Self>, values: Values<Self>, out: &mut Rows) -> Result<()> {
            out.write((key.0, List(values)))
        }
    }

    export!(Lengths);

    #[test]
    fn combiner_and_secondary_sort() -> Result<()> {
        assert_eq!(Test::<Lengths>::new().lines(["b a aaa", "a a"])?.rows, ["a\t1\t3", "b\t1"]);
        assert_eq!(Test::<Lengths>::new().lines([""])?.rows, [""; 0]);
        Ok(())
    }
}
