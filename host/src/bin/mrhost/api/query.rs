//! What follows the `?` of a route.

use serde::{Deserialize, Serialize};
use utoipa::IntoParams;

use super::JobState;

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct UploadQuery {
    /// A label of up to 4096 bytes. By default, the id.
    pub name: Option<String>,
    /// Whether it is only a cache: it expires as results do, and goes sooner if the tenant needs the room.
    pub temporary: Option<bool>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ContentQuery {
    /// The `next` of the page before.
    pub after: Option<String>,
    /// The most items in the page. By default 100.
    #[param(minimum = 1, maximum = 1000)]
    pub limit: Option<u32>,
    /// Only the tenant's own uploads with this digest, in hexadecimal.
    pub sha256: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct JobQuery {
    /// The `next` of the page before.
    pub after: Option<String>,
    /// The most items in the page. By default 100.
    #[param(minimum = 1, maximum = 1000)]
    pub limit: Option<u32>,
    /// Only the jobs in this state.
    pub state: Option<JobState>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct WaitQuery {
    /// Answers when the job has ended, or else after this many seconds.
    #[param(minimum = 0, maximum = 60)]
    pub wait: Option<f64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct LogQuery {
    /// How many lines to leave out at the start.
    pub from: Option<u64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PartQuery {
    /// Only this part, counted from 0.
    pub part: Option<u32>,
}
