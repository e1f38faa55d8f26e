//! From the names and parameters on a command line to jobs.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use mrhost::{
    Argument, BUNDLED, Compiler, Error, ErrorKind, Job, Monitor, Plugin, Result, Runtime, RuntimeOptions, Size,
    printable,
};

use crate::kit::MARKS;

/// A plugin's bytes, under the name that was typed.
pub struct Component {
    pub name: String,
    pub wasm: Cow<'static, [u8]>,
    pub bundled: bool,
}

pub struct Loader {
    runtime: Runtime,
    pub monitor: Arc<Monitor>,
}

/// At most one byte more than `max_bytes` of a file.
fn read(path: &Path, max_bytes: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(max_bytes as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn no_such_job(name: &OsStr, why: &io::Error) -> Error {
    let stem = Path::new(name).file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    // Jaro's measure misses two swapped letters in a short name.
    let score = |known| if strsim::osa_distance(known, &stem) == 1 { 0.95 } else { strsim::jaro_winkler(known, &stem) };
    let names: Vec<_> = BUNDLED.iter().map(|&(known, _)| known).collect();
    let hint = match names.iter().map(|known| (score(known), known)).max_by(|left, right| left.0.total_cmp(&right.0)) {
        Some((0.8.., nearest)) => format!("did you mean {nearest}? `mrhost jobs` lists them all"),
        _ => format!("`mrhost jobs` describes the bundled ones: {}", names.join(", ")),
    };
    Error::usage(format!(
        "{} is not a bundled job, and cannot be read as a file: {why}",
        printable(name.as_bytes(), 500)
    ))
    .with_detail(hint)
}

/// Whether a path is a project, or the code in one.
fn is_source(path: &Path) -> bool {
    let mut names = MARKS.iter().map(|(mark, _)| *mark).chain(["src/lib.rs"]);
    names.any(|name| path.ends_with(name) || path.join(name).is_file())
}

impl Component {
    /// A bundled job, or else the file at that path.
    pub fn find(typed: &OsStr) -> Result<Self> {
        let name = typed.to_string_lossy().into_owned();
        let bundled = mrhost::bundled(&name);
        let wasm = match bundled {
            Some(wasm) => wasm.into(),
            None if is_source(typed.as_ref()) => {
                let why = format!("{} is a job's source, not its component", printable(typed.as_bytes(), 500));
                return Err(Error::usage(why).with_detail("`mrhost build DIR` makes DIR/NAME.wasm; run that"));
            }
            None => read(typed.as_ref(), Runtime::MAX_PLUGIN_BYTES).map_err(|error| no_such_job(typed, &error))?.into(),
        };
        Ok(Self { name, wasm, bundled: bundled.is_some() })
    }
}

impl Loader {
    pub fn new(monitor: Arc<Monitor>) -> Result<Self> {
        // This name still works after the binary has been replaced.
        let own = Some(Path::new("/proc/self/exe").to_owned()).filter(|path| path.exists());
        let helper = own
            .map_or_else(std::env::current_exe, Ok)
            .map_err(|error| Error::io(ErrorKind::Internal, "cannot find the mrhost binary", error))?;
        Ok(Self { runtime: Runtime::new(RuntimeOptions::new(Compiler::Helper(helper)), &monitor.limits)?, monitor })
    }

    /// A bundled job, or else the component at that path.
    pub fn plugin(&self, name: &OsStr) -> Result<Plugin> {
        self.load(&Component::find(name)?)
    }

    pub fn load(&self, Component { name, wasm, .. }: &Component) -> Result<Plugin> {
        let may_be_input = !wasm.starts_with(b"\0asm") && !name.ends_with(".wasm");
        self.runtime.load(name, wasm, &self.monitor).map_err(|error| match may_be_input {
            true => error.with_detail("the job comes before its inputs, as in `mrhost run sum numbers.txt`"),
            false => error,
        })
    }
}

/// Gives a job a `NAME=VALUE`, reading the file if that is what the parameter takes.
pub fn add_argument(job: &mut Job, typed: &OsString) -> Result<()> {
    let shown = printable(typed.as_bytes(), 200);
    let mut halves = typed.as_bytes().splitn(2, |&byte| byte == b'=');
    let (Some(Ok(name)), Some(value)) = (halves.next().map(str::from_utf8), halves.next()) else {
        return Err(Error::usage(format!("-p {shown}: expected NAME=VALUE")));
    };
    if job.arguments.iter().any(|given| given.name == name) {
        let why = "it is given twice; a parameter has one value, and a list is written as a,b";
        return Err(Error::usage(format!("-p {shown}: {why}")));
    }
    let is_file = job.takes_file(name).map_err(|error| error.at(format_args!("-p {shown}")))?;
    let value = if is_file { read(OsStr::from_bytes(value).as_ref(), Argument::MAX_BYTES) } else { Ok(value.into()) };
    let value = value.map_err(|error| Error::usage(format!("-p {shown}: cannot read that file: {error}")))?;
    if value.len() > Argument::MAX_BYTES {
        return Err(Error::usage(format!(
            "-p {shown}: a parameter's file may have at most {}",
            Size(Argument::MAX_BYTES as u64)
        )));
    }
    job.arguments.push(Argument::new(name, value));
    Ok(())
}
