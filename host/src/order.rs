//! Putting what tasks finish in any order back into theirs.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// A task's place in the order of its phase. Reduce tasks all count as file 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    pub file: u32,
    pub task: u64,
}

impl Place {
    /// The place after this one, given whether it is its file's `last`.
    pub fn next(self, last: bool) -> Self {
        if last { Self { file: self.file + 1, task: 0 } } else { Self { task: self.task + 1, ..self } }
    }

    /// This place in an order that starts at `first`.
    pub fn counted_from(self, first: Self) -> Self {
        Self { file: self.file - first.file, task: self.task - if self.file == first.file { first.task } else { 0 } }
    }
}

/// Holds each task's result until all those before it have been taken.
pub struct InOrder<T> {
    next: Place,
    waiting: BTreeMap<Place, (bool, T)>,
}

impl<T> InOrder<T> {
    pub fn starting_at(first: Place) -> Self {
        Self { next: first, waiting: BTreeMap::new() }
    }

    pub fn push(&mut self, place: Place, last: bool, result: T) {
        self.waiting.insert(place, (last, result));
    }

    /// The next result, if it has come.
    pub fn pop(&mut self) -> Option<(Place, T)> {
        let (place, (last, result)) = self.waiting.remove_entry(&self.next)?;
        self.next = place.next(last);
        Some((place, result))
    }
}
