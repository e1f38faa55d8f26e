//! Giving up all that a task does not need. It binds the calling thread and those that it starts later,
//! so it comes before any other thread.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use landlock::{
    ABI, Access, AccessFs, AccessNet, BitFlags, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetStatus, Scope,
};
use rustix::process::{self, Resource, Rlimit, Signal};

use super::channel::{Bounds, Component, Source, Task, Value};
use super::syscalls;

/// The newest rights that are denied. An older kernel denies those that it knows.
const LANDLOCK: ABI = ABI::V10;
/// Below the server, so that it answers however busy the workers are.
const NICENESS: i32 = 5;
const MAX_OPEN_FILES: u64 = 4096;

/// What the kernel took.
#[derive(Clone, Copy)]
pub struct InForce {
    pub landlock: bool,
    pub seccomp: bool,
}

/// The files of a task.
#[derive(Default)]
struct Files<'a> {
    read: BTreeSet<&'a Path>,
    write: Option<&'a Path>,
    /// A directory for spills.
    scratch: Option<&'a Path>,
}

impl<'a> Files<'a> {
    fn of(task: &'a Task) -> Self {
        let mut files = Self::default();
        match task {
            Task::Compile(component) => {
                files.add_source(component);
                files.write = Some(&component.code);
            }
            Task::Describe(component) => files.add_plugin(component),
            Task::Run(run) => {
                for step in &run.steps {
                    [&step.plugin]
                        .into_iter()
                        .chain(&step.combiner)
                        .chain(&step.reducer)
                        .for_each(|one| files.add_plugin(one));
                    files.read.extend(step.arguments.iter().filter_map(|(_, value)| match value {
                        Value::File(path) => Some(path.as_path()),
                        Value::Text(_) => None,
                    }));
                }
                files.read.extend(run.inputs.iter().map(|input| input.path.as_path()));
                // The report's peak memory comes from there.
                files.read.insert("/proc/self/status".as_ref());
                (files.write, files.scratch) = (Some(run.output.as_path()), run.settings.temp_dir.as_deref());
            }
            Task::Probe { code, .. } => _ = files.read.insert(code),
        }
        files
    }

    fn add_source(&mut self, component: &'a Component) {
        if let Source::Uploaded(path) = &component.source {
            self.read.insert(path);
        }
    }

    fn add_plugin(&mut self, component: &'a Component) {
        self.add_source(component);
        self.read.insert(&component.code);
    }

    /// Says whether the kernel has Landlock.
    fn allow_no_others(&self) -> Result<bool, Box<dyn std::error::Error + Send + Sync>> {
        let spilling = AccessFs::ReadFile | AccessFs::WriteFile | AccessFs::MakeReg | AccessFs::RemoveFile;
        let read = self.read.iter().map(|&path| (path, BitFlags::from(AccessFs::ReadFile)));
        let write = self.write.map(|path| (path, AccessFs::WriteFile.into()));
        let mut rules = Ruleset::default()
            .handle_access(AccessFs::from_all(LANDLOCK))?
            .handle_access(AccessNet::from_all(LANDLOCK))?
            .scope(Scope::from_all(LANDLOCK))?
            .create()?;
        for (path, rights) in read.chain(write).chain(self.scratch.map(|path| (path, spilling))) {
            rules = rules.add_rule(PathBeneath::new(PathFd::new(path)?, rights))?;
        }
        Ok(rules.restrict_self()?.ruleset != RulesetStatus::NotEnforced)
    }
}

fn limit_resources(bounds: Bounds) -> io::Result<()> {
    for (resource, limit) in [
        (Resource::Cpu, bounds.cpu_seconds),
        (Resource::Data, bounds.data_bytes),
        (Resource::Fsize, bounds.file_bytes),
        (Resource::Nofile, MAX_OPEN_FILES),
        (Resource::Core, 0),
    ] {
        let limit = Some(limit.min(process::getrlimit(resource).maximum.unwrap_or(i64::MAX as u64)));
        process::setrlimit(resource, Rlimit { current: limit, maximum: limit })?;
    }
    process::nice(NICENESS)?;
    // When the machine runs out of memory, a worker goes before the server does.
    _ = std::fs::write("/proc/self/oom_score_adj", "1000");
    Ok(())
}

pub fn confine(server: u32, bounds: Bounds, task: &Task) -> io::Result<InForce> {
    process::set_parent_process_death_signal(Some(Signal::KILL))?;
    if std::os::unix::process::parent_id() != server {
        return Err(io::Error::other("the server has gone"));
    }
    #[allow(unsafe_code)]
    // SAFETY: nothing in this process has opened a file yet. These are what the server's own parent left open,
    // which Landlock would not cover. A kernel without this call has no Landlock either.
    unsafe {
        libc::syscall(libc::SYS_close_range, 3, libc::c_uint::MAX, 0)
    };
    limit_resources(bounds)?;
    let landlock = Files::of(task).allow_no_others().map_err(io::Error::other)?;
    Ok(InForce { landlock, seccomp: syscalls::allow_no_others()? })
}
