//! One tenant learns nothing of another, and can name nothing on the server.

use std::collections::BTreeSet;

use reqwest::Method;
use serde_json::{Value, json};

use super::harness::{Client, Reply, Server, With, text};

/// Every method and path of the OpenAPI document.
fn operations(client: &Client) -> Vec<(Method, String)> {
    let document = Reply::of(client.anonymous(Method::GET, "/openapi.json")).is(200);
    let paths = document["paths"].as_object().unwrap();
    let methods = |item: &Value| {
        item.as_object().unwrap().keys().map(|name| name.to_uppercase().parse().unwrap()).collect::<Vec<_>>()
    };
    let operations: Vec<_> =
        paths.iter().flat_map(|(path, item)| methods(item).into_iter().map(|method| (method, path.clone()))).collect();
    assert!(operations.len() >= 18, "{operations:?}");
    operations
}

/// Each kind's route and the id of an object of that kind: the jobs have ended, run and wait.
fn belongings(owner: &Client) -> Vec<(&'static str, String)> {
    let spinner = owner.spinner();
    let ended = owner.run(&json!({"job": "count", "inputs": spinner["inputs"], "output": {"parts": true}}));
    let jobs = [text(&ended["id"]), owner.submit(&spinner), owner.submit(&spinner)];
    owner.running(&jobs[1]);
    let others =
        [("/v1/plugins", &spinner["job"]), ("/v1/datasets", &spinner["inputs"][0]), ("/v1/datasets", &ended["output"])];
    jobs.map(|id| ("/v1/jobs", id)).into_iter().chain(others.map(|(route, id)| (route, text(id)))).collect()
}

fn assert_untouched(owner: &Client, belongings: &[(&str, String)]) {
    let found: Vec<_> = belongings.iter().map(|(route, id)| owner.get(&format!("{route}/{id}")).is(200)).collect();
    assert_eq!([0, 1, 2].map(|job| text(&found[job]["state"])), ["succeeded", "running", "queued"]);
}

#[test]
fn every_route_refuses_a_missing_or_wrong_token() {
    let server = Server::start("");
    let owner = server.tenant("owner", "running=1");
    let belongings = belongings(&owner);
    let token = &owner.token;
    let wrong =
        ["Bearer".into(), "Bearer x".into(), format!("Bearer {token}0"), format!("Basic {token}"), token.clone()];
    for (method, pattern) in operations(&owner) {
        for path in belongings.iter().map(|(_, id)| pattern.replace("{id}", id)).collect::<BTreeSet<_>>() {
            let request = || owner.anonymous(method.clone(), &path);
            for request in wrong.iter().map(|header| request().header("authorization", header)).chain([request()]) {
                let reply = Reply::of(request);
                reply.fails(401, "unauthorized", "token");
                assert_eq!(reply.headers["www-authenticate"], "Bearer");
            }
        }
    }
    assert_untouched(&owner, &belongings);
}

#[test]
fn on_every_route_another_tenants_object_is_one_that_does_not_exist() {
    let server = Server::start("");
    let (owner, other) = (server.tenant("owner", "running=1"), server.tenant("other", ""));
    let belongings = belongings(&owner);
    for (method, pattern) in operations(&owner) {
        let send = |id: &str| Reply::of(other.request(method.clone(), &pattern.replace("{id}", id)));
        if !pattern.contains("{id}") {
            let reply = send("");
            assert!(
                belongings.iter().all(|(_, id)| !reply.text().contains(id)) && !reply.text().contains("owner"),
                "{pattern}"
            );
            continue;
        }
        assert!(belongings.iter().any(|(route, _)| pattern.starts_with(route)), "the walk has nothing for {pattern}");
        for (_, id) in &belongings {
            let absent = format!("{}{}", &id[..id.len() - 8], "0".repeat(8));
            let (theirs, nobodys) = (send(id), send(&absent));
            theirs.fails(404, "not_found", id);
            assert_eq!(
                (theirs.text().replace(id, &absent), 404),
                (nobodys.text().into(), nobodys.status),
                "{method} {pattern}"
            );
        }
    }
    let own = json!({"job": "wordcount", "inputs": []});
    for (_, id) in &belongings {
        for (field, value) in [
            ("job", json!(id)),
            ("combiner", json!(id)),
            ("reducer", json!({"plugin": id, "name": "x"})),
            ("then", json!([{"job": id}])),
            ("inputs", json!([id])),
            ("inputs", json!([{"dataset": id, "offset": 999}])),
            ("params", json!({"stopwords": {"dataset": id}})),
        ] {
            other.post("/v1/jobs", own.with(field, value).to_string()).fails(404, "not_found", id);
        }
    }
    assert_untouched(&owner, &belongings);
}

#[test]
fn digests_keys_and_compiled_code_are_each_tenants_own() {
    let server = Server::start("");
    let tenants = ["one", "two"].map(|name| server.tenant(name, ""));
    let wasm = mrhost::bundled("sum").unwrap();
    for route in ["/v1/datasets", "/v1/plugins"] {
        let upload = tenants[0].post(route, wasm).is(201);
        let found =
            tenants.each_ref().map(|tenant| tenant.get(&format!("{route}?sha256={}", text(&upload["sha256"]))).is(200));
        assert_eq!(found.map(|page| page["items"].clone()), [json!([upload]), json!([])]);
    }
    let request = json!({"job": "sum", "inputs": []});
    for tenant in &tenants {
        Reply::of(tenant.request(Method::POST, "/v1/jobs").header("idempotency-key", "k").json(&request)).is(201);
    }
    tenants[1].plugin(wasm);
    let code = format!("state/code/{}", server.dir.list("state/code")[0]);
    assert_eq!(server.dir.list(&code).len(), mrhost::BUNDLED.len() + 2);
}

#[test]
fn a_path_or_a_url_is_only_ever_a_label() {
    let server = Server::start("");
    let tenant = server.tenant("tenant", "");
    let (file, input) = (server.dir.path("data/fruit.txt").display().to_string(), tenant.dataset("word\n"));
    for path in [
        file.clone(),
        format!("file://{file}"),
        "../../data/fruit.txt".into(),
        "../state.db".into(),
        format!("{}/healthz", server.url),
    ] {
        let request = json!({"job": "wordcount", "inputs": [input]});
        for (field, value) in
            [("job", json!(path)), ("inputs", json!([path])), ("params", json!({"stopwords": {"dataset": path}}))]
        {
            tenant.post("/v1/jobs", request.with(field, value).to_string()).fails(404, "not_found", "there is no");
        }
        let job = tenant.run(&request.with("params", json!({"stopwords": path})));
        super::harness::assert_failure(&job["error"], "usage", "stopwords takes a file");
        let job = tenant.run(&json!({"job": "inverted-index", "inputs": [{"dataset": input, "name": path}]}));
        assert_eq!(tenant.result(&job), format!("word\t{path}:1\n"));
        let named = Reply::of(tenant.request(Method::POST, "/v1/datasets").query(&[("name", &path)]).body("x")).is(201);
        assert_eq!(named["name"], path);
        tenant.post("/v1/jobs", request.with("engine", json!({"temp_dir": path})).to_string()).fails(
            400,
            "usage",
            "unknown field `temp_dir`",
        );
    }
    tenant.get("/v1/datasets/..%2Fstate.db/content").fails(404, "not_found", "there is no dataset");
    assert!(server.dir.read("data/fruit.txt").contains("apple"));
}
