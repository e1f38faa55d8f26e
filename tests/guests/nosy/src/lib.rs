//! A job that tries what Rust's standard library offers. Each line of input says what.

use std::collections::HashSet;
use std::hint::black_box;
use std::net::{TcpStream, ToSocketAddrs, UdpSocket};
use std::time::{Duration, Instant, SystemTime};
use std::{env, fs, io};

use mrhost_sdk::prelude::*;

#[link(wasm_import_module = "wasi:random/random@0.2.0")]
unsafe extern "C" {
    #[link_name = "get-random-u64"]
    safe fn random() -> u64;
}

struct Nosy {
    lines: u64,
}

fn verdict<T>(outcome: io::Result<T>) -> String {
    if outcome.is_ok() { "allowed" } else { "denied" }.into()
}

impl Job for Nosy {
    type Key = ();
    type Value = str;
    type Combine = ();

    fn new(plan: &mut Plan<Self>) -> Result<Self> {
        plan.map_only();
        Ok(Self { lines: 0 })
    }

    fn map(&mut self, line: Line, out: &mut Emit<Self>) -> Result<()> {
        self.lines += 1;
        let line = line.to_string();
        let (command, argument) = line.split_once(' ').unwrap_or((&line, ""));
        let answer = match command {
            "panic" => panic!("asked to"),
            "exit" => std::process::exit(0),
            "spin" => loop {
                black_box(());
            },
            "print" => {
                println!("out {argument}");
                eprintln!("err {argument}");
                "printed".into()
            }
            "sleep" => {
                let start = Instant::now();
                std::thread::sleep(Duration::from_secs(argument.parse()?));
                start.elapsed().as_secs().to_string()
            }
            "env" => env::vars_os().count().to_string(),
            "args" => env::args_os().count().to_string(),
            "stdin" => io::read_to_string(io::stdin())?.len().to_string(),
            "read" => verdict(fs::read(argument)),
            "list" => verdict(fs::read_dir(argument)),
            "write" => verdict(fs::write(argument, "written")),
            "connect" => verdict(TcpStream::connect(argument)),
            "send" => verdict(UdpSocket::bind("127.0.0.1:0").and_then(|socket| socket.send_to(b"sent", argument))),
            "resolve" => verdict(argument.to_socket_addrs()),
            "clock" => SystemTime::UNIX_EPOCH.elapsed()?.as_nanos().to_string(),
            "random" => random().to_string(),
            "order" => format!("{:?}", (0..20).collect::<HashSet<_>>()),
            "nan" => format!("{:x}", (black_box(0.0_f64) / black_box(0.0)).to_bits()),
            "lines" => self.lines.to_string(),
            _ => line,
        };
        out.emit((), answer.as_str())
    }
}

export!(Nosy);
