//! What the tests share: a scratch directory to run the binary in, and the guests built for tests.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

pub const MRHOST: &str = env!("CARGO_BIN_EXE_mrhost");

/// The root of the checkout.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

pub fn target_dir() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap()
}

/// Compiled code that all tests share, away from the user's own.
pub fn cache_dir() -> PathBuf {
    target_dir().join("tmp/cache")
}

/// The component of a crate in `tests/guests`. The first call builds them all.
pub fn guest(name: &str) -> String {
    static BUILT: OnceLock<PathBuf> = OnceLock::new();
    let built = BUILT.get_or_init(|| {
        let (mut cargo, target) = (Command::new(env!("CARGO")), target_dir().join("guests"));
        cargo.current_dir(root().join("guests")).env_remove("RUSTFLAGS").env_remove("CARGO_ENCODED_RUSTFLAGS");
        cargo
            .args(["build", "--quiet", "--release", "--locked", "--target", "wasm32-wasip2", "--target-dir"])
            .arg(&target);
        for entry in fs::read_dir(root().join("tests/guests")).unwrap() {
            cargo.arg("--package").arg(entry.unwrap().file_name());
        }
        assert!(cargo.status().unwrap().success(), "the tests' guests did not build");
        target.join("wasm32-wasip2/release")
    });
    built.join(name.replace('-', "_") + ".wasm").display().to_string()
}

/// A scratch directory.
pub struct Dir(tempfile::TempDir);

impl Dir {
    /// One that holds these files.
    pub fn with<const N: usize>(files: [(&str, &str); N]) -> Self {
        let dir = Self(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
        files.iter().for_each(|(name, text)| dir.write(name, text));
        dir
    }

    /// One that holds a copy of `data/`.
    pub fn with_samples() -> Self {
        let dir = Self::with([]);
        for entry in walkdir::WalkDir::new(root().join("data")) {
            let path = entry.unwrap().into_path();
            if path.is_file() {
                dir.write(path.strip_prefix(root()).unwrap().to_str().unwrap(), fs::read(&path).unwrap());
            }
        }
        dir
    }

    /// Runs a script in `sh`, with the binary on the PATH.
    pub fn shell(&self, script: &str) -> Outcome {
        let path = format!("{}:{}", Path::new(MRHOST).parent().unwrap().display(), std::env::var("PATH").unwrap());
        let mut shell = Command::new("sh");
        shell.args(["-c", script]).current_dir(self.0.path()).env("PATH", path).env("MRHOST_CACHE_DIR", cache_dir());
        shell.stdin(Stdio::null()).output().unwrap().into()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The names in a directory, hidden ones too, in order.
    pub fn list(&self, name: &str) -> Vec<String> {
        let mut names: Vec<_> = fs::read_dir(self.path(name))
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    /// The binary, ready to start here. `arguments` are split as a shell would.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(MRHOST);
        command.args(shlex::split(arguments).unwrap()).current_dir(self.0.path()).env("MRHOST_CACHE_DIR", cache_dir());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// `mrhost run` with these arguments.
    pub fn run(&self, arguments: &str) -> Outcome {
        self.command(&format!("run {arguments}")).output().unwrap().into()
    }

    /// The same, with `input` coming down a pipe.
    pub fn pipe(&self, input: &[u8], arguments: &str) -> Outcome {
        let mut child = self.command(&format!("run {arguments}")).stdin(Stdio::piped()).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        std::thread::scope(|scope| {
            // A job that fails stops reading.
            scope.spawn(move || _ = stdin.write_all(input));
            child.wait_with_output().unwrap().into()
        })
    }

    /// A run's outcome, and its `--report`.
    pub fn report(&self, arguments: &str) -> (Outcome, serde_json::Value) {
        let outcome = self.run(&format!("{arguments} --report report.json"));
        (outcome, serde_json::from_str(&self.read("report.json")).unwrap())
    }
}

/// `mrhost run` with these arguments, in a directory whose only file, `in`, holds `input`.
pub fn run_on(input: impl AsRef<[u8]>, arguments: &str) -> Outcome {
    let dir = Dir::with([]);
    dir.write("in", input);
    dir.run(arguments)
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

#[derive(Debug)]
pub struct Outcome {
    /// None if a signal ended it.
    pub status: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl From<std::process::Output> for Outcome {
    fn from(output: std::process::Output) -> Self {
        Self { status: output.status.code(), stdout: output.stdout, stderr: String::from_utf8(output.stderr).unwrap() }
    }
}

impl Outcome {
    /// What a successful run printed.
    #[track_caller]
    pub fn rows(&self) -> &str {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        str::from_utf8(&self.stdout).unwrap()
    }

    /// Asserts the exit status, and that standard error has each of `phrases`.
    #[track_caller]
    pub fn ends<const N: usize>(&self, status: i32, phrases: [&str; N]) {
        assert_eq!(self.status, Some(status), "{}", self.stderr);
        phrases
            .iter()
            .for_each(|phrase| assert!(self.stderr.contains(phrase), "{phrase:?} is not in {:?}", self.stderr));
    }
}
