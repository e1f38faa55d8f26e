//! The SHA-256 by which the server finds an upload.
//!
//! Hashing a large file takes about as long as a job on it, so its digest is remembered. Times on a
//! file can be set or be coarse, so the file is still read, for a CRC, which is many times faster.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use mrhost::{Input, Monitor, Result};
use sha2::{Digest, Sha256};

use super::chunks::Chunks;

const MIN_REMEMBERED_BYTES: u64 = 8 << 20;

/// Where the digest of one version of a file would be.
struct Slot {
    /// One of 4096 files, so that they never need clearing out. It holds the key, the CRC and the digest.
    path: PathBuf,
    /// Stands for the file's place, identity, size and time.
    key: String,
}

impl Slot {
    fn of(input: &Input) -> Option<Self> {
        let version = input.size().filter(|&size| size >= MIN_REMEMBERED_BYTES).and_then(|_| input.pinned())?;
        let key = hex::encode(Sha256::digest(postcard::to_stdvec(&version).ok()?));
        let dir = mrhost::cache_dir()?.join("digests");
        mrhost::can_cache_in(&dir).then(|| Self { path: dir.join(&key[..3]), key })
    }

    fn read(&self) -> Option<(u32, String)> {
        let text = std::fs::read_to_string(&self.path).ok()?;
        let (crc, digest) = text.strip_prefix(&self.key)?.trim().split_once(' ')?;
        Some((crc.parse().ok()?, digest.into()))
    }

    fn write(&self, crc: u32, digest: &str) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(self.path.parent().unwrap_or(Path::new(".")))?;
        file.write_all(format!("{} {crc} {digest}\n", self.key).as_bytes())?;
        Ok(file.persist(&self.path).map(drop)?)
    }
}

/// The CRC of an input, whose bytes `also` sees too.
fn crc(input: &Input, monitor: &Monitor, mut also: impl FnMut(&[u8])) -> Result<u32> {
    let mut crc = crc32fast::Hasher::new();
    Chunks::of(input, monitor)?.try_for_each(|chunk| {
        crc.update(chunk);
        also(chunk);
        Ok(())
    })?;
    Ok(crc.finalize())
}

/// In hexadecimal.
pub fn sha256(input: &Input, monitor: &Monitor) -> Result<String> {
    let slot = Slot::of(input);
    if let Some((known, digest)) = slot.as_ref().and_then(Slot::read)
        && crc(input, monitor, |_| {})? == known
    {
        return Ok(digest);
    }
    let mut digest = Sha256::new();
    let crc = crc(input, monitor, |chunk| digest.update(chunk))?;
    let digest = hex::encode(digest.finalize());
    // A failure only costs time.
    slot.inspect(|slot| _ = slot.write(crc, &digest));
    Ok(digest)
}
