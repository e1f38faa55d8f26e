//! Lists what the library and the binary hold: the bundled jobs, which it builds for wasm32-wasip2,
//! and the kit of SDKs and templates that `mrhost new` and `mrhost build` write out.
//!
//! A published crate has no checkout around it, so `make dist` puts both in `packaged/`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

const TARGET: &str = "wasm32-wasip2";
/// The workspaces' manifests are there for what the crates inherit from them.
const KIT: [&str; 8] =
    ["Cargo.toml", "wit", "wire", "guests/Cargo.toml", "guests/sdk", "guests/python", "guests/js", "guests/templates"];
const NOT_IN_KIT: [&str; 3] = ["node_modules", "__pycache__", "tests"];

fn variable(name: &str) -> PathBuf {
    env::var_os(name).unwrap_or_else(|| panic!("cargo sets {name}")).into()
}

fn has_target() -> bool {
    let asked = Command::new(variable("RUSTC")).args(["--print", "target-libdir", "--target", TARGET]).output();
    asked.is_ok_and(|answer| Path::new(String::from_utf8_lossy(&answer.stdout).trim()).is_dir())
}

fn sorted_names(dir: &Path) -> io::Result<Vec<String>> {
    let names = fs::read_dir(dir)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names = names.collect::<io::Result<Vec<_>>>()?;
    names.sort();
    Ok(names)
}

/// Builds the bundled jobs, and gives each one's name and component.
fn build_jobs(root: &Path) -> io::Result<Vec<(String, PathBuf)>> {
    for source in
        ["guests/Cargo.toml", "guests/Cargo.lock", "guests/.cargo", "guests/jobs", "guests/sdk", "wire", "wit"]
    {
        println!("cargo::rerun-if-changed={}", root.join(source).display());
    }
    if !has_target() {
        println!("cargo::error=the bundled jobs need the WebAssembly target: run `rustup target add {TARGET}`");
        return Ok(Vec::new());
    }
    let jobs = sorted_names(&root.join("guests/jobs"))?;

    // OUT_DIR is TARGET_DIR/PROFILE/build/PACKAGE/out. All profiles share the guests' directory.
    let out = variable("OUT_DIR");
    let target_dir = out.ancestors().nth(4).expect("OUT_DIR lies in the target directory").join("guests");
    let mut cargo = Command::new(variable("CARGO"));
    cargo
        .current_dir(root.join("guests"))
        .args(["build", "--release", "--locked", "--target", TARGET, "--target-dir"])
        .arg(&target_dir);
    cargo.args(jobs.iter().flat_map(|job| ["--package", job]));
    // The host's flags and linter are not the guests'.
    for name in ["RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS", "RUSTC_WORKSPACE_WRAPPER"] {
        cargo.env_remove(name);
    }
    assert!(cargo.status()?.success(), "the bundled jobs did not build");

    let wasm = |job: &str| target_dir.join(TARGET).join("release").join(job.replace('-', "_") + ".wasm");
    Ok(jobs.into_iter().map(|job| (job.clone(), wasm(&job))).collect())
}

/// Adds the files at `name`. Cargo takes a manifest for a package of its own wherever it finds
/// one, so some are stored as `NAME.in`.
fn list(root: &Path, name: &str, files: &mut Vec<(String, PathBuf)>) -> io::Result<()> {
    let path = root.join(name);
    if !path.is_dir() {
        files.push((name.trim_end_matches(".in").into(), path));
        return Ok(());
    }
    let wanted = |entry: &String| !entry.starts_with('.') && !NOT_IN_KIT.contains(&entry.as_str());
    sorted_names(&path)?
        .into_iter()
        .filter(wanted)
        .try_for_each(|entry| list(root, &Path::new(name).join(entry).to_string_lossy(), files))
}

fn write_table(name: &str, files: &[(String, PathBuf)]) -> io::Result<()> {
    let entries: String = files.iter().map(|(name, path)| format!("({name:?}, include_bytes!({path:?})),\n")).collect();
    fs::write(variable("OUT_DIR").join(name), format!("&[\n{entries}]"))
}

fn main() -> io::Result<()> {
    let (root, packaged) = (variable("CARGO_MANIFEST_DIR").join(".."), variable("CARGO_MANIFEST_DIR").join("packaged"));
    let (mut jobs, mut kit) = (Vec::new(), Vec::new());
    if packaged.is_dir() {
        list(&packaged.join("jobs"), "", &mut jobs)?;
        list(&packaged.join("kit"), "", &mut kit)?;
    } else {
        jobs = build_jobs(&root)?;
        KIT.iter().try_for_each(|name| list(&root, name, &mut kit))?;
    }
    kit.iter().for_each(|(_, path)| println!("cargo::rerun-if-changed={}", path.display()));
    write_table("bundled.rs", &jobs)?;
    write_table("kit.rs", &kit)
}
