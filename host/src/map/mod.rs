//! The map phase: every thread takes tasks, and its pairs go to the shuffle or straight to the output.

mod combiner;
mod ledger;
mod passes;
mod sample;
mod task;

use mrhost_wire::BlockRef;

pub use self::combiner::GuestCombiner;
use self::ledger::Ledger;
pub use self::ledger::{Account, Books, Journal, Keeper};
pub use self::passes::Passes;
pub use self::sample::sample;
use self::task::Mapper;
use crate::input::{Input, Split, Splits};
use crate::order::Place;
use crate::output::{RowWriter, Rows};
use crate::shuffle::{Collector, Shuffle};
use crate::stage::Stage;
use crate::threads::on_every_thread;
use crate::{Monitor, Result};

/// Where one thread's pairs go.
trait Target {
    fn begin_task(&mut self, split: &Split<'_>) -> Result<()>;
    fn take(&mut self, pairs: &BlockRef<'_>) -> Result<()>;
    fn end_task(&mut self, split: &Split<'_>) -> Result<()>;
    fn finish(self) -> Result<()>
    where
        Self: Sized;
}

struct ToShuffle<'a> {
    collector: Collector<'a>,
    combiner: GuestCombiner<'a>,
    /// What takes the runs away while mapping goes on.
    send_ready: Option<&'a dyn Fn() -> Result<()>>,
    has_failed: bool,
}

impl<'a> ToShuffle<'a> {
    fn new(stage: &'a Stage, shuffle: &'a Shuffle<'a>) -> Self {
        let combiner = GuestCombiner::new(stage.combiner.as_ref(), &stage.schema.value);
        Self { collector: Collector::new(shuffle), combiner, send_ready: None, has_failed: false }
    }
}

impl Target for ToShuffle<'_> {
    fn begin_task(&mut self, split: &Split<'_>) -> Result<()> {
        self.collector.begin_task(split.place.file, split.place.task);
        Ok(())
    }

    fn take(&mut self, pairs: &BlockRef<'_>) -> Result<()> {
        self.collector.collect(pairs, &mut self.combiner).inspect_err(|_| self.has_failed = true)
    }

    fn end_task(&mut self, _: &Split<'_>) -> Result<()> {
        self.send_ready.map_or(Ok(()), |send| send())
    }

    fn finish(mut self) -> Result<()> {
        self.collector.finish(&mut self.combiner)
    }
}

struct ToOutput<'a, 'r> {
    stage: &'a Stage,
    files: usize,
    parts: u32,
    first: Place,
    writer: RowWriter<'a, 'r>,
}

impl Target for ToOutput<'_, '_> {
    /// The parts share the input evenly, and in its order.
    fn begin_task(&mut self, split: &Split<'_>) -> Result<()> {
        let depth = (f64::from(split.place.file) + split.depth) / self.files as f64;
        self.writer.begin_task(split.place.counted_from(self.first));
        self.writer.begin_part((depth * f64::from(self.parts)) as u32)
    }

    fn take(&mut self, pairs: &BlockRef<'_>) -> Result<()> {
        let fields = self.stage.schema.key.len() + self.stage.schema.value.len();
        self.writer.write(pairs.rows, &pairs.columns[self.stage.hidden..fields])
    }

    fn end_task(&mut self, split: &Split<'_>) -> Result<()> {
        self.writer.end_task(split.last)
    }

    fn finish(self) -> Result<()> {
        Ok(())
    }
}

/// What the threads of one map phase share.
pub struct MapPhase<'a> {
    pub stage: &'a Stage,
    pub inputs: &'a [Input],
    pub splits: &'a Splits<'a>,
    pub skip_bad: u64,
    pub monitor: &'a Monitor,
    /// Where the tasks' accounts go, if they are only a share of the job's.
    pub journal: Option<&'a mut Journal>,
}

impl MapPhase<'_> {
    pub fn into_shuffle(self, shuffle: &Shuffle<'_>) -> Result<()> {
        let stage = self.stage;
        self.run(|| ToShuffle::new(stage, shuffle))
    }

    /// The same, with a call after each task that may take the finished runs away.
    pub fn through_shuffle(self, shuffle: &Shuffle<'_>, send_ready: &(dyn Fn() -> Result<()> + Sync)) -> Result<()> {
        let stage = self.stage;
        self.run(|| ToShuffle { send_ready: Some(send_ready), ..ToShuffle::new(stage, shuffle) })
    }

    pub fn into_output(self, rows: &Rows<'_>, parts: u32) -> Result<()> {
        let (stage, files, first) = (self.stage, self.inputs.len(), self.splits.first());
        self.run(|| ToOutput { stage, files, parts, first, writer: rows.writer() })
    }

    fn run<T: Target>(mut self, new_target: impl Fn() -> T + Sync) -> Result<()> {
        let mut books = Books::new(self.inputs, self.skip_bad, &self.stage.counters);
        let keeper: &mut dyn Keeper = match self.journal.take() {
            Some(journal) => journal,
            None => &mut books,
        };
        let ledger = Ledger::new(self.splits.first(), keeper, self.monitor);
        on_every_thread(self.monitor, || self.work(new_target(), &ledger))?;
        books.finish(self.monitor);
        Ok(())
    }

    /// A thread whose task fails stops. The others go on until every earlier task has been settled,
    /// since one of those may fail too.
    fn work(&self, mut target: impl Target, ledger: &Ledger<'_>) -> Result<()> {
        let mut mapper = Mapper::new(self.stage, self.skip_bad);
        while let Some(split) = self.splits.next() {
            let mut account = Account::default();
            let (place, last, outcome) = match split {
                Ok(mut split) => {
                    let mapped =
                        target.begin_task(&split).and_then(|()| mapper.run(&mut split, &mut target, &mut account));
                    let ended =
                        mapped.and_then(|whole| if whole { target.end_task(&split).map(|()| true) } else { Ok(false) });
                    account.decimal_mark = split.decimal_mark();
                    (split.place, split.last, ended)
                }
                Err((place, error)) => (place, true, Err(error)),
            };
            let whole = matches!(outcome, Ok(true));
            account.error = outcome.err();
            ledger.settle(place, last, account);
            if !whole {
                return Ok(());
            }
            self.monitor.check()?;
        }
        self.monitor.check()?;
        target.finish()
    }
}
