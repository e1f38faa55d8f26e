//! What a caller may choose about a run.

use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use encoding_rs::Encoding;
use serde::{Deserialize, Serialize};

use crate::{Error, Result, Size};

/// The most parts that an output may have.
pub(crate) const MAX_REDUCERS: u32 = 1 << 16;
const MAX_THREADS: usize = 1024;
const MIN_MEMORY: u64 = 16 << 10;
/// Offsets within a block and within a sort buffer have 32 bits.
const MAX_RECORD: u64 = 1 << 30;

/// The bytes of the machine's memory, or the container's limit if that is less.
pub fn machine_memory() -> u64 {
    static BYTES: LazyLock<u64> = LazyLock::new(|| {
        let Ok(mut system) = sysinfo::System::new() else { return 2 << 30 };
        system.refresh_memory();
        let container = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory);
        system.total_memory().min(container).max(64 << 20)
    });
    *BYTES
}

/// How a job runs. No setting here but `reducers` changes its result.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settings {
    /// How many threads work. By default, one for each core.
    pub threads: Option<usize>,
    /// The bytes of input in one map task. By default it depends on the input's size alone.
    pub split_size: Option<u64>,
    /// The host's budget for records, past which it spills. By default, half of the machine's
    /// memory or of the container's limit.
    pub memory: Option<u64>,
    /// Where spills go. By default, the system's directory for temporary files.
    pub temp_dir: Option<PathBuf>,
    /// How many parts the output has.
    pub reducers: u32,
    /// Whether combiners run.
    pub combine: bool,
    /// How many bad records are skipped before the job fails.
    pub skip_bad: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { threads: None, split_size: None, memory: None, temp_dir: None, reducers: 1, combine: true, skip_bad: 0 }
    }
}

impl Settings {
    pub(crate) fn check(&self) -> Result<()> {
        let complaint = if !(1..=MAX_REDUCERS).contains(&self.reducers) {
            format!("--reducers must be from 1 to {MAX_REDUCERS}")
        } else if self.threads.is_some_and(|threads| !(1..=MAX_THREADS).contains(&threads)) {
            format!("--threads must be from 1 to {MAX_THREADS}")
        } else if self.split_size == Some(0) {
            "--split-size must be at least 1 byte".into()
        } else if self.memory.is_some_and(|memory| memory < MIN_MEMORY) {
            format!("--memory must be at least {}; write a unit, as in 64M", Size(MIN_MEMORY))
        } else if let Some(dir) = self.temp_dir.as_ref().filter(|dir| !dir.is_dir()) {
            format!("--temp-dir {} is not a directory", dir.display())
        } else {
            return Ok(());
        };
        Err(Error::usage(complaint))
    }

    pub(crate) fn memory_bytes(&self) -> usize {
        self.memory.unwrap_or_else(|| machine_memory() / 2).try_into().unwrap_or(usize::MAX)
    }

    /// Each thread needs a share of memory to work in, so a small budget means fewer threads.
    pub(crate) fn thread_count(&self, memory_bytes: usize) -> usize {
        let wanted = self.threads.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
        wanted.min((memory_bytes / (4 << 20)).max(4))
    }
}

/// How input is read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reading {
    /// The inputs' encoding. By default UTF-8. A byte order mark overrides it.
    pub encoding: Option<&'static Encoding>,
    /// The separator of CSV input. By default, the header's.
    pub delimiter: Option<u8>,
    /// The line, counted from 1, that is each input's header. By default that of CSV is searched
    /// for, and plain lines have none.
    pub header_line: Option<u64>,
    /// The bytes in the longest record.
    pub max_record: u64,
}

impl Default for Reading {
    fn default() -> Self {
        Self { encoding: None, delimiter: None, header_line: None, max_record: 64 << 20 }
    }
}

impl Reading {
    /// The encoding with this label, in which `-` and `_` may be mixed up or added.
    pub fn encoding_named(label: &str) -> Result<&'static Encoding> {
        let spellings = [label.into(), label.replace('_', "-"), label.replace(['_', '-'], "")];
        // On the web these stand for Windows-1252, which would garble any other text without a word.
        let is_ascii =
            |label: &String| ["ascii", "us-ascii", "ansi_x3.4-1968"].contains(&&*label.trim().to_lowercase());
        if spellings.iter().any(is_ascii) {
            return Ok(encoding_rs::UTF_8);
        }
        let known = spellings.iter().find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()));
        known.ok_or_else(|| Error::usage("expected a label such as utf-8, utf-16, gbk, big5, shift_jis or latin1"))
    }

    pub(crate) fn check(&self) -> Result<()> {
        let complaint = if !(1..=MAX_RECORD).contains(&self.max_record) {
            format!("--max-record must be from 1 byte to {}", Size(MAX_RECORD))
        } else if self.delimiter.is_some_and(|byte| !byte.is_ascii() || b"\0\"\r\n".contains(&byte)) {
            "--delimiter must be one ASCII character other than a quote or a line end".into()
        } else if self.header_line == Some(0) {
            "--header-line counts from 1".into()
        } else {
            return Ok(());
        };
        Err(Error::usage(complaint))
    }
}

/// What plugins may use; `docs/security.md` gives the reasons.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Limits {
    /// The wall-clock time of a whole run.
    pub timeout: Option<Duration>,
    /// The CPU time that a guest, and the host at its call, may spend without it consuming input.
    pub stall: Duration,
    /// The WebAssembly operations of a whole run. Counting them slows guests down.
    pub fuel: Option<u64>,
    /// The bytes in all the memories and tables of one instance.
    pub guest_memory: u64,
    /// The same for all the instances of a run together. By default, half of the machine's memory
    /// or of the container's limit, but at least `guest_memory`.
    pub total_guest_memory: Option<u64>,
    /// The bytes of an instance's call stack.
    pub guest_stack: u64,
    /// The handles that an instance holds at once.
    pub guest_handles: u32,
    /// The bytes that a guest hands over in one call.
    pub call: u64,
    /// The bytes of a run's output. It also bounds what a guest emits without consuming input.
    pub output: Option<u64>,
    /// The bytes that all guests of a run log. The rest is dropped.
    pub log: u64,
    /// The bytes that spills and output leave free on a disk, or 1% of the disk if that is less.
    pub keep_free: u64,
    /// The time that compiling a plugin in a helper process may take.
    pub compile_time: Duration,
    /// The bytes of memory that it may take.
    pub compile_memory: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            timeout: None,
            stall: Duration::from_secs(60),
            fuel: None,
            guest_memory: 2 << 30,
            total_guest_memory: None,
            guest_stack: 1 << 20,
            guest_handles: 4096,
            call: 256 << 20,
            output: None,
            log: 1 << 20,
            keep_free: 128 << 20,
            compile_time: Duration::from_secs(120),
            compile_memory: 4 << 30,
        }
    }
}

impl Limits {
    /// Refuses limits that an engine made for `runtime`'s cannot enforce.
    pub(crate) fn check_runtime(&self, runtime: &Self) -> Result<()> {
        if self.fuel.is_some() != runtime.fuel.is_some() || self.guest_stack != runtime.guest_stack {
            return Err(Error::usage("the plugin's runtime was made for other limits on fuel or on the stack"));
        }
        Ok(())
    }

    /// The limit on all guests' memory, if `bytes` is more than that. Few runs need to ask the machine.
    pub(crate) fn total_guest_memory_passed_by(&self, bytes: u64) -> Option<u64> {
        let default = || (bytes > self.guest_memory).then(|| self.guest_memory.max(machine_memory() / 2));
        self.total_guest_memory.or_else(default).filter(|&limit| bytes > limit)
    }

    /// The stack of a thread that runs guests. A combiner runs on top of a mapper.
    pub(crate) fn thread_stack_bytes(&self) -> usize {
        2 * self.guest_stack as usize + (4 << 20)
    }
}
