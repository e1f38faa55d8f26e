//! A run through a server does what a local one does.

use std::io::Read;
use std::process::Stdio;

use serde_json::Value;

use super::support::Remote;
use crate::cli::{terminal, wait_for};
use crate::support::{Dir, Outcome, guest, gzip};

/// Standard error without the summary's time.
fn messages(outcome: &Outcome) -> String {
    let without_time = |line: &str| match line.split_once(" out, ") {
        Some((before, after)) => format!("{before}{}", after.split_once(" s").unwrap().1),
        None => line.into(),
    };
    outcome.stderr.lines().map(without_time).collect::<Vec<_>>().join("\n")
}

#[track_caller]
fn assert_same(remote: &Remote, dir: &Dir, arguments: &str, status: i32) {
    let (here, there) = (dir.run(arguments), remote.run(dir, arguments));
    assert_eq!((there.status, messages(&there)), (Some(status), messages(&here)), "{arguments}");
    assert_eq!(
        (here.status, here.stdout.escape_ascii().to_string()),
        (Some(status), there.stdout.escape_ascii().to_string())
    );
}

#[test]
fn results_and_messages_are_the_same() {
    let (remote, dir) = (Remote::start(""), Dir::with_samples());
    dir.write("packed.gz", gzip("1\n2\n"));
    dir.write("latin", b"caf\xe9 \x1b[2J\n");
    dir.write("logs", "print \x1b[2J\nplain\n");
    std::fs::create_dir(dir.path("empty")).unwrap();
    let [nosy, mapper, combiner, reducer] = ["nosy", "only-mapper", "only-combiner", "only-reducer"].map(guest);
    for arguments in [
        "max data/numbers.txt packed.gz data/numbers.txt",
        "inverted-index data/notes 'data/{fruit,stopwords}.txt'",
        "join data/sales.csv data/customers.csv -p on=customer -p how=full --format csv --reducers 3",
        "join empty data/customers.csv -p on=customer -p how=full",
        "wordcount data/notes -p stopwords=data/stopwords.txt --then top -p n=3 --format jsonl --header",
        "wordcount data/fruit.txt --stop-after combine --separator '; ' --threads 1 --memory 32M",
        "wordcount latin --encoding latin1 --compress zst --quiet",
        "sum data/fruit.txt data/numbers.txt --skip-bad all",
        "stats data/sales.csv -p value=price --delimiter , --header-line 1 --no-combiner --split-size 5",
        "count empty",
        &format!("{nosy} logs"),
        &format!("{mapper} data/fruit.txt --combiner {combiner} --reducer {reducer}"),
    ] {
        assert_same(&remote, &dir, arguments, 0);
    }
    assert_eq!(remote.list("jobs"), Vec::<Value>::new());
}

#[test]
fn failures_are_the_same() {
    let (remote, dir) = (Remote::start(""), Dir::with_samples());
    dir.write("panic", "panic\n");
    for (arguments, status) in [
        ("sum data/numbers.txt data/fruit.txt", 1),
        (&format!("{} panic", guest("nosy")), 1),
        ("grep data/fruit.txt", 2),
        ("grep data/fruit.txt -p 'pattern=('", 2),
        ("top data/fruit.txt -p n=many", 2),
        ("top data/fruit.txt -p m=1", 2),
        ("data/fruit.txt sum", 2),
        ("sum nothing", 2),
        ("sum data/numbers.txt --reducers 0", 2),
        ("sum data/numbers.txt -o data", 2),
        ("sort data/fruit.txt --max-output 3", 3),
        ("sort data/fruit.txt --max-record 2", 3),
        ("sort data/fruit.txt --guest-memory 64K", 3),
    ] {
        assert_same(&remote, &dir, arguments, status);
    }
    assert_eq!(remote.list("jobs"), Vec::<Value>::new());
}

#[test]
fn a_directory_gets_the_same_parts_under_the_same_rules() {
    let (remote, dir) = (Remote::start(""), Dir::with_samples());
    for job in ["wordcount --reducers 9 --header", "wordcount --reducers 9", "unwrap-lines --compress gz"] {
        dir.run(&format!("{job} data/fruit.txt -o here --overwrite")).rows();
        assert_eq!(remote.run(&dir, &format!("{job} data/fruit.txt -o there --overwrite")).rows(), "");
        assert_eq!(dir.list("there"), dir.list("here"));
        for name in dir.list("here") {
            let read = |side| std::fs::read(dir.path(side).join(&name)).unwrap();
            assert_eq!(read("there"), read("here"), "{job}: {name}");
        }
    }
    remote.run(&dir, "count there -o there --overwrite").ends(2, ["would destroy the input"]);
    remote.run(&dir, "sum data/fruit.txt -o there --overwrite").ends(1, ["data/fruit.txt:1"]);
    assert_eq!(dir.list("there"), ["_SUCCESS", "part-m-00000.gz"]);
    assert_eq!(dir.list(""), ["data", "here", "there"]);
}

#[test]
fn the_report_has_the_same_counters_and_warnings() {
    let (remote, dir) = (Remote::start(""), Dir::with([("in", "1\nx\n2\n")]));
    // Each thread combines its own tasks, so with several the counts after the combiner vary.
    for arguments in ["sum in in --skip-bad 2 --threads 1 --then count", "sum in --threads 1"] {
        let here = dir.report(arguments).1;
        remote.run(&dir, &format!("{arguments} --report there.json"));
        let there: Value = serde_json::from_str(&dir.read("there.json")).unwrap();
        for field in ["/status", "/exit_status", "/error", "/warnings", "/stages/0/counters", "/stages/1/counters"] {
            assert_eq!(there.pointer(field), here.pointer(field), "{arguments}: {field}");
        }
        assert!(there["limits"]["guest_memory_bytes"]["used"].as_u64().unwrap() > 0);
    }
}

#[test]
fn standard_input_is_read_whether_short_or_long() {
    let (remote, dir) = (Remote::start(""), Dir::with([("in", "5\n")]));
    let script =
        format!("export MRHOST_TOKEN={}; seq $N | mrhost run sum in - --server {}", remote.tenant.token, remote.url());
    for last in [0_u64, 3, 400_000] {
        assert_eq!(dir.shell(&format!("N={last}; {script}")).rows(), format!("{}\n", 5 + last * (last + 1) / 2));
    }
}

#[test]
fn a_terminal_is_shown_escapes_and_progress() {
    let (remote, dir) = (Remote::start(""), Dir::with([("in", "\x1b[2Jé\n")]));
    let (mut screen, device) = terminal();
    let command = |arguments| remote.command(&dir, &remote.url(), arguments);
    let run = |arguments| Outcome::from(command(arguments).stdout(device.try_clone().unwrap()).output().unwrap());
    run("sort in --compress gz").ends(2, ["terminal"]);
    run("sort in").rows();
    assert_eq!(wait_for(&mut screen, "\n"), "\\u{1b}[2Jé\r\n");

    dir.write("slow", "spin\n");
    let mut child = remote
        .command(&dir, &remote.url(), &format!("{} slow", guest("nosy")))
        .env("TERM", "xterm")
        .stderr(device)
        .spawn()
        .unwrap();
    wait_for(&mut screen, "nosy.wasm: map");
    assert!(wait_for(&mut screen, " left").contains('%'));
    child.kill().unwrap();
    child.wait().unwrap();
}

#[test]
fn a_reader_may_close_the_pipe() {
    let (remote, dir) = (Remote::start(""), Dir::with([("in", &"a line\n".repeat(500_000))]));
    let mut child = remote.command(&dir, &remote.url(), "sort in").stdout(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
    let outcome = Outcome::from(child.wait_with_output().unwrap());
    assert_eq!((outcome.status, &*outcome.stderr), (Some(0), ""));
    assert_eq!(remote.list("jobs"), Vec::<Value>::new());
}

#[test]
fn a_flag_that_cannot_apply_is_refused() {
    let (remote, dir) = (Remote::start(""), Dir::with([("in", "1\n")]));
    for flag in ["--temp-dir .", "--profile p", "--compile-timeout 1s", "--compile-memory 1G"] {
        remote.run(&dir, &format!("sum in {flag}")).ends(2, ["cannot be used with", flag.split(' ').next().unwrap()]);
    }
}
