//! The system calls that a worker may make. Landlock leaves a process its sockets of other families, the
//! modes and times of files, and most of the kernel to attack.

use std::collections::BTreeMap;
use std::io;

use libc::*;
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

#[rustfmt::skip]
const ALLOWED: &[c_long] = &[
    // Files, as far as Landlock lets them be opened.
    SYS_openat, SYS_close, SYS_read, SYS_readv, SYS_pread64, SYS_write, SYS_writev, SYS_pwrite64, SYS_lseek,
    SYS_fstat, SYS_newfstatat, SYS_statx, SYS_fstatfs, SYS_unlinkat, SYS_getcwd, SYS_memfd_create,
    // Memory.
    SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise, SYS_membarrier,
    // Threads, and the signals by which guests trap.
    SYS_futex, SYS_sched_yield, SYS_sched_getaffinity, SYS_set_robust_list, SYS_rseq, SYS_getpid, SYS_gettid,
    SYS_sigaltstack, SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_restart_syscall, SYS_exit,
    SYS_exit_group, SYS_getppid,
    // Waiting, which WASI's streams do through tokio.
    SYS_clock_gettime, SYS_clock_nanosleep, SYS_nanosleep, SYS_ppoll, SYS_epoll_create1, SYS_epoll_ctl,
    SYS_epoll_pwait, SYS_eventfd2, SYS_getrandom,
];

/// Those that newer architectures have replaced or renamed.
#[cfg(target_arch = "x86_64")]
const ALLOWED_HERE: &[c_long] = &[SYS_open, SYS_unlink, SYS_poll, SYS_epoll_wait, SYS_fadvise64];
#[cfg(not(target_arch = "x86_64"))]
const ALLOWED_HERE: &[c_long] = &[];

fn filter() -> Result<BpfProgram, BackendError> {
    let when = |argument, test, value: c_int| {
        SeccompRule::new(vec![SeccompCondition::new(argument, SeccompCmpArgLen::Dword, test, value as u64)?])
    };
    let is = |argument, value| when(argument, SeccompCmpOp::Eq, value);
    let masked = |argument, mask: c_int, value| when(argument, SeccompCmpOp::MaskedEq(mask as u64), value);
    let commands = [F_GETFD, F_SETFD, F_GETFL, F_DUPFD_CLOEXEC, F_ADD_SEALS, F_GET_SEALS];
    let mut rules: BTreeMap<_, _> = ALLOWED.iter().chain(ALLOWED_HERE).map(|&call| (call, Vec::new())).collect();
    rules.extend([
        // Threads but no processes. The flags of `clone3` cannot be seen, and libc does without it.
        (SYS_clone, vec![masked(0, CLONE_THREAD, CLONE_THREAD)?]),
        // `abort` signals its own process.
        (SYS_tgkill, vec![is(0, std::process::id() as c_int)?]),
        (SYS_prctl, vec![is(0, PR_SET_NAME)?]),
        (SYS_fcntl, commands.into_iter().map(|command| is(1, command)).collect::<Result<_, _>>()?),
        // A merged spill gives its room back. Any other mode could take room past the limit on a file's size.
        (SYS_fallocate, vec![is(1, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE)?]),
        // tokio wakes itself through a pair of streams, which unlike datagrams cannot be sent elsewhere.
        (SYS_socketpair, vec![masked(1, 0xf, SOCK_STREAM)?]),
    ]);
    let (denied, architecture) = (SeccompAction::Errno(ENOSYS as u32), std::env::consts::ARCH.try_into()?);
    SeccompFilter::new(rules, denied, SeccompAction::Allow, architecture)?.try_into()
}

/// Says whether the kernel has seccomp.
pub fn allow_no_others() -> io::Result<bool> {
    match seccompiler::apply_filter(&filter().map_err(io::Error::other)?) {
        Ok(()) => Ok(true),
        Err(seccompiler::Error::Seccomp(error)) if matches!(error.raw_os_error(), Some(ENOSYS | EINVAL)) => Ok(false),
        Err(error) => Err(io::Error::other(error)),
    }
}
