//! `mrhost tenant`, the data directory, logs and metrics.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use reqwest::Method;
use serde_json::{Value, json};

use super::harness::{Client, Reply, Server, eventually, text};
use crate::support::{Dir, Outcome};

fn mrhost(dir: &Dir, arguments: &str) -> Outcome {
    dir.command(arguments).output().unwrap().into()
}

#[test]
fn a_token_is_printed_once_and_kept_nowhere() {
    let server = Server::start("");
    let added = server.manage("add ann");
    let token = added.rows().strip_suffix('\n').unwrap();
    assert!(token.len() == 68 && !token.contains(char::is_whitespace) && added.stderr.is_empty(), "{added:?}");
    let (old, new) = (server.client(token), || server.client(server.manage("rotate ann").rows().trim()));
    old.still_works();
    let new = new();
    old.get("/v1/tenant").is(401);
    assert_eq!(new.tenant()["total"]["jobs"], 1);
    for entry in walkdir::WalkDir::new(server.dir.path("state")).into_iter().map(Result::unwrap) {
        assert_eq!(entry.path().metadata().unwrap().permissions().mode() & 0o077, 0, "{entry:?}");
        let bytes = fs::read(entry.path()).unwrap_or_default();
        assert!([token, &new.token].iter().all(|token| memchr::memmem::find(&bytes, &token.as_bytes()[4..]).is_none()));
    }
    assert!(!server.dir.read("log").contains("mrh_"));
}

#[test]
fn tenants_are_listed_and_changed_while_it_runs() {
    let server = Server::start("");
    let tenant = server.tenant("ann", "stored=1G");
    server.manage("set ann stored=default cpu=2h").rows();
    let quotas = &tenant.tenant()["quotas"];
    assert_eq!([&quotas["stored"], &quotas["cpu"]], [20_u64 << 30, 7200]);
    assert!(server.manage("show ann").rows().contains("cpu=2h"));
    assert!(server.manage("list").rows().lines().nth(1).unwrap().starts_with("ann "));
    assert_eq!(serde_json::from_str::<Value>(server.manage("list --json").rows()).unwrap(), json!([tenant.tenant()]));
    for (arguments, phrase) in [
        ("add ann", "ann exists"),
        ("add 'a b'", "letters, digits"),
        ("set bob cpu=1s", "there is no tenant bob"),
        ("set ann disk=1G", "the quotas are stored, upload"),
        ("set ann running=0", "expected from 1"),
        ("set ann keep=1000years", "expected from 1s"),
        ("remove bob", "there is no tenant bob"),
    ] {
        let outcome = server.manage(arguments);
        outcome.ends(2, [phrase]);
        assert_eq!(outcome.stdout, b"");
    }
}

#[test]
fn removing_a_tenant_stops_its_jobs_and_deletes_its_files() {
    let server = Server::start("");
    let (gone, other) = (server.tenant("ann", "running=1"), server.tenant("bob", ""));
    let (spinner, kept) = (gone.spinner(), other.dataset("kept"));
    gone.running(&gone.submit(&spinner));
    gone.submit(&spinner);
    server.manage("remove ann").rows();
    gone.get("/v1/jobs").is(401);
    eventually(|| (server.workers().is_empty() && server.files() == [&kept[..]]).then_some(()));
    let namesake = server.tenant("ann", "");
    assert_eq!(namesake.get("/v1/jobs").is(200)["items"], json!([]));
    namesake.still_works();
}

#[test]
fn metrics_are_on_the_operators_address_alone() {
    let server = Server::start("--metrics 127.0.0.1:0");
    let tenant = server.tenant("ann", "");
    tenant.still_works();
    assert_eq!(Reply::of(tenant.anonymous(Method::GET, "/healthz")).text(), "ok\n");
    tenant.get("/metrics").is(404);
    let operator = Client::new(&format!("http://{}", text(&server.logged("listening")[0]["metrics"])), &tenant.token);
    assert_eq!(operator.get("/v1/tenant").status, 404);
    let metrics = operator.get("/metrics");
    for line in [
        r#"mrhost_jobs_total{tenant="ann"} 1.0"#,
        r#"mrhost_queued_jobs{tenant="ann"} 0"#,
        r#"mrhost_requests_total{route="/v1/jobs",status="201"} 1"#,
        r#"mrhost_runs_total{state="succeeded"} 1"#,
        "# EOF",
    ] {
        assert_eq!(metrics.text().lines().filter(|found| *found == line).count(), 1, "{line} in {}", metrics.text());
    }
    let request = &server.logged("request")[0];
    assert_eq!(
        [&request["tenant"], &request["route"], &request["status"]],
        [&json!("ann"), &json!("/v1/datasets"), &json!(201)]
    );
}

#[test]
fn the_log_and_the_metrics_name_a_quota_that_is_hit() {
    let server = Server::start("--metrics 127.0.0.1:0");
    let tenant = server.tenant("ann", "upload=1K output=10");
    tenant.post("/v1/datasets", [0; 2000]).is(403);
    assert_eq!(server.logged("request")[0]["quota"], "upload");
    let job = tenant.run(&json!({"job": "sort", "inputs": [tenant.dataset("a long enough line\n")]}));
    assert!(text(&job["error"]["message"]).starts_with("hit the quota output=10"), "{job}");
    let line = eventually(|| server.logged("job").pop());
    assert_eq!([&line["error"], &line["quota"]], ["quota", "output"]);
    let operator = Client::new(&format!("http://{}", text(&server.logged("listening")[0]["metrics"])), "");
    for quota in ["upload", "output"] {
        let line = format!("mrhost_quota_hits_total{{tenant=\"ann\",quota=\"{quota}\"}} 1\n");
        assert!(operator.get("/metrics").text().contains(&line), "{line}");
    }
}

#[test]
fn a_directory_that_is_not_safe_to_use_is_refused_and_left_alone() {
    let server = Server::start("");
    let (dir, serve) =
        (&server.dir, |name: &str| mrhost(&server.dir, &format!("serve --listen 127.0.0.1:0 --data {name}")));
    serve("state").ends(2, ["cannot use state: another server is using it"]);
    mrhost(dir, &format!("serve --data other --listen {}", &server.url[7..])).ends(2, ["cannot listen on"]);
    mrhost(dir, "tenant list --data typo").ends(2, ["holds no server's state"]);
    dir.write("own/files/thesis", "mine");
    serve("own").ends(2, ["no state.db"]);
    assert_eq!(dir.read("own/files/thesis"), "mine");
    fs::create_dir(dir.path("shared")).unwrap();
    fs::set_permissions(dir.path("shared"), fs::Permissions::from_mode(0o777)).unwrap();
    serve("shared").ends(2, ["writable by no other"]);
    mrhost(dir, "tenant add ann --data newer").ends(0, ["made a new state in newer"]);
    let sql = rusqlite::Connection::open(dir.path("newer/state.db")).unwrap();
    for (pragma, why) in [
        ("user_version = 999", "version 999, and this mrhost knows only up to"),
        ("application_id = 1", "another program's"),
    ] {
        sql.execute_batch(&format!("PRAGMA {pragma}")).unwrap();
        serve("newer").ends(2, [why]);
        mrhost(dir, "tenant list --data newer").ends(2, [why]);
    }
}

/// The state that the first release wrote, which every later one must open.
#[test]
fn the_first_version_of_the_state_opens() {
    let dir = Dir::with([("state/files/d-input", "1\n2\n"), ("state/files/d-result", "3\n")]);
    let sql = rusqlite::Connection::open(dir.path("state/state.db")).unwrap();
    sql.execute_batch(include_str!("state-1.sql")).unwrap();
    fs::write(dir.path("state/files/p-sum"), mrhost::bundled("sum").unwrap()).unwrap();
    fs::set_permissions(dir.path("state"), fs::Permissions::from_mode(0o700)).unwrap();
    let server = Server::start_in(dir, "");
    let tenant = server.client("token");
    assert_eq!(tenant.tenant()["quotas"]["running"], 3);
    assert_eq!(tenant.result(&tenant.job("j-1")), "3\n");
    assert_eq!(tenant.get("/v1/jobs/j-1/log").is(200)["lines"][0]["text"], "hello");
    assert_eq!(tenant.get("/v1/datasets/d-result/parts").is(200)[0]["name"], "part-r-00000");
    assert_eq!(tenant.get("/v1/plugins/p-sum").is(200)["description"]["parameters"][0]["kind"], "choice");
    assert_eq!(tenant.job("j-1")["report"]["seconds"], 0.1);
    assert_eq!(tenant.job("j-2")["error"]["kind"], "bad_record");
    assert_eq!(tenant.result(&tenant.ended("j-3")), "6\n");
    let output = tenant.get(&format!("/v1/datasets/{}/content", text(&tenant.ended("j-4")["output"]))).body;
    assert_eq!(String::from_utf8(zstd::decode_all(&output[..]).unwrap()).unwrap(), "word;count\r\n2;1\r\n1;1\r\n");
}
