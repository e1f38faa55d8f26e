//! What the server has acknowledged outlives it.

use std::fs;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use parking_lot::Mutex;
use rand::{RngExt, SeedableRng};
use reqwest::Method;
use rustix::process::Signal;
use serde_json::json;

use super::harness::{Client, Reply, Server, assert_failure, eventually, processes, signal, text};

/// The processes that work in the server's directory, whoever their parent now is.
fn survivors(server: &Server) -> Vec<u32> {
    let state = server.dir.path("state").canonicalize().unwrap();
    processes().filter(|pid| fs::read_link(format!("/proc/{pid}/cwd")).is_ok_and(|dir| dir == state)).collect()
}

fn restart(server: &mut Server, tenant: &mut Client, with: Signal) {
    assert_eq!(server.stop(with).success(), with != Signal::KILL);
    eventually(|| survivors(server).is_empty().then_some(()));
    server.restart();
    tenant.url.clone_from(&server.url);
}

/// What one round of a client's work was told.
struct Acknowledged {
    input: String,
    lines: String,
    job: String,
    sum: usize,
    deleted: String,
}

/// Uploads, submits and deletes until told to stop, retrying whatever got no answer.
fn load(mut tenant: Client, url: &Mutex<String>, rounds: &AtomicUsize, stop: &AtomicBool) -> Vec<Acknowledged> {
    let mut acknowledged = Vec::new();
    let mut send = |method: Method, path: &str, key: &str, body: &str| {
        eventually(|| {
            tenant.url.clone_from(&url.lock());
            Reply::try_of(tenant.request(method.clone(), path).header("idempotency-key", key).body(body.to_owned()))
                .ok()
        })
    };
    while !stop.load(SeqCst) {
        let count = 2 + acknowledged.len();
        let (lines, key) = ((0..count).map(|number| format!("{number}\n")).collect::<String>(), count.to_string());
        let [input, deleted] = [(); 2].map(|()| text(&send(Method::POST, "/v1/datasets", &key, &lines).is(201)["id"]));
        let reply = send(Method::POST, "/v1/jobs", &key, &json!({"job": "sum", "inputs": [input]}).to_string());
        let job = text(&reply.is(reply.status.clamp(200, 201))["id"]);
        assert!([204, 404].contains(&send(Method::DELETE, &format!("/v1/datasets/{deleted}"), &key, "").status));
        acknowledged.push(Acknowledged { input, lines, job, sum: count * (count - 1) / 2, deleted });
        rounds.fetch_add(1, SeqCst);
    }
    acknowledged
}

#[test]
fn twenty_kills_under_load_lose_nothing_and_leave_no_worker() {
    let mut server = Server::start("--threads 1");
    let tenants = ["a", "b", "c", "d"].map(|name| server.tenant(name, "queued=100000"));
    let mut spinning = server.tenant("spinning", "");
    let spinner = spinning.spinner();
    let (url, rounds, stop) = (Mutex::new(server.url.clone()), AtomicUsize::new(0), AtomicBool::new(false));
    let mut random = rand::rngs::StdRng::seed_from_u64(8);
    let acknowledged = std::thread::scope(|scope| {
        let loads = tenants.each_ref().map(|tenant| scope.spawn(|| load(tenant.clone(), &url, &rounds, &stop)));
        let kills = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            for _ in 0..20 {
                // Each kill finds a worker that would never end by itself, and clients in the midst of requests.
                let (job, before) = (spinning.submit(&spinner), rounds.load(SeqCst));
                spinning.running(&job);
                eventually(|| (rounds.load(SeqCst) > before + 8).then_some(()));
                std::thread::sleep(Duration::from_millis(random.random_range(0..50)));
                // Retries wait for the new port, since another test may be given the old one.
                let mut url = url.lock();
                restart(&mut server, &mut spinning, Signal::KILL);
                url.clone_from(&server.url);
                drop(url);
                assert_eq!(spinning.running(&job)["attempts"], 2);
                spinning.delete(&format!("/v1/jobs/{job}")).is(204);
            }
        }));
        stop.store(true, SeqCst);
        kills.map(|()| loads.map(|load| load.join().unwrap())).unwrap()
    });
    let mut objects = 2;
    for (tenant, acknowledged) in tenants.iter().zip(acknowledged) {
        let tenant = server.client(&tenant.token);
        for Acknowledged { input, lines, job, sum, deleted } in &acknowledged {
            assert_eq!(tenant.content(input), *lines);
            assert_eq!(tenant.result(&tenant.ended(job)), format!("{sum}\n"));
            tenant.get(&format!("/v1/datasets/{deleted}")).is(404);
        }
        // No retry made a second job.
        assert_eq!(tenant.tenant()["total"]["jobs"], acknowledged.len());
        let mut query = Some(String::new());
        while let Some(page) = query.map(|query| tenant.get(&format!("/v1/datasets{query}")).is(200)) {
            objects += page["items"].as_array().unwrap().len();
            query = page["next"].as_str().map(|next| format!("?after={next}"));
        }
    }
    assert_eq!((server.files().len(), server.dir.list("state/scratch").len()), (objects, 0));
}

#[test]
fn a_job_that_keeps_being_interrupted_is_given_up() {
    let mut server = Server::start("");
    let mut tenant = server.tenant("tenant", "");
    let job = tenant.submit(&tenant.spinner());
    for attempt in 1..=5 {
        assert_eq!(tenant.running(&job)["attempts"], attempt);
        restart(&mut server, &mut tenant, Signal::KILL);
    }
    assert_failure(&tenant.job(&job)["error"], "internal", "interrupted 5 times");
}

#[test]
fn a_cancellation_survives_a_kill() {
    let mut server = Server::start("");
    let mut tenant = server.tenant("tenant", "");
    let job = tenant.submit(&tenant.spinner());
    tenant.running(&job);
    // A stopped worker cannot end before the server does.
    signal(server.workers()[0], Signal::STOP);
    tenant.post(&format!("/v1/jobs/{job}/cancel"), "").is(200);
    restart(&mut server, &mut tenant, Signal::KILL);
    assert_eq!(tenant.job(&job)["state"], "cancelled");
}

#[test]
fn a_clean_stop_answers_meanwhile_and_does_not_count_against_a_job() {
    let mut server = Server::start("--grace 1h");
    let mut tenant = server.tenant("tenant", "");
    let job = tenant.submit(&tenant.spinner());
    tenant.running(&job);
    signal(server.pid(), Signal::TERM);
    eventually(|| (tenant.get("/healthz").status == 503).then_some(()));
    let late = tenant.submit(&json!({"job": "sum", "inputs": [tenant.dataset("4\n")]}));
    assert_eq!([&job, &late].map(|id| text(&tenant.job(id)["state"])), ["running", "queued"]);
    // A client that waits for a job is still kept waiting, so that it does not spin.
    let asked = std::time::Instant::now();
    assert_eq!(tenant.get(&format!("/v1/jobs/{late}?wait=1")).is(200)["state"], "queued");
    assert!(asked.elapsed().as_secs() >= 1);
    restart(&mut server, &mut tenant, Signal::INT);
    assert_eq!(tenant.running(&job)["attempts"], 1);
    assert_eq!(tenant.result(&tenant.ended(&late)), "4\n");
    assert_eq!(server.logged("stopped").len(), 1);
}

#[test]
fn one_signal_stops_it_after_the_grace() {
    let mut server = Server::start("--grace 200ms");
    let mut tenant = server.tenant("tenant", "");
    tenant.running(&tenant.submit(&tenant.spinner()));
    restart(&mut server, &mut tenant, Signal::TERM);
}

#[test]
fn code_of_another_engine_is_dropped_and_made_again() {
    let mut server = Server::start("");
    let mut tenant = server.tenant("tenant", "");
    let request = json!({"job": tenant.plugin(mrhost::bundled("sum").unwrap()), "inputs": [tenant.dataset("4\n")]});
    let (version, code) = (server.dir.list("state/code"), server.dir.path("state/code"));
    fs::rename(code.join(&version[0]), code.join("older")).unwrap();
    restart(&mut server, &mut tenant, Signal::TERM);
    assert_eq!(tenant.result(&tenant.run(&request)), "4\n");
    assert_eq!(server.dir.list("state/code"), version);
}
