//! The `mrhost` command.

mod api;
mod build;
mod check;
mod command;
mod executor;
mod flags;
mod inspect;
mod kit;
mod new;
mod plugins;
mod remote;
mod run;
mod server;
mod side_file;
mod spark;
mod summary;
mod tenant;
mod terminal;
mod tools;
mod usage;
mod watch;
mod web;
mod worker;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use mrhost::Result;

const EXAMPLES: &str = "\
Examples:
  mrhost jobs                                      list the bundled jobs
  mrhost run max numbers.txt                       run one of them
  mrhost run wordcount books/ --then top -p n=20   chain two
  mrhost run my-job.wasm 'logs/*.gz' -o out        run a plugin, and write parts as Hadoop does
  mrhost new my-job --lang python                  start a plugin of your own";

/// Runs MapReduce jobs that are WebAssembly components, in a sandbox.
#[derive(Parser)]
#[command(name = "mrhost", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Run a job on files, directories or standard input
    Run(Box<flags::RunFlags>),
    /// List the bundled jobs
    Jobs,
    /// Show a job's help, parameters, types, phases and imports
    Inspect(inspect::InspectFlags),
    /// Start a project for a job of your own
    New(new::NewFlags),
    /// Build a project into DIR/NAME.wasm
    Build(build::BuildFlags),
    /// Test whether a job's result depends on its splits or on its combiner
    Check(Box<check::CheckFlags>),
    /// Run jobs for many tenants, over HTTP
    Serve(server::ServeFlags),
    /// Manage a server's tenants, their tokens and their quotas
    Tenant(tenant::TenantFlags),
    /// Print a shell's script for completing commands
    Completions { shell: clap_complete::Shell },
}

fn execute() -> Result<()> {
    usage::check_subcommand(std::env::args_os().nth(1))?;
    if let Some(job) = usage::job_to_explain() {
        return std::io::stdout().write_all(inspect::help(job)?.as_bytes()).map_err(mrhost::Error::output);
    }
    let matches = Cli::command().try_get_matches().unwrap_or_else(|error| usage::advise(error).exit());
    let text = match Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()).command {
        Command::Run(flags) => return run::run(&flags, matches.subcommand_matches("run").unwrap_or(&matches)),
        Command::Jobs => inspect::jobs()?.into_bytes(),
        Command::Inspect(flags) => inspect::inspect(&flags)?.into_bytes(),
        Command::New(flags) => new::new(&flags)?.into_bytes(),
        Command::Build(flags) => build::build(&flags)?.into_bytes(),
        Command::Check(flags) => return check::check(&flags),
        Command::Serve(flags) => return Ok(server::serve(&flags)?),
        Command::Tenant(flags) => tenant::tenant(&flags)?.into_bytes(),
        Command::Completions { shell } => inspect::completions(shell, Cli::command()),
    };
    std::io::stdout().write_all(&text).map_err(mrhost::Error::output)
}

fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|command| command == mrhost::COMPILE_COMMAND) {
        return mrhost::serve_compile(std::env::args().skip(2)).into();
    }
    if std::env::args_os().nth(1).is_some_and(|command| command == mrhost::cluster::TASK_COMMAND) {
        return mrhost::cluster::serve_task(std::env::args().skip(2)).into();
    }
    if std::env::args_os().nth(1).is_some_and(|command| command == worker::COMMAND) {
        return worker::serve().into();
    }
    execute().map_or_else(|error| terminal::report_error(&error), |()| 0).into()
}
