//! From a request's options to the library's, within the tenant's quotas.

use std::time::Duration;

use mrhost::{Error, ErrorKind, Form, Limit, Limits, Reading, Settings, Size};

use super::Result;
use super::quotas::{Quota, Quotas};
use crate::api::{Failure, FailureKind, JobRequest, LimitOptions, OutputOptions, ReadingOptions};

const MAX_GUEST_STACK: u64 = 64 << 20;
const MAX_SEPARATOR_BYTES: usize = 1024;

/// Records may take half of a job's memory, and its guests the other half.
fn half_of_memory(quotas: &Quotas) -> u64 {
    quotas[Quota::Memory] / 2
}

pub fn reading(options: &ReadingOptions) -> Result<Reading> {
    let encoding = |label: &String| Reading::encoding_named(label).map_err(|error| error.at("reading.encoding"));
    let delimiter = |text: &String| match text.as_bytes() {
        [byte] => Ok(*byte),
        _ => Err(FailureKind::Usage.because("reading.delimiter: expected one ASCII character")),
    };
    Ok(Reading {
        encoding: options.encoding.as_ref().map(encoding).transpose()?,
        delimiter: options.delimiter.as_ref().map(delimiter).transpose()?,
        header_line: options.header_line,
        max_record: options.max_record.unwrap_or(Reading::default().max_record),
    })
}

pub fn form(options: &OutputOptions) -> Result<Form> {
    if options.separator.as_ref().is_some_and(|separator| separator.len() > MAX_SEPARATOR_BYTES) {
        return Err(FailureKind::Usage.because(format!("output.separator: at most {MAX_SEPARATOR_BYTES} bytes")));
    }
    let OutputOptions { format, header, compress, ref separator, .. } = *options;
    Ok(Form { format, separator: separator.clone(), header, compression: compress })
}

/// A worker cannot ask the machine for its cores or its memory, so nothing is left to those defaults.
pub fn settings(request: &JobRequest, quotas: &Quotas, max_threads: usize) -> Settings {
    Settings {
        threads: Some(request.engine.threads.unwrap_or(u64::MAX).min(max_threads as u64) as usize),
        split_size: request.engine.split_size,
        memory: Some(request.engine.memory.unwrap_or(u64::MAX).min(half_of_memory(quotas))),
        temp_dir: None,
        reducers: request.output.reducers.unwrap_or(1),
        combine: !request.engine.no_combiner,
        skip_bad: request.reading.skip_bad,
    }
}

pub fn limits(asked: &LimitOptions, quotas: &Quotas, keep_free: u64) -> Result<Limits> {
    let (defaults, guests, time) = (Limits::default(), half_of_memory(quotas), quotas[Quota::Time] as f64);
    let timeout = asked.timeout.map(|seconds| Duration::try_from_secs_f64(seconds.min(time))).transpose();
    let timeout = timeout.map_err(|_| FailureKind::Usage.because("limits.timeout: expected a number of seconds"))?;
    Ok(Limits {
        timeout: timeout.or(Some(Duration::from_secs_f64(time))),
        stall: timeout.unwrap_or(defaults.stall),
        fuel: asked.fuel,
        guest_memory: asked.guest_memory.unwrap_or(defaults.guest_memory).min(guests),
        total_guest_memory: Some(asked.total_guest_memory.unwrap_or(guests).min(guests)),
        guest_stack: asked.guest_stack.unwrap_or(defaults.guest_stack).min(MAX_GUEST_STACK),
        guest_handles: asked.guest_handles.unwrap_or(defaults.guest_handles),
        call: asked.max_call.unwrap_or(defaults.call),
        output: Some(asked.max_output.unwrap_or(u64::MAX).min(quotas[Quota::Output])),
        log: asked.max_log.unwrap_or(u64::MAX).min(defaults.log),
        keep_free,
        ..defaults
    })
}

/// A limit's message names a flag. Where no flag would help, this names the quota in its place.
pub fn explain(error: Error, limits: &Limits, quotas: &Quotas, room: u64) -> Failure {
    let ErrorKind::Limit(limit) = error.kind() else { return error.into() };
    let quota = match limit {
        Limit::Time if limits.timeout == Some(Duration::from_secs(quotas[Quota::Time])) => Quota::Time,
        Limit::Output if limits.output == Some(quotas[Quota::Output]) => Quota::Output,
        Limit::Output if limits.output == Some(room) => Quota::Stored,
        Limit::GuestMemory if limits.guest_memory == half_of_memory(quotas) => Quota::Memory,
        Limit::TotalGuestMemory if limits.total_guest_memory == Some(half_of_memory(quotas)) => Quota::Memory,
        Limit::GuestStack if limits.guest_stack == MAX_GUEST_STACK => {
            return error.with_detail(format!("a server allows at most {}", Size(MAX_GUEST_STACK))).into();
        }
        _ => return error.into(),
    };
    let mut failure = quotas.hit(quota);
    if quota == Quota::Memory {
        failure.message += "\n  the job's plugins may have half of it";
    }
    failure
}
