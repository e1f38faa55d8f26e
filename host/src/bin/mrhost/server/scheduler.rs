//! Whose task gets the next free slot.

use std::collections::{HashMap, VecDeque};
use std::thread::Scope;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::quotas::Quota;
use super::store::tenants::Tenant;

/// A task that has run for this long gets only the CPU time that others leave, or soon will.
const LONG: Duration = Duration::from_millis(500);

type Work = Box<dyn FnOnce() + Send>;

struct Queue {
    /// Each task's id, its place and its work.
    waiting: VecDeque<(String, Place, Work)>,
    running: u64,
    max_running: u64,
    /// When it was last served, or else began to wait.
    turn: u64,
}

#[derive(Default)]
struct State {
    /// Only of the tenants that have tasks.
    queues: HashMap<i64, Queue>,
    /// When each running task started.
    running: Vec<Instant>,
    /// The threads that wait for a task.
    idle: usize,
    turn: u64,
    closed: bool,
}

/// A free slot goes to the tenant that holds the fewest, and among those to the one that has waited longest.
/// The last quarter of the slots go only to tenants that hold none, so that a newcomer seldom waits at all.
pub struct Scheduler {
    pub slots: usize,
    /// Whether a tenant that holds no slot may start beside the long tasks of others, in one more.
    is_elastic: bool,
    state: Mutex<State>,
    changed: Condvar,
}

impl State {
    fn take(&mut self, slots: usize, is_elastic: bool, now: Instant) -> Option<(i64, Work)> {
        if self.running.iter().filter(|&&started| !is_elastic || now - started < LONG).count() >= slots {
            return None;
        }
        let has_spare = self.running.len() + slots.div_ceil(4) < slots;
        let may_run = |queue: &Queue| {
            let Some(&(_, place, _)) = queue.waiting.front() else { return false };
            queue.running == 0 || has_spare && queue.running < queue.max_running + u64::from(place == Place::First)
        };
        let ready = self.queues.iter_mut().filter(|(_, queue)| may_run(queue));
        let (&tenant, queue) = ready.min_by_key(|(_, queue)| (queue.running, queue.turn))?;
        self.running.push(now);
        self.turn += 1;
        (queue.running, queue.turn) = (queue.running + 1, self.turn);
        Some((tenant, queue.waiting.pop_front()?.2))
    }

    fn forget_if_idle(&mut self, tenant: i64) {
        if self.queues.get(&tenant).is_some_and(|queue| queue.running == 0 && queue.waiting.is_empty()) {
            self.queues.remove(&tenant);
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    /// Before the tenant's other tasks, and beside as many as its quota lets run.
    First,
    Last,
}

impl Scheduler {
    pub fn fixed(slots: usize) -> Self {
        Self { slots, is_elastic: false, state: Mutex::default(), changed: Condvar::new() }
    }

    pub fn elastic(slots: usize) -> Self {
        Self { is_elastic: true, ..Self::fixed(slots) }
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
            Place::First => queue.waiting.push_front((id.into(), place, Box::new(work))),
            Place::Last => queue.waiting.push_back((id.into(), place, Box::new(work))),
        }
        self.changed.notify_one();
    }

    /// Drops those of a tenant's waiting tasks whose ids are `unwanted`.
    pub fn withdraw(&self, tenant: i64, unwanted: impl Fn(&str) -> bool) {
        let mut state = self.state.lock();
        let Some(queue) = state.queues.get_mut(&tenant) else { return };
        let (dropped, kept): (VecDeque<_>, _) = queue.waiting.drain(..).partition(|(id, ..)| unwanted(id));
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
        self.state.lock().running.len()
    }

    /// Starts no more tasks, and drops those that wait.
    pub fn close(&self) {
        self.state.lock().closed = true;
        self.changed.notify_all();
        self.tenants().into_iter().for_each(|tenant| self.withdraw(tenant, |_| true));
    }

    /// Runs tasks until it is closed.
    pub fn serve(&self) {
        std::thread::scope(|scope| self.take_tasks(scope));
    }

    /// The life of one thread. The last idle one starts another before it works.
    fn take_tasks<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) {
        let mut state = self.state.lock();
        while !state.closed {
            let started = Instant::now();
            let Some((tenant, work)) = state.take(self.slots, self.is_elastic, started) else {
                state.idle += 1;
                if state.running.is_empty() {
                    self.changed.wait(&mut state);
                } else {
                    // Nothing tells when a task becomes long.
                    self.changed.wait_for(&mut state, LONG / 4);
                }
                state.idle -= 1;
                continue;
            };
            let is_last = state.idle == 0;
            // One change may have let several tasks start.
            self.changed.notify_one();
            drop(state);
            if is_last {
                // Without it, tasks wait for the threads that there are.
                _ = std::thread::Builder::new()
                    .name("mrhost-slot".into())
                    .spawn_scoped(scope, || self.take_tasks(scope));
            }
            _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
            state = self.state.lock();
            let own = state.running.iter().position(|&other| other == started);
            state.running.swap_remove(own.expect("it was counted"));
            state.queues.entry(tenant).and_modify(|queue| queue.running -= 1);
            state.forget_if_idle(tenant);
        }
    }
}
