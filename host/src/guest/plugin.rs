//! A compiled plugin, checked and ready to be instantiated.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Component, ComponentExportIndex, InstancePre, Linker};

use super::imports::Environment;
use super::instance::{Configured, Instance};
use super::log::Log;
use super::sandbox::Sandbox;
use super::wasi;
use crate::plan::Plan;
use crate::{Argument, Description, Error, ErrorKind, Limits, Monitor, Result, printable};

const VERSION: &str = "0.1.0";

/// The phases that a plugin exports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Phases {
    pub mapper: bool,
    pub combiner: bool,
    pub reducer: bool,
}

/// Where a plugin's functions are.
pub(super) struct Exports {
    pub job: [ComponentExportIndex; 2],
    pub mapper: Option<[ComponentExportIndex; 3]>,
    pub combiner: Option<[ComponentExportIndex; 1]>,
    pub reducer: Option<[ComponentExportIndex; 1]>,
}

pub(super) struct Code {
    pub name: Arc<str>,
    pub linked: InstancePre<Sandbox>,
    pub exports: Exports,
    pub ticks: Arc<AtomicU64>,
    /// What an instance of one of its modules may take beside memories and tables.
    pub module_bytes: u64,
    /// The limits that the engine was made for.
    pub limits: Limits,
}

/// A loaded plugin. Clones share its code, and nothing else: every job gets instances of its own.
#[derive(Clone)]
pub struct Plugin {
    pub(super) code: Arc<Code>,
    description: Arc<Description>,
}

fn interface<const N: usize>(
    component: &Component,
    name: &str,
    functions: [&str; N],
) -> Result<Option<[ComponentExportIndex; N]>> {
    let Some(interface) = component.get_export_index(None, format!("mrhost:job/{name}@{VERSION}")) else {
        return Ok(None);
    };
    let find = |function| {
        let missing = || Error::usage(format!("not a plugin: its `{name}` interface lacks the function `{function}`"));
        component.get_export_index(Some(&interface), function).ok_or_else(missing)
    };
    Ok(functions.into_iter().map(find).collect::<Result<Vec<_>>>()?.try_into().ok())
}

pub(super) fn link(component: &Component, linker: &Linker<Sandbox>) -> Result<(InstancePre<Sandbox>, Exports)> {
    for (import, item) in component.component_type().imports(linker.engine()) {
        let ours = import.starts_with("mrhost:job/");
        if ours && !import.contains("@0.1.") {
            return Err(Error::usage(format!(
                "it is built for {}, and this host has version {VERSION}",
                printable(import, 100)
            )));
        } else if !ours && !wasi::allows(import) && !matches!(item.ty, ComponentItem::Type(_)) {
            return Err(Error::usage(format!("it imports {}, which no job may use", printable(import, 100))));
        }
    }
    let no_job = || Error::usage(format!("not a plugin: it does not export mrhost:job/job@{VERSION}"));
    let exports = Exports {
        job: interface(component, "job", ["describe", "configure"])?.ok_or_else(no_job)?,
        mapper: interface(component, "mapper", ["begin", "map-block", "finish"])?,
        combiner: interface(component, "combiner", ["combine"])?,
        reducer: interface(component, "reducer", ["reduce"])?,
    };
    let unlinked =
        |error| Error::usage(format!("its imports do not fit this host: {}", printable(format!("{error:#}"), 300)));
    Ok((linker.instantiate_pre(component).map_err(unlinked)?, exports))
}

/// The caller's thread may have a small stack, or belong to an async runtime that WASI would block.
fn on_guest_thread<T: Send>(limits: &Limits, call: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(limits.thread_stack_bytes()).spawn_scoped(scope, call);
        let thread = thread.map_err(|error| Error::io(ErrorKind::Internal, "cannot start a thread", error))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

impl Plugin {
    pub(super) fn new(code: Code, monitor: &Arc<Monitor>) -> Result<Self> {
        let (code, limits) = (Arc::new(code), &monitor.limits);
        let environment = Environment::without_inputs(monitor);
        let description =
            on_guest_thread(limits, || Instance::new(&code, environment, Log::new(monitor, &code.name))?.describe())?;
        Ok(Self { code, description: Arc::new(description) })
    }

    /// The name that it was loaded under.
    pub fn name(&self) -> &str {
        &self.code.name
    }

    /// Its help and its parameters.
    pub fn description(&self) -> &Description {
        &self.description
    }

    /// How it would run with these arguments, before it knows its inputs.
    pub fn plan(&self, arguments: &[Argument], monitor: &Arc<Monitor>) -> Result<Plan> {
        let configured = Configured::new(self, arguments, &Environment::without_inputs(monitor))?;
        on_guest_thread(&monitor.limits, || Ok(configured.instantiate()?.1))
    }

    /// The phases that it exports.
    pub fn phases(&self) -> Phases {
        let Exports { mapper, combiner, reducer, .. } = &self.code.exports;
        Phases { mapper: mapper.is_some(), combiner: combiner.is_some(), reducer: reducer.is_some() }
    }

    /// The interfaces that it imports.
    pub fn imports(&self) -> Vec<String> {
        let linked = &self.code.linked;
        linked.component().component_type().imports(linked.engine()).map(|(name, _)| printable(name, 100)).collect()
    }
}
