//! Runs that are killed or interrupted.

use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::Duration;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rustix::process::{Pid, Signal, kill_process};

use super::intercept::Verdict;
use super::{NEW, OLD, Site};

/// A moment is a file operation and a delay after it, so that kills fall within the job on any machine.
#[test]
fn two_hundred_kills_leave_no_partial_output_and_no_litter() {
    let mut rng = StdRng::seed_from_u64(5);
    for site in Site::both() {
        let sort = || site.sort("new --threads 2 --split-size 4K");
        let (operations, mut kills, mut littered, mut published) = (site.operations_of(sort()).len(), 0, 0, 0);
        while kills < 100 {
            let (moment, delay) = (rng.random_range(0..operations), Duration::from_micros(rng.random_range(0..300)));
            let outcome = site.intercept(sort(), |operation| {
                if operation.number == moment { Verdict::KillAfter(delay) } else { Verdict::Allow }
            });
            assert!([site.before, NEW].contains(&site.out()));
            // Threads take turns in any order, so a run may end before its moment.
            if outcome.status != Some(0) {
                assert_eq!(outcome.status, None, "{outcome:?}");
                kills += 1;
                littered += usize::from(!site.litter().is_empty());
                published += usize::from(site.out() == NEW);
            }
            site.recover();
        }
        assert!(littered > 0);
        println!("of {kills} kills, {littered} left something to clear up, and {published} came after the rename");
    }
}

#[test]
fn a_kill_at_each_step_of_publishing_leaves_the_old_output_or_the_new() {
    for site in Site::both() {
        let operations = site.operations();
        let number_of = |name| operations.iter().rfind(|operation| operation.name == name).unwrap().number;
        for moment in number_of("write")..operations.len() {
            let outcome = site.run(|operation| if operation.number == moment { Verdict::Kill } else { Verdict::Allow });
            assert_eq!(
                (outcome.status, site.out()),
                (None, if moment > number_of("rename") { NEW } else { site.before })
            );
            site.recover();
        }
    }
}

#[test]
fn an_interrupted_run_clears_up_after_itself() {
    for site in Site::both() {
        let writes = site.operations().into_iter().filter(|operation| operation.name == "write");
        for (moment, signal) in writes.zip([Signal::INT, Signal::TERM].into_iter().cycle()) {
            let outcome = site.run(|operation| {
                if operation.number == moment.number {
                    kill_process(operation.process, signal).unwrap();
                }
                Verdict::Allow
            });
            assert_eq!((outcome.status, &outcome.stderr[..]), (None, "mrhost: interrupted\n"), "{moment:?}");
            site.is_untouched();
        }
    }
}

/// Ctrl-C reaches every command of a pipeline, so the input ends just as the signal comes.
#[test]
fn an_input_that_ends_with_the_signal_is_not_taken_for_whole() {
    let site = Site::new(OLD);
    for signal in [Signal::INT, Signal::TERM].repeat(5) {
        let mut child = site.sort("-").stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.as_ref().unwrap().write_all(b"the first of many lines\n").unwrap();
        while site.litter().is_empty() {
            assert_eq!(child.try_wait().unwrap(), None);
            std::thread::sleep(Duration::from_millis(1));
        }
        kill_process(Pid::from_child(&child), signal).unwrap();
        assert_eq!(child.wait().unwrap().signal(), Some(signal.as_raw()));
        site.is_untouched();
    }
}
