//! Inputs that cannot be read, or that change under the job.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::Path;
use std::time::SystemTime;

use super::intercept::Verdict;
use super::{NEW, OLD, Site, unprivileged};
use crate::support::Dir;

#[test]
fn an_unreadable_file_or_directory_fails_the_job() {
    let site = Site::new(OLD);
    site.dir.write("temp/more/file", "a line\n");
    for (name, status) in [("temp/more/file", 1), ("temp/more", 2)] {
        let protect = |mode| fs::set_permissions(site.dir.path(name), fs::Permissions::from_mode(mode)).unwrap();
        protect(0o000);
        let outcome = unprivileged(site.sort("new temp"));
        protect(0o755);
        outcome.ends(status, [name, "Permission denied"]);
    }
    fs::remove_dir_all(site.dir.path("temp/more")).unwrap();
    site.is_untouched();
}

/// Makes `change` to the input just before each opening or reading of it in turn.
fn at_every_read(change: fn(&Path)) {
    let site = Site::new(OLD);
    let (path, text) = (site.dir.path("new"), site.dir.read("new"));
    let sort = || site.sort("new --threads 1 --split-size 5K");
    let (mut failures, operations) = (0, site.operations_of(sort()));
    for step in operations.iter().filter(|step| step.path == "new" && ["open", "read"].contains(&step.name)) {
        site.dir.write("new", &text);
        File::open(&path).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        let outcome = site.intercept(sort(), |operation| {
            if operation.number == step.number {
                change(&path);
            }
            Verdict::Allow
        });
        // A file that is already open is still itself when its name goes.
        if outcome.status == Some(0) {
            assert_eq!(site.out(), NEW, "{step:?}");
            site.reset();
        } else {
            outcome.ends(1, ["new: ", if path.exists() { "changed while the job ran" } else { "No such file" }]);
            failures += 1;
        }
        site.is_untouched();
    }
    assert!(failures > 0);
}

#[test]
fn an_input_that_shrinks_is_an_error() {
    at_every_read(|path| File::options().write(true).open(path).unwrap().set_len(900).unwrap());
}

#[test]
fn an_input_that_grows_is_an_error() {
    at_every_read(|path| File::options().append(true).open(path).unwrap().write_all(b"half a li").unwrap());
}

#[test]
fn an_input_that_is_rewritten_in_place_is_an_error() {
    at_every_read(|path| File::options().write(true).open(path).unwrap().write_all_at(&[b'x'; 13_000], 0).unwrap());
}

#[test]
fn an_input_that_is_removed_or_replaced_is_an_error_or_is_read_as_it_was() {
    at_every_read(|path| fs::remove_file(path).unwrap());
    at_every_read(|path| {
        let (other, text) = (path.with_extension("2"), fs::read_to_string(path).unwrap());
        fs::write(&other, text.replace("new", "two")).unwrap();
        File::open(&other).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        fs::rename(other, path).unwrap();
    });
}

#[test]
fn a_lone_byte_order_mark_is_a_blank_row_and_no_repeat_of_a_header() {
    let dir = Dir::with([("in", "1\n\n\u{feff}\n2\n")]);
    for split_size in ["1", "1M"] {
        let (outcome, report) = dir.report(&format!("stats in -p 'value=#1' -p ops=sum --split-size {split_size}"));
        let counters = &report["stages"][0]["counters"];
        assert_eq!(outcome.rows(), "3\n");
        assert_eq!([&counters["Blank rows"], &counters["Repeated headers"]], [2, 0]);
    }
}

#[test]
fn a_header_or_a_line_above_it_that_is_too_long_is_refused_even_if_it_ends_in_spaces() {
    let (dir, spaces) = (Dir::with([]), " ".repeat(50_000));
    let quoted = format!("a,\"b\n{}\",{spaces}", "c".repeat(100));
    for start in [format!("{spaces}\na"), format!("a{spaces}"), quoted] {
        dir.write("in", start + "\n1\n2\n");
        dir.run("stats in -p value=a --max-record 1K").ends(3, ["line 1", "--max-record"]);
    }
}
