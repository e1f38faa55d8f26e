//! Jobs whose phases come from separate components.

use crate::support::{Dir, guest};

fn three_parts() -> String {
    format!("{} in --combiner {} --reducer {}", guest("only-mapper"), guest("only-combiner"), guest("only-reducer"))
}

#[test]
fn three_components_run_as_one_job() {
    let (outcome, report) = Dir::with([("in", "ab c ab\nc ab\n")]).report(&three_parts());
    assert_eq!(outcome.rows(), "ab\t6\nc\t2\ntotal\t8\n");
    let counters = &report["stages"][0]["counters"];
    assert_eq!(
        [&counters["Combiner calls"], &counters["Combine input records"], &counters["Reduce input records"]],
        [1, 5, 2]
    );
}

#[test]
fn no_combiner_means_no_calls() {
    let (outcome, report) = Dir::with([("in", "ab c ab\nc ab\n")]).report(&format!("{} --no-combiner", three_parts()));
    assert_eq!(outcome.rows(), "ab\t6\nc\t2\ntotal\t8\n");
    assert_eq!(report["stages"][0]["counters"]["Combiner calls"], 0);
}

#[test]
fn a_job_with_its_own_combiner_has_it_called() {
    let dir = Dir::with([("in", &"a b a\n".repeat(1000))]);
    let (outcome, report) = dir.report(&format!("{} in", guest("own-wordcount")));
    assert_eq!(outcome.rows(), "a\t2000\nb\t1000\n");
    let counters = &report["stages"][0]["counters"];
    assert!(counters["Combiner calls"].as_u64() > Some(0));
    assert_eq!([&counters["Combine input records"], &counters["Combine output records"]], [3000, 2]);
}

#[test]
fn a_reducer_with_state_gets_every_part_even_an_empty_one() {
    let dir = Dir::with([("in", "zs ls ww\n")]);
    let outcome = dir.run(&format!("wordcount in --reducer {} --reducers 3", guest("only-reducer")));
    assert_eq!(outcome.rows(), "total\t0\nzs\t1\ntotal\t1\nls\t1\nww\t1\ntotal\t2\n");
}

#[test]
fn a_bundled_fold_serves_as_combiner_or_reducer() {
    let dir = Dir::with([("in", "ab c ab\n")]);
    let mapper = guest("only-mapper");
    assert_eq!(dir.run(&format!("{mapper} in --reducer wordcount")).rows(), "ab\t4\nc\t1\n");
    let outcome = dir.run(&format!("{mapper} in --combiner wordcount --reducer {}", guest("only-reducer")));
    assert_eq!(outcome.rows(), "ab\t4\nc\t1\ntotal\t5\n");
}

#[test]
fn phases_that_do_not_fit_are_refused_before_any_input_is_read() {
    let dir = Dir::with([("in", "not a number\n")]);
    let (outcome, report) = dir.report(&format!("sum in --reducer {}", guest("only-reducer")));
    outcome.ends(2, ["do not fit", "keys of text and values of integer", "keys of nothing and values of decimal"]);
    assert_eq!(report["stages"], serde_json::json!([]));
    dir.run(&format!("avg-by-key in --combiner {}", guest("only-combiner"))).ends(2, ["do not fit"]);
    dir.run(&format!("{} in", guest("only-reducer"))).ends(2, ["no mapper"]);
    dir.run(&format!("{} in --combiner {}", guest("only-mapper"), guest("only-combiner"))).ends(2, ["needs a reducer"]);
    dir.run("avg-by-key in --combiner avg-by-key").ends(2, ["only a sum, a minimum or a maximum"]);
}

#[test]
fn ordered_parts_refuse_a_reducer_with_state() {
    let dir = Dir::with([("in", "a\n")]);
    let arguments = format!("{} in -p ordered=true --reducer {}", guest("only-mapper"), guest("only-reducer"));
    assert_eq!(dir.run(&arguments).rows(), "a\t1\ntotal\t1\n");
    dir.run(&format!("{arguments} --reducers 2")).ends(2, ["must be stateless"]);
}
