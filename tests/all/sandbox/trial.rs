//! Making a guest out of `guest.wat`, and running it with the checks that every trial shares.

use std::sync::Arc;

use mrhost::{Compiler, ErrorKind, Input, Job, Limits, Monitor, Output, Run, Runtime, RuntimeOptions, Size};

use crate::support::{Dir, MRHOST, Outcome, cache_dir};

/// The most that the whole process may hold in any trial.
const PEAK_BYTES: u64 = 128 << 20;
pub const SPIN: &str = "(loop $spin (br $spin))";
pub const PROTOCOL: &str = "broke the plugin interface";

#[derive(Clone)]
pub struct Guest(String);

/// The guest whose mapper starts with `code`.
pub fn mapper(code: &str) -> Guest {
    Guest::honest().with("map", code)
}

impl Guest {
    pub fn honest() -> Self {
        Self(include_str!("guest.wat").into())
    }

    /// Fills one of the template's holes.
    pub fn with(self, hole: &str, code: &str) -> Self {
        self.replacing(&format!(" (;{hole};)"), &format!(" {code}"))
    }

    /// Replaces the last place that has the text `old`.
    pub fn replacing(self, old: &str, new: &str) -> Self {
        let (before, after) = self.0.rsplit_once(old).expect("the template has that text");
        Self(format!("{before}{new}{after}"))
    }

    /// Puts bytes at the address 1024.
    pub fn data(self, bytes: impl AsRef<[u8]>) -> Self {
        self.with("data", &format!("\"{}\"", bytes.as_ref().iter().map(|b| format!("\\{b:02x}")).collect::<String>()))
    }

    pub fn wasm(&self) -> Vec<u8> {
        let mut pieces = self.0.split('#');
        let mut text = String::from(pieces.next().unwrap());
        for piece in pieces {
            let (number, rest) = piece.split_at(piece.find([' ', ')', '\n']).unwrap());
            text += &format!("(i32.const {number}){rest}");
        }
        wat::parse_str(text).unwrap_or_else(|error| panic!("{error}"))
    }

    /// Runs it on three lines.
    #[track_caller]
    pub fn run(&self, flags: &str) -> Outcome {
        self.run_on("a\nb\nc\n", flags)
    }

    #[track_caller]
    pub fn run_on(&self, input: &str, flags: &str) -> Outcome {
        trial(&self.wasm(), input, flags)
    }
}

#[track_caller]
pub fn trial(wasm: &[u8], input: &str, flags: &str) -> Outcome {
    let dir = Dir::with([("in", input)]);
    dir.write("job.wasm", wasm);
    trial_in(&dir, &format!("job.wasm in {flags}"))
}

#[track_caller]
pub fn trial_in(dir: &Dir, arguments: &str) -> Outcome {
    let threads = if arguments.contains("--threads") { "" } else { "--threads 2" };
    let (outcome, report) = dir.report(&format!("{arguments} {threads}"));
    let peak = report["limits"]["process_memory_bytes"]["used"].as_u64().unwrap();
    assert!((1..PEAK_BYTES).contains(&peak), "the process took {}: {}", Size(peak), outcome.stderr);
    assert!(!outcome.stderr.contains("mrhost has a bug"), "{}", outcome.stderr);
    assert_eq!(dir.pipe(b"1\n2\n", "sum").rows(), "3\n");
    outcome
}

/// One runtime in the tests' own process, for one job after another.
pub struct Host(Runtime);

impl Host {
    pub fn new() -> Self {
        let options = RuntimeOptions { compiler: Compiler::Helper(MRHOST.into()), cache_dir: Some(cache_dir()) };
        Self(Runtime::new(options, &Limits::default()).unwrap())
    }

    pub fn run_watched(&self, wasm: &[u8], input: &str, monitor: &Arc<Monitor>) -> mrhost::Result<String> {
        let mut run = Run::new(Job::new(self.0.load("job", wasm, monitor)?), [Input::bytes("in", input)]);
        let mut rows = Vec::new();
        (run.settings.threads, run.settings.split_size) = (Some(2), Some(2));
        run.write_to(Output::Stream(&mut rows), monitor)?;
        Ok(String::from_utf8(rows).unwrap())
    }

    pub fn run(&self, wasm: &[u8], input: &str, limits: Limits) -> Result<String, ErrorKind> {
        let outcome = self.run_watched(wasm, input, &Arc::new(Monitor::new(limits, |_| {})));
        self.still_works();
        outcome.map_err(|error| error.kind())
    }

    pub fn still_works(&self) {
        assert_eq!(self.run_watched(mrhost::bundled("sum").unwrap(), "1\n2\n", &Arc::default()).unwrap(), "3\n");
    }
}

#[test]
fn the_template_behaves_in_every_phase() {
    assert_eq!(Guest::honest().run("").rows(), "0\n");
    let combined = mapper("(call $zeros #9)").with("plan", "(call $combiner)");
    assert_eq!(combined.run("").rows(), "0\n");
}
