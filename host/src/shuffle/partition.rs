//! Hadoop's HashPartitioner.

use mrhost_wire::{Block, Bytes, Kind, NULL};

use super::Schema;
use super::key::KeyCodec;

/// The hash of Hadoop's `Text`, which takes bytes as signed.
pub fn text_hash(bytes: &[u8]) -> i32 {
    bytes.iter().fold(1, |hash: i32, &byte| hash.wrapping_mul(31).wrapping_add((byte as i8).into()))
}

/// Chooses each key's part by the hash of its group.
pub struct HashPartitioner {
    parts: u32,
    /// Room for the group's field, if it is a single one that Hadoop has a type for.
    field: Option<Block>,
}

impl HashPartitioner {
    pub fn new(schema: &Schema) -> Self {
        let field = match schema.key[..schema.group_fields] {
            [field] if field.kind == Kind::Integer || field.kind.is_string() => Some(Block::new([field.kind])),
            _ => None,
        };
        Self { parts: schema.parts, field }
    }

    pub fn part(&mut self, codec: &KeyCodec, key: Bytes<'_>) -> u16 {
        let hash = match &mut self.field {
            _ if codec.group_fields == 0 => 0,
            _ if codec.is_plain() => text_hash(&key),
            None => text_hash(&codec.group(key)),
            Some(field) => {
                field.clear();
                codec.decode(key, field).expect("the key was just encoded");
                match field.columns[0].view() {
                    column if column.tag(0) == NULL => 0,
                    column if column.kind == Kind::Integer => column.integer(0) as i32,
                    column => text_hash(&column.string(0)),
                }
            }
        };
        ((hash & i32::MAX) as u32 % self.parts) as u16
    }
}
