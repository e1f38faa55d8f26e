//! Builds the bundled jobs for wasm32-wasip2, and lists them for `src/bundled.rs`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const TARGET: &str = "wasm32-wasip2";

fn variable(name: &str) -> PathBuf {
    env::var_os(name).unwrap_or_else(|| panic!("cargo sets {name}")).into()
}

fn has_target() -> bool {
    let asked = Command::new(variable("RUSTC")).args(["--print", "target-libdir", "--target", TARGET]).output();
    asked.is_ok_and(|answer| Path::new(String::from_utf8_lossy(&answer.stdout).trim()).is_dir())
}

fn main() -> std::io::Result<()> {
    let (root, out) = (variable("CARGO_MANIFEST_DIR").join(".."), variable("OUT_DIR"));
    for source in
        ["guests/Cargo.toml", "guests/Cargo.lock", "guests/.cargo", "guests/jobs", "guests/sdk", "wire", "wit"]
    {
        println!("cargo::rerun-if-changed={}", root.join(source).display());
    }
    if !has_target() {
        println!("cargo::error=the bundled jobs need the WebAssembly target: run `rustup target add {TARGET}`");
        return Ok(());
    }
    let mut jobs = Vec::new();
    for entry in fs::read_dir(root.join("guests/jobs"))? {
        jobs.extend(entry?.file_name().into_string());
    }
    jobs.sort();

    // OUT_DIR is TARGET_DIR/PROFILE/build/PACKAGE/out. All profiles share the guests' directory.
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
    let entries: String = jobs.iter().map(|job| format!("({job:?}, include_bytes!({:?})),\n", wasm(job))).collect();
    fs::write(out.join("bundled.rs"), format!("&[\n{entries}]"))
}
