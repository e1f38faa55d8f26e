//! The examples in the README and the manual.
//!
//! In a `console` block, a line that starts with `$ ` is a command, and the lines up to the next are
//! its standard output. A page's commands run in turn, in one copy of `data/`. One that is meant to
//! fail shows its message with `2>&1`.

use std::fs;

use crate::support::{Dir, root};

/// Each command, with the lines that it continues on, and its output.
fn examples(page: &str) -> Vec<(String, String)> {
    let mut examples = Vec::<(String, String)>::new();
    for block in page.split("```console\n").skip(1) {
        assert!(block.starts_with("$ "), "a console block starts with a command: {block}");
        for line in block.lines().take_while(|line| *line != "```") {
            match (line.strip_prefix("$ "), examples.last_mut()) {
                (None, Some((command, _))) if command.ends_with('\\') => *command += &format!("\n{line}"),
                (None, Some((_, output))) => *output += &format!("{line}\n"),
                (command, _) => examples.push((command.unwrap().into(), String::new())),
            }
        }
    }
    examples
}

#[test]
fn every_example_prints_what_it_shows() {
    let manual = fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = manual.chain(fs::read_dir(root()).unwrap().map(|entry| entry.unwrap().path()));
    let mut wrong = Vec::new();
    for page in pages.filter(|path| path.extension() == Some("md".as_ref())) {
        let dir = Dir::with_samples();
        mrhost::BUNDLED.iter().for_each(|(job, wasm)| dir.write(&format!("guests/{job}.wasm"), wasm));
        for (command, expected) in examples(&fs::read_to_string(&page).unwrap()) {
            let outcome = dir.shell(&command);
            let printed = String::from_utf8_lossy(&outcome.stdout).replace("\r\n", "\n");
            if printed != expected || outcome.status != Some(0) && !command.contains("2>&1") {
                wrong.push(format!("{}: $ {command}\n{printed}{}", page.display(), outcome.stderr));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn every_bundled_job_has_an_example() {
    let examples = examples(&fs::read_to_string(root().join("docs/jobs.md")).unwrap());
    for (job, _) in mrhost::BUNDLED {
        assert!(examples.iter().any(|(command, _)| command.starts_with(&format!("mrhost run {job} data/"))), "{job}");
    }
}
