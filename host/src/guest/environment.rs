//! What the guests of a stage have around them.

use std::sync::Arc;

use crate::Monitor;
use crate::report::Counters;

/// What a guest may know about an input file.
#[derive(Clone, Debug)]
pub struct InputFile {
    pub name: String,
    pub argument: u32,
    pub other_columns: Option<Vec<String>>,
}

/// What all the instances of one stage share.
#[derive(Clone)]
pub struct Environment {
    pub monitor: Arc<Monitor>,
    pub counters: Arc<Counters>,
    pub inputs: Arc<[InputFile]>,
}

impl Environment {
    pub fn without_inputs(monitor: &Arc<Monitor>) -> Self {
        Self { monitor: Arc::clone(monitor), counters: Arc::default(), inputs: Arc::default() }
    }
}
