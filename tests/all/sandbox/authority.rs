//! What a guest can see of the world: nothing, and the same each time.

use std::collections::HashSet;
use std::io::ErrorKind::WouldBlock;
use std::net::{TcpListener, UdpSocket};

use super::trial::trial_in;
use crate::support::{Dir, guest};

#[test]
fn a_guest_has_no_environment_arguments_or_input() {
    let (dir, arguments) = (Dir::with([("in", "env\nargs\nstdin\n")]), format!("{} in", guest("nosy")));
    assert_eq!(trial_in(&dir, &arguments).rows(), "0\n0\n0\n");
    assert_eq!(dir.pipe(b"private\n", &arguments).rows(), "0\n0\n0\n");
}

#[test]
fn a_guest_has_no_files() {
    let dir = Dir::with([("private", "text")]);
    let (private, new) = (dir.path("private"), dir.path("new"));
    dir.write("in", format!("read private\nread {}\nlist .\nwrite new\nwrite {}\n", private.display(), new.display()));
    assert_eq!(trial_in(&dir, &format!("{} in", guest("nosy"))).rows(), "denied\n".repeat(5));
    assert!(!new.exists());
}

#[test]
fn a_guest_has_no_network() {
    let (listener, socket) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let (tcp, udp) = (listener.local_addr().unwrap(), socket.local_addr().unwrap());
    let dir = Dir::with([("in", &format!("connect {tcp}\nsend {udp}\nresolve localhost:{}\n", tcp.port()))]);
    assert_eq!(trial_in(&dir, &format!("{} in", guest("nosy"))).rows(), "denied\n".repeat(3));
    listener.set_nonblocking(true).and(socket.set_nonblocking(true)).unwrap();
    assert_eq!(listener.accept().unwrap_err().kind(), WouldBlock);
    assert_eq!(socket.recv(&mut [0; 8]).unwrap_err().kind(), WouldBlock);
}

#[test]
fn clocks_randomness_and_state_are_the_same_on_any_threads() {
    let dir = Dir::with([("in", &"clock\nrandom\norder\nnan\nlines\n".repeat(200))]);
    let rows = |threads| {
        trial_in(&dir, &format!("{} in --split-size 290 --threads {threads}", guest("nosy"))).rows().to_owned()
    };
    let alone = rows(1);
    assert_eq!(alone, rows(4));
    let answers = |line| alone.lines().skip(line).step_by(5).collect::<HashSet<_>>();
    assert!(answers(0).iter().all(|nanos| nanos.parse::<u64>().unwrap() < 1_000_000));
    assert_eq!(answers(1).len(), 200, "each task has random numbers of its own");
    assert_eq!(answers(3), ["7ff8000000000000"].into());
    assert_eq!(answers(4).len(), 10, "each task has a fresh instance");
}
