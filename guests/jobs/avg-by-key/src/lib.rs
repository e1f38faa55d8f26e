use mrhost_sdk::prelude::*;

struct AverageByKey;

impl Job for AverageByKey {
    type Key = str;
    type Value = Decimal;
    type Combine = Mean;
    const HELP: &str = "The mean of the numbers under each name.\n\
        A line is a name, a tab and a number. Without a tab it is exactly two fields, separated by spaces, \
        a comma or a semicolon.";
    const PARAMS: &[Param] = &[Param::flag("whole", "Truncate each mean toward zero")];

    fn new(plan: &mut Plan<Self>) -> Result<Self> {
        if plan.param("whole")? {
            plan.folds([Fold::WholeMean]);
        }
        plan.reusable().columns(["name", "mean"]);
        Ok(Self)
    }

    fn map(&mut self, line: Line, out: &mut Emit<Self>) -> Result<()> {
        let (name, number) = match line.cut(b'\t') {
            Some((name, number)) if number.starts_with('"') => (name.trimmed().unquoted(), number.trimmed().unquoted()),
            Some((name, number)) => (name.trimmed(), number),
            None if line.is_blank() => return Ok(()),
            None => two_fields(line.trimmed())
                .ok_or("expected a name and a number; if the name has spaces or commas, put a tab after it")?,
        };
        number.number()?.map_or(Ok(()), |number| out.emit(name, number))
    }
}

fn two_fields(line: Text) -> Option<(Text, Text)> {
    let quoted = line.starts_with('"').then(|| line.cut_last(*b",;")).flatten();
    let quoted = quoted.filter(|(name, _)| name.trimmed().ends_with('"'));
    let Some((name, number)) = quoted.or_else(|| line.cut(*b",;")) else { return line.cut(b' ') };
    // `ana 80,5` may be a name and a decimal comma.
    let name = name.trimmed();
    let ambiguous = name.ends_with(|c: char| c.is_ascii_digit()) && name.cut(b' ').is_some();
    (!ambiguous).then(|| (name.unquoted(), number.trimmed().unquoted()))
}

export!(AverageByKey);
