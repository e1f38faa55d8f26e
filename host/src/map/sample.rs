//! Mapping a little of the input, to learn how its keys are spread.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::task::Mapper;
use super::{Account, Target, ToShuffle};
use crate::input::{Input, Rules, Splits};
use crate::plan::Plan;
use crate::shuffle::Shuffle;
use crate::stage::Stage;
use crate::threads::on_every_thread;
use crate::{ErrorKind, Limit, Monitor, Reading, Result};

/// How much is read in one place.
const PROBE_BYTES: u64 = 64 << 10;

/// Maps the records at about `probes` evenly spread places into `shuffle`. They may be the wrong
/// records, such as halves of a quoted row, so failures are passed over, unless they
/// leave the collector with half of a block. It stops when `run` does, and halts only the stage's own monitor.
pub fn sample(
    stage: &Stage,
    (inputs, reading): (&[Input], &Reading),
    probes: usize,
    shuffle: &Shuffle<'_>,
    run: &Monitor,
) -> Result<()> {
    let (plan, monitor) = (Plan { splittable: true, ..stage.plan.clone() }, &stage.monitor);
    let rules =
        Rules::new(&plan, reading, PROBE_BYTES, &stage.counters, monitor).reading_ahead(4 * PROBE_BYTES as usize, 1);
    let (shares, next) = (Splits::new(inputs, &rules).shares(probes), AtomicUsize::new(0));
    on_every_thread(monitor, || {
        let (mut mapper, mut target) = (Mapper::new(stage, u64::MAX), ToShuffle::new(stage, shuffle));
        while let Some(share) = shares.get(next.fetch_add(1, Relaxed)) {
            run.check()?;
            if let Some(Ok(mut split)) = Splits::within(inputs, &rules, share.first_task()).next() {
                target.begin_task(&split)?;
                match mapper.run(&mut split, &mut target, &mut Account::default()) {
                    // One that never ends would take its limit's time in every place.
                    Err(error) if error.kind() == ErrorKind::Limit(Limit::Stall) => return Err(error),
                    Err(error) if target.has_failed => return Err(error),
                    _ => monitor.check()?,
                }
            }
        }
        target.finish()
    })
}
