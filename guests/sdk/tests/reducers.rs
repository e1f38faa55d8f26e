//! What a reducer may keep, and write after its last group.

use mrhost_sdk::prelude::*;
use mrhost_sdk::testing::Test;

/// Enough for several blocks of a stash.
const ITEMS: i64 = 300_000;

struct Sums;

impl Job for Sums {
    type Key = i64;
    type Value = ();
    type Combine = ();
    const PARAMS: &[Param] = &[Param::flag("stateless", "Promise what is not so")];

    fn new(plan: &mut Plan<Self>) -> Result<Self> {
        if plan.param("stateless")? {
            plan.stateless();
        }
        Ok(Self)
    }

    fn map(&mut self, line: Line, out: &mut Emit<Self>) -> Result<()> {
        out.emit(line.parse::<i64>()?, ())
    }
}

fn sum(stash: &Stash<i64>) -> Result<i64> {
    let mut sum = 0;
    stash.for_each(|item| {
        sum += item;
        Ok(())
    })?;
    Ok(sum)
}

impl Reducer for Sums {
    fn reduce(&mut self, key: i64, _: Values<Self>, out: &mut Rows) -> Result<()> {
        let (mut same, mut negated) = (Stash::default(), Stash::default());
        for _ in 0..ITEMS {
            same.push(key);
            negated.push(-key);
        }
        let first = sum(&same)?;
        same.clear();
        out.write((first, sum(&same)?, sum(&negated)?))
    }

    fn finish_part(&mut self, out: &mut Rows) -> Result<()> {
        out.write("end")
    }
}

export!(Sums);

#[test]
fn each_stash_gives_back_its_own_items() {
    let rows = Test::<Sums>::new().lines(["1", "2"]).unwrap().rows;
    assert_eq!(rows, ["300000\t0\t-300000", "600000\t0\t-600000", "end"]);
}

#[test]
fn a_stateless_job_may_write_no_closing_rows() {
    let error = Test::<Sums>::new().param("stateless", "true").lines(["1"]).unwrap_err();
    assert!(error.to_string().contains("cannot be `stateless`"), "{error}");
}
