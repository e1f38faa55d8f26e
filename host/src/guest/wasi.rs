//! The WASI that guests get: a log, a virtual clock and seeded randomness, and no authority at all.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use wasmtime::StoreContextMut;
use wasmtime::component::{Linker, ResourceTable};
use wasmtime_wasi::p2::{Pollable, subscribe};
use wasmtime_wasi::{HostMonotonicClock, HostWallClock, WasiCtx, WasiCtxView, WasiView};

use super::log::Log;

/// The packages that a plugin may import. Language runtimes import files and sockets whether they
/// use them or not; there is no directory to open, and every address is denied.
const ALLOWED: [&str; 6] =
    ["wasi:io/", "wasi:cli/", "wasi:clocks/", "wasi:random/", "wasi:filesystem/", "wasi:sockets/"];

pub fn allows(import: &str) -> bool {
    ALLOWED.iter().any(|package| import.starts_with(package)) && import.contains("@0.2.")
}

/// Nanoseconds since 1970 began. It moves a microsecond each time it is read, and jumps when a guest sleeps.
#[derive(Clone, Default)]
struct Clock(Arc<AtomicU64>);

const CLOCK_STEP_NANOS: u64 = 1000;

impl Clock {
    fn advance(&self, nanos: u64) -> u64 {
        let now = self.0.load(Relaxed).saturating_add(nanos);
        self.0.store(now, Relaxed);
        now
    }
}

impl HostMonotonicClock for Clock {
    fn resolution(&self) -> u64 {
        CLOCK_STEP_NANOS
    }

    fn now(&self) -> u64 {
        self.advance(CLOCK_STEP_NANOS)
    }
}

impl HostWallClock for Clock {
    fn resolution(&self) -> Duration {
        Duration::from_nanos(CLOCK_STEP_NANOS)
    }

    fn now(&self) -> Duration {
        Duration::from_nanos(self.advance(CLOCK_STEP_NANOS))
    }
}

/// A timer that is ready at once: waiting for it moves the clock to its end.
struct Timer {
    clock: Clock,
    end: u64,
}

#[wasmtime_wasi::async_trait]
impl Pollable for Timer {
    async fn ready(&mut self) {
        self.clock.0.fetch_max(self.end, Relaxed);
    }
}

pub struct Wasi {
    context: WasiCtx,
    table: ResourceTable,
    clock: Clock,
    log: Log,
}

impl Wasi {
    pub fn new(log: Log, max_handles: usize) -> Self {
        let (mut table, clock) = (ResourceTable::new(), Clock::default());
        table.set_max_capacity(max_handles);
        Self { context: context(&log, &clock, 0), table, clock, log }
    }

    pub fn view(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.context, table: &mut self.table }
    }

    /// Makes what a task sees independent of the tasks before it.
    pub fn restart(&mut self, seed: u64) {
        self.clock.0.store(0, Relaxed);
        self.context = context(&self.log, &self.clock, seed);
    }
}

fn context(log: &Log, clock: &Clock, seed: u64) -> WasiCtx {
    WasiCtx::builder()
        .stdout(log.clone())
        .stderr(log.clone())
        .wall_clock(clock.clone())
        .monotonic_clock(clock.clone())
        .secure_random(Xoshiro256PlusPlus::seed_from_u64(seed))
        .insecure_random(Xoshiro256PlusPlus::seed_from_u64(!seed))
        .insecure_random_seed(0)
        .max_random_size(1 << 20)
        .allow_tcp(false)
        .allow_udp(false)
        .allow_ip_name_lookup(false)
        .build()
}

pub fn add_to_linker<T: WasiView + AsMut<Wasi> + 'static>(linker: &mut Linker<T>) -> wasmtime::Result<()> {
    wasmtime_wasi::p2::add_to_linker_sync(linker)?;
    // wasmtime's own timers would park the thread in real time, whatever the clock says.
    let mut clock = linker.allow_shadowing(true).instance("wasi:clocks/monotonic-clock@0.2.12")?;
    for (name, is_relative) in [("subscribe-duration", true), ("subscribe-instant", false)] {
        clock.func_wrap(name, move |mut store: StoreContextMut<'_, T>, (nanos,): (u64,)| {
            let Wasi { table, clock, .. } = store.data_mut().as_mut();
            let end = nanos.saturating_add(if is_relative { clock.advance(0) } else { 0 });
            let timer = table.push(Timer { clock: clock.clone(), end })?;
            Ok((subscribe(table, timer)?,))
        })?;
    }
    linker.allow_shadowing(false);
    Ok(())
}
