//! The projects of `examples`, built as in a fresh clone.

use super::{Outside, copy_files};
use crate::support::root;

fn built(name: &str, language: &str, tests_passed: &str) -> Outside {
    let outside = Outside::new();
    copy_files(&root().join("examples").join(name), &outside.path(name));
    outside.mrhost(&format!("build {name}")).rows();
    assert!(outside.unit_tests(language, name).contains(tests_passed));
    outside
}

fn gives(outside: &Outside, arguments: &str, expected: &[&str]) {
    for flags in ["", "--split-size 40 --threads 3"] {
        assert_eq!(outside.mrhost(&format!("run {arguments} {flags}")).rows().lines().collect::<Vec<_>>(), expected);
    }
}

#[test]
fn visits() {
    let (outside, job) = (built("visits", "rust", "1 passed"), "visits/visits.wasm visits/sample.log");
    let visits = [
        "192.0.2.7\t2026-04-30T23:50:00Z\t1230\t3",
        "192.0.2.7\t2026-05-01T09:00:00Z\t0\t2",
        "198.51.100.23\t2026-04-30T23:55:10Z\t1500\t2",
        "2001:db8::1\t2026-05-01T08:00:00Z\t0\t1",
    ];
    gives(&outside, job, &visits);
    gives(&outside, &format!("{job} -p pause=600 --then count"), &["6"]);
}

#[test]
fn median() {
    let (outside, job) = (built("median", "python", "1 passed"), "median/median.wasm median/sample.csv");
    gives(&outside, &format!("{job} -p key=region -p value=price"), &["north\t12.5", "south\t0.15", "west\t7.25"]);
}

#[test]
fn pagerank() {
    let outside = built("pagerank", "js", "# pass 2\n");
    // Halves are exact in binary.
    let step = "pagerank/pagerank.wasm -p damping=0.5";
    let ranks = [
        "docs\t0.9375\thome install",
        "home\t1.25\tdocs prices",
        "install\t0.71875\tdocs home prices source",
        "prices\t0.9375\thome",
        "source\t0.59375\t",
    ];
    gives(&outside, &format!("{step} pagerank/sample.tsv --then {step}"), &ranks);
    outside
        .mrhost("run pagerank/pagerank.wasm pagerank/sample.tsv -p damping=0,5")
        .ends(2, ["\"0,5\" is not a number"]);
}
