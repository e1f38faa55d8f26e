//! Making sure, before a job starts, that the cluster's machines see its inputs and its output.

use std::io::Read;
use std::sync::Arc;

use super::brief::{File, Source, Work, Written, garbled};
use super::coordinator::Coordinator;
use crate::{Attempts, Error, Input, Monitor, Result};

/// How many of the user's inputs have their first file looked at.
const MAX_CHECKED: usize = 32;

fn not_shared(error: impl std::fmt::Display) -> Error {
    let advice = "inputs and the output must be on HDFS, on S3, or at a path that is the same on every machine";
    Error::usage(error).at("a task on the cluster").with_detail(advice)
}

impl Coordinator<'_> {
    /// Has a task in each slot read some inputs and write a file, which is read back here. Machines
    /// that join meanwhile bring on another round.
    pub(super) fn check_paths(&mut self, sources: &[Source]) -> Result<()> {
        let mut argument = None;
        let is_first = |source: &&Source| argument.replace(source.open().argument) != argument;
        let checked: Vec<_> = sources.iter().filter(is_first).take(MAX_CHECKED).cloned().collect();
        for _ in 0..2 {
            let slots = self.cluster.slots()?;
            for findings in self.survey("checking paths", Work::Check(checked.clone()), slots)? {
                let Some(Written { file: File::Scratch(pinned, _), .. }) = findings.written else {
                    return Err(garbled());
                };
                let read = Input::from(pinned).read_stored().and_then(|mut file| file.read_exact(&mut [0]));
                read.map_err(|error| not_shared(format_args!("what it wrote cannot be read here: {error}")))?;
            }
            if self.cluster.slots()? <= slots {
                break;
            }
        }
        Ok(())
    }
}

/// What each of those tasks does.
pub fn check(sources: &[Source], attempts: &Attempts, monitor: &Arc<Monitor>) -> Result<Written> {
    for input in sources.iter().map(Source::open) {
        let read = input.read_stored().and_then(|mut file| file.read(&mut [0]));
        read.map_err(|error| not_shared(format_args!("cannot read {}: {error}", input.shown_name())))?;
    }
    let write = || {
        let mut file = attempts.create_scratch(monitor)?;
        file.write(b"\n")?;
        file.finish_scratch()
    };
    Ok(Written { file: File::Scratch(write().map_err(not_shared)?, 1), names: None })
}
