//! The process that does one task for the server: it reads its order, gives up all that the task does not
//! need, and only then touches a tenant's bytes.

pub mod channel;
mod confine;
mod probe;
mod syscalls;
mod tasks;

use std::io;
use std::sync::Arc;

use mrhost::{Error, ErrorKind, Message, Monitor, Result};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use self::channel::{Answer, Event, Order, Task};
use crate::api::LogLine;

/// The argument that makes the binary a worker.
pub const COMMAND: &str = "serve-worker";
const PROGRESS_EVERY: Timespec = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };

/// Only a server that has gone stops reading, and the kernel then ends its workers.
fn tell(event: &Event) {
    _ = channel::send(io::stdout().lock(), event);
}

fn log(message: Message<'_>) {
    tell(&Event::Log(match message {
        Message::Log { plugin, line } => LogLine { plugin: Some(plugin.into()), text: line.into() },
        Message::Warning(warning) => LogLine { plugin: None, text: warning.into() },
    }));
}

/// Reports progress until the server cancels the task.
fn watch(monitor: &Monitor) {
    let (stdin, mut phase) = (io::stdin(), String::new());
    while !matches!(poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&PROGRESS_EVERY)), Ok(1..)) {
        let progress = monitor.progress();
        if progress.phase != phase {
            phase.clone_from(&progress.phase);
            tell(&Event::Report(monitor.report()));
        }
        tell(&Event::Progress(progress));
    }
    monitor.cancel();
}

fn obey() -> Result<Answer> {
    let failed = |error| Error::io(ErrorKind::Internal, "the worker cannot start", error);
    let Order { server, bounds, limits, task } = channel::receive_order(io::stdin().lock()).map_err(failed)?;
    let in_force = confine::confine(server, bounds, &task).map_err(failed)?;
    let monitor = Arc::new(Monitor::new(limits, log));
    let watched = Arc::clone(&monitor);
    std::thread::Builder::new().name("mrhost-watch".into()).spawn(move || watch(&watched)).map_err(failed)?;
    match task {
        Task::Compile(component) => tasks::compile(&component, &monitor).map(|()| Answer::Compiled),
        Task::Describe(component) => tasks::describe(&component, &monitor).map(Answer::Described),
        Task::Run(task) => {
            let outcome = tasks::run(*task, &monitor);
            tell(&Event::Report(monitor.report()));
            outcome.map(Answer::Ran)
        }
        Task::Probe { private, code } => Ok(Answer::Probed(probe::probe(in_force, &private, &code))),
    }
}

/// The whole of a worker.
pub fn serve() -> u8 {
    tell(&Event::Done(obey()));
    0
}
