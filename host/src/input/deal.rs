//! Dealing the tasks of the inputs out among processes.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::opened::Opened;
use super::{Input, Rules, Share, Splits};
use crate::Result;
use crate::order::Place;

/// Opening a file takes about as long as mapping this many bytes.
const OPENING_BYTES: u64 = 16 << 10;

impl Splits<'_> {
    /// Up to `count` shares of about equal size, and at least one. It opens only files that it may cut.
    pub fn shares(&self, count: usize) -> Vec<Share> {
        let weight = |input: &Input| input.size().unwrap_or(0) + OPENING_BYTES.min(self.rules.split_size);
        let mut starts = vec![0];
        self.inputs.iter().for_each(|input| starts.push(starts[starts.len() - 1] + weight(input)));
        // Where each share would best end: a file, and how far through it from 0 to 1.
        let cut = |number: usize| {
            let at = (u128::from(starts[self.inputs.len()]) * number as u128 / count as u128) as u64;
            let file = starts.partition_point(|&start| start <= at) - 1;
            (file, (at - starts[file]) as f64 / (starts[file + 1] - starts[file]) as f64)
        };
        let cuts: Vec<_> = (1..count).map(cut).collect();
        let files: BTreeSet<_> = cuts.iter().map(|&(file, _)| file).collect();
        let tasks: BTreeMap<_, _> = files.into_par_iter().map(|file| (file, self.ranges(file).unwrap_or(1))).collect();
        let place = |(file, depth): (usize, f64)| match (depth * tasks[&file] as f64).round() as u64 {
            task if task < tasks[&file] => Place { file: file as u32, task },
            _ => Place { file: file as u32 + 1, task: 0 },
        };
        let Share { from, until, .. } = Share::whole(self.inputs);
        let mut places: Vec<_> = [from].into_iter().chain(cuts.into_iter().map(place)).chain([until]).collect();
        places.dedup();
        places.array_windows().map(|&[from, until]| Share::new(from, until)).collect()
    }

    /// A file that cannot be opened stays whole. The task that gets it says why, in its turn.
    fn ranges(&self, file: usize) -> Option<u64> {
        let input = Some(&self.inputs[file]).filter(|input| input.size() > Some(self.rules.split_size))?;
        Opened::new(input, &self.rules.reading_ahead(0, 1)).ok()?.ranges_left(self.rules)
    }

    /// For the [`tail`](Share::tail) of a share of CSV: whether its lines end inside quotes if they
    /// start outside, and if they start inside.
    pub fn scan_quotes(inputs: &[Input], rules: &Rules<'_>, tail: Share) -> Result<[bool; 2]> {
        let splits = Splits::within(inputs, rules, tail);
        let mut states = [false, tail.from.task > 0];
        while let Some(split) = splits.next() {
            let scanned = split.map_err(|(_, error)| error).and_then(|split| split.scan_quotes(states));
            states = scanned.map_err(|error| error.at(inputs[tail.from.file as usize].shown_name()))?;
            rules.monitor.check()?;
        }
        Ok(states)
    }
}
