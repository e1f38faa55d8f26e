//! Blocks of pairs as a guest hands them over. What passes the checks must come out of the shuffle
//! whole and in order, and must print.

#![no_main]

use std::cmp::Ordering;

use libfuzzer_sys::arbitrary::{Result, Unstructured};
use mrhost::ErrorKind;
use mrhost::fuzzing::{Shuffling, column, expect_fields};
use mrhost::plan::{Combine, Field};
use mrhost_fuzz::{Value, block, pair, printed, shuffling, values};
use mrhost_wire::{Block, BlockRef, Groups, Kind};

/// A block as it lies in a guest's memory: its rows, and each column's cells, tags and bytes.
struct Raw(usize, Vec<(Kind, [Vec<u8>; 3])>);

impl Raw {
    /// Starts from a good block, since few others would get past the first check.
    fn new(good: Block, data: &mut Unstructured<'_>) -> Result<Self> {
        let mut columns: Vec<_> = (good.columns.into_iter())
            .map(|column| (column.kind, [column.cells.concat(), column.tags.concat(), column.bytes]))
            .collect();
        for _ in 0..if columns.is_empty() { 0 } else { data.int_in_range(0..=6)? } {
            let chosen = data.choose_index(columns.len())?;
            let buffer = &mut columns[chosen].1[data.choose_index(3)?];
            let (at, len) = (data.int_in_range(0..=buffer.len())?, data.int_in_range(0..=48)?);
            let end = buffer.len().min(at + if data.arbitrary()? { len } else { data.int_in_range(0..=48)? });
            buffer.splice(at..end, data.bytes(len.min(data.len()))?.iter().copied());
        }
        Ok(Self(good.rows, columns))
    }

    fn checked(&self, fields: &[Field]) -> mrhost::Result<BlockRef<'_>> {
        let columns = self.1.iter().map(|(kind, [cells, tags, bytes])| column(*kind, self.0, cells, tags, bytes));
        let block = BlockRef { rows: self.0, columns: columns.collect::<mrhost::Result<_>>()? };
        expect_fields(&block, fields)?;
        Ok(block)
    }
}

/// Checks that a row stays a row.
fn print(rows: &BlockRef<'_>) {
    let [tabbed, separated, _, json] = printed(rows);
    for text in [tabbed, separated] {
        assert_eq!(text.iter().filter(|&&byte| byte == b'\n').count(), rows.rows);
    }
    // Numbers are not read, since they may be beyond a double.
    let read = serde_json::Deserializer::from_slice(&json).into_iter::<Vec<serde::de::IgnoredAny>>();
    let widths: Vec<_> = read.map(|row| row.expect("a row is JSON").len()).collect();
    assert_eq!(widths, vec![rows.columns.len(); rows.rows]);
}

fn key_order(fields: &[Field], left: &[Value], right: &[Value]) -> Ordering {
    let order = |(field, (left, right)): (&Field, (&Value, &Value))| {
        let flipped = field.descending && *left != Value::Null && *right != Value::Null;
        if flipped { right.cmp(left) } else { left.cmp(right) }
    };
    fields.iter().zip(left.iter().zip(right)).map(order).fold(Ordering::Equal, Ordering::then)
}

fn shuffle(shuffling: &Shuffling, blocks: &[BlockRef<'_>]) {
    let (plan, mut found) = (&shuffling.plan, Vec::new());
    let keeps_values = plan.combine == Combine::Nothing;
    let mut take = |part: u32, groups: &Groups| {
        let (keys, rows, mut start) = (groups.keys.view(), groups.values.view(), 0);
        print(&keys);
        print(&rows);
        for (key, end) in groups.ends.iter().map(|end| u32::from_le_bytes(*end) as usize).enumerate() {
            let value = |row| if keeps_values { values(&rows.columns, row) } else { Vec::new() };
            found.extend((start..end).map(|row| (part, values(&keys.columns, key), value(row))));
            start = end;
        }
    };
    if let Err(error) = shuffling.run(blocks, &mut |_| {}, &mut take) {
        // A plan may be refused, and so may a fold of NaN or a sum that the reducer cannot take.
        return assert!(matches!(error.kind(), ErrorKind::Usage | ErrorKind::Job), "{error}");
    }
    let in_order = |left: &(u32, Vec<_>, _), right: &(u32, Vec<_>, _)| {
        left.0.cmp(&right.0).then_with(|| key_order(&plan.key, &left.1, &right.1)).is_le()
    };
    assert!(found.is_sorted_by(in_order), "{found:?}");

    let pair_at = |block: &BlockRef<'_>, row| {
        let (key, value) = block.columns.split_at(plan.key.len());
        (values(key, row), values(&value[..if keeps_values { plan.value.len() } else { 0 }], row))
    };
    let mut given: Vec<_> = blocks.iter().flat_map(|block| (0..block.rows).map(|row| pair_at(block, row))).collect();
    let mut found: Vec<_> = found.into_iter().map(|(_, key, value)| (key, value)).collect();
    for pairs in [&mut given, &mut found] {
        // Within a part, the values of a key keep their order.
        if shuffling.parts == 1 {
            pairs.sort_by(|left, right| left.0.cmp(&right.0))
        } else {
            pairs.sort()
        }
        pairs.dedup_by(|left, right| !keeps_values && left == right);
    }
    assert_eq!(found, given);
}

fn fuzz(data: &mut Unstructured<'_>) -> Result<()> {
    let shuffling = shuffling(data)?;
    let (fields, mut raw) = (pair(&shuffling.plan), Vec::new());
    while !data.is_empty() && raw.len() < 8 {
        raw.push(Raw::new(block(&fields, data)?, data)?);
    }
    let blocks: Vec<_> = raw.iter().filter_map(|raw| raw.checked(&fields).ok()).collect();
    for block in &blocks {
        print(block);
        for column in block.columns.iter().filter(|column| column.kind == Kind::Text) {
            let is_text = |value: &Value| !matches!(value, Value::String(bytes) if str::from_utf8(bytes).is_err());
            assert!((0..block.rows).all(|row| is_text(&values(&[*column], row)[0])));
        }
    }
    shuffle(&shuffling, &blocks);
    Ok(())
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    _ = fuzz(&mut Unstructured::new(data));
});
