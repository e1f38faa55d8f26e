//! The files that tasks write, and what makes them the same as one process would have written.

use super::brief::{File, Written, garbled};
use crate::chain::{Chain, RowForm};
use crate::input::Joined;
use crate::output::{Formatter, Rows, Sink, part_name};
use crate::plan::Reduce;
use crate::report::Counter;
use crate::stage::Stage;
use crate::{Attempts, PartWriter, Result, StagedPart};

/// A piece of an intermediate result, which gets its header only once they are joined.
struct Piece(PartWriter, u64);

impl Sink for Piece {
    fn begin_part(&mut self, _: u32) -> Result<bool> {
        Ok(false)
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.1 += bytes.len() as u64;
        self.0.write(bytes)
    }
}

/// Writes one file of a stage's rows.
pub struct Writer<'a> {
    pub chain: &'a Chain<'a>,
    pub stage: &'a Stage,
    pub form: &'a RowForm,
    pub attempts: &'a Attempts,
}

impl Writer<'_> {
    /// Writes an attempt at a part, or with none a piece of an intermediate result.
    pub fn write(
        &self,
        part: Option<u32>,
        names: &[String],
        fill: impl FnOnce(&Rows<'_>) -> Result<()>,
    ) -> Result<Written> {
        let Self { chain, stage, form, attempts } = *self;
        let formatter = form.formatter(names, stage.verbatim);
        let write = |formatter: &Formatter, sink: &mut dyn Sink| {
            let rows = chain.rows(stage, form, formatter, sink);
            fill(&rows).and_then(|()| rows.finish(1))
        };
        let file = if let Some(part) = part {
            let name = part_name(stage.schema.reduce == Reduce::Skip, part, form.compression());
            let mut sink = attempts.create_part(&name, chain.monitor)?;
            write(&formatter, &mut sink)?;
            File::Part(sink.finish()?)
        } else {
            let mut sink = Piece(attempts.create_scratch(chain.monitor)?, 0);
            write(&formatter, &mut sink)?;
            File::Scratch(sink.0.finish_scratch()?, sink.1)
        };
        Ok(Written { file, names: formatter.names().map(Into::into) })
    }

    /// Makes sure of `count` parts. Those that no task wrote are empty, and one that had no row to
    /// number its columns by is written again with the others' header.
    pub fn complete(&self, written: Vec<Written>, count: u32) -> Result<Vec<StagedPart>> {
        let (names, mut written) = (agreed_names(self.stage, &written)?, written.into_iter());
        let part = |part| {
            let own = written.next().filter(|own| own.names.is_some() || names.is_empty());
            match own.map_or_else(|| self.write(Some(part), &names, |_| Ok(())), Ok)?.file {
                File::Part(staged) => Ok(staged),
                File::Scratch(..) => Err(garbled()),
            }
        };
        (0..count).map(part).collect()
    }

    /// The pieces of an intermediate result, after their header.
    pub fn join(&self, written: Vec<Written>) -> Result<Joined> {
        let header = self.form.formatter(&agreed_names(self.stage, &written)?, self.stage.verbatim).header();
        self.chain.monitor.charge_output(header.len() as u64)?;
        self.stage.counters.add(Counter::BytesWritten, header.len());
        let piece = |written: Written| match written.file {
            File::Scratch(pinned, size) => Ok((pinned, size)),
            File::Part(_) => Err(garbled()),
        };
        Ok(Joined::new(header, written.into_iter().map(piece).collect::<Result<Vec<_>>>()?))
    }
}

fn agreed_names(stage: &Stage, written: &[Written]) -> Result<Vec<String>> {
    let mut all = written.iter().filter_map(|written| written.names.as_ref());
    let names = all.next().cloned().unwrap_or_default();
    match all.find(|other| **other != names) {
        Some(other) => Err(Formatter::misfit(other.len(), names.len()).blame(&stage.name)),
        None => Ok(names),
    }
}
