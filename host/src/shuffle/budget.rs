//! How `--memory` is shared out.

/// A run this light is sorted within the processor's cache.
pub const CACHED_RUN_WEIGHT: usize = 8 << 20;

/// The bytes that each part of the engine may hold.
///
/// While mapping, a thread's share goes to its sort buffer (a half), its hash table (a quarter)
/// and input that it has read ahead (an eighth). What is left holds finished runs. While reducing,
/// windows take the place of the sort buffers, the runs' indexes that of the tables, and rows that
/// wait for their turn that of the input.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    pub threads: usize,
    /// One thread's records that are yet to be sorted, by their weight.
    pub sort_buffer: usize,
    /// One thread's hash table.
    pub table: usize,
    /// All the runs that stay in memory.
    pub retained: usize,
    /// One thread's window, by its weight. A window inside a huge group is half as heavy again.
    pub window: usize,
    /// The indexes and overlapping pages of all the runs that are being merged.
    pub merge: usize,
    /// All the input that is read ahead from a remote store.
    pub read_ahead: usize,
    /// All the rows that wait for earlier ones to be written.
    pub pending_output: usize,
    /// The weight of a page of a run.
    pub page: usize,
    /// The bytes of a run that are written at once.
    pub segment: usize,
}

impl Budget {
    pub fn new(memory_bytes: usize, threads: usize) -> Self {
        let share = memory_bytes / threads;
        let sort_buffer = (share / 2).min(256 << 20);
        let table = (share / 4).min(1 << 30);
        // One or two threads get more each, so that several long requests fit.
        let read_ahead = (share / 8).min(if threads > 2 { 16 << 20 } else { 32 << 20 });
        Self {
            threads,
            sort_buffer,
            table,
            retained: memory_bytes - threads * (sort_buffer + table + read_ahead),
            window: sort_buffer / 2,
            merge: threads * table,
            read_ahead: threads * read_ahead,
            pending_output: threads * read_ahead.min(16 << 20),
            page: (share / 256).clamp(64, 2048),
            segment: (share / 16).min(512 << 10),
        }
    }
}
