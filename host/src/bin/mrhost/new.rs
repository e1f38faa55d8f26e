//! `mrhost new`.

use std::path::PathBuf;

use clap::{Args, ValueHint};
use mrhost::{Error, Result};

use crate::kit::{self, KIT_DIR, Language};

#[derive(Args)]
pub struct NewFlags {
    /// The directory to make, whose name is the job's
    #[arg(value_hint = ValueHint::DirPath)]
    name: PathBuf,
    /// The job's language
    #[arg(long, value_enum, default_value = "rust", ignore_case = true)]
    lang: Language,
}

pub fn new(flags: &NewFlags) -> Result<String> {
    let dir = &flags.name;
    // Cargo and npm take this much as the name of a package.
    let is_name = |name: &&str| {
        name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    };
    let Some(name) = dir.file_name().and_then(|name| name.to_str()).filter(is_name) else {
        return Err(
            Error::usage("a name is a letter and then letters, digits, - or _, such as my-job").at(dir.display())
        );
    };
    if dir.symlink_metadata().is_ok() && !dir.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
        return Err(Error::usage(format!("{} already exists", dir.display())));
    }
    let (template, source, test, ignored) = match flags.lang {
        Language::Rust => ("rust", "src/lib.rs", "cargo test", "/target"),
        Language::Python => ("python", "job.py", "pytest", "__pycache__"),
        Language::Js => ("js", "job.js", "npm install && npm test", "/node_modules"),
    };
    let prefix = format!("guests/templates/{template}/");
    for (path, bytes) in
        kit::files(&prefix).chain(kit::files("guests/templates/").filter(|(path, _)| !path.contains('/')))
    {
        kit::write(&dir.join(path), String::from_utf8_lossy(bytes).replace("PROJECT_NAME", name).as_bytes())?;
    }
    kit::write(&dir.join(".gitignore"), format!("/{KIT_DIR}\n/*.wasm\n{ignored}\n").as_bytes())?;
    flags.lang.write_sdk(dir)?;
    let dir = dir.components().as_path().display();
    Ok(format!(
        "made {dir}, with a word count in {dir}/{source}; `{test}` there tests it. Next:\n  \
         mrhost build {dir}\n  mrhost run {dir}/{name}.wasm {dir}/sample.txt\n  mrhost check {dir}/{name}.wasm {dir}/sample.txt\n"
    ))
}
