//! A loaded plugin, and the same with its arguments.

use std::sync::Arc;

use super::bindings::plans;
use super::code::{Code, Exports};
use super::environment::Environment;
use super::instance::Instance;
use super::log::Log;
use crate::plan::Plan;
use crate::{Argument, Description, Error, ErrorKind, Limits, Monitor, Result, printable};

/// The phases that a plugin exports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Phases {
    pub mapper: bool,
    pub combiner: bool,
    pub reducer: bool,
}

/// A loaded plugin. Clones share its code, and nothing else: every job gets instances of its own.
#[derive(Clone)]
pub struct Plugin {
    code: Arc<Code>,
    description: Arc<Description>,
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

/// A plugin with its arguments, from which instances are made.
#[derive(Clone)]
pub struct Configured {
    pub plugin: Plugin,
    arguments: Vec<plans::Argument>,
    environment: Environment,
}

impl Configured {
    /// Checks the arguments that the plugin has parameters for.
    pub fn new(plugin: &Plugin, arguments: &[Argument], environment: &Environment) -> Result<Self> {
        environment.monitor.limits.check_runtime(&plugin.code.limits).map_err(|error| error.at(plugin.name()))?;
        let arguments = plugin.description().resolve(arguments).map_err(|error| error.at(plugin.name()))?;
        let arguments = arguments.into_iter().map(|Argument { name, value }| plans::Argument { name, value }).collect();
        Ok(Self { plugin: plugin.clone(), arguments, environment: environment.clone() })
    }

    /// A fresh instance, and the plan that it answers with.
    pub fn instantiate(&self) -> Result<(Instance, Plan)> {
        self.start(self.environment.clone(), Log::new(&self.environment.monitor, &self.plugin.code.name))
    }

    /// The `spare` instance if there is one, and otherwise a fresh one.
    pub fn reuse_or_instantiate(&self, spare: Option<Instance>) -> Result<Instance> {
        spare.map_or_else(|| Ok(self.instantiate()?.0), Ok)
    }

    /// An instance whose log and counters go nowhere, to do again what another has done.
    pub fn instantiate_muted(&self) -> Result<Instance> {
        Ok(self.start(Environment { counters: Arc::default(), ..self.environment.clone() }, Log::muted())?.0)
    }

    fn start(&self, environment: Environment, log: Log) -> Result<(Instance, Plan)> {
        let mut instance = Instance::new(&self.plugin.code, environment, log)?;
        let plan = instance.configure(&self.arguments)?;
        Ok((instance, plan))
    }
}
