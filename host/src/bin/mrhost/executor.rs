//! Choosing where a command runs.

use std::sync::Arc;

use clap::{ArgGroup, Args, ValueHint};
use mrhost::{Monitor, Result};

use crate::command::Command;
use crate::remote;
use crate::spark::SparkFlags;

// A flag that sends the command elsewhere joins the group `elsewhere`, of which one may be given.
#[derive(Args)]
#[command(next_help_heading = "Where it runs", group = ArgGroup::new("elsewhere").conflicts_with("profile"))]
pub struct ExecutorFlags {
    /// Run on an mrhost server, with the token in MRHOST_TOKEN
    #[arg(long, value_name = "URL", value_hint = ValueHint::Url, group = "elsewhere")]
    #[arg(conflicts_with_all = ["temp_dir", "compile_timeout", "compile_memory"])]
    server: Option<String>,
    /// Let the token and the data go unencrypted to a server on another machine
    #[arg(long, requires = "server")]
    allow_http: bool,
    #[command(flatten)]
    spark: SparkFlags,
}

impl ExecutorFlags {
    pub fn execute(&self, command: Command<'_>, monitor: &Arc<Monitor>) -> Result<()> {
        if let Some(url) = &self.server {
            return remote::run(url, self.allow_http, command, monitor);
        } else if let Some(master) = &self.spark.spark {
            return self.spark.run(master, command, monitor);
        }
        drop(command.components);
        command.run.write_to(command.output, monitor)
    }
}
