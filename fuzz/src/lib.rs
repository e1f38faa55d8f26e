//! What the fuzz targets share: plans and pairs made from the fuzzer's bytes, and plain values to compare.

use libfuzzer_sys::arbitrary::{Result, Unstructured};
use mrhost::fuzzing::{self, Shuffling};
use mrhost::plan::{Combine, Field, Fold, InputFormat, Partitioning, Plan, Reduce};
use mrhost::{Form, Format};
use mrhost_wire::{Block, BlockRef, Column, ColumnRef, Decimal, Kind, NULL};

/// A field of a row. Values of one kind compare as keys must.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Value {
    Integer(i64),
    /// The bits, made to compare as [`f64::total_cmp`] does.
    Float(i64),
    Decimal(Decimal),
    String(Vec<u8>),
    Null,
}

/// The fields of a row.
pub fn values(columns: &[ColumnRef<'_>], row: usize) -> Vec<Value> {
    let value = |column: &ColumnRef<'_>| match (column.kind, column.integer(row)) {
        _ if column.tag(row) == NULL => Value::Null,
        (Kind::Integer, cell) => Value::Integer(cell),
        (Kind::Float, bits) => Value::Float(if bits < 0 { bits ^ i64::MAX } else { bits }),
        (Kind::Decimal, _) => Value::Decimal(column.decimal(row).expect("a decimal is a number")),
        (Kind::Text | Kind::Bytes, _) => Value::String(column.string(row).to_vec()),
    };
    columns.iter().map(value).collect()
}

/// The plan of a job that reads this and emits nothing.
pub fn plan(input: InputFormat) -> Plan {
    Plan {
        input,
        splittable: true,
        reusable: true,
        key: Vec::new(),
        value: Vec::new(),
        combine: Combine::Nothing,
        reduce: Reduce::Identity,
        partitioning: Partitioning::Hash,
        group_by: None,
        hidden: 0,
        columns: Vec::new(),
        verbatim: false,
        needle: Vec::new(),
    }
}

fn fields(data: &mut Unstructured<'_>) -> Result<Vec<Field>> {
    let kinds = [Kind::Bytes, Kind::Integer, Kind::Decimal, Kind::Text, Kind::Float];
    (0..data.int_in_range(0..=3)?)
        .map(|_| Ok(Field { kind: *data.choose(&kinds)?, optional: data.arbitrary()?, descending: data.arbitrary()? }))
        .collect()
}

fn folds(field: &Field, data: &mut Unstructured<'_>) -> Result<Vec<Fold>> {
    if field.kind.is_string() {
        return Ok(vec![Fold::Count]);
    }
    let all = [Fold::Sum, Fold::Min, Fold::Max, Fold::Count, Fold::Mean, Fold::WholeMean, Fold::Stddev];
    (0..data.int_in_range(1..=3)?).map(|_| data.choose(&all).copied()).collect()
}

/// Any shuffle, most often with a budget so small that a few pairs make many runs.
pub fn shuffling(data: &mut Unstructured<'_>) -> Result<Shuffling> {
    let (key, value) = (fields(data)?, fields(data)?);
    let combine = match data.int_in_range(0..=2)? {
        0 => Combine::Nothing,
        1 => Combine::Folds(value.iter().map(|field| folds(field, data)).collect::<Result<_>>()?),
        _ => Combine::Combiner,
    };
    let reduces = [Reduce::Stateless, Reduce::Stateful, Reduce::Identity];
    let plan = Plan {
        reduce: *data.choose(&reduces[..if combine == Combine::Combiner { 2 } else { 3 }])?,
        partitioning: *data.choose(&[Partitioning::Hash, Partitioning::TotalOrder, Partitioning::Custom])?,
        group_by: Some(key.len() - data.int_in_range(0..=key.len())?),
        key,
        value,
        combine,
        ..plan(InputFormat::Lines)
    };
    let (parts, memory) = (*data.choose(&[1, 2, 7])?, *data.choose(&[1 << 9, 1 << 11, 1 << 14, 1 << 16])?);
    Ok(Shuffling { plan, parts, combine: data.arbitrary()?, memory })
}

/// The fields that a plan's mapper emits.
pub fn pair(plan: &Plan) -> Vec<Field> {
    let part = (plan.partitioning == Partitioning::Custom).then_some(Field::new(Kind::Integer));
    plan.key.iter().chain(&plan.value).copied().chain(part).collect()
}

fn push_any(field: &Field, data: &mut Unstructured<'_>, column: &mut Column) -> Result<()> {
    let choice: u8 = data.arbitrary()?;
    let len = usize::from(choice % 32).min(data.len());
    let integer = |data: &mut Unstructured<'_>| match choice % 4 {
        0 => data.arbitrary::<i64>(),
        _ => Ok(i64::from(choice as i8) / 4),
    };
    match field.kind {
        _ if field.optional && choice == 1 => column.push_null(),
        Kind::Integer => column.push_integer(integer(data)?),
        Kind::Float if choice.is_multiple_of(8) => column.push_float(data.arbitrary()?),
        Kind::Float => column.push_float(integer(data)? as f64 / 10.0),
        Kind::Decimal if choice.is_multiple_of(7) => {
            column.push_decimal(Decimal::new(data.arbitrary::<i128>()? / 4, data.int_in_range(-320..=260)?));
        }
        Kind::Decimal if choice.is_multiple_of(5) => {
            column.push_decimal(Decimal::new(integer(data)?.into(), data.int_in_range(-400..=400)?));
        }
        Kind::Decimal => column.push_decimal(Decimal::new(integer(data)?.into(), -i32::from(choice % 3))),
        Kind::Text => column.push_string(String::from_utf8_lossy(data.bytes(len)?).as_bytes().into()),
        Kind::Bytes => column.push_string(data.bytes(len)?.into()),
    }
    Ok(())
}

/// A block that follows the format.
pub fn block(fields: &[Field], data: &mut Unstructured<'_>) -> Result<Block> {
    let mut block = Block::new(fields.iter().map(|field| field.kind));
    block.rows = data.int_in_range(0..=40)?;
    for _ in 0..block.rows {
        fields.iter().zip(&mut block.columns).try_for_each(|(field, column)| push_any(field, data, column))?;
    }
    Ok(block)
}

/// A block as text under two separators, as CSV and as JSON.
pub fn printed(rows: &BlockRef<'_>) -> [Vec<u8>; 4] {
    let forms = [(Format::Text, None), (Format::Text, Some("1.".into())), (Format::Csv, None), (Format::Jsonl, None)];
    forms.map(|(format, separator)| {
        fuzzing::format(&Form { format, separator, ..Form::default() }, rows).expect("any block can be printed")
    })
}
