//! The ways in which a job is run, and what a difference under each suggests.

use std::fmt;

use super::Passes;

/// One way to run a job that must not change its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variation {
    /// The combiner runs as in any real run.
    Combiner,
    /// The job's own combiner is called in a set pattern.
    Passes(Passes),
    /// The input is cut into tasks, with no combiner.
    Tasks {
        /// About how many. With none, each record is a task.
        count: Option<usize>,
        /// Whether each gets a fresh instance even if the job is reusable.
        fresh: bool,
    },
}

impl Variation {
    /// Those to try, with the ones that say most about a cause first. A fresh instance can be
    /// costly, so there are only a few.
    pub(super) fn all(own_combiner: bool, task_per_record: bool) -> Vec<Self> {
        let passes = [Passes::Once, Passes::AllButLast, Passes::Pairs, Passes::Reversed].map(Self::Passes);
        let tasks = [(None, false), (Some(2), true), (Some(7), true), (Some(31), false)];
        let tasks = tasks.into_iter().skip(usize::from(!task_per_record));
        let passes = passes.into_iter().filter(|_| own_combiner);
        passes.chain([Self::Combiner]).chain(tasks.map(|(count, fresh)| Self::Tasks { count, fresh })).collect()
    }
}

impl fmt::Display for Variation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Combiner => f.write_str("with the combiner"),
            Self::Passes(Passes::Once) => f.write_str("with each key's values combined once"),
            Self::Passes(Passes::AllButLast) => f.write_str("with all but the last of each key's values combined"),
            Self::Passes(Passes::Pairs) => f.write_str("with each key's values combined two at a time"),
            Self::Passes(Passes::Reversed) => f.write_str("with each key's values combined last to first"),
            Self::Tasks { count: None, .. } => f.write_str("with each record as a task"),
            Self::Tasks { count: Some(count), .. } => write!(f, "with the input cut into up to {count} tasks"),
        }
    }
}

/// The likely reason for a difference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// A combined value does not stand for the values that it came from.
    NotNeutral,
    /// The combiner's result depends on how values are grouped.
    NotAssociative,
    /// The combiner's result depends on the order of values.
    NotCommutative,
    /// The mapper's keys hold what its task has seen so far.
    PartialKeys,
    /// The mapper depends in some other way on where its task starts or ends.
    TaskState,
    /// Floats were added in another order.
    Rounding,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotNeutral => {
                "a combined value does not stand for the values that it came from. The reducer may count its values, \
                 or use each partial sum as a key or a row. Or the combiner does what is right only once, such as \
                 filtering or rounding."
            }
            Self::NotAssociative => {
                "the combiner is not associative, as with a mean of means. Combine what adds up, such as a total and \
                 a count, and finish the calculation in the reducer."
            }
            Self::NotCommutative => {
                "the combiner depends on the order of its values, as when it keeps the first or joins text. Break \
                 ties by the values themselves, or drop the combiner: a reducer alone gets them in input order."
            }
            Self::PartialKeys => {
                "the mapper builds keys from what its task has seen so far, such as a partial sum or a running \
                 count. Total it in one job, and sort by it in a second (--then)."
            }
            Self::TaskState => {
                "the mapper depends on where its task starts or ends, as when it skips a first line or remembers an \
                 earlier record. Map each record by itself, or make each file one task."
            }
            Self::Rounding => {
                "floats are added in another order, which rounds differently. For the same digits in every run, use \
                 decimals or one of the host's folds, which are exact."
            }
        })
    }
}
