//! What the server and its clients send each other. The doc comments are also the OpenAPI document's.
//!
//! | route | takes | gives |
//! |---|---|---|
//! | `GET /healthz`, `GET /openapi.json` | no token | |
//! | `GET /v1/tenant` | | [`Tenant`] |
//! | `GET /v1/bundled` | | a list of [`Bundled`] |
//! | `POST /v1/plugins` | [`UploadQuery`], the component | 201 [`Plugin`] |
//! | `GET /v1/plugins` | [`ContentQuery`] | [`Page`] of [`Plugin`] |
//! | `GET`, `DELETE /v1/plugins/{id}` | | [`Plugin`], 204 |
//! | `POST /v1/datasets` | [`UploadQuery`], the bytes | 201 [`Dataset`] |
//! | `GET /v1/datasets` | [`ContentQuery`] | [`Page`] of [`Dataset`] |
//! | `GET`, `DELETE /v1/datasets/{id}` | | [`Dataset`], 204 |
//! | `GET /v1/datasets/{id}/parts` | | a list of [`Part`] |
//! | `GET /v1/datasets/{id}/content` | [`PartQuery`], `Range` | 200 or 206, the bytes |
//! | `POST /v1/jobs` | [`WaitQuery`], `Idempotency-Key`, [`JobRequest`] | 201 [`Job`], or 200 for a retry |
//! | `GET /v1/jobs` | [`JobQuery`] | [`Page`] of [`Job`] |
//! | `GET`, `DELETE /v1/jobs/{id}` | [`WaitQuery`] | [`Job`], 204 |
//! | `GET /v1/jobs/{id}/log` | [`LogQuery`] | [`Log`] |
//! | `POST /v1/jobs/{id}/cancel` | [`WaitQuery`] | [`Job`] |
//!
//! Every status from 400 up comes with a [`Failure`], and 429 also with `Retry-After`.

mod failure;
mod job;
mod object;
mod query;
mod request;
mod tenant;

pub use failure::*;
pub use job::*;
pub use object::*;
pub use query::*;
pub use request::*;
pub use tenant::*;

/// The header that makes a submission safe to retry.
pub const IDEMPOTENCY_KEY: &str = "idempotency-key";
/// The most files that a job reads.
pub const MAX_FILES: usize = 100_000;
/// The most datasets and plugins that a job uses.
pub const MAX_OBJECTS: usize = 10_000;
