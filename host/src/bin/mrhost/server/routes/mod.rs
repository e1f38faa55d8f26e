//! The HTTP API. Each route and its part of the OpenAPI document come from one declaration.

mod auth;
mod datasets;
mod extract;
mod jobs;
mod objects;
mod plugins;
mod upload;

use std::sync::Arc;
use std::time::{Duration, Instant};

pub use auth::Accounts;
use axum::body::HttpBody;
use axum::extract::{MatchedPath, Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{Next, from_fn, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Json};
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{self, Content, Ref, ResponseBuilder};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use self::auth::Caller;
use super::store::to_json;
use super::{Result, Server};
use crate::api::{Failure, FailureKind, JobState, Tenant};

#[derive(OpenApi)]
#[openapi(
    info(title = "mrhost", description = "Upload plugins and data, and run MapReduce jobs on them."),
    components(schemas(Failure, JobState))
)]
struct Document;

/// How late the answers are to requests without a token, or past their quota, once there are too many.
const FLOOD_PAUSE: Duration = Duration::from_millis(500);

/// What any route may answer with a [`Failure`].
const FAILURES: [(&str, &str); 7] = [
    ("400", "The request is wrong"),
    ("401", "The token is missing or wrong"),
    ("403", "A quota was hit, and waiting will not help"),
    ("404", "The tenant has no such object"),
    ("429", "A quota was hit for now; try again after `Retry-After` seconds"),
    ("503", "The server is stopping"),
    ("507", "The server's disk failed or is full"),
];

/// The quota that a response tells of.
#[derive(Clone)]
struct QuotaHit(&'static str);

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        use FailureKind::*;
        let (status, advice) = match self.kind {
            Usage => (StatusCode::BAD_REQUEST, None),
            Unauthorized => (StatusCode::UNAUTHORIZED, Some([(header::WWW_AUTHENTICATE, "Bearer")])),
            Quota => (StatusCode::FORBIDDEN, None),
            NotFound => (StatusCode::NOT_FOUND, None),
            Conflict => (StatusCode::CONFLICT, None),
            BadRecord | Input | Job | Trap | Protocol | Limit | Cancelled => (StatusCode::UNPROCESSABLE_ENTITY, None),
            Busy => (StatusCode::TOO_MANY_REQUESTS, Some([(header::RETRY_AFTER, "1")])),
            Unavailable => (StatusCode::SERVICE_UNAVAILABLE, Some([(header::RETRY_AFTER, "1")])),
            Storage => (StatusCode::INSUFFICIENT_STORAGE, None),
            Internal => (StatusCode::INTERNAL_SERVER_ERROR, None),
        };
        if status.is_server_error() {
            tracing::error!(error = self.message, "a request failed");
        }
        (status, advice, self.quota.map(|name| Extension(QuotaHit(name))), Json(self)).into_response()
    }
}

/// The caller's quotas and usage
#[utoipa::path(get, path = "/v1/tenant", tag = "tenant", responses((status = 200, description = "The tenant", body = Tenant)))]
async fn get_tenant(Extension(caller): Extension<Caller>) -> Result<Json<Tenant>> {
    caller.read(|sql, tenant| tenant.describe(sql)).await.map(Json)
}

async fn health(State(server): State<Arc<Server>>) -> Result<&'static str> {
    if server.stopping.is_cancelled() { Err(Server::unavailable()) } else { Ok("ok\n") }
}

/// Adds what every operation has in common.
fn complete(mut document: openapi::OpenApi) -> openapi::OpenApi {
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", bearer);
    document.security = Some(vec![SecurityRequirement::new("token", [""; 0])]);
    document.info.license = None;
    for item in document.paths.paths.values_mut() {
        for operation in [&mut item.get, &mut item.post, &mut item.delete].into_iter().flatten() {
            for (status, meaning) in FAILURES {
                let body = Content::new(Some(Ref::from_schema_name("Failure")));
                let response = ResponseBuilder::new().description(meaning).content("application/json", body);
                operation.responses.responses.entry(status.into()).or_insert(response.into());
            }
        }
    }
    document
}

/// Adds the headers that do not depend on the route.
async fn add_headers(request: Request, next: Next) -> Response {
    let has_body = !request.body().is_end_stream();
    let mut response = next.run(request).await;
    // A body that is left unread ends the connection. A client that was not told would send its next request there.
    if has_body && !response.status().is_success() {
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    let headers = response.headers_mut();
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}

/// Logs and counts a request, by its route's pattern alone: the rest is a stranger's text.
async fn observe(State(server): State<Arc<Server>>, request: Request, next: Next) -> Response {
    let (started, method, route) =
        (Instant::now(), request.method().clone(), request.extensions().get::<MatchedPath>().cloned());
    let response = next.run(request).await;
    let (route, status) = (route.as_ref().map_or("none", MatchedPath::as_str), response.status().as_u16());
    let (tenant, seconds) =
        (response.extensions().get::<auth::Name>().map(|name| &name.0), started.elapsed().as_secs_f64());
    server.metrics.count_request(route, status);
    let quota = response.extensions().get().map(|&QuotaHit(name)| name);
    tenant.zip(quota).inspect(|(tenant, quota)| server.metrics.count_hit(tenant, quota));
    let was_admitted = tenant.is_some() && response.status() != StatusCode::TOO_MANY_REQUESTS;
    if was_admitted || server.accounts.unadmitted.check().is_ok() {
        tracing::info!(
            tenant,
            method = mrhost::printable(method.as_str(), 10),
            route,
            status,
            quota,
            seconds,
            "request"
        );
    } else {
        // A flood then fills neither the log nor the cores. Refusing it would refuse the page and /healthz to everyone.
        tokio::time::sleep(FLOOD_PAUSE).await;
    }
    response
}

pub fn router(server: Arc<Server>) -> axum::Router {
    let (api, document) = OpenApiRouter::with_openapi(Document::openapi())
        .routes(routes!(get_tenant))
        .routes(routes!(plugins::list_bundled))
        .routes(routes!(plugins::upload_plugin, plugins::list_plugins))
        .routes(routes!(plugins::get_plugin, plugins::delete_plugin))
        .routes(routes!(datasets::upload_dataset, datasets::list_datasets))
        .routes(routes!(datasets::get_dataset, datasets::delete_dataset))
        .routes(routes!(datasets::list_parts))
        .routes(routes!(datasets::download))
        .routes(routes!(jobs::submit_job, jobs::list_jobs))
        .routes(routes!(jobs::get_job, jobs::delete_job))
        .routes(routes!(jobs::get_log))
        .routes(routes!(jobs::cancel_job))
        .route_layer(from_fn_with_state(Arc::clone(&server), auth::admit))
        .split_for_parts();
    let document = ([(header::CONTENT_TYPE, "application/json")], bytes::Bytes::from(to_json(&complete(document))));
    let wrong_method =
        (StatusCode::METHOD_NOT_ALLOWED, Json(FailureKind::Usage.because("the route has no such method")));
    api.route("/healthz", get(health))
        .route("/openapi.json", get(document))
        .merge(crate::web::router())
        .method_not_allowed_fallback(wrong_method)
        .fallback(FailureKind::NotFound.because("there is no such route; /openapi.json lists them"))
        .layer(from_fn(add_headers))
        .layer(from_fn_with_state(Arc::clone(&server), observe))
        .with_state(server)
}
