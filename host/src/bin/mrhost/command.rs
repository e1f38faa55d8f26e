//! A `mrhost run` that is ready to be carried out, here or elsewhere.

use mrhost::{Output, Run};

use crate::plugins::Component;

/// What every executor is given. Its plugins have been loaded, and its inputs listed.
pub struct Command<'a> {
    pub run: Run,
    /// What each of the run's jobs was loaded from.
    pub components: Vec<Components>,
    pub output: Output<'a>,
    /// Whether the number of parts was asked for.
    pub has_reducers: bool,
}

/// The components of one job.
pub struct Components {
    pub plugin: Component,
    pub combiner: Option<Component>,
    pub reducer: Option<Component>,
}
