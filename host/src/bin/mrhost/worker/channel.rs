//! What the server and a worker tell each other. Both are the same binary, so nothing here is a stored format.
//!
//! The server writes one [`Order`] to the worker's standard input, and closes that to cancel it. The worker
//! writes [`Event`]s to its standard output. Each is a [frame](mrhost::frames) of postcard.

use std::io::{self, BufRead, Write};
use std::ops::Range;
use std::path::PathBuf;

use mrhost::frames::{read_frame, take_frame, write_frame};
use mrhost::{Form, Limits, Phase, Progress, Reading, Report, Result, Settings};
use serde::{Deserialize, Serialize};

use crate::api::{Description, LogLine, Part};

#[derive(Serialize, Deserialize)]
pub struct Order {
    /// The server's process id.
    pub server: u32,
    pub bounds: Bounds,
    pub limits: Limits,
    pub task: Task,
}

/// What the kernel holds a worker to.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Bounds {
    pub cpu_seconds: u64,
    /// Writable memory, touched or not.
    pub data_bytes: u64,
    /// The size of any one file.
    pub file_bytes: u64,
}

#[derive(Serialize, Deserialize)]
pub enum Task {
    /// Writes a plugin's native code to its empty file. Nothing of the plugin runs.
    Compile(Component),
    /// Loads a plugin, and gives its description.
    Describe(Component),
    Run(Box<RunTask>),
    /// Tries what a worker must not be able to do, and gives what was denied.
    Probe {
        /// A file that it is not given.
        private: PathBuf,
        /// A file that it may read.
        code: PathBuf,
    },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Component {
    /// What messages call it.
    pub name: String,
    pub source: Source,
    /// Its native code.
    pub code: PathBuf,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Source {
    Bundled(String),
    Uploaded(PathBuf),
}

#[derive(Serialize, Deserialize)]
pub struct RunTask {
    pub steps: Vec<Step>,
    pub inputs: Vec<InputFile>,
    pub reading: Reading,
    pub settings: Settings,
    pub form: Form,
    pub stop_after: Option<Phase>,
    /// An empty file for the result.
    pub output: PathBuf,
    pub parts: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Step {
    pub plugin: Component,
    pub combiner: Option<Component>,
    pub reducer: Option<Component>,
    pub arguments: Vec<(String, Value)>,
}

#[derive(Serialize, Deserialize)]
pub enum Value {
    Text(String),
    File(PathBuf),
}

#[derive(Serialize, Deserialize)]
pub struct InputFile {
    pub name: String,
    pub argument: u32,
    pub path: PathBuf,
    pub range: Range<u64>,
}

#[derive(Serialize, Deserialize)]
pub enum Event {
    Log(LogLine),
    Progress(Progress),
    Report(Report),
    /// The last event.
    Done(Result<Answer>),
}

/// What a task gives.
#[derive(Serialize, Deserialize)]
pub enum Answer {
    Compiled,
    Described(Description),
    /// The files that lie in turn in the output, if it has parts.
    Ran(Vec<Part>),
    Probed(Protections),
}

/// What a confined worker found that it could not do.
#[derive(Debug, Serialize, Deserialize)]
pub struct Protections {
    pub landlock: bool,
    pub seccomp: bool,
    pub other_files_hidden: bool,
    pub code_read_only: bool,
    pub no_sockets: bool,
    pub no_processes: bool,
    pub no_signals: bool,
}

impl Step {
    pub fn components(&mut self) -> impl Iterator<Item = &mut Component> {
        [Some(&mut self.plugin), self.combiner.as_mut(), self.reducer.as_mut()].into_iter().flatten()
    }
}

pub fn send(mut to: impl Write, message: &impl Serialize) -> io::Result<()> {
    write_frame(&mut to, 0, &postcard::to_stdvec(message).map_err(io::Error::other)?)?;
    to.flush()
}

pub fn receive_order(mut from: impl BufRead) -> io::Result<Order> {
    let mut bytes = Vec::new();
    read_frame(&mut from, &mut bytes)?;
    postcard::from_bytes(&bytes).map_err(io::Error::other)
}

/// Takes the event that `bytes` starts with, if all of it has come.
pub fn take_event(bytes: &mut &[u8]) -> io::Result<Option<Event>> {
    /// More than a description or a report has, unless the worker has been taken over.
    const MAX_EVENT_BYTES: u64 = 8 << 20;
    let frame = take_frame(bytes, MAX_EVENT_BYTES)?;
    frame.map(|(_, event)| postcard::from_bytes(event).map_err(io::Error::other)).transpose()
}
