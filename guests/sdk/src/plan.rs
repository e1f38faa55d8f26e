//! What a job tells the host once it has seen its parameters.

use std::fmt::Display;
use std::str::FromStr;

pub use crate::bindings::plans::Fold;
use crate::bindings::plans::{self, Argument, CsvColumn, CsvColumns, InputFormat, Partitioning, Reduce};
use crate::{Combine, Data, Job, Key, Result};

/// A CSV column that a job asks for, by its name in the header or by a position such as `#1`.
pub struct Column(CsvColumn);

impl Column {
    /// A column to read with [`Row::text`](crate::Row::text).
    pub fn text(name: impl Into<String>) -> Self {
        Self(CsvColumn { name: name.into(), numeric: false })
    }

    /// A column to read with [`Row::number`](crate::Row::number).
    pub fn number(name: impl Into<String>) -> Self {
        Self(CsvColumn { name: name.into(), numeric: true })
    }
}

pub(crate) type Partitioner<J> = Box<dyn Fn(Key<'_, J>, u32) -> u32>;

/// A job's parameters, and its choices about how it runs.
pub struct Plan<J: Job> {
    arguments: Vec<Argument>,
    /// The choices so far, without what follows from the job's types.
    plan: plans::Plan,
    /// The length of the [`List`](crate::List) in the key, and of the one in the value.
    list_lengths: (usize, usize),
    descending: Vec<usize>,
    folds: Option<Vec<Fold>>,
    partitioner: Option<Partitioner<J>>,
}

impl<J: Job> Plan<J> {
    pub(crate) fn new(arguments: Vec<Argument>) -> Self {
        let plan = plans::Plan {
            input: InputFormat::Lines,
            splittable: true,
            reusable: false,
            key: Vec::new(),
            value: Vec::new(),
            combine: plans::Combine::Nothing,
            reduce: Reduce::Stateful,
            partitioning: Partitioning::Hash,
            group_by: None,
            hidden: 0,
            columns: Vec::new(),
            verbatim: false,
            needle: Vec::new(),
        };
        Self { arguments, plan, list_lengths: (0, 0), descending: Vec::new(), folds: None, partitioner: None }
    }

    /// The value of a parameter that is required or has a default.
    pub fn param<T: FromStr<Err: Display>>(&self, name: &str) -> Result<T> {
        let text = self.text(name)?.ok_or_else(|| format!("the parameter {name} is not set"))?;
        text.parse().map_err(|error| format!("{name}={text}: {error}").into())
    }

    /// A parameter's text, or a file's without its byte order mark, if the parameter is set.
    pub fn text(&self, name: &str) -> Result<Option<&str>> {
        let text = self.bytes(name).map(str::from_utf8).transpose();
        let text = text.map_err(|_| format!("the file given as {name} is not UTF-8; save it in that encoding"))?;
        Ok(text.map(|text| text.strip_prefix('\u{FEFF}').unwrap_or(text)))
    }

    /// A parameter's bytes, or a file's, if the parameter is set.
    pub fn bytes(&self, name: &str) -> Option<&[u8]> {
        self.arguments.iter().find(|argument| argument.name == name).map(|argument| &argument.value[..])
    }

    /// The items of a parameter that is a list separated by commas. One in double quotes may hold commas.
    pub fn list(&self, name: &str) -> Result<Vec<String>> {
        let (mut items, mut rest) = (Vec::new(), self.text(name)?.unwrap_or_default().trim());
        while !rest.is_empty() {
            let quoted = rest.strip_prefix('"').and_then(|rest| rest.split_once('"'));
            let quoted = quoted.filter(|(_, after)| after.is_empty() || after.trim_start().starts_with(','));
            let (item, after) = quoted.or_else(|| rest.split_once(',')).unwrap_or((rest, ""));
            items.extend(Some(item.trim()).filter(|item| !item.is_empty()).map(String::from));
            rest = after.trim_start();
        }
        Ok(items)
    }

    fn set(&mut self, change: impl FnOnce(&mut plans::Plan)) -> &mut Self {
        change(&mut self.plan);
        self
    }

    /// Reads lines that need not be UTF-8, with [`Job::map_bytes`].
    pub fn byte_lines(&mut self) -> &mut Self {
        self.set(|plan| plan.input = InputFormat::ByteLines)
    }

    /// Maps only the lines that hold these bytes. The host finds them faster than a job could.
    pub fn only_lines_with(&mut self, needle: &[u8]) -> &mut Self {
        self.set(|plan| plan.needle = needle.into())
    }

    /// Reads each file as one record, with [`Job::map_bytes`].
    pub fn whole_files(&mut self) -> &mut Self {
        self.set(|plan| plan.input = InputFormat::WholeFile)
    }

    /// Reads these columns of CSV, with [`Job::map_row`].
    pub fn csv(&mut self, columns: impl IntoIterator<Item = Column>) -> &mut Self {
        self.read_csv(columns, false)
    }

    /// Like [`csv`](Self::csv), with the remaining columns after these, as text. [`Job::new`] then
    /// runs a second time, when [`inputs`](crate::inputs) knows their names.
    pub fn csv_with_others(&mut self, columns: impl IntoIterator<Item = Column>) -> &mut Self {
        self.read_csv(columns, true)
    }

    fn read_csv(&mut self, columns: impl IntoIterator<Item = Column>, others: bool) -> &mut Self {
        let named = columns.into_iter().map(|column| column.0).collect();
        self.set(|plan| plan.input = InputFormat::Csv(CsvColumns { named, others }))
    }

    /// Makes each file one task.
    pub fn task_per_file(&mut self) -> &mut Self {
        self.set(|plan| plan.splittable = false)
    }

    /// Promises that no task depends on the one before it, so that an instance may serve many.
    pub fn reusable(&mut self) -> &mut Self {
        self.set(|plan| plan.reusable = true)
    }

    /// Promises that the job is [`reusable`](Self::reusable) and that no group depends on the one
    /// before it, so that all cores can reduce one part of the output.
    pub fn stateless(&mut self) -> &mut Self {
        self.reusable().set(|plan| {
            if plan.reduce == Reduce::Stateful {
                plan.reduce = Reduce::Stateless;
            }
        })
    }

    /// Sorts and reduces nothing: each pair is a row, in input order.
    pub fn map_only(&mut self) -> &mut Self {
        self.set(|plan| plan.reduce = Reduce::Skip)
    }

    /// Sets the length of the [`List`](crate::List) in the key.
    pub fn key_list(&mut self, length: usize) -> &mut Self {
        self.list_lengths.0 = length;
        self
    }

    /// Sets the length of the [`List`](crate::List) in the value.
    pub fn value_list(&mut self, length: usize) -> &mut Self {
        self.list_lengths.1 = length;
        self
    }

    /// Sorts these fields of the key, counted from 0, largest first.
    pub fn descending(&mut self, fields: impl IntoIterator<Item = usize>) -> &mut Self {
        self.descending.extend(fields);
        self
    }

    /// Groups by the key's first `fields` alone. The rest order each group (a secondary sort).
    pub fn group_by(&mut self, fields: u32) -> &mut Self {
        self.set(|plan| plan.group_by = Some(fields))
    }

    /// Applies each of `folds` to each field of the value, in place of [`Job::Combine`].
    pub fn folds(&mut self, folds: impl IntoIterator<Item = Fold>) -> &mut Self {
        self.folds = Some(folds.into_iter().collect());
        self
    }

    /// Cuts the output into parts by ranges of keys, so that the parts in turn are in order.
    pub fn total_order(&mut self) -> &mut Self {
        self.set(|plan| plan.partitioning = Partitioning::TotalOrder)
    }

    /// Sends each key to the part that `partition` gives for it and the number of parts.
    pub fn partition_by(&mut self, partition: impl Fn(Key<'_, J>, u32) -> u32 + 'static) -> &mut Self {
        self.partitioner = Some(Box::new(partition));
        self.set(|plan| plan.partitioning = Partitioning::Custom)
    }

    /// Names the output's columns.
    pub fn columns(&mut self, names: impl IntoIterator<Item: Into<String>>) -> &mut Self {
        self.set(|plan| plan.columns = names.into_iter().map(Into::into).collect())
    }

    /// Leaves the key's first `fields` out of the output, where they only serve to sort it.
    pub fn hide(&mut self, fields: u32) -> &mut Self {
        self.set(|plan| plan.hidden = fields)
    }

    /// Says that each row is a whole input line, to be written as it is in a column named `line`.
    pub fn verbatim(&mut self) -> &mut Self {
        self.columns(["line"]).set(|plan| plan.verbatim = true)
    }

    /// Adds what follows from the job's types.
    pub(crate) fn complete(self, has_reducer: bool) -> Result<(plans::Plan, Option<Partitioner<J>>)> {
        let mut plan = self.plan;
        J::Key::describe(self.list_lengths.0, &mut plan.key);
        J::Value::describe(self.list_lengths.1, &mut plan.value);
        for field in self.descending {
            plan.key.get_mut(field).ok_or("`descending` names a field that the key lacks")?.descending = true;
        }
        plan.combine = match self.folds {
            Some(folds) => plans::Combine::Folds(vec![folds; plan.value.len()]),
            None => J::Combine::plan(plan.value.len()),
        };
        plan.reduce = match plan.combine {
            _ if has_reducer || plan.reduce == Reduce::Skip => plan.reduce,
            plans::Combine::Combiner if plan.group_by.is_some() || plan.hidden > 0 => {
                return Err("with a `Combiner`, `group_by` and `hide` need a `Reducer`".into());
            }
            plans::Combine::Combiner => Reduce::Stateless,
            _ => Reduce::Identity,
        };
        Ok((plan, self.partitioner))
    }
}
