//! Starting on remote files before their turn, so that their latencies overlap.

use std::collections::VecDeque;
use std::io;

use super::{Input, Rules};
use crate::storage::Feed;

const MAX_FILES: usize = 64;

/// The inputs after the last that was taken.
#[derive(Default)]
pub struct Upcoming {
    /// The number of the first.
    first: usize,
    /// None for one that is not remote.
    feeds: VecDeque<Option<io::Result<Feed>>>,
}

impl Upcoming {
    /// The feed of a remote input, the first time that it is asked for. Inputs are asked for in order.
    pub fn take(&mut self, file: usize, inputs: &[Input], rules: &Rules<'_>) -> Option<io::Result<Feed>> {
        self.feeds.drain(..file.checked_sub(self.first)?.min(self.feeds.len()));
        let feed = self.feeds.pop_front().unwrap_or_else(|| inputs[file].feed(rules));
        self.first = file + 1;
        let mut bytes: u64 = self.feeds.iter().flatten().flatten().map(Feed::bytes_ahead).sum();
        while bytes < rules.read_ahead.for_later_files()
            && self.feeds.len() < MAX_FILES
            && let Some(input) = inputs.get(self.first + self.feeds.len())
        {
            let feed = input.feed(rules);
            bytes += feed.iter().flatten().map(Feed::bytes_ahead).sum::<u64>();
            self.feeds.push_back(feed);
        }
        feed
    }
}
