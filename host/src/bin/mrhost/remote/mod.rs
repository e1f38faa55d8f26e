//! `mrhost run --server`: the inputs go up, the job runs there, and its result comes down to the output.
//!
//! The server is not trusted. All of its text is escaped, and the library decides which files are written.

mod chunks;
mod client;
mod digest;
mod download;
mod inputs;
mod job;
mod request;
mod server;
mod spool;
mod upload;

use std::sync::Arc;

use mrhost::{Monitor, Output, Result};

use crate::command::Command;
use client::Client;
use job::Submitted;
use server::Server;
use upload::Uploader;

pub fn run(url: &str, allow_http: bool, command: Command<'_>, monitor: &Arc<Monitor>) -> Result<()> {
    let Command { mut run, components, output, .. } = command;
    let server = Server::new(url, allow_http)?;
    run.check(&output)?;
    let parts = matches!(output, Output::Directory { .. });
    let mut receiver = output.receive(&run.inputs, monitor)?;
    let client = Client::new(&server, monitor)?;
    let uploader = Uploader::new(&client)?;
    for input in run.inputs.iter_mut().filter(|input| input.size().is_none()) {
        *input = spool::spool(input, &uploader)?;
    }
    let submit = || Submitted::new(&client, &request::prepare(&run, &components, parts, &uploader)?);
    // To make room for a later upload, the server may have dropped an earlier one.
    let mut job = submit()?.or_else(|_| {
        uploader.forget();
        submit()?
            .map_err(|error| error.with_detail("the tenant's quota `stored` may have no room for all of the inputs"))
    })?;
    let result = job.follow()?;
    let fetched = match parts {
        true => download::parts(&client, &result, &mut receiver),
        false => download::content(&client, &result, |bytes| receiver.write(bytes)),
    };
    fetched.map_err(job::too_late)?;
    monitor.check()?;
    receiver.commit()
}
