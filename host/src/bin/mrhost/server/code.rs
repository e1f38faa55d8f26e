//! Native code. The server loads none of a tenant's, and no two tenants share any of theirs: each upload is
//! compiled anew, so its speed tells nothing of what others have uploaded.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mrhost::{BUNDLED, Compiler, ErrorKind, Limits, Runtime, RuntimeOptions};
use tempfile::{NamedTempFile, TempPath};

use super::Result;
use super::home::{self, CODE, SCRATCH};
use super::quotas::Quota;
use super::store::to_json;
use super::supervisor::{Supervisor, wrong_answer};
use crate::api::{Bundled, Description, FailureKind};
use crate::worker::channel::{Answer, Component, Source, Task};

const MAX_DESCRIPTION_BYTES: usize = 256 << 10;

pub struct Code {
    /// Holds each plugin's under its id, and each bundled job's under its name.
    pub dir: PathBuf,
    pub bundled: Vec<Bundled>,
}

impl Code {
    /// Compiles the bundled jobs, all at once lest the time of a run tell that another tenant has run it.
    /// They are trusted, and may come from the user's cache.
    pub fn prepare(cache_dir: Option<PathBuf>) -> Result<Self> {
        let runtime = Runtime::new(RuntimeOptions { compiler: Compiler::InProcess, cache_dir }, &Limits::default())?;
        let (version, monitor) = (runtime.code_version(), Arc::default());
        home::sweep(CODE, |name| Ok(name == version))?;
        let dir = Path::new(CODE).join(version);
        fs::create_dir_all(&dir)?;
        let prepare = |&(name, wasm): &(&str, &[u8])| {
            let description = Description::from(&runtime.load(name, wasm, &monitor)?);
            let mut file = NamedTempFile::new_in(SCRATCH)?;
            file.write_all(&runtime.compile(wasm, &monitor)?)?;
            file.persist(dir.join(name)).map_err(|error| error.error)?;
            Ok(Bundled { name: name.into(), description })
        };
        let bundled = BUNDLED.iter().map(prepare).collect::<Result<_>>()?;
        Ok(Self { dir, bundled })
    }

    pub fn component(&self, id: &str, name: &str) -> Component {
        let source =
            if mrhost::bundled(id).is_some() { Source::Bundled(id.into()) } else { Source::Uploaded(home::file(id)) };
        Component { name: name.into(), source, code: self.dir.join(id) }
    }
}

impl Supervisor<'_> {
    /// Compiles to a file that goes when it is dropped. Its worker is gone by then, so nothing can change it.
    fn compile(&mut self, component: &Component, limits: &Limits) -> Result<NamedTempFile> {
        let file = NamedTempFile::new_in(SCRATCH)?;
        let task = Task::Compile(Component { code: home::in_scratch(file.path()), ..component.clone() });
        let timeout = limits.timeout.unwrap_or(limits.compile_time).min(limits.compile_time);
        match self.run(task, &Limits { timeout: Some(timeout), ..limits.clone() })? {
            Err(error) if matches!(error.kind(), ErrorKind::Limit(_)) => Err(FailureKind::Limit.because(format!(
                "{}: hit the limit on compile time of {}",
                mrhost::printable(&component.name, 200),
                humantime::format_duration(timeout)
            ))),
            outcome => Ok(outcome.map(|_| file)?),
        }
    }

    /// Makes sure that a component's code is there; a new version of the engine has none. Code that counts
    /// fuel is made for the one job, and lives as long as the path that is returned.
    pub fn supply_code(&mut self, component: &mut Component, limits: &Limits) -> Result<Option<TempPath>> {
        if limits.fuel.is_some() {
            let path = self.compile(component, limits)?.into_temp_path();
            component.code = home::in_scratch(&path);
            return Ok(Some(path));
        } else if !component.code.exists() {
            let file = self.compile(component, limits)?;
            // After a power cut the code is whole or absent.
            file.as_file().sync_all()?;
            file.persist(&component.code).map_err(|error| error.error)?;
        }
        Ok(None)
    }

    /// Compiles an uploaded plugin, and gives its description as JSON and the size of its code.
    pub fn admit(&mut self, mut component: Component) -> Result<(String, u64)> {
        let mut limits = super::options::limits(&Default::default(), &self.quotas, self.server.keep_free)?;
        limits.timeout = limits.timeout.min(Some(limits.compile_time));
        self.supply_code(&mut component, &limits)?;
        let (code_bytes, name) = (component.code.metadata()?.len(), mrhost::printable(&component.name, 200));
        if code_bytes > self.quotas[Quota::Stored] {
            return Err(self.quotas.hit(Quota::Stored));
        }
        let Answer::Described(description) = self.run(Task::Describe(component), &limits)?? else {
            return Err(wrong_answer());
        };
        match to_json(&description) {
            json if json.len() <= MAX_DESCRIPTION_BYTES => Ok((json, code_bytes)),
            _ => Err(FailureKind::Usage.because(format!("{name}: its help and parameters have more than 256K"))),
        }
    }
}
