//! From a request to a worker's task. Every path in it is made from an id that the database has for this
//! tenant; the tenant's own text is only ever a label.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use mrhost::{Argument, Limits, Size, printable};
use rusqlite::Connection;

use super::store::objects;
use super::store::tenants::Tenant;
use super::{Result, Server, home, options};
use crate::api::{Dataset, FailureKind, InputRef, JobRequest, MAX_FILES, MAX_OBJECTS, Param, Part, Plugin, PluginRef};
use crate::worker::channel::{Component, InputFile, RunTask, Step, Value};

const MAX_STEPS: usize = 32;
const MAX_PARAMETERS: usize = 1000;
/// Of all the inputs' names. A long name is repeated for each part of its dataset.
const MAX_NAMES_BYTES: usize = 16 << 20;
const MAX_NAME_BYTES: usize = 4096;

pub struct Plan {
    /// Its output and its directory for spills are yet to be named.
    pub task: RunTask,
    pub limits: Limits,
    /// The ids of its datasets and plugins.
    pub uses: BTreeSet<String>,
}

struct Planner<'a> {
    server: &'a Server,
    sql: &'a Connection,
    tenant: i64,
    uses: BTreeSet<String>,
    datasets: HashMap<String, (Dataset, Vec<Part>)>,
    /// How many those have in all.
    parts: usize,
}

fn refuse_if(is_wrong: bool, why: impl std::fmt::Display) -> Result<()> {
    if is_wrong { Err(FailureKind::Usage.because(why)) } else { Ok(()) }
}

pub fn check_name(name: &str) -> Result<()> {
    refuse_if(name.len() > MAX_NAME_BYTES, format_args!("a name may have at most {MAX_NAME_BYTES} bytes"))
}

impl Planner<'_> {
    fn dataset(&mut self, id: &str) -> Result<&(Dataset, Vec<Part>)> {
        if !self.datasets.contains_key(id) {
            self.uses.insert(id.into());
            refuse_if(self.uses.len() > MAX_OBJECTS, format_args!("a job may use at most {MAX_OBJECTS} datasets"))?;
            let dataset = Dataset { result: None, ..objects::get(self.sql, self.tenant, id)? };
            let parts = objects::parts(self.sql, &dataset)?;
            self.parts += parts.len();
            self.datasets.insert(id.into(), (dataset, parts));
            refuse_if(self.parts > MAX_FILES, format_args!("a job's datasets may have at most {MAX_FILES} parts"))?;
        }
        Ok(&self.datasets[id])
    }

    fn plugin(&mut self, plugin: &PluginRef) -> Result<Component> {
        let (id, name) = match plugin {
            PluginRef::Id(id) => (id, None),
            PluginRef::Named { plugin, name } => (plugin, Some(name)),
        };
        let own_name = match mrhost::bundled(id) {
            Some(_) => id.clone(),
            None => {
                let plugin = objects::get::<Plugin>(self.sql, self.tenant, id)?;
                self.uses.insert(plugin.id);
                plugin.name
            }
        };
        let name = name.unwrap_or(&own_name);
        check_name(name).map(|()| self.server.code.component(id, name))
    }

    fn value(&mut self, name: &str, param: &Param) -> Result<Value> {
        Ok(match param {
            Param::Text(text) => Value::Text(text.clone()),
            Param::Integer(number) => Value::Text(number.to_string()),
            Param::Boolean(truth) => Value::Text(truth.to_string()),
            Param::File { dataset } => {
                let (Dataset { id, bytes, .. }, _) = self.dataset(dataset)?;
                let (name, most) = (printable(name, 100), Size(Argument::MAX_BYTES as u64));
                refuse_if(*bytes > most.0, format_args!("{name}: a parameter's file may have at most {most}"))?;
                Value::File(home::file(id))
            }
        })
    }

    fn step(
        &mut self,
        job: &PluginRef,
        phases: [&Option<PluginRef>; 2],
        params: &BTreeMap<String, Param>,
    ) -> Result<Step> {
        refuse_if(params.len() > MAX_PARAMETERS, format_args!("a job may have at most {MAX_PARAMETERS} parameters"))?;
        let plugin = self.plugin(job)?;
        let [combiner, reducer] = phases.map(|phase| phase.as_ref().map(|plugin| self.plugin(plugin)).transpose());
        let arguments = params.iter().map(|(name, param)| Ok((name.clone(), self.value(name, param)?)));
        Ok(Step { plugin, combiner: combiner?, reducer: reducer?, arguments: arguments.collect::<Result<_>>()? })
    }

    fn inputs(&mut self, inputs: &[InputRef]) -> Result<Vec<InputFile>> {
        let (mut files, mut names_bytes) = (Vec::<InputFile>::new(), 0);
        for input in inputs {
            let (id, name, argument, offset, length) = match input {
                InputRef::Id(id) => (id, None, None, None, None),
                InputRef::Named { dataset, name, argument, offset, length } => {
                    (dataset, name.as_ref(), *argument, *offset, *length)
                }
            };
            let next = files.last().map_or(0, |file| file.argument + 1);
            let (argument, (dataset, parts)) = (argument.unwrap_or(next), self.dataset(id)?);
            refuse_if(
                !(next.saturating_sub(1)..=next).contains(&argument),
                "an input's argument is that of the one before it, or the next",
            )?;
            let name = name.unwrap_or(&dataset.name);
            check_name(name)?;
            let mut add = |name: String, range: Range<u64>| {
                names_bytes += name.len();
                files.push(InputFile { name, argument, path: home::file(&dataset.id), range });
                refuse_if(files.len() > MAX_FILES, format_args!("a job may read at most {MAX_FILES} files"))?;
                refuse_if(names_bytes > MAX_NAMES_BYTES, "the names of a job's files may have at most 16M")
            };
            if parts.is_empty() || offset.or(length).is_some() {
                let start = offset.unwrap_or(0);
                let end = length.map_or(dataset.bytes, |length| start.saturating_add(length));
                refuse_if(start > end || end > dataset.bytes, format_args!("{id} has only {} bytes", dataset.bytes))?;
                add(name.clone(), start..end)?;
            } else {
                let mut end = 0;
                for part in parts {
                    end += part.bytes;
                    add(format!("{name}/{}", part.name), end - part.bytes..end)?;
                }
            }
        }
        Ok(files)
    }
}

impl Plan {
    pub fn new(server: &Server, sql: &Connection, tenant: &Tenant, request: &JobRequest) -> Result<Self> {
        refuse_if(request.then.len() >= MAX_STEPS, format_args!("a chain may have at most {MAX_STEPS} jobs"))?;
        let mut planner =
            Planner { server, sql, tenant: tenant.id, uses: BTreeSet::new(), datasets: HashMap::new(), parts: 0 };
        let mut steps = vec![planner.step(&request.job, [&request.combiner, &request.reducer], &request.params)?];
        for step in &request.then {
            steps.push(planner.step(&step.job, [&step.combiner, &step.reducer], &step.params)?);
        }
        let quotas = server.quotas_of(tenant);
        let task = RunTask {
            steps,
            inputs: planner.inputs(&request.inputs)?,
            reading: options::reading(&request.reading)?,
            settings: options::settings(request, &quotas, server.threads),
            form: options::form(&request.output)?,
            stop_after: request.stop_after,
            output: Default::default(),
            parts: request.output.parts,
        };
        Ok(Self { task, limits: options::limits(&request.limits, &quotas, server.keep_free)?, uses: planner.uses })
    }

    /// Such as `wordcount | top`.
    pub fn name(&self) -> String {
        self.task.steps.iter().map(|step| printable(&step.plugin.name, 100)).collect::<Vec<_>>().join(" | ")
    }
}
