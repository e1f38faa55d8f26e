//! Refusals, broken connections and interruptions.

use std::collections::HashSet;
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::os::unix::process::ExitStatusExt;
use std::sync::mpsc;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::proxy::{Message, Proxy};
use super::support::Remote;
use crate::server::harness::eventually;
use crate::support::{Dir, guest};

fn lines() -> String {
    (0..200_000).map(|number| format!("{number:08}\n")).collect()
}

/// Runs a job whose every request first meets `fault`, and checks that it ran once and left no job.
fn survives(fault: fn(&dyn Fn() -> Message) -> Option<Message>) {
    let (remote, dir, mut seen) = (Remote::start(""), Dir::with([("in", &lines())]), HashSet::new());
    let proxy = Proxy::to(&remote.url(), move |request, pass_on| {
        let is_new = seen.insert(request.head.lines().next().unwrap().to_owned());
        if is_new && !request.is("GET", "/v1/tenant") { fault(pass_on) } else { Some(pass_on()) }
    });
    let outcome = remote.run_at(&dir, &proxy.url, "sort in -o out --quiet");
    assert_eq!(outcome.rows(), "");
    // Tries that take seconds are warned of, as they may on a slow disk.
    assert!(outcome.stderr.lines().all(|line| line.contains("; trying again for up to")), "{}", outcome.stderr);
    assert!(dir.read("out/part-r-00000") == lines());
    assert_eq!(remote.tenant.tenant()["total"]["jobs"], 1);
    assert_eq!((remote.list("jobs").len(), remote.list("datasets").len()), (0, 1));
}

#[test]
fn a_request_that_is_refused_for_now_is_sent_again() {
    survives(|_| Some(Message::answer("429 Too Many Requests", r#"{"kind":"busy","message":"later"}"#)));
    survives(|_| Some(Message::answer("502 Bad Gateway", "<html>")));
}

#[test]
fn a_request_whose_answer_is_lost_takes_effect_once() {
    survives(|pass_on| Some(pass_on()).filter(|_| false));
}

#[test]
fn an_answer_that_breaks_off_is_resumed() {
    survives(|pass_on| Some(pass_on()).map(|answer| Message { cut: answer.body.len() / 2, ..answer }));
}

#[test]
fn a_download_that_ends_early_without_saying_so_is_resumed() {
    let (remote, dir) = (Remote::start(""), Dir::with([("in", "a\nb\n")]));
    let proxy = Proxy::to(&remote.url(), |request, pass_on| {
        let answer = pass_on();
        Some(if request.is("GET", "/content") { Message { body: answer.body[..2].into(), ..answer } } else { answer })
    });
    assert_eq!(remote.run_at(&dir, &proxy.url, "sort in").rows(), "a\nb\n");
}

/// A run that has been stopped asks for its job's deletion, and does not wait long for the answer.
#[track_caller]
fn assert_no_job_stays(remote: &Remote) {
    eventually(|| remote.list("jobs").is_empty().then_some(()));
    assert_eq!(remote.tenant.tenant()["running_jobs"], 0);
}

#[test]
fn a_run_that_stops_before_its_submission_is_answered_leaves_no_job() {
    let (remote, dir, mut first) = (Remote::start(""), Dir::with([("in", "1\n")]), true);
    let (submit, submitted) = mpsc::channel();
    let proxy = Proxy::to(&remote.url(), move |request, pass_on| {
        let answer = pass_on();
        if request.is("POST", "/v1/jobs?") && std::mem::take(&mut first) {
            submit.send(()).unwrap();
            return Some(Message::answer("502 Bad Gateway", "").header("retry-after: 50"));
        }
        Some(answer)
    });
    let mut child = remote.command(&dir, &proxy.url, "sum in").spawn().unwrap();
    submitted.recv_timeout(Duration::from_secs(300)).unwrap();
    assert_eq!(remote.list("jobs").len(), 1);
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGINT));
    assert_no_job_stays(&remote);
}

#[test]
fn a_low_quota_on_requests_only_slows_a_run() {
    let (remote, dir) = (Remote::start("rate=4"), Dir::with([("a", "1\n"), ("b", "2\n"), ("c", "3\n")]));
    assert_eq!(remote.run(&dir, "sum a b c").rows(), "6\n");
}

#[test]
fn waiting_is_bounded() {
    let (remote, dir) = (Remote::start(""), Dir::with([("in", "1\n")]));
    let busy = Message::answer("429 Too Many Requests", r#"{"kind":"busy","message":"the queue is full"}"#);
    let proxy = Proxy::to(&remote.url(), move |_, _| Some(busy.clone().header("retry-after: 3600")));
    remote.run_at(&dir, &proxy.url, "sum in").ends(3, ["the queue is full"]);
    assert_eq!(proxy.take_requests().len(), 1);

    // It listens, and never answers.
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", silent.local_addr().unwrap());
    remote.run_at(&dir, &url, "sum in --timeout 1s").ends(3, ["limit on time"]);
}

#[test]
fn a_wrong_server_or_token_is_explained() {
    let (remote, dir) = (Remote::start(""), Dir::with([("in", "1\n")]));
    let with_token = |token| remote.command(&dir, &remote.url(), "sum in").env("MRHOST_TOKEN", token).output().unwrap();
    crate::support::Outcome::from(with_token("")).ends(2, ["needs a token in MRHOST_TOKEN"]);
    crate::support::Outcome::from(with_token("wrong")).ends(2, ["does not know the token"]);
    remote.run_at(&dir, "localhost:8080", "sum in").ends(2, ["takes a URL"]);
    let (dead, other) = (Proxy::to("", |_, _| None), Proxy::to("", |_, _| Some(Message::answer("200 OK", "<html>"))));
    remote.run_at(&dir, &dead.url, "sum in").ends(1, ["cannot reach http://127.0.0.1"]);
    remote.run_at(&dir, &other.url, "sum in").ends(1, ["an answer that is not mrhost's"]);
}

/// A directory in which `slow_job` logs a line and then runs until it is stopped.
fn slow_input() -> Dir {
    Dir::with([("in", "print started\nspin\n")])
}

fn slow_job() -> String {
    format!("{} in -o out --report report.json", guest("nosy"))
}

#[track_caller]
fn assert_stopped(remote: &Remote, dir: &Dir, status: &str) {
    assert_no_job_stays(remote);
    assert_eq!(dir.list(""), ["in", "report.json"]);
    assert_eq!(serde_json::from_str::<Value>(&dir.read("report.json")).unwrap()["status"], status);
}

#[test]
fn an_interrupt_cancels_the_job() {
    let (remote, dir) = (Remote::start(""), slow_input());
    let mut child = remote.command(&dir, &remote.url(), &slow_job()).spawn().unwrap();
    let mut said = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(said.next().unwrap().ends_with("out started"));
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    assert_eq!(said.last().unwrap(), "mrhost: interrupted");
    assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGINT));
    assert_stopped(&remote, &dir, "cancelled");
}

#[test]
fn a_timeout_cancels_the_job() {
    let (remote, dir) = (Remote::start(""), slow_input());
    remote.run(&dir, &format!("{} --timeout 2s", slow_job())).ends(3, ["hit the limit on time of 2s"]);
    assert_stopped(&remote, &dir, "limit");
}
