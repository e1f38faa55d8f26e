//! What the kernel holds a worker to, and what its death takes with it.

use std::fs;

use rustix::process::Signal;
use serde_json::json;

use super::harness::{Server, assert_failure, eventually, living, signal};
use crate::sandbox::trial::mapper;
use crate::support::guest;

/// What it says was tried by a confined worker of its own.
#[test]
fn the_server_says_what_is_in_force() {
    let server = Server::start("");
    let said = &server.logged("confinement")[0];
    for protection in ["seccomp", "resource_limits", "no_sockets", "no_processes", "no_signals"] {
        assert_eq!(said[protection], true, "{said}");
    }
    let has_landlock = {
        use landlock::{AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr};
        let rules = Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(AccessFs::Execute);
        rules.and_then(Ruleset::create).is_ok()
    };
    for protection in ["landlock", "other_files_hidden", "code_read_only"] {
        assert_eq!(said[protection], has_landlock, "{said}");
    }
    assert_eq!(server.dir.read("log").contains("cannot confine workers fully"), !has_landlock);
}

#[test]
fn a_jobs_worker_is_confined_and_holds_nothing_of_the_servers() {
    let _inherited = rustix::io::dup(tempfile::tempfile().unwrap()).unwrap();
    let server = Server::start("");
    let tenant = server.tenant("tenant", "cpu=100s");
    tenant.running(&tenant.submit(&tenant.spinner()));
    let worker = format!("/proc/{}", server.workers()[0]);
    let read = |name: &str| fs::read_to_string(format!("{worker}/{name}")).unwrap();
    for status in living(&format!("{worker}/task"), |thread| fs::read_to_string(thread.join("status"))) {
        assert!(status.contains("Seccomp:\t2") && status.contains("NoNewPrivs:\t1"), "{status}");
    }
    let limits = read("limits");
    let hard_limit =
        |name| limits.lines().find_map(|line| line.strip_prefix(name)).unwrap().split_whitespace().nth(1).unwrap();
    assert_eq!(["Max cpu time", "Max core file size"].map(hard_limit), ["105", "0"]);
    assert!(!["Max data size", "Max file size", "Max open files"].map(hard_limit).contains(&"unlimited"), "{limits}");
    assert_eq!([read("environ"), read("oom_score_adj")], ["", "1000\n"]);
    for target in living(&format!("{worker}/fd"), fs::read_link) {
        let target = target.display().to_string();
        let is_its_own = ["pipe:", "/memfd:"].iter().any(|kind| target.starts_with(kind))
            || ["/state/files/", "/state/code/"].iter().any(|dir| target.contains(dir));
        assert!(is_its_own, "{target}");
    }
}

#[test]
fn what_a_guest_may_do_works_in_confinement() {
    let server = Server::start("");
    let tenant = server.tenant("tenant", "");
    server.dir.write("in", "print a\n");
    let recursion = mapper("(call $deeper)").with("module", "(func $deeper (call $deeper) (call $deeper))");
    for wasm in [
        fs::read(guest("nosy")).unwrap(),
        mapper("(call $block (call $timer (i64.const 1000)))").wasm(),
        mapper("(drop (i32.load #-8))").wasm(),
        recursion.wasm(),
    ] {
        server.dir.write("job.wasm", &wasm);
        let job = tenant.run(&json!({"job": tenant.plugin(wasm), "inputs": [tenant.dataset("print a\n")]}));
        tenant.assert_same(&job, &server.dir.run("job.wasm in"));
    }
}

#[test]
fn an_abort_takes_only_its_own_job() {
    let server = Server::start("--threads 1");
    let tenant = server.tenant("tenant", "");
    let spinner = tenant.spinner();
    let doomed = tenant.submit(&spinner);
    tenant.running(&doomed);
    let (worker, bystander) = (server.workers()[0], tenant.submit(&spinner));
    tenant.running(&bystander);
    signal(worker, Signal::ABORT);
    assert_failure(&tenant.ended(&doomed)["error"], "internal", "worker crashed");
    tenant.still_works();
    assert_eq!(tenant.job(&bystander)["state"], "running");
    assert_eq!(server.logged("a worker crashed").len(), 1);
}

#[test]
fn a_worker_that_does_not_answer_is_killed() {
    let server = Server::start("");
    let tenant = server.tenant("tenant", "");
    let job = tenant.submit(&tenant.spinner());
    tenant.running(&job);
    signal(server.workers()[0], Signal::STOP);
    assert_eq!(tenant.post(&format!("/v1/jobs/{job}/cancel?wait=60"), "").is(200)["state"], "cancelled");
    assert_eq!(server.workers(), [0; 0]);
}

#[test]
fn a_job_whose_worker_is_killed_runs_again_a_few_times() {
    let server = Server::start("");
    let tenant = server.tenant("tenant", "");
    let job = tenant.submit(&tenant.spinner());
    for attempt in 1..=5 {
        eventually(|| (tenant.running(&job)["attempts"] == attempt).then_some(()));
        signal(server.workers()[0], Signal::KILL);
    }
    assert_failure(&tenant.ended(&job)["error"], "internal", "interrupted 5 times");
}
