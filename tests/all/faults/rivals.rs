//! Two runs aimed at one directory.

use super::intercept::{Operation, Verdict};
use super::{NEW, Out, Site};
use crate::support::Outcome;

/// Holds one run at each of its operations on the output, while a second goes from start to end.
fn at_every_step(site: &Site, flags: &str, check: impl Fn(&Operation, Outcome, Outcome)) {
    let sort = |input| site.sort(&format!("{input} --threads 1 {flags}"));
    let is_on_output = |step: &Operation| step.path != "new" && !step.path.starts_with("temp");
    for step in site.operations_of(sort("new")).into_iter().filter(is_on_output) {
        let mut rival = None;
        let held = site.intercept(sort("new"), |operation| {
            if operation.number == step.number {
                rival = Some(sort("rival").output().unwrap().into());
            }
            Verdict::Allow
        });
        check(&step, held, rival.unwrap());
        assert_eq!(site.litter(), [""; 0], "{step:?}");
        site.reset();
    }
}

#[test]
fn of_two_runs_one_wins_and_the_other_is_refused() {
    let site = Site::new(Out::Absent);
    at_every_step(&site, "", |step, held, rival| {
        let (winner, loser) = if site.out() == NEW { (held, rival) } else { (rival, held) };
        winner.ends(0, []);
        assert!(matches!(loser.status, Some(1 | 2)) && loser.stderr.contains("--overwrite"), "{step:?} {loser:?}");
    });
}

#[test]
fn with_overwrite_both_succeed_and_the_last_to_rename_stays() {
    for (site, flags) in Site::both().iter().zip(["--overwrite", ""]) {
        let operations = site.operations();
        let rename = operations.iter().find(|operation| operation.name == "rename").unwrap();
        at_every_step(site, flags, |step, held, rival| {
            assert_eq!([held.status, rival.status], [Some(0); 2], "{step:?} {held:?} {rival:?}");
            assert_eq!(site.out(), if step.number <= rename.number { NEW } else { Out::Sorted("rival") }, "{step:?}");
        });
    }
}

/// Machines that share a network disk do not see each other's locks on directories.
#[test]
fn a_run_whose_lock_goes_unseen_fails_and_does_not_publish_what_is_left() {
    let site = Site::new(Out::Absent);
    let held = site.run(|operation| {
        if operation.name == "open" && operation.path.ends_with("_SUCCESS") {
            site.intercept(site.sort("rival"), |sweep| {
                let is_last_part =
                    sweep.name == "remove" && site.dir.list(&sweep.path[..sweep.path.find('/').unwrap()]).len() == 1;
                if is_last_part { Verdict::Kill } else { Verdict::Allow }
            });
        }
        if operation.name == "lock" { Verdict::Fail(libc::ENOLCK) } else { Verdict::Allow }
    });
    held.ends(1, ["cannot write out"]);
    assert_eq!(site.out(), Out::Absent);
    site.recover();
}

#[test]
fn a_file_that_someone_adds_to_the_old_output_is_never_destroyed() {
    let site = Site::new(super::OLD);
    let outcome = site.run(|operation| {
        if operation.name == "write" {
            site.dir.write("out/notes", "mine");
        }
        Verdict::Allow
    });
    outcome.ends(1, ["--overwrite replaces only a job's output", "notes"]);
    assert_eq!(site.dir.read("out/notes"), "mine");
    std::fs::remove_file(site.dir.path("out/notes")).unwrap();
    site.is_untouched();
}
