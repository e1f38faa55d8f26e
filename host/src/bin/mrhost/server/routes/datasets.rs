//! `/v1/datasets`.

use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::ops::Range;

use axum::body::Body;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use futures::StreamExt;
use rusqlite::Connection;
use tokio::io::AsyncReadExt;
use tokio_util::io::ReaderStream;

use super::auth::Caller;
use super::extract::{Path, Query};
use super::objects;
use super::upload::{Content, Upload};
use crate::api::{ContentQuery, Dataset, Failure, FailureKind, Page, Part, PartQuery, UploadQuery};
use crate::server::store::objects::{self as store, Kind};
use crate::server::{Result, home};

/// Upload a file
///
/// The body is its bytes, of any content type, with or without a length.
#[utoipa::path(
    post, path = "/v1/datasets", tag = "datasets", params(UploadQuery),
    request_body(content = Content, content_type = "application/octet-stream"),
    responses((status = 201, description = "It is stored", body = Dataset))
)]
pub async fn upload_dataset(
    Extension(caller): Extension<Caller>,
    Query(query): Query<UploadQuery>,
    body: Body,
) -> Result<(StatusCode, Json<Dataset>)> {
    let upload = Upload::receive::<Dataset>(&caller, query, caller.incoming(body)?).await?;
    Ok((StatusCode::CREATED, Json(caller.blocking(|_| upload.keep("null".into(), 0)).await?)))
}

/// List uploads and results
#[utoipa::path(
    get, path = "/v1/datasets", tag = "datasets", params(ContentQuery),
    responses((status = 200, description = "Newest first", body = Page<Dataset>))
)]
pub async fn list_datasets(
    Extension(caller): Extension<Caller>,
    Query(query): Query<ContentQuery>,
) -> Result<Json<Page<Dataset>>> {
    objects::list(caller, query).await
}

/// A dataset's size, and a result's columns
#[utoipa::path(
    get, path = "/v1/datasets/{id}", tag = "datasets", params(("id" = String, Path)),
    responses((status = 200, description = "The dataset", body = Dataset))
)]
pub async fn get_dataset(Extension(caller): Extension<Caller>, Path(id): Path<String>) -> Result<Json<Dataset>> {
    objects::get(caller, id).await
}

/// Delete a dataset
#[utoipa::path(
    delete, path = "/v1/datasets/{id}", tag = "datasets", params(("id" = String, Path)),
    responses(
        (status = 204, description = "It is gone"),
        (status = 409, description = "A job that has not ended uses it", body = Failure),
    )
)]
pub async fn delete_dataset(Extension(caller): Extension<Caller>, Path(id): Path<String>) -> Result<StatusCode> {
    objects::delete::<Dataset>(caller, id).await
}

/// List the parts of a result
#[utoipa::path(
    get, path = "/v1/datasets/{id}/parts", tag = "datasets", params(("id" = String, Path)),
    responses((status = 200, description = "In order; none if it is one file", body = Vec<Part>))
)]
pub async fn list_parts(Extension(caller): Extension<Caller>, Path(id): Path<String>) -> Result<Json<Vec<Part>>> {
    caller.read(move |sql, tenant| store::parts(sql, &store::get(sql, tenant.id, &id)?)).await.map(Json)
}

/// A dataset's file, and where all of it or one part lies there.
fn locate(sql: &Connection, tenant: i64, id: &str, part: Option<u32>) -> Result<(File, Range<u64>)> {
    let dataset: Dataset = store::get(sql, tenant, id)?;
    let file = File::open(home::file(&dataset.id)).map_err(|error| match error.kind() {
        // It has just been deleted.
        io::ErrorKind::NotFound => Dataset::not_found(id),
        _ => error.into(),
    })?;
    let Some(number) = part else { return Ok((file, 0..dataset.bytes)) };
    let parts = store::parts(sql, &dataset)?;
    let part = parts.get(number as usize);
    let part =
        part.ok_or_else(|| FailureKind::NotFound.because(format!("{id} has {} parts, counted from 0", parts.len())))?;
    let start = parts[..number as usize].iter().map(|part| part.bytes).sum();
    Ok((file, start..start + part.bytes))
}

/// The one range that is asked for, which is empty if it starts past the end. HTTP lets any other be ignored.
fn asked_range(headers: &HeaderMap, len: u64) -> Option<Range<u64>> {
    match headers.get(header::RANGE)?.to_str().ok()?.strip_prefix("bytes=")?.split_once('-')? {
        ("", last) => Some(len.saturating_sub(last.parse().ok()?)..len),
        (first, "") => Some(first.parse().ok()?..len),
        (first, last) => {
            let (first, last): (u64, u64) = (first.parse().ok()?, last.parse().ok()?);
            (first <= last).then(|| first..len.min(last.saturating_add(1)))
        }
    }
}

/// Download a dataset
#[utoipa::path(
    get, path = "/v1/datasets/{id}/content", tag = "datasets",
    params(("id" = String, Path), PartQuery, ("Range" = Option<String>, Header, description = "One range, such as `bytes=0-65535`")),
    responses(
        (status = 200, description = "Its bytes", body = Content, content_type = "application/octet-stream"),
        (status = 206, description = "The range", body = Content, content_type = "application/octet-stream"),
        (status = 416, description = "The range starts past the end", body = Failure),
    )
)]
pub async fn download(
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
    Query(query): Query<PartQuery>,
    headers: HeaderMap,
) -> Result<Response> {
    let (mut file, extent) = caller.read(move |sql, tenant| locate(sql, tenant.id, &id, query.part)).await?;
    let len = extent.end - extent.start;
    let (status, range, content_range) = match asked_range(&headers, len) {
        None => (StatusCode::OK, 0..len, None),
        Some(range) if range.is_empty() => {
            let failure = Json(FailureKind::Usage.because(format!("there are only {len} bytes")));
            return Ok((
                StatusCode::RANGE_NOT_SATISFIABLE,
                [(header::CONTENT_RANGE, format!("bytes */{len}"))],
                failure,
            )
                .into_response());
        }
        Some(range) => {
            let content_range = format!("bytes {}-{}/{len}", range.start, range.end - 1);
            (StatusCode::PARTIAL_CONTENT, range, Some([(header::CONTENT_RANGE, content_range)]))
        }
    };
    file.seek(SeekFrom::Start(extent.start + range.start))?;
    let len = range.end - range.start;
    let chunks =
        ReaderStream::with_capacity(tokio::fs::File::from_std(file).take(len), len.clamp(1, 512 << 10) as usize);
    // The request is open for as long as its body is.
    let body = Body::from_stream(chunks.inspect(move |_| _ = &caller));
    let fixed = [
        (header::CONTENT_TYPE, "application/octet-stream"),
        (header::CONTENT_DISPOSITION, "attachment"),
        (header::ACCEPT_RANGES, "bytes"),
    ];
    Ok((status, fixed, [(header::CONTENT_LENGTH, len)], content_range, body).into_response())
}
