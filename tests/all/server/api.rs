//! Uploads, downloads, lists, retries and wrong requests.

use std::io::{Read, Write};

use reqwest::Method;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::harness::{Reply, Server, With, eventually, text};
use crate::sandbox::trial::Guest;
use crate::support::run_on;

#[test]
fn an_upload_comes_back_whole_or_in_ranges() {
    let server = Server::start("");
    let tenant = server.tenant("tenant", "");
    let bytes: Vec<u8> = (0..3_000_017_u32).map(|at| (at % 251) as u8).collect();
    let unknown_length = reqwest::blocking::Body::new(std::io::Cursor::new(bytes.clone()));
    let dataset = Reply::of(tenant.request(Method::POST, "/v1/datasets?name=a%0D%0Ab").body(unknown_length)).is(201);
    assert_eq!([&dataset["name"], &dataset["bytes"]], [&json!("a\r\nb"), &json!(bytes.len())]);
    assert_eq!(dataset["sha256"], hex::encode(Sha256::digest(&bytes)));
    let path = format!("/v1/datasets/{}/content", text(&dataset["id"]));
    let whole = tenant.get(&path);
    assert!(whole.body == bytes);
    assert_eq!(
        [&whole.headers["content-disposition"], &whole.headers["x-content-type-options"]],
        ["attachment", "nosniff"]
    );
    let ranged = |range| Reply::of(tenant.request(Method::GET, &path).header("range", range));
    for (range, start, end) in [
        ("bytes=5-9", 5, 10),
        ("bytes=2999999-", 2_999_999, bytes.len()),
        ("bytes=-3", 3_000_014, bytes.len()),
        ("bytes=3000016-18446744073709551615", 3_000_016, bytes.len()),
    ] {
        let reply = ranged(range);
        assert_eq!((reply.status, &reply.body[..]), (206, &bytes[start..end]));
        assert_eq!(reply.headers["content-range"], format!("bytes {start}-{}/3000017", end - 1));
    }
    ranged("bytes=3000017-").fails(416, "usage", "3000017");
    assert_eq!(ranged("bytes=9-5").body.len(), bytes.len());
    assert_eq!(tenant.content(&tenant.dataset("")), "");
}

#[test]
fn an_abandoned_upload_leaves_nothing() {
    let server = Server::start("");
    let tenant = server.tenant("tenant", "stored=3M");
    let connection = tenant.begin_upload(&vec![b'a'; 2 << 20]);
    eventually(|| {
        (server.dir.path("state/files").join(server.files().first()?).metadata().unwrap().len() >= 1 << 20)
            .then_some(())
    });
    // What it has written so far is held against the quota.
    tenant.post("/v1/datasets", vec![b'b'; 5 << 19]).fails(403, "quota", "stored=3M");
    drop(connection);
    eventually(|| server.files().is_empty().then_some(()));
    assert_eq!(tenant.tenant()["stored_bytes"], 0);
    tenant.dataset(vec![b'b'; 5 << 19]);
}

#[test]
fn a_silent_client_is_cut_off() {
    let server = Server::start("");
    let mut stalled = server.tenant("tenant", "").begin_upload(b"a");
    let mut headless = std::net::TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    headless.write_all(b"GET /heal").unwrap();
    let answers = [&mut stalled, &mut headless].map(|stream| {
        let mut answer = String::new();
        stream.set_read_timeout(Some(std::time::Duration::from_secs(90))).unwrap();
        stream.read_to_string(&mut answer).map(|_| answer).unwrap()
    });
    assert!(answers[0].contains("stopped coming"), "{answers:?}");
    eventually(|| server.files().is_empty().then_some(()));
}

#[test]
fn lists_come_in_pages_newest_first() {
    let server = Server::start("");
    let tenant = server.tenant("tenant", "");
    let datasets: Vec<_> = (0..5).map(|number| tenant.dataset(number.to_string())).collect();
    let jobs: Vec<_> =
        (0..4).map(|_| text(&tenant.run(&json!({"job": "sum", "inputs": [], "params": {"x": 1}}))["id"])).collect();
    for (route, mut ids) in [("/v1/datasets?", datasets), ("/v1/jobs?state=failed&", jobs)] {
        let mut after = String::new();
        while !ids.is_empty() {
            let page = tenant.get(&format!("{route}limit=2{after}")).is(200);
            let expected: Vec<_> = ids.split_off(ids.len().saturating_sub(2)).into_iter().rev().collect();
            assert_eq!(
                page["items"].as_array().unwrap().iter().map(|item| text(&item["id"])).collect::<Vec<_>>(),
                expected
            );
            assert_eq!(page["next"].is_null(), ids.is_empty());
            // The cursor outlives its item.
            tenant.delete(&format!("{}/{}", route.split('?').next().unwrap(), expected.last().unwrap())).is(204);
            after = format!("&after={}", page["next"].as_str().unwrap_or_default());
        }
    }
    assert_eq!(tenant.get("/v1/jobs?state=queued").is(200)["items"], json!([]));
}

#[test]
fn a_retried_submission_makes_one_job() {
    let server = Server::start("");
    let tenant = server.tenant("tenant", "");
    let request = json!({"job": "sum", "inputs": [tenant.dataset("1\n")]});
    let submit = |request: &serde_json::Value| {
        Reply::of(tenant.request(Method::POST, "/v1/jobs?wait=60").header("idempotency-key", "k").json(request))
    };
    let mut replies = std::thread::scope(|scope| {
        [(); 6].map(|()| scope.spawn(|| submit(&request))).map(|thread| thread.join().unwrap())
    });
    replies.sort_by_key(|reply| reply.status);
    let id = text(&replies[5].is(201)["id"]);
    assert!(replies[..5].iter().all(|reply| reply.is(200)["id"] == id));
    tenant.ended(&id);
    tenant.delete(&format!("/v1/datasets/{}", text(&request["inputs"][0]))).is(204);
    assert_eq!(submit(&request).is(200)["id"], id);
    submit(&request.with("job", json!("max"))).fails(409, "conflict", &id);
    assert_eq!(tenant.tenant()["total"]["jobs"], 1);
}

#[test]
fn a_wrong_request_is_told_why() {
    let server = Server::start("");
    let tenant = server.tenant("tenant", "");
    let input = tenant.dataset("1\n");
    let request = json!({"job": "sum", "inputs": [input]});
    for (field, value, phrase) in [
        ("inputs", json!([7]), "expected a dataset's id"),
        ("inputs", json!([{"dataset": input, "nmae": "x"}]), "expected a dataset's id"),
        ("inputs", json!([{"dataset": input, "argument": 1}]), "argument"),
        ("inputs", json!([{"dataset": input, "offset": 1, "length": u64::MAX}]), "has only 2 bytes"),
        ("inputs", json!([{"dataset": input, "name": "x".repeat(5000)}]), "at most 4096 bytes"),
        ("inputs", json!(vec![&input; 100_001]), "at most 100000 files"),
        ("then", json!(vec![json!({"job": "sum"}); 32]), "at most 32 jobs"),
        ("parms", json!({}), "unknown field `parms`"),
        ("params", json!({"a": "x".repeat(16 << 20)}), "at most 16M"),
        ("reading", json!({"encoding": "klingon"}), "reading.encoding"),
        ("reading", json!({"delimiter": "ab"}), "reading.delimiter"),
        ("limits", json!({"timeout": -1}), "limits.timeout"),
    ] {
        tenant.post("/v1/jobs", request.with(field, value).to_string()).fails(400, "usage", phrase);
    }
    tenant.post("/v1/jobs", "{").fails(400, "usage", "not a job's request");
    for query in
        ["/v1/jobs?limit=0", "/v1/jobs?state=x", "/v1/plugins?limit=x", "/v1/jobs/x?wait=61", "/v1/jobs/x?wait=NaN"]
    {
        tenant.get(query).fails(400, "usage", "");
    }
    tenant.get("/v1/jobs/%FF").fails(404, "not_found", "");
    tenant.get("/v2").fails(404, "not_found", "/openapi.json");
    tenant.delete("/v1/jobs").fails(405, "usage", "method");
    assert_eq!(tenant.get("/v1/jobs").is(200)["items"], json!([]));
}

#[test]
fn a_plugin_is_checked_and_described_when_it_is_uploaded() {
    let server = Server::start("");
    let tenant = server.tenant("tenant", "");
    let plugin = tenant.post("/v1/plugins", mrhost::bundled("wordcount").unwrap()).is(201);
    let bundled = tenant.get("/v1/bundled").is(200);
    assert_eq!(
        plugin["description"],
        bundled.as_array().unwrap().iter().find(|job| job["name"] == "wordcount").unwrap()["description"]
    );
    let parameters = &plugin["description"]["parameters"];
    assert_eq!([&parameters[0]["choices"], &parameters[1]["kind"]], [&json!(["space", "letters"]), &json!("file")]);
    tenant.delete(&format!("/v1/plugins/{}", text(&plugin["id"]))).is(204);
    let trapping = Guest::honest().with("describe", "unreachable").wasm();
    for (wasm, status) in [(&b"text"[..], 400), (b"\0asm\x0d\0\x01\0", 400), (&trapping[..500], 400), (&trapping, 422)]
    {
        let message = text(&tenant.post("/v1/plugins?name=in", wasm).is(status)["message"]);
        let local = run_on(wasm, "in").stderr;
        assert!(local.starts_with(&format!("mrhost: {message}")), "{message} is not {local}");
    }
    let code = format!("state/code/{}", server.dir.list("state/code")[0]);
    assert_eq!((server.files().len(), server.dir.list(&code).len()), (0, mrhost::BUNDLED.len()));
    assert_eq!(tenant.tenant()["stored_bytes"], 0);
}
