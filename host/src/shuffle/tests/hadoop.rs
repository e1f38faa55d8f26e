//! Keys, each with the part of 3 and of 7 where Hadoop 3.5.0 put it.

use mrhost_wire::Kind;

use super::harness::{Setup, shuffled};
use super::model::{Pair, Value};
use super::plain_schema;
use crate::plan::{Field, Fold};
use crate::shuffle::{Combining, Schema};

#[rustfmt::skip]
const TEXTS: &[(&str, u32, u32)] = &[
    ("", 1, 1), ("a", 2, 2), ("Max", 1, 4), ("zs", 1, 0), ("ls", 2, 0), ("ww", 2, 2), ("hello", 2, 5),
    ("Hadoop", 2, 5), ("20160101", 2, 6), ("201601", 0, 0), ("the quick brown fox", 0, 6), ("é", 2, 0),
    ("中", 1, 1), ("中国", 1, 2), ("宝玉", 0, 1), ("行者", 1, 0), ("宋江", 2, 4), ("一个", 1, 1), ("孔明", 1, 4), ("😀", 1, 2),
];

/// As LongWritable or IntWritable, which agree wherever both can hold the number.
#[rustfmt::skip]
const INTEGERS: &[(i64, u32, u32)] = &[
    (-9223372036854775808, 0, 0), (-1234567890123, 1, 1), (-4294967296, 0, 0), (-2147483648, 0, 0),
    (-2147483647, 1, 1), (-555, 2, 0), (-7, 1, 2), (-3, 2, 6), (-2, 0, 0), (-1, 1, 1), (0, 0, 0), (1, 1, 1),
    (2, 2, 2), (3, 0, 3), (6, 0, 6), (7, 1, 0), (8, 2, 1), (43, 1, 1), (555, 0, 2), (65536, 1, 2), (201601, 1, 1),
    (20160101, 2, 3), (2147483647, 1, 1), (2147483648, 0, 0), (4294967296, 0, 0), (4294967297, 1, 1),
    (4294967301, 2, 5), (1234567890123, 1, 1), (9223372036854775807, 1, 1),
];

/// A key's part must not depend on its direction, on what follows it, or on how its values are combined.
fn check(kind: Kind, vectors: Vec<(Value, u32, u32)>) {
    let (field, integer) = (Field::new(kind), Field::new(Kind::Integer));
    let counted = plain_schema(vec![field], vec![integer]);
    let schemas = [
        plain_schema(vec![field], Vec::new()),
        plain_schema(vec![Field { descending: true, optional: true, ..field }], Vec::new()),
        Schema { group_fields: 1, ..plain_schema(vec![field, integer], Vec::new()) },
        Schema { combining: Combining::Folds, folds: Some(vec![vec![Fold::Sum]]), ..counted.clone() },
        counted,
    ];
    for (schema, parts) in schemas.iter().flat_map(|schema| [(schema, 3), (schema, 7)]) {
        let pair = |(key, ..): &(Value, _, _)| Pair {
            key: [key.clone(), Value::Integer(9)][..schema.key.len()].to_vec(),
            value: vec![Value::Integer(1); schema.value.len()],
        };
        let setup = Setup { memory: 1 << 20, threads: 1, task_pairs: 100 };
        let (actual, _) =
            shuffled(&Schema { parts, ..schema.clone() }, setup, &vectors.iter().map(pair).collect::<Vec<_>>());
        for (key, of_three, of_seven) in &vectors {
            let part = actual.iter().find(|reduced| reduced.pair.key[0] == *key).unwrap().part;
            assert_eq!(part, if parts == 3 { *of_three } else { *of_seven }, "{key:?} in {schema:?}");
        }
    }
}

#[test]
fn text_goes_where_hadoop_puts_it() {
    check(Kind::Text, TEXTS.iter().map(|&(key, three, seven)| (Value::String(key.into()), three, seven)).collect());
}

#[test]
fn integers_go_where_hadoop_puts_them() {
    check(Kind::Integer, INTEGERS.iter().map(|&(key, three, seven)| (Value::Integer(key), three, seven)).collect());
}

#[test]
fn a_key_of_several_fields_has_one_part_with_or_without_a_combiner() {
    let (text, integer) = (Field::new(Kind::Bytes), Field::new(Kind::Integer));
    let lasts = TEXTS.iter().map(|(last, ..)| last.as_bytes()).chain([&b"\0"[..], b"a\x01", b"\x02\0b"]);
    let pair = |last: &[u8]| Pair {
        key: vec![Value::String("first".into()), Value::String(last.into())],
        value: vec![Value::Integer(1)],
    };
    let (pairs, plain) =
        (lasts.map(pair).collect::<Vec<_>>(), Schema { parts: 4, ..plain_schema(vec![text; 2], vec![integer]) });
    let parts = |schema: &Schema| {
        let (reduced, _) = shuffled(schema, Setup { memory: 1 << 20, threads: 1, task_pairs: 100 }, &pairs);
        reduced.into_iter().map(|reduced| (reduced.part, reduced.pair.key)).collect::<Vec<_>>()
    };
    assert_eq!(parts(&plain), parts(&Schema { combining: Combining::Guest, ..plain.clone() }));
    assert!((0..4).all(|part| parts(&plain).iter().any(|(own, _)| *own == part)));
}
