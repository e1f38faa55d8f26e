//! Guests that never finish.

use std::time::Duration;

use mrhost::{ErrorKind, Limit, Limits, Monitor};

use super::trial::{Guest, Host, PROTOCOL, SPIN, mapper, trial_in};
use crate::support::{Dir, guest};

/// The limit on a stall leaves compilation out, so it shows that the guest itself was stopped.
#[track_caller]
fn stalls(host: &Host, guest: &Guest) {
    let limits = Limits { stall: Duration::from_millis(50), output: Some(u64::MAX), ..Limits::default() };
    assert_eq!(host.run(&guest.wasm(), "a\n", limits), Err(ErrorKind::Limit(Limit::Stall)));
}

/// Also runs it from the command line, where its memory is measured.
#[track_caller]
fn times_out(host: &Host, guest: &Guest) {
    stalls(host, guest);
    guest.run("--timeout 200ms").ends(3, ["the limit on time of 200ms; --timeout"]);
}

#[test]
fn a_stall_is_limited_unless_a_timeout_takes_its_place() {
    let limit = |arguments| Dir::with([]).report(arguments).1["limits"]["stall_millis"]["limit"].as_u64();
    assert_eq!([limit("sum"), limit("sum --timeout 2h")], [Some(60_000), Some(7_200_000)]);
    let monitor = Monitor::new(Limits { stall: Duration::from_millis(50), ..Limits::default() }, |_| {});
    let error = Host::new().run_watched(&mapper(SPIN).wasm(), "a\n", &monitor.into()).unwrap_err();
    assert_eq!(error.to_string(), "job: hit the limit on time without progress of 50ms; --timeout changes it");
    assert_eq!(error.exit_status(), 3);
}

#[test]
fn a_loop_is_stopped_wherever_it_is() {
    let host = Host::new();
    for hole in ["start", "describe", "plan", "begin", "realloc", "map", "post-return", "finish"] {
        times_out(&host, &Guest::honest().with(hole, SPIN));
    }
    for hole in ["combine", "reduce"] {
        times_out(&host, &Guest::honest().with("plan", "(call $combiner)").with(hole, SPIN));
    }
}

#[test]
fn tail_calls_and_bulk_operations_are_stopped() {
    let host = Host::new();
    times_out(&host, &mapper("(call $again)").with("module", "(func $again (return_call $again))"));
    times_out(&host, &mapper("(loop $fill (memory.fill #0x800000 #1 #0x800000) (br $fill))"));
}

#[test]
fn costly_host_calls_without_a_loop_are_stopped() {
    let count = "(call $count #0x800000 #0x800000 (i64.const 1))";
    times_out(&Host::new(), &mapper(&count.repeat(10_000)));
}

#[test]
fn a_loop_of_host_calls_is_no_progress() {
    let host = Host::new();
    stalls(&host, &mapper("(loop $l (call $zeros #0) (br $l))"));
    stalls(&host, &mapper("(loop $l (call $zeros #100000) (br $l))").with("plan", "(call $folds #1 #1)"));
    let reducer = |code| Guest::honest().with("plan", "(call $reducer)").with("reduce", code);
    times_out(&host, &reducer("(loop $l (drop (call $next)) (br $l))"));
    times_out(&host, &reducer("(loop $l (call $stash #0 #0 #0) (call $unstash #0 #48) (call $clear-stash) (br $l))"));
}

#[test]
fn its_combiners_progress_is_not_a_mappers() {
    let map = "(loop $l (call $zeros #40000) (loop $busy (br_if $busy (call $more #100000))) (br $l))";
    stalls(&Host::new(), &mapper(map).with("plan", "(call $combiner)"));
}

#[test]
fn sleep_returns_at_once() {
    for wait in [
        "(call $block (call $timer (i64.const -1)))",
        "(call $block (call $alarm (i64.const -1)))",
        "(i32.store #1024 (call $timer (i64.const -1))) (call $poll #1024 #1 #48)",
    ] {
        assert_eq!(mapper(wait).run("--timeout 1m").rows(), "0\n");
    }
    let dir = Dir::with([("in", "sleep 86400\n")]);
    assert_eq!(trial_in(&dir, &format!("{} in --timeout 1m", guest("nosy"))).rows(), "86400\n");
}

#[test]
fn polling_nothing_or_too_much_fails() {
    mapper("(call $poll #1024 #0 #48)").run("").ends(1, [PROTOCOL, "empty"]);
    let many = "(i32.store #0x800000 (call $timer (i64.const 1))) (call $repeat #0x800000 #4 #2000000)
        (call $poll #0x800000 #2000000 #48)";
    mapper(many).run("").ends(3, ["guest handles of 4096"]);
}

#[test]
fn fuel_is_one_total_for_the_run() {
    mapper(SPIN).run("--fuel 100000").ends(3, ["job.wasm: hit the limit on fuel of 100000; --fuel changes it"]);
    let (busy, input) = (mapper("(loop $l (br_if $l (call $more #1000)))"), "a\n".repeat(100));
    assert_eq!(busy.run_on(&input, "--fuel 100000").rows(), "0\n");
    busy.run_on(&input, "--fuel 100000 --split-size 2").ends(3, ["fuel of 100000"]);
}
