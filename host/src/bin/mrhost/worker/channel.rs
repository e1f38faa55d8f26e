//! What the server and a worker tell each other. Both are the same binary, so nothing here is a stored format.
//!
//! The server writes one [`Order`] to the worker's standard input, and closes that to cancel it. The worker
//! writes [`Event`]s to its standard output. Each is a length and then that many bytes of postcard.

use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::PathBuf;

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
    let mut frame = postcard::to_extend(message, vec![0; 4]).map_err(io::Error::other)?;
    let len = u32::try_from(frame.len() - 4).map_err(io::Error::other)?;
    frame[..4].copy_from_slice(&len.to_le_bytes());
    to.write_all(&frame).and_then(|()| to.flush())
}

pub fn receive_order(mut from: impl Read) -> io::Result<Order> {
    let mut len = [0; 4];
    from.read_exact(&mut len)?;
    let mut bytes = vec![0; u32::from_le_bytes(len) as usize];
    from.read_exact(&mut bytes)?;
    postcard::from_bytes(&bytes).map_err(io::Error::other)
}

/// Takes the event that `bytes` starts with, if all of it has come. A worker may have been taken over,
/// so its lengths are not believed.
pub fn take_event(bytes: &mut &[u8]) -> io::Result<Option<Event>> {
    const MAX_EVENT_BYTES: usize = 8 << 20;
    let Some((len, rest)) = bytes.split_first_chunk() else { return Ok(None) };
    let len = u32::from_le_bytes(*len) as usize;
    if len > MAX_EVENT_BYTES {
        return Err(io::Error::other("its description or report is larger than 8M"));
    }
    let Some((event, rest)) = rest.split_at_checked(len) else { return Ok(None) };
    *bytes = rest;
    postcard::from_bytes(event).map(Some).map_err(io::Error::other)
}
