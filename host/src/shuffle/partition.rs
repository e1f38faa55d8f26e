//! Hadoop's HashPartitioner.

use mrhost_wire::{Block, Bytes, Kind, NULL};

use super::Schema;
use super::key::KeyCodec;
use super::key_field::MAX_ESCAPE_BYTE;

/// The hash of Hadoop's `Text`, which takes bytes as signed.
pub fn text_hash<'a>(bytes: impl IntoIterator<Item = &'a u8>) -> i32 {
    bytes.into_iter().fold(1, |hash: i32, &byte| hash.wrapping_mul(31).wrapping_add((byte as i8).into()))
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
            _ if codec.is_plain() => text_hash(key.iter()),
            // A last string is escaped and ended only without a combiner, which must not change its part.
            None => text_hash(codec.group(key).iter().filter(|&&byte| byte > MAX_ESCAPE_BYTE)),
            Some(field) => {
                field.clear();
                codec.decode(key, field).expect("the key was just encoded");
                match field.columns[0].view() {
                    column if column.tag(0) == NULL => 0,
                    column if column.kind == Kind::Integer => column.integer(0) as i32,
                    column => text_hash(column.string(0).iter()),
                }
            }
        };
        ((hash & i32::MAX) as u32 % self.parts) as u16
    }
}
