//! Fetching a result.

use mrhost::{Receiver, Result};
use reqwest::Method;
use reqwest::header::{CONTENT_RANGE, RANGE};

use super::client::{Client, Fault, SILENCE};
use crate::api::{Dataset, Part};

/// Gives a dataset's bytes to `write`, each of them once even if the connection breaks.
pub fn content(client: &Client, dataset: &str, mut write: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let Dataset { bytes, .. } = client.call(|| client.request(Method::GET, &["datasets", dataset]))?;
    client.monitor.start_phase("download".into(), Some(bytes));
    let mut done = 0;
    while done < bytes {
        let from = done;
        client.retry(|| match rest(client, dataset, &mut done, &mut write) {
            // A try that got further earns new patience.
            Ok(()) | Err(Fault::Passing(..)) if done > from => Ok(()),
            outcome => outcome.and(Err(client.broken("the download ended early"))),
        })?;
    }
    if done > bytes { Err(client.nonsense("the result is longer than it was said to be")) } else { Ok(()) }
}

/// One try at what follows the first `done` bytes.
fn rest(
    client: &Client,
    dataset: &str,
    done: &mut u64,
    write: &mut impl FnMut(&[u8]) -> Result<()>,
) -> Result<(), Fault> {
    let mut request = client.request(Method::GET, &["datasets", dataset, "content"]);
    if *done > 0 {
        request = request.header(RANGE, format!("bytes={done}-"));
    }
    let answer = async { tokio::time::timeout(SILENCE, client.send(request)).await };
    let mut response = client.wait(async { answer.await.map_err(|_| client.broken("it went silent"))? })?;
    let range = response.headers().get(CONTENT_RANGE).map(|range| range.as_bytes());
    if *done > 0 && !range.is_some_and(|range| range.starts_with(format!("bytes {done}-").as_bytes())) {
        return Err(client.nonsense("it does not go on where the download broke off").into());
    }
    while let Some(chunk) = client.wait(client.chunk(&mut response))? {
        write(&chunk)?;
        *done += chunk.len() as u64;
        client.monitor.advance(chunk.len() as u64);
    }
    Ok(())
}

/// Cuts a dataset's bytes into its parts. The receiver refuses any name that is not a part's.
pub fn parts(client: &Client, dataset: &str, receiver: &mut Receiver<'_>) -> Result<()> {
    let parts: Vec<Part> = client.call(|| client.request(Method::GET, &["datasets", dataset, "parts"]))?;
    let misfit = || client.nonsense("the result's bytes do not fit its list of parts");
    if parts.is_empty() {
        return Err(misfit());
    }
    let (mut parts, mut room) = (parts.iter(), 0);
    content(client, dataset, |mut bytes| {
        while !bytes.is_empty() {
            if room == 0 {
                let part = parts.next().ok_or_else(misfit)?;
                receiver.begin_part(&part.name)?;
                room = part.bytes;
            }
            let (own, rest) = bytes.split_at(room.min(bytes.len() as u64) as usize);
            receiver.write(own)?;
            (room, bytes) = (room - own.len() as u64, rest);
        }
        Ok(())
    })?;
    if room > 0 || parts.clone().any(|part| part.bytes > 0) {
        return Err(misfit());
    }
    parts.try_for_each(|part| receiver.begin_part(&part.name))
}
