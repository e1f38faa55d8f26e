//! Stored forms at the edges of their range.

use mrhost_wire::{Block, Column, Decimal, Kind};

use super::harness::{Reduced, Setup, shuffled};
use super::model::{Pair, Value};
use super::plain_schema;
use crate::plan::{Field, Fold, Reduce};
use crate::shuffle::fold::Folder;
use crate::shuffle::key::KeyCodec;
use crate::shuffle::value::encode_tagged;
use crate::shuffle::{Combining, Schema};

#[test]
fn a_decimal_key_that_fits_only_a_cell_comes_back_as_a_number() {
    let codec = KeyCodec::new(&plain_schema(vec![Field::new(Kind::Decimal)], Vec::new()));
    for coefficient in [1, -7, 12, 1000, i64::MAX, i64::MIN] {
        for exponent in -400..=400 {
            let number = Decimal::new(coefficient.into(), exponent);
            let (mut column, mut scratch) = (Column::new(Kind::Decimal), Column::default());
            column.push_decimal(number);
            let mut decoded = Block::new([Kind::Decimal]);
            codec.decode(codec.encode(&[column.view()], 1, &mut scratch).string(0), &mut decoded).unwrap();
            assert_eq!(decoded.columns[0].view().decimal(0), Some(number));
        }
    }
}

#[test]
fn a_stored_count_that_could_overflow_is_damage() {
    let schema = plain_schema(Vec::new(), vec![Field::new(Kind::Integer)]);
    let mut folder = Folder::new(&Schema { folds: Some(vec![vec![Fold::Sum]]), ..schema }).unwrap();
    folder.grow(1);
    let merged = [-1, i64::MAX, 1].map(|count| {
        let mut state = Vec::new();
        [count, 5].into_iter().for_each(|number| encode_tagged(number, 0, &mut state));
        folder.merge(0, state[..].into()).is_some()
    });
    assert_eq!(merged, [false, true, false]);
}

#[test]
fn a_reducer_gets_a_folded_decimal_in_one_form() {
    let folds = Some(vec![vec![Fold::Max]]);
    let plain = plain_schema(vec![Field::new(Kind::Integer)], vec![Field::new(Kind::Decimal)]);
    let schema = Schema { combining: Combining::Folds, folds, reduce: Reduce::Stateless, ..plain };
    let pair = |(key, (coefficient, exponent))| Pair {
        key: vec![Value::Integer(key)],
        value: vec![Value::Decimal(Decimal::small(coefficient, exponent))],
    };
    let pairs: Vec<_> = (0..).zip([(250, -2), (5000, -3), (0, -3), (1, 3), (1000, 0)]).map(pair).collect();
    let (reduced, _) = shuffled(&schema, Setup { memory: 1 << 20, threads: 1, task_pairs: 100 }, &pairs);
    let form = |reduced: &Reduced| match reduced.pair.value[..] {
        [Value::Decimal(number)] => (number.coefficient(), number.exponent()),
        _ => panic!("it is not a decimal"),
    };
    assert_eq!(reduced.iter().map(form).collect::<Vec<_>>(), [(25, -1), (5, 0), (0, 0), (1000, 0), (1000, 0)]);
}
