//! Turns a job into a component.

use std::cell::RefCell;
use std::marker::PhantomData;

use crate::bindings::plans::{Argument, Description, Plan};
use crate::bindings::{blocks, combiner, described, mapper, reducer};
use crate::driver::{self, Driver, Phases, Reduce};
use crate::{Job, Reducer, Result, Task};

/// Exports a [`Job`] as this crate's component, with its [`Combiner`](crate::Combiner) and
/// [`Reducer`] if it has them.
///
/// `export!(MyJob: reducer)` exports only the phases listed, out of `mapper`, `combiner` and
/// `reducer`, for use with `--combiner` and `--reducer`.
#[macro_export]
macro_rules! export {
    ($job:ty) => {
        $crate::export!($job: mapper, combiner, reducer);
    };
    ($job:ty: $($phase:ident),+) => {
        const _: () = {
            #[allow(unused_imports)]
            use $crate::__private::NoReducer as _;

            impl $crate::__private::Exported for $job {
                const NAME: &'static str = env!("CARGO_PKG_NAME");
                const REDUCE: Option<$crate::__private::Reduce<Self>> = $crate::__private::Probe::<$job>::REDUCE;
            }

            #[cfg(target_family = "wasm")]
            const _: () = {
                type Exports = $crate::__private::Component<$job>;
                $crate::__private::described::described!(Exports with_types_in $crate::__private::described);
                $($crate::__private::$phase::$phase!(Exports with_types_in $crate::__private::$phase);)+
            };
        };
    };
}

/// What [`export!`] knows about a job.
pub trait Exported: Job {
    /// The name of its crate.
    const NAME: &'static str;
    /// Its reducer, if it has one.
    const REDUCE: Option<Reduce<Self>>;
}

/// Finds out whether `J` is a [`Reducer`]: an inherent constant hides a trait's where it applies.
pub struct Probe<J>(PhantomData<J>);

impl<J: Reducer> Probe<J> {
    /// The reducer.
    pub const REDUCE: Option<Reduce<J>> = Some(driver::reduce::<J>);
}

/// The answer of a [`Probe`] for any other job.
pub trait NoReducer<J> {
    /// No reducer.
    const REDUCE: Option<Reduce<J>> = None;
}

impl<J> NoReducer<J> for Probe<J> {}

/// The exports of `J`'s component.
pub struct Component<J>(PhantomData<J>);

thread_local!(static JOB: RefCell<Option<Box<dyn Phases>>> = const { RefCell::new(None) });

fn with_job(call: impl FnOnce(&mut dyn Phases) -> Result<()>) -> Result<(), String> {
    JOB.with_borrow_mut(|job| call(job.as_deref_mut().ok_or("the job is not configured")?))
        .map_err(|error| error.to_string())
}

impl<J: Exported> described::exports::mrhost::job::job::Guest for Component<J> {
    fn describe() -> Description {
        Description {
            name: J::NAME.into(),
            help: J::HELP.into(),
            parameters: J::PARAMS.iter().map(Into::into).collect(),
        }
    }

    fn configure(arguments: Vec<Argument>) -> Result<Plan, String> {
        let (driver, plan) = Driver::configure(arguments, J::REDUCE).map_err(|error| error.to_string())?;
        JOB.set(Some(Box::new(driver)));
        Ok(plan)
    }
}

impl<J> mapper::exports::mrhost::job::mapper::Guest for Component<J> {
    fn begin(task: mapper::exports::mrhost::job::mapper::Task) -> Result<(), String> {
        with_job(|job| job.begin(Task { file: task.file, parts: task.parts }))
    }

    fn map_block(records: blocks::BlockResult, offset: u64) -> Result<(), String> {
        with_job(|job| {
            job.map(records.into(), offset);
            Ok(())
        })
    }

    fn finish() -> Result<(), String> {
        with_job(|job| job.finish())
    }
}

impl<J> combiner::exports::mrhost::job::combiner::Guest for Component<J> {
    fn combine(groups: blocks::Groups) -> Result<(), String> {
        with_job(|job| job.combine(groups.into()))
    }
}

impl<J> reducer::exports::mrhost::job::reducer::Guest for Component<J> {
    fn reduce(_part: u32) -> Result<(), String> {
        with_job(|job| job.reduce())
    }
}
