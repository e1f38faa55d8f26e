//! Each quota stops what it should, says so, and leaves the tenant able to go on.

use std::io::Read;

use serde_json::json;

use super::harness::{Client, Server, With, assert_failure, avoid_midnight, eventually, text};
use crate::sandbox::trial::{Guest, SPIN, mapper};

fn with_quotas(quotas: &str) -> (Server, Client) {
    let server = Server::start("");
    let tenant = server.tenant("tenant", quotas);
    (server, tenant)
}

/// Each call emits 800K.
const FLOOD: &str = "(loop $flood (call $zeros #100000) (br $flood))";

#[test]
fn upload() {
    let (server, tenant) = with_quotas("upload=1M");
    for route in ["/v1/datasets", "/v1/plugins"] {
        tenant.post(route, vec![0; 20 << 20]).fails(403, "quota", "upload=1M");
    }
    let mut answer = [0; 12];
    tenant.begin_upload(&vec![0; (1 << 20) + 1]).read_exact(&mut answer).unwrap();
    assert_eq!(&answer, b"HTTP/1.1 403");
    let id = tenant.dataset(vec![0; 1 << 20]);
    assert_eq!(server.files(), [id]);
}

#[test]
fn stored() {
    let (server, tenant) = with_quotas("stored=100K");
    let input = tenant.dataset("a\n".repeat(30_000));
    tenant.post("/v1/datasets", vec![0; 50_000]).fails(403, "quota", "stored=100K");
    // Compiled code counts too.
    tenant.post("/v1/plugins", Guest::honest().wasm()).fails(403, "quota", "stored=100K");
    let sort = json!({"job": "sort", "inputs": [input]});
    for request in [&sort, &sort.with("then", json!([{"job": "sort"}]))] {
        assert_failure(&tenant.run(request)["error"], "quota", "stored=100K");
    }
    assert_eq!(server.files(), [&input[..]]);
    // So do things that hold nothing.
    let refusal = (0..20).map(|_| tenant.post("/v1/datasets", "")).find(|reply| reply.status != 201);
    refusal.unwrap().fails(403, "quota", "stored=100K");
    tenant.post("/v1/jobs", sort.to_string()).fails(403, "quota", "stored=100K");
    tenant.delete(&format!("/v1/datasets/{input}")).is(204);
    tenant.still_works();
}

#[test]
fn temporary_uploads_give_way_to_new_ones() {
    let (server, tenant) = with_quotas("stored=1M");
    let upload = |byte| tenant.post("/v1/datasets?temporary=true", vec![byte; 250_000]).is(201);
    let (kept, first, _second) = (tenant.dataset(vec![0; 250_000]), upload(1), upload(2));
    tenant.get(&format!("/v1/datasets?sha256={}", text(&first["sha256"]))).is(200);
    let large = tenant.dataset(vec![3; 400_000]);
    assert_eq!(server.files(), [kept, text(&first["id"]), large]);
    // What can never fit costs none of them, and a result takes their room as an upload does.
    let refusal = tenant.post("/v1/datasets", vec![4; 600_000]);
    refusal.fails(403, "quota", "stored=1M");
    assert_eq!(refusal.headers["connection"], "close");
    assert_eq!(server.files().len(), 3);
    let request = json!({"job": "sort", "inputs": [server.files()[0]]});
    assert_eq!(tenant.result(&tenant.run(&request)).len(), 250_001);
    assert!(!server.files().contains(&text(&first["id"])));
}

#[test]
fn a_job_does_not_make_room_at_the_cost_of_its_own_input() {
    let (_server, tenant) = with_quotas("stored=100K");
    let upload = |bytes: Vec<u8>| text(&tenant.post("/v1/datasets?temporary=true", bytes).is(201)["id"]);
    let (input, _unused) = (upload(b"4\n".into()), upload(vec![0; 92_000]));
    assert_eq!(tenant.result(&tenant.run(&json!({"job": "sum", "inputs": [input]}))), "4\n");
    let (_server, tenant) = with_quotas("stored=100K");
    let input = tenant.post("/v1/datasets?temporary=true", vec![0; 96_000]).is(201);
    tenant.post("/v1/jobs", json!({"job": "count", "inputs": [input["id"]]}).to_string()).fails(403, "quota", "stored");
}

#[test]
fn a_job_with_no_room_left_does_not_run() {
    let (server, tenant) = with_quotas("running=1");
    let first = tenant.submit(&tenant.spinner());
    tenant.running(&first);
    let second = tenant.submit(&json!({"job": "sum", "inputs": []}));
    server.manage("set tenant stored=1K").rows();
    tenant.delete(&format!("/v1/jobs/{first}")).is(204);
    let job = tenant.ended(&second);
    assert_failure(&job["error"], "quota", "stored=1K");
    assert!(job["report"].is_null() && job["cpu_seconds"] == 0.0, "{job}");
}

#[test]
fn queued_and_running() {
    let (server, tenant) = with_quotas("queued=2 running=1");
    let spinner = tenant.spinner();
    tenant.running(&tenant.submit(&spinner));
    let queued = [tenant.submit(&spinner), tenant.submit(&spinner)];
    let refusal = tenant.post("/v1/jobs", spinner.to_string());
    refusal.fails(429, "busy", "queued=2");
    assert_eq!(refusal.headers["retry-after"], "1");
    assert_eq!(server.workers().len(), 1);
    // An upload is compiled meanwhile, and lets no job through.
    tenant.plugin(Guest::honest().wasm());
    assert_eq!(tenant.job(&queued[0])["state"], "queued");
    server.manage("set tenant running=2").rows();
    tenant.running(&queued[0]);
    assert_eq!(tenant.job(&queued[1])["state"], "queued");
    tenant.submit(&spinner);
}

#[test]
fn time() {
    let (server, tenant) = with_quotas("");
    let (spinner, hanging) = (tenant.spinner(), Guest::honest().with("describe", SPIN).wasm());
    server.manage("set tenant time=1s").rows();
    assert_failure(&tenant.run(&spinner)["error"], "quota", "time=1s");
    let sooner = spinner.with("limits", json!({"timeout": 0.2}));
    assert_failure(&tenant.run(&sooner)["error"], "limit", "time of 200ms");
    tenant.post("/v1/plugins", hanging).fails(422, "limit", "time of 1s");
}

#[test]
fn cpu_of_a_job_and_of_a_day() {
    avoid_midnight();
    let (server, tenant) = with_quotas("daily-cpu=1h");
    let spinner = tenant.spinner();
    server.manage("set tenant cpu=1s").rows();
    let job = tenant.run(&spinner);
    assert_failure(&job["error"], "quota", "quota cpu=1s");
    assert!((1.0..3.0).contains(&job["cpu_seconds"].as_f64().unwrap()), "{job}");
    tenant.still_works();
    let daily = format!("daily-cpu={}s", tenant.tenant()["today"]["cpu_seconds"].as_f64().unwrap().round() + 1.0);
    server.manage(&format!("set tenant cpu=default {daily}")).rows();
    assert_failure(&tenant.run(&spinner)["error"], "quota", &daily);
    tenant.post("/v1/jobs", spinner.to_string()).fails(403, "quota", &daily);
    tenant.post("/v1/plugins", Guest::honest().wasm()).fails(403, "quota", &daily);
}

#[test]
fn memory_of_guests_and_of_the_whole_worker() {
    let (_server, tenant) = with_quotas("memory=64M");
    let hungry = tenant.job_of("(loop $grow (drop (memory.grow #16)) (br $grow))");
    let job = tenant.run(&hungry.with("limits", json!({"guest_memory": u64::MAX, "total_guest_memory": u64::MAX})));
    assert_failure(&job["error"], "quota", "memory=64M");
    // One record, which the host must hold whole, out of a small upload.
    let line = tenant.dataset(crate::support::gzip(vec![b'a'; 1 << 20]).repeat(1000));
    let job = tenant.run(&json!({"job": "count", "inputs": [line], "reading": {"max_record": 1 << 30}}));
    assert_failure(&job["error"], "quota", "hit the quota memory=64M");
    tenant.still_works();
}

#[test]
fn compiling_is_held_to_the_quotas() {
    let (server, tenant) = with_quotas("memory=64M");
    let mut levels = String::from("(component $c0 (core module $m) (core instance (instantiate $m)))");
    for level in 0..40 {
        levels += &format!(
            "(component $c{} (instance (instantiate $c{level})) (instance (instantiate $c{level})))",
            level + 1
        );
    }
    let bomb = Guest::honest().with("component", &(levels + "(instance (instantiate $c40))")).wasm();
    tenant.post("/v1/plugins", &bomb).fails(403, "quota", "memory=64M");
    server.manage("set tenant memory=16G time=1s").rows();
    tenant.post("/v1/plugins", &bomb).fails(422, "limit", "compile time of 1s");
    assert!(tenant.tenant()["total"]["cpu_seconds"].as_f64().unwrap() > 0.0);
    assert_eq!((server.files().len(), server.dir.list("state/scratch").len(), server.workers().len()), (0, 0, 0));
}

#[test]
fn output() {
    let (server, tenant) = with_quotas("output=1M");
    let job = tenant.run(&tenant.job_of(FLOOD).with("limits", json!({"max_output": u64::MAX})));
    assert_failure(&job["error"], "quota", "output=1M");
    assert_eq!(server.files().len(), 2);
}

#[test]
fn scratch() {
    let (server, tenant) = with_quotas("scratch=1M");
    let spilling = mapper(FLOOD).with("plan", "(call $sorted)").wasm();
    let job = tenant.run(
        &json!({"job": tenant.plugin(spilling), "inputs": [tenant.dataset("a\n")], "engine": {"memory": 1 << 20}}),
    );
    assert_failure(&job["error"], "quota", "scratch=1M");
    assert_eq!(server.dir.list("state/scratch"), [""; 0]);
}

#[test]
fn rate() {
    let (server, tenant) = with_quotas("rate=2");
    let refusal = (0..200).map(|_| tenant.get("/v1/tenant")).find(|reply| reply.status != 200).unwrap();
    refusal.fails(429, "busy", "rate=2");
    assert_eq!(refusal.headers["retry-after"], "1");
    server.tenant("other", "").still_works();
    eventually(|| (tenant.get("/v1/tenant").status == 200).then_some(()));
}

#[test]
fn open_requests() {
    let (server, tenant) = with_quotas("requests=2");
    let large = tenant.dataset(vec![0; 32 << 20]);
    let download = tenant.request(reqwest::Method::GET, &format!("/v1/datasets/{large}/content")).send().unwrap();
    let upload = tenant.begin_upload(b"a");
    eventually(|| (server.files().len() == 2).then_some(()));
    tenant.get("/v1/tenant").fails(429, "busy", "requests=2");
    server.tenant("other", "").still_works();
    drop((download, upload));
    eventually(|| (tenant.get("/v1/tenant").status == 200).then_some(()));
}

#[test]
fn keep() {
    let (server, tenant) = with_quotas("running=1");
    let (spinner, temporary) =
        (tenant.spinner(), |bytes| text(&tenant.post("/v1/datasets?temporary=true", bytes).is(201)["id"]));
    let kept = server.files();
    let (blocker, waiting) = (tenant.submit(&spinner), temporary("1\n"));
    server.manage("set tenant keep=1s").rows();
    let job = tenant.submit(&json!({"job": "sum", "inputs": [waiting]}));
    let unused = format!("/v1/datasets/{}", temporary("2\n"));
    eventually(|| (tenant.get(&unused).status == 404).then_some(()));
    // What a job waits to read stays past its time.
    assert_eq!(tenant.content(&waiting), "1\n");
    // The blocker may expire before the answer is read.
    assert!([200, 404].contains(&tenant.post(&format!("/v1/jobs/{blocker}/cancel"), "").status));
    eventually(|| (tenant.get(&format!("/v1/jobs/{job}")).status == 404 && server.files() == kept).then_some(()));
    assert_eq!(tenant.tenant()["total"]["output_bytes"], 2);
}
