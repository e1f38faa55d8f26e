//! A job as it is submitted. The server stores it in this form, so a field, or a variant of
//! the library's enums in it, may be added but never renamed or removed.

use std::collections::BTreeMap;

use mrhost::{Compression, Format, Phase};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// What to run, and on what. The options are those of `mrhost run`; sizes are in bytes.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"job": "wordcount", "inputs": []})))]
pub struct JobRequest {
    pub job: PluginRef,
    /// What the first job reads, in order.
    pub inputs: Vec<InputRef>,
    /// The first job's parameters.
    #[serde(default)]
    pub params: BTreeMap<String, Param>,
    /// The plugin that combines for the first job.
    pub combiner: Option<PluginRef>,
    /// The plugin that reduces for the first job.
    pub reducer: Option<PluginRef>,
    /// Further jobs, each of which reads the result of the one before it.
    #[serde(default)]
    pub then: Vec<Step>,
    /// Ends the last job early, with its pairs as the rows.
    pub stop_after: Option<Phase>,
    #[serde(default)]
    pub reading: ReadingOptions,
    #[serde(default)]
    pub output: OutputOptions,
    #[serde(default)]
    pub engine: EngineOptions,
    #[serde(default)]
    pub limits: LimitOptions,
}

/// One job of a chain.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub job: PluginRef,
    #[serde(default)]
    pub params: BTreeMap<String, Param>,
    pub combiner: Option<PluginRef>,
    pub reducer: Option<PluginRef>,
}

/// A bundled job's name or a plugin's id, perhaps with the name that messages call it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(untagged, deny_unknown_fields, expecting = "expected a bundled job's name, a plugin's id, or {plugin, name}")]
pub enum PluginRef {
    Id(String),
    Named { plugin: String, name: String },
}

/// A dataset's id, perhaps with more about it. A dataset with parts is read as a file for each.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected a dataset's id, or {dataset, name, argument, offset, length}"
)]
pub enum InputRef {
    Id(String),
    Named {
        dataset: String,
        /// What messages and jobs call it. By default, the dataset's name. It is never a path.
        name: Option<String>,
        /// Which of the user's inputs it belongs to, counted from 0; `join` tells its sides by this. It
        /// is that of the input before it, or the next, which is the default.
        argument: Option<u32>,
        /// Where in the dataset the file starts. With `length`, one upload can hold many small files.
        offset: Option<u64>,
        /// The bytes in the file. By default, the rest of the dataset.
        length: Option<u64>,
    },
}

/// A parameter's value. One that takes a file needs a dataset, whose contents any other takes too.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(untagged, deny_unknown_fields, expecting = "expected a string, an integer, a boolean, or {dataset}")]
pub enum Param {
    Text(String),
    Integer(i64),
    Boolean(bool),
    File { dataset: String },
}

/// How input is read.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ReadingOptions {
    /// A label such as `gbk`. By default UTF-8, or what a byte order mark says.
    pub encoding: Option<String>,
    /// The one ASCII character that separates the fields of CSV.
    pub delimiter: Option<String>,
    /// The line, counted from 1, that is each file's header.
    pub header_line: Option<u64>,
    /// The longest record.
    pub max_record: Option<u64>,
    /// How many bad records are skipped.
    pub skip_bad: u64,
}

/// What the result looks like.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct OutputOptions {
    pub format: Format,
    /// What stands between fields, if not the format's own separator.
    pub separator: Option<String>,
    /// Whether the columns' names are written.
    pub header: bool,
    pub compress: Option<Compression>,
    /// How many reducers the keys are shared among. By default 1.
    pub reducers: Option<u32>,
    /// Whether each reducer's rows are a file with its own header, as with `-o`. Otherwise they follow each
    /// other in one file.
    pub parts: bool,
}

/// How the job runs. More than the server or the tenant's quotas allow counts as the most that they do.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct EngineOptions {
    pub threads: Option<u64>,
    /// The most input in one map task.
    pub split_size: Option<u64>,
    /// The budget for records, past which they spill.
    pub memory: Option<u64>,
    /// Whether the combiner is skipped.
    pub no_combiner: bool,
}

/// The sandbox's limits. More than the server or the tenant's quotas allow counts as the most that they do.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct LimitOptions {
    /// The time of the whole run, in seconds. Time in the queue does not count.
    pub timeout: Option<f64>,
    pub fuel: Option<u64>,
    pub guest_memory: Option<u64>,
    pub total_guest_memory: Option<u64>,
    pub guest_stack: Option<u64>,
    pub guest_handles: Option<u32>,
    pub max_call: Option<u64>,
    pub max_output: Option<u64>,
    pub max_log: Option<u64>,
}
