//! `mrhost serve`, from its flags to its exit.

use std::io::Write;
use std::net::{SocketAddr, TcpListener};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use clap::{Args, ValueHint, value_parser};
use mrhost::{Limits, Size};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::code::Code;
use super::live::Live;
use super::memory::Memory;
use super::metrics::{self, Metrics};
use super::quotas::Quotas;
use super::scheduler::Scheduler;
use super::store::Database;
use super::supervisor::{Supervisor, wrong_answer};
use super::{Result, Server, home, http, routes};
use crate::api::FailureKind;
use crate::worker::channel::{Answer, Protections, Task};

#[derive(Args)]
#[command(
    after_help = "Prints its URL once it is ready, and logs JSON to standard error. `mrhost tenant add` lets someone in."
)]
pub struct ServeFlags {
    /// The directory for all of its state, which is made if need be
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub data: PathBuf,
    /// Where it listens for plain HTTP; port 0 takes any free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7400")]
    listen: String,
    /// Where it serves /metrics, which needs no token and names every tenant [default: nowhere]
    #[arg(long, value_name = "ADDR")]
    metrics: Option<String>,
    /// The most jobs that run at once [default: four for each core and at least 8, and more where a tenant would
    /// otherwise wait for the long jobs of others]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(2..=4096))]
    slots: Option<u16>,
    /// The memory of all jobs together [default: three quarters of the machine's or the container's]
    #[arg(long, value_name = "SIZE", value_parser = memory)]
    memory: Option<u64>,
    /// The most threads of one job [default: one for each core]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// How long running jobs get to end when it is told to stop; the rest run again after the next start
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = humantime::parse_duration)]
    grace: Duration,
    /// What uploads, spills and results leave free on the disk, or 1% of it if that is less
    #[arg(long, value_name = "SIZE", default_value = "1G")]
    keep_free: Size,
}

fn memory(text: &str) -> Result<u64, String> {
    const LEAST: Size = Size(32 << 20);
    let size: Size = text.parse()?;
    if size < LEAST { Err(format!("expected at least {LEAST}")) } else { Ok(size.0) }
}

fn bind(address: &str) -> Result<(TcpListener, SocketAddr)> {
    let bound = TcpListener::bind(address).and_then(|listener| {
        listener.set_nonblocking(true)?;
        listener.local_addr().map(|address| (listener, address))
    });
    bound.map_err(|error| FailureKind::Usage.because(format!("cannot listen on {address}: {error}")))
}

fn open(flags: &ServeFlags) -> Result<(Arc<Server>, std::fs::File)> {
    let cache_dir = mrhost::cache_dir().map(std::path::absolute).transpose()?;
    home::enter(&flags.data, true)?;
    let db = Database::open(home::DATABASE.as_ref())?;
    let lock = home::lock()?;
    home::sweep(home::SCRATCH, |_| Ok(false))?;
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    let server = Arc::new(Server {
        db,
        code: Code::prepare(cache_dir)?,
        scheduler: match flags.slots {
            Some(slots) => Scheduler::fixed(slots.into()),
            None => Scheduler::elastic((4 * cores).max(8)),
        },
        memory: Memory::new(flags.memory.unwrap_or_else(|| mrhost::machine_memory() / 4 * 3)),
        lives: Default::default(),
        accounts: Default::default(),
        metrics: Metrics::new(),
        threads: flags.threads.map_or(cores.min(1024), usize::from),
        keep_free: flags.keep_free.0,
        stopping: CancellationToken::new(),
        aborting: CancellationToken::new(),
    });
    server.recover()?;
    Ok((server, lock))
}

/// Logs what a worker on this machine is really denied.
fn announce_confinement(server: &Server) -> Result<()> {
    let code = server.code.dir.join(mrhost::BUNDLED[0].0);
    let (live, task) = (Live::default(), Task::Probe { private: Path::new(home::DATABASE).into(), code });
    let Answer::Probed(found) =
        Supervisor::new(server, &live, Quotas::default(), 60.0).run(task, &Limits::default())??
    else {
        return Err(wrong_answer());
    };
    let Protections { landlock, seccomp, other_files_hidden, code_read_only, no_sockets, no_processes, no_signals } =
        found;
    tracing::info!(
        landlock,
        seccomp,
        resource_limits = true,
        other_files_hidden,
        code_read_only,
        no_sockets,
        no_processes,
        no_signals,
        "confinement"
    );
    if !(other_files_hidden && code_read_only && no_sockets && no_processes && no_signals) {
        tracing::warn!(
            "this kernel cannot confine workers fully, so only WebAssembly's sandbox stands between tenants"
        );
    }
    Ok(())
}

/// Serves until a signal. Clients are answered while the running jobs end, and a second signal cuts that short.
async fn listen(
    server: Arc<Server>,
    api: (TcpListener, SocketAddr),
    metrics: Option<TcpListener>,
    grace: Duration,
) -> Result<()> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let mut signalled = async || tokio::select! { _ = interrupt.recv() => (), _ = terminate.recv() => () };
    let closed = CancellationToken::new();
    let spawn = |listener, router| -> Result<_> {
        Ok(tokio::spawn(http::serve(tokio::net::TcpListener::from_std(listener)?, router, closed.clone())))
    };
    metrics.map(|listener| spawn(listener, metrics::router(Arc::clone(&server)))).transpose()?;
    let serving = spawn(api.0, routes::router(Arc::clone(&server)))?;
    _ = writeln!(std::io::stdout(), "http://{}", api.1);
    signalled().await;
    tracing::info!(running = server.scheduler.running(), "stopping");
    server.stopping.cancel();
    server.scheduler.close();
    let idle = async || {
        while server.scheduler.running() > 0 {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::select! { _ = tokio::time::timeout(grace, idle()) => (), () = signalled() => () }
    server.aborting.cancel();
    idle().await;
    closed.cancel();
    _ = serving.await;
    Ok(())
}

pub fn serve(flags: &ServeFlags) -> Result<()> {
    tracing_subscriber::fmt()
        .json()
        .flatten_event(true)
        .with_target(false)
        .log_internal_errors(false)
        .with_writer(std::io::stderr)
        .init();
    let most = getrlimit(Resource::Nofile).maximum;
    _ = setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most });
    let (api, metrics) = (bind(&flags.listen)?, flags.metrics.as_deref().map(bind).transpose()?);
    let (server, _lock) = open(flags).map_err(|failure| super::about(&flags.data, failure))?;
    announce_confinement(&server)?;
    let spawn = |name: &str, work: fn(&Server)| {
        let server = Arc::clone(&server);
        std::thread::Builder::new().name(name.into()).spawn(move || work(&server))
    };
    spawn("mrhost-janitor", Server::keep_tidy)?;
    spawn("mrhost-slot", |server| server.scheduler.serve())?;
    let (metrics, metrics_address) = metrics.map(|(listener, address)| (listener, address.to_string())).unzip();
    let (version, slots, memory_bytes) = (env!("CARGO_PKG_VERSION"), server.scheduler.slots, server.memory.total_bytes);
    tracing::info!(version, address = %api.1, metrics = metrics_address, slots, threads = server.threads, memory_bytes, "listening");
    if !api.1.ip().is_loopback() {
        tracing::warn!("tokens and data cross the network unencrypted unless a proxy adds TLS");
    }
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
    runtime.block_on(listen(server, api, metrics, flags.grace))?;
    runtime.shutdown_timeout(Duration::from_secs(3));
    tracing::info!("stopped");
    Ok(())
}
