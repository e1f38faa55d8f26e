use mrhost_sdk::prelude::*;

struct Weather {
    by_month: bool,
}

impl Job for Weather {
    type Key = str;
    type Value = Decimal;
    type Combine = Mean;
    const HELP: &str = "The mean temperature of each day or month, from CSV with DATE and TMP columns.";
    const PARAMS: &[Param] = &[
        Param::choice("by", &["day", "month"], "The period to average over"),
        Param::text("column", "The column to average").default("TMP"),
    ];

    fn new(plan: &mut Plan<Self>) -> Result<Self> {
        let (by, column): (String, String) = (plan.param("by")?, plan.param("column")?);
        plan.reusable().csv([Column::text("DATE"), Column::number(column)]).columns([&by, "mean"]);
        Ok(Self { by_month: by == "month" })
    }

    fn map_row(&mut self, row: Row, out: &mut Emit<Self>) -> Result<()> {
        let (Some(date), Some(value)) = (row.text(0).date()?, row.number(1)) else { return Ok(()) };
        if self.by_month { out.emit(date.month(), value) } else { out.emit(date, value) }
    }
}

export!(Weather);
