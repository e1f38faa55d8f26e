//! A plain sort and plain folds, in place of the host's.

use std::cmp::Ordering;

use mrhost_wire::{Decimal, Groups};

use super::value::{Value, block_of};
use crate::bindings::plans::{Field, Plan};
use crate::{Fold, Result};

pub struct Group {
    key: Vec<Value>,
    pub values: Vec<Vec<Value>>,
}

fn compare(left: &Value, right: &Value) -> Ordering {
    match (left, right) {
        (Value::Float(left), Value::Float(right)) => left.total_cmp(right),
        _ => left.partial_cmp(right).unwrap_or(Ordering::Equal),
    }
}

pub fn group(plan: &Plan, mut pairs: Vec<Vec<Value>>) -> Vec<Group> {
    let order = |left: &Vec<Value>, right: &Vec<Value>| {
        let fields = plan.key.iter().zip(left.iter().zip(right));
        fields.fold(Ordering::Equal, |order, (field, (left, right))| {
            let reversed = field.descending && *left != Value::Null && *right != Value::Null;
            order.then(if reversed { compare(right, left) } else { compare(left, right) })
        })
    };
    pairs.sort_by(order);
    let group = |same: &[Vec<Value>]| Group {
        key: same[0][..plan.key.len()].to_vec(),
        values: same.iter().map(|pair| pair[plan.key.len()..].to_vec()).collect(),
    };
    pairs.chunk_by(|left, right| order(left, right).is_eq()).map(group).collect()
}

/// The keys as one batch, in which those that share their first `group_by` fields form a group.
pub fn batch(plan: &Plan, groups: &[Group], group_by: Option<u32>) -> Groups {
    let kind = |field: &Field| field.kind.into();
    let shared = |at: usize| &groups[at].key[..group_by.map_or(plan.key.len(), |fields| fields as usize)];
    let differs = |at: usize| shared(at).iter().zip(shared(at - 1)).any(|(own, other)| compare(own, other).is_ne());
    let ends = groups.iter().scan(0, |end, group| {
        *end += group.values.len() as u32;
        Some(end.to_le_bytes())
    });
    Groups {
        keys: block_of(plan.key.iter().map(kind), groups.iter().map(|group| &group.key)),
        values: block_of(plan.value.iter().map(kind), groups.iter().flat_map(|group| &group.values)),
        ends: ends.collect(),
        opens: (0..groups.len()).map(|at| u8::from(at == 0 || differs(at))).collect(),
    }
}

/// The quotient to as many digits as a decimal holds.
fn divide(total: Decimal, count: usize) -> Decimal {
    let spare = 37_u32.saturating_sub(total.coefficient().unsigned_abs().checked_ilog10().unwrap_or(0));
    Decimal::new(total.coefficient() * 10_i128.pow(spare) / count as i128, total.exponent() - spare as i32)
}

/// A float counts as the decimal that it prints as, so a last digit can differ from the host's.
fn folded(fold: Fold, values: &[&Value]) -> Result<Value> {
    let extreme = |value: Option<&&Value>| Ok(value.map_or(Value::Null, |&value| value.clone()));
    match fold {
        Fold::Count => return Ok(Value::Integer(values.len() as i64)),
        Fold::Min => return extreme(values.iter().min_by(|left, right| compare(left, right))),
        Fold::Max => return extreme(values.iter().max_by(|left, right| compare(left, right))),
        _ if values.len() <= usize::from(fold == Fold::Stddev) => return Ok(Value::Null),
        _ => {}
    }
    let numbers = values.iter().map(|value| Decimal::parse(value.to_string().as_bytes().into(), b'.'));
    let numbers = numbers.collect::<Result<Vec<_>, _>>()?;
    let total = numbers.iter().try_fold(Decimal::default(), |total, &number| total.checked_add(number));
    let total = total.ok_or("a sum of more than 38 digits needs the real host")?;
    let mean = divide(total, values.len());
    Ok(match (fold, values[0]) {
        (Fold::Sum, Value::Float(_)) => Value::Float(total.to_f64()),
        (Fold::Sum, Value::Integer(_)) => total.to_i64().map_or(Value::Decimal(total), Value::Integer),
        (Fold::Sum, _) => Value::Decimal(total),
        (Fold::Mean, _) => Value::Float(mean.to_f64()),
        (Fold::WholeMean, _) => {
            let whole = (mean.exponent()..0).fold(mean.coefficient(), |digits, _| digits / 10);
            Value::Decimal(Decimal::new(whole, mean.exponent().max(0)))
        }
        _ => {
            let squares: f64 = numbers.iter().map(|number| (number.to_f64() - mean.to_f64()).powi(2)).sum();
            Value::Float((squares / (values.len() - 1) as f64).sqrt())
        }
    })
}

impl Group {
    /// Leaves one value, with a field for each fold of each field.
    pub fn fold(&mut self, folds: &[Vec<Fold>]) -> Result<()> {
        let mut results = Vec::new();
        for (at, folds) in folds.iter().enumerate() {
            let present: Vec<_> =
                self.values.iter().map(|row| &row[at]).filter(|&value| *value != Value::Null).collect();
            for &fold in folds {
                results.push(folded(fold, &present)?);
            }
        }
        self.values = vec![results];
        Ok(())
    }

    pub fn pairs(&self) -> impl Iterator<Item = Vec<Value>> {
        self.values.iter().map(|value| [&self.key[..], value].concat())
    }
}
