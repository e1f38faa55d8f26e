//! Write mrhost jobs in Rust.
//!
//! ```
//! use mrhost_sdk::prelude::*;
//!
//! struct WordCount;
//!
//! impl Job for WordCount {
//!     type Key = str;
//!     type Value = i64;
//!     type Combine = Sum;
//!
//!     fn map(&mut self, line: Line, out: &mut Emit<Self>) -> Result<()> {
//!         line.words().try_for_each(|word| out.emit(word, 1))
//!     }
//! }
//!
//! export!(WordCount);
//! ```
//!
//! `mrhost build` makes its component: a `cdylib` for `wasm32-wasip2`, with
//! `-C target-feature=+simd128`. The `testing` module runs it under `cargo test`.

mod bindings;
mod combine;
mod data;
mod date;
mod driver;
mod emit;
mod export;
mod host;
mod job;
mod loan;
mod pairs;
mod param;
mod plan;
mod put;
mod record;
mod stash;
#[cfg(not(target_family = "wasm"))]
pub mod testing;
mod text;
mod values;

pub use combine::{Combine, Count, Custom, Distinct, Max, Mean, Min, Sum};
pub use data::{Data, Field, Items, List, Packed};
pub use date::{Date, Month};
pub use emit::{Emit, Rows};
pub use host::{InputFile, count, input, inputs};
pub use job::{Combiner, Job, Reducer, Task};
pub use mrhost_wire::{Bytes, Decimal, NumberError};
pub use param::Param;
pub use plan::{Column, Fold, Plan};
pub use put::{Fields, Put};
pub use record::{Line, Row};
pub use stash::Stash;
pub use text::{Separator, Text};
pub use values::Values;

/// Any error. Returned for a record it makes that a bad record; anywhere else it fails the job.
pub type Error = Box<dyn std::error::Error>;

/// The result of a job's methods.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A job's key, as a combiner or reducer reads it.
pub type Key<'a, J> = <<J as Job>::Key as Data>::Ref<'a>;

/// Returns an error with a formatted message.
#[macro_export]
macro_rules! bail {
    ($($message:tt)+) => {
        return Err(format!($($message)+).into())
    };
}

/// All that a job usually needs.
pub mod prelude {
    pub use crate::{
        Bytes, Column, Combiner, Count, Custom, Decimal, Distinct, Emit, Fold, Job, Key, Line, List, Max, Mean, Min,
        Packed, Param, Plan, Reducer, Result, Row, Rows, Stash, Sum, Task, Text, Values, bail, export,
    };
}

#[doc(hidden)]
pub mod __private {
    pub use crate::bindings::{combiner, described, mapper, reducer};
    pub use crate::driver::Reduce;
    pub use crate::export::{Component, Exported, NoReducer, Probe};
}
