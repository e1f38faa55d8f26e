//! How many lines there are of each length in bytes, with no SDK.

use exports::mrhost::job::{job, mapper};
use mrhost::job::blocks::{Block, Column, Kind};
use mrhost::job::host;
use mrhost::job::plans::{Argument, Combine, Description, Field, Fold, InputFormat, Partitioning, Plan, Reduce};

wit_bindgen::generate!({
    path: "../../../wit",
    inline: "package example:lengths;
        world lengths {
            include mrhost:job/described@0.1.0;
            include mrhost:job/mapping@0.1.0;
        }",
    world: "example:lengths/lengths",
    generate_all,
});

struct Lengths;

impl job::Guest for Lengths {
    fn describe() -> Description {
        Description { name: "lengths".into(), help: "How many lines have each length.".into(), parameters: vec![] }
    }

    fn configure(_: Vec<Argument>) -> Result<Plan, String> {
        let integer = Field { kind: Kind::Integer, optional: false, descending: false };
        Ok(Plan {
            input: InputFormat::ByteLines,
            splittable: true,
            reusable: true,
            key: vec![integer],
            value: vec![integer],
            combine: Combine::Folds(vec![vec![Fold::Sum]]),
            reduce: Reduce::Identity,
            partitioning: Partitioning::Hash,
            group_by: None,
            hidden: 0,
            columns: vec!["length".into(), "lines".into()],
            verbatim: false,
            needle: Vec::new(),
        })
    }
}

fn integers(values: impl Iterator<Item = i64>) -> Column {
    Column { kind: Kind::Integer, cells: values.flat_map(i64::to_le_bytes).collect(), tags: vec![], bytes: vec![] }
}

impl mapper::Guest for Lengths {
    fn begin(_: mapper::Task) -> Result<(), String> {
        Ok(())
    }

    fn map_block(records: Block, _offset: u64) -> Result<(), String> {
        let spans = records.columns[0].cells.as_chunks::<4>().0.as_chunks::<2>().0;
        let lengths = spans.iter().map(|[start, end]| (u32::from_le_bytes(*end) - u32::from_le_bytes(*start)).into());
        let columns = vec![integers(lengths), integers(spans.iter().map(|_| 1))];
        host::emit(&Block { rows: records.rows, columns });
        Ok(())
    }

    fn finish() -> Result<(), String> {
        Ok(())
    }
}

export!(Lengths);
