//! The `host` interface.

use mrhost_wire::{Block, BlockRef, Groups};
use scoped_tls_hkt::scoped_thread_local;
use wasmtime::StoreContextMut;
use wasmtime::component::{Linker, WasmStr};

use super::bindings::{GuestBlock, host, lower_block, lower_groups};
use super::environment::InputFile;
use super::sandbox::Sandbox;
use super::validate;
use crate::plan::MAX_FIELDS;
use crate::{Error, Result};

/// The most cells that the host works on between two looks at the clock.
const PIECE_CELLS: usize = 1 << 20;
/// What a column counts as beside its buffers, so that empty ones run out too.
const COLUMN_BYTES: usize = 64;

fn not_now<T>(function: &str) -> Result<T> {
    Err(Error::protocol(format!("it called `{function}` in a phase that does not allow that")))
}

/// Where one call to a guest sends its data, and gets more. Blocks have been checked against the
/// format, but not against the plan.
pub trait Port {
    fn emit(&mut self, _rows: &BlockRef<'_>) -> Result<()> {
        not_now("emit")
    }

    fn reject(&mut self, _row: usize, _reason: &str) -> Result<()> {
        not_now("reject")
    }

    fn next_groups(&mut self) -> Result<Option<&Groups>> {
        not_now("next-groups")
    }

    fn stash(&mut self, _rows: &BlockRef<'_>) -> Result<()> {
        not_now("stash")
    }

    fn unstash(&mut self, _index: usize) -> Result<Option<Block>> {
        not_now("unstash")
    }

    fn clear_stash(&mut self) -> Result<()> {
        not_now("clear-stash")
    }
}

/// The port of a call that exchanges no data.
pub struct NoPort;

impl Port for NoPort {}

// A store's data must own all that it holds, but a port borrows from the task that makes the call.
scoped_thread_local!(static mut PORT: for<'a> &'a mut (dyn Port + 'a));

/// Lets the guest that `call` enters use `port`.
pub fn with_port<T>(port: &mut dyn Port, call: impl FnOnce() -> T) -> T {
    PORT.set(port, call)
}

/// Checks a block in place and hands it to the port.
fn receive(
    mut store: StoreContextMut<'_, Sandbox>,
    block: &GuestBlock,
    take: fn(&Sandbox, &mut dyn Port, &BlockRef<'_>) -> Result<()>,
) -> wasmtime::Result<()> {
    if block.columns.len() > MAX_FIELDS + 1 {
        return Err(Error::protocol(format!("a block has more than {MAX_FIELDS} columns")).into());
    }
    let lists = block.columns.iter(&mut store)?.collect::<wasmtime::Result<Vec<_>>>()?;
    let rows = block.rows as usize;
    let size = lists.iter().map(|list| list.cells.len() + list.tags.len() + list.bytes.len()).sum::<usize>();
    store.data_mut().charge_emitted(size.max(8 * rows) + COLUMN_BYTES * lists.len())?;
    let columns = lists.iter().map(|list| {
        let [cells, tags, bytes] = [&list.cells, &list.tags, &list.bytes].map(|buffer| buffer.as_le_slice(&store));
        validate::column(list.kind.into(), rows, cells, tags, bytes)
    });
    let block = BlockRef { rows, columns: columns.collect::<Result<_>>()? };
    Ok(PORT.with(|port| take(store.data(), port, &block))?)
}

fn emit(sandbox: &Sandbox, port: &mut dyn Port, block: &BlockRef<'_>) -> Result<()> {
    let piece = PIECE_CELLS / block.columns.len().max(1);
    if block.rows <= piece {
        return port.emit(block);
    }
    (0..block.rows).step_by(piece).try_for_each(|start| {
        sandbox.check_time()?;
        port.emit(&block.slice(start..block.rows.min(start + piece)))
    })
}

pub fn add_to_linker(linker: &mut Linker<Sandbox>) -> wasmtime::Result<()> {
    type Store<'a> = StoreContextMut<'a, Sandbox>;
    let mut host = linker.instance("mrhost:job/host@0.1.0")?;
    host.func_wrap("emit", |store: Store<'_>, (block,): (GuestBlock,)| receive(store, &block, emit))?;
    host.func_wrap("stash", |store: Store<'_>, (block,): (GuestBlock,)| {
        receive(store, &block, |_, port, rows| port.stash(rows))
    })?;
    host.func_wrap("reject", |store: Store<'_>, (row, reason): (u32, WasmStr)| {
        let reason = reason.to_str(&store)?;
        Ok(PORT.with(|port| port.reject(row as usize, &reason))?)
    })?;
    host.func_wrap("count", |store: Store<'_>, (name, amount): (WasmStr, u64)| {
        Ok(store.data().environment.counters.add_named(&name.to_str(&store)?, amount)?)
    })?;
    host.func_wrap("next-groups", |mut store: Store<'_>, (): ()| {
        let groups = PORT.with(|port| {
            let groups = port.next_groups()?;
            Ok::<_, Error>(groups.map(|groups| {
                (groups.keys.view().size() + groups.values.view().size(), lower_groups::<Vec<u8>>(groups))
            }))
        })?;
        let (size, groups) = groups.unzip();
        size.into_iter().for_each(|size| store.data_mut().feed(size));
        Ok((groups,))
    })?;
    host.func_wrap("input", |store: Store<'_>, (number,): (u32,)| {
        let file = store.data().environment.inputs.get(number as usize).cloned();
        Ok((file.map(|InputFile { name, argument, other_columns }| host::InputFile { name, argument, other_columns }),))
    })?;
    host.func_wrap("unstash", |_: Store<'_>, (index,): (u32,)| {
        Ok((PORT.with(|port| port.unstash(index as usize))?.map(|block| lower_block::<Vec<u8>>(&block.view())),))
    })?;
    host.func_wrap("clear-stash", |_: Store<'_>, (): ()| Ok(PORT.with(|port| port.clear_stash())?))
}
