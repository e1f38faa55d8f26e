//! What a coordinator and its tasks tell each other. Both are the same binary, so nothing is versioned.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::chain::{OtherColumns, RowForm};
use crate::input::{Input, Joined, Share};
use crate::map::Account;
use crate::order::Place;
use crate::shuffle::Routing;
use crate::{
    Argument, Attempts, Error, ErrorKind, Job, Limits, Monitor, Phase, PinnedInput, Reading, Report, Result, Runtime,
    Settings, StagedPart,
};

/// A job may ask about any input, so each task holds the list of them all.
const MAX_FILES: usize = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Step {
    Map,
    Reduce,
}

/// An input, as any machine can find it.
#[derive(Clone, Serialize, Deserialize)]
pub enum Source {
    File(PinnedInput),
    /// Such as an empty directory.
    Empty {
        name: String,
        argument: u32,
    },
    Intermediate {
        name: String,
        pieces: Joined,
    },
}

impl Source {
    pub fn of_all(inputs: &[Input]) -> Result<Vec<Self>> {
        if inputs.len() > MAX_FILES {
            return Err(Error::usage(format!(
                "a cluster takes at most {MAX_FILES} files, and the inputs hold {}",
                inputs.len()
            )));
        }
        let source = |input: &Input| match input.pinned() {
            Some(pinned) => Ok(Self::File(pinned)),
            None if input.size() == Some(0) => Ok(Self::Empty { name: input.name.clone(), argument: input.argument }),
            None => Err(Error::usage(format!(
                "a cluster cannot read {}; name files on HDFS, on S3 or on a path that its machines share",
                input.shown_name()
            ))),
        };
        inputs.iter().map(source).collect()
    }

    pub fn open(&self) -> Input {
        match self.clone() {
            Self::File(pinned) => pinned.into(),
            Self::Empty { name, argument } => Input::bytes(name, []).of_argument(argument),
            Self::Intermediate { name, pieces } => pieces.into_input(name),
        }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct ShippedPlugin<'a> {
    name: &'a str,
    #[serde(with = "serde_bytes")]
    wasm: &'a [u8],
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ShippedJob<'a> {
    /// The mapper's, the combiner's and the reducer's.
    #[serde(borrow)]
    plugins: [Option<ShippedPlugin<'a>>; 3],
    arguments: Vec<Argument>,
}

impl<'a> ShippedJob<'a> {
    pub fn new(job: &'a Job, wasm: &[&'a [u8]]) -> Self {
        let mut wasm = wasm.iter();
        let plugins = [Some(&job.plugin), job.combiner.as_ref(), job.reducer.as_ref()].map(|plugin| {
            Some(ShippedPlugin { name: plugin?.name(), wasm: wasm.next().expect("each plugin is shipped") })
        });
        Self { plugins, arguments: job.arguments.clone() }
    }

    pub fn load(&self, runtime: &Runtime, monitor: &Arc<Monitor>) -> Result<Job> {
        let [plugin, combiner, reducer] =
            self.plugins.map(|plugin| plugin.map(|plugin| runtime.load(plugin.name, plugin.wasm, monitor)).transpose());
        let plugin = plugin?.ok_or_else(garbled)?;
        Ok(Job { plugin, combiner: combiner?, reducer: reducer?, arguments: self.arguments.clone() })
    }
}

/// One job of a chain, as a run of its own.
#[derive(Clone, Serialize, Deserialize)]
pub struct Setup<'a> {
    #[serde(borrow)]
    pub job: ShippedJob<'a>,
    pub sources: Vec<Source>,
    pub others: OtherColumns,
    /// The names of its columns, which may come from the job before it.
    pub columns: Vec<String>,
    pub reading: Reading,
    pub settings: Settings,
    pub stop_after: Option<Phase>,
}

/// How a job's work is divided, and what is written.
#[derive(Serialize, Deserialize)]
pub struct Layout {
    /// One for each map task.
    pub shares: Vec<Share>,
    /// None if the map tasks write the rows.
    pub routing: Option<Routing>,
    pub form: RowForm,
    /// Whether the rows are for the next job, and so are pieces of one file.
    pub intermediate: bool,
}

#[derive(Serialize, Deserialize)]
pub enum Work<'a> {
    /// Reading the start of these, and writing a file.
    Check(Vec<Source>),
    /// Scanning one of these for quotes.
    Scan(#[serde(borrow)] Box<Setup<'a>>, Vec<Share>),
    Run(#[serde(borrow)] Box<Setup<'a>>, Layout),
}

#[derive(Serialize, Deserialize)]
pub struct Brief<'a> {
    pub limits: Limits,
    pub attempts: Attempts,
    #[serde(borrow)]
    pub work: Work<'a>,
}

#[derive(Serialize, Deserialize)]
pub enum File {
    Part(StagedPart),
    /// With its size.
    Scratch(PinnedInput, u64),
}

#[derive(Serialize, Deserialize)]
pub struct Written {
    pub file: File,
    /// The columns' names, if it knew them or had a row to number them by.
    pub names: Option<Vec<String>>,
}

/// What a task found. Each kind of work fills in its own fields.
#[derive(Default, Serialize, Deserialize)]
pub struct Findings {
    pub quotes: [bool; 2],
    pub accounts: Vec<(Place, Account)>,
    pub written: Option<Written>,
    /// What ended it. A failure among its accounts comes first.
    pub error: Option<Error>,
}

#[derive(Serialize, Deserialize)]
pub struct TaskResult {
    pub step: Step,
    pub number: u32,
    pub findings: Findings,
    pub report: Report,
    /// Each line, after its plugin's name.
    pub log: Vec<(String, String)>,
}

pub fn garbled() -> Error {
    Error::new(ErrorKind::Internal, "a message between mrhost and one of its tasks was damaged")
}

/// A message, after its CRC-32.
pub fn encode(message: &impl Serialize) -> Result<Vec<u8>> {
    let unsendable = |error| Error::usage(format!("cannot send the job to a cluster: {error}"));
    let mut bytes = postcard::to_extend(message, vec![0; 4]).map_err(unsendable)?;
    let checksum = crc32fast::hash(&bytes[4..]);
    bytes[..4].copy_from_slice(&checksum.to_le_bytes());
    Ok(bytes)
}

pub fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T> {
    let whole = bytes.split_first_chunk().filter(|(checksum, rest)| crc32fast::hash(rest).to_le_bytes() == **checksum);
    whole.and_then(|(_, rest)| postcard::from_bytes(rest).ok()).ok_or_else(garbled)
}
