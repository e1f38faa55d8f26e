//! `--spark`, with `bin/spark-submit` standing in for Spark. The planning and the tasks are the real ones.

mod failures;
mod process;
mod results;

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use serde_json::Value;

use crate::support::{Dir, Outcome, root};

/// A run with its parts, if it wrote any.
struct Finished {
    outcome: Outcome,
    report: Value,
    parts: BTreeMap<String, Vec<u8>>,
}

impl Finished {
    #[track_caller]
    fn in_turn(&self) -> String {
        self.outcome.ends(0, []);
        String::from_utf8(self.parts.values().flatten().copied().collect()).unwrap()
    }

    fn counter(&self, stage: usize, name: &str) -> u64 {
        self.report["stages"][stage]["counters"][name].as_u64().unwrap()
    }
}

impl Dir {
    /// `@NAME=VALUE` is short for a setting of the stand-in.
    fn spark_command(&self, arguments: &str) -> Command {
        let mut command =
            self.command(&format!("run {} --spark test", arguments.replace('@', "--spark-conf spark.test.")));
        command.env("SPARK_HOME", root().join("tests/all/cluster"));
        command
    }

    fn finish(&self, mut command: Command) -> Finished {
        _ = (fs::remove_dir_all(self.path("out")), fs::remove_file(self.path("tasks.log")));
        let outcome: Outcome = command.args(["-o", "out", "--report", "report.json", "-q"]).output().unwrap().into();
        assert!(self.list("").iter().all(|name| !name.starts_with(".mrhost")), "{:?}", self.list(""));
        assert_eq!(self.path("out/_SUCCESS").exists(), outcome.status == Some(0), "{}", outcome.stderr);
        assert_eq!(self.path("out").exists(), outcome.status == Some(0));
        let names = if outcome.status == Some(0) { self.list("out").split_off(1) } else { Vec::new() };
        let parts = names.into_iter().map(|name| (name.clone(), fs::read(self.path("out").join(name)).unwrap()));
        Finished { outcome, report: serde_json::from_str(&self.read("report.json")).unwrap(), parts: parts.collect() }
    }

    fn on_spark(&self, arguments: &str) -> Finished {
        self.finish(self.spark_command(arguments))
    }

    fn locally(&self, arguments: &str) -> Finished {
        self.finish(self.command(&format!("run {arguments}")))
    }

    /// How many attempts the last run on Spark made at tasks whose line of the log starts so.
    fn attempts(&self, start: &str) -> usize {
        self.read("tasks.log").lines().filter(|line| line.starts_with(start)).count()
    }
}
