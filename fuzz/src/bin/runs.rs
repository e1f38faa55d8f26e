//! Sorted runs with damaged bytes. Merging and printing them may fail, but must not panic or hang.

#![no_main]

use libfuzzer_sys::arbitrary::{Result, Unstructured};
use mrhost_fuzz::{block, pair, printed, shuffling};
use mrhost_wire::Block;

fn fuzz(data: &mut Unstructured<'_>) -> Result<()> {
    let shuffling = shuffling(data)?;
    // Each change is a segment, a place in it, and what is written there.
    let mut changes = Vec::new();
    for _ in 0..data.int_in_range(1..=8)? {
        let (segment, at, len) = (data.int_in_range(0..=7)?, data.int_in_range(0..=4095)?, data.int_in_range(1..=12)?);
        changes.push((segment, at, data.bytes(len)?));
    }
    let (fields, mut blocks) = (pair(&shuffling.plan), Vec::new());
    while !data.is_empty() && blocks.len() < 4 {
        blocks.push(block(&fields, data)?);
    }
    let mut segments = 0..;
    let mut damage = |bytes: &mut [u8]| {
        let (this, len) = (segments.next(), bytes.len());
        for (_, at, new) in changes.iter().filter(|(segment, ..)| Some(*segment) == this) {
            bytes[at % len..].iter_mut().zip(*new).for_each(|(byte, new)| *byte = *new);
        }
    };
    let blocks: Vec<_> = blocks.iter().map(Block::view).collect();
    _ = shuffling.run(&blocks, &mut damage, &mut |part, groups| {
        assert!(part < shuffling.parts);
        printed(&groups.keys.view());
        printed(&groups.values.view());
    });
    Ok(())
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    _ = fuzz(&mut Unstructured::new(data));
});
