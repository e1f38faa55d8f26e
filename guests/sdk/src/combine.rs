//! The choices for [`Job::Combine`].

use crate::bindings::plans;
use crate::{Combiner, Data, Fold, Job, Key, Result, Values};

/// A way to shrink the values of a `J`.
pub trait Combine<J: Job> {
    /// What the host is told, for a value of this many fields.
    #[doc(hidden)]
    fn plan(fields: usize) -> plans::Combine;

    #[doc(hidden)]
    fn combine(_: &mut J, _: Key<'_, J>, _: Values<'_, J>) -> Result<<J::Value as Data>::Owned> {
        Err("the job has no combiner of its own".into())
    }
}

impl<J: Job> Combine<J> for () {
    fn plan(_: usize) -> plans::Combine {
        plans::Combine::Nothing
    }
}

/// Calls the job's own [`Combiner`].
pub struct Custom;

impl<J: Combiner> Combine<J> for Custom {
    fn plan(_: usize) -> plans::Combine {
        plans::Combine::Combiner
    }

    #[inline(always)]
    fn combine(job: &mut J, key: Key<'_, J>, values: Values<'_, J>) -> Result<<J::Value as Data>::Owned> {
        job.combine(key, values)
    }
}

/// Keeps each key once, for `type Value = ()`.
pub struct Distinct;

impl<J: Job<Value = ()>> Combine<J> for Distinct {
    fn plan(_: usize) -> plans::Combine {
        plans::Combine::Folds(Vec::new())
    }
}

macro_rules! folds {
    ($($(#[$doc:meta])* $name:ident)*) => {$(
        $(#[$doc])*
        pub struct $name;

        impl<J: Job> Combine<J> for $name {
            fn plan(fields: usize) -> plans::Combine {
                plans::Combine::Folds(vec![vec![Fold::$name]; fields])
            }
        }
    )*};
}

folds! {
    /// The host counts each field's values.
    Count
    /// The host adds each field's values, exactly.
    Sum
    /// The host keeps each field's smallest value.
    Min
    /// The host keeps each field's largest value.
    Max
    /// The host averages each field's values, rounding once.
    Mean
}
