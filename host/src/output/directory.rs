//! An output directory that appears whole or not at all.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::num::NonZero;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, Advice, CWD, RenameFlags};
use rustix::io::Errno;

use super::Sink;
use super::staging::{Staging, is_job_output};
use crate::disk::write_guarded;
use crate::input::Input;
use crate::location::local_path;
use crate::{Error, ErrorKind, Result, printable};

/// The disk starts on this many bytes while the job goes on, so that little is left to sync.
const WRITEBACK_BYTES: u64 = 4 << 20;

/// The directory that is asked for, and the rules for what is already there.
struct Target {
    name: String,
    path: PathBuf,
    overwrite: bool,
    inputs: HashSet<(u64, u64)>,
}

impl Target {
    /// The directory that would be replaced, if there is one and it may be.
    fn check(&self) -> Result<Option<fs::Metadata>, String> {
        let metadata = match self.path.symlink_metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            metadata => metadata.map_err(|error| error.to_string())?,
        };
        if !metadata.is_dir() {
            return Err("it exists and is not a directory; -o names a directory of parts, and > writes one file".into());
        } else if !self.overwrite {
            return Err("it exists; --overwrite replaces an earlier job's output".into());
        }
        // A directory that is write-protected could be moved aside, but never removed.
        rustix::fs::access(&self.path, Access::WRITE_OK).map_err(|error| error.to_string())?;
        for entry in fs::read_dir(&self.path).map_err(|error| error.to_string())? {
            let (name, metadata) = match entry.and_then(|entry| Ok((entry.file_name(), entry.metadata()?))) {
                // Another run has just replaced it.
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                entry => entry.map_err(|error| error.to_string())?,
            };
            let shown = printable(name.as_encoded_bytes(), 200);
            if !metadata.is_file() || !is_job_output(&name) {
                return Err(format!("--overwrite replaces only a job's output, and it holds {shown}"));
            } else if self.inputs.contains(&(metadata.dev(), metadata.ino())) {
                return Err(format!("--overwrite would destroy the input {shown}"));
            }
        }
        Ok(Some(metadata))
    }

    fn parent(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    fn error(&self, kind: ErrorKind, error: io::Error) -> Error {
        Error::io(kind, format_args!("cannot write {}", self.name), error)
    }
}

/// The part that is being written.
struct Part {
    file: File,
    len: u64,
    written_back: u64,
}

pub struct Directory {
    target: Target,
    staging: Staging,
    part_name: Box<dyn Fn(u32) -> String + Send>,
    part: Option<Part>,
    keep_free: u64,
}

impl Directory {
    pub fn new(
        path: &Path,
        overwrite: bool,
        part_name: Box<dyn Fn(u32) -> String + Send>,
        inputs: &[Input],
        keep_free: u64,
    ) -> Result<Self> {
        let (name, path) = (printable(path.as_os_str().as_encoded_bytes(), 500), local_path(path.as_os_str())?);
        let resolved = path.canonicalize().or_else(|_| Ok(std::path::absolute(path)?.components().collect()));
        let path = resolved.map_err(|error| Error::io(ErrorKind::Usage, format_args!("cannot write {name}"), error))?;
        let target =
            Target { name, path, overwrite, inputs: inputs.iter().filter_map(|input| input.identity).collect() };
        let old = target.check().map_err(|why| target.error(ErrorKind::Usage, io::Error::other(why)))?;
        // What replaces a private directory is private from the start.
        let staging = Staging::new(target.parent(), if old.is_some() { 0o700 } else { 0o777 });
        Ok(Self {
            staging: staging.map_err(|error| target.error(ErrorKind::Usage, error))?,
            target,
            part_name,
            part: None,
            keep_free,
        })
    }

    fn sync_part(&mut self) -> io::Result<()> {
        self.part.take().map_or(Ok(()), |part| if part.len > 0 { part.file.sync_all() } else { Ok(()) })
    }

    fn create(&mut self, name: &str) -> io::Result<()> {
        self.sync_part()?;
        self.part = Some(Part { file: File::create_new(self.staging.path.join(name))?, len: 0, written_back: 0 });
        Ok(())
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        let part = self.part.as_mut().expect("a part begins before it is written");
        write_guarded(&part.file, bytes, self.keep_free)?;
        part.len += bytes.len() as u64;
        if part.len - part.written_back >= WRITEBACK_BYTES {
            // On dirty pages this only starts their writing.
            _ = rustix::fs::fadvise(
                &part.file,
                part.written_back,
                NonZero::new(part.len - part.written_back),
                Advice::DontNeed,
            );
            part.written_back = part.len;
        }
        Ok(())
    }

    fn publish(&mut self) -> io::Result<()> {
        self.create("_SUCCESS")?;
        let Self { target, staging, .. } = self;
        staging.directory.sync_all()?;
        // Much may have happened since the job began.
        let put_in_place = || match target.check().map_err(io::Error::other)? {
            None => fs::rename(&staging.path, &target.path),
            Some(old) => {
                _ = std::os::unix::fs::fchown(&staging.directory, None, Some(old.gid()));
                staging.directory.set_permissions(old.permissions())?;
                replace(&staging.path, &target.path)
            }
        };
        // Another run may get there between the check and the rename.
        put_in_place().or_else(|error| match error.kind() {
            io::ErrorKind::DirectoryNotEmpty | io::ErrorKind::AlreadyExists => put_in_place(),
            _ => Err(error),
        })?;
        // The output is in place, so failing now would say the opposite of what happened.
        _ = File::open(target.parent()).and_then(|parent| parent.sync_all());
        Ok(())
    }
}

/// Exchanges `new` and `old`, in one step where the file system can. Where it cannot, the old
/// output waits under a name that no run sweeps away, until the new one is in place.
fn replace(new: &Path, old: &Path) -> io::Result<()> {
    match rustix::fs::renameat_with(CWD, new, CWD, old, RenameFlags::EXCHANGE) {
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {
            let aside = old.with_added_extension(format!("replaced-{}", std::process::id()));
            fs::rename(old, &aside)?;
            fs::rename(new, old).inspect_err(|_| _ = fs::rename(&aside, old))?;
            _ = fs::rename(&aside, new);
            Ok(())
        }
        exchanged => Ok(exchanged?),
    }
}

impl Sink for Directory {
    fn begin_part(&mut self, part: u32) -> Result<bool> {
        self.create(&(self.part_name)(part))
            .map(|()| true)
            .map_err(|error| self.target.error(ErrorKind::Storage, error))
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.append(bytes).map_err(|error| self.target.error(ErrorKind::Storage, error))
    }

    fn commit(&mut self) -> Result<()> {
        self.publish().map_err(|error| self.target.error(ErrorKind::Storage, error))
    }
}
