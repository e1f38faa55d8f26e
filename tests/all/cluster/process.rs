//! Starting and stopping Spark.

use std::os::unix::process::ExitStatusExt;
use std::process::Child;

use rustix::process::{Pid, Signal, kill_process, test_kill_process};

use crate::server::harness::eventually;
use crate::support::{Dir, Outcome};

#[test]
fn a_wrong_command_is_refused_before_spark_starts() {
    let dir = Dir::with([("in", "1\n"), ("taken/file", "")]);
    for (arguments, phrase) in [
        ("sum in", "--output"),
        ("sum in -o -", "cannot print rows"),
        ("sum -o out", "a cluster cannot read stdin"),
        ("sum in -o taken", "it exists"),
        ("sum in -o out -p no=1", "no parameter"),
        ("sum in -o out --memory 1", "--memory"),
        ("sum in -o out --spark-conf memory", "spark.executor.memory=2g"),
        ("sum in -o out --spark-log in", "--spark-log"),
    ] {
        Outcome::from(dir.spark_command(arguments).output().unwrap()).ends(2, [phrase]);
        assert_eq!(dir.list(""), ["in", "taken"]);
    }
    let missing = dir.spark_command("sum in -o out").env("SPARK_HOME", "/nowhere").output().unwrap();
    Outcome::from(missing).ends(2, ["/nowhere/bin/spark-submit", "pip install pyspark"]);
}

#[test]
fn spark_gets_the_settings_and_its_last_words_are_shown() {
    let dir = Dir::with([("in", "1\n")]);
    let finished = dir.on_spark("sum in --threads 2 '--spark-conf=spark.a=b c' @refuse=no-such-queue --spark-log log");
    finished.outcome.ends(1, ["Spark ended before the job did", "no-such-queue"]);
    assert_eq!(dir.read("log"), "no-such-queue\n");
    let options = dir.read("submitted.json");
    for pair in [r#""--master", "test""#, r#""--conf", "spark.task.cpus=2""#, r#""--conf", "spark.a=b c""#] {
        assert!(options.contains(pair), "{options}");
    }
}

#[test]
fn a_local_job_sends_no_keys() {
    let dir = Dir::with([("in", "1\n")]);
    let mut command = dir.spark_command("sum in");
    command.env("AWS_ACCESS_KEY_ID", "hush").env("AWS_SECRET_ACCESS_KEY", "hush");
    assert_eq!(dir.finish(command).in_turn(), "1\n");
    assert!(!(dir.read("order.json") + &dir.read("submitted.json")).contains("hush"));
}

#[test]
fn paths_that_tasks_cannot_see_are_refused_before_any_is_mapped() {
    for (hidden, phrase) in [("b", "cannot read b"), (".mrhost-*", "cannot write out")] {
        let dir = Dir::with([("a", "1\n"), ("b", "2\n")]);
        dir.on_spark(&format!("sum a b @hide={hidden}")).outcome.ends(2, [phrase, "the same on every machine"]);
        assert_eq!(dir.attempts("sum"), 0);
    }
}

/// A run whose Spark has begun to hang, unless its time was up before then.
fn hanging(flags: &str) -> Option<(Dir, Child)> {
    let dir = Dir::with([("in", "1\n")]);
    let mut run = dir.spark_command(&format!("sum in -o out @hang= @slots=1 {flags}")).spawn().unwrap();
    let hangs = || dir.path("hanging").metadata().is_ok_and(|file| file.len() > 0);
    eventually(|| (hangs() || run.try_wait().unwrap().is_some()).then_some(()));
    if hangs() {
        return Some((dir, run));
    }
    Outcome::from(run.wait_with_output().unwrap()).ends(3, ["--timeout"]);
    None
}

#[track_caller]
fn assert_nothing_is_left(dir: &Dir) {
    assert!(test_kill_process(Pid::from_raw(dir.read("hanging").parse().unwrap()).unwrap()).is_err());
    assert!(dir.list("").iter().all(|name| name != "out" && !name.starts_with('.')), "{:?}", dir.list(""));
}

#[test]
fn an_interrupt_ends_spark_and_leaves_nothing() {
    let (dir, mut run) = hanging("").unwrap();
    kill_process(Pid::from_child(&run), Signal::INT).unwrap();
    assert_eq!(run.wait().unwrap().signal(), Some(libc::SIGINT));
    assert_nothing_is_left(&dir);
}

#[test]
fn a_timeout_ends_spark_and_leaves_nothing() {
    let (dir, run) = [3, 12, 48].iter().find_map(|seconds| hanging(&format!("--timeout {seconds}s"))).unwrap();
    Outcome::from(run.wait_with_output().unwrap()).ends(3, ["--timeout"]);
    assert_nothing_is_left(&dir);
}
