//! Handing out the tasks of all the inputs.

use std::collections::BTreeMap;

use parking_lot::{Condvar, Mutex, MutexGuard};
use rayon::prelude::*;

use super::opened::Opened;
use super::upcoming::Upcoming;
use super::{Input, Rules, Share, Split};
use crate::order::Place;
use crate::plan::InputFormat;
use crate::storage::Feed;
use crate::{Error, Result};

#[derive(Default)]
struct Queue {
    /// The first input that no thread has taken.
    next_file: u32,
    /// Inputs that have tasks left, and that no thread is cutting.
    idle: BTreeMap<u32, Opened>,
    /// How many inputs are being cut.
    busy: usize,
    upcoming: Upcoming,
}

/// Does `work`, and lets other threads have the queue meanwhile unless it is to `hold` it.
fn holding_if<T>(hold: bool, queue: &mut MutexGuard<'_, Queue>, work: impl FnOnce() -> T) -> T {
    if hold { work() } else { MutexGuard::unlocked(queue, work) }
}

/// Gives each thread a task from the earliest input that no other thread is cutting.
pub struct Splits<'a> {
    pub(super) inputs: &'a [Input],
    pub(super) rules: &'a Rules<'a>,
    share: Share,
    queue: Mutex<Queue>,
    changed: Condvar,
    /// Streams that were opened for their headers.
    opened_early: Mutex<BTreeMap<u32, Opened>>,
}

impl<'a> Splits<'a> {
    pub fn new(inputs: &'a [Input], rules: &'a Rules<'a>) -> Self {
        let reads_lines = !matches!(rules.format, InputFormat::Csv(_)) && inputs.iter().any(|input| !input.exact);
        if reads_lines && rules.reading.delimiter.is_some() {
            rules.monitor.warn("--delimiter has no effect, since this job does not read CSV".into());
        }
        Self::within(inputs, rules, Share::whole(inputs))
    }

    /// Hands out only the tasks of a share, which are cut and numbered as they are in the whole.
    pub fn within(inputs: &'a [Input], rules: &'a Rules<'a>, share: Share) -> Self {
        let queue = Mutex::new(Queue { next_file: share.from.file, ..Queue::default() });
        Self { inputs, rules, share, queue, changed: Condvar::new(), opened_early: Mutex::default() }
    }

    /// The place of the first task.
    pub fn first(&self) -> Place {
        self.share.from
    }

    fn open(&self, first: Place, feed: Option<Feed>) -> Result<Opened> {
        let mut opened = Opened::with_feed(&self.inputs[first.file as usize], self.rules, feed)?;
        if first.file == self.share.until.file {
            opened.expect_end(self.share.until.task, self.rules);
        }
        if first.task == 0 { Ok(opened) } else { opened.skip_to(first.task, self.share.in_quotes, self.rules) }
    }

    /// The names of the columns that the job gets from each input, past the first `named`.
    pub fn other_columns(&self, named: usize) -> Result<Vec<Option<Vec<String>>>> {
        let read = |(file, input): (usize, &Input)| {
            let opened = Opened::new(input, self.rules).map_err(|error| error.at(input.shown_name()))?;
            let names = opened
                .shared
                .layout
                .as_ref()
                .map(|layout| layout.wanted[named..].iter().map(|wanted| wanted.name.clone()).collect());
            if input.size().is_none() {
                self.opened_early.lock().insert(file as u32, opened);
            }
            Ok(names)
        };
        self.inputs.par_iter().enumerate().map(read).collect::<Vec<_>>().into_iter().collect()
    }

    /// The next task, or the place of one that could not be cut and why.
    pub fn next(&self) -> Option<Result<Split<'a>, (Place, Error)>> {
        let mut queue = self.queue.lock();
        let (file, opened) = loop {
            if let Some((file, opened)) = queue.idle.pop_first() {
                break (file, Some(opened));
            } else if (Place { file: queue.next_file, task: 0 }) < self.share.until {
                queue.next_file += 1;
                break (queue.next_file - 1, self.opened_early.lock().remove(&(queue.next_file - 1)));
            } else if queue.busy == 0 {
                return None;
            }
            self.rules.monitor.wait(&self.changed, &mut queue).ok()?;
        };
        let place = Place { file, task: opened.as_ref().map_or(0, |opened| opened.next_task) }.max(self.share.from);
        let files = self.share.until.file as usize + usize::from(self.share.until.task > 0);
        let feed = queue.upcoming.take(file as usize, &self.inputs[..files], self.rules);
        let input = &self.inputs[file as usize];
        queue.busy += 1;
        let opened = opened.map(Ok).unwrap_or_else(|| {
            // The others wait while a large remote file is opened, since each would open another, and all would be read ahead.
            let is_large = feed.is_some() && input.size().is_some_and(|size| size / 2 > self.rules.split_size);
            let open = || feed.transpose().map_err(Error::unread).and_then(|feed| self.open(place, feed));
            holding_if(is_large, &mut queue, open)
        });
        // Cutting a range reads nothing, so the others can wait for it and stay in this file.
        let cut = opened
            .and_then(|opened| holding_if(opened.is_ranges(), &mut queue, || opened.cut(file, input, self.rules)));
        queue.busy -= 1;
        self.changed.notify_all();
        Some(cut.map_err(|error| (place, error)).map(|(split, rest)| {
            queue.idle.extend(rest.filter(|_| place.next(false) < self.share.until).map(|rest| (file, rest)));
            split
        }))
    }
}
