//! Finding out what confinement really denies on this machine. Nothing is sent or changed.

use std::fs::File;
use std::path::Path;
use std::process::Command;

use rustix::net::{AddressFamily, SocketType, socket};
use rustix::process::{getppid, test_kill_process};

use super::channel::Protections;
use super::confine::InForce;

pub fn probe(InForce { landlock, seccomp }: InForce, private: &Path, code: &Path) -> Protections {
    let families = [AddressFamily::INET, AddressFamily::INET6, AddressFamily::UNIX];
    let no_socket =
        |family| [SocketType::STREAM, SocketType::DGRAM].iter().all(|&kind| socket(family, kind, None).is_err());
    Protections {
        landlock,
        seccomp,
        other_files_hidden: File::open(private).is_err(),
        code_read_only: File::open(code).is_ok() && File::options().write(true).open(code).is_err(),
        no_sockets: families.into_iter().all(no_socket),
        no_processes: Command::new("/proc/self/exe").arg("--version").output().is_err(),
        no_signals: getppid().is_none_or(|server| test_kill_process(server).is_err()),
    }
}
