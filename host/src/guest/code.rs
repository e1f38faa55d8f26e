//! A compiled component, with its imports checked and its exports found.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Component, ComponentExportIndex, InstancePre, Linker};

use super::sandbox::Sandbox;
use super::wasi;
use crate::{Error, Limits, Result, printable};

const VERSION: &str = "0.1.0";

/// Where a plugin's functions are.
pub struct Exports {
    pub job: [ComponentExportIndex; 2],
    pub mapper: Option<[ComponentExportIndex; 3]>,
    pub combiner: Option<[ComponentExportIndex; 1]>,
    pub reducer: Option<[ComponentExportIndex; 1]>,
}

pub struct Code {
    pub name: Arc<str>,
    pub linked: InstancePre<Sandbox>,
    pub exports: Exports,
    pub ticks: Arc<AtomicU64>,
    /// What an instance of one of its modules may take beside memories and tables.
    pub module_bytes: u64,
    /// The limits that the engine was made for.
    pub limits: Limits,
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

pub fn link(component: &Component, linker: &Linker<Sandbox>) -> Result<(InstancePre<Sandbox>, Exports)> {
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
