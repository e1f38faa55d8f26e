//! Starting and stopping Spark.

use std::os::unix::process::ExitStatusExt;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, test_kill_process};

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

#[test]
fn an_interrupt_or_a_timeout_ends_spark_and_leaves_nothing() {
    for flags in ["", "--timeout 6s"] {
        let dir = Dir::with([("in", "1\n")]);
        let mut run = dir.spark_command(&format!("sum in -o out @hang= @slots=1 {flags}")).spawn().unwrap();
        let started = Instant::now();
        while dir.path("hanging").metadata().map_or(0, |file| file.len()) == 0 {
            assert!(run.try_wait().unwrap().is_none() && started.elapsed() < Duration::from_secs(60));
            std::thread::sleep(Duration::from_millis(10));
        }
        if flags.is_empty() {
            kill_process(Pid::from_child(&run), Signal::INT).unwrap();
        }
        let status = run.wait_with_output().unwrap().status;
        assert_eq!((status.signal(), status.code()), if flags.is_empty() { (Some(2), None) } else { (None, Some(3)) });
        assert!(test_kill_process(Pid::from_raw(dir.read("hanging").parse().unwrap()).unwrap()).is_err());
        assert!(dir.list("").iter().all(|name| name != "out" && !name.starts_with('.')), "{:?}", dir.list(""));
    }
}
