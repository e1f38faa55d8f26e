//! A body on its way to the disk.

use std::sync::atomic::Ordering::SeqCst;

use axum::body::Body;
use sha2::{Digest, Sha256};

use super::auth::Caller;
use super::extract::Incoming;
use crate::api::{FailureKind, UploadQuery, Usage};
use crate::server::home::NewFile;
use crate::server::quotas::Quota;
use crate::server::store::objects::{self, Kind, NewObject};
use crate::server::store::{ROW_BYTES, new_id, tenants};
use crate::server::{Result, plan};

/// How much is gathered for one write.
const CHUNK_BYTES: usize = 1 << 20;

/// Its bytes count against the tenant's room from when they are written. If it is dropped, nothing is left of it.
pub struct Upload {
    caller: Caller,
    pub file: NewFile,
    pub name: String,
    temporary: bool,
    digest: Sha256,
    bytes: u64,
}

impl Upload {
    /// Refuses to go on unless `more` would fit beside all that the tenant has stored or is uploading.
    fn check_room(&self, more: u64) -> Result<()> {
        self.caller.server.make_room(
            self.caller.tenant.id,
            more + self.caller.account.uploading_bytes.load(SeqCst),
            Vec::new(),
        )
    }

    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.bytes += bytes.len() as u64;
        self.caller.account.uploading_bytes.fetch_add(bytes.len() as u64, SeqCst);
        self.check_room(ROW_BYTES)?;
        self.digest.update(bytes);
        mrhost::write_guarded(&self.file.file, bytes, self.caller.server.keep_free).map_err(|error| {
            match error.get_ref() {
                Some(_) => FailureKind::Storage.because("the server's disk is nearly full"),
                None => error.into(),
            }
        })
    }

    pub async fn receive<K: Kind>(caller: &Caller, query: UploadQuery, mut body: Incoming) -> Result<Self> {
        let id = new_id(K::PREFIX);
        let (name, temporary) = (query.name.unwrap_or_else(|| id.clone()), query.temporary.unwrap_or(false));
        plan::check_name(&name)?;
        let declared = body.declared.unwrap_or(0);
        let start = move |caller: &Caller| {
            let upload = Self {
                caller: caller.clone(),
                file: NewFile::create(id)?,
                name,
                temporary,
                digest: Sha256::new(),
                bytes: 0,
            };
            upload.check_room(ROW_BYTES + declared).map(|()| upload)
        };
        let (mut upload, mut chunk) = (caller.blocking(start).await?, Vec::new());
        loop {
            let has_ended = body.fill(&mut chunk, CHUNK_BYTES).await?;
            (upload, chunk) = caller.blocking(move |_| upload.append(&chunk).map(|()| (upload, chunk))).await?;
            if has_ended {
                return Ok(upload);
            }
            chunk.clear();
        }
    }

    /// Makes it an object, with these details as JSON.
    pub fn keep<K: Kind>(mut self, details: String, code_bytes: u64) -> Result<K> {
        self.file.sync()?;
        let (tenant, bytes, temporary) = (self.caller.tenant.id, self.bytes, self.temporary);
        let (id, name, sha256) =
            (self.file.id.clone(), self.name.clone(), Some(hex::encode(self.digest.finalize_reset())));
        let object = NewObject { id, name, bytes, sha256, temporary, parts: Vec::new(), details, code_bytes };
        self.check_room(object.charge() - bytes)?;
        let object = self.caller.server.db.write(move |sql| {
            let object = objects::add(sql, tenant, object)?;
            tenants::add_usage(sql, tenant, Usage { uploaded_bytes: bytes, ..Usage::default() }).map(|()| object)
        })?;
        self.file.keep();
        Ok(object)
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        self.caller.account.uploading_bytes.fetch_sub(self.bytes, SeqCst);
    }
}

impl Caller {
    /// A body of any size that the tenant may upload.
    pub fn incoming(&self, body: Body) -> Result<Incoming> {
        let quotas = &self.tenant.quotas;
        Incoming::new(body, quotas[Quota::Upload], quotas.hit(Quota::Upload))
    }
}

/// The bytes of a file.
#[derive(utoipa::ToSchema)]
#[schema(value_type = String, format = Binary)]
#[expect(dead_code, reason = "only the OpenAPI document has it")]
pub struct Content(Vec<u8>);
