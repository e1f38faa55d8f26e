//! `mrhost new` and `mrhost build`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::{Outside, SAMPLE_COUNTS, built};
use crate::support::{Dir, Outcome, guest, root};

fn from_nothing(language: &str, tests_passed: &str) -> Outside {
    let outside = Outside::new();
    assert!(outside.mrhost(&format!("new my-job --lang {language}")).rows().contains("mrhost build my-job\n"));
    assert_eq!(outside.mrhost("build my-job").rows(), "my-job/my-job.wasm\n");
    assert_eq!(outside.mrhost("run my-job/my-job.wasm my-job/sample.txt").rows(), SAMPLE_COUNTS);
    assert!(outside.mrhost("check my-job/my-job.wasm my-job/sample.txt").rows().starts_with("ok: 3 records"));
    assert!(outside.unit_tests(language, "my-job").contains(tests_passed));
    let with_rust =
        outside.mrhost(&format!("run my-job/my-job.wasm my-job/sample.txt --reducer {}", guest("only-reducer")));
    assert_eq!(with_rust.rows(), format!("{SAMPLE_COUNTS}total\t17\n"));
    outside
}

/// Builds with `source` in place of the job, which must fail and leave the last component as it was.
fn broken(outside: &Outside, file: &str, source: &str) -> Outcome {
    let component = || fs::read(outside.path("my-job/my-job.wasm")).unwrap();
    let before = component();
    fs::write(outside.path("my-job").join(file), source).unwrap();
    let outcome = outside.mrhost("build my-job");
    assert!(component() == before);
    outcome
}

/// Puts each block of a tutorial in the file that its first line names, and runs the unit tests.
fn follow_tutorial(outside: &Outside, language: &str, page: &str) -> String {
    let page = fs::read_to_string(root().join("docs").join(page)).unwrap();
    for block in page.split(&format!("```{language}\n")).skip(1) {
        let (file, code) = (block.split_whitespace().nth(1).unwrap(), block.split("```").next().unwrap());
        fs::write(outside.path("my-job").join(file), code).unwrap();
    }
    outside.unit_tests(language, "my-job")
}

#[test]
fn from_nothing_in_rust() {
    let outside = from_nothing("rust", "1 passed");
    assert!(follow_tutorial(&outside, "rust", "rust.md").contains("test mean ... ok"));
    broken(&outside, "src/lib.rs", "\nnonsense").ends(1, ["src/lib.rs:2", "cannot compile the job"]);
    broken(&outside, "src/lib.rs", "").ends(2, ["not a plugin"]);
}

#[test]
fn from_nothing_in_python() {
    let outside = from_nothing("python", "1 passed");
    assert!(follow_tutorial(&outside, "python", "python.md").contains("1 passed"));
    broken(&outside, "job.py", "\nimport absent\n").ends(1, ["job.py\", line 2", "'absent'", "requirements.txt"]);
}

#[test]
fn from_nothing_in_javascript() {
    let outside = from_nothing("js", "# pass 1\n");
    assert!(follow_tutorial(&outside, "js", "javascript.md").contains("ok 1 - mean"));
    broken(&outside, "job.js", "\nimport 'node:fs';\nexport default {};").ends(1, ["job.js:2", "node:fs"]);
    let thrown = broken(&outside, "job.js", "export default {};\n\nabsent();");
    thrown.ends(1, ["ReferenceError: absent is not defined\nat job.js:3: absent();\n"]);
}

#[test]
fn each_driver_passes_its_tests() {
    for (language, passed) in [("rust", "3 passed"), ("python", "35 passed"), ("js", "# pass 14\n")] {
        assert!(built(language).unit_tests.contains(passed), "{}", built(language).unit_tests);
    }
}

#[test]
fn a_rust_job_uses_a_crate() {
    let dir = Dir::with([("log", "level=warn a\nlevel=info b\nlevel=warn c\n")]);
    assert_eq!(dir.run(&format!("{} log", built("rust").wasm)).rows(), "info\t1\nwarn\t2\n");
}

#[test]
fn a_plugin_needs_no_sdk() {
    let dir = Dir::with([("in", "abc\r\n\né\nxyz")]);
    assert_eq!(dir.run(&format!("{} in --header", guest("no-sdk"))).rows(), "length\tlines\n0\t1\n2\t1\n3\t2\n");
}

#[test]
fn wrong_commands_are_refused() {
    let dir = Dir::with([("taken/notes", "mine"), ("both/job.py", ""), ("both/job.js", "")]);
    let mrhost = |arguments| Outcome::from(dir.command(arguments).output().unwrap());
    mrhost("new taken").ends(2, ["taken already exists"]);
    assert_eq!(dir.list("taken"), ["notes"]);
    mrhost("new 'my \"job'").ends(2, ["a name is a letter and then"]);
    mrhost("new job --lang go").ends(2, ["rust, python, js"]);
    mrhost("build taken").ends(2, ["no Cargo.toml, job.py", "mrhost new"]);
    mrhost("build absent").ends(2, ["absent: "]);
    mrhost("build both").ends(2, ["both job.py and job.js"]);
    assert_eq!(dir.list(""), ["both", "taken"]);
}

#[test]
fn a_missing_prerequisite_is_named_with_its_command() {
    let dir = Dir::with([]);
    let build = |language: &str| {
        _ = dir.command(&format!("new {language} --lang {language}")).output();
        Outcome::from(dir.command(&format!("build {language}")).env("PATH", dir.path("bin")).output().unwrap())
    };
    build("rust").ends(2, ["needs Rust", "sh.rustup.rs"]);
    build("python").ends(2, ["needs Python 3", "install python"]);
    build("js").ends(2, ["needs Node.js 20", "install node"]);
    // These succeed, and name no directory that holds the target.
    fs::create_dir(dir.path("bin")).unwrap();
    for tool in ["bin/cargo", "bin/rustc"] {
        std::os::unix::fs::symlink("/bin/echo", dir.path(tool)).unwrap();
    }
    build("rust").ends(2, ["rustup target add wasm32-wasip2"]);
}

#[test]
fn tools_are_not_run_from_a_place_that_others_can_write_to() {
    let dir = Dir::with([("project/job.py", ""), ("shared/file", "")]);
    fs::set_permissions(dir.path("shared"), fs::Permissions::from_mode(0o777)).unwrap();
    let outcome = dir.command("build project").env("MRHOST_CACHE_DIR", dir.path("shared")).output().unwrap();
    Outcome::from(outcome).ends(2, ["other users can write there"]);
}
