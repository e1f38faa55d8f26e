//! A run whose tasks are processes on other machines.
//!
//! This module decides everything, and a [`Cluster`] only carries bytes. The run goes in [`Round`]s.
//! Each task of a round is the `mrhost` binary, started as `mrhost cluster-task STEP NUMBER`. It reads
//! [frames](crate::frames) from standard input, the round's brief first, and writes frames to standard output:
//!
//! | step | reads after the brief | writes |
//! |---|---|---|
//! | `map` | nothing | blocks, each tagged with its partition, then a [`RESULT`] |
//! | `reduce` | the blocks of its partition, in any order | a [`RESULT`] |
//!
//! A task that finds fault with the job says so in its result, and succeeds. One that fails should
//! be tried again. Any task may run more than once.

mod brief;
mod coordinator;
mod layout;
mod parts;
mod paths;
mod rounds;
mod task;

use std::path::PathBuf;
use std::sync::Arc;

use self::coordinator::Coordinator;
pub use self::task::serve_task;
use crate::chain::{Chain, Trial};
use crate::{Monitor, Output, OutputDirectory, Result, Run, Settings};

/// The first argument of a task's process. It must pass the rest to [`serve_task`].
pub const TASK_COMMAND: &str = "cluster-task";
/// The tag of the frame that holds a task's result.
pub const RESULT: u32 = u32::MAX;
/// A task's budget for each of its threads, unless the run names one.
const TASK_MEMORY: u64 = 512 << 20;

/// Map tasks, and the reduce tasks that take their blocks.
pub struct Round<'a> {
    /// What people should see it called.
    pub name: &'a str,
    /// What every task reads first.
    pub brief: &'a [u8],
    /// How many map tasks there are.
    pub maps: u32,
    /// How many reduce tasks there are, perhaps none.
    pub reduces: u32,
}

/// What schedules tasks, moves their blocks and tries them again. Dropping it stops its tasks.
pub trait Cluster: Send {
    /// How many tasks it can run at once, as far as it knows yet.
    fn slots(&mut self) -> Result<usize>;

    /// Runs each task until it has succeeded, and gives `take` the results as they come. A map
    /// task's result comes before that of any reduce task. It stops if `take` fails.
    fn run(&mut self, round: &Round<'_>, take: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()>;
}

/// What a run needs on a cluster beside its own settings.
pub struct Shipment<'a> {
    /// For each job, the bytes of its [plugins](crate::Job::plugins).
    pub wasm: Vec<Vec<&'a [u8]>>,
    /// The directory for the parts, which every machine must be able to reach.
    pub output: PathBuf,
    /// Whether it may replace the output of an earlier job.
    pub overwrite: bool,
    /// Whether the number of parts is chosen to suit the cluster, in place of the settings' own.
    pub choose_parts: bool,
}

/// The budget of each task of a run with these settings.
pub fn task_memory(settings: &Settings) -> u64 {
    settings.memory.unwrap_or(TASK_MEMORY.saturating_mul(settings.threads.unwrap_or(1) as u64))
}

impl Run {
    /// Runs the jobs on a cluster, and waits for them. The settings' threads, memory and temporary
    /// directory are those of each task.
    pub fn write_on(mut self, cluster: impl Cluster, shipment: &Shipment<'_>, monitor: &Arc<Monitor>) -> Result<()> {
        let (threads, memory) = (self.settings.threads.or(Some(1)), Some(task_memory(&self.settings)));
        let for_tasks = Settings { threads, memory, ..self.settings.clone() };
        self.settings.temp_dir = None;
        self.prepare(&Output::Directory { path: shipment.output.clone(), overwrite: shipment.overwrite })?;
        let run = || {
            let chain = Chain::new(&self, Trial::default(), monitor);
            let (sources, stages) = (brief::Source::of_all(&self.inputs)?, chain.on_threads(|| chain.stages())?);
            let mut directory = OutputDirectory::create(&shipment.output, shipment.overwrite, &self.inputs, monitor)?;
            let (attempts, cluster) = (directory.attempts()?, Box::new(cluster));
            let coordinator = Coordinator { chain: &chain, cluster, shipment, for_tasks, attempts };
            // The coordinator ends the cluster's tasks before the directory is committed or removed.
            let parts = chain.on_threads(|| coordinator.run(stages, sources))?;
            monitor.check()?;
            directory.commit(parts)
        };
        run().map_err(|error| monitor.halt(error))
    }
}
