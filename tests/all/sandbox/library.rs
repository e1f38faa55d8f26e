//! Misbehaving guests in a process that goes on to run other jobs.

use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{fs, thread};

use mrhost::{ErrorKind, Limit, Limits, Message, Monitor};

use super::trial::{Guest, Host, SPIN, mapper};
use crate::support::guest;

#[test]
fn cancelling_a_job_stops_it_alone() {
    let (host, spinner) = (Host::new(), mapper(&format!("(call $print #1024 #2) {SPIN}")).data("x\n").wasm());
    let (spinning, started) = mpsc::channel();
    let monitors = [spinning.clone(), spinning]
        .map(|spinning| Arc::new(Monitor::new(Limits::default(), move |_| _ = spinning.send(()))));
    thread::scope(|scope| {
        let [first, second] =
            monitors.each_ref().map(|monitor| scope.spawn(|| host.run_watched(&spinner, "a\nb\n", monitor)));
        // Both threads of both jobs are then inside their guests.
        (0..4).for_each(|_| started.recv_timeout(Duration::from_secs(60)).unwrap());
        monitors[0].cancel();
        assert_eq!(first.join().unwrap().unwrap_err().kind(), ErrorKind::Cancelled);
        host.still_works();
        assert!(!second.is_finished());
        monitors[1].cancel();
        assert_eq!(second.join().unwrap().unwrap_err().kind(), ErrorKind::Cancelled);
    });
}

#[test]
fn a_caller_with_a_small_stack_survives_recursion() {
    for hole in ["start", "describe", "plan", "map"] {
        let wasm = Guest::honest().with(hole, "(call $deeper)").with("module", "(func $deeper (call $deeper))").wasm();
        let caller = thread::Builder::new().stack_size(256 << 10);
        let outcome = caller.spawn(move || Host::new().run(&wasm, "a\n", Limits::default())).unwrap().join().unwrap();
        assert_eq!(outcome, Err(ErrorKind::Limit(Limit::GuestStack)));
    }
}

#[test]
fn nothing_is_left_in_memory_for_a_later_task_or_job() {
    let show_then_mark = "(call $column #0 #0 #0xE0000 #8 #0 #0 #0 #0) (call $send #1 #1) (i32.store #0xE0000 #7)";
    let (host, guest) = (Host::new(), mapper(&format!("{show_then_mark} (br $done)")));
    let reusable = guest.clone().with("plan", "(i32.store8 #121 #1)").wasm();
    assert!(host.run(&reusable, "a\nb\nc\n", Limits::default()).unwrap().contains('7'));
    assert_eq!(host.run(&reusable, "a\n", Limits::default()).unwrap(), "0\n");
    assert_eq!(host.run(&guest.wasm(), "a\nb\nc\n", Limits::default()).unwrap(), "0\n0\n0\n");
}

#[test]
fn a_guest_may_print_under_an_async_runtime() {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let closing = Guest::honest().with("describe", "(call $close (call $stdout))").wasm();
    let (nosy, host) = (fs::read(guest("nosy")).unwrap(), Host::new());
    runtime.block_on(async {
        assert_eq!(host.run(&nosy, "print this\n", Limits::default()).unwrap(), "printed\n");
        assert_eq!(host.run(&closing, "a\n", Limits::default()).unwrap(), "0\n");
    });
}

#[test]
fn waiting_for_a_slow_reader_is_no_stall() {
    let limits = Limits { stall: Duration::from_millis(200), ..Limits::default() };
    let slowly = |_: Message<'_>| thread::sleep(Duration::from_millis(150));
    let wasm = mapper(&"(call $print #1024 #2)".repeat(4)).data("x\n").wasm();
    assert_eq!(Host::new().run_watched(&wasm, "a\n", &Arc::new(Monitor::new(limits, slowly))).unwrap(), "0\n");
}

#[test]
fn failures_have_their_kinds() {
    let (host, small) = (Host::new(), Limits { guest_memory: 20 << 20, ..Limits::default() });
    for (code, kind) in [
        ("unreachable", ErrorKind::Trap),
        ("(return (call $error #0 #0))", ErrorKind::Job),
        ("(call $reject #0 #0 #0)", ErrorKind::BadRecord),
        ("(call $send #1 #0)", ErrorKind::Protocol),
        ("(drop (memory.grow #100))", ErrorKind::Limit(Limit::GuestMemory)),
    ] {
        assert_eq!(host.run(&mapper(code).wasm(), "a\n", small.clone()), Err(kind));
    }
}

#[test]
fn a_runtime_refuses_limits_that_it_cannot_enforce() {
    for limits in [Limits { fuel: Some(9), ..Limits::default() }, Limits { guest_stack: 1 << 16, ..Limits::default() }]
    {
        assert_eq!(Host::new().run(&Guest::honest().wasm(), "a\n", limits), Err(ErrorKind::Usage));
    }
}
