//! Compiled plugins on disk.
//!
//! An entry is native code, so whoever can write one can run anything as this user. The cache is
//! therefore used only in a directory that this user owns and nobody else can write to, and every
//! access goes through the one handle that was checked. Any other failure only costs time.

use std::fs::{DirBuilder, File, Metadata};
use std::hash::{Hash, Hasher};
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::Path;
use std::time::SystemTime;

use rustix::fs::{AtFlags, Dir, Mode, OFlags, openat, renameat, statat, unlinkat};
use sha2::{Digest, Sha256};
use wasmtime::Engine;

use crate::disk::write_guarded;

/// Past this many bytes, the entries that were used longest ago go.
const MAX_BYTES: u64 = 1 << 30;
const EXTENSION: &str = ".code";
const UNFINISHED: &str = ".part";

/// The name of `wasm`'s entry, which depends on the exact version and settings of the engine.
pub fn entry_name(engine: &Engine, wasm: &[u8]) -> String {
    struct Feed(Sha256);
    impl Hasher for Feed {
        fn write(&mut self, bytes: &[u8]) {
            self.0.update(bytes);
        }

        fn finish(&self) -> u64 {
            unreachable!("the digest is read instead")
        }
    }
    let mut digest = Feed(Sha256::new());
    (engine.precompile_compatibility_hash(), wasm).hash(&mut digest);
    hex::encode(digest.0.finalize()) + EXTENSION
}

/// Whether [`entry_name`] could have made this name. The directory may hold the user's files too.
fn is_entry(name: &str) -> bool {
    name.strip_suffix(EXTENSION).is_some_and(|hash| hash.len() == 64 && hash.bytes().all(|c| c.is_ascii_hexdigit()))
}

/// What ends an entry. It covers the name too, so an entry is good under no other.
fn checksum(name: &str, code: impl Read) -> io::Result<[u8; 4]> {
    let (mut crc, mut code) = (crc32fast::Hasher::new(), BufReader::with_capacity(32 << 10, code));
    crc.update(name.as_bytes());
    while let len @ 1.. = code.fill_buf()?.len() {
        crc.update(code.buffer());
        code.consume(len);
    }
    Ok(crc.finalize().to_le_bytes())
}

/// Whether a file or a directory is this user's, and no other can write to it. Only then may it hold native code.
pub fn is_private(metadata: &Metadata) -> bool {
    metadata.uid() == rustix::process::geteuid().as_raw() && metadata.mode() & 0o022 == 0
}

pub struct Cache {
    dir: File,
}

pub enum Unusable {
    /// Someone else could write to the directory.
    Shared,
    Unavailable,
}

/// Whether compiled code can be kept in this directory, which is made if it is missing.
pub fn can_cache_in(path: &Path) -> bool {
    Cache::open(path).is_ok() && rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok()
}

impl Cache {
    pub fn open(path: &Path) -> Result<Self, Unusable> {
        let open = || {
            rustix::fs::open(path, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())
                .map(File::from)
                .map_err(io::Error::from)
        };
        let dir = open().or_else(|_| DirBuilder::new().recursive(true).mode(0o700).create(path).and_then(|()| open()));
        let dir = dir.map_err(|_| Unusable::Unavailable)?;
        let metadata = dir.metadata().map_err(|_| Unusable::Unavailable)?;
        if is_private(&metadata) { Ok(Self { dir }) } else { Err(Unusable::Shared) }
    }

    fn file(&self, name: &str, flags: OFlags) -> io::Result<File> {
        let flags = flags | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        Ok(openat(&self.dir, name, flags, Mode::RUSR | Mode::WUSR)?.into())
    }

    /// The entry called `name`, if it is whole. Its code is followed by the checksum, and is never changed.
    pub fn entry(&self, name: &str) -> Option<File> {
        let (mut file, mut stored) = (self.file(name, OFlags::RDONLY).ok()?, [0; 4]);
        let metadata = file.metadata().ok().filter(is_private)?;
        let found = checksum(name, (&file).take(metadata.len().checked_sub(4)?)).ok()?;
        file.read_exact(&mut stored).and_then(|()| file.rewind()).ok()?;
        _ = file.set_modified(SystemTime::now());
        (stored == found).then_some(file)
    }

    /// Stores code, unless another process is doing so.
    pub fn write(&self, name: &str, code: &[u8], keep_free: u64) -> io::Result<()> {
        let unfinished = format!("{name}{UNFINISHED}");
        let file = self.file(&unfinished, OFlags::WRONLY | OFlags::CREATE)?;
        file.try_lock()?;
        // The last holder of the lock may have made this file the entry, which others may have mapped.
        if self.file(&unfinished, OFlags::RDONLY)?.metadata()?.ino() != file.metadata()?.ino() {
            return Ok(());
        }
        let store = || {
            file.set_len(0)?;
            write_guarded(&file, code, keep_free)?;
            write_guarded(&file, &checksum(name, code)?, keep_free)?;
            io::Result::Ok(renameat(&self.dir, &unfinished, &self.dir, name)?)
        };
        store().inspect_err(|_| _ = unlinkat(&self.dir, &unfinished, AtFlags::empty()))?;
        self.evict(MAX_BYTES)
    }

    /// Removes the oldest entries past `max_bytes`, and those that a killed process left unfinished.
    fn evict(&self, max_bytes: u64) -> io::Result<()> {
        let mut entries = Vec::new();
        for entry in Dir::read_from(&self.dir)? {
            let Ok(name) = entry?.file_name().to_str().map(String::from) else { continue };
            if name.strip_suffix(UNFINISHED).is_some_and(is_entry) {
                if self.file(&name, OFlags::RDONLY).is_ok_and(|file| file.try_lock().is_ok()) {
                    _ = unlinkat(&self.dir, &name, AtFlags::empty());
                }
            } else if let (true, Ok(stat)) = (is_entry(&name), statat(&self.dir, &name, AtFlags::SYMLINK_NOFOLLOW)) {
                entries.push((std::cmp::Reverse((stat.st_mtime, stat.st_mtime_nsec)), stat.st_size as u64, name));
            }
        }
        entries.sort();
        let mut total = 0;
        for (_, size, name) in entries {
            total += size;
            if total > max_bytes {
                _ = unlinkat(&self.dir, &name, AtFlags::empty());
            }
        }
        Ok(())
    }
}
