//! The traits that a job implements.

use crate::{Bytes, Combine, Data, Emit, Key, Line, Param, Plan, Result, Row, Rows, Values};

/// What a mapper knows about its task.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Task {
    /// The number of the file that the task reads; see [`input`](crate::input).
    pub file: u32,
    /// How many parts the output has.
    pub parts: u32,
}

/// A MapReduce job: its types, its parameters and its mapper.
///
/// Implement the `map` method for the input that [`Plan`] asks for, which is lines of text unless
/// it says otherwise. An error from it marks a bad record, whose pairs are taken back.
#[allow(unused_variables)]
pub trait Job: Sized + 'static {
    /// What pairs are sorted and grouped by.
    type Key: Data + ?Sized;
    /// What is collected under a key.
    type Value: Data + ?Sized;
    /// What shrinks a key's values: a fold such as [`Sum`](crate::Sum),
    /// [`Custom`](crate::Custom) for the job's own [`Combiner`], or `()` for nothing.
    type Combine: Combine<Self>;

    /// What the job does. The first line is a summary.
    const HELP: &'static str = "";
    /// The parameters that users set with `-p`.
    const PARAMS: &'static [Param] = &[];

    /// Reads the parameters, adjusts the plan and makes the job. An error refuses the command.
    /// Every instance runs this, so costly preparation belongs in [`setup`](Self::setup).
    fn new(plan: &mut Plan<Self>) -> Result<Self> {
        const { assert!(size_of::<Self>() == 0, "a job with fields needs its own `fn new`") };
        // SAFETY: a type of no size has no bits to get wrong, and `zeroed` panics if it has no
        // value at all. A job that must not be made this way overrides this method.
        Ok(unsafe { std::mem::zeroed() })
    }

    /// Runs before a map task's first record.
    fn setup(&mut self, task: Task) -> Result<()> {
        Ok(())
    }

    /// Maps a line of text.
    fn map(&mut self, line: Line<'_>, out: &mut Emit<Self>) -> Result<()> {
        panic!("the job reads lines of text, but has no `fn map`")
    }

    /// Maps a line of bytes, or a whole file.
    fn map_bytes(&mut self, line: Line<'_, Bytes<'_>>, out: &mut Emit<Self>) -> Result<()> {
        panic!("the job reads bytes, but has no `fn map_bytes`")
    }

    /// Maps a row of CSV.
    fn map_row(&mut self, row: Row<'_>, out: &mut Emit<Self>) -> Result<()> {
        panic!("the job reads CSV, but has no `fn map_row`")
    }

    /// Runs after a map task's last record.
    fn finish(&mut self, out: &mut Emit<Self>) -> Result<()> {
        Ok(())
    }
}

/// A job's own combiner, for `type Combine = Custom`. Without a [`Reducer`] it also reduces.
pub trait Combiner: Job {
    /// Turns some of a key's values into one. It may run any number of times, on any values in
    /// any order, or never, so it must be associative and commutative.
    fn combine(&mut self, key: Key<'_, Self>, values: Values<'_, Self>) -> Result<<Self::Value as Data>::Owned>;
}

/// A job's own reducer. Without one, each pair is a row.
#[allow(unused_variables)]
pub trait Reducer: Job {
    /// Turns a group into any number of rows. Groups arrive in key order, and `key` is the
    /// group's first.
    fn reduce(&mut self, key: Key<'_, Self>, values: Values<'_, Self>, out: &mut Rows) -> Result<()>;

    /// Runs after the last group of a part of the output. A job that uses it is not
    /// [`stateless`](Plan::stateless).
    fn finish_part(&mut self, out: &mut Rows) -> Result<()> {
        Ok(())
    }
}
