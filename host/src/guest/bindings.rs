//! The types of `wit/job.wit`, and their conversion to the host's own.

use mrhost_wire::{BlockRef, Kind};
use wasmtime::component::{ComponentType, Lift, Lower, WasmList};

pub use self::mrhost::job::{blocks, host, plans};
use crate::description::{Description, Parameter, ParameterKind};
use crate::plan::{Combine, CsvColumn, CsvColumns, Field, Fold, InputFormat, Partitioning, Plan, Reduce};
use crate::printable::{printable, printable_lines};

wasmtime::component::bindgen!({ path: "wit", world: "plugin" });

pub type Task = exports::mrhost::job::mapper::Task;

/// A `column` over any representation of its buffers. Generated bindings would copy each.
#[derive(ComponentType, Lift, Lower)]
#[component(record)]
pub struct Column<B> {
    pub kind: blocks::Kind,
    pub cells: B,
    pub tags: B,
    pub bytes: B,
}

#[derive(ComponentType, Lift, Lower)]
#[component(record)]
pub struct Block<C> {
    pub rows: u32,
    pub columns: C,
}

#[derive(ComponentType, Lower)]
#[component(record)]
pub struct Groups<B> {
    keys: Block<Vec<Column<B>>>,
    values: Block<Vec<Column<B>>>,
    ends: B,
    opens: B,
}

/// A block that still lies in a guest's memory.
pub type GuestBlock = Block<WasmList<Column<WasmList<u8>>>>;

/// A block on its way into a guest: borrowed as an argument, and owned as an import's result.
pub type HostBlock<B> = Block<Vec<Column<B>>>;

pub fn lower_block<'a, B: From<&'a [u8]>>(block: &BlockRef<'a>) -> HostBlock<B> {
    let columns = block.columns.iter().map(|column| Column {
        kind: match column.kind {
            Kind::Integer => blocks::Kind::Integer,
            Kind::Float => blocks::Kind::Float,
            Kind::Decimal => blocks::Kind::Decimal,
            Kind::Text => blocks::Kind::Text,
            Kind::Bytes => blocks::Kind::Bytes,
        },
        cells: column.cells.as_flattened().into(),
        tags: column.tags.as_flattened().into(),
        bytes: column.bytes.into(),
    });
    Block { rows: block.rows as u32, columns: columns.collect() }
}

pub fn lower_groups<'a, B: From<&'a [u8]>>(groups: &'a mrhost_wire::Groups) -> Groups<B> {
    let (keys, values) = (lower_block(&groups.keys.view()), lower_block(&groups.values.view()));
    Groups { keys, values, ends: groups.ends.as_flattened().into(), opens: groups.opens[..].into() }
}

impl From<blocks::Kind> for Kind {
    fn from(kind: blocks::Kind) -> Self {
        match kind {
            blocks::Kind::Integer => Self::Integer,
            blocks::Kind::Float => Self::Float,
            blocks::Kind::Decimal => Self::Decimal,
            blocks::Kind::Text => Self::Text,
            blocks::Kind::Bytes => Self::Bytes,
        }
    }
}

impl From<plans::Description> for Description {
    fn from(description: plans::Description) -> Self {
        let parameter = |parameter: plans::Parameter| Parameter {
            name: printable(parameter.name, 100),
            help: printable(parameter.help, 500),
            kind: match parameter.kind {
                plans::ParameterKind::Text => ParameterKind::Text,
                plans::ParameterKind::Integer => ParameterKind::Integer,
                plans::ParameterKind::Boolean => ParameterKind::Boolean,
                plans::ParameterKind::Choice(choices) => {
                    ParameterKind::Choice(choices.iter().map(|choice| printable(choice, 100)).collect())
                }
                plans::ParameterKind::File => ParameterKind::File,
            },
            default: parameter.default,
            required: parameter.required,
        };
        Self {
            name: printable(description.name, 100),
            help: printable_lines(&description.help, 100, "\n"),
            parameters: description.parameters.into_iter().take(256).map(parameter).collect(),
        }
    }
}

impl From<plans::Plan> for Plan {
    fn from(plan: plans::Plan) -> Self {
        let field = |field: &plans::Field| Field {
            kind: field.kind.into(),
            optional: field.optional,
            descending: field.descending,
        };
        let fold = |fold: &plans::Fold| match fold {
            plans::Fold::Count => Fold::Count,
            plans::Fold::Sum => Fold::Sum,
            plans::Fold::Min => Fold::Min,
            plans::Fold::Max => Fold::Max,
            plans::Fold::Mean => Fold::Mean,
            plans::Fold::WholeMean => Fold::WholeMean,
            plans::Fold::Stddev => Fold::Stddev,
        };
        Self {
            input: match plan.input {
                plans::InputFormat::Lines => InputFormat::Lines,
                plans::InputFormat::ByteLines => InputFormat::ByteLines,
                plans::InputFormat::WholeFile => InputFormat::WholeFile,
                plans::InputFormat::Csv(plans::CsvColumns { named, others }) => {
                    let named =
                        named.into_iter().map(|column| CsvColumn { name: column.name, numeric: column.numeric });
                    InputFormat::Csv(CsvColumns { named: named.collect(), others })
                }
            },
            splittable: plan.splittable,
            reusable: plan.reusable,
            key: plan.key.iter().map(field).collect(),
            value: plan.value.iter().map(|value| Field { descending: false, ..field(value) }).collect(),
            combine: match plan.combine {
                plans::Combine::Nothing => Combine::Nothing,
                plans::Combine::Folds(folds) => {
                    Combine::Folds(folds.iter().map(|folds| folds.iter().map(fold).collect()).collect())
                }
                plans::Combine::Combiner => Combine::Combiner,
            },
            reduce: match plan.reduce {
                plans::Reduce::Skip => Reduce::Skip,
                plans::Reduce::Identity => Reduce::Identity,
                plans::Reduce::Stateless => Reduce::Stateless,
                plans::Reduce::Stateful => Reduce::Stateful,
            },
            partitioning: match plan.partitioning {
                plans::Partitioning::Hash => Partitioning::Hash,
                plans::Partitioning::TotalOrder => Partitioning::TotalOrder,
                plans::Partitioning::Custom => Partitioning::Custom,
            },
            group_by: plan.group_by.map(|fields| fields as usize),
            hidden: plan.hidden as usize,
            columns: plan.columns,
            verbatim: plan.verbatim,
            needle: plan.needle,
        }
    }
}
