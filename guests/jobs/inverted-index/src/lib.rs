use std::fmt::Write;

use mrhost_sdk::prelude::*;

struct InvertedIndex {
    file_names: Vec<String>,
    places: String,
}

impl Job for InvertedIndex {
    /// The word, then the number of its file.
    type Key = (String, i64);
    type Value = i64;
    type Combine = Sum;
    const HELP: &str = "For each word, the files that hold it and how often, in input order.";

    fn new(plan: &mut Plan<Self>) -> Result<Self> {
        plan.stateless().group_by(1).columns(["word", "files"]);
        Ok(Self { file_names: mrhost_sdk::inputs().map(|file| file.name).collect(), places: String::new() })
    }

    fn map(&mut self, line: Line, out: &mut Emit<Self>) -> Result<()> {
        line.words().try_for_each(|word| out.emit((word, i64::from(line.file())), 1))
    }
}

impl Reducer for InvertedIndex {
    fn reduce(&mut self, (word, _): Key<Self>, mut counts: Values<Self>, out: &mut Rows) -> Result<()> {
        self.places.clear();
        while let Some(((_, file), count)) = counts.next_pair() {
            write!(self.places, ",{}:{count}", self.file_names[file as usize])?;
        }
        out.write((word, &self.places[1..]))
    }
}

export!(InvertedIndex);
