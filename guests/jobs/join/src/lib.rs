use std::collections::HashSet;
use std::iter::{repeat, repeat_n};

use mrhost_sdk::prelude::*;

// A key's right rows sort first, to be stashed and read again for each left row.
const RIGHT: i64 = 0;
const LEFT: i64 = 1;

struct Join {
    keep_left: bool,
    keep_right: bool,
    left_width: usize,
    right_width: usize,
    side: i64,
    rights: Stash<List<String>>,
}

impl Job for Join {
    /// The join column, then the side.
    type Key = (String, i64);
    /// The other columns, padded to the wider side's number.
    type Value = List<String>;
    type Combine = ();
    const HELP: &str = "Joins two CSV inputs, left and right, on a column that both have.\n\
        A row is the key, the left's other fields and the right's. An empty key matches nothing.";
    const PARAMS: &[Param] = &[
        Param::text("on", "The column to join on").required(),
        Param::choice(
            "how",
            &["inner", "left", "full"],
            "Whose rows stay without a match: nobody's, the left's or both",
        ),
    ];

    fn new(plan: &mut Plan<Self>) -> Result<Self> {
        let (on, how): (String, String) = (plan.param("on")?, plan.param("how")?);
        if mrhost_sdk::inputs().last().is_some_and(|file| file.argument != 1) {
            bail!("it takes exactly two inputs, left and right");
        }
        let (left, right) = (columns_of(0)?, columns_of(1)?);
        let (left_width, right_width) = (left.len(), right.len());
        plan.stateless().csv_with_others([Column::text(&on)]).value_list(left_width.max(right_width)).group_by(1);
        let right = named_apart(right, &left);
        plan.columns([on].into_iter().chain(left).chain(right));
        let (keep_left, keep_right) = (how != "inner", how == "full");
        Ok(Self { keep_left, keep_right, left_width, right_width, side: LEFT, rights: Stash::default() })
    }

    fn setup(&mut self, task: Task) -> Result<()> {
        self.side = if mrhost_sdk::input(task.file).is_some_and(|file| file.argument == 1) { RIGHT } else { LEFT };
        Ok(())
    }

    fn map_row(&mut self, row: Row, out: &mut Emit<Self>) -> Result<()> {
        let others = row.texts(1..).chain(repeat(Text::default())).take(self.left_width.max(self.right_width));
        out.emit((row.text(0), self.side), List(others))
    }
}

/// The other columns of one side, which may be a directory of files.
fn columns_of(argument: u32) -> Result<Vec<String>> {
    let files = mrhost_sdk::inputs().filter(|file| file.argument == argument);
    let mut headers = files.filter_map(|file| Some((file.name, file.other_columns?)));
    let (first, columns) = headers.next().unwrap_or_default();
    match headers.find(|(_, others)| *others != columns) {
        Some((other, others)) => {
            let [these, those] = [columns, others].map(|names| names.join(", "));
            bail!("{first} and {other} are on the same side, but their columns differ: {these} against {those}")
        }
        None => Ok(columns),
    }
}

/// A later job could not pick a column whose name stands twice.
fn named_apart(mut right: Vec<String>, left: &[String]) -> Vec<String> {
    let mut taken: HashSet<_> = left.iter().chain(&right).cloned().collect();
    let left: HashSet<_> = left.iter().collect();
    for name in right.iter_mut().filter(|name| left.contains(&**name)) {
        while !taken.insert(name.clone()) {
            name.push_str("_right");
        }
    }
    right
}

impl Reducer for Join {
    fn reduce(&mut self, (key, _): Key<Self>, mut rows: Values<Self>, out: &mut Rows) -> Result<()> {
        let absent = |width| List(repeat_n(None::<Text>, width));
        let mut matched = false;
        self.rights.clear();
        while let Some(((_, side), List(fields))) = rows.next_pair() {
            if side == RIGHT {
                self.rights.push(List(fields.take(self.right_width)));
                continue;
            }
            let left = List(fields.take(self.left_width));
            matched = !key.is_empty() && !self.rights.is_empty();
            if matched {
                self.rights.for_each(|right| out.write((key, left.clone(), right)))?;
            } else if self.keep_left {
                out.write((key, left, absent(self.right_width)))?;
            }
        }
        if self.keep_right && !matched {
            self.rights.for_each(|right| out.write((key, absent(self.left_width), right)))?;
        }
        Ok(())
    }
}

export!(Join);
