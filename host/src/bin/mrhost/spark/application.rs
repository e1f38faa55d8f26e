//! The process of `spark-submit`, and the socket to the driver that it runs.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::net::Shutdown;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use mrhost::frames::{read_frame, write_frame};
use mrhost::{Error, ErrorKind, Monitor, Result, printable};
use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process_group};

use super::master::{Master, NO_EXECUTOR};

const DRIVER: &str = include_str!("driver.py");
const TICK: Duration = Duration::from_millis(10);
/// How long an application gets to end by itself once it has been hung up on.
const PATIENCE: Duration = Duration::from_secs(20);
/// How long one that has been told to end is waited for. An interrupted run has 3 s to clean up.
const GRACE: Duration = Duration::from_millis(1500);
/// How much of Spark's log is shown when it ends unasked.
const LAST_LINES: usize = 8;

/// Spark would put these in its Hadoop settings, which it shows on its pages and on YARN sends to every node.
const COPIED_BY_SPARK: [&str; 4] =
    ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_ENDPOINT_URL"];

/// A frame from the driver, after its tag.
type Answer = (u32, Vec<u8>);

pub struct Application {
    child: Child,
    link: Option<(UnixStream, Receiver<Answer>)>,
    last_lines: Arc<Mutex<VecDeque<String>>>,
    log_reader: JoinHandle<()>,
    monitor: Arc<Monitor>,
    /// Holds the socket, the driver and a copy of the binary. Only this user can enter it.
    _files: tempfile::TempDir,
}

fn failed(error: io::Error) -> Error {
    Error::io(ErrorKind::Internal, "cannot talk to Spark", error)
}

/// Keeps the last lines that are not part of a stack trace, and copies all to `copy`.
fn read_log(
    log: io::PipeReader,
    mut copy: Option<File>,
    mut master: Master,
    last_lines: &Mutex<VecDeque<String>>,
    monitor: &Monitor,
) {
    let mut warned = false;
    for line in BufReader::new(log).split(b'\n').map_while(|line| line.ok()) {
        copy.iter_mut().for_each(|copy| _ = copy.write_all(&[&line[..], b"\n"].concat()));
        let shown = printable(line.trim_ascii_end(), 300);
        master.follow(&shown, monitor);
        if shown.contains("has not accepted any resources") && !std::mem::replace(&mut warned, true) {
            monitor.warn("Spark has no free executor yet; the job waits for one".into());
        }
        if line.first().is_some_and(|first| !first.is_ascii_whitespace()) && shown != NO_EXECUTOR {
            let mut lines = last_lines.lock();
            lines.push_back(shown);
            let surplus = lines.len().saturating_sub(LAST_LINES);
            lines.drain(..surplus);
        }
    }
}

impl Application {
    /// Runs `spark-submit` with these `options`, and waits for the driver to call.
    pub fn start(options: &[String], master: Master, log_copy: Option<File>, monitor: &Arc<Monitor>) -> Result<Self> {
        let private = fs::Permissions::from_mode(0o700);
        let files = tempfile::Builder::new().prefix("mrhost-").permissions(private).tempdir().map_err(failed)?;
        let [driver, socket, binary] = ["mrhost_driver.py", "socket", "mrhost"].map(|name| files.path().join(name));
        fs::write(&driver, DRIVER).map_err(failed)?;
        std::env::current_exe().and_then(|own| fs::copy(own, &binary)).map_err(failed)?;
        let listener = UnixListener::bind(&socket)
            .map_err(|error| failed(error).with_detail("its socket is in TMPDIR, which must be a short path"))?;
        listener.set_nonblocking(true).map_err(failed)?;
        let home = std::env::var_os("SPARK_HOME").filter(|home| !home.is_empty());
        let program = home.map_or("spark-submit".into(), |home| PathBuf::from(home).join("bin/spark-submit"));
        let (log, log_writer) = io::pipe().map_err(failed)?;
        // As the driver asks for the executors. Of two such options, the user's comes later and counts.
        let mut java_options = OsString::from("-XX:TieredStopAtLevel=1 ");
        java_options.extend(std::env::var_os("SPARK_SUBMIT_OPTS"));
        let mut command = Command::new(&program);
        COPIED_BY_SPARK.iter().for_each(|name| _ = command.env_remove(name));
        // In a group of its own, Ctrl-C reaches it only through this process, which then knows why it ended.
        let child = command
            .args(options)
            .args([driver, socket, binary])
            .env("SPARK_SUBMIT_OPTS", java_options)
            .process_group(0)
            .stdin(Stdio::null())
            .stdout(log_writer.try_clone().map_err(failed)?)
            .stderr(log_writer)
            .spawn()
            .map_err(|error| {
                Error::usage(format!("cannot run {}: {error}", program.display()))
                    .with_detail("set SPARK_HOME or put it on the PATH; `pip install pyspark` is enough")
            })?;
        let (last_lines, monitor) = (Arc::<Mutex<_>>::default(), Arc::clone(monitor));
        let shared = (Arc::clone(&last_lines), Arc::clone(&monitor));
        let log_reader = std::thread::spawn(move || read_log(log, log_copy, master, &shared.0, &shared.1));
        let mut application = Self { child, link: None, last_lines, log_reader, monitor, _files: files };
        application.accept(&listener).map(|()| application)
    }

    fn accept(&mut self, listener: &UnixListener) -> Result<()> {
        let stream = loop {
            self.monitor.check()?;
            match listener.accept() {
                Ok((stream, _)) => break stream,
                Err(error) if error.kind() != io::ErrorKind::WouldBlock => return Err(failed(error)),
                Err(_) if self.has_ended() => return Err(self.gone()),
                Err(_) => std::thread::sleep(TICK),
            }
        };
        let (sender, answers) = mpsc::sync_channel(16);
        stream.set_nonblocking(false).map_err(failed)?;
        let (mut reader, mut payload) = (BufReader::new(stream.try_clone().map_err(failed)?), Vec::new());
        std::thread::spawn(move || {
            while let Ok(Some(tag)) = read_frame(&mut reader, &mut payload)
                && sender.send((tag, std::mem::take(&mut payload))).is_ok()
            {}
        });
        self.link = Some((stream, answers));
        Ok(())
    }

    fn has_ended(&mut self) -> bool {
        !matches!(self.child.try_wait(), Ok(None))
    }

    fn wait(&mut self, at_most: Duration, mut is_done: impl FnMut(&mut Self) -> bool) -> bool {
        let started = Instant::now();
        while !is_done(self) && started.elapsed() < at_most {
            std::thread::sleep(TICK);
        }
        is_done(self)
    }

    /// The error for an application that ended unasked, with its last words.
    fn gone(&mut self) -> Error {
        self.wait(GRACE, |application| application.log_reader.is_finished());
        let error =
            Error::new(ErrorKind::Internal, "Spark ended before the job did; --spark-log FILE keeps all of its log");
        self.last_lines.lock().iter().fold(error, Error::with_detail)
    }

    pub fn send(&mut self, payload: &[u8]) -> Result<()> {
        let (stream, _) = self.link.as_mut().expect("the driver has called");
        write_frame(stream, 0, payload).map_err(|_| self.gone())
    }

    pub fn receive(&mut self) -> Result<Answer> {
        loop {
            self.monitor.check()?;
            match self.link.as_ref().expect("the driver has called").1.recv_timeout(5 * TICK) {
                Ok(answer) => return Ok(answer),
                Err(RecvTimeoutError::Timeout) if !self.has_ended() => {}
                Err(_) => return Err(self.gone()),
            }
        }
    }
}

impl Drop for Application {
    /// The driver stops its tasks when it is hung up on. Only an interrupted run cannot wait for that.
    fn drop(&mut self) {
        if let Some((stream, _)) = self.link.take() {
            _ = stream.shutdown(Shutdown::Both);
        }
        self.wait(PATIENCE, |application| application.has_ended() || application.monitor.check().is_err());
        // Its number is its own only until it has been waited for.
        for (signal, at_most) in [(Signal::TERM, GRACE), (Signal::KILL, GRACE / 4)] {
            if !self.has_ended() {
                _ = kill_process_group(Pid::from_child(&self.child), signal);
                self.wait(at_most, Self::has_ended);
            }
        }
    }
}
