//! The tasks that one process maps.

use serde::{Deserialize, Serialize};

use super::Input;
use crate::order::Place;

/// Neighbouring tasks, of one file or of several.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Share {
    pub from: Place,
    /// The first task that is not in it.
    pub until: Place,
    /// Whether the lines of its file that come before it end inside quotes.
    pub in_quotes: bool,
}

impl Share {
    pub(super) fn new(from: Place, until: Place) -> Self {
        Self { from, until, in_quotes: false }
    }

    pub fn whole(inputs: &[Input]) -> Self {
        Self::new(Place::default(), Place { file: inputs.len() as u32, task: 0 })
    }

    pub fn first_task(self) -> Self {
        Self { until: self.from.next(false), ..self }
    }

    /// Its tasks in the file that the next share goes on with. There are none if that starts a new one.
    pub fn tail(self) -> Self {
        Self::new(self.from.max(Place { task: 0, ..self.until }), self.until)
    }
}
