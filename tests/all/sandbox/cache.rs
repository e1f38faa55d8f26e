//! The cache of compiled code, which may cost time but nothing else.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::time::{Duration, SystemTime};

use super::trial::{mapper, trial};
use crate::support::{Dir, Outcome};

/// Under this limit nothing compiles, so a run succeeds only from the cache.
const CACHED_ONLY: &str = "--compile-memory 1";

struct Cached(Dir);

impl Cached {
    fn new() -> Self {
        let dir = Dir::with([("in", "a\n")]);
        dir.write("one.wasm", mapper("").wasm());
        dir.write("two.wasm", mapper("(call $zeros #1)").wasm());
        Self(dir)
    }

    fn run(&self, arguments: &str) -> Outcome {
        let mut command = self.0.command(&format!("run {arguments} in"));
        command.env("MRHOST_CACHE_DIR", self.0.path("home/cache")).output().unwrap().into()
    }

    /// Runs the first job, and gives the path of its entry.
    fn fill(&self) -> String {
        assert_eq!(self.run("one.wasm").rows(), "0\n");
        let [entry] = &self.0.list("home/cache")[..] else { panic!("there must be one entry") };
        format!("home/cache/{entry}")
    }

    fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path(name)).unwrap()
    }

    fn set_mode(&self, name: &str, mode: u32) {
        fs::set_permissions(self.0.path(name), Permissions::from_mode(mode)).unwrap();
    }
}

#[test]
fn a_missing_directory_is_made_private_and_then_used() {
    let cached = Cached::new();
    cached.run(&format!("one.wasm {CACHED_ONLY}")).ends(3, ["compile memory"]);
    let entry = cached.fill();
    assert_eq!(["home/cache", &entry].map(|name| cached.0.path(name).metadata().unwrap().mode() & 0o077), [0, 0]);
    assert_eq!(cached.run(&format!("one.wasm {CACHED_ONLY}")).rows(), "0\n");
    // Code that counts fuel is another entry.
    cached.run(&format!("one.wasm --fuel 9999 {CACHED_ONLY}")).ends(3, ["compile memory"]);
}

#[test]
fn a_damaged_or_foreign_entry_is_compiled_again() {
    let (cached, other) = (Cached::new(), Cached::new());
    let entry = cached.fill();
    let whole = cached.bytes(&entry);
    let mut flipped = whole.clone();
    flipped[whole.len() / 3] ^= 1;
    let foreign = |arguments| {
        other.run(arguments).rows();
        let bytes = other.bytes(&format!("home/cache/{}", other.0.list("home/cache")[0]));
        fs::remove_dir_all(other.0.path("home")).map(|()| bytes).unwrap()
    };
    let (of_another_job, of_another_engine) = (foreign("two.wasm"), foreign("one.wasm --fuel 9999"));
    for damaged in [&[][..], &whole[..whole.len() / 2], &flipped, &of_another_job, &of_another_engine] {
        cached.0.write(&entry, damaged);
        cached.run(&format!("one.wasm {CACHED_ONLY}")).ends(3, ["compile memory"]);
        assert_eq!(cached.run("one.wasm").rows(), "0\n");
        assert_eq!(cached.run(&format!("one.wasm {CACHED_ONLY}")).rows(), "0\n");
    }
}

#[test]
fn compiled_code_is_never_taken_as_a_plugin() {
    let cached = Cached::new();
    let code = cached.bytes(&cached.fill());
    trial(&code[..code.len() - 4], "", "").ends(2, ["it is not WebAssembly"]);
}

#[test]
fn what_others_can_write_is_not_used() {
    let cached = Cached::new();
    let entry = cached.fill();
    cached.set_mode(&entry, 0o666);
    cached.run(&format!("one.wasm {CACHED_ONLY}")).ends(3, ["compile memory"]);
    cached.set_mode(&entry, 0o600);
    cached.set_mode("home/cache", 0o777);
    cached.run(&format!("one.wasm {CACHED_ONLY}")).ends(3, ["compile memory"]);
    let outcome = cached.run("one.wasm --then two.wasm");
    assert_eq!((outcome.rows(), outcome.stderr.matches("other users can write there").count()), ("0\n0\n", 1));
    assert_eq!(cached.0.list("home/cache").len(), 1);
}

#[test]
fn a_cache_that_cannot_be_written_only_costs_time() {
    let cached = Cached::new();
    cached.0.write("home", "a file where a directory should be");
    assert_eq!(cached.run("one.wasm").rows(), "0\n");
    fs::remove_file(cached.0.path("home")).unwrap();
    // Root writes to a read-only directory, but cannot replace a directory with a file.
    let entry = cached.0.path(&cached.fill());
    fs::remove_file(&entry).and_then(|()| fs::create_dir(&entry)).unwrap();
    assert_eq!(cached.run("one.wasm").rows(), "0\n");
    assert_eq!(cached.0.list("home/cache").len(), 1);
    cached.set_mode("home/cache", 0o500);
    assert_eq!(cached.run("two.wasm").rows(), "0\n0\n");
    cached.set_mode("home/cache", 0o700);
}

#[test]
fn the_entries_used_longest_ago_go_and_other_files_stay() {
    let cached = Cached::new();
    let (used, entry) = (cached.fill(), |digit: &str| format!("home/cache/{}.code", digit.repeat(64)));
    let (older, newer, unfinished) = (entry("a"), entry("b"), entry("c") + ".part");
    let (own, own_part) = ("home/cache/notes.code", "home/cache/notes.code.part");
    for (hours, name) in (1..).zip([&newer, &older, &unfinished, own, own_part, &used]) {
        let file = File::options().create(true).append(true).open(cached.0.path(name)).unwrap();
        if name != used {
            file.set_len(600 << 20).unwrap();
        }
        file.set_modified(SystemTime::now() - Duration::from_secs(3600 * hours)).unwrap();
    }
    assert_eq!(cached.run("one.wasm --then two.wasm").rows(), "0\n0\n");
    let exists = [&used, &newer, own, own_part, &older, &unfinished].map(|name| cached.0.path(name).exists());
    assert_eq!(exists, [true, true, true, true, false, false]);
}
