//! The engine, and the loading of plugins into it.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Once};
use std::time::Duration;

use wasmtime::Engine;
use wasmtime::component::{Component, Linker};

use super::cache::{self, Cache, Unusable};
use super::code::{Code, link};
use super::compile::{self, Compiler};
use super::plugin::Plugin;
use super::sandbox::Sandbox;
use super::{imports, metadata, wasi};
use crate::{Error, ErrorKind, Limits, Monitor, Result, Size, printable};

/// How often running guests look at the clock.
const TICK: Duration = Duration::from_millis(10);
/// The start of a component. A core module has another version after the same magic number.
const COMPONENT_MAGIC: &[u8] = b"\0asm\x0d\0\x01\0";

/// How a [`Runtime`] gets native code.
#[derive(Clone, Debug)]
pub struct RuntimeOptions {
    /// Where plugins are compiled.
    pub compiler: Compiler,
    /// Where compiled plugins are kept, if anywhere.
    pub cache_dir: Option<PathBuf>,
}

/// `MRHOST_CACHE_DIR`, or else mrhost's place in the user's cache directory.
pub fn cache_dir() -> Option<PathBuf> {
    let chosen = std::env::var_os("MRHOST_CACHE_DIR").filter(|dir| !dir.is_empty()).map(PathBuf::from);
    chosen.or_else(|| Some(dirs::cache_dir()?.join("mrhost")))
}

impl RuntimeOptions {
    /// Compiles with `compiler`, and caches in [`cache_dir`].
    pub fn new(compiler: Compiler) -> Self {
        Self { compiler, cache_dir: cache_dir() }
    }
}

/// Loads plugins. One serves any number of jobs, on any threads, whose limits agree on the size of
/// the guests' stack and on whether there is fuel.
pub struct Runtime {
    linker: Linker<Sandbox>,
    ticks: Arc<AtomicU64>,
    limits: Limits,
    options: RuntimeOptions,
    warn_of_cache: Once,
}

impl Runtime {
    /// The most bytes in a plugin.
    pub const MAX_PLUGIN_BYTES: usize = 256 << 20;

    /// A runtime for jobs under limits like these.
    pub fn new(options: RuntimeOptions, limits: &Limits) -> Result<Self> {
        if !(16 << 10..=1 << 30).contains(&limits.guest_stack) {
            return Err(Error::usage("--guest-stack must be from 16K to 1G"));
        }
        let engine = compile::engine(limits.fuel.is_some(), limits.guest_stack)?;
        let mut linker = Linker::new(&engine);
        let linked = wasi::add_to_linker(&mut linker).and_then(|()| imports::add_to_linker(&mut linker));
        linked.map_err(|error| Error::new(ErrorKind::Internal, format!("{error:#}")))?;
        let (weak, ticks) = (engine.weak(), Arc::new(AtomicU64::new(0)));
        let counted = Arc::clone(&ticks);
        // A thread of its own, since every worker may be inside a guest.
        let ticker = std::thread::Builder::new().name("mrhost-ticker".into()).spawn(move || {
            while weak.upgrade().inspect(Engine::increment_epoch).is_some() {
                counted.fetch_add(1, Relaxed);
                std::thread::sleep(TICK);
            }
        });
        ticker.map_err(|error| Error::io(ErrorKind::Internal, "cannot start a thread", error))?;
        Ok(Self { linker, ticks, limits: limits.clone(), options, warn_of_cache: Once::new() })
    }

    /// Compiles a component, or finds it compiled, checks its imports and exports, and asks it to
    /// describe itself. Errors call it `name`.
    pub fn load(&self, name: &str, wasm: &[u8], monitor: &Arc<Monitor>) -> Result<Plugin> {
        self.plugin(name, wasm, || self.component(wasm, monitor), monitor)
    }

    /// The native code of a component, for [`load_compiled`](Self::load_compiled). None of it runs.
    pub fn compile(&self, wasm: &[u8], monitor: &Monitor) -> Result<Vec<u8>> {
        self.component(wasm, monitor)?.serialize().map_err(unloadable)
    }

    /// A name that two runtimes share only if each can load what the other has compiled.
    pub fn code_version(&self) -> String {
        cache::entry_name(self.linker.engine(), &[])[..32].into()
    }

    /// Like [`load`](Self::load), for a caller that keeps compiled code itself.
    ///
    /// # Safety
    ///
    /// The file at `code` is run as native code. It must hold what [`compile`](Self::compile) gave for
    /// `wasm` in a runtime of this [`code_version`](Self::code_version), and not change while the plugin lives.
    #[allow(unsafe_code)]
    pub unsafe fn load_compiled(&self, name: &str, wasm: &[u8], code: &Path, monitor: &Arc<Monitor>) -> Result<Plugin> {
        // SAFETY: the caller's promise.
        self.plugin(name, wasm, || unsafe { map_code(self.linker.engine(), code) }.map_err(unloadable), monitor)
    }

    fn plugin(
        &self,
        name: &str,
        wasm: &[u8],
        component: impl FnOnce() -> Result<Component>,
        monitor: &Arc<Monitor>,
    ) -> Result<Plugin> {
        let name = printable(name, 200);
        let code = || -> Result<Code> {
            monitor.limits.check_runtime(&self.limits)?;
            let (linked, exports) = link(&component()?, &self.linker)?;
            let module_bytes =
                metadata::heaviest_module_bytes(wasm).map_err(|error| compile::invalid(error.message()))?;
            let (ticks, limits) = (Arc::clone(&self.ticks), self.limits.clone());
            Ok(Code { name: name.as_str().into(), linked, exports, ticks, module_bytes, limits })
        };
        Plugin::new(code().map_err(|error| error.at(&name))?, monitor)
    }

    fn component(&self, wasm: &[u8], monitor: &Monitor) -> Result<Component> {
        if wasm.len() > Self::MAX_PLUGIN_BYTES {
            return Err(Error::usage(format!(
                "not a plugin: it is larger than {}",
                Size(Self::MAX_PLUGIN_BYTES as u64)
            )));
        } else if !wasm.starts_with(COMPONENT_MAGIC) {
            return Err(Error::usage(if wasm.starts_with(b"\0asm\x01") {
                "not a plugin: it is a core WebAssembly module; build a component, for the target wasm32-wasip2"
            } else {
                "not a plugin: it is not WebAssembly"
            }));
        }
        let engine = self.linker.engine();
        let cache = self.options.cache_dir.as_ref().and_then(|dir| match Cache::open(dir) {
            Err(Unusable::Shared) => {
                let warning =
                    format!("not caching compiled code in {}, since other users can write there", dir.display());
                self.warn_of_cache.call_once(|| monitor.warn(warning));
                None
            }
            opened => Some((opened.ok()?, cache::entry_name(engine, wasm))),
        });
        #[allow(unsafe_code)]
        // SAFETY: the code comes from this wasmtime's compiler: directly, from the helper that the
        // caller vouches for, or from a cache entry that only this user could write and whose
        // checksum holds. wasmtime checks that it was made for an engine like this one.
        let load = |code: &[u8]| unsafe { Component::deserialize(engine, code) };
        #[allow(unsafe_code)]
        // SAFETY: as above. The path names the handle that was checked, and an entry is only ever replaced.
        let load_entry = |entry: File| unsafe { map_code(engine, format!("/dev/fd/{}", entry.as_raw_fd()).as_ref()) };
        if let Some(Ok(component)) = cache.as_ref().and_then(|(cache, name)| cache.entry(name)).map(load_entry) {
            return Ok(component);
        }
        let code = self.options.compiler.compile(engine, wasm, monitor)?;
        let component = load(&code).map_err(unloadable)?;
        if let Some((cache, name)) = cache {
            _ = cache.write(&name, &code, monitor.limits.keep_free);
        }
        Ok(component)
    }
}

fn unloadable(error: wasmtime::Error) -> Error {
    Error::new(ErrorKind::Internal, format!("cannot load compiled code: {error:#}"))
}

/// Mapping spares three copies of an interpreter's 35 MB. It fails where the disk is mounted noexec.
///
/// # Safety
///
/// The file must hold code from this wasmtime's compiler, and never change.
#[allow(unsafe_code)]
unsafe fn map_code(engine: &Engine, path: &Path) -> wasmtime::Result<Component> {
    // SAFETY: the caller's promise.
    unsafe {
        Component::deserialize_file(engine, path).or_else(|_| Component::deserialize(engine, std::fs::read(path)?))
    }
}
