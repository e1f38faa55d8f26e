//! A run in the words of the API.

use mrhost::{Argument, Input, Job, Limits, Result, Run};

use super::inputs;
use super::upload::{Shelf, Uploader};
use crate::api::{EngineOptions, JobRequest, LimitOptions, OutputOptions, Param, PluginRef, ReadingOptions, Step};
use crate::command::Components;
use crate::plugins::Component;

fn plugin(Component { name, wasm, bundled }: &Component, uploader: &Uploader<'_>) -> Result<PluginRef> {
    if *bundled {
        return Ok(PluginRef::Id(name.clone()));
    }
    let plugin = uploader.store(Shelf::Plugins, &Input::bytes(name, &wasm[..]))?;
    Ok(PluginRef::Named { plugin, name: name.clone() })
}

/// Whether a parameter names a file is the local plugin's word. The server's could make any value a path to read.
fn param(job: &Job, Argument { name, value }: &Argument, uploader: &Uploader<'_>) -> Result<(String, Param)> {
    let is_file = job.takes_file(name)?;
    let value = match str::from_utf8(value) {
        Ok(text) if !is_file => Param::Text(text.into()),
        _ => Param::File { dataset: uploader.store(Shelf::Datasets, &Input::bytes(name, &value[..]))? },
    };
    Ok((name.clone(), value))
}

fn step(job: &Job, components: &Components, uploader: &Uploader<'_>) -> Result<Step> {
    let phase = |component: &Option<Component>| component.as_ref().map(|own| plugin(own, uploader)).transpose();
    Ok(Step {
        job: plugin(&components.plugin, uploader)?,
        params: job.arguments.iter().map(|argument| param(job, argument, uploader)).collect::<Result<_>>()?,
        combiner: phase(&components.combiner)?,
        reducer: phase(&components.reducer)?,
    })
}

fn output_options(Run { form, settings, .. }: &Run, parts: bool) -> OutputOptions {
    OutputOptions {
        format: form.format,
        separator: form.separator.clone(),
        header: form.header,
        compress: form.compression,
        reducers: Some(settings.reducers),
        parts,
    }
}

fn limit_options(limits: &Limits) -> LimitOptions {
    LimitOptions {
        timeout: limits.timeout.map(|time| time.as_secs_f64()),
        fuel: limits.fuel,
        guest_memory: Some(limits.guest_memory),
        total_guest_memory: limits.total_guest_memory,
        guest_stack: Some(limits.guest_stack),
        guest_handles: Some(limits.guest_handles),
        max_call: Some(limits.call),
        max_output: limits.output,
        max_log: Some(limits.log),
    }
}

/// Uploads all that a run needs, and gives the request for it. With `parts`, the result is a file for each reducer.
pub fn prepare(run: &Run, components: &[Components], parts: bool, uploader: &Uploader<'_>) -> Result<JobRequest> {
    let Run { jobs, reading, settings, .. } = run;
    uploader.client.monitor.start_phase("upload plugins".into(), None);
    let steps = jobs.iter().zip(components).map(|(job, components)| step(job, components, uploader));
    let mut then = steps.collect::<Result<Vec<_>>>()?;
    let Step { job, params, combiner, reducer } = then.remove(0);
    Ok(JobRequest {
        job,
        inputs: inputs::upload(&run.inputs, uploader)?,
        params,
        combiner,
        reducer,
        then,
        stop_after: run.stop_after,
        reading: ReadingOptions {
            encoding: reading.encoding.map(|encoding| encoding.name().into()),
            delimiter: reading.delimiter.map(|byte| char::from(byte).into()),
            header_line: reading.header_line,
            max_record: Some(reading.max_record),
            skip_bad: settings.skip_bad,
        },
        output: output_options(run, parts),
        engine: EngineOptions {
            threads: settings.threads.map(|threads| threads as u64),
            split_size: settings.split_size,
            memory: settings.memory,
            no_combiner: !settings.combine,
        },
        limits: limit_options(&uploader.client.monitor.limits),
    })
}
