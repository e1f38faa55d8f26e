//! Guests that want too much memory, stack or handles.

use super::trial::{Guest, PROTOCOL, SPIN, mapper};

const SMALL: &str = "--guest-memory 40M";
const HIT: &str = "hit the limit on guest memory of 40M; --guest-memory changes it";
const RECURSE: &str = "(func $deeper (call $deeper) (call $deeper))";

fn instances(module: &str, count: usize) -> Guest {
    let instances = "(core instance (instantiate $Extra))".repeat(count);
    Guest::honest().with("component", &format!("(core module $Extra {module}) {instances}"))
}

#[test]
fn recursion_hits_the_stack_limit() {
    let guest = mapper("(call $deeper)").with("module", RECURSE);
    guest.run("").ends(3, ["the limit on guest stack of 1M; --guest-stack"]);
    guest.run("--guest-stack 16M").ends(3, ["guest stack of 16M"]);
    guest.run("--guest-stack 1").ends(2, ["--guest-stack must be"]);
}

#[test]
fn a_combiner_has_room_to_overflow_on_top_of_a_deep_mapper() {
    let descend = "(func $descend (if (call $more #400000) (then (call $descend)) (else (call $zeros #70000))))";
    let guest = mapper("(call $descend)").with("module", &format!("{descend} {RECURSE}"));
    let guest = guest.with("plan", "(call $combiner)");
    assert_eq!(guest.run("--guest-stack 20M").rows(), "0\n");
    guest.with("combine", "(call $deeper)").run("--guest-stack 20M").ends(3, ["guest stack of 20M"]);
}

#[test]
fn memory_cannot_grow_past_the_limit() {
    let touch = "(loop $l (memory.fill (i32.shl (memory.grow #1) #16) #1 #65536) (br $l))";
    mapper(touch).run(SMALL).ends(3, [HIT]);
    mapper("(loop $l (drop (memory.grow #100)) (br $l))").run("").ends(3, ["guest memory of 2G"]);
    instances("(memory 65536)", 1).run("").ends(3, ["guest memory of 2G"]);
}

#[test]
fn a_record_must_fit_its_limit() {
    Guest::honest().run_on("a\n12345\n", "--max-record 4").ends(3, ["in:2: ", "record size of 4 bytes; --max-record"]);
}

#[test]
fn memories_are_summed() {
    assert_eq!(instances("(memory 256)", 1).run(SMALL).rows(), "0\n");
    instances("(memory 256)", 2).run(SMALL).ends(3, [HIT]);
    instances("(memory 256) (memory 256)", 1).run(SMALL).ends(3, [HIT]);
}

#[test]
fn instances_are_summed_while_they_live() {
    let flags = "--total-guest-memory 20M --split-size 2";
    assert_eq!(Guest::honest().run(&format!("{flags} --threads 1")).rows(), "0\n0\n0\n");
    let outcome = mapper(SPIN).run(&format!("{flags} --timeout 20s"));
    outcome.ends(3, ["the limit on total guest memory of 20M; --total-guest-memory"]);
}

#[test]
fn a_failed_grow_refunds_nothing() {
    let grow = "(loop $l (drop (memory.grow $full #100)) (drop (memory.grow #65536)) (drop (memory.grow #1))
        (br_if $l (call $more #400)))";
    mapper(grow).with("module", "(memory $full 1 1)").run(SMALL).ends(3, [HIT]);
}

#[test]
fn tables_and_instances_are_bounded() {
    instances("(table 10000000 funcref)", 1).run(SMALL).ends(3, [HIT]);
    mapper("(loop $l (drop (table.grow (ref.null func) #100000)) (br $l))").run(SMALL).ends(3, [HIT]);
    for (module, count) in [("", 300), ("(memory 0)", 8), ("(table 0 funcref)", 32)] {
        instances(module, count).run("").ends(3, ["8 memories, 32 tables and 256 modules"]);
    }
}

#[test]
fn globals_and_segments_count_as_memory() {
    let segment = format!("(func $f) (elem func {}) (func (elem.drop 0))", "$f ".repeat(5000));
    for module in ["(global (mut i32) #0)".repeat(5000), segment] {
        assert_eq!(instances(&module, 2).run(SMALL).rows(), "0\n");
        instances(&module, 250).run(SMALL).ends(3, [HIT]);
    }
}

#[test]
fn leaked_handles_run_out() {
    for leak in ["(call $stdout)", "(call $timer (i64.const 1))", "(call $new-thing #0)"] {
        let guest = mapper(&format!("(loop $l (drop {leak}) (br $l))"));
        guest.run("").ends(3, ["the limit on guest handles of 4096; --guest-handles"]);
        guest.run("--guest-handles 9").ends(3, ["guest handles of 9;"]);
    }
    assert_eq!(mapper("(loop $l (call $close (call $stdout)) (br_if $l (call $more #9000)))").run("").rows(), "0\n");
}

#[test]
fn wasi_allocates_no_more_than_it_allows() {
    mapper("(call $random (i64.const -1) #48)").run("").ends(1, [PROTOCOL, "exceeds"]);
    mapper("(call $write-zeroes (call $stdout) (i64.const -1) #48)").run("").ends(1, [PROTOCOL, "zeroes"]);
    mapper("(call $print #0x800000 #0x800000)").run("").ends(1, [PROTOCOL, "check-write"]);
}
