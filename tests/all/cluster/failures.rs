//! Bad records, limits, and blocks that do not arrive as they left.

use crate::support::{Dir, guest};

/// Numbers, but for some lines counted from 1.
fn numbers_but(bad: &[usize]) -> String {
    (1..=3000).map(|line| if bad.contains(&line) { format!("bad{line}\n") } else { format!("{line}\n") }).collect()
}

#[track_caller]
fn assert_same_end(dir: &Dir, arguments: &str, status: i32, phrase: &str) {
    let (local, spark) = (dir.locally(arguments), dir.on_spark(arguments));
    spark.outcome.ends(status, [phrase]);
    assert_eq!((&spark.outcome.stderr, &spark.parts), (&local.outcome.stderr, &local.parts));
}

#[test]
fn the_first_bad_record_fails_the_job_without_a_retry() {
    let dir = Dir::with([("a", &numbers_but(&[])), ("b", &numbers_but(&[1234, 1235, 2900])), ("c", "bad\n")]);
    assert_same_end(&dir, "sum a b c --split-size 100", 1, "b:1234: ");
    let (log, mut seen) = (dir.read("tasks.log"), std::collections::HashSet::new());
    assert!(log.lines().all(|attempt| seen.insert(attempt)), "{log}");
    assert_same_end(&dir, "sum c a --split-size 100", 1, "--header-line 1");
    assert_same_end(&dir, "sort b --then sum --split-size 100", 1, "the output of sort:2998: ");
}

#[test]
fn skipping_is_counted_over_the_whole_job() {
    let dir = Dir::with([("in", &numbers_but(&[5, 400, 401, 900, 1500, 2100, 2999]))]);
    assert_same_end(&dir, "sum in --split-size 100 --skip-bad 6", 1, "in:5: ");
    assert_same_end(&dir, "sum in --split-size 100 --skip-bad 7", 0, "in:1500: ");
    assert_eq!(dir.on_spark("sum in --split-size 100 --skip-bad 7 @twice=").counter(0, "Bad records"), 7);
}

#[test]
fn faults_of_a_file_or_a_plugin_are_located() {
    let rows = "1,\"two\nlines\"\n".repeat(500);
    let dir =
        Dir::with([("in.csv", &format!("n,note\n{rows}x,y\n{rows}")), ("open.csv", &format!("n,note\n{rows}1,\"\n"))]);
    assert_same_end(&dir, "stats in.csv -p value=n --split-size 64", 1, "in.csv:1002: ");
    assert_same_end(&dir, "stats open.csv -p value=n --split-size 64", 1, "open.csv:1002: a quote");
    assert_same_end(&dir, "stats in.csv -p value=other --split-size 64", 1, "in.csv: no header");
    dir.write("commands", "fine\n".repeat(700) + "panic\n");
    assert_same_end(&dir, &format!("{} commands --split-size 64", guest("nosy")), 1, "commands:701: ");
    dir.write("cut.gz", &crate::support::gzip(numbers_but(&[]))[..900]);
    assert_same_end(&dir, "sort commands cut.gz --reducers 2 --split-size 64", 1, "cut.gz: ");
}

#[test]
fn tasks_that_see_different_decimal_marks_fail_the_job() {
    let dir =
        Dir::with([("in", &format!("k;n\n{}{}{}", "a;1,5\n".repeat(50), "a;1\n".repeat(900), "a;1.500\n".repeat(50)))]);
    dir.on_spark("stats in -p value=n --split-size 64").outcome.ends(1, ["in: the file's numbers mix decimal points"]);
}

#[test]
fn limits_hold_for_all_tasks_together() {
    let dir = Dir::with([("in", &numbers_but(&[]))]);
    let copy = format!("{} in --split-size 100", guest("nosy"));
    assert_same_end(&dir, &format!("{copy} --max-output 10K --reducers 8"), 3, "--max-output");
    dir.on_spark(&format!("{copy} --max-output 14K --then sort @twice=")).in_turn();
    let sum = "sum in --split-size 100";
    let fuel = dir.on_spark(&format!("{sum} --fuel 1000000000")).report["limits"]["fuel"]["used"].as_u64().unwrap();
    dir.on_spark(&format!("{sum} --fuel {fuel} @twice=")).in_turn();
    dir.on_spark(&format!("{sum} --fuel {}", fuel / 2)).outcome.ends(3, ["--fuel"]);
}

#[test]
fn the_log_is_shown_once_and_cut_off_once() {
    let dir = Dir::with([("in", &(0..200).map(|n| format!("print {n}\n")).collect::<String>())]);
    let nosy = format!("{} in --split-size 64 @twice=", guest("nosy"));
    assert_eq!(dir.on_spark(&nosy).outcome.stderr.lines().filter(|line| line.contains("] out ")).count(), 200);
    for limit in [300, 3000] {
        let said = dir.on_spark(&format!("{nosy} --max-log {limit}")).outcome.stderr;
        assert_eq!(said.matches("was cut off").count(), 1, "{said}");
        assert!(said.len() < limit + 300, "{said}");
    }
}

#[test]
fn spoiled_blocks_fail_their_task_and_never_reach_the_output() {
    let dir = Dir::with([("in", &numbers_but(&[]))]);
    let job = "wordcount in --reducers 2 --split-size 2K";
    let expected = dir.locally(job).parts;
    for how in ["flip", "cut", "lose", "lose-all", "repeat", "mix", "both"] {
        assert!(dir.on_spark(&format!("{job} @spoil={how}")).parts == expected, "{how}");
        let outcome = dir.on_spark(&format!("{job} @spoil={how} @always=")).outcome;
        outcome.ends(1, ["Spark gave the job up", "a block of the shuffle was"]);
        assert!(!outcome.stderr.contains("a.Stack.trace"));
    }
}

#[test]
fn a_failed_read_is_tried_again() {
    let dir = Dir::with([("in.csv", &format!("n\n{}", numbers_but(&[])))]);
    let job = "stats in.csv -p value=n --split-size 2K --reducers 1";
    assert_eq!(dir.on_spark(&format!("{job} @flaky=in.csv")).in_turn(), dir.locally(job).in_turn());
    dir.on_spark("count in.csv @flaky=in.csv @always=").outcome.ends(1, ["gave the job up", "in.csv: cannot read it"]);
}
