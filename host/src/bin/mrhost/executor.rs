//! Choosing where a command runs.

use std::sync::Arc;

use clap::{ArgGroup, Args};
use mrhost::{Monitor, Result};

use crate::command::Command;
use crate::spark::SparkFlags;

/// A flag that sends the command elsewhere joins the group `elsewhere`, of which one may be given.
#[derive(Args)]
#[command(next_help_heading = "Where it runs", group = ArgGroup::new("elsewhere").conflicts_with("profile"))]
pub struct ExecutorFlags {
    #[command(flatten)]
    spark: SparkFlags,
}

impl ExecutorFlags {
    pub fn execute(&self, command: Command<'_>, monitor: &Arc<Monitor>) -> Result<()> {
        if let Some(master) = &self.spark.spark {
            return self.spark.run(master, command, monitor);
        }
        drop(command.components);
        command.run.write_to(command.output, monitor)
    }
}
