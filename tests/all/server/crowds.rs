//! What keeps the server going when its users together want more than it has.

use reqwest::Method;
use rustix::thread::{CpuSet, sched_getcpu, sched_setaffinity};
use serde_json::json;

use super::harness::{Client, Reply, Server, With, assert_failure, eventually};
use crate::sandbox::trial::SPIN;

#[test]
fn long_jobs_in_every_slot_do_not_keep_a_newcomer_waiting() {
    // A server that sees one core has the fewest slots.
    let mut core = CpuSet::new();
    core.set(sched_getcpu());
    let start = || sched_setaffinity(None, &core).map(|()| Server::start("")).unwrap();
    let server = std::thread::scope(|scope| scope.spawn(start).join().unwrap());
    assert_eq!(server.logged("listening")[0]["slots"], 8);
    let busy: Vec<_> = (0..8).map(|number| server.tenant(&format!("busy{number}"), "")).collect();
    let spinners: Vec<_> = busy.iter().map(Client::spinner).collect();
    busy.iter().zip(&spinners).for_each(|(tenant, spinner)| _ = tenant.running(&tenant.submit(spinner)));
    let second = busy[0].submit(&spinners[0]);
    server.tenant("newcomer", "").still_works();
    assert_eq!(busy[0].job(&second)["state"], "queued");
    assert!(busy.iter().all(|tenant| tenant.tenant()["running_jobs"] == 1));
}

/// A job whose guest holds 47M until it is stopped.
fn holder(tenant: &Client) -> serde_json::Value {
    let fill = "(drop (memory.grow #500)) (memory.fill #0 #1 #49545216)";
    tenant.job_of(&format!("{fill} {SPIN}")).with("limits", json!({"timeout": 3000}))
}

#[test]
fn jobs_that_outgrow_the_memory_together_take_turns() {
    let server = Server::start("--memory 95M --threads 1");
    let (hog, modest) = (server.tenant("hog", ""), server.tenant("modest", ""));
    let request = holder(&hog);
    let mut jobs = [(); 3].map(|()| hog.submit(&request)).to_vec();
    // No two fit. Those that have given way run one at a time, and push out any other.
    while !jobs.is_empty() {
        let running = eventually(|| {
            let seen: Vec<_> = jobs.iter().map(|job| hog.job(job)).collect();
            let waiting = seen.iter().filter(|job| job["state"] == "queued" && job["attempts"] == 1).count();
            let second_try = seen.iter().position(|job| job["state"] == "running" && job["attempts"] == 2);
            second_try.filter(|_| waiting + 1 == jobs.len())
        });
        hog.delete(&format!("/v1/jobs/{}", jobs.remove(running))).is(204);
    }
    modest.still_works();
}

#[test]
fn no_job_may_have_more_memory_than_the_server() {
    let server = Server::start("--memory 64M");
    let tenant = server.tenant("tenant", "memory=1T");
    assert_failure(&tenant.run(&holder(&tenant))["error"], "quota", "memory=64M");
}

#[test]
fn a_flood_without_tokens_is_answered_but_not_all_logged() {
    let server = Server::start("");
    let (tenant, mut sent) = (server.tenant("tenant", ""), 0);
    let flood = || (0..20).for_each(|_| _ = Reply::of(tenant.anonymous(Method::GET, "/v1/jobs")).is(401));
    eventually(|| {
        std::thread::scope(|scope| (0..20).for_each(|_| _ = scope.spawn(flood)));
        sent += 400;
        (server.logged("request").len() < sent).then_some(())
    });
    let logged = server.logged("request").len();
    (0..100).for_each(|_| _ = tenant.tenant());
    assert_eq!(server.logged("request").len(), logged + 100);
    assert_eq!(Reply::of(tenant.anonymous(Method::GET, "/healthz")).text(), "ok\n");
}
