//! The shuffle against a plain sort and group, on seeded random pairs.

mod edges;
mod exact;
mod hadoop;
mod harness;
mod model;

use std::collections::BTreeMap;

use mrhost_wire::Kind;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use self::harness::{Reduced, Setup, TINY, chosen_part, combine, shuffled};
use self::model::{Pair, Value, any_field, any_keys, any_value, compare, pick};
use super::{Combining, Schema};
use crate::plan::{Field, Fold, Partitioning, Reduce};
use crate::report::Counter;

/// One part, and nothing that combines.
fn plain_schema(key: Vec<Field>, value: Vec<Field>) -> Schema {
    let (partitioning, combining, reduce) = (Partitioning::Hash, Combining::Nothing, Reduce::Identity);
    Schema { group_fields: key.len(), key, value, partitioning, parts: 1, combining, folds: None, reduce }
}

fn any_schema(rng: &mut StdRng) -> Schema {
    let key: Vec<_> = (0..pick(rng, &[0, 1, 1, 1, 2, 2, 3])).map(|_| any_field(rng)).collect();
    let value = (0..rng.random_range(0..3)).map(|_| Field { descending: false, ..any_field(rng) }).collect();
    Schema {
        group_fields: if rng.random_bool(0.4) { rng.random_range(0..=key.len()) } else { key.len() },
        partitioning: pick(rng, &[Partitioning::Hash, Partitioning::TotalOrder, Partitioning::Custom]),
        parts: pick(rng, &[1, 1, 2, 7, 300]),
        reduce: pick(rng, &[Reduce::Identity, Reduce::Stateless, Reduce::Stateful]),
        ..plain_schema(key, value)
    }
}

fn any_pairs(rng: &mut StdRng, schema: &Schema) -> Vec<Pair> {
    let count = pick(rng, &[0, 1, 50, 3000, 3000, 3000, 9000]);
    let keys = any_keys(rng, &schema.key, count).into_iter();
    keys.map(|key| Pair { key, value: schema.value.iter().map(|field| any_value(rng, field)).collect() }).collect()
}

/// A stable sort by part and key. Where the host is free to choose a group's part, it is the one
/// that `actual` shows, so a group that lies in two parts makes a difference.
fn sorted(schema: &Schema, pairs: &[Pair], actual: &[Reduced]) -> Vec<Reduced> {
    let group = |pair: &Pair| pair.key[..schema.group_fields].to_vec();
    let parts: BTreeMap<_, _> = actual.iter().map(|reduced| (group(&reduced.pair), reduced.part)).collect();
    let part = |pair: &Pair| match schema.partitioning {
        Partitioning::Custom => chosen_part(&pair.key).rem_euclid(schema.parts.into()) as u32,
        _ => parts.get(&group(pair)).copied().unwrap_or(0),
    };
    let mut expected: Vec<_> =
        pairs.iter().map(|pair| Reduced { part: part(pair), opens_group: true, pair: pair.clone() }).collect();
    expected.sort_by(|left, right| compare(&schema.key, &left.pair.key, &right.pair.key));
    if schema.partitioning != Partitioning::TotalOrder {
        expected.sort_by_key(|reduced| reduced.part);
    }
    for at in 1..expected.len() {
        let [before, this] = [at - 1, at].map(|at| (expected[at].part, group(&expected[at].pair)));
        expected[at].opens_group = before != this;
    }
    expected
}

fn by_key(pairs: &[Reduced]) -> impl Iterator<Item = &[Reduced]> {
    pairs.chunk_by(|left, right| left.pair.key == right.pair.key && !right.opens_group)
}

#[track_caller]
fn assert_same(actual: &[Reduced], expected: &[Reduced], case: impl std::fmt::Debug) {
    let differing = (0..actual.len().max(expected.len())).find(|&at| actual.get(at) != expected.get(at));
    if let Some(at) = differing {
        panic!("pair {at} is {:?}, not {:?}, in {case:?}", actual.get(at), expected.get(at));
    }
}

#[test]
fn it_equals_a_stable_sort_and_spills_when_it_must() {
    let mut spilled = 0;
    for seed in 0..300 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let (schema, setup) = (any_schema(rng), Setup::any(rng));
        let pairs = any_pairs(rng, &schema);
        let (actual, report) = shuffled(&schema, setup, &pairs);
        assert_same(&actual, &sorted(&schema, &pairs, &actual), (seed, &schema, setup));
        assert_eq!(report.get(Counter::ReduceInput), pairs.len() as u64);
        assert_eq!(report.get(Counter::ReduceGroups), actual.iter().filter(|pair| pair.opens_group).count() as u64);
        let has_spilled = report.get(Counter::Spilled) > 0;
        assert!(has_spilled || setup.memory > TINY || pairs.len() < 9000 || schema.value.is_empty(), "{seed}");
        assert!(!has_spilled || setup.memory < 64 << 20, "{seed}");
        spilled += usize::from(has_spilled);
    }
    assert!(spilled > 60, "only {spilled} cases spilled");
}

#[test]
fn a_combiner_leaves_each_key_its_total() {
    let (mut shrunk, mut spilled) = (0, 0);
    for seed in 0..150 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let reduce = pick(rng, &[Reduce::Stateless, Reduce::Stateful]);
        let (schema, setup) = (Schema { combining: Combining::Guest, reduce, ..any_schema(rng) }, Setup::any(rng));
        let pairs = any_pairs(rng, &schema);
        let (actual, report) = shuffled(&schema, setup, &pairs);
        let total = |pairs: &[Reduced]| {
            let mut first = pairs[0].clone();
            first.pair.value = combine(pairs.iter().map(|reduced| reduced.pair.value.clone()));
            first
        };
        let totals = |pairs: &[Reduced]| by_key(pairs).map(total).collect::<Vec<_>>();
        assert_same(&totals(&actual), &totals(&sorted(&schema, &pairs, &actual)), (seed, &schema, setup));
        shrunk += usize::from(report.get(Counter::CombinerCalls) > 0 && actual.len() < pairs.len());
        spilled += usize::from(report.get(Counter::Spilled) > 0);
    }
    assert!(shrunk > 60 && spilled > 15, "{shrunk} cases shrank and {spilled} spilled");
}

/// Numbers that can be folded: all alike, which keeps to the fast paths, or of every size.
fn foldable(rng: &mut StdRng, field: &Field, alike: bool) -> Value {
    match any_value(rng, field) {
        Value::Float(bits) if !f64::from_bits(bits).is_finite() => Value::Float(0.1_f64.to_bits()),
        Value::Decimal(_) if alike => Value::Decimal(mrhost_wire::Decimal::new(rng.random_range(-999..999), -1)),
        Value::Integer(integer) if alike => Value::Integer(integer % 1000),
        value => value,
    }
}

#[test]
fn every_fold_equals_exact_arithmetic() {
    use Fold::{Count, Max, Mean, Min, Stddev, Sum, WholeMean};
    let mut spilled = 0;
    for seed in 0..120 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let (mut schema, setup, alike) = (any_schema(rng), Setup::any(rng), rng.random());
        schema.value.push(Field::new(pick(rng, &[Kind::Integer, Kind::Decimal])));
        let folds_of = |field: &Field| match pick(rng, &[1, 1, 3, 7]) {
            _ if field.kind.is_string() => vec![Count],
            count => [Count, Sum, Min, Max, Mean, WholeMean, Stddev].sample(rng, count).copied().collect(),
        };
        let folds: Vec<_> = schema.value.iter().map(folds_of).collect();
        (schema.folds, schema.reduce) = (Some(folds.clone()), Reduce::Identity);
        schema.combining = pick(rng, &[Combining::Folds, Combining::Folds, Combining::Nothing]);
        let count = pick(rng, &[0, 2, 50, 1500, 1500]);
        let keys = any_keys(rng, &schema.key, count).into_iter();
        let pair = |key| Pair { key, value: schema.value.iter().map(|field| foldable(rng, field, alike)).collect() };
        let pairs: Vec<_> = keys.map(pair).collect();
        let (actual, report) = shuffled(&schema, setup, &pairs);
        let (expected, case) = (sorted(&schema, &pairs, &actual), (seed, &schema, setup));
        assert_eq!(actual.len(), by_key(&expected).count(), "{case:?}");
        for (folded, pairs) in actual.iter().zip(by_key(&expected)) {
            let first = &pairs[0];
            assert_eq!((folded.part, &folded.pair.key), (first.part, &first.pair.key), "{case:?}");
            assert_eq!(folded.opens_group, first.opens_group, "{case:?}");
            let mut results = &folded.pair.value[..];
            for (field, folds) in folds.iter().enumerate() {
                let values: Vec<_> = pairs.iter().map(|reduced| &reduced.pair.value[field]).collect();
                let results = results.split_off(..folds.len()).unwrap();
                assert!(exact::are_right(folds, &values, results), "{folds:?} gave {results:?} in {case:?}");
            }
        }
        spilled += usize::from(report.get(Counter::Spilled) > 0);
    }
    assert!(spilled > 10, "only {spilled} cases spilled");
}

/// Enough keys for the table to grow, to be given up when they stop repeating, and for the sort's widest passes.
#[test]
fn many_keys_are_counted_right() {
    let rng = &mut StdRng::seed_from_u64(1);
    let word = |at: u64| rng.random_range(0..if at < 100_000 { 30_000 } else { 3_000_000 }).to_string();
    let words: Vec<_> = (0..400_000).map(word).collect();
    let pair = |word: &String| Pair { key: vec![Value::String(word.clone().into())], value: vec![Value::Integer(1)] };
    let pairs: Vec<_> = words.iter().map(pair).collect();
    let mut counts = BTreeMap::new();
    pairs.iter().for_each(|pair| *counts.entry(&pair.key).or_insert(0) += 1);
    for (combining, memory, threads) in
        [(Combining::Folds, 256 << 20, 1), (Combining::Guest, 256 << 20, 2), (Combining::Folds, 4 << 20, 2)]
    {
        let plain = plain_schema(vec![Field::new(Kind::Text)], vec![Field::new(Kind::Integer)]);
        let schema = Schema { combining, folds: Some(vec![vec![Fold::Sum]]), reduce: Reduce::Stateless, ..plain };
        let (actual, _) = shuffled(&schema, Setup { memory, threads, task_pairs: 50_000 }, &pairs);
        let actual = actual.iter().map(|reduced| (&reduced.pair.key, reduced.pair.value.clone()));
        assert!(actual.eq(counts.iter().map(|(&key, &count)| (key, vec![Value::Integer(count)]))), "{combining:?}");
    }
}

#[test]
fn ordered_parts_share_the_keys() {
    let plain = plain_schema(vec![Field::new(Kind::Integer)], Vec::new());
    let schema = Schema { partitioning: Partitioning::TotalOrder, parts: 4, ..plain };
    let pair = |at: i64| Pair { key: vec![Value::Integer(at * 7919 % 20_000)], value: Vec::new() };
    let pairs: Vec<_> = (0..20_000).map(pair).collect();
    for memory in [TINY, 64 << 20] {
        let (actual, _) = shuffled(&schema, Setup { memory, threads: 2, task_pairs: 1000 }, &pairs);
        let sizes = [0, 1, 2, 3].map(|part| actual.iter().filter(|reduced| reduced.part == part).count());
        assert!(sizes.iter().all(|size| (3500..6500).contains(size)), "{sizes:?}");
    }
}
