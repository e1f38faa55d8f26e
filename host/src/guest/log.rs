//! A guest's standard output and standard error.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamError, StreamResult};

use crate::{Message, Monitor, Size, printable};

const MAX_LINE_BYTES: usize = 2000;
const MAX_WRITE_BYTES: usize = 64 << 10;

/// Passes a guest's lines on, escaped, until the run's budget is spent, and drops the rest.
#[derive(Clone)]
pub struct Log(Option<Arc<Mutex<Lines>>>);

struct Lines {
    monitor: Arc<Monitor>,
    plugin: Arc<str>,
    unfinished: Vec<u8>,
}

impl Log {
    pub fn new(monitor: &Arc<Monitor>, plugin: &Arc<str>) -> Self {
        let lines = Lines { monitor: Arc::clone(monitor), plugin: Arc::clone(plugin), unfinished: Vec::new() };
        Self(Some(Arc::new(Mutex::new(lines))))
    }

    /// Passes on a line that a guest wrote in another process.
    pub fn relay(monitor: &Arc<Monitor>, plugin: &str, line: &str) {
        let mut lines = Lines { monitor: Arc::clone(monitor), plugin: plugin.into(), unfinished: Vec::new() };
        lines.write(format!("{line}\n").as_bytes());
    }

    /// A log that drops everything.
    pub fn muted() -> Self {
        Self(None)
    }
}

impl Lines {
    fn write(&mut self, bytes: &[u8]) {
        let limit = self.monitor.limits.log;
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            let text = piece.strip_suffix(b"\n");
            // A line costs what the user sees of it, which starts with the plugin's name.
            let cost = (piece.len() + text.map_or(0, |_| self.plugin.len() + 2)) as u64;
            let used = self.monitor.usage.log.fetch_add(cost, Relaxed);
            if used + cost > limit {
                if used <= limit {
                    self.monitor.warn(format!(
                        "the plugins' log was cut off at its limit of {}; --max-log changes it",
                        Size(limit)
                    ));
                }
                return;
            }
            let room = MAX_LINE_BYTES + 1 - self.unfinished.len();
            self.unfinished.extend(text.unwrap_or(piece).iter().take(room));
            if text.is_some() {
                self.end_line();
            }
        }
    }

    fn end_line(&mut self) {
        if !self.unfinished.is_empty() {
            let line = printable(self.unfinished.trim_ascii_end(), MAX_LINE_BYTES);
            self.monitor.tell(Message::Log { plugin: &self.plugin, line: &line });
            self.unfinished.clear();
        }
    }
}

impl Drop for Lines {
    fn drop(&mut self) {
        self.end_line();
    }
}

impl IsTerminal for Log {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Log {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    /// Only versions of WASI that are not linked ask for this.
    fn async_stream(&self) -> Box<dyn tokio::io::AsyncWrite + Send + Sync> {
        Box::new(tokio::io::empty())
    }
}

#[wasmtime_wasi::async_trait]
impl Pollable for Log {
    async fn ready(&mut self) {}
}

impl OutputStream for Log {
    fn write(&mut self, bytes: bytes::Bytes) -> StreamResult<()> {
        if bytes.len() > MAX_WRITE_BYTES {
            return Err(StreamError::trap("it wrote more than `check-write` allowed"));
        }
        self.0.iter().for_each(|lines| lines.lock().write(&bytes));
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(MAX_WRITE_BYTES)
    }
}
