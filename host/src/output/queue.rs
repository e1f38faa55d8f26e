//! Writing chunks in the order of their tasks.

use std::collections::{BTreeMap, VecDeque};

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::parts::Parts;
use crate::order::Place;
use crate::{Monitor, Result};

/// What an entry weighs beside its bytes.
const ENTRY_BYTES: usize = 256;
const MAX_SPARE_BUFFERS: usize = 16;
/// A buffer that a long row has grown past this is not kept.
const MAX_SPARE_BYTES: usize = 1 << 20;

pub enum Entry {
    /// Bytes of a part.
    Chunk(u32, Vec<u8>),
    /// The end of a task, and whether it is its file's last.
    End(bool),
}

impl Entry {
    fn weight(&self) -> usize {
        ENTRY_BYTES + if let Self::Chunk(_, bytes) = self { bytes.capacity() } else { 0 }
    }
}

struct State<'a> {
    /// The task whose turn it is.
    turn: Place,
    waiting: BTreeMap<Place, VecDeque<Entry>>,
    weight: usize,
    /// None while a thread is writing.
    parts: Option<Parts<'a>>,
    spare: Vec<Vec<u8>>,
}

/// Whichever thread finds the writer free writes all that is due, and the others go on working
/// until too much is waiting.
pub struct Queue<'a> {
    state: Mutex<State<'a>>,
    changed: Condvar,
    max_weight: usize,
    monitor: &'a Monitor,
}

impl<'a> Queue<'a> {
    pub fn new(parts: Parts<'a>, max_weight: usize, monitor: &'a Monitor) -> Self {
        let state = State {
            turn: Place::default(),
            waiting: BTreeMap::new(),
            weight: 0,
            parts: Some(parts),
            spare: Vec::new(),
        };
        Self { state: Mutex::new(state), changed: Condvar::new(), max_weight, monitor }
    }

    /// An empty buffer that has been used before, if there is one.
    pub fn spare_buffer(&self) -> Vec<u8> {
        self.state.lock().spare.pop().unwrap_or_default()
    }

    pub fn push(&self, place: Place, entry: Entry) -> Result<()> {
        let mut state = self.state.lock();
        while state.weight > self.max_weight && (place != state.turn || state.parts.is_none()) {
            self.monitor.wait(&self.changed, &mut state)?;
        }
        state.weight += entry.weight();
        state.waiting.entry(place).or_default().push_back(entry);
        let Some(mut parts) = state.parts.take() else { return Ok(()) };
        loop {
            let turn = state.turn;
            let Some(entry) = state.waiting.get_mut(&turn).and_then(VecDeque::pop_front) else { break };
            state.weight -= entry.weight();
            match entry {
                Entry::Chunk(part, mut bytes) => {
                    let write = || self.monitor.check().and_then(|()| parts.write(part, &bytes));
                    MutexGuard::unlocked(&mut state, write).map_err(|error| self.monitor.halt(error))?;
                    bytes.clear();
                    if state.spare.len() < MAX_SPARE_BUFFERS && bytes.capacity() <= MAX_SPARE_BYTES {
                        state.spare.push(bytes);
                    }
                }
                Entry::End(last) => {
                    state.waiting.remove(&turn);
                    state.turn = turn.next(last);
                }
            }
            self.changed.notify_all();
        }
        state.parts = Some(parts);
        self.changed.notify_all();
        Ok(())
    }

    /// The writer, once every task has ended.
    pub fn into_parts(self) -> Parts<'a> {
        let state = self.state.into_inner();
        assert!(state.waiting.is_empty(), "a task's rows were never written");
        state.parts.expect("no thread is writing")
    }
}
