//! A tenant's quotas and usage.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Tenant {
    pub name: String,
    pub created: String,
    /// Each quota by its name, such as `upload`, in bytes, seconds or items.
    pub quotas: BTreeMap<String, u64>,
    /// What counts against the quota `stored`.
    pub stored_bytes: u64,
    pub queued_jobs: u64,
    pub running_jobs: u64,
    /// Its use since midnight, UTC.
    pub today: Usage,
    /// Its use since it was added.
    pub total: Usage,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Usage {
    /// The jobs that have ended.
    pub jobs: u64,
    /// The CPU time of jobs and of compiling.
    pub cpu_seconds: f64,
    pub uploaded_bytes: u64,
    pub output_bytes: u64,
}
