//! Feeds blocks to a job one record, or one group, at a time.

use std::marker::PhantomData;
use std::rc::Rc;

use mrhost_wire::{Block, Column, Groups, Kind, spanned};

use crate::bindings::plans::{self, Argument, InputFormat};
use crate::emit::{BLOCK_ROWS, Shaped};
use crate::host;
use crate::values::Cursor;
use crate::{Combine, Emit, Job, Line, Plan, Reducer, Result, Row, Rows, Task, Text};

/// A configured job of any type.
pub(crate) trait Phases {
    fn begin(&mut self, task: Task) -> Result<()>;
    fn map(&mut self, records: Block, offset: u64);
    fn finish(&mut self) -> Result<()>;
    fn combine(&mut self, groups: Groups) -> Result<()>;
    fn reduce(&mut self) -> Result<()>;
}

/// Runs a job's reducer over all the groups that the host has, and is told whether it is stateless.
pub type Reduce<J> = fn(&mut J, bool, &mut Rows) -> Result<()>;

pub(crate) fn reduce<J: Reducer>(job: &mut J, stateless: bool, out: &mut Rows) -> Result<()> {
    if let Some(first) = host::next_groups() {
        Cursor::new(first, true).for_each(|key, values| job.reduce(key, values, out))?;
    }
    if !stateless {
        return job.finish_part(out);
    }
    // These groups are only a range of the part, so its closing rows would come after each range.
    let mut closing = Rows(Shaped::new(|_| {}));
    job.finish_part(&mut closing)?;
    if closing.0.block.rows > 0 {
        Err("a job whose `finish_part` writes rows cannot be `stateless`".into())
    } else {
        Ok(())
    }
}

pub(crate) struct Driver<J: Job> {
    job: J,
    csv: bool,
    stateless: bool,
    file: u32,
    out: Emit<J>,
    reduce: Option<Reduce<J>>,
}

impl<J: Job> Driver<J> {
    pub fn configure(arguments: Vec<Argument>, reduce: Option<Reduce<J>>) -> Result<(Self, plans::Plan)> {
        let mut plan = Plan::new(arguments);
        let job = J::new(&mut plan)?;
        let (plan, partitioner) = plan.complete(reduce.is_some())?;
        let out = Emit::new(&plan, partitioner);
        let csv = matches!(plan.input, InputFormat::Csv(_));
        let stateless = plan.reduce == plans::Reduce::Stateless;
        Ok((Self { job, csv, stateless, file: 0, out, reduce }, plan))
    }

    /// Pairs go to the host only between records, so a bad one's can be taken back.
    #[inline(always)]
    fn each<T>(&mut self, records: impl Iterator<Item = T>, map: impl Fn(&mut J, T, &mut Emit<J>) -> Result<()>) {
        #[cold]
        fn reject<J: Job>(out: &mut Emit<J>, kept: usize, row: usize, error: crate::Error) {
            out.take_back(kept);
            host::reject(row as u32, &error.to_string());
        }
        for (row, record) in records.enumerate() {
            let kept = self.out.waiting();
            if let Err(error) = map(&mut self.job, record, &mut self.out) {
                reject(&mut self.out, kept, row, error);
            } else if self.out.waiting() >= BLOCK_ROWS {
                self.out.flush();
            }
        }
    }
}

impl<J: Job> Phases for Driver<J> {
    fn begin(&mut self, task: Task) -> Result<()> {
        (self.file, self.out.parts) = (task.file, task.parts);
        self.job.setup(task)
    }

    fn map(&mut self, records: Block, offset: u64) {
        let (file, input) = (self.file, Rc::<[Column]>::from(records.columns));
        let Some((last, columns)) = input.split_last() else { return };
        self.out.borrow_from(Rc::clone(&input));
        let lines = last.view();
        let offset = |cell| offset + spanned(cell).start as u64;
        if self.csv {
            self.each((0..records.rows).map(|row| Row { columns, offsets: last, row, file }), J::map_row);
        } else if lines.kind == Kind::Text {
            let line = |&cell| Line { content: Text::at(&lines, cell), file, offset: offset(cell), block: PhantomData };
            self.each(lines.cells.iter().map(line), J::map);
        } else {
            let line = |&cell| Line { content: lines.resolve(cell), file, offset: offset(cell), block: PhantomData };
            self.each(lines.cells.iter().map(line), J::map_bytes);
        }
        self.out.borrow_from(Rc::default());
    }

    fn finish(&mut self) -> Result<()> {
        self.job.finish(&mut self.out)?;
        self.out.flush();
        host::report_missing();
        Ok(())
    }

    fn combine(&mut self, groups: Groups) -> Result<()> {
        let mut combined = Shaped::new(host::emit);
        Cursor::new(groups, false).for_each(|key, values| {
            combined.push(J::Combine::combine(&mut self.job, key, values)?);
            Ok(())
        })?;
        combined.flush();
        Ok(())
    }

    fn reduce(&mut self) -> Result<()> {
        let mut out = Rows(Shaped::new(host::emit));
        if let Some(reduce) = self.reduce {
            reduce(&mut self.job, self.stateless, &mut out)?;
        } else if let Some(first) = host::next_groups() {
            Cursor::new(first, true).for_each::<J>(|key, values| {
                out.write((key.clone(), J::Combine::combine(&mut self.job, key, values)?))
            })?;
        }
        out.0.flush();
        Ok(())
    }
}
