//! `mrhost jobs`, `mrhost inspect` and `mrhost completions`.

use std::ffi::OsString;
use std::sync::Arc;

use clap::builder::PossibleValuesParser;
use clap::{Arg, Args, Command, ValueHint};
use clap_complete::Shell;
use mrhost::plan::{Combine, Fields, InputFormat, Partitioning, Plan, Reduce};
use mrhost::{BUNDLED, Job, Limits, Monitor, Parameter, Phases, Result, printable};
use rayon::prelude::*;

use crate::plugins::{Loader, add_argument};
use crate::terminal::Terminal;

#[derive(Args)]
pub struct InspectFlags {
    /// A component file, or a bundled job's name
    #[arg(value_hint = ValueHint::FilePath)]
    job: OsString,
    /// A parameter, since a job's types may depend on them
    #[arg(short, long, value_name = "NAME=VALUE")]
    param: Vec<OsString>,
}

pub fn loader() -> Result<Loader> {
    Loader::new(Arc::new(Monitor::new(Limits::default(), Terminal::new(false).listener())))
}

/// Lines of a name and what it means, with the meanings aligned.
fn table(indent: &str, rows: &[(String, String)]) -> String {
    let width = rows.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
    rows.iter().map(|(name, meaning)| format!("{indent}{name:width$}  {meaning}\n")).collect()
}

pub fn jobs() -> Result<String> {
    let loader = loader()?;
    let summary = |&(name, _): &(&str, _)| {
        let plugin = loader.plugin(name.as_ref())?;
        Ok((name.into(), plugin.description().help.lines().next().unwrap_or_default().into()))
    };
    Ok(table("", &BUNDLED.par_iter().map(summary).collect::<Result<Vec<_>>>()?))
}

pub fn completions(shell: Shell, mut command: Command) -> Vec<u8> {
    command.build();
    // Only bash goes on to offer files when no listed value fits, and a job may be a file.
    let with_jobs = |argument: Arg| match argument.get_id().as_str() {
        "job" | "then" if shell == Shell::Bash => {
            argument.value_parser(PossibleValuesParser::new(BUNDLED.iter().map(|(name, _)| name)))
        }
        _ => argument,
    };
    let (mut command, mut script) = (command.mut_subcommands(|command| command.mut_args(with_jobs)), Vec::new());
    clap_complete::generate(shell, &mut command, "mrhost", &mut script);
    script
}

fn parameter_row(parameter: &Parameter) -> (String, String) {
    let note = match &parameter.default {
        _ if parameter.required => " (required)".into(),
        Some(default) => format!(" (default: {})", printable(default, 200)),
        None => String::new(),
    };
    (format!("-p {}", parameter.usage()), format!("{}{note}", parameter.help))
}

fn list(items: impl IntoIterator<Item: AsRef<[u8]>>) -> String {
    items.into_iter().take(100).map(|item| printable(item, 100)).collect::<Vec<_>>().join(", ")
}

fn plan_rows(plan: &Plan) -> Vec<(String, String)> {
    let input = match &plan.input {
        InputFormat::Lines => "lines of text".into(),
        InputFormat::ByteLines => "lines of bytes".into(),
        InputFormat::WholeFile => "whole files".into(),
        InputFormat::Csv(csv) => format!(
            "CSV with {}{}",
            list(csv.named.iter().map(|column| &column.name)),
            if csv.others { " and the rest" } else { "" }
        ),
    };
    let combine = match &plan.combine {
        Combine::Nothing => "none".into(),
        Combine::Combiner => "the job's own".into(),
        Combine::Folds(folds) => {
            format!("the host's {}", list(folds.iter().flatten().map(|fold| format!("{fold:?}").to_lowercase())))
        }
    };
    let reduce = match plan.reduce {
        Reduce::Skip => "none: pairs are rows, in input order",
        Reduce::Identity => "the host's: pairs are rows, in key order",
        Reduce::Stateless => "the job's own, on many cores",
        Reduce::Stateful => "the job's own, one instance for each part",
    };
    let parts = match plan.partitioning {
        Partitioning::Hash => "by Hadoop's hash",
        Partitioning::TotalOrder => "by ranges of keys",
        Partitioning::Custom => "by the job's choice",
    };
    let (key, value) = (Fields(&plan.key).to_string(), Fields(&plan.value).to_string());
    let rows = [
        ("input", input),
        ("key", key),
        ("value", value),
        ("combiner", combine),
        ("reducer", reduce.into()),
        ("parts", parts.into()),
        ("columns", list(&plan.columns)),
    ];
    rows.into_iter().filter(|(_, meaning)| !meaning.is_empty()).map(|(name, meaning)| (name.into(), meaning)).collect()
}

/// The phases in which its own code runs. An SDK exports all three for any job.
fn phases(exported: Phases, plan: &Plan) -> String {
    let phases = [
        ("mapper", exported.mapper),
        ("combiner", exported.combiner && plan.combine == Combine::Combiner),
        ("reducer", exported.reducer && plan.reduce.is_guest()),
    ];
    let own = list(phases.into_iter().filter_map(|(name, runs)| runs.then_some(name)));
    if own.is_empty() { "none".into() } else { own }
}

pub fn inspect(flags: &InspectFlags) -> Result<String> {
    let loader = loader()?;
    let mut job = Job::new(loader.plugin(&flags.job)?);
    flags.param.iter().try_for_each(|typed| add_argument(&mut job, typed))?;
    job.check_arguments()?;
    let (plugin, description) = (&job.plugin, job.plugin.description());
    let parameters = table("  ", &description.parameters.iter().map(parameter_row).collect::<Vec<_>>());
    let (plan, phases) = match plugin.plan(&job.arguments, &loader.monitor) {
        Ok(plan) => (table("  ", &plan_rows(&plan)), format!("  {}\n", phases(plugin.phases(), &plan))),
        Err(error) if error.kind() == mrhost::ErrorKind::Usage && flags.param.is_empty() => {
            (format!("  not known yet: {error}\n"), String::new())
        }
        Err(error) => return Err(error),
    };
    let imports = plugin.imports().iter().map(|import| format!("  {import}\n")).collect();
    let sections = [("Parameters", parameters), ("Types", plan), ("Phases", phases), ("Imports", imports)];
    let sections =
        sections.iter().filter(|(_, body)| !body.is_empty()).map(|(title, body)| format!("\n{title}:\n{body}"));
    Ok(format!("{}: {}\n{}", description.name, description.help, sections.collect::<String>()))
}

/// What `mrhost run JOB --help` prints.
pub fn help(job: OsString) -> Result<String> {
    Ok(inspect(&InspectFlags { job, param: Vec::new() })?
        + "\n`mrhost run --help` lists the flags that all jobs take.\n")
}
