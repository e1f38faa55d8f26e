//! A server whose disk is watched, fills up or fails.

use std::fs::File;
use std::sync::OnceLock;

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::harness::{Client, assert_failure, eventually, text};
use crate::faults::intercept::{Operation, Verdict, intercept};
use crate::support::{Dir, Outcome};

const JOURNAL: &str = "state.db-wal";

type Rule = Box<dyn FnMut(&Operation) -> Verdict + Send>;

struct Disk {
    dir: Dir,
    rule: Mutex<Rule>,
    /// Each operation's name and path.
    seen: Mutex<Vec<String>>,
    server: OnceLock<Pid>,
}

impl Disk {
    fn obey(&self, rule: impl FnMut(&Operation) -> Verdict + Send + 'static) {
        *self.rule.lock() = Box::new(rule);
    }

    fn decide(&self, operation: &Operation) -> Verdict {
        self.server.get_or_init(|| operation.process);
        self.seen.lock().push(format!("{} {}", operation.name, operation.path));
        self.rule.lock()(operation)
    }

    fn assert_has_only(&self, tenant: &Client, dataset: &str) {
        assert_eq!(self.dir.list("state/files"), [dataset]);
        assert_eq!(tenant.get("/v1/datasets").is(200)["items"].as_array().unwrap().len(), 1);
    }
}

/// Runs `test` against a server of one tenant, which must then still work.
fn on_disk(test: impl FnOnce(&Disk, &Client) + Send) {
    let rule = Mutex::<Rule>::new(Box::new(|_| Verdict::Allow));
    let disk = Disk { dir: Dir::with([]), rule, seen: Mutex::default(), server: OnceLock::new() };
    let added = Outcome::from(disk.dir.command("tenant add ann --data state").output().unwrap());
    let mut serve = disk.dir.command("serve --data state --listen 127.0.0.1:0");
    serve.stdout(File::create(disk.dir.path("url")).unwrap()).stderr(File::create(disk.dir.path("log")).unwrap());
    std::thread::scope(|scope| {
        scope.spawn(|| intercept(serve, &disk.dir.path("state"), |operation| disk.decide(operation)));
        let tested = scope.spawn(|| {
            let url = eventually(|| disk.dir.read("url").strip_suffix('\n').map(String::from));
            let tenant = Client::new(&url, added.rows().trim());
            test(&disk, &tenant);
            disk.obey(|_| Verdict::Allow);
            tenant.still_works();
        });
        let outcome = tested.join();
        kill_process(*disk.server.get().unwrap(), Signal::KILL).unwrap();
        outcome.unwrap();
    });
}

/// A kill leaves the page cache, so only this shows that a power cut would lose nothing either.
#[test]
fn a_file_is_synced_before_its_row_and_that_before_the_answer() {
    on_disk(|disk, tenant| {
        let assert_synced = |id: &str| {
            let seen = disk.seen.lock();
            let steps = [
                format!("write files/{id}"),
                format!("sync files/{id}"),
                "sync files".into(),
                format!("write {JOURNAL}"),
                format!("sync {JOURNAL}"),
            ];
            let order = steps.map(|step| seen.iter().rposition(|found| *found == step).expect(&step));
            assert!(order.is_sorted(), "{order:?}");
        };
        let input = tenant.dataset("1\n");
        assert_synced(&input);
        assert_synced(&text(&tenant.run(&json!({"job": "sum", "inputs": [input]}))["output"]));
    });
}

#[test]
fn uploads_results_and_spills_stop_before_the_disk_is_full() {
    on_disk(|disk, tenant| {
        let input = tenant.dataset((0..100_000).map(|number| format!("{number}\n")).collect::<String>());
        for place in ["scratch", "files"] {
            disk.obey(move |operation| match operation.name {
                "statfs" if operation.path.starts_with(place) => Verdict::FreeBlocks(10_000),
                _ => Verdict::Allow,
            });
            let job = tenant.run(&json!({"job": "sort", "inputs": [input], "engine": {"memory": 1 << 18}}));
            assert_failure(&job["error"], "storage", "the server's disk is nearly full");
        }
        tenant.post("/v1/datasets", "a").fails(507, "storage", "the server's disk is nearly full");
        disk.assert_has_only(tenant, &input);
    });
}

#[test]
fn what_cannot_be_written_or_synced_is_not_acknowledged() {
    on_disk(|disk, tenant| {
        let input = tenant.dataset("1\n");
        let request = json!({"job": "sum", "inputs": [input]});
        for (name, error) in [("write", libc::ENOSPC), ("sync", libc::EIO)] {
            let failing = |place: &'static str| {
                move |operation: &Operation| match operation.name == name && operation.path.starts_with(place) {
                    true => Verdict::Fail(error),
                    false => Verdict::Allow,
                }
            };
            disk.obey(failing("files"));
            tenant.post("/v1/datasets", "a").is(507);
            assert_eq!(tenant.run(&request)["error"]["kind"], "storage");
            disk.obey(failing(JOURNAL));
            tenant.post("/v1/datasets", "a").is(507);
            tenant.post("/v1/jobs", request.to_string()).is(507);
            tenant.delete(&format!("/v1/datasets/{input}")).is(507);
            disk.assert_has_only(tenant, &input);
        }
        assert_eq!(tenant.get("/v1/jobs").is(200)["items"].as_array().unwrap().len(), 2);
    });
}

#[test]
fn a_jobs_end_is_recorded_once_the_disk_is_back() {
    on_disk(|disk, tenant| {
        let (input, mut has_result, mut failures) = (tenant.dataset("1\n"), false, 0);
        disk.obey(move |operation| {
            has_result |= operation.name == "sync" && operation.path == "files";
            if has_result && failures < 2 && operation.name == "write" && operation.path == JOURNAL {
                failures += 1;
                return Verdict::Fail(libc::ENOSPC);
            }
            Verdict::Allow
        });
        assert_eq!(tenant.result(&tenant.run(&json!({"job": "sum", "inputs": [input]}))), "1\n");
        assert!(disk.dir.read("log").contains("cannot record a job's state"));
    });
}
