//! Uploading a run's inputs, several at a time.
//!
//! Many small files travel in packs, of which the job names ranges. Two requests and a sync for
//! each would take far longer than the job.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use mrhost::{Error, Input, Result};

use super::chunks::Chunks;
use super::upload::{Shelf, Uploader, over_quota};
use crate::api::{InputRef, MAX_FILES, MAX_OBJECTS};

const THREADS: usize = 8;
/// Up to this many inputs are each a dataset, which any later run finds whatever else it reads.
const MAX_UNPACKED: usize = 16;
/// The largest file that is packed.
const SMALL_BYTES: u64 = 1 << 20;
/// The mean weight of a pack.
const PACK_WEIGHT: u64 = 4 << 20;
/// What opening a file weighs beside its bytes.
const FILE_WEIGHT: u64 = 16 << 10;

/// The inputs that one thread reads together, by their places.
///
/// Where a pack ends depends on the name and size of its last file alone. So a file that is added or
/// changed leaves the other packs as the server has them.
fn batches(inputs: &[Input]) -> Vec<Vec<usize>> {
    let (mut batches, mut pack, mut pack_weight) = (Vec::new(), Vec::new(), 0);
    for (at, input) in inputs.iter().enumerate() {
        let Some(size) = input.size().filter(|&size| size <= SMALL_BYTES && inputs.len() > MAX_UNPACKED) else {
            batches.push(vec![at]);
            continue;
        };
        pack.push(at);
        pack_weight += size + FILE_WEIGHT;
        let is_last = u64::from(crc32fast::hash(input.name().as_bytes())) % PACK_WEIGHT < size + FILE_WEIGHT;
        if is_last || pack_weight > 3 * PACK_WEIGHT {
            batches.push(std::mem::take(&mut pack));
            pack_weight = 0;
        }
    }
    batches.extend((!pack.is_empty()).then_some(pack));
    batches
}

fn reference(input: &Input, dataset: String, range: Option<(u64, u64)>) -> InputRef {
    let (offset, length) = range.unzip();
    InputRef::Named { dataset, name: Some(input.name().into()), argument: Some(input.argument()), offset, length }
}

/// Uploads one input, or a pack of small ones.
fn upload_batch(batch: &[&Input], uploader: &Uploader<'_>) -> Result<Vec<InputRef>> {
    if let [input] = batch {
        return Ok(vec![reference(input, uploader.store(Shelf::Datasets, input)?, None)]);
    } else if batch.iter().filter_map(|input| input.size()).sum::<u64>() > uploader.max_upload {
        let (front, back) = batch.split_at(batch.len() / 2);
        return Ok([upload_batch(front, uploader)?, upload_batch(back, uploader)?].concat());
    }
    let (mut pack, mut ranges) = (Vec::new(), Vec::new());
    for input in batch {
        let offset = pack.len();
        Chunks::of(input, &uploader.client.monitor)?.try_for_each(|chunk| {
            pack.extend_from_slice(chunk);
            Ok(())
        })?;
        ranges.push((offset as u64, (pack.len() - offset) as u64));
    }
    // The web page knows a pack by this name, and does not offer it as an input.
    let name = format!(".pack of {} and {} more", batch[0].name(), batch.len() - 1);
    let id = uploader.store(Shelf::Datasets, &Input::bytes(name, pack))?;
    Ok(batch.iter().zip(ranges).map(|(input, range)| reference(input, id.clone(), Some(range))).collect())
}

/// Uploads inputs that all have a size, and gives what the job calls each, in their order.
pub fn upload(inputs: &[Input], uploader: &Uploader<'_>) -> Result<Vec<InputRef>> {
    let sizes = || inputs.iter().map(|input| (input.name(), input.size().unwrap_or_default()));
    sizes().try_for_each(|(name, size)| uploader.check_size(name, size))?;
    // A file that is named twice is stored once.
    if sizes().collect::<HashMap<_, _>>().values().sum::<u64>() > uploader.max_stored {
        return Err(over_quota("stored", uploader.max_stored).at("the inputs together"));
    }
    let (monitor, batches, next) = (&uploader.client.monitor, batches(inputs), AtomicUsize::new(0));
    if inputs.len() > MAX_FILES || batches.len() > MAX_OBJECTS {
        return Err(Error::usage(format!(
            "a job on a server may read at most {MAX_FILES} files, in at most {MAX_OBJECTS} uploads; these are {} in {}",
            inputs.len(),
            batches.len()
        )));
    }
    monitor.start_phase("upload".into(), inputs.iter().map(Input::size).sum());
    let work = || {
        let mut done = Vec::new();
        while let Some(places) = batches.get(next.fetch_add(1, Relaxed)) {
            let batch: Vec<_> = places.iter().map(|&at| &inputs[at]).collect();
            // The first failure stops the other threads.
            done.extend(places.iter().zip(upload_batch(&batch, uploader).map_err(|error| monitor.halt(error))?));
        }
        Ok(done)
    };
    let done: Result<Vec<_>> = std::thread::scope(|scope| {
        let others: Vec<_> = (1..THREADS.min(batches.len())).map(|_| scope.spawn(work)).collect();
        let joined =
            others.into_iter().map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        [work()].into_iter().chain(joined).collect()
    });
    let mut done = done?.concat();
    done.sort_unstable_by_key(|(at, _)| **at);
    Ok(done.into_iter().map(|(_, input)| input).collect())
}
