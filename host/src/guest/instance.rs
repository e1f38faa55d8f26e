//! Calling a plugin.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use mrhost_wire::{BlockRef, Groups};
use wasmtime::Store;
use wasmtime::component::{ComponentExportIndex, ComponentNamedList, Lift, Lower};

use super::bindings::{self, HostBlock, Task, lower_block, lower_groups, plans};
use super::code::Code;
use super::environment::Environment;
use super::imports::{NoPort, Port, with_port};
use super::log::Log;
use super::sandbox::Sandbox;
use crate::plan::Plan;
use crate::printable::printable_lines;
use crate::{Description, Error, ErrorKind, Limit, Limits, Result, printable};

/// The most bytes in a description or a plan.
const PLAN_BYTES: u64 = 16 << 20;

type Outcome = (Result<(), String>,);

/// A running plugin. After any error it must be dropped.
pub struct Instance {
    code: Arc<Code>,
    store: Store<Sandbox>,
    instance: wasmtime::component::Instance,
}

/// Runs `enter` under the limits. `input_bytes` is what the guest is being fed, in a phase that has input.
fn guarded<T>(
    code: &Code,
    store: &mut Store<Sandbox>,
    input_bytes: Option<usize>,
    port: &mut dyn Port,
    enter: impl FnOnce(&mut Store<Sandbox>) -> wasmtime::Result<T>,
) -> Result<T> {
    let monitor = Arc::clone(&store.data().environment.monitor);
    monitor.check()?;
    let call_bytes = if input_bytes.is_some() { monitor.limits.call } else { PLAN_BYTES.min(monitor.limits.call) };
    store.set_hostcall_fuel(call_bytes.try_into().unwrap_or(usize::MAX));
    store.data_mut().feed(input_bytes.unwrap_or(0));
    // Threads each get all the fuel that is left, and the total is settled as each call returns.
    let fuel = monitor.limits.fuel.map(|limit| limit.saturating_sub(monitor.usage.fuel.load(Relaxed)));
    fuel.into_iter().for_each(|fuel| store.set_fuel(fuel).expect("the engine meters fuel"));
    let mut outcome = with_port(port, || enter(store)).map_err(|error| store.data().explain(&error, call_bytes));
    if let (Some(limit), Some(fuel)) = (monitor.limits.fuel, fuel) {
        let burnt = fuel.saturating_sub(store.get_fuel().unwrap_or(0));
        if monitor.usage.fuel.fetch_add(burnt, Relaxed).saturating_add(burnt) > limit {
            outcome = outcome.and(Err(Limit::Fuel.hit(limit)));
        }
    }
    outcome.map_err(|error| match error.kind() {
        // These come from the host's side of an import, or from another thread.
        _ if monitor.check().is_err() => error,
        ErrorKind::Storage | ErrorKind::OutputClosed | ErrorKind::Limit(Limit::Disk) => error,
        _ => error.blame(&code.name),
    })
}

impl Instance {
    pub(super) fn new(code: &Arc<Code>, environment: Environment, log: Log) -> Result<Self> {
        let mut store =
            Sandbox::new(environment, log, &code.ticks, code.module_bytes).into_store(code.linked.engine(), &code.name);
        let instance = guarded(code, &mut store, None, &mut NoPort, |store| code.linked.instantiate(store))?;
        Ok(Self { code: Arc::clone(code), store, instance })
    }

    fn function<P, R>(&mut self, export: &ComponentExportIndex) -> Result<wasmtime::component::TypedFunc<P, R>>
    where
        P: ComponentNamedList + Lower,
        R: ComponentNamedList + Lift,
    {
        self.instance.get_typed_func(&mut self.store, export).map_err(|error| {
            Error::usage(format!(
                "not a plugin: an export has the wrong type: {}",
                printable(format!("{error:#}"), 300)
            ))
            .at(&self.code.name)
        })
    }

    fn call<P, R>(
        &mut self,
        export: &ComponentExportIndex,
        parameters: P,
        input_bytes: Option<usize>,
        port: &mut dyn Port,
    ) -> Result<R>
    where
        P: ComponentNamedList + Lower,
        R: ComponentNamedList + Lift,
    {
        let function = self.function(export)?;
        guarded(&self.code, &mut self.store, input_bytes, port, |store| function.call(store, parameters))
    }

    /// Calls a function of a phase, which may return an error.
    fn work<P>(
        &mut self,
        export: Option<ComponentExportIndex>,
        parameters: P,
        input_bytes: usize,
        port: &mut dyn Port,
    ) -> Result<()>
    where
        P: ComponentNamedList + Lower,
    {
        let export = export.expect("a stage checks that its plugins export their phases");
        let (outcome,): Outcome = self.call(&export, parameters, Some(input_bytes), port)?;
        outcome.map_err(|why| Error::new(ErrorKind::Job, printable_lines(&why, 40, "\n  ")).blame(&self.code.name))
    }

    /// Checks the type of every export, and asks for the description.
    pub(super) fn describe(&mut self) -> Result<Description> {
        let code = Arc::clone(&self.code);
        let named = |name: &'static str| move |error: Error| error.with_detail(format!("in `{name}`"));
        self.function::<(&[plans::Argument],), (Result<plans::Plan, String>,)>(&code.exports.job[1])
            .map_err(named("configure"))?;
        if let Some([begin, map, finish]) = &code.exports.mapper {
            self.function::<(Task,), Outcome>(begin).map_err(named("begin"))?;
            self.function::<(HostBlock<&[u8]>, u64), Outcome>(map).map_err(named("map-block"))?;
            self.function::<(), Outcome>(finish).map_err(named("finish"))?;
        }
        if let Some([combine]) = &code.exports.combiner {
            self.function::<(bindings::Groups<&[u8]>,), Outcome>(combine).map_err(named("combine"))?;
        }
        if let Some([reduce]) = &code.exports.reducer {
            self.function::<(u32,), Outcome>(reduce).map_err(named("reduce"))?;
        }
        self.function::<(), (plans::Description,)>(&code.exports.job[0]).map_err(named("describe"))?;
        let (description,): (plans::Description,) = self.call(&code.exports.job[0], (), None, &mut NoPort)?;
        let description = Description::from(description);
        description.check().map_err(|error| error.at(&code.name))?;
        Ok(description)
    }

    /// Gives it its arguments, and checks the plan that it answers with.
    pub(super) fn configure(&mut self, arguments: &[plans::Argument]) -> Result<Plan> {
        let configure = self.code.exports.job[1];
        let (plan,): (Result<plans::Plan, String>,) = self.call(&configure, (arguments,), None, &mut NoPort)?;
        let plan = plan.map(Plan::from).map_err(|why| Error::usage(printable_lines(&why, 20, "\n  ")));
        plan.and_then(|plan| plan.check().map(|()| plan)).map_err(|error| error.at(&self.code.name))
    }

    fn mapper(&self, function: usize) -> Option<ComponentExportIndex> {
        self.code.exports.mapper.map(|functions| functions[function])
    }

    /// Starts a map task, whose clock and randomness depend on its place in the input alone.
    pub fn begin(&mut self, file: u32, task: u64, parts: u32, port: &mut dyn Port) -> Result<()> {
        self.store.data_mut().wasi.restart((u64::from(file) << 40 ^ task) + 1);
        self.work(self.mapper(0), (Task { file, parts },), 0, port)
    }

    pub fn map(&mut self, records: &BlockRef<'_>, offset: u64, port: &mut dyn Port) -> Result<()> {
        self.work(self.mapper(1), (lower_block::<&[u8]>(records), offset), records.size(), port)
    }

    /// Ends a map task that was fed `task_bytes`, all of which it may have kept until now.
    pub fn finish(&mut self, task_bytes: usize, port: &mut dyn Port) -> Result<()> {
        self.work(self.mapper(2), (), task_bytes, port)
    }

    pub fn combine(&mut self, groups: &Groups, port: &mut dyn Port) -> Result<()> {
        let combine = self.code.exports.combiner.map(|[combine]| combine);
        self.work(combine, (lower_groups::<&[u8]>(groups),), groups.values.view().size(), port)
    }

    pub fn reduce(&mut self, part: u32, port: &mut dyn Port) -> Result<()> {
        self.store.data_mut().wasi.restart(!u64::from(part));
        self.work(self.code.exports.reducer.map(|[reduce]| reduce), (part,), 0, port)
    }

    /// The limits that it runs under.
    pub fn limits(&self) -> &Limits {
        self.store.data().limits()
    }

    /// Says that this plugin caused `error`.
    pub fn blame(&self, error: Error) -> Error {
        error.blame(&self.code.name)
    }
}
