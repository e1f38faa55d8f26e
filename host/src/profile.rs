//! Where plugins spend their time.

use std::collections::BTreeMap;
use std::fmt;

use parking_lot::Mutex;

/// The most bytes of distinct stacks. Samples of any further ones count for their plugin alone.
const MAX_BYTES: usize = 64 << 20;

/// Samples of plugins' call stacks, taken 100 times a second.
///
/// It prints as collapsed stacks, which flame graph tools read: on each line [`ROOT`](Self::ROOT),
/// the plugin and its functions from the outermost, separated by `;`, and then a count.
#[derive(Default)]
pub struct Profile(Mutex<Samples>);

#[derive(Default)]
struct Samples {
    counts: BTreeMap<String, u64>,
    bytes: usize,
}

impl Profile {
    /// How each line starts.
    pub const ROOT: &str = "mrhost;";

    /// Counts a sample. The names must be safe to print.
    pub(crate) fn add(&self, plugin: &str, functions: impl Iterator<Item = String>) {
        let root = format!("{}{}", Self::ROOT, plugin.replace(';', ","));
        let stack = functions.fold(root.clone(), |stack, function| stack + ";" + &function.replace(';', ","));
        let Samples { counts, bytes } = &mut *self.0.lock();
        let is_known = counts.contains_key(&stack);
        *bytes = bytes.saturating_add(if is_known { 0 } else { stack.len() });
        *counts.entry(if is_known || *bytes <= MAX_BYTES { stack } else { root }).or_default() += 1;
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.lock().counts.iter().try_for_each(|(stack, count)| writeln!(f, "{stack} {count}"))
    }
}
