//! Guests that hand over what the canonical ABI or the format of blocks forbids.

use super::trial::{Guest, PROTOCOL, mapper};

const INTEGER: u8 = 0;
const DECIMAL: u8 = 2;
const TEXT: u8 = 3;
const BYTES: u8 = 4;
const NULL: i16 = i16::MIN;
const WIDE: i16 = i16::MAX;

fn span(start: u64, end: u64) -> u64 {
    start | end << 32
}

/// A guest that emits one optional column.
fn emitting(kind: u8, rows: u32, cells: &[u64], tags: &[i16], bytes: &[u8]) -> Guest {
    let cells: Vec<u8> = cells.iter().flat_map(|cell| cell.to_le_bytes()).collect();
    let tags: Vec<u8> = tags.iter().flat_map(|tag| tag.to_le_bytes()).collect();
    let mut at = 1024;
    let lists = [&cells, &tags, bytes].map(|list| {
        at += list.len();
        format!("#{} #{}", at - list.len(), list.len())
    });
    mapper(&format!("(call $column #0 #{kind} {}) (call $send #{rows} #1) (br $done)", lists.join(" ")))
        .with("plan", &format!("(call $value #1 #{})", 256 + u32::from(kind)))
        .data([&cells, &tags, bytes].concat())
}

#[test]
fn blocks_that_follow_the_format_are_taken() {
    assert_eq!(emitting(TEXT, 3, &[span(1, 2), 0, span(2, 3)], &[0, NULL], b"\xffab").run("").rows(), "a\n\nb\n");
    assert_eq!(emitting(DECIMAL, 2, &[15, span(0, 3)], &[-1, WIDE], b"2e3").run("").rows(), "1.5\n2000\n");
}

#[test]
fn blocks_that_break_the_format_are_refused() {
    for (guest, complaint) in [
        (emitting(INTEGER, 2, &[1], &[], b""), "2 rows has 8 bytes of cells"),
        (emitting(INTEGER, 1, &[1], &[0, 0], b""), "4 of tags"),
        (emitting(INTEGER, 1, &[1], &[1], b""), "a tag is out of range"),
        (emitting(DECIMAL, 1, &[1], &[401], b""), "a tag is out of range"),
        (emitting(INTEGER, 1, &[1], &[NULL], b""), "a cell of 0"),
        (emitting(BYTES, 1, &[span(0, 3)], &[], b"ab"), "spans must"),
        (emitting(BYTES, 1, &[span(2, 1)], &[], b"ab"), "spans must"),
        (emitting(BYTES, 2, &[span(0, 2), span(0, 2)], &[], b"ab"), "spans must"),
        (emitting(BYTES, 2, &[0, span(0, 3)], &[NULL], b"ab"), "spans must"),
        (emitting(DECIMAL, 1, &[span(0, 3)], &[WIDE], b"12"), "spans must"),
        (emitting(DECIMAL, 1, &[span(0, 8)], &[WIDE], b"1e999999"), "a decimal is not"),
        (emitting(DECIMAL, 1, &[span(0, 39)], &[WIDE], &[b'7'; 39]), "a decimal is not"),
        (emitting(TEXT, 1, &[span(0, 1)], &[], b"\xff"), "not valid UTF-8"),
        (emitting(TEXT, 2, &[span(0, 1), span(1, 2)], &[], "é".as_bytes()), "not valid UTF-8"),
    ] {
        guest.run("").ends(1, [PROTOCOL, complaint]);
    }
}

#[test]
fn bad_pointers_strings_and_discriminants_are_refused() {
    let realloc = |code| Guest::honest().with("realloc", code);
    for (guest, complaint) in [
        (mapper("(call $emit #1 #-4 #1)"), "out of bounds"),
        (mapper("(call $emit #1 #0x10001 #1)"), "not aligned"),
        (mapper("(call $column #0 #0 #0xFFFFFC #8 #0 #0 #0 #0) (call $send #1 #1)"), "out of bounds"),
        (mapper("(call $column #0 #5 #0 #8 #0 #0 #0 #0) (call $send #1 #1)"), "discriminant"),
        (mapper("(return #-4)"), "out of bounds"),
        (mapper("(i32.store8 #32 #2)"), "discriminant"),
        (mapper("(return (call $error #1024 #1))").data(b"\xff"), "utf-8"),
        (mapper("(call $reject #0 #1024 #1)").data(b"\xff"), "utf-8"),
        (Guest::honest().with("plan", "(i32.store8 #152 #4)"), "discriminant"),
        (realloc("(return #-4)"), "beyond end of memory"),
        (realloc("(return #1025)"), "not aligned"),
    ] {
        guest.run("").ends(1, [PROTOCOL, complaint]);
    }
}

#[test]
fn lists_that_alias_one_buffer_are_charged_for_each_use() {
    let columns = "(call $column #0 #0 #0x800000 #0x800000 #0 #0 #0 #0) (call $repeat #0x10000 #28 #16000)
        (call $send #0x100000 #16000)";
    mapper(columns).run("").ends(3, ["the limit on bytes per host call of 256M; --max-call"]);
    let names = "(call $pair #0xB0000 #0x800000 #0x800000) (call $repeat #0xB0000 #8 #16000)
        (call $pair #168 #0xB0000 #16000)";
    Guest::honest().with("plan", names).run("").ends(3, ["the fixed limit on a description or a plan of 16M"]);
    mapper("(call $zeros #1000)").run("--max-call 4K").ends(3, ["bytes per host call of 4K"]);
}

#[test]
fn imports_cannot_be_called_from_realloc_or_post_return() {
    for hole in ["realloc", "post-return"] {
        Guest::honest().with(hole, "(call $zeros #1)").run("").ends(1, ["crashed", "cannot leave component"]);
    }
}

#[test]
fn a_result_is_read_before_post_return_can_overwrite_it() {
    let guest = mapper("(return (call $error #1024 #8))").data("original");
    guest.with("post-return", "(memory.fill #1024 #88 #8)").run("").ends(1, ["job.wasm: original"]);
}

#[test]
fn forged_and_dropped_handles_are_refused() {
    for (code, complaint) in [
        ("(call $block #77)", "unknown handle"),
        ("(call $block (call $stdout))", "wrong type"),
        ("(call $print #0 #0) (call $close (global.get $out)) (call $close (global.get $out))", "unknown handle"),
    ] {
        mapper(code).run("").ends(1, [PROTOCOL, complaint]);
    }
}
