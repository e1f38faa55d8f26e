//! Finding out what a job does.

use super::{built, line_of};
use crate::support::{Dir, guest};

#[test]
fn a_panic_shows_its_message_its_line_and_the_record() {
    let dir = Dir::with([("in", "level=a\npanic\n")]);
    let place = format!("src/lib.rs:{}:", line_of("rust/src/lib.rs", "it went wrong"));
    let phrases = ["] mapping level=a\n", "it went wrong", &place, "in:2: ", "the record: panic"];
    dir.run(&format!("{} in", built("rust").wasm)).ends(1, phrases);
}

#[test]
fn stopping_after_a_phase_prints_its_pairs() {
    let dir = Dir::with([("in", "b a\nb\n")]);
    for job in ["wordcount".into(), guest("own-wordcount")] {
        assert_eq!(dir.run(&format!("{job} in --stop-after map")).rows(), "b\t1\na\t1\nb\t1\n");
        assert_eq!(dir.run(&format!("{job} in --stop-after combine")).rows(), "a\t1\nb\t2\n");
    }
    let uncombined = dir.run(&format!("{} in --stop-after combine --no-combiner", guest("own-wordcount")));
    assert_eq!(uncombined.rows(), "a\t1\nb\t1\nb\t1\n");
    assert_eq!(dir.run("wordcount in --then count --stop-after map --format jsonl").rows().lines().last(), Some("[2]"));
}

#[test]
fn a_profile_names_the_function_that_takes_the_time() {
    let dir = Dir::with([("in", "spin\n")]);
    let job = format!("{} in", built("rust").wasm);
    dir.run(&format!("{job} --profile in")).ends(2, ["--profile takes a new file"]);
    assert_eq!(dir.read("in"), "spin\n");
    dir.write("stacks", "mrhost;an earlier profile 1\n");
    assert_eq!(dir.run(&format!("{job} --profile stacks")).rows(), "");
    let profile = dir.read("stacks");
    let stacks = profile.lines().map(|line| line.rsplit_once(' ').unwrap());
    let (hottest, _) = stacks.max_by_key(|(_, count)| count.parse::<u64>().unwrap()).unwrap();
    assert!(hottest.starts_with("mrhost;") && hottest.ends_with(";modes::spin"), "{profile}");
}
