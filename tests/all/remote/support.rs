//! A server with one tenant, and runs that are sent to it.

use std::process::Command;

use serde_json::Value;

use crate::server::harness::{Client, Server};
use crate::support::{Dir, Outcome};

pub struct Remote {
    pub server: Server,
    pub tenant: Client,
}

impl Remote {
    pub fn start(quotas: &str) -> Self {
        let server = Server::start("");
        Self { tenant: server.tenant("one", quotas), server }
    }

    pub fn url(&self) -> String {
        self.server.url.clone()
    }

    /// `mrhost run` with these arguments and the tenant's token, ready to be sent to `url`.
    pub fn command(&self, dir: &Dir, url: &str, arguments: &str) -> Command {
        let mut command = dir.command(&format!("run {arguments} --server {url}"));
        command.env("MRHOST_TOKEN", &self.tenant.token);
        command
    }

    pub fn run_at(&self, dir: &Dir, url: &str, arguments: &str) -> Outcome {
        self.command(dir, url, arguments).output().unwrap().into()
    }

    pub fn run(&self, dir: &Dir, arguments: &str) -> Outcome {
        self.run_at(dir, &self.server.url, arguments)
    }

    /// The tenant's jobs, datasets or plugins.
    pub fn list(&self, what: &str) -> Vec<Value> {
        self.tenant.get(&format!("/v1/{what}")).is(200)["items"].as_array().unwrap().clone()
    }
}
