//! Standard error: messages, and a progress bar if it is a terminal.

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use mrhost::{Error, ErrorKind, Message, Progress};

/// Writes a line. Nothing can be done about a standard error that is closed.
fn line(text: &str) {
    _ = io::stderr().write_all(format!("{text}\n").as_bytes());
}

pub fn say(message: impl std::fmt::Display) {
    line(&format!("mrhost: {message}"));
}

/// Shows an error, and gives the exit status for it.
pub fn report_error(error: &Error) -> u8 {
    if error.kind() != ErrorKind::OutputClosed {
        say(error);
    }
    error.exit_status()
}

#[derive(Clone)]
pub struct Terminal {
    bar: Option<ProgressBar>,
    /// Whether the bar has been put on the screen.
    drawn: Arc<AtomicBool>,
}

impl Terminal {
    pub fn new(show_progress: bool) -> Self {
        Self { bar: (show_progress && io::stderr().is_terminal()).then(ProgressBar::hidden), drawn: Arc::default() }
    }

    /// What shows a run's messages, above the bar.
    pub fn listener(&self) -> impl Fn(Message<'_>) + Send + Sync + use<> {
        let bar = self.bar.clone();
        move |message| {
            let show = || match message {
                Message::Log { plugin, line: text } => line(&format!("[{plugin}] {text}")),
                Message::Warning(warning) => say(warning),
            };
            bar.as_ref().map_or_else(show, |bar| bar.suspend(show));
        }
    }

    pub fn show_progress(&self, progress: Progress) {
        let Some(bar) = self.bar.as_ref().filter(|bar| !bar.is_finished() && !progress.phase.is_empty()) else {
            return;
        };
        if bar.message() != progress.phase {
            let template = match progress.total {
                Some(_) => "{msg} {wide_bar} {percent:>3}% {binary_bytes_per_sec} {eta} left",
                None => "{msg} {spinner} {binary_bytes} {binary_bytes_per_sec}",
            };
            bar.set_style(ProgressStyle::with_template(template).expect("the template is valid"));
            bar.set_length(progress.total.unwrap_or(0));
            bar.set_message(progress.phase);
            // What was done before the first frame would count toward its speed.
            bar.set_position(progress.done);
            bar.reset_eta();
        }
        bar.set_position(progress.done);
        // A second target would not know of the line that the first had drawn, and would leave it behind.
        if !self.drawn.swap(true, Relaxed) {
            bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        bar.tick();
    }

    pub fn stop_progress(&self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }

    /// Says why the command waits, if it is about to read the keyboard.
    pub fn ask_for_input(&self, named: &[OsString]) {
        if named.is_empty() && io::stdin().is_terminal() {
            self.stop_progress();
            say("no input is named, so reading what you type; end it with Ctrl-D");
        }
    }

    /// A writer to the same screen, which takes the bar off it first.
    pub fn share<W: Write>(&self, writer: W) -> Sharing<'_, W> {
        Sharing(self, writer)
    }
}

pub struct Sharing<'a, W>(&'a Terminal, W);

impl<W: Write> Write for Sharing<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.stop_progress();
        self.1.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.1.flush()
    }
}
