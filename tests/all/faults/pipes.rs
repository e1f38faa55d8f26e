//! Pipes that close or stall.

use std::io::{self, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::fs::{CWD, Mode, mkfifoat};
use rustix::process::{Pid, Signal, kill_process};

use super::{OLD, Site};
use crate::support::{Dir, Outcome};

/// Waits for a command without touching its pipes.
fn ending(child: &mut Child) -> ExitStatus {
    let started = Instant::now();
    while started.elapsed() < Duration::from_secs(60) {
        match child.try_wait().unwrap() {
            Some(status) => return status,
            None => std::thread::sleep(Duration::from_millis(10)),
        }
    }
    child.kill().unwrap();
    panic!("it hangs");
}

fn outcome(mut child: Child) -> Outcome {
    ending(&mut child);
    child.wait_with_output().unwrap().into()
}

/// An input whose rows are more than a pipe holds, for a job that is in the cache.
fn many_lines() -> Dir {
    let dir = Dir::with([("in", &"0123456789\n".repeat(300_000))]);
    assert_eq!(dir.run("sort").rows(), "");
    dir
}

#[test]
fn a_reader_that_closes_the_pipe_ends_the_run_quietly() {
    let dir = many_lines();
    let mut child = dir.command("run sort in --memory 1M").spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 100]).unwrap();
    let outcome = outcome(child);
    assert_eq!((outcome.status, &outcome.stderr[..]), (Some(0), ""));
}

#[test]
fn a_closed_output_stops_a_job_whose_input_never_ends() {
    let dir = Dir::with([]);
    let mut child = dir.command("run unwrap-lines").stdin(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    drop(child.stdout.take());
    std::thread::spawn(move || while stdin.write_all(&b"a line\n".repeat(1000)).is_ok() {});
    outcome(child).ends(0, []);
}

#[test]
fn a_closed_standard_error_does_not_stop_the_job() {
    let site = Site::new(OLD);
    assert!(site.sort("new").stderr(io::pipe().unwrap().1).status().unwrap().success());
    assert_eq!(site.out(), super::NEW);
}

#[test]
fn a_stalled_input_ends_at_the_timeout() {
    let site = Site::new(OLD);
    let child = site.sort("new - --timeout 300ms").stdin(Stdio::piped()).spawn().unwrap();
    _ = child.stdin.as_ref().unwrap().write_all(b"a line\nand half of anoth");
    outcome(child).ends(3, ["--timeout", "300ms"]);
    site.is_untouched();

    mkfifoat(CWD, site.dir.path("temp/fifo"), Mode::RUSR | Mode::WUSR).unwrap();
    outcome(site.sort("temp/fifo --timeout 300ms").spawn().unwrap()).ends(3, ["--timeout", "300ms"]);
    assert_eq!((site.out(), site.litter()), (OLD, vec!["fifo".into()]));
}

#[test]
fn a_stalled_reader_does_not_outlast_a_timeout_or_a_signal() {
    let dir = many_lines();
    // As with `2>&1 | less`, the message about it cannot be written either.
    let stalled = |flags| {
        let (mut reader, writer) = io::pipe().unwrap();
        let mut command = dir.command(&format!("run sort in {flags}"));
        let child = command.stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap();
        reader.read_exact(&mut [0]).unwrap();
        (child, reader)
    };
    let ((mut timed, _first), (mut signalled, _second)) = (stalled("--timeout 2s"), stalled(""));
    kill_process(Pid::from_child(&signalled), Signal::TERM).unwrap();
    assert_eq!(ending(&mut signalled).signal(), Some(libc::SIGTERM));
    assert_eq!(ending(&mut timed).code(), Some(3));
}
