//! `/v1/plugins` and `/v1/bundled`.

use axum::body::Body;
use axum::http::StatusCode;
use axum::{Extension, Json};
use mrhost::{Runtime, Size};

use super::auth::Caller;
use super::extract::{Incoming, Path, Query};
use super::objects;
use super::upload::{Content, Upload};
use crate::api::{Bundled, ContentQuery, Failure, FailureKind, Page, Plugin, UploadQuery, Usage};
use crate::server::live::Live;
use crate::server::quotas::Quota;
use crate::server::scheduler::Place;
use crate::server::store::tenants;
use crate::server::supervisor::Supervisor;
use crate::server::{Result, Server};

/// The jobs that every tenant can run by name
#[utoipa::path(get, path = "/v1/bundled", tag = "plugins", responses((status = 200, description = "In name order", body = Vec<Bundled>)))]
pub async fn list_bundled(Extension(caller): Extension<Caller>) -> Json<Vec<Bundled>> {
    Json(caller.server.code.bundled.clone())
}

/// Compiles a plugin in the slot that it has been given. The time is charged whether or not it is a plugin.
fn admit(caller: &Caller, live: &Live, upload: Upload) -> Result<Plugin> {
    let (server, tenant) = (&caller.server, &caller.tenant);
    let mut supervisor =
        Supervisor::new(server, live, server.quotas_of(tenant), server.db.read(|sql| tenant.cpu_left(sql))?);
    let admitted = supervisor.admit(server.code.component(&upload.file.id, &upload.name));
    let (id, used) = (tenant.id, Usage { cpu_seconds: supervisor.cpu_seconds, ..Usage::default() });
    server.db.write(move |sql| tenants::with_id(sql, id).and_then(|_| tenants::add_usage(sql, id, used)))?;
    admitted.and_then(|(description, code_bytes)| upload.keep(description, code_bytes))
}

/// Upload a plugin
///
/// It is compiled and asked to describe itself before the answer comes. That takes one of the tenant's slots.
#[utoipa::path(
    post, path = "/v1/plugins", tag = "plugins", params(UploadQuery),
    request_body(content = Content, content_type = "application/octet-stream"),
    responses(
        (status = 201, description = "It is stored", body = Plugin),
        (status = 422, description = "It failed or hit a limit", body = Failure),
    )
)]
pub async fn upload_plugin(
    Extension(caller): Extension<Caller>,
    Query(query): Query<UploadQuery>,
    body: Body,
) -> Result<(StatusCode, Json<Plugin>)> {
    const MAX_BYTES: u64 = Runtime::MAX_PLUGIN_BYTES as u64;
    let body = match caller.tenant.quotas[Quota::Upload] {
        ..MAX_BYTES => caller.incoming(body),
        _ => Incoming::new(
            body,
            MAX_BYTES,
            FailureKind::Usage.because(format!("not a plugin: it is larger than {}", Size(MAX_BYTES))),
        ),
    };
    let (upload, (answer, answered)) =
        (Upload::receive::<Plugin>(&caller, query, body?).await?, tokio::sync::oneshot::channel());
    let (id, owner) = (upload.file.id.clone(), caller.clone());
    let ticket = caller.server.lives.add(caller.tenant.id, id.clone());
    // A client that hangs up wants it no more.
    let _cancel = ticket.live.cancel.clone().drop_guard();
    caller.server.scheduler.add(&caller.tenant, &id, Place::First, move || {
        let ticket = ticket;
        if !ticket.live.cancel.is_cancelled() {
            _ = answer.send(admit(&owner, &ticket.live, upload));
        }
    });
    Ok((StatusCode::CREATED, Json(answered.await.map_err(|_| Server::unavailable())??)))
}

/// List plugins
#[utoipa::path(
    get, path = "/v1/plugins", tag = "plugins", params(ContentQuery),
    responses((status = 200, description = "Newest first", body = Page<Plugin>))
)]
pub async fn list_plugins(
    Extension(caller): Extension<Caller>,
    Query(query): Query<ContentQuery>,
) -> Result<Json<Page<Plugin>>> {
    objects::list(caller, query).await
}

/// A plugin and its parameters
#[utoipa::path(
    get, path = "/v1/plugins/{id}", tag = "plugins", params(("id" = String, Path)),
    responses((status = 200, description = "The plugin", body = Plugin))
)]
pub async fn get_plugin(Extension(caller): Extension<Caller>, Path(id): Path<String>) -> Result<Json<Plugin>> {
    objects::get(caller, id).await
}

/// Delete a plugin
#[utoipa::path(
    delete, path = "/v1/plugins/{id}", tag = "plugins", params(("id" = String, Path)),
    responses(
        (status = 204, description = "It is gone"),
        (status = 409, description = "A job that has not ended uses it", body = Failure),
    )
)]
pub async fn delete_plugin(Extension(caller): Extension<Caller>, Path(id): Path<String>) -> Result<StatusCode> {
    objects::delete::<Plugin>(caller, id).await
}
