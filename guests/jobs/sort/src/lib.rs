use mrhost_sdk::prelude::*;

struct Sort {
    numeric: bool,
}

impl Job for Sort {
    /// The line's number if the sort is numeric, then the line.
    type Key = (List<Option<Decimal>>, Vec<u8>);
    type Value = ();
    type Combine = ();
    const HELP: &str = "The lines in byte order, duplicates kept.";
    const PARAMS: &[Param] = &[
        Param::flag("numeric", "Sort by the number before the first space or tab; lines without one come last"),
        Param::flag("reverse", "Put the largest first"),
    ];

    fn new(plan: &mut Plan<Self>) -> Result<Self> {
        let numeric: bool = plan.param("numeric")?;
        if plan.param("reverse")? {
            plan.descending(0..=numeric.into());
        }
        plan.reusable().byte_lines().key_list(numeric.into()).hide(numeric.into()).total_order().verbatim();
        Ok(Self { numeric })
    }

    fn map_bytes(&mut self, line: Line<Bytes>, out: &mut Emit<Self>) -> Result<()> {
        let number = self.numeric.then(|| leading_number(*line)).transpose()?;
        out.emit((List(number), line), ())
    }
}

fn leading_number(line: Bytes) -> Result<Option<Decimal>> {
    if line.trimmed().is_empty() {
        return Ok(None);
    }
    let line = line.skip(line.iter().take_while(|&&byte| byte == b' ').count());
    Text::try_from(line.cut(*b" \t").map_or(line, |(first, _)| first))?.number()
}

export!(Sort);
