//! `mrhost tenant`. It works on the database itself, so a running server sees each change at once.

use std::path::PathBuf;

use clap::{Args, Subcommand, ValueHint};
use mrhost::Size;
use rusqlite::Connection;

use crate::api::FailureKind;
use crate::server::quotas::{Quota, Setting};
use crate::server::store::{self, tenants};
use crate::server::{Result, about, home};
use crate::terminal;

#[derive(Args)]
pub struct TenantFlags {
    #[command(subcommand)]
    action: Action,
    /// The server's directory
    #[arg(long, global = true, value_name = "DIR", value_hint = ValueHint::DirPath)]
    data: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Action {
    /// Add a tenant, and print its token
    Add {
        #[arg(value_parser = name)]
        name: String,
        /// A quota other than the default, such as stored=100G; repeatable
        #[arg(long, value_name = "QUOTA=VALUE")]
        quota: Vec<Setting>,
    },
    /// List the tenants and their usage
    List {
        /// Print JSON, with the quotas too
        #[arg(long)]
        json: bool,
    },
    /// Show a tenant's quotas
    Show {
        #[arg(value_parser = name)]
        name: String,
    },
    /// Set a tenant's quotas
    Set {
        #[arg(value_parser = name)]
        name: String,
        /// Such as stored=100G, cpu=2h or running=default
        #[arg(value_name = "QUOTA=VALUE", required = true)]
        quotas: Vec<Setting>,
    },
    /// Print a new token for a tenant; the old one stops working
    Rotate {
        #[arg(value_parser = name)]
        name: String,
    },
    /// Remove a tenant, stop its jobs and delete all that it has stored
    Remove {
        #[arg(value_parser = name)]
        name: String,
    },
}

/// Names go into logs and metrics as they are.
fn name(text: &str) -> Result<String, &'static str> {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._@-".contains(&byte));
    if is_plain && (1..=64).contains(&text.len()) {
        Ok(text.into())
    } else {
        Err("expected up to 64 letters, digits and . _ @ -")
    }
}

fn list(sql: &Connection, json: bool) -> Result<String> {
    let tenants = tenants::list(sql)?.iter().map(|tenant| tenant.describe(sql)).collect::<Result<Vec<_>>>()?;
    if json {
        return Ok(store::to_json(&tenants) + "\n");
    }
    let width = tenants.iter().map(|tenant| tenant.name.len()).fold(4, usize::max);
    let line = |name: &str, figures: [String; 6]| {
        format!("{name:width$}{}\n", figures.map(|figure| format!("{figure:>12}")).concat())
    };
    let heading = line("NAME", ["STORED", "QUEUED", "RUNNING", "JOBS", "CPU TODAY", "CPU"].map(String::from));
    Ok(tenants.iter().fold(heading, |text, tenant| {
        let [queued, running, jobs] =
            [tenant.queued_jobs, tenant.running_jobs, tenant.total.jobs].map(|count| count.to_string());
        let [today, total] = [tenant.today, tenant.total].map(|usage| format!("{:.1} s", usage.cpu_seconds));
        text + &line(&tenant.name, [Size(tenant.stored_bytes).to_string(), queued, running, jobs, today, total])
    }))
}

fn set(sql: &Connection, name: &str, settings: &[Setting]) -> Result<()> {
    let tenant = tenants::named(sql, name)?;
    settings.iter().try_for_each(|&setting| tenant.set(sql, setting))
}

/// Gives what to print.
pub fn tenant(flags: &TenantFlags) -> Result<String> {
    let dir =
        flags.data.as_ref().ok_or_else(|| FailureKind::Usage.because("name the server's directory with --data DIR"))?;
    let is_new = !dir.join(home::DATABASE).exists();
    let opened = home::enter(dir, matches!(flags.action, Action::Add { .. }))
        .and_then(|()| store::open(home::DATABASE.as_ref()));
    let mut sql = opened.map_err(|failure| about(dir, failure))?;
    if is_new {
        terminal::say(format_args!("made a new state in {}; `mrhost serve` needs the same --data", dir.display()));
    }
    let (change, mut removed) = (sql.transaction()?, Vec::new());
    let text = match &flags.action {
        Action::Add { name, quota } => {
            let token = tenants::add(&change, name)?;
            set(&change, name, quota).map(|()| token + "\n")?
        }
        Action::List { json } => list(&change, *json)?,
        Action::Show { name } => {
            let quotas = tenants::named(&change, name)?.quotas;
            let line =
                |&quota: &Quota| format!("{:18}  {}\n", Setting(quota, Some(quotas[quota])).to_string(), quota.help());
            Quota::ALL.iter().map(line).collect()
        }
        Action::Set { name, quotas } => set(&change, name, quotas).map(|()| String::new())?,
        Action::Rotate { name } => tenants::named(&change, name)?.rotate_token(&change)? + "\n",
        Action::Remove { name } => {
            removed = tenants::named(&change, name)?.remove(&change)?;
            String::new()
        }
    };
    change.commit()?;
    home::remove_files(removed);
    Ok(text)
}
