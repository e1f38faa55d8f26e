//! The programs that building a project needs: the user's, and those that mrhost fetches for itself.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use mrhost::{Error, ErrorKind, Result};

use crate::kit::{self, cannot_write};
use crate::terminal;

const COMPONENTIZE_PY: &str = "componentize-py==0.25.1";

/// Refuses the command unless a probe succeeds, naming what is missing and how to get it.
pub fn require(probe: &mut Command, what: &str, install: &str) -> Result<String> {
    match probe.stdin(Stdio::null()).output() {
        Ok(output) if output.status.success() => Ok(String::from_utf8_lossy(&output.stdout).trim().into()),
        _ => Err(missing(what, install)),
    }
}

pub fn missing(what: &str, install: &str) -> Error {
    Error::usage(format!("building this project needs {what}")).with_detail(format!("to install it: {install}"))
}

/// Runs a step of a build with its messages on standard error. Gives its output if that is piped.
pub fn step(command: &mut Command, doing: &str) -> Result<Vec<u8>> {
    let output = command.stdin(Stdio::null()).stderr(Stdio::inherit()).output();
    let output = output.map_err(|error| Error::io(ErrorKind::Job, format_args!("cannot {doing}"), error))?;
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(Error::new(ErrorKind::Job, format!("cannot {doing}; the reason is above")))
    }
}

/// A command whose standard output is only more messages.
pub fn command(program: impl AsRef<std::ffi::OsStr>, dir: &Path) -> Command {
    let mut command = Command::new(program);
    command.current_dir(dir).stdout(io::stderr());
    command
}

/// The directory of a set of tools, which `install` fills unless an earlier build has.
fn fetched(name: &str, works: impl Fn(&Path) -> bool, install: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let cache = mrhost::cache_dir().and_then(|dir| std::path::absolute(dir).ok());
    let cache = cache.ok_or_else(|| Error::usage("there is no place for build tools; set MRHOST_CACHE_DIR"))?;
    let tools = cache.join("tools");
    DirBuilder::new().recursive(true).mode(0o700).create(&tools).map_err(cannot_write(&tools))?;
    for dir in [&cache, &tools] {
        if !mrhost::is_private(&dir.metadata().map_err(cannot_write(dir))?) {
            let why = format!("not running tools from {}, since other users can write there", dir.display());
            return Err(Error::usage(why).with_detail("set MRHOST_CACHE_DIR to a directory of your own"));
        }
    }
    let (dir, lock) = (tools.join(name), tools.join(format!("{name}.lock")));
    let _held = File::create(&lock).and_then(|file| file.lock().map(|()| file)).map_err(cannot_write(&lock))?;
    if !dir.join("installed").exists() || !works(&dir) {
        terminal::say(format_args!("fetching build tools into {}", dir.display()));
        _ = fs::remove_dir_all(&dir);
        fs::create_dir(&dir).map_err(cannot_write(&dir))?;
        install(&dir)?;
        kit::write(&dir.join("installed"), b"")?;
    }
    Ok(dir)
}

/// `pip install` in a virtual environment.
pub fn pip_install(venv: &Path, dir: &Path) -> Command {
    let mut pip = command(venv.join("bin/python"), dir);
    pip.args(["-m", "pip", "install", "--quiet", "--disable-pip-version-check"]);
    pip
}

/// A virtual environment with componentize-py.
pub fn python() -> Result<PathBuf> {
    let mut probe = Command::new("python3");
    probe.args(["-Ic", "import ensurepip, sys; assert sys.version_info >= (3, 9); print(sys.version_info[1])"]);
    let minor = require(&mut probe, "Python 3.9 or later with venv", "sudo apt install python3 python3-venv")?;
    // An environment is lost with the Python that it was made from.
    let works = |venv: &Path| venv.join("bin/python").exists();
    fetched(&format!("{}-python3.{minor}", COMPONENTIZE_PY.replace("==", "-")), works, |venv| {
        step(command("python3", Path::new(".")).args(["-Im", "venv"]).arg(venv), "make a virtual environment")?;
        step(pip_install(venv, venv).arg(COMPONENTIZE_PY), "fetch componentize-py").map(drop)
    })
}

/// `npm` with no scripts of packages, which a component has no use for.
pub fn npm(subcommand: &str, dir: &Path) -> Command {
    let mut npm = command("npm", dir);
    npm.args([subcommand, "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]);
    npm
}

/// A directory with `build.js` and the packages that it imports.
pub fn javascript() -> Result<PathBuf> {
    let install = "sudo apt install nodejs npm";
    let mut probe = Command::new("node");
    require(
        probe.args(["-e", "process.exit(+(parseInt(process.versions.node) < 20))"]),
        "Node.js 20 or later",
        install,
    )?;
    require(Command::new("npm").arg("--version"), "npm", install)?;
    let files = || kit::files("guests/js/builder/");
    let lock = files().find(|(name, _)| *name == "package-lock.json").map_or(0, |(_, bytes)| crc32fast::hash(bytes));
    let write = |dir: &Path| files().try_for_each(|(name, bytes)| kit::write(&dir.join(name), bytes));
    let dir = fetched(
        &format!("componentize-js-{lock:08x}"),
        |_| true,
        |dir| {
            write(dir)?;
            step(&mut npm("ci", dir), "fetch componentize-js").map(drop)
        },
    )?;
    write(&dir).map(|()| dir)
}
