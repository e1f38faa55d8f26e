//! The `host` interface where there is no host.

use std::cell::RefCell;
use std::collections::BTreeMap;

use mrhost_wire::{Block, Column, Groups};

use super::value::{Value, rows_of};
use crate::InputFile;
use crate::bindings::blocks;

#[derive(Default)]
pub struct Host {
    pub emitted: Vec<Vec<Value>>,
    /// What is wrong with the first bad record.
    pub rejected: Option<String>,
    pub counters: BTreeMap<String, u64>,
    pub groups: Option<Groups>,
    stashed: Vec<blocks::BlockResult>,
}

thread_local!(pub static HOST: RefCell<Host> = RefCell::default());

fn lower(block: Block) -> blocks::BlockResult {
    let column = |Column { kind, cells, tags, bytes }| blocks::ColumnResult {
        kind: kind.into(),
        cells: cells.into_flattened(),
        tags: tags.into_flattened(),
        bytes,
    };
    blocks::BlockResult { rows: block.rows as u32, columns: block.columns.into_iter().map(column).collect() }
}

fn copy(block: blocks::BlockParam<'_>) -> blocks::BlockResult {
    let column = |&blocks::ColumnParam { kind, cells, tags, bytes }| blocks::ColumnResult {
        kind,
        cells: Vec::from(cells),
        tags: Vec::from(tags),
        bytes: Vec::from(bytes),
    };
    blocks::BlockResult { rows: block.rows, columns: block.columns.iter().map(column).collect() }
}

pub fn emit(rows: blocks::BlockParam<'_>) {
    HOST.with_borrow_mut(|host| host.emitted.extend(rows_of(&copy(rows).into())));
}

pub fn reject(row: u32, reason: &str) {
    HOST.with_borrow_mut(|host| _ = host.rejected.get_or_insert_with(|| format!("record {}: {reason}", row + 1)));
}

pub fn count(name: &str, amount: u64) {
    HOST.with_borrow_mut(|host| *host.counters.entry(name.into()).or_default() += amount);
}

pub fn next_groups() -> Option<blocks::Groups> {
    let Groups { keys, values, ends, opens } = HOST.with_borrow_mut(|host| host.groups.take())?;
    Some(blocks::Groups { keys: lower(keys), values: lower(values), ends: ends.into_flattened(), opens })
}

pub fn input(number: u32) -> Option<InputFile> {
    (number == 0).then(|| InputFile { name: "input".into(), argument: 0, other_columns: None })
}

pub fn stash(rows: blocks::BlockParam<'_>) {
    HOST.with_borrow_mut(|host| host.stashed.push(copy(rows)));
}

pub fn unstash(index: u32) -> Option<blocks::BlockResult> {
    HOST.with_borrow(|host| host.stashed.get(index as usize).cloned())
}

pub fn clear_stash() {
    HOST.with_borrow_mut(|host| host.stashed.clear());
}
