//! Runs on their way from one process to another.
//!
//! A map task cuts its runs by partition, and each slice into blocks. A block is a CRC-32 of the
//! rest, a [`Label`], and whole records compressed with LZ4. Records lose their part's number, so
//! that a reduce task merges them as it would the only part of a job. Each partition's last block
//! has no records: it is a receipt, which shows that none of the others was lost.

mod export;
mod import;
mod routing;

use serde::{Deserialize, Serialize};

pub use self::export::Exporter;
pub use self::import::Importer;
pub use self::routing::Routing;
use crate::{Error, ErrorKind, Result};

const CHECKSUM_BYTES: usize = 4;

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Label {
    task: u32,
    /// Tells one attempt at that task from another, whose blocks need not be the same.
    attempt: u64,
    partition: u32,
    /// How many blocks the attempt made for this partition before this one.
    number: u32,
    /// Which of the attempt's runs the records are from.
    run: u32,
    /// The length of the records before compression.
    len: u32,
}

fn damaged(what: &str) -> Error {
    Error::new(ErrorKind::Storage, format!("a block of the shuffle was {what} on its way from a map task"))
}

impl Label {
    fn seal(self, records: &[u8], block: &mut Vec<u8>) {
        block.clear();
        block.extend([0; CHECKSUM_BYTES]);
        postcard::to_io(&Self { len: records.len() as u32, ..self }, &mut *block).expect("writing to memory succeeds");
        let start = block.len();
        block.resize(start + lz4_flex::block::get_maximum_output_size(records.len()), 0);
        let len = lz4_flex::block::compress_into(records, &mut block[start..]).expect("there is room for any outcome");
        block.truncate(start + len);
        let checksum = crc32fast::hash(&block[CHECKSUM_BYTES..]);
        block[..CHECKSUM_BYTES].copy_from_slice(&checksum.to_le_bytes());
    }

    fn open(block: &[u8], records: &mut Vec<u8>) -> Result<Self> {
        let mut open = || {
            let (checksum, rest) = block.split_first_chunk::<CHECKSUM_BYTES>()?;
            (crc32fast::hash(rest).to_le_bytes() == *checksum).then_some(())?;
            let (label, compressed) = postcard::take_from_bytes::<Self>(rest).ok()?;
            records.resize(label.len as usize, 0);
            (lz4_flex::block::decompress_into(compressed, records).ok()? == records.len()).then_some(label)
        };
        open().ok_or_else(|| damaged("damaged"))
    }
}
