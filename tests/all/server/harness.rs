//! A server in a scratch directory, and clients of it.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, ExitStatus};
use std::time::{Duration, Instant, SystemTime};

use reqwest::Method;
use reqwest::blocking::RequestBuilder;
use reqwest::header::HeaderMap;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::sandbox::trial::{SPIN, mapper};
use crate::support::{Dir, Outcome};

/// Waits for `find` to find something. The time is only there to end a test that would hang, and is long
/// because a busy machine leaves a worker that has given way about 1% of a core.
#[track_caller]
pub fn eventually<T>(mut find: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = find() {
            return found;
        }
        assert!(started.elapsed() < Duration::from_secs(300), "it never happened");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// A day's usage starts again at midnight, UTC, so a test of it lets a midnight that is near go by.
pub fn avoid_midnight() {
    const DAY: u64 = 86_400;
    if let left @ ..300 = DAY - SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() % DAY {
        std::thread::sleep(Duration::from_secs(left));
    }
}

pub fn signal(pid: u32, signal: Signal) {
    kill_process(Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
}

/// Its state is in `state`, and its log in `log`. It is killed when it is dropped.
pub struct Server {
    pub dir: Dir,
    pub url: String,
    flags: String,
    child: Child,
}

fn launch(dir: &Dir, flags: &str) -> (Child, String) {
    let log = File::options().create(true).append(true).open(dir.path("log")).unwrap();
    let mut child =
        dir.command(&format!("serve --data state --listen 127.0.0.1:0 {flags}")).stderr(log).spawn().unwrap();
    let url = BufReader::new(child.stdout.take().unwrap()).lines().next();
    (child, url.unwrap_or_else(|| panic!("it did not start: {}", dir.read("log"))).unwrap())
}

impl Server {
    pub fn start(flags: &str) -> Self {
        Self::start_in(Dir::with_samples(), flags)
    }

    pub fn start_in(dir: Dir, flags: &str) -> Self {
        let (child, url) = launch(&dir, flags);
        Self { dir, url, flags: flags.into(), child }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn stop(&mut self, with: Signal) -> ExitStatus {
        signal(self.pid(), with);
        self.child.wait().unwrap()
    }

    /// Starts it again once it has stopped, on another port.
    pub fn restart(&mut self) {
        (self.child, self.url) = launch(&self.dir, &self.flags);
    }

    /// `mrhost tenant` with these arguments.
    pub fn manage(&self, arguments: &str) -> Outcome {
        self.dir.command(&format!("tenant {arguments} --data state")).output().unwrap().into()
    }

    /// A new tenant with these quotas, and with no rate to speak of unless they give one.
    pub fn tenant(&self, name: &str, quotas: &str) -> Client {
        let quotas: String = quotas.split_whitespace().map(|quota| format!(" --quota {quota}")).collect();
        self.client(self.manage(&format!("add {name} --quota rate=1000000{quotas}")).rows().trim_end())
    }

    pub fn client(&self, token: &str) -> Client {
        Client::new(&self.url, token)
    }

    /// The lines of its log that have this message.
    pub fn logged(&self, message: &str) -> Vec<Value> {
        let log = self.dir.read("log");
        let lines = log.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        let lines =
            lines.map(|line| serde_json::from_str::<Value>(line).unwrap_or_else(|_| panic!("not JSON: {line}")));
        lines.filter(|line| line["message"] == message).collect()
    }

    /// The ids of its child processes.
    pub fn workers(&self) -> Vec<u32> {
        let parent = format!("\nPPid:\t{}\n", self.pid());
        processes()
            .filter(|pid| {
                fs::read_to_string(format!("/proc/{pid}/status")).is_ok_and(|status| status.contains(&parent))
            })
            .collect()
    }

    /// The names of the files that hold datasets and plugins.
    pub fn files(&self) -> Vec<String> {
        self.dir.list("state/files")
    }
}

/// What `read` finds in each entry of a directory of `/proc`, whose threads and descriptors may go at any time.
pub fn living<T>(dir: &str, read: impl Fn(PathBuf) -> io::Result<T>) -> Vec<T> {
    let found: Vec<_> = fs::read_dir(dir).unwrap().filter_map(|entry| read(entry.ok()?.path()).ok()).collect();
    assert!(!found.is_empty(), "nothing in {dir} can be read");
    found
}

pub fn processes() -> impl Iterator<Item = u32> {
    fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

#[derive(Clone)]
pub struct Client {
    http: reqwest::blocking::Client,
    pub url: String,
    pub token: String,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn try_of(request: RequestBuilder) -> reqwest::Result<Self> {
        let response = request.send()?;
        Ok(Self {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            body: response.bytes()?.into(),
        })
    }

    #[track_caller]
    pub fn of(request: RequestBuilder) -> Self {
        Self::try_of(request).unwrap()
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }

    /// Asserts the status, and gives the JSON.
    #[track_caller]
    pub fn is(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text());
        if status == 204 { Value::Null } else { serde_json::from_slice(&self.body).unwrap() }
    }

    #[track_caller]
    pub fn fails(&self, status: u16, kind: &str, phrase: &str) {
        assert_failure(&self.is(status), kind, phrase);
    }
}

#[track_caller]
pub fn assert_failure(failure: &Value, kind: &str, phrase: &str) {
    assert!(failure["kind"] == kind && text(&failure["message"]).contains(phrase), "{failure} is not {kind}: {phrase}");
}

#[track_caller]
pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is no string")).into()
}

impl Client {
    pub fn new(url: &str, token: &str) -> Self {
        #[expect(deprecated, reason = "the client needs a provider, though it speaks no TLS")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let http = reqwest::blocking::Client::builder().no_proxy().tls_certs_only([]).timeout(Duration::from_secs(120));
        Self { http: http.build().unwrap(), url: url.into(), token: token.into() }
    }

    pub fn anonymous(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url))
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.anonymous(method, path).bearer_auth(&self.token)
    }

    pub fn get(&self, path: &str) -> Reply {
        Reply::of(self.request(Method::GET, path))
    }

    pub fn post(&self, path: &str, body: impl AsRef<[u8]>) -> Reply {
        Reply::of(self.request(Method::POST, path).body(body.as_ref().to_vec()))
    }

    pub fn delete(&self, path: &str) -> Reply {
        Reply::of(self.request(Method::DELETE, path))
    }

    /// A connection on which an upload has got as far as `start`, in a chunk.
    pub fn begin_upload(&self, start: &[u8]) -> TcpStream {
        let mut stream = TcpStream::connect(self.url.trim_start_matches("http://")).unwrap();
        let head = format!(
            "POST /v1/datasets HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {}\r\nTransfer-Encoding: chunked\r\n\r\n{:x}\r\n",
            self.token,
            start.len()
        );
        stream.write_all(&[head.as_bytes(), start, b"\r\n"].concat()).unwrap();
        stream
    }

    #[track_caller]
    pub fn dataset(&self, bytes: impl AsRef<[u8]>) -> String {
        text(&self.post("/v1/datasets?name=in", bytes).is(201)["id"])
    }

    #[track_caller]
    pub fn plugin(&self, wasm: impl AsRef<[u8]>) -> String {
        text(&self.post("/v1/plugins?name=job.wasm", wasm).is(201)["id"])
    }

    /// The request for a job whose mapper is this code, on one line.
    pub fn job_of(&self, code: &str) -> Value {
        json!({"job": self.plugin(mapper(code).wasm()), "inputs": [self.dataset("a\n")]})
    }

    /// The request for a job that goes on until it is stopped.
    pub fn spinner(&self) -> Value {
        self.job_of(SPIN).with("limits", json!({"timeout": 3000}))
    }

    #[track_caller]
    pub fn submit(&self, request: &Value) -> String {
        text(&self.post("/v1/jobs", request.to_string()).is(201)["id"])
    }

    #[track_caller]
    pub fn job(&self, id: &str) -> Value {
        self.get(&format!("/v1/jobs/{id}")).is(200)
    }

    /// The job once it has ended.
    #[track_caller]
    pub fn ended(&self, id: &str) -> Value {
        eventually(|| {
            Some(self.get(&format!("/v1/jobs/{id}?wait=10")).is(200)).filter(|job| !job["finished"].is_null())
        })
    }

    /// The job once its worker has told of its progress.
    #[track_caller]
    pub fn running(&self, id: &str) -> Value {
        eventually(|| Some(self.job(id)).filter(|job| !job["progress"].is_null()))
    }

    #[track_caller]
    pub fn run(&self, request: &Value) -> Value {
        self.ended(&self.submit(request))
    }

    #[track_caller]
    pub fn result(&self, job: &Value) -> String {
        assert_eq!(job["state"], "succeeded", "{}", job["error"]);
        self.content(&text(&job["output"]))
    }

    #[track_caller]
    pub fn content(&self, dataset: &str) -> String {
        let reply = self.get(&format!("/v1/datasets/{dataset}/content"));
        assert_eq!(reply.status, 200, "{}", reply.text());
        reply.text().into()
    }

    /// Asserts that a job has the result, or the error, of a local run.
    #[track_caller]
    pub fn assert_same(&self, job: &Value, local: &Outcome) {
        match job["error"]["message"].as_str() {
            None => assert_eq!(self.result(job), local.rows()),
            Some(message) => assert_eq!(format!("mrhost: {message}\n"), local.stderr),
        }
    }

    /// Asserts that a small job of this tenant's gives the right answer.
    #[track_caller]
    pub fn still_works(&self) {
        assert_eq!(self.result(&self.run(&json!({"job": "sum", "inputs": [self.dataset("1\n2\n")]}))), "3\n");
    }

    pub fn tenant(&self) -> Value {
        self.get("/v1/tenant").is(200)
    }
}

pub trait With {
    fn with(&self, field: &str, value: Value) -> Value;
}

impl With for Value {
    fn with(&self, field: &str, value: Value) -> Value {
        let mut changed = self.clone();
        changed[field] = value;
        changed
    }
}
