use mrhost_sdk::prelude::*;

struct UnwrapLines {
    paragraph: String,
}

impl Job for UnwrapLines {
    type Key = str;
    type Value = ();
    type Combine = ();
    const HELP: &str = "Undoes the hard wrapping of Chinese text, so that no word spans two lines.\n\
        Lines are trimmed and blank ones dropped. One that ends in a Chinese character is joined to the next of its file.";

    fn new(plan: &mut Plan<Self>) -> Result<Self> {
        plan.reusable().task_per_file().map_only().verbatim();
        Ok(Self { paragraph: String::new() })
    }

    fn map(&mut self, line: Line, out: &mut Emit<Self>) -> Result<()> {
        self.paragraph += line.trim();
        if self.paragraph.ends_with(|c| matches!(c, '\u{4E00}'..='\u{9FA5}')) { Ok(()) } else { self.finish(out) }
    }

    fn finish(&mut self, out: &mut Emit<Self>) -> Result<()> {
        if !self.paragraph.is_empty() {
            out.emit(&self.paragraph, ())?;
            self.paragraph.clear();
        }
        Ok(())
    }
}

export!(UnwrapLines);
