//! Blocks that a reducer keeps on disk.

use std::sync::Arc;

use mrhost_wire::{Block, BlockRef, Column, Kind};

use crate::disk::{Extent, TempFile, TempSpace};
use crate::{Error, Result};

/// Each stashed column takes a little of the host's memory.
const MAX_COLUMNS: usize = 1 << 20;

/// A column's kind, and the lengths of its cells, tags and bytes.
type Shape = (Kind, [usize; 3]);

pub struct Stash {
    space: Arc<TempSpace>,
    file: TempFile,
    blocks: Vec<(Extent, usize, Vec<Shape>)>,
    columns: usize,
}

impl Stash {
    pub fn new(space: &Arc<TempSpace>) -> Self {
        Self { space: Arc::clone(space), file: TempFile::new(space), blocks: Vec::new(), columns: 0 }
    }

    pub fn push(&mut self, block: &BlockRef<'_>) -> Result<()> {
        self.columns += 1 + block.columns.len();
        if self.columns > MAX_COLUMNS {
            return Err(Error::protocol(format!("it stashed more than {MAX_COLUMNS} blocks and columns")));
        }
        let buffers =
            block.columns.iter().map(|column| [column.cells.as_flattened(), column.tags.as_flattened(), column.bytes]);
        let extent = self.file.append(&buffers.flatten().collect::<Vec<_>>().concat())?;
        let shapes = block
            .columns
            .iter()
            .map(|column| (column.kind, [column.cells.len(), column.tags.len(), column.bytes.len()]));
        self.blocks.push((extent, block.rows, shapes.collect()));
        Ok(())
    }

    pub fn get(&self, index: usize) -> Result<Option<Block>> {
        let Some((extent, rows, shapes)) = self.blocks.get(index) else { return Ok(None) };
        let mut offset = 0;
        let read = |&(kind, [cells, tags, bytes]): &Shape| {
            let mut column =
                Column { kind, cells: vec![[0; 8]; cells], tags: vec![[0; 2]; tags], bytes: vec![0; bytes] };
            for buffer in [column.cells.as_flattened_mut(), column.tags.as_flattened_mut(), &mut column.bytes] {
                extent.read(offset, buffer)?;
                offset += buffer.len();
            }
            Ok(column)
        };
        Ok(Some(Block { rows: *rows, columns: shapes.iter().map(read).collect::<Result<_>>()? }))
    }

    pub fn clear(&mut self) {
        *self = Self::new(&self.space);
    }
}
