//! Whose task gets the next free slot.

use std::collections::{HashMap, VecDeque};

use parking_lot::{Condvar, Mutex};

use super::quotas::Quota;
use super::store::tenants::Tenant;

type Work = Box<dyn FnOnce() + Send>;

struct Queue {
    /// Each task's id, and its work.
    waiting: VecDeque<(String, Work)>,
    running: u64,
    max_running: u64,
    /// When it was last served, or else began to wait.
    turn: u64,
}

#[derive(Default)]
struct State {
    /// Only of the tenants that have tasks.
    queues: HashMap<i64, Queue>,
    running: usize,
    turn: u64,
    closed: bool,
}

/// A free slot goes to the tenant that holds the fewest, and among those to the one that has waited longest.
/// The last quarter of the slots go only to tenants that hold none, so that a newcomer seldom waits at all.
pub struct Scheduler {
    pub slots: usize,
    state: Mutex<State>,
    changed: Condvar,
}

impl State {
    fn take(&mut self, slots: usize) -> Option<(i64, Work)> {
        let has_spare = slots - self.running > slots.div_ceil(4);
        let may_run = |queue: &Queue| queue.running == 0 || has_spare && queue.running < queue.max_running;
        let ready = self.queues.iter_mut().filter(|(_, queue)| !queue.waiting.is_empty() && may_run(queue));
        let (&tenant, queue) = ready.min_by_key(|(_, queue)| (queue.running, queue.turn))?;
        (self.running, self.turn) = (self.running + 1, self.turn + 1);
        (queue.running, queue.turn) = (queue.running + 1, self.turn);
        Some((tenant, queue.waiting.pop_front()?.1))
    }

    fn forget_if_idle(&mut self, tenant: i64) {
        if self.queues.get(&tenant).is_some_and(|queue| queue.running == 0 && queue.waiting.is_empty()) {
            self.queues.remove(&tenant);
        }
    }
}

#[derive(Clone, Copy)]
pub enum Place {
    /// Before the tenant's other tasks.
    First,
    Last,
}

impl Scheduler {
    pub fn new(slots: usize) -> Self {
        Self { slots, state: Mutex::default(), changed: Condvar::new() }
    }

    /// Queues a task. Once the scheduler has closed, it is dropped.
    pub fn add(&self, tenant: &Tenant, id: &str, place: Place, work: impl FnOnce() + Send + 'static) {
        let mut state = self.state.lock();
        if state.closed {
            return;
        }
        state.turn += 1;
        let new = Queue { waiting: VecDeque::new(), running: 0, max_running: 0, turn: state.turn };
        let queue = state.queues.entry(tenant.id).or_insert(new);
        queue.max_running = tenant.quotas[Quota::Running];
        match place {
            Place::First => queue.waiting.push_front((id.into(), Box::new(work))),
            Place::Last => queue.waiting.push_back((id.into(), Box::new(work))),
        }
        self.changed.notify_one();
    }

    /// Drops those of a tenant's waiting tasks whose ids are `unwanted`.
    pub fn withdraw(&self, tenant: i64, unwanted: impl Fn(&str) -> bool) {
        let mut state = self.state.lock();
        let Some(queue) = state.queues.get_mut(&tenant) else { return };
        let (dropped, kept): (VecDeque<_>, _) = queue.waiting.drain(..).partition(|(id, _)| unwanted(id));
        queue.waiting = kept;
        state.forget_if_idle(tenant);
        // Dropping a task may remove a large file.
        drop((state, dropped));
    }

    /// Takes note of a tenant's quota as it is now.
    pub fn update(&self, tenant: &Tenant) {
        if let Some(queue) = self.state.lock().queues.get_mut(&tenant.id) {
            queue.max_running = tenant.quotas[Quota::Running];
            self.changed.notify_one();
        }
    }

    /// The tenants that have tasks.
    pub fn tenants(&self) -> Vec<i64> {
        self.state.lock().queues.keys().copied().collect()
    }

    pub fn running(&self) -> usize {
        self.state.lock().running
    }

    /// Starts no more tasks, and drops those that wait.
    pub fn close(&self) {
        self.state.lock().closed = true;
        self.changed.notify_all();
        self.tenants().into_iter().for_each(|tenant| self.withdraw(tenant, |_| true));
    }

    /// The life of one slot's thread.
    pub fn serve(&self) {
        let mut state = self.state.lock();
        while !state.closed {
            let Some((tenant, work)) = state.take(self.slots) else {
                self.changed.wait(&mut state);
                continue;
            };
            // One change may have let several tasks start.
            self.changed.notify_one();
            drop(state);
            _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
            state = self.state.lock();
            state.running -= 1;
            state.queues.entry(tenant).and_modify(|queue| queue.running -= 1);
            state.forget_if_idle(tenant);
        }
    }
}
