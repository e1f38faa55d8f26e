//! Guests that break the rules of `wit/job.wit`, or fail in the middle of their work.

use super::trial::{Guest, PROTOCOL, mapper, trial_in};
use crate::support::{Dir, guest};

fn reducer(code: &str) -> Guest {
    Guest::honest().with("plan", "(call $reducer)").with("reduce", code)
}

#[test]
fn a_mapper_emits_what_its_plan_says() {
    mapper("(call $send #1 #0)").run("").ends(1, [PROTOCOL, "it emitted nothing where its plan says integer"]);
    Guest::honest().with("plan", "(call $value #1 #3)").run("").ends(1, ["emitted integer where its plan says text"]);
    let null = mapper("(call $column #0 #0 #0x800000 #8 #1024 #2 #0 #0) (call $send #1 #1)").data([0, 0x80]);
    null.run("").ends(1, [PROTOCOL, "emitted optional integer"]);
}

#[test]
fn a_combiner_emits_one_value_for_each_key() {
    for code in ["(br $done)", "(call $zeros #1)"] {
        let guest = Guest::honest().with("plan", "(call $combiner)").with("combine", code);
        guest.run("").ends(1, ["job.wasm: broke the plugin interface: a combiner must emit exactly one value"]);
    }
}

#[test]
fn a_reducer_asks_for_every_group() {
    reducer("(br $done)").run("").ends(1, [PROTOCOL, "before it had asked for every group"]);
}

#[test]
fn rows_are_rejected_once_and_in_order() {
    let rejecting = |rows: &[u32]| {
        let calls: String = rows.iter().map(|row| format!("(call $reject #{row} #1024 #3)")).collect();
        mapper(&calls).data("why").run("--skip-bad all")
    };
    rejecting(&[0, 2]).ends(0, ["skipped 2 bad records", "in:1: why", "in:3: why"]);
    for rows in [&[1, 0][..], &[1, 1], &[3]] {
        rejecting(rows).ends(1, [PROTOCOL, "out of order"]);
    }
    Guest::honest().with("finish", "(call $reject #0 #0 #0)").run("").ends(1, [PROTOCOL, "was not given"]);
}

#[test]
fn each_import_has_its_phases() {
    for (guest, function) in [
        (Guest::honest().with("start", "(call $zeros #1)"), "`emit`"),
        (Guest::honest().with("plan", "(call $zeros #1)"), "`emit`"),
        (mapper("(drop (call $next))"), "`next-groups`"),
        (mapper("(call $stash #0 #0 #0)"), "`stash`"),
        (mapper("(call $unstash #0 #48)"), "`unstash`"),
        (mapper("(call $clear-stash)"), "`clear-stash`"),
        (reducer("(call $reject #0 #0 #0)"), "`reject`"),
    ] {
        guest.run("").ends(1, [PROTOCOL, function]);
    }
}

#[test]
fn the_stash_gives_back_what_it_holds_and_nothing_else() {
    let show = "(func $show (param $index i32) (call $unstash (local.get $index) #48)
        (if (i32.load8_u #48) (then (call $emit (i32.load #52) (i32.load #56) (i32.load #60)))))";
    let code = "(call $show #0) (call $ascending #3) (call $column #0 #0 #0xE0008 #16 #0 #0 #0 #0)
        (call $stash #2 #0x10000 #1) (call $show #0) (call $show #1) (call $show #-1)
        (call $clear-stash) (call $show #0) (call $stash #2 #0x10000 #1)";
    assert_eq!(reducer(code).with("module", show).run("--reducers 2").rows(), "1\n2\n0\n".repeat(2));
    reducer("(call $zeros #1) (call $stash #2 #0x10000 #1)").run("").ends(1, [PROTOCOL, "2 rows has 8 bytes"]);
}

#[test]
fn a_failure_names_its_record_and_leaves_no_output() {
    for (line, complaint) in [("panic", "panicked"), ("exit", "exited with status 0")] {
        let dir = Dir::with([("in", &format!("{}{line}\nlast\n", "fine\n".repeat(50_000)))]);
        let outcome = trial_in(&dir, &format!("{} in -o out --split-size 100K --skip-bad all", guest("nosy")));
        outcome.ends(1, ["in:50001: ", complaint, &format!("the record: {line}")]);
        assert_eq!(dir.list(""), ["in", "report.json"]);
    }
    for (code, complaint) in [("unreachable", "panicked"), ("(drop (i32.load #-1))", "out of bounds memory access")] {
        let dir = Dir::with([("in", "a\n")]);
        dir.write("job.wasm", reducer(&format!("(call $zeros #1000000) {code}")).wasm());
        trial_in(&dir, "job.wasm in -o out").ends(1, ["job.wasm: ", complaint]);
        assert_eq!(dir.list(""), ["in", "job.wasm", "report.json"]);
    }
}
