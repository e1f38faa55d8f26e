//! Whatever the machine does to a run, its output is whole or absent, and nothing else stays.

#![cfg(target_os = "linux")]

mod disk;
mod inputs;
pub mod intercept;
mod kills;
mod pipes;
mod rivals;

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::Command;

use self::intercept::{Operation, Verdict, intercept};
use crate::support::{Dir, Outcome};

const LINES: usize = 1500;
const PARTS: [&str; 2] = ["part-r-00000", "part-r-00001"];

/// What `out` is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Out {
    Absent,
    /// The whole result of sorting this input.
    Sorted(&'static str),
}

const OLD: Out = Out::Sorted("old");
const NEW: Out = Out::Sorted("new");

/// The lines of an input, which start with its name.
fn lines(input: &str, order: impl Fn(usize) -> usize) -> String {
    (0..LINES).map(|at| format!("{input}{:05}\n", order(at))).collect()
}

/// A directory in which a small sort spills, and writes two parts to `out`.
struct Site {
    dir: Dir,
    /// What `out` is before each run.
    before: Out,
}

impl Site {
    fn new(before: Out) -> Self {
        let input = |name| lines(name, |at| at * 7919 % LINES);
        let site = Self { dir: Dir::with([("new", &input("new")), ("rival", &input("rival"))]), before };
        fs::create_dir(site.dir.path("temp")).unwrap();
        // This also fills the cache, so that later runs all take the same steps.
        let (outcome, report) = site.dir.report("sort new --memory 48K --threads 1");
        assert_eq!(outcome.rows(), lines("new", |at| at));
        assert!(report["stages"][0]["counters"]["Spilled Records"].as_u64() > Some(0));
        fs::remove_file(site.dir.path("report.json")).unwrap();
        site.reset();
        site
    }

    /// One with no `out`, and one with an old `out` to overwrite.
    fn both() -> [Self; 2] {
        [Out::Absent, OLD].map(Self::new)
    }

    fn reset(&self) {
        _ = fs::remove_dir_all(self.dir.path("out"));
        if self.before == OLD {
            let text = lines("old", |at| at);
            let (first, second) = text.split_at(text.len() / 2);
            for (name, bytes) in [(PARTS[0], first), (PARTS[1], second), ("_SUCCESS", "")] {
                self.dir.write(&format!("out/{name}"), bytes);
            }
        }
    }

    /// The sort, with its input and other flags in `arguments`.
    fn sort(&self, arguments: &str) -> Command {
        let overwrite = if self.before == OLD { "--overwrite" } else { "" };
        self.dir.command(&format!("run sort --memory 48K --temp-dir temp --reducers 2 -o out {overwrite} {arguments}"))
    }

    /// Runs `command`, and lets `decide` rule on each of its operations in this directory.
    fn intercept(&self, command: Command, decide: impl FnMut(&Operation) -> Verdict) -> Outcome {
        intercept(command, &self.dir.path(""), decide)
    }

    /// The sort of `new` on one thread, which makes its operations the same each time.
    fn run(&self, decide: impl FnMut(&Operation) -> Verdict) -> Outcome {
        self.intercept(self.sort("new --threads 1"), decide)
    }

    /// What [`run`](Self::run) does when nothing goes wrong.
    fn operations(&self) -> Vec<Operation> {
        self.operations_of(self.sort("new --threads 1"))
    }

    fn operations_of(&self, sort: Command) -> Vec<Operation> {
        let mut operations = Vec::new();
        let note = |operation: &Operation| {
            operations.push(operation.clone());
            Verdict::Allow
        };
        self.intercept(sort, note).ends(0, []);
        assert_eq!((self.out(), self.litter()), (NEW, vec![]));
        self.reset();
        operations
    }

    /// What `out` is. Anything but a whole result fails the test.
    #[track_caller]
    fn out(&self) -> Out {
        if !self.dir.path("out").exists() {
            return Out::Absent;
        }
        assert_eq!(self.dir.list("out"), ["_SUCCESS", PARTS[0], PARTS[1]]);
        let text = PARTS.map(|part| self.dir.read(&format!("out/{part}"))).concat();
        let whole = ["old", "new", "rival"].into_iter().find(|input| text == lines(input, |at| at));
        Out::Sorted(whole.expect("the output is partial or mixed"))
    }

    fn litter(&self) -> Vec<String> {
        let names = self.dir.list("").into_iter().chain(self.dir.list("temp"));
        names.filter(|name| !["new", "rival", "temp", "out"].contains(&name.as_str())).collect()
    }

    /// Asserts that the next run works and clears up, and starts afresh.
    #[track_caller]
    fn recover(&self) {
        Outcome::from(self.dir.command("run sort rival --reducers 2 -o out --overwrite").output().unwrap()).ends(0, []);
        assert_eq!((self.out(), self.litter()), (Out::Sorted("rival"), vec![]));
        self.reset();
    }

    /// Asserts that a run which has ended left no trace.
    #[track_caller]
    fn is_untouched(&self) {
        assert_eq!((self.out(), self.litter()), (self.before, vec![]));
    }
}

/// Runs a command so that file permissions bind it even if the tests run as root.
#[allow(unsafe_code)]
fn unprivileged(mut command: Command) -> Outcome {
    const OVERRIDE_AND_READ_SEARCH: [usize; 2] = [1, 2];
    // SAFETY: between fork and exec it only makes system calls, which fail harmlessly for other users.
    unsafe {
        command.pre_exec(|| {
            _ = OVERRIDE_AND_READ_SEARCH.map(|capability| libc::prctl(libc::PR_CAPBSET_DROP, capability));
            Ok(())
        });
    }
    command.output().unwrap().into()
}
