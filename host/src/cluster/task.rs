//! The process of one task.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;

use super::brief::{Brief, Findings, Layout, Setup, Source, Step, TaskResult, Work, decode, encode, garbled};
use super::parts::Writer;
use super::{RESULT, paths};
use crate::chain::{Chain, Trial};
use crate::frames::{read_frame, write_frame};
use crate::input::Splits;
use crate::map::{Journal, MapPhase};
use crate::shuffle::{Exporter, Importer, Schema, Shuffle};
use crate::stage::Stage;
use crate::{
    Attempts, Compiler, Error, ErrorKind, Form, Message, Monitor, PhaseSeconds, Result, Run, Runtime, RuntimeOptions,
};

struct Task {
    step: Step,
    number: u32,
    input: BufReader<File>,
    output: BufWriter<File>,
    findings: Findings,
}

fn broken(error: io::Error) -> Error {
    Error::io(ErrorKind::Internal, "a task lost touch with its cluster", error)
}

/// The standard library's own handles would look for line ends, and cannot move between threads.
fn pipe(stream: BorrowedFd<'_>) -> Result<File> {
    // A block then passes in one piece.
    #[cfg(target_os = "linux")]
    let _ = rustix::pipe::fcntl_setpipe_size(stream, 1 << 20);
    stream.try_clone_to_owned().map(File::from).map_err(broken)
}

/// Compiled code is kept where a local run would keep it. Containers often have no home to write
/// to, and then it is kept beside the binary, for as long as the cluster keeps that.
fn runtime_options(binary: &Path) -> RuntimeOptions {
    let options = RuntimeOptions::new(Compiler::Helper(binary.into()));
    let cache_dir = options.cache_dir.filter(|dir| crate::guest::can_cache_in(dir));
    RuntimeOptions { cache_dir: cache_dir.or_else(|| Some(binary.with_file_name("mrhost-cache"))), ..options }
}

impl Task {
    fn work(&mut self, Brief { attempts, work, .. }: &Brief<'_>, monitor: &Arc<Monitor>) -> Result<()> {
        let setup = match work {
            Work::Check(sources) => {
                self.findings.written = Some(paths::check(sources, attempts, monitor)?);
                return Ok(());
            }
            Work::Scan(setup, _) | Work::Run(setup, _) => setup,
        };
        let Setup { job, sources, others, columns, reading, settings, stop_after } = &**setup;
        let runtime = Runtime::new(runtime_options(&std::env::current_exe().map_err(broken)?), &monitor.limits)?;
        let run = Run {
            jobs: vec![job.load(&runtime, monitor)?],
            inputs: sources.iter().map(Source::open).collect(),
            reading: reading.clone(),
            settings: settings.clone(),
            form: Form::default(),
            stop_after: *stop_after,
        };
        // The temporary directory is this machine's, which the coordinator cannot see.
        settings.check()?;
        let chain = Chain::new(&run, Trial::default(), monitor);
        chain.on_threads(|| {
            let stage =
                Stage { columns: columns.clone(), ..chain.stage(0, settings.reducers, others, Arc::default())? };
            let outcome = match (work, self.step) {
                (Work::Run(_, layout), Step::Map) => self.map(&chain, &stage, layout, attempts),
                (Work::Run(_, layout), Step::Reduce) => self.reduce(&chain, &stage, layout, attempts),
                (Work::Scan(_, tails), _) => {
                    let (rules, tail) = (chain.rules(&stage, &run.inputs), tails[self.number as usize]);
                    Splits::scan_quotes(&run.inputs, &rules, tail).map(|quotes| self.findings.quotes = quotes)
                }
                (Work::Check(_), _) => unreachable!("it needs no job"),
            };
            monitor.add_stage(stage.report(PhaseSeconds::default()));
            outcome
        })
    }

    /// The part that it writes, unless it writes for the next job.
    fn part(&self, layout: &Layout) -> Option<u32> {
        (!layout.intermediate).then_some(self.number)
    }

    fn map(&mut self, chain: &Chain<'_>, stage: &Stage, layout: &Layout, attempts: &Attempts) -> Result<()> {
        let (Run { inputs, settings, .. }, monitor) = (chain.run, chain.monitor);
        let (rules, mut journal) = (chain.rules(stage, inputs), Journal::new(settings.skip_bad));
        let splits = &Splits::within(inputs, &rules, layout.shares[self.number as usize]);
        let map = MapPhase { stage, inputs, splits, skip_bad: settings.skip_bad, monitor, journal: Some(&mut journal) };
        let outcome = if let Some(routing) = &layout.routing {
            let shuffle =
                Shuffle::new(&stage.schema, routing.map_budget(chain.budget), &chain.temp, &stage.counters, monitor);
            let outlet = &mut |partition, block: &[u8]| write_frame(&mut self.output, partition, block).map_err(broken);
            let exporter = Exporter::new(&shuffle, self.number, routing, outlet);
            map.through_shuffle(&shuffle, &|| exporter.send_ready()).and_then(|()| exporter.finish())
        } else {
            let writer = Writer { chain, stage, form: &layout.form, attempts };
            let written = writer.write(self.part(layout), &stage.columns, |rows| map.into_output(rows, 1));
            written.map(|written| self.findings.written = Some(written))
        };
        let last_file = journal.entries.last().map(|(place, _)| inputs[place.file as usize].shown_name());
        self.findings.accounts = journal.entries;
        outcome.map_err(|error| match last_file {
            Some(name) if matches!(error.kind(), ErrorKind::Input | ErrorKind::BadRecord) => error.at(name),
            _ => error,
        })
    }

    fn reduce(&mut self, chain: &Chain<'_>, stage: &Stage, layout: &Layout, attempts: &Attempts) -> Result<()> {
        let schema = Schema { parts: 1, ..stage.schema.clone() };
        let shuffle =
            Shuffle::new(&schema, chain.budget.without_mapping(), &chain.temp, &stage.counters, chain.monitor);
        let (mut importer, mut block) = (Importer::new(&shuffle, self.number), Vec::new());
        while read_frame(&mut self.input, &mut block).map_err(broken)?.is_some() {
            importer.add(&block)?;
        }
        importer.finish(layout.shares.len() as u32)?;
        let (writer, part) = (Writer { chain, stage, form: &layout.form, attempts }, self.part(layout));
        let seconds = &mut PhaseSeconds::default();
        let written =
            writer.write(part, &stage.columns, |rows| chain.reduce(stage, &shuffle, part.unwrap_or(0), rows, seconds));
        written.map(|written| self.findings.written = Some(written))
    }
}

fn serve(arguments: Vec<String>) -> Result<()> {
    // An executor that is killed must not leave its tasks running.
    #[cfg(target_os = "linux")]
    rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))
        .map_err(|error| broken(error.into()))?;
    let (step, number) = match &arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["map", number] => (Step::Map, number.parse().map_err(|_| garbled())?),
        ["reduce", number] => (Step::Reduce, number.parse().map_err(|_| garbled())?),
        _ => return Err(garbled()),
    };
    let (input, output) = (BufReader::new(pipe(io::stdin().as_fd())?), BufWriter::new(pipe(io::stdout().as_fd())?));
    let (mut task, mut bytes) = (Task { step, number, input, output, findings: Findings::default() }, Vec::new());
    read_frame(&mut task.input, &mut bytes).map_err(broken)?;
    let (brief, log): (Brief<'_>, Arc<Mutex<Vec<_>>>) = (decode(&bytes)?, Arc::default());
    let kept = Arc::clone(&log);
    // Warnings come with the report.
    let monitor = Arc::new(Monitor::new(brief.limits.clone(), move |message| {
        if let Message::Log { plugin, line } = message {
            kept.lock().push((plugin.into(), line.into()));
        }
    }));
    task.findings.error = match task.work(&brief, &monitor) {
        Err(error) if error.is_the_machines() => return Err(error),
        outcome => outcome.err(),
    };
    let (Task { findings, mut output, .. }, log) = (task, std::mem::take(&mut *log.lock()));
    let result = encode(&TaskResult { step, number, findings, report: monitor.report(), log })?;
    write_frame(&mut output, RESULT, &result).and_then(|()| output.flush()).map_err(broken)
}

/// The whole of a task's process, given the `arguments` that followed
/// [`TASK_COMMAND`](super::TASK_COMMAND). Returns its exit status.
pub fn serve_task(arguments: impl IntoIterator<Item = String>) -> u8 {
    serve(arguments.into_iter().collect()).inspect_err(|error| eprintln!("{error}")).map_or(1, |()| 0)
}
