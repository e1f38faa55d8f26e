//! Damaging runs on purpose.

use super::Shuffle;
use super::run::Stored;
use crate::Result;

impl Shuffle<'_> {
    /// Lets `change` rewrite the bytes of each segment of each run.
    pub fn damage(&self, change: &mut dyn FnMut(&mut [u8])) -> Result<()> {
        for segment in self.runs.lock().iter_mut().flat_map(|run| &mut run.segments) {
            let mut bytes = vec![0; segment.data_len + segment.index_len];
            segment.read(0, &mut bytes)?;
            change(&mut bytes);
            segment.place = Stored::Memory(bytes.into());
        }
        Ok(())
    }
}
