//! Finds the dictionary that ships in jieba-rs's source.

use std::error::Error;
use std::path::Path;
use std::process::Command;

fn main() -> Result<(), Box<dyn Error>> {
    let output = Command::new(std::env::var("CARGO")?)
        .args(["metadata", "--locked", "--format-version=1", "--filter-platform=wasm32-wasip2"])
        .output()?;
    if !output.status.success() {
        return Err(String::from_utf8(output.stderr)?.into());
    }
    let metadata: serde_json::Value = serde_json::from_slice(&output.stdout)?;
    let jieba = metadata["packages"].as_array().into_iter().flatten().find(|package| package["name"] == "jieba-rs");
    let manifest = jieba.and_then(|package| package["manifest_path"].as_str()).ok_or("jieba-rs is not a dependency")?;
    let dictionary = Path::new(manifest).with_file_name("src/data/dict.txt");
    println!("cargo::rustc-env=JIEBA_DICTIONARY={}", dictionary.display());
    println!("cargo::rerun-if-changed=../../Cargo.lock");
    Ok(())
}
