//! A MapReduce host whose jobs are sandboxed WebAssembly components.
//!
//! A [`Runtime`] loads a [`Plugin`], a [`Job`] gives it arguments, and a [`Run`] takes jobs from
//! [`Input`]s to an [`Output`] under the eye of a [`Monitor`]:
//!
#![doc = concat!("```\n", include_str!("../examples/in_memory.rs"), "```")]
//!
//! The [`check`] module tests whether a job's result depends on how it is run.

mod bundled;
mod chain;
pub mod check;
pub mod cluster;
mod description;
mod disk;
mod error;
pub mod frames;
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod fuzzing;
mod guest;
mod input;
mod location;
mod map;
mod memory;
mod monitor;
mod order;
mod output;
pub mod plan;
mod printable;
mod profile;
mod reduce;
mod report;
mod run;
mod settings;
mod shuffle;
mod size;
mod stage;
mod stash;
mod storage;
mod threads;
mod utf8;

pub use bundled::{BUNDLED, bundled};
pub use chain::Run;
pub use description::{Argument, Description, Parameter, ParameterKind};
pub use disk::{DurableFile, write_guarded};
pub use encoding_rs::Encoding;
pub use error::{Error, ErrorKind, Limit, Result};
pub use guest::{
    COMPILE_COMMAND, Compiler, Phases, Plugin, Runtime, RuntimeOptions, cache_dir, can_cache_in, is_private,
    serve_compile,
};
pub use input::{Input, PinnedInput, Stored, list_inputs};
pub use monitor::{Message, Monitor, Progress};
pub use output::{
    Attempts, Compression, Form, Format, Output, OutputDirectory, PartStream, PartWriter, Receiver, StagedPart,
    part_name,
};
pub use printable::printable;
pub use profile::Profile;
pub use report::{Counter, PhaseSeconds, Report, StageReport, Use};
pub use settings::{Limits, Reading, Settings, machine_memory};
pub use size::Size;
pub use stage::{Job, Phase};
pub use storage::install_tls;
