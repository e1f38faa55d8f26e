//! One instance's store, and the limits that wasmtime leaves to its embedder.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use wasmtime::component::ResourceTableError;
use wasmtime::{Engine, FrameInfo, ResourceLimiter, Store, Trap, UpdateDeadline, WasmBacktrace};
use wasmtime_wasi::{I32Exit, WasiCtxView, WasiView};

use super::environment::Environment;
use super::log::Log;
use super::stall;
use super::wasi::Wasi;
use crate::{Error, ErrorKind, Limit, Limits, Result, Size, printable};

/// What a guest may emit without consuming input, unless `--max-output` says otherwise.
const DEFAULT_EMIT_BYTES: u64 = 4 << 30;
/// How many times its input a guest may emit beyond that.
const EMIT_GROWTH: u64 = 64;
/// What an emit counts as at least, so that empty ones run out too.
const MIN_EMIT_BYTES: usize = 1024;
const MAX_MODULES: u64 = 256;
const MAX_TABLES: usize = 32;
/// Each reserves over 4 GiB of address space.
const MAX_MEMORIES: usize = 8;

pub struct Sandbox {
    pub environment: Environment,
    pub wasi: Wasi,
    ticks: Arc<AtomicU64>,
    checked_at_tick: Cell<u64>,
    /// The bytes that it may still emit before it consumes input.
    may_emit: u64,
    memory_bytes: u64,
    /// How many modules it may instantiate.
    modules: usize,
}

fn function_name(frame: &FrameInfo) -> String {
    match frame.func_name() {
        Some(name) => printable(format!("{:#}", rustc_demangle::demangle(name)), 160),
        None => format!("function {}", frame.func_index()),
    }
}

impl Sandbox {
    /// `module_bytes` is what each module that it instantiates may take beside memories and tables.
    pub fn new(environment: Environment, log: Log, ticks: &Arc<AtomicU64>, module_bytes: u64) -> Self {
        let limits = &environment.monitor.limits;
        Self {
            wasi: Wasi::new(log, limits.guest_handles as usize),
            ticks: Arc::clone(ticks),
            checked_at_tick: Cell::new(0),
            may_emit: 0,
            memory_bytes: 0,
            modules: (limits.guest_memory / module_bytes.max(1)).min(MAX_MODULES) as usize,
            environment,
        }
    }

    /// A store that holds the plugin called `name` to the limits.
    pub fn into_store(self, engine: &Engine, name: &Arc<str>) -> Store<Self> {
        let handles = self.limits().guest_handles as usize;
        let mut store = Store::new(engine, self);
        store.limiter(|sandbox| sandbox);
        store.set_max_component_handles(handles);
        store.set_epoch_deadline(1);
        let name = Arc::clone(name);
        store.epoch_deadline_callback(move |store| {
            if let Some(profile) = store.data().environment.monitor.profile.get() {
                profile.add(&name, WasmBacktrace::capture(&store).frames().iter().rev().map(function_name));
            }
            store.data().check_time()?;
            Ok(UpdateDeadline::Continue(1))
        });
        // Code without loops has no epoch checks, however many costly host calls it makes.
        store.call_hook(|mut store, hook| match hook {
            wasmtime::CallHook::CallingHost => Ok(store.data().check_time()?),
            // A tick that came while the host worked would be sampled as the guest's.
            _ if hook.exiting_host() && store.data().environment.monitor.profile.get().is_some() => {
                store.set_epoch_deadline(1);
                Ok(())
            }
            _ => Ok(()),
        });
        store
    }

    pub fn limits(&self) -> &Limits {
        &self.environment.monitor.limits
    }

    /// Fails if the run has stopped or the guest is stuck. It looks once a tick, so it is cheap to call.
    pub fn check_time(&self) -> Result<()> {
        let tick = self.ticks.load(Relaxed);
        if self.checked_at_tick.replace(tick) == tick {
            return Ok(());
        }
        let (monitor, stalled) = (&self.environment.monitor, stall::elapsed());
        monitor.check()?;
        monitor.usage.stall_millis.fetch_max(stalled.as_millis() as u64, Relaxed);
        if stalled > monitor.limits.stall {
            Err(Limit::Stall.hit(humantime::format_duration(monitor.limits.stall)))
        } else {
            Ok(())
        }
    }

    /// Notes that the guest is consuming this many bytes of input.
    pub fn feed(&mut self, bytes: usize) {
        stall::reset();
        // Small outputs may need larger pairs, so the flag never lowers this below a floor.
        let allowed = self.limits().output.map_or(DEFAULT_EMIT_BYTES, |output| output.max(64 << 20));
        self.may_emit = allowed.saturating_add(EMIT_GROWTH * bytes as u64);
    }

    pub fn charge_emitted(&mut self, bytes: usize) -> Result<()> {
        let (usage, limits) = (&self.environment.monitor.usage, self.limits());
        if bytes as u64 > usage.call.load(Relaxed) {
            usage.call.fetch_max(bytes as u64, Relaxed);
        }
        if bytes as u64 > limits.call {
            return Err(Limit::Call.hit(Size(limits.call)));
        }
        let exceeded = || {
            Limit::Output.hit(Size(limits.output.unwrap_or(DEFAULT_EMIT_BYTES))).at("emitting without consuming input")
        };
        self.may_emit = self.may_emit.checked_sub(bytes.max(MIN_EMIT_BYTES) as u64).ok_or_else(exceeded)?;
        Ok(())
    }

    /// Adds to one total for all memories and tables. Nothing is ever refunded: wasmtime reports
    /// failures that were never charged.
    fn grow(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
        unit_bytes: u64,
    ) -> wasmtime::Result<bool> {
        if maximum.is_some_and(|maximum| desired > maximum) {
            return Ok(false);
        }
        let (monitor, more) = (&self.environment.monitor, ((desired - current) as u64).saturating_mul(unit_bytes));
        if self.memory_bytes.saturating_add(more) > monitor.limits.guest_memory {
            return Err(Limit::GuestMemory.hit(Size(monitor.limits.guest_memory)).into());
        }
        self.memory_bytes += more;
        monitor.usage.guest_memory.fetch_max(self.memory_bytes, Relaxed);
        let total = monitor.usage.live_guest_memory.fetch_add(more, Relaxed) + more;
        if let Some(limit) = monitor.limits.total_guest_memory_passed_by(total) {
            // No one task is at fault, so none waits for the tasks before it.
            return Err(monitor.halt(Limit::TotalGuestMemory.hit(Size(limit))).into());
        }
        Ok(true)
    }

    /// Sorts out what went wrong in a call. wasmtime tells some of its limits apart by text alone.
    pub fn explain(&self, error: &wasmtime::Error, call_bytes: u64) -> Error {
        if let Some(ours) = error.downcast_ref::<Error>() {
            return ours.clone();
        }
        let (limits, cause) = (self.limits(), error.root_cause().to_string());
        let failure = match error.downcast_ref::<Trap>() {
            Some(Trap::StackOverflow) => return Limit::GuestStack.hit(Size(limits.guest_stack)),
            Some(Trap::OutOfFuel) => return Limit::Fuel.hit(limits.fuel.unwrap_or(0)),
            Some(Trap::UnreachableCodeReached) => "panicked".into(),
            Some(trap) => format!("crashed: {trap}"),
            None if cause.contains("fuel allocated for hostcalls") && call_bytes < limits.call => {
                let message = format!("hit the fixed limit on a description or a plan of {}", Size(call_bytes));
                return Error::new(ErrorKind::Limit(Limit::Call), message);
            }
            None if cause.contains("fuel allocated for hostcalls") => return Limit::Call.hit(Size(call_bytes)),
            None if matches!(error.downcast_ref(), Some(ResourceTableError::Full))
                || cause.contains("store handle limit exceeded") =>
            {
                return Limit::GuestHandles.hit(limits.guest_handles);
            }
            None if cause.contains("instance count too high") && self.modules < MAX_MODULES as usize => {
                return Limit::GuestMemory.hit(Size(limits.guest_memory));
            }
            None if cause.contains("count too high") => {
                let counts = format!("{MAX_MEMORIES} memories, {MAX_TABLES} tables and {MAX_MODULES} modules");
                let message = format!("hit a fixed limit on guest memory: a plugin may have {counts}");
                return Error::new(ErrorKind::Limit(Limit::GuestMemory), message);
            }
            None => match error.downcast_ref::<I32Exit>() {
                Some(I32Exit(status)) => format!("exited with status {status} in the middle of its work"),
                None => return Error::protocol(printable(cause, 300)),
            },
        };
        let frames = error.downcast_ref::<WasmBacktrace>().map_or(&[][..], WasmBacktrace::frames);
        let names = frames.iter().filter(|frame| frame.func_name().is_some()).map(function_name);
        let own = names
            .filter(|name| !["core::", "std::", "__rustc", "abort"].iter().any(|runtime| name.starts_with(runtime)));
        own.take(4).fold(Error::new(ErrorKind::Trap, failure), |error, name| error.with_detail(format!("in {name}")))
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.environment.monitor.usage.live_guest_memory.fetch_sub(self.memory_bytes, Relaxed);
    }
}

impl AsMut<Wasi> for Sandbox {
    fn as_mut(&mut self) -> &mut Wasi {
        &mut self.wasi
    }
}

impl WasiView for Sandbox {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        self.wasi.view()
    }
}

impl ResourceLimiter for Sandbox {
    fn memory_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> wasmtime::Result<bool> {
        self.grow(current, desired, maximum, 1)
    }

    fn table_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> wasmtime::Result<bool> {
        self.grow(current, desired, maximum, 8)
    }

    fn instances(&self) -> usize {
        self.modules
    }

    fn tables(&self) -> usize {
        MAX_TABLES
    }

    fn memories(&self) -> usize {
        MAX_MEMORIES
    }
}
