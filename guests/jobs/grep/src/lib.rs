use mrhost_sdk::prelude::*;
use regex::{CaptureLocations, Regex};
use regex_syntax::hir::literal::Extractor;

struct Grep {
    pattern: Regex,
    group: usize,
    groups: CaptureLocations,
}

impl Job for Grep {
    type Key = str;
    type Value = i64;
    type Combine = Sum;
    const HELP: &str = "How often each match of a regular expression occurs.";
    const PARAMS: &[Param] = &[
        Param::text("pattern", "The regular expression, in the syntax of Rust's regex crate").required(),
        Param::integer("group", "The capture group to count; 0 is the whole match").default("0"),
    ];

    fn new(plan: &mut Plan<Self>) -> Result<Self> {
        plan.reusable().columns(["match", "count"]);
        let (pattern, group): (Regex, usize) = (plan.param("pattern")?, plan.param("group")?);
        if group >= pattern.captures_len() {
            bail!("group={group}, but the pattern's last group is {}", pattern.captures_len() - 1);
        }
        let starts = Extractor::new().extract(&regex_syntax::parse(pattern.as_str())?);
        plan.only_lines_with(starts.longest_common_prefix().unwrap_or_default());
        Ok(Self { groups: pattern.capture_locations(), pattern, group })
    }

    fn map(&mut self, line: Line, out: &mut Emit<Self>) -> Result<()> {
        for found in self.pattern.find_iter(&line) {
            if self.group == 0 {
                out.emit(line.part(found.range()), 1)?;
            } else if self.pattern.captures_read_at(&mut self.groups, &line, found.start()).is_some()
                && let Some((start, end)) = self.groups.get(self.group)
            {
                out.emit(line.part(start..end), 1)?;
            }
        }
        Ok(())
    }
}

export!(Grep);
