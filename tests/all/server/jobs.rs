//! Jobs give what a local run gives, and can be watched, cancelled and deleted.

use serde_json::json;

use super::harness::{Server, With, assert_failure, avoid_midnight, text};
use crate::sandbox::trial::{SPIN, mapper};
use crate::support::guest;

#[test]
fn results_and_errors_are_those_of_a_local_run() {
    let server = Server::start("");
    let tenant = server.tenant("tenant", "");
    let file = |name: &str| json!({"dataset": tenant.dataset(server.dir.read(name)), "name": name});
    let plugin = |name| json!({"plugin": tenant.plugin(std::fs::read(guest(name)).unwrap()), "name": guest(name)});
    let (fruit, sales) = (file("data/fruit.txt"), file("data/sales.csv"));
    let words = json!({"job": "wordcount", "inputs": [fruit]});
    let phases = format!(
        "{} data/fruit.txt --combiner {} --reducer {}",
        guest("only-mapper"),
        guest("only-combiner"),
        guest("only-reducer")
    );
    for (arguments, request) in [
        ("wordcount data/fruit.txt --then top -p n=2", words.with("then", json!([{"job": "top", "params": {"n": 2}}]))),
        (
            "wordcount data/fruit.txt -p stopwords=data/fruit.txt",
            words.with("params", json!({"stopwords": {"dataset": fruit["dataset"]}})),
        ),
        (
            "wordcount data/fruit.txt --format csv --reducers 3",
            words.with("output", json!({"format": "csv", "reducers": 3})),
        ),
        ("wordcount data/fruit.txt --stop-after map", words.with("stop_after", json!("map"))),
        ("wordcount data/fruit.txt --fuel 100000000", words.with("limits", json!({"fuel": 100_000_000}))),
        ("wordcount data/fruit.txt --fuel 10", words.with("limits", json!({"fuel": 10}))),
        ("wordcount data/fruit.txt --max-output 5", words.with("limits", json!({"max_output": 5}))),
        ("wordcount data/fruit.txt --reducers 0", words.with("output", json!({"reducers": 0}))),
        ("wordcount data/fruit.txt -p split=x", words.with("params", json!({"split": "x"}))),
        ("sum data/fruit.txt", words.with("job", json!("sum"))),
        (
            "sum data/fruit.txt --skip-bad all",
            json!({"job": "sum", "inputs": [fruit], "reading": {"skip_bad": u64::MAX}}),
        ),
        (
            "sort data/sales.csv --memory 16K --split-size 9",
            json!({"job": "sort", "inputs": [sales], "engine": {"memory": 16384, "split_size": 9}}),
        ),
        (
            "join data/sales.csv data/sales.csv -p on=region",
            json!({"job": "join", "inputs": [sales, sales], "params": {"on": "region"}}),
        ),
        (
            &phases,
            json!({"job": plugin("only-mapper"), "combiner": plugin("only-combiner"), "reducer": plugin("only-reducer"), "inputs": [fruit]}),
        ),
    ] {
        tenant.assert_same(&tenant.run(&request), &server.dir.run(arguments));
    }
}

#[test]
fn a_result_has_parts_and_is_the_input_of_another_job() {
    let server = Server::start("");
    let tenant = server.tenant("tenant", "");
    let output = json!({"format": "csv", "reducers": 3, "parts": true});
    let job = tenant.run(
        &json!({"job": "wordcount", "inputs": [tenant.dataset(server.dir.read("data/fruit.txt"))], "output": output}),
    );
    server.dir.run("wordcount data/fruit.txt --format csv --reducers 3 -o out").rows();
    let path = format!("/v1/datasets/{}", text(&job["output"]));
    let parts = tenant.get(&format!("{path}/parts")).is(200);
    for (number, name) in server.dir.list("out")[1..].iter().enumerate() {
        let expected = server.dir.read(&format!("out/{name}"));
        assert_eq!(parts[number], json!({"name": name, "bytes": expected.len()}));
        assert_eq!(tenant.get(&format!("{path}/content?part={number}")).text(), expected);
    }
    tenant.get(&format!("{path}/content?part=3")).fails(404, "not_found", "3 parts");
    let origin = &tenant.get(&path).is(200)["result"];
    assert_eq!(
        [&origin["job"], &origin["rows"], &origin["columns"]],
        [&job["id"], &json!(4), &json!(["word", "count"])]
    );
    let next =
        tenant.run(&json!({"job": "stats", "inputs": [job["output"]], "params": {"value": "count", "ops": "sum"}}));
    assert_eq!(tenant.result(&next), "7\n");
    assert_eq!(next["report"]["stages"][0]["counters"]["Repeated headers"], 0);
}

#[test]
fn one_upload_can_hold_many_files() {
    let server = Server::start("");
    let tenant = server.tenant("tenant", "");
    let packed = tenant.dataset("a bb c");
    let inputs = json!([{"dataset": packed, "name": "x", "length": 3}, {"dataset": packed, "name": "y", "offset": 3}]);
    assert_eq!(
        tenant.result(&tenant.run(&json!({"job": "inverted-index", "inputs": inputs}))),
        "a\tx:1\nb\tx:1,y:1\nc\ty:1\n"
    );
}

#[test]
fn a_running_job_shows_its_log_and_progress_and_can_be_cancelled() {
    let server = Server::start("");
    let tenant = server.tenant("tenant", "running=1");
    let chatty = mapper(&format!("(loop $next (call $print #1024 #5) (br_if $next (call $more #1500))) {SPIN}"))
        .data("\x1b[2J\n");
    let request = json!({"job": tenant.plugin(chatty.wasm()), "inputs": [tenant.dataset("a\n")]});
    let (id, queued) = (tenant.submit(&request), tenant.submit(&request));
    super::harness::eventually(|| (tenant.job(&id)["log_lines"] == 1500).then_some(()));
    assert_eq!(tenant.running(&id)["progress"]["phase"], "job.wasm: map");
    let assert_log = || {
        let pages =
            [0, 1000, 1499, 1500, u64::MAX].map(|from| tenant.get(&format!("/v1/jobs/{id}/log?from={from}")).is(200));
        assert_eq!(pages.each_ref().map(|page| page["next"].as_u64().unwrap()), [1000, 1500, 1500, 1500, u64::MAX]);
        assert_eq!(pages[2]["lines"], json!([{"plugin": "job.wasm", "text": "\\u{1b}[2J"}]));
    };
    assert_log();
    let (plugin, input) =
        (format!("/v1/plugins/{}", text(&request["job"])), format!("/v1/datasets/{}", text(&request["inputs"][0])));
    [&plugin, &input].into_iter().for_each(|path| tenant.delete(path).fails(409, "conflict", "uses"));
    for (id, attempts) in [(&queued, 0), (&id, 1), (&id, 1)] {
        let job = tenant.post(&format!("/v1/jobs/{id}/cancel?wait=60"), "").is(200);
        assert_eq!(
            [&job["state"], &job["attempts"], &job["output"]],
            [&json!("cancelled"), &json!(attempts), &json!(null)]
        );
        assert_failure(&job["error"], "cancelled", "cancelled");
    }
    assert_log();
    assert_eq!(server.workers(), [0; 0]);
    [&plugin, &input].into_iter().for_each(|path| _ = tenant.delete(path).is(204));
}

#[test]
fn deleting_everything_gives_all_the_room_back() {
    avoid_midnight();
    let server = Server::start("");
    let tenant = server.tenant("tenant", "");
    let spinner = tenant.spinner();
    let (running, ended) = (tenant.submit(&spinner), tenant.run(&spinner.with("job", json!("count"))));
    tenant.running(&running);
    let output = format!("/v1/datasets/{}", text(&ended["output"]));
    tenant.get(&output).is(200);
    for (route, id) in [
        ("jobs", &json!(running)),
        ("jobs", &ended["id"]),
        ("plugins", &spinner["job"]),
        ("datasets", &spinner["inputs"][0]),
    ] {
        let path = format!("/v1/{route}/{}", text(id));
        tenant.delete(&path).is(204);
        tenant.get(&path).is(404);
    }
    tenant.get(&output).is(404);
    assert_eq!((server.files().len(), server.dir.list("state/scratch").len(), server.workers().len()), (0, 0, 0));
    let usage = tenant.tenant();
    assert_eq!([&usage["stored_bytes"], &usage["total"]["jobs"], &usage["total"]["output_bytes"]], [0, 2, 2]);
    assert!(
        usage["today"]["cpu_seconds"].as_f64().unwrap() > 0.0
            && usage["today"]["uploaded_bytes"].as_u64().unwrap() > 1000
    );
}
