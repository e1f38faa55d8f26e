//! Datasets and plugins.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::OutputOptions;

/// Some of a list, newest first.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// The `after` that gives the next page, if there is one.
    pub next: Option<String>,
}

/// An uploaded file, or a job's result. It never changes.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Dataset {
    pub id: String,
    /// A label, which need not be unique.
    pub name: String,
    pub bytes: u64,
    /// The digest of an upload, in hexadecimal.
    pub sha256: Option<String>,
    pub created: String,
    /// When it is deleted, unless a job reads it first.
    pub expires: Option<String>,
    /// How many parts it has, or 0 if it is one file.
    pub parts: u32,
    /// Where it came from, if it is a result.
    pub result: Option<Origin>,
}

/// What is known of a job's result.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Origin {
    /// The job's id.
    pub job: String,
    pub rows: u64,
    /// The columns' names, if the job has named them.
    pub columns: Vec<String>,
    /// How it is written.
    pub output: OutputOptions,
}

/// One file of a dataset. The dataset's content is its parts in turn.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Part {
    /// Such as `part-r-00000.gz`.
    pub name: String,
    pub bytes: u64,
}

/// An uploaded component that has compiled and described itself.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Plugin {
    pub id: String,
    /// A label, which need not be unique.
    pub name: String,
    pub bytes: u64,
    pub sha256: String,
    pub created: String,
    /// When it is deleted, unless a job uses it first.
    pub expires: Option<String>,
    pub description: Description,
}

/// A job that every tenant can run by its name.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Bundled {
    pub name: String,
    pub description: Description,
}

/// What a plugin says of itself.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Description {
    /// What it calls itself.
    pub name: String,
    /// What it does. The first line is a summary.
    pub help: String,
    pub parameters: Vec<Parameter>,
    /// Whether it exports a mapper.
    pub mapper: bool,
    /// Whether it exports a combiner.
    pub combiner: bool,
    /// Whether it exports a reducer.
    pub reducer: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Parameter {
    pub name: String,
    pub help: String,
    pub kind: ParameterKind,
    /// The values of a `choice`.
    pub choices: Vec<String>,
    /// Its value when none is given.
    pub default: Option<String>,
    pub required: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ParameterKind {
    Text,
    Integer,
    Boolean,
    Choice,
    File,
}

impl From<&mrhost::Plugin> for Description {
    fn from(plugin: &mrhost::Plugin) -> Self {
        let mrhost::Description { name, help, parameters } = plugin.description().clone();
        let mrhost::Phases { mapper, combiner, reducer } = plugin.phases();
        Self { name, help, parameters: parameters.into_iter().map(Into::into).collect(), mapper, combiner, reducer }
    }
}

impl From<mrhost::Parameter> for Parameter {
    fn from(mrhost::Parameter { name, help, kind, default, required }: mrhost::Parameter) -> Self {
        let (kind, choices) = match kind {
            mrhost::ParameterKind::Text => (ParameterKind::Text, Vec::new()),
            mrhost::ParameterKind::Integer => (ParameterKind::Integer, Vec::new()),
            mrhost::ParameterKind::Boolean => (ParameterKind::Boolean, Vec::new()),
            mrhost::ParameterKind::Choice(choices) => (ParameterKind::Choice, choices),
            mrhost::ParameterKind::File => (ParameterKind::File, Vec::new()),
        };
        Self { name, help, kind, choices, default, required }
    }
}
