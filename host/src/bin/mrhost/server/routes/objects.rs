//! What datasets and plugins have in common.

use axum::Json;
use axum::http::StatusCode;

use super::auth::Caller;
use super::extract::page_size;
use crate::api::{ContentQuery, Page};
use crate::server::store::objects::{self, Kind};
use crate::server::{Result, home};

pub async fn list<K: Kind>(caller: Caller, query: ContentQuery) -> Result<Json<Page<K>>> {
    let limit = page_size(query.limit)?;
    let list = move |caller: &Caller| {
        // Whoever finds an upload by its digest is about to use it, so their next upload must not push it out.
        if let (Some(sha256), tenant) = (query.sha256.clone(), caller.tenant.clone()) {
            caller.server.db.write(move |sql| objects::renew::<K>(sql, &tenant, &sha256))?;
        }
        caller.server.db.read(|sql| objects::list(sql, caller.tenant.id, &query, limit))
    };
    caller.blocking(list).await.map(Json)
}

pub async fn get<K: Kind>(caller: Caller, id: String) -> Result<Json<K>> {
    caller.read(move |sql, tenant| objects::get(sql, tenant.id, &id)).await.map(Json)
}

pub async fn delete<K: Kind>(caller: Caller, id: String) -> Result<StatusCode> {
    let tenant = caller.tenant.id;
    let delete = move |sql: &_| objects::delete::<K>(sql, tenant, &id).map(|()| [id]);
    caller.blocking(|caller| caller.server.db.write(delete).map(home::remove_files)).await?;
    Ok(StatusCode::NO_CONTENT)
}
