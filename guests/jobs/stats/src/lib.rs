use mrhost_sdk::prelude::*;

struct Stats {
    keys: usize,
    counts_rows: bool,
}

const OPS: [(&str, Fold); 6] = [
    ("count", Fold::Count),
    ("min", Fold::Min),
    ("max", Fold::Max),
    ("sum", Fold::Sum),
    ("mean", Fold::Mean),
    ("stddev", Fold::Stddev),
];

impl Job for Stats {
    type Key = List<String>;
    type Value = List<Option<Decimal>>;
    type Combine = ();
    const HELP: &str = "Statistics of number columns in any CSV, overall or for each key.\n\
        Name columns as the header does, or as #1, #2 and so on if there is none.";
    const PARAMS: &[Param] = &[
        Param::text("key", "The columns to group by, separated by commas"),
        Param::text("value", "The columns of numbers, separated by commas, or * to count rows").required(),
        Param::text("ops", "Any of count, min, max, sum, mean and stddev (of a sample)")
            .default("count,min,max,sum,mean"),
    ];

    fn new(plan: &mut Plan<Self>) -> Result<Self> {
        let (keys, values, ops) = (plan.list("key")?, plan.list("value")?, plan.list("ops")?);
        if values.is_empty() || ops.is_empty() {
            bail!("value and ops must each name at least one");
        }
        let folds = ops.iter().map(|op| fold_named(op)).collect::<Result<Vec<_>>>()?;
        let counts_rows = values == ["*"];
        if counts_rows && (folds != [Fold::Count] || keys.is_empty()) {
            bail!("value=* counts each key's rows, so it needs a key and ops=count");
        }
        let numbers = if counts_rows { &[] } else { &values[..] };
        let results = numbers.iter().flat_map(|value| ops.iter().map(move |op| format!("{value}_{op}")));
        let results = results.chain(counts_rows.then(|| "count".into()));
        plan.reusable().csv(keys.iter().map(Column::text).chain(numbers.iter().map(Column::number)));
        plan.key_list(keys.len()).value_list(values.len()).folds(folds).columns(keys.iter().cloned().chain(results));
        Ok(Self { keys: keys.len(), counts_rows })
    }

    fn map_row(&mut self, row: Row, out: &mut Emit<Self>) -> Result<()> {
        let key = List(row.texts(..self.keys));
        if self.counts_rows {
            return out.emit(key, List([Some(Decimal::default())]));
        }
        out.emit(key, List(row.numbers(self.keys..)))
    }
}

fn fold_named(op: &str) -> Result<Fold> {
    match OPS.iter().find(|(name, _)| name.eq_ignore_ascii_case(op)) {
        Some((_, fold)) => Ok(*fold),
        None => bail!("there is no op named {op}; choose from {}", OPS.map(|(name, _)| name).join(", ")),
    }
}

export!(Stats);
