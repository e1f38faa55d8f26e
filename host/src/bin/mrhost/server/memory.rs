//! Keeping all the workers together within the machine's memory.
//!
//! Few jobs use much of their quota, so nothing is set aside when one starts. If the workers then
//! outgrow the total, one gives way. Its job starts again once its whole quota can be reserved, and
//! so gives way only once.

use std::collections::HashMap;

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};

/// What one permit stands for.
const UNIT_BYTES: u64 = 1 << 20;

pub struct Memory {
    pub total_bytes: u64,
    /// By the id of each worker's process.
    workers: Mutex<HashMap<u32, Worker>>,
    unreserved: Semaphore,
}

#[derive(Clone, Copy)]
pub struct Worker {
    pub tenant: i64,
    pub bytes: u64,
    pub has_reservation: bool,
}

fn units(bytes: u64) -> u32 {
    bytes.div_ceil(UNIT_BYTES).try_into().unwrap_or(u32::MAX)
}

impl Memory {
    pub fn new(total_bytes: u64) -> Self {
        Self { total_bytes, workers: Mutex::default(), unreserved: Semaphore::new(units(total_bytes) as usize) }
    }

    /// Notes what a worker holds now, and says whether it must give way. That falls to the tenant
    /// which holds the most, and there to the largest worker without a reservation.
    pub fn weigh(&self, process: u32, worker: Worker) -> bool {
        let mut workers = self.workers.lock();
        workers.insert(process, worker);
        if workers.values().map(|worker| worker.bytes).sum::<u64>() <= self.total_bytes {
            return false;
        }
        let mut held = HashMap::<_, u64>::new();
        workers.values().for_each(|worker| *held.entry(worker.tenant).or_default() += worker.bytes);
        let candidates = workers.iter().filter(|(_, worker)| !worker.has_reservation);
        candidates
            .map(|(&id, worker)| (held[&worker.tenant], worker.bytes, id))
            .max()
            .is_some_and(|(.., id)| id == process)
    }

    /// Forgets a worker that is gone.
    pub fn release(&self, process: u32) {
        self.workers.lock().remove(&process);
    }

    /// Waits its turn until the reservations leave room for this one.
    pub async fn reserve(&self, bytes: u64) -> SemaphorePermit<'_> {
        self.unreserved.acquire_many(units(bytes.min(self.total_bytes))).await.expect("it is never closed")
    }

    /// What the workers held when they were last measured.
    pub fn used_bytes(&self) -> u64 {
        self.workers.lock().values().map(|worker| worker.bytes).sum()
    }
}
