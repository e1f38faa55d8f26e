//! The flags of `mrhost run`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueHint};
use mrhost::{Compression, Encoding, Form, Format, Limits, Phase, Reading, Settings, Size};

use crate::executor::ExecutorFlags;

const EXAMPLES: &str = "\
Examples:
  mrhost run sum numbers.txt
  mrhost run stats sales.csv -p key=region -p value=price --format csv
  mrhost run grep 'logs/*.gz' -p pattern='ERROR \\w+' --then top -p n=5
  mrhost run sort big.txt --memory 512M --reducers 4 -o sorted

Exit status: 0 done, 1 the job failed, 2 the command was wrong, 3 a limit was hit.";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct RunFlags {
    /// A component file, or a bundled job's name (see `mrhost jobs`)
    #[arg(value_hint = ValueHint::FilePath)]
    pub job: OsString,
    /// Files, directories, globs, or - [default: standard input]
    #[arg(value_name = "INPUT", value_hint = ValueHint::AnyPath)]
    pub inputs: Vec<OsString>,
    /// A parameter of the job named last before it (see `mrhost inspect JOB`)
    #[arg(short, long, value_name = "NAME=VALUE")]
    pub param: Vec<OsString>,
    /// Feed the result to another job; repeatable
    #[arg(long, value_name = "JOB")]
    pub then: Vec<OsString>,
    /// Take the combiner from another component
    #[arg(long, value_name = "FILE")]
    pub combiner: Vec<OsString>,
    /// Take the reducer from another component
    #[arg(long, value_name = "FILE")]
    pub reducer: Vec<OsString>,
    /// Write the status, counters, times and use of each limit as JSON, even if the job fails
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
    /// Show no progress and no summary
    #[arg(short, long)]
    pub quiet: bool,
    #[command(flatten)]
    pub input: InputFlags,
    #[command(flatten)]
    pub output: OutputFlags,
    #[command(flatten)]
    pub executor: ExecutorFlags,
    #[command(flatten)]
    engine: EngineFlags,
    #[command(flatten)]
    pub debug: DebugFlags,
    #[command(flatten)]
    pub limits: LimitFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Debugging")]
pub struct DebugFlags {
    /// Print the last job's pairs after this phase, in place of its rows
    #[arg(long, value_enum, value_name = "PHASE", ignore_case = true)]
    pub stop_after: Option<Phase>,
    /// Write samples of the plugins' call stacks, for a flame graph
    #[arg(long, value_name = "FILE")]
    pub profile: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub struct InputFlags {
    /// The inputs' encoding, such as gbk or latin1 [default: UTF-8, or what a byte order mark says]
    #[arg(long, value_name = "LABEL", value_parser = Reading::encoding_named)]
    encoding: Option<&'static Encoding>,
    /// What separates the fields of CSV input [default: the header's comma, semicolon or tab]
    #[arg(long, value_name = "C", value_parser = delimiter)]
    delimiter: Option<u8>,
    /// The line that is each file's header [default: in CSV, the first with the job's columns; else none]
    #[arg(long, value_name = "N")]
    header_line: Option<u64>,
    /// The longest record
    #[arg(long, value_name = "SIZE", default_value_t = Size(Reading::default().max_record))]
    max_record: Size,
    /// Skip up to N bad records, or `all`
    #[arg(long, value_name = "N", default_value = "0", value_parser = count_or_all)]
    pub skip_bad: u64,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct OutputFlags {
    /// Write parts and _SUCCESS to a new directory [default: print the rows]
    #[arg(short, long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub output: Option<PathBuf>,
    /// Replace DIR once the job has succeeded, if it holds only an earlier job's output
    #[arg(long, requires = "output")]
    pub overwrite: bool,
    /// How many parts to write, each key in the part where Hadoop puts it
    #[arg(long, value_name = "N", default_value_t = 1)]
    reducers: u32,
    /// How rows are written
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    /// What separates fields [default: a tab, or a comma in csv]
    #[arg(long, value_name = "S", allow_hyphen_values = true)]
    separator: Option<String>,
    /// Put the columns' names first
    #[arg(long)]
    header: bool,
    /// Compress the output
    #[arg(long, value_enum, value_name = "CODEC", ignore_case = true)]
    compress: Option<Compression>,
}

#[derive(Args)]
#[command(next_help_heading = "Engine")]
struct EngineFlags {
    /// [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// The most input in one map task [default: depends on the input's size alone]
    #[arg(long, value_name = "SIZE")]
    split_size: Option<Size>,
    /// The budget for records, past which they spill [default: half of the machine's or the container's]
    #[arg(long, value_name = "SIZE")]
    memory: Option<Size>,
    /// Where records spill [default: TMPDIR]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    temp_dir: Option<PathBuf>,
    /// Skip the combiner
    #[arg(long)]
    no_combiner: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Sandbox limits")]
pub struct LimitFlags {
    /// The time of the whole run, such as 90s or 2h [default: none, but a job must consume input every minute]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    timeout: Option<Duration>,
    /// The WebAssembly operations of the whole run [default: none]
    #[arg(long, value_name = "N")]
    fuel: Option<u64>,
    /// The memory of one instance of a plugin
    #[arg(long, value_name = "SIZE", default_value_t = Size(Limits::default().guest_memory))]
    guest_memory: Size,
    /// The output of each job, before compression [default: none, but 4G without consuming input]
    #[arg(long, value_name = "SIZE")]
    max_output: Option<Size>,
    /// The memory of all instances together [default: half of the machine's, but at least --guest-memory]
    #[arg(long, value_name = "SIZE", hide_short_help = true)]
    total_guest_memory: Option<Size>,
    /// The call stack of a plugin
    #[arg(long, value_name = "SIZE", hide_short_help = true, default_value_t = Size(Limits::default().guest_stack))]
    guest_stack: Size,
    /// The handles that a plugin holds at once
    #[arg(long, value_name = "N", hide_short_help = true, default_value_t = Limits::default().guest_handles)]
    guest_handles: u32,
    /// What a plugin hands over in one call
    #[arg(long, value_name = "SIZE", hide_short_help = true, default_value_t = Size(Limits::default().call))]
    max_call: Size,
    /// What plugins log; the rest is dropped
    #[arg(long, value_name = "SIZE", hide_short_help = true, default_value_t = Size(Limits::default().log))]
    max_log: Size,
    /// What spills and output leave free on a disk, or 1% of it if that is less
    #[arg(long, value_name = "SIZE", hide_short_help = true, default_value_t = Size(Limits::default().keep_free))]
    keep_free: Size,
    /// The time to compile a plugin [default: 2m]
    #[arg(long, value_name = "DURATION", hide_short_help = true, value_parser = duration)]
    compile_timeout: Option<Duration>,
    /// The memory to compile a plugin
    #[arg(long, value_name = "SIZE", hide_short_help = true, default_value_t = Size(Limits::default().compile_memory))]
    compile_memory: Size,
}

/// A tab is hard to type.
fn with_tab(text: &str) -> &str {
    if matches!(text, "\\t" | "tab") { "\t" } else { text }
}

fn delimiter(text: &str) -> Result<u8, &'static str> {
    if let [byte] = with_tab(text).as_bytes() { Ok(*byte) } else { Err("expected one ASCII character, or `tab`") }
}

fn count_or_all(text: &str) -> Result<u64, &'static str> {
    if text.eq_ignore_ascii_case("all") {
        Ok(u64::MAX)
    } else {
        text.parse().map_err(|_| "expected a number, or `all`")
    }
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.or_else(|| humantime::parse_duration(text).ok()).ok_or("expected a time such as 500ms, 90s or 2h")
}

impl InputFlags {
    pub fn reading(&self) -> Reading {
        let Self { encoding, delimiter, header_line, max_record, .. } = *self;
        Reading { encoding, delimiter, header_line, max_record: max_record.0 }
    }
}

impl RunFlags {
    pub fn settings(&self) -> Settings {
        let engine = &self.engine;
        Settings {
            threads: engine.threads,
            split_size: engine.split_size.map(|size| size.0),
            memory: engine.memory.map(|size| size.0),
            temp_dir: engine.temp_dir.clone(),
            reducers: self.output.reducers,
            combine: !engine.no_combiner,
            skip_bad: self.input.skip_bad,
        }
    }

    pub fn form(&self) -> Form {
        let OutputFlags { format, header, compress, ref separator, .. } = self.output;
        Form { format, separator: separator.as_deref().map(with_tab).map(Into::into), header, compression: compress }
    }
}

impl LimitFlags {
    pub fn resolve(&self) -> Limits {
        let defaults = Limits::default();
        Limits {
            timeout: self.timeout,
            stall: self.timeout.unwrap_or(defaults.stall),
            fuel: self.fuel,
            guest_memory: self.guest_memory.0,
            total_guest_memory: self.total_guest_memory.map(|size| size.0),
            guest_stack: self.guest_stack.0,
            guest_handles: self.guest_handles,
            call: self.max_call.0,
            output: self.max_output.map(|size| size.0),
            log: self.max_log.0,
            keep_free: self.keep_free.0,
            compile_time: self.compile_timeout.unwrap_or(defaults.compile_time),
            compile_memory: self.compile_memory.0,
        }
    }
}
