//! Guests that write too much, or what a terminal would obey.

use super::trial::{Guest, mapper, trial_in};
use crate::support::{Dir, Outcome, guest};

const HOSTILE: &str = "x\x1b[2J\r\u{9b}\u{202e}y";
const ESCAPED: &str = r"x\u{1b}[2J\r\u{9b}\u{202e}y";

#[track_caller]
fn assert_tame(shown: &str) {
    assert!(shown.contains(ESCAPED) && shown.len() < 20_000, "{shown}");
    assert!(!shown.contains(|c: char| c.is_control() && c != '\n' || c == '\u{202e}'), "{shown:?}");
}

#[test]
fn a_flood_is_cut_off_and_the_job_goes_on() {
    let lines = format!("{}\n", "x".repeat(63)).repeat(1024);
    for code in [
        "(loop $l (call $print #1024 #64000) (br_if $l (call $more #5000)))",
        &"(call $print #1024 #64000)".repeat(3000),
    ] {
        let outcome = mapper(code).data(&lines[..64000]).run("");
        assert_eq!(outcome.rows(), "0\n");
        assert_eq!(outcome.stderr.matches("cut off at its limit of 1M; --max-log").count(), 1);
        assert!((1 << 19..9 << 17).contains(&outcome.stderr.len()));
    }
}

#[test]
fn empty_writes_and_an_endless_line_cost_no_memory() {
    for (len, times) in [(0, 300_000), (65536, 4000)] {
        let guest = mapper(&format!("(loop $l (call $print #0x800000 #{len}) (br_if $l (call $more #{times})))"));
        let outcome = guest.run("--max-log 1G");
        assert_eq!(outcome.rows(), "0\n");
        assert!(outcome.stderr.len() < 20_000);
    }
}

#[test]
fn a_plugins_text_is_escaped_and_capped() {
    let (text, name) = (HOSTILE.repeat(3000), ESCAPED.repeat(3000));
    let whole = format!("#1024 #{}", text.len());
    for (hole, code, status) in [
        ("map", format!("(call $print {whole})"), 0),
        ("map", format!("(call $count {whole} (i64.const 1))"), 0),
        ("map", format!("(call $reject #0 {whole})"), 1),
        ("map", format!("(return (call $error {whole}))"), 1),
        ("plan", format!("(return (call $error {whole}))"), 2),
    ] {
        let outcome = Guest::honest().with(hole, &code).data(&text).run("");
        outcome.ends(status, []);
        assert_tame(&outcome.stderr);
    }
    let trap = mapper("(call $named)").with("module", &format!("(func $named (@name \"{name}\") unreachable)")).run("");
    trap.ends(1, ["panicked"]);
    assert_tame(&trap.stderr);
    let import = Guest::honest().with("component", &format!("(import \"{name}\" (func))")).run("");
    import.ends(2, ["not a valid plugin"]);
    assert_tame(&import.stderr);
}

#[test]
fn a_description_is_escaped_and_capped() {
    let text = HOSTILE.repeat(3000);
    let strings = [16, 24, 0xE0000, 0xE0008, 0xE0020].map(|at| format!("(call $pair #{at} #1024 #{})", text.len()));
    let parameter = "(i32.store8 #0xE001C #1) (call $pair #32 #0xE0000 #1)";
    let dir = Dir::with([]);
    dir.write("job.wasm", Guest::honest().with("describe", &(strings.concat() + parameter)).data(&text).wasm());
    let outcome = Outcome::from(dir.command("inspect job.wasm").output().unwrap());
    assert_eq!(outcome.rows().lines().filter(|line| line.contains(ESCAPED)).count(), 2);
    assert_tame(outcome.rows());
}

#[test]
fn a_rust_guest_prints_to_the_log_and_not_to_the_output() {
    let outcome = trial_in(&Dir::with([("in", "print this\n")]), &format!("{} in", guest("nosy")));
    assert_eq!(outcome.rows(), "printed\n");
    outcome.ends(0, ["nosy.wasm] out this\n", "nosy.wasm] err this\n"]);
}
