//! Temporary files that give their room back while the job runs.

use std::fs::File;
use std::sync::Arc;

use super::{Extent, TempFile, TempSpace};
use crate::Result;

/// Freeing waits for the device on some file systems, so it is done in large steps.
const LOT_BYTES: u64 = 2 << 20;

/// A stretch of a file, whose room on disk is freed when it is dropped, where the file system can do that.
struct Lot {
    file: Arc<File>,
    number: u64,
}

impl Drop for Lot {
    fn drop(&mut self) {
        #[cfg(target_os = "linux")]
        {
            use rustix::fs::{FallocateFlags, fallocate};
            let hole = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
            _ = fallocate(&self.file, hole, self.number * LOT_BYTES, LOT_BYTES);
        }
    }
}

/// A [`TempFile`] that gives its room back as its extents are dropped.
pub struct SpillFile {
    file: TempFile,
    /// That of the latest byte, which the next write may share.
    last: Option<Arc<Lot>>,
}

/// The bytes of one write to a [`SpillFile`].
pub struct Spilled {
    pub extent: Extent,
    _lots: Vec<Arc<Lot>>,
}

impl SpillFile {
    pub fn new(space: &Arc<TempSpace>) -> Self {
        Self { file: TempFile::new(space), last: None }
    }

    pub fn append(&mut self, bytes: &[u8]) -> Result<Spilled> {
        let extent = self.file.append(bytes)?;
        let lots = (extent.offset / LOT_BYTES..self.file.len.div_ceil(LOT_BYTES)).map(|number| {
            self.last.take_if(|last| last.number != number);
            Arc::clone(self.last.get_or_insert_with(|| Arc::new(Lot { file: Arc::clone(&extent.file), number })))
        });
        Ok(Spilled { _lots: lots.collect(), extent })
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_dropped_spill_frees_its_room_and_spares_its_neighbours() {
        let mut file = SpillFile::new(&Arc::new(TempSpace { dir: std::env::temp_dir(), keep_free: 0 }));
        let mut append = |byte, len| file.append(&vec![byte; len]).unwrap();
        let before = append(1, 5000);
        drop(append(2, 21 << 20));
        let after = append(3, 5000);
        let mut freed = vec![2; 18 << 20];
        before.extent.read(LOT_BYTES as usize, &mut freed).unwrap();
        assert!(!freed.contains(&2));
        drop(file);
        for (spilled, byte) in [(before, 1), (after, 3)] {
            let mut bytes = [0; 5000];
            spilled.extent.read(0, &mut bytes).unwrap();
            assert_eq!(bytes, [byte; 5000]);
        }
    }
}
