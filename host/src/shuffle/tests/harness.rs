//! Takes pairs through a shuffle as the map and reduce phases do.

use std::collections::BTreeMap;
use std::sync::Arc;

use mrhost_wire::{Block, Groups, Kind};
use parking_lot::Mutex;
use rand::RngExt;
use rand::rngs::StdRng;

use super::model::{Pair, Row, Value, pick, push, read};
use crate::disk::TempSpace;
use crate::plan::{Partitioning, Reduce};
use crate::report::{Counters, StageReport};
use crate::shuffle::{Budget, Collector, Combiner, GroupReader, Merge, Schema, Shuffle};
use crate::threads::{on_every_thread, pool};
use crate::{Monitor, Result};

/// The smallest budget that a user may give.
pub const TINY: usize = 16 << 10;

/// The settings that must not change a result.
#[derive(Clone, Copy, Debug)]
pub struct Setup {
    pub memory: usize,
    pub threads: usize,
    pub task_pairs: usize,
}

impl Setup {
    pub fn any(rng: &mut StdRng) -> Self {
        Self {
            memory: pick(rng, &[TINY, TINY, 100 << 10, 1 << 20, 64 << 20]),
            threads: rng.random_range(1..=4),
            task_pairs: pick(rng, &[1, 7, 300, 5000]),
        }
    }
}

/// A pair as a reducer gets it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reduced {
    pub part: u32,
    pub opens_group: bool,
    pub pair: Pair,
}

/// What the mapper chooses under custom partitioning. It may spread a group over several parts.
pub fn chosen_part(key: &Row) -> i64 {
    let weight = |value: &Value| match value {
        Value::Integer(integer) => integer % 1000,
        Value::Float(bits) => (bits % 1000) as i64,
        Value::String(bytes) => -(bytes.len() as i64),
        _ => 5,
    };
    key.iter().map(weight).sum()
}

/// Adds integers and keeps the largest of anything else.
pub fn combine(values: impl IntoIterator<Item = Row>) -> Row {
    let both = |values| match values {
        (Value::Integer(left), Value::Integer(right)) => Value::Integer(left.wrapping_add(right)),
        (Value::Null, other) | (other, Value::Null) => other,
        (left, right) => left.max(right),
    };
    values.into_iter().reduce(|left, right| left.into_iter().zip(right).map(both).collect()).unwrap()
}

/// Each key of a batch with its values.
fn unpack(groups: &Groups) -> Vec<(Row, Vec<Row>)> {
    let (keys, values, mut start) = (groups.keys.view(), groups.values.view(), 0);
    assert_eq!([groups.ends.len(), groups.opens.len()], [keys.rows; 2]);
    let unpacked = (0..keys.rows).map(|key| {
        let end = u32::from_le_bytes(groups.ends[key]) as usize;
        assert!(start < end, "a key has no values");
        (read(&keys, key), (std::mem::replace(&mut start, end)..end).map(|row| read(&values, row)).collect())
    });
    unpacked.collect()
}

struct OwnCombiner;

impl Combiner for OwnCombiner {
    fn combine(&mut self, groups: &Groups, out: &mut Block) -> Result<()> {
        unpack(groups).into_iter().for_each(|(_, values)| push(out, &combine(values)));
        Ok(())
    }
}

fn collect(shuffle: &Shuffle<'_>, setup: Setup, pairs: &[Pair]) -> Result<()> {
    let (schema, mut collector) = (shuffle.schema, Collector::new(shuffle));
    let part = (schema.partitioning == Partitioning::Custom).then_some(Kind::Integer);
    let mut block = Block::new(schema.key.iter().chain(&schema.value).map(|field| field.kind).chain(part));
    let tasks = pairs.chunks(setup.task_pairs).enumerate();
    for (task, pairs) in tasks.skip(rayon::current_thread_index().unwrap()).step_by(setup.threads) {
        collector.begin_task(task as u32 / 300, task as u64 % 300);
        for pairs in pairs.chunks(1500) {
            block.clear();
            for Pair { key, value } in pairs {
                push(&mut block, key.iter().chain(value).chain([&Value::Integer(chosen_part(key))]));
            }
            collector.collect(&block.view(), &mut OwnCombiner)?;
        }
    }
    collector.finish(&mut OwnCombiner)
}

/// Reads one task: the parts that it began, and its pairs.
fn read_task(reader: &mut GroupReader<'_, '_>) -> Result<(Vec<u32>, Vec<Reduced>)> {
    let (mut parts, mut pairs) = (Vec::new(), Vec::new());
    while let Some(part) = reader.next_part()? {
        parts.push(part);
        while let Some(groups) = reader.next_batch()? {
            for ((key, values), &opens) in unpack(groups).into_iter().zip(&groups.opens) {
                pairs.extend(values.into_iter().enumerate().map(|(at, value)| Reduced {
                    part,
                    opens_group: opens == 1 && at == 0,
                    pair: Pair { key: key.clone(), value },
                }));
            }
        }
    }
    Ok((parts, pairs))
}

/// What the reducers get, in the order of their tasks.
pub fn shuffled(schema: &Schema, setup: Setup, pairs: &[Pair]) -> (Vec<Reduced>, StageReport) {
    let (monitor, counters, tasks) = (Monitor::default(), Counters::default(), Mutex::new(BTreeMap::new()));
    let temp = Arc::new(TempSpace { dir: std::env::temp_dir(), keep_free: 0 });
    let shuffle = Shuffle::new(schema, Budget::new(setup.memory, setup.threads), &temp, &counters, &monitor);
    let outcome = pool(setup.threads, &monitor.limits).unwrap().install(|| {
        on_every_thread(&monitor, || collect(&shuffle, setup, pairs))?;
        let runs = shuffle.take_runs()?;
        let merge = Merge::new(&shuffle, runs)?;
        on_every_thread(&monitor, || {
            let mut reader = GroupReader::new(&merge);
            while let Some(number) = reader.next_task()? {
                let task = read_task(&mut reader)?;
                tasks.lock().insert(number, task);
            }
            Ok(())
        })
    });
    outcome.unwrap_or_else(|error| panic!("{error}\n{schema:?}\n{setup:?}"));
    let tasks = tasks.into_inner();
    assert!(tasks.keys().copied().eq(0..tasks.len() as u64), "the output would wait for a task that never comes");
    let (parts, reduced): (Vec<_>, Vec<_>) = tasks.into_values().unzip();
    let parts = parts.concat();
    assert!(parts.is_sorted(), "{parts:?}\n{schema:?}\n{setup:?}");
    if schema.reduce == Reduce::Stateful {
        assert_eq!(parts, Vec::from_iter(0..schema.parts), "{schema:?}\n{setup:?}");
    }
    (reduced.into_iter().flatten().collect(), counters.report("", Default::default()))
}
