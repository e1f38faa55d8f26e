//! `mrhost run --spark`: Spark as the [`Cluster`] of a run.

mod application;
mod master;

use std::collections::BTreeMap;
use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use mrhost::cluster::{Cluster, RESULT, Round, Shipment, task_memory};
use mrhost::{Error, ErrorKind, Monitor, Output, Result, printable};

use self::application::Application;
use crate::command::Command;

/// The tag of the answer with which the driver asks for an order. It holds the number of slots.
const IDLE: u32 = 0;
/// The tag with which it refuses to start, because secrets would travel unencrypted.
const EXPOSED: u32 = 2;
/// Parts of the names of variables that are secret.
const SECRETS: [&str; 4] = ["SECRET", "TOKEN", "PASSWORD", "CUSTOMER_KEY"];

/// Parts of the names of variables that lead to this machine's own files or role.
const OF_THIS_MACHINE: [&str; 7] = ["_FILE", "_BUNDLE", "_PROFILE", "_CONTAINER_", "_ROLE_", "METADATA", "_IMDS"];

#[derive(Args)]
pub struct SparkFlags {
    /// Run on a Spark cluster, such as spark://HOST:7077 or yarn; needs -o
    #[arg(long, value_name = "MASTER", group = "elsewhere", requires = "output")]
    pub spark: Option<String>,
    /// A setting for spark-submit; repeatable
    #[arg(long, value_name = "KEY=VALUE", requires = "spark", value_parser = setting)]
    spark_conf: Vec<String>,
    /// Write Spark's own log to a new file
    #[arg(long, value_name = "FILE", requires = "spark")]
    spark_log: Option<PathBuf>,
}

fn setting(text: &str) -> Result<String, &'static str> {
    let is_setting = text.split_once('=').is_some_and(|(key, _)| key.starts_with("spark."));
    is_setting.then(|| text.into()).ok_or("expected a setting such as spark.executor.memory=2g")
}

/// What tasks get of this process's environment, given the job's locations. None unsets a variable.
/// It travels with the tasks' code, so it is in no command line, log or page of Spark's.
fn environment(locations: &[&str]) -> BTreeMap<String, Option<String>> {
    let uses = |scheme: &str| {
        locations.iter().any(|name| name.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme)))
    };
    let on_s3 = uses("s3://") || uses("s3a://");
    let travels = |name: &str| match name {
        "HADOOP_USER_NAME" => uses("hdfs:/"),
        _ => on_s3 && name.starts_with("AWS_") && !OF_THIS_MACHINE.iter().any(|part| name.contains(part)),
    };
    let all =
        std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok())));
    let mut variables: BTreeMap<_, _> = all.filter(|(name, _)| travels(name)).collect();
    if variables.contains_key("AWS_ACCESS_KEY_ID") {
        // An executor's own token would not fit these keys.
        variables.entry("AWS_SESSION_TOKEN".into()).or_default();
    }
    variables
}

/// A URL may hold a password too.
fn is_secret(name: &str, value: Option<&str>) -> bool {
    let has_password = |value| reqwest::Url::parse(value).is_ok_and(|url| url.password().is_some());
    value.is_some_and(|value| SECRETS.iter().any(|part| name.contains(part)) || has_password(value))
}

struct Spark<'a> {
    flags: &'a SparkFlags,
    master: &'a str,
    /// For `spark-submit`.
    options: Vec<String>,
    environment: BTreeMap<String, Option<String>>,
    monitor: &'a Arc<Monitor>,
    /// It starts only once the command is known to be right.
    application: Option<Application>,
    slots: usize,
}

impl Spark<'_> {
    fn application(&mut self) -> Result<&mut Application> {
        if self.application.is_none() {
            let create = |path: &PathBuf| {
                File::create_new(path).map_err(|error| Error::usage(format!("--spark-log {}: {error}", path.display())))
            };
            let log = self.flags.spark_log.as_ref().map(create).transpose()?;
            self.monitor.start_phase("starting Spark".into(), None);
            self.application =
                Some(Application::start(&self.options, master::Master::new(self.master), log, self.monitor)?);
            self.until_idle(&mut |_| Ok(()))?;
        }
        Ok(self.application.as_mut().expect("it has started"))
    }

    fn until_idle(&mut self, take: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
        loop {
            let (tag, payload) = self.application()?.receive()?;
            if tag == RESULT {
                take(&payload)?;
                continue;
            } else if tag == EXPOSED {
                return Err(Error::usage("Spark would send your keys for S3 to its executors unencrypted")
                    .with_detail("set spark.authenticate and spark.network.crypto.enabled to true, or unset the keys to use the machines' roles")
                    .with_detail("--spark-conf spark.network.crypto.enabled=false trusts the network"));
            }
            let text = String::from_utf8_lossy(&payload);
            if let (IDLE, Ok(slots)) = (tag, text.parse()) {
                self.slots = slots;
                return Ok(());
            }
            // Indented lines are stack traces.
            let lines = text.lines().filter(|line| line.starts_with(|c: char| !c.is_whitespace()));
            let lines = lines.take_while(|line| !line.starts_with("Driver stacktrace")).take(4);
            let error = Error::new(ErrorKind::Internal, "Spark gave the job up");
            return Err(lines.fold(error, |error, line| error.with_detail(printable(line, 500))));
        }
    }
}

impl Cluster for Spark<'_> {
    fn slots(&mut self) -> Result<usize> {
        self.application()?;
        Ok(self.slots)
    }

    fn run(&mut self, round: &Round<'_>, take: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let Round { name, brief, maps, reduces } = *round;
        let order =
            serde_json::json!({"name": name, "maps": maps, "reduces": reduces, "environment": self.environment});
        self.application()?.send(order.to_string().as_bytes())?;
        self.application()?.send(brief)?;
        self.until_idle(take)
    }
}

impl SparkFlags {
    pub fn run(&self, master: &str, command: Command<'_>, monitor: &Arc<Monitor>) -> Result<()> {
        let Command { run, components, output, has_reducers, .. } = command;
        let Output::Directory { path, overwrite } = output else {
            return Err(Error::usage("--spark cannot print rows; -o names a directory that every executor can reach"));
        };
        let name = format!("mrhost {}", run.jobs.iter().map(|job| job.plugin.name()).collect::<Vec<_>>().join(", "));
        // The driver needs this process, so it cannot move to the cluster.
        let mut options = ["--master", master, "--deploy-mode", "client", "--name", &name].map(String::from).to_vec();
        let cores = run.settings.threads.map(|threads| format!("spark.task.cpus={threads}"));
        let memory = format!("spark.mrhost.taskMiB={}", task_memory(&run.settings) >> 20);
        options.extend(
            cores
                .iter()
                .chain([&memory])
                .chain(&self.spark_conf)
                .flat_map(|setting| ["--conf".into(), setting.clone()]),
        );
        let output = path.to_string_lossy();
        let locations: Vec<_> = run.inputs.iter().map(|input| input.name()).chain([&*output]).collect();
        let environment = environment(&locations);
        // Only the user can say so. A site's defaults may spell the same setting out and mean nothing by it.
        let crypto =
            self.spark_conf.iter().rev().find_map(|setting| setting.strip_prefix("spark.network.crypto.enabled="));
        if crypto != Some("false") && environment.iter().any(|(name, value)| is_secret(name, value.as_deref())) {
            options.extend(["--conf", "spark.mrhost.sendsKeys=true"].map(String::from));
        }
        let wasm = components.iter().map(|job| {
            let plugins = [Some(&job.plugin), job.combiner.as_ref(), job.reducer.as_ref()];
            plugins.into_iter().flatten().map(|component| &component.wasm[..]).collect()
        });
        let shipment = Shipment { wasm: wasm.collect(), output: path, overwrite, choose_parts: !has_reducers };
        run.write_on(
            Spark { flags: self, master, options, environment, monitor, application: None, slots: 0 },
            &shipment,
            monitor,
        )
    }
}
