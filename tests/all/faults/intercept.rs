//! Holds a command at each of its file operations, through seccomp's notifications, so that a test
//! can fail the operation or change the world first. The binary knows nothing of it.

#![allow(unsafe_code)]

use std::fs::{self, File};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{io, mem};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, getpgid, kill_process, waitid};

use crate::support::Outcome;

/// How a system call names its file.
#[derive(Clone, Copy)]
enum Names {
    Descriptor,
    Path,
    /// A directory's descriptor, then a path.
    Both,
}

/// The calls that are held, under one name for all that do the same.
const CALLS: &[(&str, Names, &[libc::c_long])] = &[
    ("open", Names::Both, &[libc::SYS_openat, libc::SYS_openat2]),
    ("stat", Names::Both, &[libc::SYS_statx, libc::SYS_newfstatat]),
    ("stat", Names::Descriptor, &[libc::SYS_fstat]),
    ("access", Names::Both, &[libc::SYS_faccessat, libc::SYS_faccessat2]),
    ("readlink", Names::Both, &[libc::SYS_readlinkat]),
    ("mkdir", Names::Both, &[libc::SYS_mkdirat]),
    ("remove", Names::Both, &[libc::SYS_unlinkat]),
    ("rename", Names::Both, &[libc::SYS_renameat2]),
    ("list", Names::Descriptor, &[libc::SYS_getdents64]),
    ("read", Names::Descriptor, &[libc::SYS_read, libc::SYS_readv, libc::SYS_pread64, libc::SYS_preadv]),
    ("write", Names::Descriptor, &[libc::SYS_write, libc::SYS_writev, libc::SYS_pwrite64, libc::SYS_pwritev]),
    ("resize", Names::Descriptor, &[libc::SYS_ftruncate, libc::SYS_fallocate]),
    ("seek", Names::Descriptor, &[libc::SYS_lseek]),
    ("sync", Names::Descriptor, &[libc::SYS_fsync, libc::SYS_fdatasync]),
    ("statfs", Names::Descriptor, &[libc::SYS_fstatfs]),
    ("lock", Names::Descriptor, &[libc::SYS_flock]),
    ("control", Names::Descriptor, &[libc::SYS_fcntl, libc::SYS_fchmod, libc::SYS_fchown]),
    ("close", Names::Descriptor, &[libc::SYS_close]),
];

#[cfg(target_arch = "x86_64")]
const OLDER_CALLS: &[(&str, Names, &[libc::c_long])] = &[
    ("open", Names::Path, &[libc::SYS_open]),
    ("stat", Names::Path, &[libc::SYS_stat, libc::SYS_lstat]),
    ("access", Names::Path, &[libc::SYS_access]),
    ("readlink", Names::Path, &[libc::SYS_readlink]),
    ("mkdir", Names::Path, &[libc::SYS_mkdir]),
    ("remove", Names::Path, &[libc::SYS_unlink, libc::SYS_rmdir]),
    ("rename", Names::Path, &[libc::SYS_rename]),
    ("rename", Names::Both, &[libc::SYS_renameat]),
];
#[cfg(not(target_arch = "x86_64"))]
const OLDER_CALLS: &[(&str, Names, &[libc::c_long])] = &[];

#[derive(Clone, Debug)]
pub struct Operation {
    /// How many came before it.
    pub number: usize,
    pub name: &'static str,
    /// Its file, from the watched directory.
    pub path: String,
    pub arguments: [u64; 6],
    pub process: Pid,
}

pub enum Verdict {
    Allow,
    /// With this error number.
    Fail(i32),
    /// For `statfs`: the disk has a million blocks of 4K, and this many are free.
    FreeBlocks(u64),
    /// Before the operation is done.
    Kill,
    /// The operation goes ahead, and the kill comes this much later.
    KillAfter(Duration),
}

/// Holds the calls of this thread and of what it starts, and no others.
fn hold_calls() -> OwnedFd {
    let step = |code: u32, k: u32, jf| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let mut steps = vec![step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0)];
    for &call in CALLS.iter().chain(OLDER_CALLS).flat_map(|(.., calls)| *calls) {
        steps.push(step(libc::BPF_JMP | libc::BPF_JEQ, call as u32, 1));
        steps.push(step(libc::BPF_RET, libc::SECCOMP_RET_USER_NOTIF, 0));
    }
    steps.push(step(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0));
    let program = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    // SAFETY: `program` outlives the call, which returns a new descriptor unless it fails.
    unsafe {
        libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1_usize, 0_usize, 0_usize, 0_usize);
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
        let listener = libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program);
        assert!(listener >= 0, "these tests need seccomp's notifications: {}", io::Error::last_os_error());
        OwnedFd::from_raw_fd(listener as i32)
    }
}

fn memory(call: &libc::seccomp_notif) -> io::Result<File> {
    File::options().read(true).write(true).open(format!("/proc/{}/mem", call.pid))
}

/// The operation that a call is, if its file is under `root` and its process is still there.
fn describe(call: &libc::seccomp_notif, root: &Path, number: usize) -> Option<Operation> {
    let &(name, names, _) = CALLS.iter().chain(OLDER_CALLS).find(|(.., calls)| calls.contains(&call.data.nr.into()))?;
    let opened = |descriptor| match descriptor {
        libc::AT_FDCWD => fs::read_link(format!("/proc/{}/cwd", call.pid)).ok(),
        _ => fs::read_link(format!("/proc/{}/fd/{descriptor}", call.pid)).ok(),
    };
    let text = |address| {
        let mut bytes = [0; 4096];
        memory(call).ok()?.read_at(&mut bytes, address).ok()?;
        Some(PathBuf::from(std::ffi::CStr::from_bytes_until_nul(&bytes).ok()?.to_str().ok()?))
    };
    let arguments = call.data.args;
    let path = match names {
        Names::Descriptor => opened(arguments[0] as i32)?,
        Names::Path => opened(libc::AT_FDCWD)?.join(text(arguments[0])?),
        Names::Both => opened(arguments[0] as i32)?.join(text(arguments[1])?),
    };
    let path = path.strip_prefix(root).ok()?.to_str()?.into();
    Some(Operation { number, name, path, arguments, process: getpgid(Pid::from_raw(call.pid as i32)).ok()? })
}

fn next_call(listener: &OwnedFd) -> Option<libc::seccomp_notif> {
    let mut ready = [PollFd::new(listener, PollFlags::IN)];
    poll(&mut ready, Some(&Timespec { tv_sec: 0, tv_nsec: 1_000_000 })).ok()?;
    ready[0].revents().contains(PollFlags::IN).then_some(())?;
    // SAFETY: the struct is plain numbers, and is the one that this request fills in.
    unsafe {
        let mut call: libc::seccomp_notif = mem::zeroed();
        (libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call) == 0).then_some(call)
    }
}

fn answer(listener: &OwnedFd, call: &libc::seccomp_notif, verdict: &Verdict) {
    let mut answer = libc::seccomp_notif_resp { id: call.id, val: 0, error: 0, flags: 0 };
    match *verdict {
        Verdict::Kill => return,
        Verdict::Allow | Verdict::KillAfter(_) => answer.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
        Verdict::Fail(error) => answer.error = -error,
        Verdict::FreeBlocks(free) => {
            // The words of `struct statfs` on a 64-bit machine.
            let disk = [0, 4096, 1_000_000, free, free, 0, 0, 0, 255, 4096, 0].map(u64::to_ne_bytes);
            memory(call).unwrap().write_all_at(disk.as_flattened(), call.data.args[1]).unwrap();
        }
    }
    // SAFETY: the struct is the one that this request reads. It fails if the caller has been killed.
    unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &mut answer) };
}

/// Runs a command that prints little, with `decide` ruling on each of its operations under `root`.
pub fn intercept(mut command: Command, root: &Path, mut decide: impl FnMut(&Operation) -> Verdict) -> Outcome {
    let (root, (sender, receiver)) = (root.canonicalize().unwrap(), std::sync::mpsc::channel());
    let parent = std::thread::spawn(move || {
        sender.send(hold_calls()).unwrap();
        let child = command.process_group(0).spawn().unwrap();
        // Its id stays its own until it is reaped, so `decide` can signal it at any time.
        waitid(WaitId::Pid(Pid::from_child(&child)), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT).unwrap();
        child
    });
    let (listener, mut count) = (receiver.recv().unwrap(), 0);
    while !parent.is_finished() {
        let Some(call) = next_call(&listener) else { continue };
        let Some(operation) = describe(&call, &root, count) else {
            answer(&listener, &call, &Verdict::Allow);
            continue;
        };
        count += 1;
        let verdict = decide(&operation);
        answer(&listener, &call, &verdict);
        match verdict {
            Verdict::Kill => {}
            Verdict::KillAfter(delay) => std::thread::sleep(delay),
            _ => continue,
        }
        kill_process(operation.process, Signal::KILL).unwrap();
    }
    parent.join().unwrap().wait_with_output().unwrap().into()
}
