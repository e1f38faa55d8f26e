//! A worker's calls of the library.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use mrhost::{
    Argument, Compiler, DurableFile, Error, ErrorKind, Input, Job, Monitor, Output, PartStream, Plugin, Result, Run,
    Runtime, RuntimeOptions, printable,
};

use super::channel::{Component, InputFile, RunTask, Source, Step, Value};
use crate::api::{Description, Part};

/// The worker is itself the process that can be killed, and it keeps no code.
fn runtime(monitor: &Monitor) -> Result<Runtime> {
    Runtime::new(RuntimeOptions { compiler: Compiler::InProcess, cache_dir: None }, &monitor.limits)
}

fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(|error| Error::io(ErrorKind::Storage, "cannot read a stored file", error))
}

fn wasm(source: &Source) -> Result<Cow<'static, [u8]>> {
    match source {
        Source::Bundled(name) => {
            mrhost::bundled(name).map(Cow::Borrowed).ok_or_else(|| Error::usage(format!("{name} is not bundled")))
        }
        Source::Uploaded(path) => read(path).map(Cow::Owned),
    }
}

pub fn compile(component: &Component, monitor: &Monitor) -> Result<()> {
    let code = runtime(monitor)?.compile(&wasm(&component.source)?, monitor);
    let code = code.map_err(|error| error.at(printable(&component.name, 200)))?;
    let written = File::options().write(true).open(&component.code).and_then(|mut file| file.write_all(&code));
    written.map_err(|error| Error::io(ErrorKind::Storage, "cannot store compiled code", error))
}

fn load(runtime: &Runtime, Component { name, source, code }: &Component, monitor: &Arc<Monitor>) -> Result<Plugin> {
    let wasm = wasm(source)?;
    #[allow(unsafe_code)]
    // SAFETY: the server names only files that `Runtime::compile` filled for this source and this version
    // of the engine. It never writes to one again, and gives no worker that runs a plugin the right to.
    unsafe {
        runtime.load_compiled(name, &wasm, code, monitor)
    }
}

pub fn describe(component: &Component, monitor: &Arc<Monitor>) -> Result<Description> {
    Ok(Description::from(&load(&runtime(monitor)?, component, monitor)?))
}

fn job(runtime: &Runtime, step: Step, monitor: &Arc<Monitor>) -> Result<Job> {
    let load = |component: Component| load(runtime, &component, monitor);
    let mut job = Job::new(load(step.plugin)?);
    (job.combiner, job.reducer) = (step.combiner.map(load).transpose()?, step.reducer.map(load).transpose()?);
    for (name, value) in step.arguments {
        let value = match value {
            // A file's name would be taken for its contents, and give a wrong result.
            Value::Text(_) if job.takes_file(&name).map_err(|error| error.at(printable(&name, 100)))? => {
                let why = format!(r#"{} takes a file; give it {{"dataset": ID}}"#, printable(&name, 100));
                return Err(Error::usage(why).at(job.plugin.name()));
            }
            Value::Text(text) => text.into_bytes(),
            Value::File(path) => read(&path)?,
        };
        job.arguments.push(Argument::new(name, value));
    }
    Ok(job)
}

/// The one file of a result, with its parts in turn.
struct ResultFile {
    file: DurableFile,
    parts: Vec<Part>,
}

impl Write for ResultFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.append(bytes)?;
        self.parts.last_mut().into_iter().for_each(|part| part.bytes += bytes.len() as u64);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl PartStream for ResultFile {
    fn begin_part(&mut self, name: &str) -> io::Result<()> {
        self.parts.push(Part { name: name.into(), bytes: 0 });
        Ok(())
    }
}

pub fn run(task: RunTask, monitor: &Arc<Monitor>) -> Result<Vec<Part>> {
    let RunTask { steps, inputs, reading, settings, form, stop_after, output, parts } = task;
    let runtime = runtime(monitor)?;
    let jobs = steps.into_iter().map(|step| job(&runtime, step, monitor)).collect::<Result<Vec<_>>>()?;
    // The process is about to end, which frees the compiled code faster than dropping it would.
    std::mem::forget((runtime, jobs.clone()));
    let input = |InputFile { name, argument, path, range }| Input::range_of(name, path, range).of_argument(argument);
    let inputs = inputs.into_iter().map(input).collect();
    let file = File::options().write(true).open(output).map_err(Error::output)?;
    let mut result = ResultFile { file: DurableFile::new(file, monitor.limits.keep_free), parts: Vec::new() };
    let output = if parts { Output::Parts(&mut result) } else { Output::Stream(&mut result) };
    Run { jobs, inputs, reading, settings, form, stop_after }.write_to(output, monitor)?;
    Ok(result.parts)
}
