//! The folds that the host computes itself. Each is exact, so none depends on the order of its values.

mod exact;
mod pass;
mod rounding;
mod summary;
mod tally;

use mrhost_wire::{Block, Bytes, Column, ColumnRef, Decimal, Kind, WIDE, write_scaled};

use self::exact::{Accumulator, BIG_BYTES, Big, Keeps};
use self::pass::Pass;
pub use self::pass::Slots;
use self::tally::Tally;
use super::Schema;
use crate::plan::Fold;
use crate::{Error, ErrorKind, Result, memory};

/// One column of the result.
struct Outcome {
    fold: Fold,
    /// The type of the values that were folded.
    kind: Kind,
    accumulator: usize,
}

/// The accumulators of many keys, each key's side by side.
pub struct Folder {
    /// For each of a key's accumulators, the field that it reads and what it keeps.
    layout: Vec<(usize, Keeps)>,
    outcomes: Vec<Outcome>,
    keys: usize,
    /// Keys at the end may lack theirs, while tallies hold all of their values.
    accumulators: Vec<Accumulator>,
    /// One in front of each of a key's accumulators, or none.
    tallies: Vec<Tally>,
    /// What a new key's accumulators start as. Their exponents follow the data, so that a key's
    /// first value takes the fast path too.
    blank: Vec<Accumulator>,
    bigs: Vec<Big>,
    /// Whether results go to a reducer, which expects the values' own type.
    must_fit: bool,
}

impl Folder {
    pub fn new(schema: &Schema) -> Option<Self> {
        let (mut layout, mut outcomes) = (Vec::new(), Vec::new());
        for (field, (folds, value)) in schema.folds.as_ref()?.iter().zip(&schema.value).enumerate() {
            let first = layout.len();
            let needs = |fold| match fold {
                Fold::Count if folds.len() == 1 || value.kind.is_string() => Keeps::Count,
                Fold::Count | Fold::Sum | Fold::Mean | Fold::WholeMean | Fold::Stddev => Keeps::Sum,
                Fold::Min => Keeps::Min,
                Fold::Max => Keeps::Max,
            };
            for &fold in folds {
                let known = layout[first..].iter().position(|&(_, keeps)| keeps == needs(fold));
                outcomes.push(Outcome {
                    fold,
                    kind: value.kind,
                    accumulator: first + known.unwrap_or(layout.len() - first),
                });
                layout.extend(known.is_none().then_some((field, needs(fold))));
                // The squares lie right after their sum.
                if known.is_none() && needs(fold) == Keeps::Sum && folds.contains(&Fold::Stddev) {
                    layout.push((field, Keeps::SumOfSquares));
                }
            }
        }
        let (blank, must_fit) = (vec![Accumulator::default(); layout.len()], schema.reduce.is_guest());
        Some(Self {
            layout,
            outcomes,
            keys: 0,
            accumulators: Vec::new(),
            tallies: Vec::new(),
            blank,
            bigs: Vec::new(),
            must_fit,
        })
    }

    /// For keys that come in any order. It can then only [`encode`](Self::encode) them, not finish them.
    pub fn with_tallies(self) -> Self {
        Self { tallies: self.layout.iter().map(|&(_, keeps)| Tally::new(keeps)).collect(), ..self }
    }

    /// The bytes that it holds once every key has its accumulators, as any batch may bring about.
    pub fn size(&self) -> usize {
        let tallies: usize = self.tallies.iter().map(|tally| size_of_val(tally.cells())).sum();
        self.keys * size_of_val(&self.blank[..]) + tallies + self.bigs.len() * BIG_BYTES
    }

    /// The first tally in use, which is worth fetching from ahead of time.
    pub fn tally(&self) -> &[i64] {
        self.tallies.iter().map(Tally::cells).find(|cells| !cells.is_empty()).unwrap_or_default()
    }

    pub fn clear(&mut self) {
        self.keys = 0;
        self.accumulators.clear();
        self.tallies.iter_mut().for_each(Tally::clear);
        self.bigs.clear();
    }

    /// Gives each of `keys` keys its accumulators.
    pub fn grow(&mut self, keys: usize) {
        grow(&mut self.accumulators, &self.blank, keys);
    }

    /// Folds a batch of values into the accumulators of `keys` keys.
    pub fn add(&mut self, keys: usize, slots: Slots<'_>, columns: &[ColumnRef<'_>]) -> Result<()> {
        for (blank, &(field, keeps)) in self.blank.iter_mut().zip(&self.layout) {
            if let (Keeps::Sum, exponent @ -9..0) = (keeps, columns[field].tag(0)) {
                blank.exponent = blank.exponent.min(exponent.into());
            }
        }
        self.keys = keys;
        let Self { layout, accumulators, tallies, blank, bigs, .. } = self;
        let stride = layout.len();
        for (at, &(field, keeps)) in layout.iter().enumerate().filter(|_| keys > 0) {
            let column = &columns[field];
            let carry = |key: usize, (sum, count)| {
                grow(accumulators, blank, key + 1);
                accumulators[key * stride + at].merge(keeps, sum, count, bigs);
            };
            if let (Some(tally), Slots::Each(slots)) = (tallies.get_mut(at), slots)
                && tally.add(keys, slots, column, carry)
            {
                continue;
            }
            grow(accumulators, blank, keys);
            Pass { accumulators: &mut accumulators[at..], stride, slots, column, keeps, bigs }.fold()?;
        }
        Ok(())
    }

    /// Appends a key's accumulators. It may be called only once for each key.
    pub fn encode(&mut self, key: usize, out: &mut Vec<u8>) {
        let stride = self.layout.len();
        for (at, blank) in self.blank.iter().enumerate() {
            let mut accumulator = *self.accumulators.get(key * stride + at).unwrap_or(blank);
            if let Some((kept, count)) = self.tallies.get(at).and_then(|tally| tally.get(key)) {
                accumulator.merge(self.layout[at].1, kept, count, &mut self.bigs);
            }
            accumulator.encode(&self.bigs, out);
        }
    }

    /// Folds in what [`encode`](Self::encode) wrote, unless it is damaged.
    #[inline]
    pub fn merge(&mut self, key: usize, mut encoded: Bytes<'_>) -> Option<()> {
        let stride = self.layout.len();
        let mut accumulators = self.accumulators[key * stride..][..stride].iter_mut().zip(&self.layout);
        accumulators
            .try_for_each(|(accumulator, &(_, keeps))| accumulator.merge_encoded(keeps, &mut encoded, &mut self.bigs))
    }

    /// A block for [`finish`](Self::finish) to fill.
    pub fn result_block(&self) -> Block {
        Block::new(self.outcomes.iter().map(|outcome| match (outcome.fold, outcome.kind) {
            (Fold::Count, _) => Kind::Integer,
            (Fold::Mean | Fold::Stddev, _) => Kind::Float,
            (Fold::WholeMean, _) => Kind::Decimal,
            (Fold::Sum, Kind::Integer) if !self.must_fit => Kind::Decimal,
            (_, kind) => kind,
        }))
    }

    /// Adds a row of results for each of `keys` keys, and forgets them.
    pub fn finish(&mut self, keys: usize, out: &mut Block) -> Result<()> {
        assert!(self.tallies.is_empty(), "tallies can only be encoded");
        let (stride, bigs) = (self.layout.len(), &self.bigs);
        for (outcome, column) in self.outcomes.iter().zip(&mut out.columns) {
            for of_key in self.accumulators.chunks_exact(stride) {
                let kept = &of_key[outcome.accumulator];
                match outcome.fold {
                    Fold::Count => column.push_integer(kept.count as i64),
                    _ if kept.count <= u64::from(outcome.fold == Fold::Stddev) => column.push_null(),
                    Fold::Mean => column.push_float(rounding::mean(kept, bigs)),
                    Fold::Stddev => {
                        column.push_float(rounding::deviation(kept, &of_key[outcome.accumulator + 1], bigs))
                    }
                    Fold::WholeMean => match rounding::whole_mean(kept, bigs) {
                        Ok(mean) => column.push_integer(mean),
                        Err(mean) => push_big(column, &mean, false)?,
                    },
                    _ => {
                        match (kept.small().filter(|small| small.coefficient().unsigned_abs() >> 63 == 0), column.kind)
                        {
                            (Some(small), Kind::Decimal) if !self.must_fit => column.push_decimal(small),
                            (Some(small), Kind::Decimal) if small.exponent() <= 0 => {
                                column.push_decimal(trimmed(small))
                            }
                            (Some(small), Kind::Integer) => column.push_integer(small.coefficient() as i64),
                            _ => push_big(column, &kept.big(bigs), self.must_fit)?,
                        }
                    }
                }
            }
        }
        out.rows += keys;
        self.clear();
        Ok(())
    }
}

/// Drops the zeros that end a fraction. A reducer can see them, and how many there are depends on the threads.
fn trimmed(number: Decimal) -> Decimal {
    let (mut coefficient, mut exponent) = (number.coefficient() as i64, number.exponent());
    while exponent < 0 && coefficient % 10 == 0 {
        (coefficient, exponent) = (coefficient / 10, exponent + 1);
    }
    Decimal::small(coefficient, exponent)
}

fn grow(accumulators: &mut Vec<Accumulator>, blank: &[Accumulator], keys: usize) {
    let len = keys * blank.len();
    memory::reserve(accumulators, len, usize::MAX);
    match blank {
        &[blank] => accumulators.resize(len.max(accumulators.len()), blank),
        _ => {
            while accumulators.len() < len {
                accumulators.extend_from_slice(blank);
            }
        }
    }
}

#[cold]
fn push_big(column: &mut Column, number: &Big, must_fit: bool) -> Result<()> {
    let mut text = Vec::new();
    let digits = number.coefficient.magnitude().to_string();
    write_scaled(number.coefficient < 0.into(), digits.as_bytes(), number.exponent, &mut text);
    let text = String::from_utf8_lossy(&text);
    let unfit = || Error::new(ErrorKind::Job, format!("a sum, {text}, does not fit the type of the reducer's values"));
    match column.kind {
        Kind::Integer => column.push_integer(text.parse().map_err(|_| unfit())?),
        Kind::Float => column.push_float(text.parse().map_err(|_| unfit())?),
        _ if must_fit => column.push_decimal(text.parse().map_err(|_| unfit())?),
        _ => {
            column.push_string(text.as_bytes().into());
            column.tag_last(WIDE);
        }
    }
    Ok(())
}
