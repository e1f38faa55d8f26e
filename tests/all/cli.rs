//! The command line: its help, its reports, and the mistakes that people make at first.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::FromRawFd;
use std::process::Stdio;
use std::ptr::null_mut;

use crate::support::{Dir, Outcome};

fn mrhost(dir: &Dir, arguments: &str) -> Outcome {
    dir.command(arguments).output().unwrap().into()
}

#[track_caller]
fn prints<const N: usize>(arguments: &str, phrases: [&str; N]) {
    let outcome = mrhost(&Dir::with([]), arguments);
    phrases
        .iter()
        .for_each(|phrase| assert!(outcome.rows().contains(phrase), "{phrase:?} is not in {}", outcome.rows()));
}

#[test]
fn help_jobs_and_inspect_say_what_there_is() {
    prints("--help", ["Examples:", "mrhost run", "inspect"]);
    prints("run --help", ["Run a job on files", "Examples:", "--skip-bad", "Exit status"]);
    prints("inspect weather", ["by=day|month", "(default: TMP)", "CSV with DATE, TMP", "mapper", "mrhost:job/host"]);
    prints("inspect weather", ["Phases:\n  mapper\n"]);
    prints("run top --help", ["-p n=INTEGER", "Phases:\n  mapper, reducer\n", "mrhost run --help"]);
    prints("inspect stats", ["value=TEXT", "(required)"]);
    prints("inspect sort -p numeric=true", ["(optional decimal, bytes)"]);
    let listing = mrhost(&Dir::with([]), "jobs");
    let names = listing.rows().lines().map(|line| line.split_once("  ").unwrap().0);
    assert!(names.eq(mrhost::BUNDLED.iter().map(|(name, _)| *name)));
}

#[test]
fn completions_know_the_flags_and_the_jobs() {
    prints("completions bash", ["--skip-bad", "wordcount"]);
    prints("completions zsh", ["--skip-bad"]);
    prints("completions fish", ["skip-bad"]);
}

#[test]
fn a_mistake_is_refused_with_what_to_type_instead() {
    let dir = Dir::with([("in", "1\n")]);
    for (arguments, advice) in [
        ("sum in", "`mrhost run sum`"),
        ("run in sum", "the job comes before its inputs"),
        ("run WordCount in", "did you mean wordcount?"),
        ("run mxa in", "did you mean max?"),
        ("run guests/sum.wasm in", "did you mean sum?"),
        ("run mean in", "bundled ones: avg, "),
        ("inspect wether", "did you mean weather?"),
        ("run sum in --then tpo", "did you mean top?"),
        ("run sum in out", "put -o before it"),
        ("run sum in,in", "spaces, not commas"),
        ("run sum in top", "--then"),
        ("run top in n=3", "needs -p"),
        ("run top in -p n", "NAME=VALUE"),
        ("run top in -p count=3", "it takes n=INTEGER"),
        ("run stats in", "needs -p value"),
        ("run grep word in", "needs -p pattern="),
        ("run weather in --by month", "-p NAME=VALUE"),
        ("run weather in --then top -p by=month", "it is weather's"),
        ("run mine/job.py in", "`mrhost build DIR`"),
        ("run stats in -p value=a -p value=b", "given twice"),
        ("run weather in -p by=year", "by=day|month"),
        ("run wordcount in -p stopwords=the", "cannot read that file"),
        ("run sum in --memory 512", "write a unit"),
        ("run sum in --memory lots", "512M"),
        ("run sum in --encoding ansi", "latin1"),
        ("run sum in --reducers 0", "from 1"),
        ("run sum in --overwrite", "--output"),
        ("run sum --report in", "is not a report"),
    ] {
        let outcome = mrhost(&dir, arguments);
        outcome.ends(2, [advice]);
        assert_eq!(outcome.stdout, b"", "{arguments}");
    }
    assert_eq!((dir.list("."), dir.read("in")), (vec!["in".into()], "1\n".into()));
}

#[test]
fn the_summary_is_one_line_and_quiet_keeps_only_what_was_skipped() {
    let dir = Dir::with([("in", "1\nNA\n2\n"), ("clean", "1\n")]);
    let summary = dir.run("sum in").stderr;
    assert!(summary.starts_with("mrhost: 3 records (7 bytes) in, 1 row out, "), "{summary}");
    assert!(summary.ends_with(" s; 1 missing value skipped\n") && summary.lines().count() == 1, "{summary}");
    assert_eq!(dir.run("sum in --quiet").stderr, "mrhost: 1 missing value skipped\n");
    assert_eq!(dir.run("sum clean --quiet").stderr, "");
}

#[test]
fn the_report_has_each_stages_counters_and_is_written_for_a_failure_too() {
    let dir = Dir::with([("in", "a b a\n\nc a\n")]);
    let (_, report) = dir.report("wordcount in --then top -p n=2");
    let counters = |stage: usize| {
        ["Map input records", "Map output records", "Reduce input groups", "Reduce output records", "Bytes Read"]
            .map(|name| report["stages"][stage]["counters"][name].as_u64().unwrap())
    };
    assert_eq!([counters(0), counters(1)], [[3, 5, 3, 3, 11], [3, 2, 2, 2, 12]]);
    assert_eq!(report["status"], "succeeded");
    assert!(report["stages"][1]["seconds"]["reduce"].is_f64());
    assert!(report["limits"]["guest_memory_bytes"]["used"].as_u64() > Some(0));
    for (arguments, status, exit_status, cause) in [
        ("sum in", "failed", 1, "in:1"),
        ("sum nowhere", "refused", 2, "nowhere"),
        ("sort in --max-output 3", "limit", 3, "--max-output"),
    ] {
        let (outcome, report) = dir.report(arguments);
        outcome.ends(exit_status, [cause]);
        assert_eq!((&report["status"], &report["exit_status"]), (&status.into(), &exit_status.into()));
        assert!(report["error"].as_str().unwrap().contains(cause));
    }
}

/// A terminal: its screen, and the end that a program writes to.
#[allow(unsafe_code)]
pub fn terminal() -> (File, File) {
    let (mut screen, mut device) = (0, 0);
    // SAFETY: `openpty` accepts nulls for the rest, and on success gives two descriptors that nothing else owns.
    unsafe {
        assert_eq!(libc::openpty(&mut screen, &mut device, null_mut(), null_mut(), null_mut()), 0);
        // Clones are closed on exec, so that other tests' children do not keep the terminal open.
        [screen, device].map(|descriptor| File::from_raw_fd(descriptor).try_clone().unwrap()).into()
    }
}

/// Reads the screen until it has shown `phrase`.
pub fn wait_for(screen: &mut File, phrase: &str) -> String {
    let (mut shown, mut byte) = (Vec::new(), [0]);
    while !shown.ends_with(phrase.as_bytes()) {
        assert!(screen.read_exact(&mut byte).is_ok(), "{phrase:?} is not in {}", shown.escape_ascii());
        shown.push(byte[0]);
    }
    String::from_utf8(shown).unwrap()
}

#[test]
fn a_terminal_gets_one_progress_bar_that_is_gone_at_the_end() {
    let (dir, (mut screen, device)) = (Dir::with([]), terminal());
    // The map phase waits for the end of its input, and the reduce phase for its output to be read.
    let mut child = dir
        .command("run sort --timeout 100s")
        .env("TERM", "xterm")
        .stdin(Stdio::piped())
        .stderr(device)
        .spawn()
        .unwrap();
    let mut shown = wait_for(&mut screen, "sort: map");
    child.stdin.take().unwrap().write_all("a line\n".repeat(300_000).as_bytes()).unwrap();
    shown += &wait_for(&mut screen, "sort: reduce");
    let bar = wait_for(&mut screen, " left");
    assert!(bar.contains('%') && bar.contains("B/s"), "{bar}");
    std::thread::scope(|scope| {
        scope.spawn(|| assert!(child.wait_with_output().unwrap().status.success()));
        shown += &wait_for(&mut screen, "mrhost: 300000 records");
    });
    const ERASE: &str = "\x1b[2K";
    let mut drawings = shown.split("sort: ").skip(1).collect::<Vec<_>>().into_iter();
    assert!(drawings.next_back().unwrap().ends_with(&format!("{ERASE}mrhost: 300000 records")), "{shown:?}");
    assert!(drawings.all(|drawing| drawing.ends_with(ERASE)), "{shown:?}");
}

#[test]
fn anything_else_gets_no_progress_bar() {
    let dir = Dir::with([]);
    let mut child = dir.command("run sum").stdin(Stdio::piped()).spawn().unwrap();
    // This is more than a pipe holds, so the pause, in which a terminal would get its bar, falls within the map phase.
    child.stdin.as_mut().unwrap().write_all("1\n".repeat(1_000_000).as_bytes()).unwrap();
    std::thread::sleep(std::time::Duration::from_millis(600));
    let outcome = Outcome::from(child.wait_with_output().unwrap());
    assert!(
        outcome.stderr.starts_with("mrhost: 1000000 records") && !outcome.stderr.contains(['\r', '\x1b']),
        "{outcome:?}"
    );
}

#[test]
fn a_terminal_is_shown_escapes_and_no_compressed_data() {
    let (dir, (mut screen, device)) = (Dir::with([("in", "\x1b[2Jé\n")]), terminal());
    let run = |arguments| Outcome::from(dir.command(arguments).stdout(device.try_clone().unwrap()).output().unwrap());
    run("run sort in --compress gz").ends(2, ["terminal"]);
    run("run sort in").rows();
    assert_eq!(wait_for(&mut screen, "\n"), "\\u{1b}[2Jé\r\n");
}
