//! What the author of a plugin does: `new`, `build`, unit tests, `check` and debugging.

mod check;
mod debugging;
mod examples;
mod projects;
mod scripts;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use walkdir::WalkDir;

use crate::support::{Dir, Outcome, root, target_dir};

const SAMPLE_COUNTS: &str =
    "combiner\t1\ninto\t2\nlines\t1\nmapper\t1\npairs\t3\nreducer\t1\nrows\t1\nshrinks\t1\nthe\t4\nturns\t2\n";

/// A directory outside the checkout, where no tool can find the checkout's files by looking up.
struct Outside(tempfile::TempDir);

impl Outside {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Rust projects share the bundled jobs' builds of their dependencies.
    fn start(&self, mut command: Command, dir: &str) -> Outcome {
        command.current_dir(self.path(dir)).env("CARGO_TARGET_DIR", target_dir().join("guests"));
        command.env_remove("RUSTFLAGS").env_remove("CARGO_ENCODED_RUSTFLAGS").output().unwrap().into()
    }

    fn mrhost(&self, arguments: &str) -> Outcome {
        self.start(Dir::with([]).command(arguments), "")
    }

    /// Runs a project's unit tests, and gives what they printed.
    fn unit_tests(&self, language: &str, project: &str) -> String {
        let (program, arguments): (PathBuf, &[&str]) = match language {
            "rust" => (env!("CARGO").into(), &["test"]),
            "python" => (root().join("target/venv/bin/pytest"), &[]),
            _ => ("node".into(), &["--test", "--test-reporter=tap"]),
        };
        assert!(program.is_relative() || program.exists(), "`make test` installs {}", program.display());
        let mut command = Command::new(program);
        command.args(arguments);
        let Outcome { status, stdout, stderr } = self.start(command, project);
        let stdout = String::from_utf8(stdout).unwrap();
        assert_eq!(status, Some(0), "{stdout}{stderr}");
        stdout
    }
}

/// Copies a project's sources, without what building or testing it in place has left.
fn copy_files(from: &Path, to: &Path) {
    let is_left = |name: &str| name.starts_with('.') || ["__pycache__", "node_modules", "target"].contains(&name);
    for entry in WalkDir::new(from).into_iter().filter_entry(|entry| !is_left(&entry.file_name().to_string_lossy())) {
        let entry = entry.unwrap();
        let copy = to.join(entry.path().strip_prefix(from).unwrap());
        if entry.file_type().is_dir() {
            fs::create_dir_all(copy).unwrap();
        } else {
            fs::copy(entry.path(), copy).unwrap();
        }
    }
}

/// A project of `tests/projects`, built and tested once for all the tests that use it.
struct Built {
    wasm: String,
    unit_tests: String,
}

fn built(language: &str) -> &'static Built {
    static BUILT: [OnceLock<Built>; 3] = [const { OnceLock::new() }; 3];
    BUILT[["rust", "python", "js"].iter().position(|known| *known == language).unwrap()].get_or_init(|| {
        let outside = Outside::new();
        outside.mrhost(&format!("new modes --lang {language}")).rows();
        for template in ["job.js", "job.test.js", "test_job.py"] {
            _ = fs::remove_file(outside.path("modes").join(template));
        }
        copy_files(&root().join("tests/projects").join(language), &outside.path("modes"));
        if let Ok(manifest) = fs::read_to_string(outside.path("modes/Cargo.toml")) {
            let manifest = manifest.replace("[dependencies]", "[dependencies]\nregex = \"1.12\"");
            fs::write(outside.path("modes/Cargo.toml"), manifest).unwrap();
        }
        outside.mrhost("build modes").rows();
        let wasm = target_dir().join(format!("tmp/modes-{language}.wasm"));
        fs::copy(outside.path("modes/modes.wasm"), &wasm).unwrap();
        Built { wasm: wasm.display().to_string(), unit_tests: outside.unit_tests(language, "modes") }
    })
}

/// The line of a file of `tests/projects` that holds `text`, counted from 1.
fn line_of(file: &str, text: &str) -> usize {
    let source = fs::read_to_string(root().join("tests/projects").join(file)).unwrap();
    source.lines().position(|line| line.contains(text)).unwrap() + 1
}
