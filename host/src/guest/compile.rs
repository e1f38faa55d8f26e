//! Compiling a plugin. wasmtime bounds neither the time nor the memory that this takes, so it
//! happens in a process that can be killed.

use std::io::{self, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use wasmtime::{Config, Engine, WasmBacktraceDetails, WasmFeatures};

use crate::{Error, ErrorKind, Limit, Limits, Monitor, Result, Size, printable};

/// The first argument of a helper executable. It must pass the rest to [`serve_compile`].
pub const COMPILE_COMMAND: &str = "compile-plugin";
/// The exit status of a helper that was given no valid component.
const INVALID: u8 = 2;
const PANICKED: i32 = 101;
const MAX_CODE_BYTES: u64 = 1 << 30;

/// Where plugins are compiled.
#[derive(Clone, Debug)]
pub enum Compiler {
    /// In a child process under the limits on compilation. The path is that of the `mrhost`
    /// binary of this same version, or of any executable that answers [`COMPILE_COMMAND`].
    Helper(PathBuf),
    /// In this process, without limits. Only for plugins that are trusted.
    InProcess,
}

/// An engine whose code is interruptible and repeatable, without the proposals that jobs do not need.
pub fn engine(metered: bool, stack_bytes: u64) -> Result<Engine> {
    let mut config = Config::new();
    let unused = WasmFeatures::THREADS | WasmFeatures::EXCEPTIONS | WasmFeatures::GC | WasmFeatures::MEMORY64;
    config
        .epoch_interruption(!cfg!(feature = "unstoppable"))
        .consume_fuel(metered)
        .concurrency_support(false)
        .gc_support(false)
        .wasm_features(unused, false)
        .cranelift_nan_canonicalization(true)
        .relaxed_simd_deterministic(true)
        .wasm_backtrace_details(WasmBacktraceDetails::Disable)
        .wasm_backtrace_max_frames(std::num::NonZero::new(128))
        .max_wasm_stack(stack_bytes as usize)
        .async_stack_size(stack_bytes as usize);
    Engine::new(&config).map_err(|error| Error::usage(format!("cannot set up WebAssembly: {error:#}")))
}

pub fn invalid(why: impl AsRef<[u8]>) -> Error {
    Error::usage(format!("not a valid plugin: {}", printable(why.as_ref().trim_ascii(), 300)))
}

impl Compiler {
    /// Native code for `engine`.
    pub(super) fn compile(&self, engine: &Engine, wasm: &[u8], monitor: &Monitor) -> Result<Vec<u8>> {
        match self {
            Self::InProcess => engine.precompile_component(wasm).map_err(|error| invalid(format!("{error:#}"))),
            Self::Helper(helper) => compile_in(helper, wasm, monitor).map_err(|error| {
                Error::io(ErrorKind::Internal, format_args!("cannot compile with {}", helper.display()), error)
            }),
        }
    }
}

fn compile_in(helper: &Path, wasm: &[u8], monitor: &Monitor) -> io::Result<Vec<u8>> {
    let limits = &monitor.limits;
    let arguments = [limits.fuel.is_some().into(), limits.compile_memory, limits.compile_time.as_secs()];
    let mut command = Command::new(helper);
    command.arg(COMPILE_COMMAND).args(arguments.map(|number| number.to_string())).env("RUST_BACKTRACE", "0");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (Some(mut stdin), Some(stdout), Some(stderr)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        unreachable!("all three are piped");
    };
    let (started, (done, finished)) = (Instant::now(), mpsc::channel());
    let outcome = std::thread::scope(|scope| {
        scope.spawn(move || {
            // A helper that fails stops reading, and its exit status says why.
            _ = stdin.write_all(wasm);
            drop(stdin);
            let (mut code, mut complaint) = (Vec::new(), Vec::new());
            // The first pipe is closed before the second is read, which ends a helper that has too much to write.
            let read = stdout.take(MAX_CODE_BYTES).read_to_end(&mut code);
            let read = read.and_then(|_| stderr.take(4096).read_to_end(&mut complaint));
            _ = done.send(read.map(|_| (code, complaint)));
        });
        loop {
            let stop = match finished.recv_timeout(Duration::from_millis(20)) {
                Ok(outcome) => break outcome,
                Err(RecvTimeoutError::Disconnected) => Error::new(ErrorKind::Internal, "lost the compiler's output"),
                Err(_) if started.elapsed() > limits.compile_time => {
                    Limit::CompileTime.hit(humantime::format_duration(limits.compile_time))
                }
                Err(_) => match monitor.check() {
                    Ok(()) => continue,
                    Err(error) => error,
                },
            };
            _ = child.kill();
            break Err(io::Error::other(stop));
        }
    });
    let (status, (code, complaint)) = (child.wait()?, outcome?);
    monitor.check().map_err(io::Error::other)?;
    Err(io::Error::other(match status.code() {
        Some(0) => return Ok(code),
        Some(status) if status == i32::from(INVALID) => invalid(complaint),
        // A failed allocation aborts, the kernel kills, and a thread that cannot start panics.
        _ if matches!(status.signal(), Some(libc::SIGABRT | libc::SIGKILL | libc::SIGSEGV))
            || code.len() as u64 == MAX_CODE_BYTES
            || status.code() == Some(PANICKED) && String::from_utf8_lossy(&complaint).contains("ThreadPool") =>
        {
            Limit::CompileMemory.hit(Size(limits.compile_memory))
        }
        _ => Error::new(
            ErrorKind::Internal,
            format!("the compiler failed ({status}): {}", printable(complaint.trim_ascii(), 300)),
        ),
    }))
}

/// The whole of a helper process: compiles standard input to standard output, under the limits in
/// the `arguments` that followed [`COMPILE_COMMAND`]. Returns its exit status.
pub fn serve_compile(arguments: impl IntoIterator<Item = String>) -> u8 {
    let compile = || -> Result<()> {
        let numbers: Vec<u64> = arguments.into_iter().filter_map(|argument| argument.parse().ok()).collect();
        let [metered, memory_bytes, seconds] = numbers[..] else {
            return Err(Error::new(ErrorKind::Internal, "wrong arguments"));
        };
        let failed = |error: io::Error| Error::new(ErrorKind::Internal, error);
        // The parent keeps the time. The limit on CPU is for a helper whose parent was killed.
        let cores = std::thread::available_parallelism().map_or(1, usize::from) as u64;
        for (resource, limit) in [
            (Resource::Data, memory_bytes),
            (Resource::Cpu, seconds.saturating_add(2).saturating_mul(cores)),
            (Resource::Core, 0),
        ] {
            let maximum = getrlimit(resource).maximum;
            setrlimit(resource, Rlimit { current: Some(limit.min(maximum.unwrap_or(u64::MAX))), maximum })
                .map_err(|error| failed(error.into()))?;
        }
        #[cfg(target_os = "linux")]
        rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))
            .map_err(|error| failed(error.into()))?;
        let mut wasm = Vec::new();
        io::stdin().read_to_end(&mut wasm).map_err(failed)?;
        let code = engine(metered == 1, Limits::default().guest_stack)?.precompile_component(&wasm);
        let mut stdout = io::stdout().lock();
        stdout
            .write_all(&code.map_err(|error| Error::usage(format!("{error:#}")))?)
            .and_then(|()| stdout.flush())
            .map_err(failed)
    };
    compile().map_or_else(
        |error| {
            eprintln!("{}", printable(error.to_string(), 500));
            if error.kind() == ErrorKind::Usage { INVALID } else { 1 }
        },
        |()| 0,
    )
}
