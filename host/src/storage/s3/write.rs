//! Sending a part as a multipart upload, which nobody sees until it is completed.

use std::collections::VecDeque;
use std::io;
use std::path::Path;
use std::sync::Arc;

use object_store::multipart::{MultipartStore, PartId};
use object_store::path::Path as Key;
use object_store::{ObjectStoreExt, PutPayload};

use super::{S3, key, settings};
use crate::Monitor;
use crate::storage::runtime::start;
use crate::storage::upload::{Pieces, upload};
use crate::storage::{NewFile, Receipt, attempt_name};

/// Ends the name of a file that holds the key and the id of an attempt's upload, each on a line.
pub const NOTE: &str = "upload";
const MAX_REQUESTS: usize = 10_000;
/// How many pieces may be on their way before the next request is filled.
const PIECES_IN_FLIGHT: usize = 15;

/// The pieces in one of an upload's requests: the 5 MiB that S3 asks for until 20 GB have
/// been sent, and then enough to reach 2 TB.
fn pieces_in(request: usize) -> usize {
    5 << request.saturating_sub(3250).div_euclid(750)
}

impl S3 {
    /// Sends the bytes of an upload, and returns the tags of its requests.
    pub(super) async fn send(&'static self, key: &Key, id: &str, mut pieces: Pieces) -> io::Result<Vec<String>> {
        let connect =
            async || settings::client(&self.bucket, settings::SILENCE_WHILE_SENDING).map(|(client, _)| client);
        let sender = self.sender.get_or_try_init(connect).await?;
        let (mut tags, mut sending, mut is_last) = (Vec::new(), VecDeque::new(), false);
        while !is_last {
            let (number, mut body) = (tags.len() + sending.len(), Vec::new());
            if number == MAX_REQUESTS {
                return Err(io::Error::other("a part on S3 holds at most 2 TB; use more --reducers"));
            }
            while !is_last && body.len() < pieces_in(number) {
                let piece;
                (piece, is_last) = pieces.next().await?;
                body.push(piece);
            }
            let (key, id, body) = (key.clone(), id.to_owned(), PutPayload::from_iter(body));
            if number == 0 || body.content_length() > 0 {
                sending.push_back(start(async move { self.ask(sender.put_part(&key, &id, number, body)).await }));
            }
            while (is_last || sending.len() * pieces_in(number) >= PIECES_IN_FLIGHT)
                && let Some(sent) = sending.pop_front()
            {
                tags.push(sent.await?.content_id);
            }
        }
        Ok(tags)
    }

    pub(super) async fn complete(&self, key: &Key, id: &String, tags: Vec<String>) -> io::Result<()> {
        let parts: Vec<_> = tags.into_iter().map(|content_id| PartId { content_id }).collect();
        self.insist(|| self.client.complete_multipart(key, id, parts.clone())).await.map(drop)
    }
}

/// An upload for another process's output. It leaves a note, so that the output's owner can abort
/// it whatever becomes of this process.
pub fn attempt(
    s3: &'static S3,
    attempts: &Path,
    target: Option<&Path>,
    monitor: &Arc<Monitor>,
) -> io::Result<Box<dyn NewFile>> {
    let (name, is_part) = (attempt_name(), target.is_some());
    let own = attempts.join(&name);
    let (key, note) = (key(target.unwrap_or(&own))?, key(&own.with_added_extension(NOTE))?);
    Ok(upload(monitor, move |pieces| async move {
        let (started, noted) = (key.clone(), note.clone());
        // It goes on if the attempt is dropped, since an upload without a note would stay.
        let id = tokio::spawn(async move {
            let id = s3.insist(|| s3.client.create_multipart(&started)).await?;
            s3.ask(s3.client.put(&noted, format!("{started}\n{id}").into())).await.map(|_| id)
        });
        let id = id.await??;
        let parts = s3.send(&key, &id, pieces).await?;
        if is_part {
            return Ok(Receipt::Upload { id, parts });
        }
        s3.complete(&key, &id, parts).await?;
        s3.insist(|| s3.client.delete(&note)).await.map(|()| Receipt::Attempt(name))
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_upload_holds_what_the_manual_says() {
        let mebibytes = |requests| (0..requests).map(pieces_in).sum::<usize>();
        assert_eq!(mebibytes(4000), 20_000);
        assert!(mebibytes(MAX_REQUESTS) << 20 > 2_000_000_000_000 && pieces_in(9999) < 5 << 10);
    }
}
