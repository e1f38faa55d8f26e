//! Who gets the slots and the cores.

use std::fs;

use serde_json::json;

use super::harness::{Server, eventually, living, text};

#[test]
fn one_tenant_never_holds_every_slot() {
    let server = Server::start("--slots 4 --threads 1");
    let (greedy, modest) = (server.tenant("greedy", "running=1000"), server.tenant("modest", ""));
    let spinner = greedy.spinner();
    let jobs = [(); 10].map(|()| greedy.submit(&spinner));
    jobs[..3].iter().for_each(|job| _ = greedy.running(job));
    modest.still_works();
    let counts = greedy.tenant();
    assert_eq!([&counts["running_jobs"], &counts["queued_jobs"]], [3, 7]);
}

#[test]
fn tenants_take_turns_whatever_the_order_of_their_jobs() {
    let server = Server::start("--slots 2 --threads 1");
    let blockers = ["x", "y"].map(|name| server.tenant(name, ""));
    let blocking = blockers.each_ref().map(|tenant| text(&tenant.running(&tenant.submit(&tenant.spinner()))["id"]));
    let tenants = ["a", "b", "c"].map(|name| server.tenant(name, ""));
    let jobs = tenants
        .each_ref()
        .map(|tenant| [(); 3].map(|()| (tenant, tenant.submit(&json!({"job": "sum", "inputs": []})))));
    blockers[0].delete(&format!("/v1/jobs/{}", blocking[0])).is(204);
    jobs.iter().flatten().for_each(|(tenant, job)| _ = tenant.ended(job));
    let order: String = server.logged("job").iter().map(|line| text(&line["tenant"])).collect();
    assert_eq!(order, "xabcabcabc");
}

#[test]
fn every_thread_of_a_long_job_gives_way() {
    let server = Server::start("--threads 2");
    let tenant = server.tenant("tenant", "");
    tenant.running(&tenant.submit(&tenant.spinner()));
    let gives_way = |stat: &String| stat.rsplit_once(')').unwrap().1.split_whitespace().nth(16) == Some("19");
    let threads = format!("/proc/{}/task", server.workers()[0]);
    eventually(|| {
        living(&threads, |thread| fs::read_to_string(thread.join("stat"))).iter().all(gives_way).then_some(())
    });
}
