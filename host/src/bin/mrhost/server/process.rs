//! A worker as the server sees it: a child that is heard, measured from outside, and always reaped.

use std::fs;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::Pid;

use crate::worker::channel::{self, Event, Order};

pub struct Process {
    child: Child,
    /// What it has written that is not yet a whole event.
    unread: Vec<u8>,
    reaped: bool,
}

/// What a worker uses now.
#[derive(Default)]
pub struct Load {
    pub cpu_seconds: f64,
    /// Resident, without files that are mapped.
    pub memory_bytes: u64,
    pub scratch_bytes: u64,
}

pub struct Exit {
    pub status: ExitStatus,
    pub cpu_seconds: f64,
    /// The start of its standard error.
    pub complaint: String,
}

impl Process {
    /// The kernel kills the worker when the calling thread ends.
    pub fn start(order: &Order) -> io::Result<Self> {
        // This name still works after the binary has been replaced.
        let mut command = Command::new("/proc/self/exe");
        // In a group of its own, it gets no Ctrl-C, and the priority of all its threads can be changed at once.
        command.arg0("mrhost").arg(crate::worker::COMMAND).env_clear().process_group(0);
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let process = Self { child, unread: Vec::new(), reaped: false };
        // A worker that has died takes no order, and its exit says why.
        _ = channel::send(process.child.stdin.as_ref().expect("it is piped"), order);
        Ok(process)
    }

    /// Passes on the events that come next, waiting up to `patience` for them. Says whether there may be more.
    pub fn listen(&mut self, patience: Duration, mut hear: impl FnMut(Event)) -> io::Result<bool> {
        let (stdout, mut bytes) = (self.child.stdout.as_mut().expect("it is piped"), [0; 64 << 10]);
        let patience = Timespec { tv_sec: 0, tv_nsec: patience.subsec_nanos().into() };
        if poll(&mut [PollFd::new(stdout, PollFlags::IN)], Some(&patience)).unwrap_or(0) == 0 {
            return Ok(true);
        }
        let len = stdout.read(&mut bytes)?;
        self.unread.extend_from_slice(&bytes[..len]);
        let mut rest = &self.unread[..];
        while let Some(event) = channel::take_event(&mut rest)? {
            hear(event);
        }
        self.unread.drain(..self.unread.len() - rest.len());
        Ok(len > 0)
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Asks it to stop.
    pub fn cancel(&mut self) {
        self.child.stdin = None;
    }

    /// Leaves it only the CPU time that nothing else wants.
    pub fn demote(&self) {
        _ = rustix::process::setpriority_pgrp(Some(Pid::from_child(&self.child)), 19);
    }

    /// None once it has died.
    pub fn load(&self) -> Option<Load> {
        let dir = format!("/proc/{}", self.child.id());
        let numbers = |text: &str| text.split_whitespace().map(|word| word.parse().unwrap_or(0)).collect::<Vec<u64>>();
        // The fields are counted from the end of the process's name; see proc_pid_stat(5).
        let stat = numbers(fs::read_to_string(format!("{dir}/stat")).ok()?.rsplit_once(')')?.1);
        let pages = numbers(&fs::read_to_string(format!("{dir}/statm")).ok()?);
        let files = fs::read_dir(format!("{dir}/fd")).ok()?.flatten().filter_map(|fd| fs::metadata(fd.path()).ok());
        // A merged spill leaves holes.
        let spills =
            files.filter(|file| file.is_file() && file.nlink() == 0).map(|file| file.len().min(512 * file.blocks()));
        Some(Load {
            cpu_seconds: (stat.get(11)? + stat.get(12)?) as f64 / rustix::param::clock_ticks_per_second() as f64,
            memory_bytes: pages.get(1)?.saturating_sub(*pages.get(2)?) * rustix::param::page_size() as u64,
            scratch_bytes: spills.sum(),
        })
    }

    /// Kills it unless it has died, and waits until it is gone.
    pub fn end(&mut self) -> Exit {
        _ = self.child.kill();
        self.reaped = true;
        let mut status = 0;
        #[allow(unsafe_code)]
        // SAFETY: zeros are a valid `rusage`, and `wait4` only fills in that and `status`. `Child` would wait
        // too, but does not tell the time that was used.
        let used = unsafe {
            let mut used: libc::rusage = std::mem::zeroed();
            while libc::wait4(self.child.id() as libc::pid_t, &mut status, 0, &mut used) < 0
                && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted
            {}
            used
        };
        let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
        let mut complaint = Vec::new();
        _ = self.child.stderr.take().map(|stderr| stderr.take(2048).read_to_end(&mut complaint));
        Exit {
            status: ExitStatus::from_raw(status),
            cpu_seconds: seconds(used.ru_utime) + seconds(used.ru_stime),
            complaint: mrhost::printable(complaint.trim_ascii(), 500),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if !self.reaped {
            self.end();
        }
    }
}
