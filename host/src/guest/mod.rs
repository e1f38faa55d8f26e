//! Running plugins. This is the only module that knows wasmtime.

mod bindings;
mod cache;
mod code;
mod compile;
mod environment;
mod imports;
mod instance;
mod log;
mod metadata;
mod plugin;
mod runtime;
mod sandbox;
pub mod stall;
mod validate;
mod wasi;

pub use cache::{can_cache_in, is_private};
pub use compile::{COMPILE_COMMAND, Compiler, serve_compile};
pub use environment::{Environment, InputFile};
pub use imports::Port;
pub use instance::Instance;
pub use log::Log;
pub use plugin::{Configured, Phases, Plugin};
pub use runtime::{Runtime, RuntimeOptions, cache_dir};
#[cfg(feature = "fuzzing")]
pub use validate::column;
pub use validate::expect_fields;
