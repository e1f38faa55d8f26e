//! Dividing keys among reduce tasks.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::shuffle::Shuffle;

/// A bound's start serves as well as all of it: no group's keys lie on both sides of either.
const MAX_BOUND_BYTES: usize = 256;

/// Which reduce task gets a record: that of its part if its key has one, and else that of its range.
#[derive(Clone, Serialize, Deserialize)]
pub struct Routing {
    pub partitions: u32,
    /// The least key of each range but the first.
    pub(super) bounds: Vec<serde_bytes::ByteBuf>,
}

impl Routing {
    /// Without bounds, keys that have no part all go to the first partition.
    pub fn by_part(partitions: u32) -> Self {
        Self { partitions, bounds: Vec::new() }
    }

    pub fn has_ranges(&self) -> bool {
        !self.bounds.is_empty()
    }
}

impl Shuffle<'_> {
    /// Takes the runs, and finds ranges of whole groups that would share their weight evenly.
    pub fn into_ranges(self, partitions: u32) -> Result<Routing> {
        let (runs, mut bounds, mut weight) = (self.take_runs()?, Vec::new(), 0);
        let total = runs.weight();
        self.for_each_record(runs.0, |record| {
            while weight * u64::from(partitions) >= total * (bounds.len() as u64 + 1) {
                let group = self.codec.stored_group(record.key.get());
                bounds.push(group[..group.len().min(MAX_BOUND_BYTES)].to_vec().into());
            }
            weight += record.weight() as u64;
            Ok(())
        })?;
        bounds.truncate(partitions as usize - 1);
        Ok(Routing { partitions, bounds })
    }
}
