//! Runs a job on a few records without WebAssembly, for `cargo test`.
//!
//! ```
//! # use mrhost_sdk::prelude::*;
//! # struct WordCount;
//! # impl Job for WordCount {
//! #     type Key = str;
//! #     type Value = i64;
//! #     type Combine = Sum;
//! #     fn map(&mut self, line: Line, out: &mut Emit<Self>) -> Result<()> {
//! #         line.words().try_for_each(|word| out.emit(word, 1))
//! #     }
//! # }
//! # export!(WordCount);
//! let outcome = mrhost_sdk::testing::Test::<WordCount>::new().lines(["b a", "b"])?;
//! assert_eq!(outcome.rows, ["a\t1", "b\t2"]);
//! # Ok::<(), mrhost_sdk::Error>(())
//! ```

pub(crate) mod host;
mod shuffle;
mod value;

use std::collections::BTreeMap;
use std::marker::PhantomData;

use mrhost_wire::{Block, Kind, is_missing};

use self::host::{HOST, Host};
use self::value::{Value, block_of};
use crate::bindings::plans::{self, Argument, Combine, InputFormat, Parameter, ParameterKind, Reduce};
use crate::driver::{Driver, Phases};
use crate::export::Exported;
use crate::{Decimal, Result, Task, bail};

/// What a job did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// Its rows, with a tab between fields.
    pub rows: Vec<String>,
    /// Its own counters.
    pub counters: BTreeMap<String, u64>,
}

/// A run of the job that [`export!`](crate::export) names: one task, one pass of its combiner and
/// one part of output. A bad record is an error.
pub struct Test<J> {
    arguments: Vec<Argument>,
    job: PhantomData<J>,
}

impl<J: Exported> Default for Test<J> {
    fn default() -> Self {
        Self { arguments: Vec::new(), job: PhantomData }
    }
}

impl<J: Exported> Test<J> {
    /// A run with the parameters at their defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives a parameter its text, or a file's contents.
    #[must_use]
    pub fn param(mut self, name: &str, value: impl Into<Vec<u8>>) -> Self {
        self.arguments.insert(0, Argument { name: name.into(), value: value.into() });
        self
    }

    /// Runs a job that reads lines or whole files, on these.
    pub fn lines(self, lines: impl IntoIterator<Item: AsRef<[u8]>>) -> Result<Outcome> {
        self.run(|plans::Plan { input, needle, .. }| {
            let kind = match input {
                InputFormat::Csv(_) => bail!("the job reads CSV, so test it with `rows`"),
                InputFormat::Lines => Kind::Text,
                _ => Kind::Bytes,
            };
            let mut block = Block::new([kind]);
            for line in lines {
                if kind == Kind::Text {
                    str::from_utf8(line.as_ref())?;
                }
                if !needle.is_empty() && !line.as_ref().windows(needle.len()).any(|bytes| bytes == needle) {
                    continue;
                }
                block.columns[0].push_string(line.as_ref().into());
                block.columns[0].bytes.push(b'\n');
                block.rows += 1;
            }
            Ok(block)
        })
    }

    /// Runs a job that reads CSV. Each row has the fields that the job asks for, in that order.
    pub fn rows<const N: usize>(self, rows: impl IntoIterator<Item = [impl AsRef<str>; N]>) -> Result<Outcome> {
        self.run(|plans::Plan { input, .. }| {
            let InputFormat::Csv(csv) = input else { bail!("the job does not read CSV, so test it with `lines`") };
            if N < csv.named.len() || N > csv.named.len() && !csv.others {
                bail!("the job asks for {} columns, and a row has {N}", csv.named.len());
            }
            let is_number = |at: usize| csv.named.get(at).is_some_and(|column| column.numeric);
            let field = |(at, text): (usize, &[u8])| match text {
                _ if !is_number(at) => Ok(Value::String(text.into())),
                _ if is_missing(text) => Ok(Value::Null),
                _ => Decimal::parse(text.into(), b'.').map(Value::Decimal),
            };
            let mut values = Vec::new();
            for (offset, row) in (0..).zip(rows) {
                let fields = row.iter().map(|text| text.as_ref().as_bytes()).enumerate().map(field);
                values.push(fields.chain([Ok(Value::Integer(offset))]).collect::<Result<Vec<_>, _>>()?);
            }
            let kinds = (0..N).map(|at| if is_number(at) { Kind::Decimal } else { Kind::Text });
            Ok(block_of(kinds.chain([Kind::Integer]), &values))
        })
    }

    fn configure(&self) -> Result<(Driver<J>, plans::Plan)> {
        let (parameters, mut arguments) = (J::PARAMS.iter().map(Parameter::from), self.arguments.clone());
        if let Some(unknown) = arguments.iter().find(|given| parameters.clone().all(|known| known.name != given.name)) {
            bail!("there is no parameter {}", unknown.name);
        }
        for Parameter { name, kind, default, required, .. } in parameters {
            match (arguments.iter().find(|given| given.name == name), kind) {
                (None, _) if required => bail!("the parameter {name} must be given"),
                (None, _) => arguments.extend(default.map(|value| Argument { name, value: value.into() })),
                (Some(given), ParameterKind::Choice(all)) if all.iter().all(|one| one.as_bytes() != given.value) => {
                    bail!("{name} must be one of {}", all.join(", "))
                }
                _ => {}
            }
        }
        Driver::configure(arguments, J::REDUCE)
    }

    /// As in a real run, each phase gets a job of its own.
    fn run(self, records: impl FnOnce(&plans::Plan) -> Result<Block>) -> Result<Outcome> {
        HOST.set(Host::default());
        let emitted = || HOST.with_borrow_mut(|host| std::mem::take(&mut host.emitted));
        let (mut mapper, plan) = self.configure()?;
        mapper.begin(Task { file: 0, parts: 1 })?;
        mapper.map(records(&plan)?, 0);
        HOST.with_borrow_mut(|host| host.rejected.take()).map_or(Ok(()), Err)?;
        mapper.finish()?;
        let mut rows = emitted();
        rows.iter_mut().for_each(|pair| pair.truncate(plan.key.len() + plan.value.len()));
        if plan.reduce != Reduce::Skip {
            let mut groups = shuffle::group(&plan, rows);
            match &plan.combine {
                Combine::Nothing => {}
                Combine::Folds(folds) => groups.iter_mut().try_for_each(|group| group.fold(folds))?,
                Combine::Combiner => {
                    self.configure()?.0.combine(shuffle::batch(&plan, &groups, None))?;
                    groups.iter_mut().zip(emitted()).for_each(|(group, value)| group.values = vec![value]);
                }
            }
            if plan.reduce == Reduce::Identity {
                rows = groups.iter().flat_map(shuffle::Group::pairs).collect();
            } else {
                let batch = (!groups.is_empty()).then(|| shuffle::batch(&plan, &groups, plan.group_by));
                HOST.with_borrow_mut(|host| host.groups = batch);
                self.configure()?.0.reduce()?;
                rows = emitted();
            }
        }
        let hidden = if matches!(plan.reduce, Reduce::Skip | Reduce::Identity) { plan.hidden as usize } else { 0 };
        let line = |row: &Vec<Value>| row[hidden..].iter().map(Value::to_string).collect::<Vec<_>>().join("\t");
        Ok(Outcome { rows: rows.iter().map(line).collect(), counters: HOST.take().counters })
    }
}
