//! `mrhost build`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use clap::{Args, ValueHint};
use mrhost::{Error, ErrorKind, Result};

use crate::kit::{self, KIT_DIR, Language, MARKS, cannot_write};
use crate::tools::{self, command, require, step};

const TARGET: &str = "wasm32-wasip2";
#[derive(Args)]
pub struct BuildFlags {
    /// A project that `mrhost new` made
    #[arg(default_value = ".", value_hint = ValueHint::DirPath)]
    dir: PathBuf,
}

fn rust(project: &Path, output: &Path) -> Result<()> {
    let rustup = "curl --proto '=https' -sSf https://sh.rustup.rs | sh";
    require(Command::new("cargo").current_dir(project).arg("--version"), "Rust", rustup)?;
    let mut probe = Command::new("rustc");
    probe.current_dir(project).args(["--print", "target-libdir", "--target", TARGET]);
    if !Path::new(&require(&mut probe, "Rust", rustup)?).is_dir() {
        return Err(tools::missing("Rust's WebAssembly target", &format!("rustup target add {TARGET}")));
    }
    let mut cargo = command("cargo", project);
    cargo.args(["build", "--release", "--target", TARGET, "--message-format=json-render-diagnostics", "--config"]);
    cargo.arg(format!("target.{TARGET}.rustflags=['-C', 'target-feature=+simd128']")).stdout(Stdio::piped());
    let messages = step(&mut cargo, "compile the job")?;
    let messages =
        serde_json::Deserializer::from_slice(&messages).into_iter::<serde_json::Value>().map_while(Result::ok);
    let files = messages.flat_map(|message| message["filenames"].as_array().cloned().unwrap_or_default());
    let wasm = files.filter_map(|file| file.as_str().map(String::from)).filter(|file| file.ends_with(".wasm")).last();
    let wasm =
        wasm.ok_or_else(|| Error::new(ErrorKind::Job, "Cargo.toml needs `crate-type = [\"cdylib\"]` under [lib]"))?;
    fs::copy(wasm, output).map(drop).map_err(cannot_write(output))
}

fn python(project: &Path, output: &Path) -> Result<()> {
    let (venv, kit) = (tools::python()?, project.join(KIT_DIR));
    let (packages, wanted) = (kit.join("packages"), fs::read(project.join("requirements.txt")).unwrap_or_default());
    let installed = packages.join("requirements.txt");
    if fs::read(&installed).ok().as_ref() != Some(&wanted) {
        _ = fs::remove_dir_all(&packages);
        if !wanted.split(|&byte| byte == b'\n').all(|line| matches!(line.trim_ascii(), [] | [b'#', ..])) {
            let mut pip = tools::pip_install(&venv, project);
            pip.args(["--no-compile", "--requirement", "requirements.txt", "--target"]).arg(&packages);
            step(&mut pip, "install requirements.txt")?;
        }
        kit::write(&installed, &wanted)?;
    }
    let mut tool = command(venv.join("bin/componentize-py"), project);
    // It adds the packages of whichever environment is active, and the user's must stay out.
    tool.env("VIRTUAL_ENV", &venv).env_remove("RUST_BACKTRACE");
    tool.args(["--quiet", "--world", "plugin", "--wit-path"]).arg(kit.join("wit"));
    tool.args(["componentize", "mrhost.component", "--output"]).arg(output);
    for path in [project, &kit.join("guests/python"), &packages] {
        tool.arg("--python-path").arg(path);
    }
    let hint = "a package must be in requirements.txt, and work without native code";
    step(&mut tool, "import job.py").map(drop).map_err(|error| error.with_detail(hint))
}

fn javascript(project: &Path, source: &str, output: &Path) -> Result<()> {
    let tools = tools::javascript()?;
    if project.join("package.json").exists() {
        step(&mut tools::npm("install", project), "install the packages of package.json")?;
    }
    let mut node = command("node", project);
    step(node.arg(tools.join("build.js")).args([source, KIT_DIR]).arg(output), &format!("import {source}")).map(drop)
}

pub fn build(flags: &BuildFlags) -> Result<String> {
    let refuse = |why: String| Error::usage(why).at(flags.dir.display());
    let project = flags.dir.canonicalize().map_err(|error| refuse(error.to_string()))?;
    let (source, language) = match MARKS.iter().filter(|(mark, _)| project.join(mark).is_file()).collect::<Vec<_>>()[..]
    {
        [&only] => only,
        [] => {
            return Err(refuse("it has no Cargo.toml, job.py, job.js or job.ts; `mrhost new` starts a project".into()));
        }
        [(one, _), (other, _), ..] => {
            return Err(refuse(format!("it has both {one} and {other}; a project is one job")));
        }
    };
    language.write_sdk(&project)?;
    let built = project.join(KIT_DIR).join("built.wasm");
    match language {
        Language::Rust => rust(&project, &built),
        Language::Python => python(&project, &built),
        Language::Js => javascript(&project, source, &built),
    }?;
    let mut name = project.file_name().unwrap_or("job".as_ref()).to_owned();
    name.push(".wasm");
    let output = flags.dir.join(name);
    // This shows that it is a plugin, and compiles it so that its first run starts at once.
    crate::inspect::loader()?.plugin(built.as_ref())?;
    fs::rename(&built, &output).map_err(cannot_write(&output))?;
    Ok(format!("{}\n", output.display()))
}
