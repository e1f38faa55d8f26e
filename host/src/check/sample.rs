//! The input in memory, as lines that can be dropped.
//!
//! A CSV header or half of a quoted row is a line like any other. Without it the plain run fails,
//! so it stays.

use std::sync::Arc;

use super::Check;
use crate::input::{Rules, Scratch, Splits};
use crate::plan::{InputFormat, Plan};
use crate::report::Counters;
use crate::{Error, ErrorKind, Input, Monitor, Reading, Result, Size};

/// The most lines that each get a task of their own, and their bytes.
pub const FIRST_LINES: usize = 300;
const FIRST_BYTES: u32 = 64 << 10;
/// What shrinking may cost: a unit for each trial, and one for each thousand lines in it.
const SHRINK_BUDGET: usize = 5000;

/// A line of an example, or a whole file for a job that reads those.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// The name of its file.
    pub file: String,
    /// Its line there, counted from 1.
    pub line: u32,
    /// Its bytes, with the line's end.
    pub text: Vec<u8>,
}

#[derive(Clone, Copy)]
pub struct Line {
    file: u32,
    number: u32,
    start: u32,
    end: u32,
}

struct File {
    name: String,
    argument: u32,
    text: Vec<u8>,
}

pub struct Sample {
    files: Vec<File>,
    pub lines: Vec<Line>,
    /// How many leading lines of each file `--header-line` counts on.
    pinned: u64,
}

/// The size of about `count` tasks, or one under which no two lines share a task.
pub fn split_size(lines: &[Line], count: Option<usize>) -> u64 {
    let lengths = lines.iter().map(|line| u64::from(line.end - line.start));
    match count.filter(|&count| count < lines.len()) {
        Some(count) => lengths.sum::<u64>().div_ceil(count as u64),
        None => lengths.min().unwrap_or(1),
    }
}

fn too_large() -> Error {
    let limit = Size(Check::MAX_INPUT_BYTES as u64);
    Error::usage(format!("a check holds its input in memory, and takes at most {limit}"))
        .with_detail("give it a sample, as in `head -n 100000 FILE | mrhost check JOB`")
}

impl Sample {
    /// Reads the inputs as the job would, decompressed and decoded.
    pub fn read(inputs: &[Input], reading: &Reading, plan: &Plan, monitor: &Arc<Monitor>) -> Result<Self> {
        let whole_files = plan.input == InputFormat::WholeFile;
        let input = if whole_files { InputFormat::WholeFile } else { InputFormat::ByteLines };
        let (plan, counters) = (Plan { input, splittable: false, ..plan.clone() }, Counters::default());
        let rules = Rules::new(&plan, reading, u64::MAX, &counters, monitor);
        let (splits, mut scratch, mut size) = (Splits::new(inputs, &rules), Scratch::default(), 0);
        let mut files = Vec::new();
        while let Some(split) = splits.next() {
            let input = &inputs[files.len()];
            let named = |error: Error| error.at(input.shown_name());
            let (mut split, mut text) = (split.map_err(|(_, error)| named(error))?, Vec::new());
            split.start().map_err(named)?;
            while let Some(batch) = split.next_batch(&mut scratch).map_err(named)? {
                size += batch.text.len();
                if size > Check::MAX_INPUT_BYTES {
                    return Err(too_large());
                } else if let Some(fault) = batch.faults.iter().find(|fault| fault.error.kind() != ErrorKind::BadRecord)
                {
                    return Err(named(fault.error.clone()));
                }
                text.extend_from_slice(batch.text);
            }
            files.push(File { name: input.name.clone(), argument: input.argument, text });
        }
        monitor.check()?;
        let mut lines = Vec::new();
        for (file, File { text, .. }) in (0..).zip(&files) {
            let same_line = |&byte: &u8, &next: &u8| whole_files || byte != b'\n' && (byte != b'\r' || next == b'\n');
            let mut end = 0;
            for (number, line) in (1..).zip(text.chunk_by(same_line)) {
                lines.push(Line { file, number, start: end, end: end + line.len() as u32 });
                end += line.len() as u32;
            }
        }
        Ok(Self { files, lines, pinned: reading.header_line.unwrap_or(0) })
    }

    fn is_pinned(&self, line: &Line) -> bool {
        u64::from(line.number) <= self.pinned
    }

    /// The first few lines of the first few files.
    pub fn first_lines(&self) -> Vec<Line> {
        let files = self.files.len().clamp(1, 10) as u32;
        let is_early = |line: &&Line| line.number <= FIRST_LINES as u32 / files && line.end <= FIRST_BYTES / files;
        self.lines.iter().filter(is_early).take(FIRST_LINES).copied().collect()
    }

    fn text(&self, line: &Line) -> &[u8] {
        &self.files[line.file as usize].text[line.start as usize..line.end as usize]
    }

    /// Every file, with only these of its lines.
    pub fn inputs(&self, lines: &[Line]) -> impl Iterator<Item = Input> {
        let mut texts = vec![Vec::new(); self.files.len()];
        lines.iter().for_each(|line| texts[line.file as usize].extend_from_slice(self.text(line)));
        self.files.iter().zip(texts).map(|(file, text)| Input::bytes(&file.name, text).of_argument(file.argument))
    }

    pub fn records(&self, lines: &[Line]) -> Vec<Record> {
        let file = |line: &Line| self.files[line.file as usize].name.clone();
        lines.iter().map(|line| Record { file: file(line), line: line.number, text: self.text(line).into() }).collect()
    }

    /// Drops ever smaller stretches of lines while the rest still `shows` the difference.
    pub fn shrink(&self, mut lines: Vec<Line>, shows: impl Fn(&[Line]) -> Result<bool>) -> Result<Vec<Line>> {
        let (mut stretch, mut spent) = (lines.len(), 0);
        loop {
            stretch = stretch.min(lines.len()).div_ceil(2).max(1);
            let (before, mut end) = (lines.len(), lines.len());
            // From the back, so that the example comes from early in the input.
            while end > 0 && spent < SHRINK_BUDGET {
                let start = end.saturating_sub(stretch);
                let pinned = lines[start..end].iter().filter(|line| self.is_pinned(line));
                let rest: Vec<_> = lines[..start].iter().chain(pinned).chain(&lines[end..]).copied().collect();
                spent += 1 + rest.len() / 1000;
                if rest.len() < lines.len() && shows(&rest)? {
                    lines = rest;
                }
                end = start;
            }
            if stretch == 1 && lines.len() == before {
                return Ok(lines);
            }
        }
    }
}
