//! A job as the server reports it.

use mrhost::Progress;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Failure;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Job {
    pub id: String,
    /// The names of its chain, such as `wordcount | top`.
    pub name: String,
    pub state: JobState,
    /// When it was submitted. All times are RFC 3339, in UTC.
    pub created: String,
    /// When this changes, an interrupted job has started again, and so has its log.
    pub started: Option<String>,
    pub finished: Option<String>,
    /// When it is deleted.
    pub expires: Option<String>,
    /// How often it has started, not counting runs that a clean stop of the server cut off.
    pub attempts: u32,
    /// How far it has come, once it has run for a moment.
    pub progress: Option<Progress>,
    /// How many lines its log has.
    pub log_lines: u64,
    /// The id of the dataset that holds its result, from its success until that is deleted.
    pub output: Option<String>,
    /// Why it failed or was cancelled.
    pub error: Option<Failure>,
    /// The CPU time that it was charged.
    pub cpu_seconds: f64,
    /// The counters, times and use of limits, as `mrhost run --report` has them. A running job has those of
    /// its finished stages. Lists leave it out.
    #[schema(value_type = Option<Object>)]
    pub report: Option<serde_json::Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum JobState {
    Queued,
    Running,
    Succeeded,
    Failed,
    Cancelled,
}

impl JobState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Running => "running",
            Self::Succeeded => "succeeded",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
        }
    }

    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }
}

/// Lines of a job's log.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Log {
    pub lines: Vec<LogLine>,
    /// The `from` that gives the lines after these.
    pub next: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct LogLine {
    /// The plugin that wrote it. A line without one is mrhost's warning.
    pub plugin: Option<String>,
    pub text: String,
}
