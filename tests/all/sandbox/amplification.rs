//! Guests whose blocks are valid, but chosen to cost the host far more than they cost the guest.

use super::trial::{Guest, PROTOCOL, mapper};

const ENDLESS: &str = "emitting without consuming input: hit the limit on output";

fn forever(code: &str) -> String {
    format!("(loop $forever {code} (br $forever))")
}

#[test]
fn output_stops_at_its_limit() {
    let guest = mapper("(call $zeros #499)");
    assert_eq!(guest.run("--max-output 1000").rows().len(), 1000);
    guest.run("--max-output 999").ends(3, ["hit the limit on output of 999 bytes; --max-output changes it"]);
}

#[test]
fn headers_count_as_output() {
    let guest = mapper("(br $done)").with("plan", "(call $pair #1024 #0x800000 #998) (call $pair #168 #1024 #1)");
    assert_eq!(guest.run("--format csv --max-output 1000").rows().len(), 1000);
    guest.run("--format csv --max-output 2999 --reducers 3 -o out").ends(3, ["output of 2.9K"]);
}

#[test]
fn empty_lines_are_not_all_cut_into_their_fields_at_once() {
    let plan = "(call $value #1 #3) (call $pair #168 #0x800000 #16384) (i32.store8 #176 #1)";
    let guest = mapper("(call $column #0 #3 #0x800000 #80000 #0 #0 #0 #0) (call $send #10000 #1)").with("plan", plan);
    guest.run("--format csv --max-output 10M").ends(3, ["output of 10M"]);
}

#[test]
fn long_rows_are_not_kept_once_they_are_written() {
    // Each row is 8M of random bytes, which do not compress.
    let map = "(loop $l (call $random (i64.const 0x100000) #48) (br_if $l (call $more #8)))
        (call $pair #1024 #0 #0x800000) (call $column #0 #4 #1024 #8 #0 #0 #0x100000 #0x800000)
        (loop $l (call $send #1 #1) (br_if $l (call $more #20))) (br $done)";
    assert_eq!(mapper(map).with("plan", "(call $value #1 #4)").run("--compress zst -o out").rows(), "");
}

#[test]
fn a_parameter_is_not_copied_for_each_of_its_namesakes() {
    let describe = "(call $pair #0xE0000 #1024 #1) (call $repeat #0xE0000 #44 #2) (call $pair #32 #0xE0000 #2)";
    Guest::honest().with("describe", describe).data("n").run("").ends(2, ["more than one parameter called n"]);
}

#[test]
fn endless_emits_run_out_however_empty() {
    for rows in [0, 1, 1000] {
        let guest = mapper(&forever(&format!("(call $zeros #{rows})"))).with("plan", "(call $folds #1 #1)");
        guest.run("--max-output 64M").ends(3, [ENDLESS, "of 64M; --max-output"]);
    }
    let no_rows = mapper(&forever("(call $send #0 #16384)")).with("plan", "(call $value #16384 #0)");
    no_rows.run("--max-output 64M --timeout 20s").ends(3, [ENDLESS]);
    let unread = mapper(&forever("(call $column #0 #0 #0 #0 #0 #0 #0x800000 #0x800000) (call $send #0 #1)"));
    unread.run("").ends(3, [ENDLESS, "of 4G"]);
}

#[test]
fn rows_without_columns_are_not_free() {
    let empty = |code: &str, plan: &str| mapper(code).with("plan", &format!("(call $value #0 #0) {plan}"));
    empty("(call $send #-1 #0)", "").run("").ends(3, ["bytes per host call"]);
    let flood = forever("(call $send #2000000 #0)");
    empty(&flood, "").run("--max-output 1M").ends(3, ["output of 1M"]);
    empty(&flood, "(call $sorted)").run("--max-output 1M --memory 16M").ends(3, [ENDLESS]);
}

#[test]
fn a_first_row_without_columns_leaves_room_for_none() {
    let guest = Guest::honest().with("plan", "(call $reducer)").with("reduce", "(call $send #1 #0)");
    guest.run("--format csv").ends(1, ["a row of 1 fields under 0 column names"]);
}

#[test]
fn columns_are_counted() {
    mapper("(call $send #0 #16386)").run("").ends(1, [PROTOCOL, "more than 16384 columns"]);
    for plan in ["(call $value #16385 #0)", "(call $folds #16385 #1)"] {
        Guest::honest().with("plan", plan).run("").ends(2, ["more than 16384 fields"]);
    }
    Guest::honest().with("plan", "(call $pair #168 #0x800000 #16385)").run("").ends(2, ["more than 16384 fields"]);
    let long_name = "(call $pair #1024 #0x800000 #16385) (call $pair #168 #1024 #1)";
    Guest::honest().with("plan", long_name).run("").ends(2, ["name has more than 16384 bytes"]);
}

#[test]
fn a_block_that_the_host_takes_in_pieces_loses_no_row() {
    let map = "(i32.store #0xFFFFF8 #5) (call $column #0 #0 #0x800000 #0x800000 #0 #0 #0 #0)
        (call $repeat #0x10000 #28 #3) (call $send #0x100000 #3) (br $done)";
    let guest = mapper(map).with("plan", "(call $value #3 #0) (call $folds #1 #0) (call $pair #0xB0008 #1024 #1)");
    assert_eq!(guest.data([1]).run("").rows(), "1048576\t5\t1048576\n");
}

#[test]
fn one_csv_column_cannot_be_asked_for_over_and_over() {
    let plan = "(call $pair #0xB0000 #1024 #1) (call $repeat #0xB0000 #12 #1000)
        (i32.store8 #104 #2) (call $pair #108 #0xB0000 #1000)";
    let guest = Guest::honest().with("plan", plan).data("a");
    guest.run_on(&format!("a\n{}", "1\n".repeat(30_000)), "").ends(2, ["one column more than 8 times"]);
}

#[test]
fn many_folds_of_many_keys_stay_within_the_budget() {
    let map = "(call $ascending #1024) (call $column #0 #0 #0xE0000 #8192 #0 #0 #0 #0)
        (call $repeat #0x10000 #28 #12001) (call $send #1024 #12001) (br $done)";
    let guest = mapper(map).with("plan", "(call $key #1 #0) (call $value #12000 #0) (call $folds #1 #2)");
    guest.run("--memory 32M --max-output 1M").ends(3, ["output of 1M"]);
}

#[test]
fn many_folds_of_wide_decimals_stay_within_the_budget() {
    // Each of 1024 keys gets 1e400 and 1e-400, whose sum has 801 digits, and 200 columns of that sum.
    let map = "(call $ascending #1024) (call $column #0 #0 #0xE0000 #8192 #0 #0 #0 #0)
        (call $pair #0xF0000 #1 #0) (call $repeat #0xF0000 #8 #1024) (call $column #1 #2 #0xF0000 #8192 #1024 #2048 #0 #0)
        (i32.store16 #1024 #400) (call $repeat #1024 #2 #1024) (call $send #1024 #2)
        (i32.store16 #1024 #-400) (call $repeat #1024 #2 #1024) (call $send #1024 #2) (br $done)";
    let guest = mapper(map).with("plan", "(call $key #1 #0) (call $value #1 #2) (call $folds #200 #1)");
    guest.run("--memory 32M --max-output 1M").ends(3, ["output of 1M"]);
}

#[test]
fn the_most_extreme_decimals_sort_and_fold_exactly() {
    let cells = [i64::MAX, i64::MIN, 1].map(i64::to_le_bytes).concat();
    let data = [cells, [400_i16, 400, -400].map(i16::to_le_bytes).concat()].concat();
    let guest = mapper("(call $column #0 #2 #1024 #24 #1048 #6 #0 #0) (call $send #3 #1) (br $done)").data(data);
    let (zeros, tiny) = ("0".repeat(400), format!("0.{}1", "0".repeat(399)));
    let sorted = guest.clone().with("plan", "(call $key #1 #2) (call $value #0 #0) (call $sorted)");
    assert_eq!(sorted.run("").rows(), format!("{}{zeros}\n{tiny}\n{}{zeros}\n", i64::MIN, i64::MAX));
    let summed = guest.with("plan", "(call $value #1 #2) (call $folds #1 #1)");
    assert_eq!(summed.run("").rows(), format!("-{0}.{0}\n", "9".repeat(400)));
}

#[test]
fn huge_keys_cost_a_few_of_themselves() {
    // 100 keys of 2M, which differ only at their ends.
    let map = "(memory.fill #0x800000 #97 #0x200000) (call $pair #1024 #0 #0x200000)
        (call $column #0 #4 #1024 #8 #0 #0 #0x800000 #0x200000) (call $column #1 #0 #1024 #8 #0 #0 #0 #0)
        (loop $l (i32.store8 #0x9FFFFF (global.get $i)) (call $send #1 #2) (br_if $l (call $more #100))) (br $done)";
    let guest = mapper(map).with("plan", "(call $key #1 #4) (call $folds #1 #0) (i32.store #164 #1)");
    assert_eq!(guest.run("--memory 16M").rows(), "1\n".repeat(100));
}

#[test]
fn a_combiner_cannot_inflate_its_values_without_end() {
    let map = "(call $ascending #100) (call $column #0 #0 #0xE0000 #800 #0 #0 #0 #0)
        (call $column #1 #4 #0x800000 #800 #0 #0 #0 #0) (call $send #100 #2) (br $done)";
    let combine = "(call $pair #1024 #0 #0x200000) (call $column #0 #4 #1024 #8 #0 #0 #0x800000 #0x200000)
        (loop $l (call $send #1 #1) (br_if $l (call $more (local.get $keys)))) (br $done)";
    let guest = mapper(map).with("plan", "(call $key #1 #0) (call $value #1 #4) (call $combiner)");
    let outcome = guest.with("combine", combine).run("--memory 16M --max-call 8M");
    outcome.ends(3, ["values outgrew", "of 8M; --max-call"]);
}

#[test]
fn counters_are_few_and_do_not_overflow() {
    let names = forever(
        "(drop (call $more #9999)) (i32.store8 #1024 (i32.and (global.get $i) #63))
        (i32.store8 #1025 (i32.shr_u (global.get $i) #6)) (call $count #1024 #50000 (i64.const 1))",
    );
    mapper(&names).run("").ends(1, [PROTOCOL, "more than 1000 counters"]);
    let most = mapper(&"(call $count #1024 #1 (i64.const -1))".repeat(2)).data("n");
    most.run("").ends(0, [&format!("n: {}", u64::MAX)]);
}

#[test]
fn rejecting_every_row_keeps_few_reasons() {
    let guest =
        mapper("(loop $l (call $reject (global.get $i) #0x800000 #999) (br_if $l (call $more (local.get $rows))))");
    let outcome = guest.run_on(&"\n".repeat(400_000), "--skip-bad all --split-size 100K");
    outcome.ends(0, ["skipped 400000 bad records"]);
    assert!(outcome.stderr.len() < 10_000);
}

#[test]
fn the_stash_is_bounded() {
    let stashing = |code: &str| Guest::honest().with("plan", "(call $reducer)").with("reduce", &forever(code));
    stashing("(call $stash #0 #0x10000 #100)").run("").ends(1, [PROTOCOL, "stashed more than"]);
    let large = stashing("(call $column #0 #0 #0x800000 #0x800000 #0 #0 #0 #0) (call $stash #0x100000 #0x10000 #1)");
    large.run("--max-output 1M").ends(3, [ENDLESS]);
}
