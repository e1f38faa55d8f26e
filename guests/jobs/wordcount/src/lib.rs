use std::collections::HashSet;

use mrhost_sdk::prelude::*;

struct WordCount {
    letters: bool,
    stopwords: HashSet<String>,
}

impl Job for WordCount {
    type Key = str;
    type Value = i64;
    type Combine = Sum;
    const HELP: &str = "How often each word occurs.";
    const PARAMS: &[Param] = &[
        Param::choice(
            "split",
            &["space", "letters"],
            "Words lie between ASCII white space, or are runs of A-Z and a-z",
        ),
        Param::file("stopwords", "Words to leave out, separated by white space"),
    ];

    fn new(plan: &mut Plan<Self>) -> Result<Self> {
        plan.reusable().columns(["word", "count"]);
        let stopwords =
            plan.text("stopwords")?.unwrap_or_default().split_ascii_whitespace().map(String::from).collect();
        Ok(Self { letters: plan.param::<String>("split")? == "letters", stopwords })
    }

    fn map(&mut self, line: Line, out: &mut Emit<Self>) -> Result<()> {
        if self.letters { self.count(line.letters(), out) } else { self.count(line.words(), out) }
    }
}

impl WordCount {
    fn count<'a>(&self, words: impl Iterator<Item = Text<'a>>, out: &mut Emit<Self>) -> Result<()> {
        for word in words {
            if self.stopwords.is_empty() || !self.stopwords.contains(word.as_str()) {
                out.emit(word, 1)?;
            }
        }
        Ok(())
    }
}

export!(WordCount);
