//! A disk that fails, fills up or refuses.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;

use rustix::process::{Resource, Rlimit, prlimit};

use super::intercept::{Operation, Verdict};
use super::{NEW, OLD, Out, PARTS, Site};

fn fail_if(condition: bool, error: i32) -> Verdict {
    if condition { Verdict::Fail(error) } else { Verdict::Allow }
}

/// Runs once for each operation, with `fails` saying which to fail given that one's number.
fn at_every_operation(error: i32, fails: fn(usize, &Operation) -> bool) {
    for site in Site::both() {
        let operations = site.operations();
        for name in ["open", "read", "write", "sync", "rename"] {
            assert!(operations.iter().any(|operation| operation.name == name), "no {name} was seen");
        }
        let mut failures = 0;
        for first in &operations {
            let outcome = site.run(|operation| {
                // Closing a directory writes nothing, so it cannot fail.
                let is_idle = operation.name == "close" && site.dir.path(&operation.path).is_dir();
                fail_if(fails(first.number, operation) && !is_idle, error)
            });
            if outcome.status == Some(0) {
                assert_eq!(site.out(), NEW, "{first:?}");
            } else {
                assert!(matches!(outcome.status, Some(1 | 2)), "{first:?} {outcome:?}");
                assert!(outcome.stderr.starts_with("mrhost: ") && outcome.stderr.lines().count() == 1, "{outcome:?}");
                assert_eq!(site.out(), site.before, "{first:?} {outcome:?}");
                failures += 1;
            }
            if site.litter().is_empty() { site.reset() } else { site.recover() }
        }
        assert!(failures > 0);
        println!("{failures} of {} runs failed, with {:?} before them", operations.len(), site.before);
    }
}

#[test]
fn a_failure_of_any_one_operation_gives_an_error_or_the_right_output() {
    at_every_operation(libc::EIO, |first, operation| operation.number == first);
}

#[test]
fn a_disk_that_dies_at_any_operation_gives_an_error_or_the_right_output() {
    at_every_operation(libc::EIO, |first, operation| operation.number >= first);
}

#[test]
fn a_failed_read_write_sync_or_rename_is_an_error_that_leaves_nothing() {
    for site in Site::both() {
        // The last sync, of the parent, comes when the output is already in place.
        let matters = |operation: &&Operation| {
            ["read", "write", "sync", "rename"].contains(&operation.name) && !operation.path.is_empty()
        };
        for failing in site.operations().iter().filter(matters) {
            let (error, reason) = match failing.name {
                "read" => (libc::EIO, "Input/output error"),
                _ => (libc::ENOSPC, "No space left on device"),
            };
            let place = match &failing.path[..] {
                "new" => "new",
                path if path.starts_with("temp") => "temporary file",
                _ => "cannot write out",
            };
            site.run(|operation| fail_if(operation.number == failing.number, error)).ends(1, [place, reason]);
            site.is_untouched();
        }
    }
}

#[test]
fn spills_and_parts_stop_before_the_disk_is_full() {
    for (site, place) in Site::both().iter().zip(["temp", ".mrhost"]) {
        let with_free = |blocks| {
            site.run(|operation| match operation.name {
                "statfs" if operation.path.starts_with(place) => Verdict::FreeBlocks(blocks),
                _ => Verdict::Allow,
            })
        };
        with_free(10_000).ends(3, ["the disk is nearly full", "--keep-free"]);
        site.is_untouched();
        with_free(10_100).ends(0, []);
        assert_eq!(site.out(), NEW);
    }
}

#[test]
fn a_limit_on_file_size_is_an_error_that_leaves_nothing() {
    let site = Site::new(OLD);
    let limit = |operation: &Operation| {
        prlimit(Some(operation.process), Resource::Fsize, Rlimit { current: Some(1000), maximum: Some(1000) }).unwrap();
        Verdict::Allow
    };
    site.run(limit).ends(1, ["--temp-dir", "File too large"]);
    site.is_untouched();
    site.intercept(site.dir.command("run sort new -o out --overwrite"), limit).ends(1, ["out", "File too large"]);
    site.is_untouched();
}

#[test]
fn a_full_standard_output_is_an_error() {
    let site = Site::new(Out::Absent);
    let mut command = site.dir.command("run sort new");
    command.stdout(File::options().write(true).open("/dev/full").unwrap());
    site.intercept(command, |_| Verdict::Allow).ends(1, ["cannot write the output", "No space left on device"]);
}

#[test]
fn parts_are_synced_before_success_appears_and_that_before_the_rename() {
    for site in Site::both() {
        let operations = site.operations();
        let rename = operations.iter().find(|operation| operation.name == "rename").unwrap();
        let last = |name, path: &str| {
            let is_it = |operation: &&Operation| operation.name == name && operation.path == path;
            operations.iter().rfind(is_it).unwrap_or_else(|| panic!("no {name} of {path}")).number
        };
        let staged = |name| format!("{}/{name}", rename.path);
        for part in PARTS.map(staged) {
            let (success, directory) = (last("open", &staged("_SUCCESS")), last("sync", &rename.path));
            let order =
                [last("write", &part), last("sync", &part), success, directory, rename.number, last("sync", "")];
            assert!(order.is_sorted(), "{order:?}");
        }
    }
}

/// Acts as a file system that cannot exchange two names, and fails the plain rename with this number.
fn without_exchange(failing: usize) -> impl FnMut(&Operation) -> Verdict {
    let mut renames = 0;
    move |operation| {
        renames += usize::from(operation.name == "rename");
        match renames {
            _ if operation.name != "rename" => Verdict::Allow,
            1 => {
                assert_eq!(operation.arguments[4], u64::from(libc::RENAME_EXCHANGE));
                Verdict::Fail(libc::EINVAL)
            }
            _ => fail_if(renames - 1 == failing, libc::EIO),
        }
    }
}

#[test]
fn a_file_system_that_cannot_exchange_still_keeps_the_old_output_or_the_new() {
    let site = Site::new(OLD);
    for failing in [1, 2] {
        site.run(without_exchange(failing)).ends(1, ["cannot write out", "Input/output error"]);
        site.is_untouched();
    }
    site.run(without_exchange(0)).ends(0, []);
    assert_eq!((site.out(), site.litter()), (NEW, vec![]));

    let mut renames = without_exchange(0);
    let cannot_remove = |operation: &Operation| match operation.name {
        "remove" => Verdict::Fail(libc::EIO),
        _ => renames(operation),
    };
    site.run(cannot_remove).ends(0, []);
    site.recover();
}

#[test]
fn an_output_that_is_write_protected_is_not_replaced() {
    let site = Site::new(OLD);
    let protect = |mode| fs::set_permissions(site.dir.path("out"), fs::Permissions::from_mode(mode)).unwrap();
    protect(0o555);
    let outcome = super::unprivileged(site.sort("new"));
    protect(0o755);
    outcome.ends(2, ["cannot write out", "Permission denied"]);
    site.is_untouched();
}
