//! Settling map tasks in input order, which gives faults their line numbers and decides which one
//! a failed job names.

use parking_lot::Mutex;

use crate::input::{Batch, Fault, Input};
use crate::order::{InOrder, Place};
use crate::report::{Counter, Counters};
use crate::{Error, ErrorKind, Monitor, printable};

/// How many bad records are shown.
pub const SHOWN: usize = 5;

/// A fault with its line, counted from 0 within its task until that is settled.
struct Located {
    line: u64,
    text: String,
    error: Error,
}

/// What one task met.
#[derive(Default)]
pub struct Account {
    /// The lines before the batch that is being mapped.
    pub lines: u64,
    bad_records: u64,
    first_bad: Vec<Located>,
    /// The record that ended the task.
    fatal: Option<Located>,
}

impl Account {
    /// Notes a batch's faults. Says whether the task may go on, with `allowed` bad records.
    pub fn add(&mut self, batch: &Batch<'_>, mut faults: Vec<Fault>, allowed: u64) -> bool {
        faults.sort_by_key(|fault| fault.at);
        for Fault { at, error } in faults {
            let skippable = error.kind() == ErrorKind::BadRecord;
            let locate = |error| {
                let (line, text) = batch.line_at(at);
                Located { line: self.lines + line, text: printable(text, 200), error }
            };
            if !skippable {
                self.fatal = Some(locate(error));
                return false;
            } else if self.first_bad.len() < SHOWN {
                self.first_bad.push(locate(error));
            }
            self.bad_records += 1;
        }
        self.lines += batch.lines;
        self.bad_records <= allowed
    }
}

#[derive(Default)]
struct Books {
    accounts: InOrder<(Account, Option<Error>)>,
    /// The lines of the current file that have been settled.
    lines: u64,
    bad_records: u64,
    first_bad: Vec<Error>,
}

pub struct Ledger<'a> {
    inputs: &'a [Input],
    pub allowed: u64,
    counters: &'a Counters,
    monitor: &'a Monitor,
    books: Mutex<Books>,
}

impl<'a> Ledger<'a> {
    pub fn new(inputs: &'a [Input], allowed: u64, counters: &'a Counters, monitor: &'a Monitor) -> Self {
        Self { inputs, allowed, counters, monitor, books: Mutex::default() }
    }

    /// Takes the account of a task, and the error that ended it if that had no record. Halts the
    /// run as soon as its first failure is known.
    pub fn settle(&self, place: Place, last: bool, account: Account, error: Option<Error>) {
        let books = &mut *self.books.lock();
        books.accounts.push(place, last, (account, error));
        while let Some((place, (account, error))) = books.accounts.pop() {
            let name = || printable(&self.inputs[place.file as usize].name, 500);
            let before = if place.task == 0 { 0 } else { books.lines };
            let locate = |Located { line, text, error }| {
                let error: Error = error.at(format_args!("{}:{}", name(), before + line + 1));
                error.with_detail(format_args!("the record: {text}"))
            };
            let starts_its_file = account.first_bad.first().is_some_and(|bad| before + bad.line == 0);
            let may_be_header = starts_its_file && !self.inputs[place.file as usize].exact;
            books.first_bad.extend(account.first_bad.into_iter().take(SHOWN - books.first_bad.len()).map(locate));
            books.lines = before + account.lines;
            books.bad_records += account.bad_records;
            self.counters.add(Counter::BadRecords, account.bad_records as usize);
            if books.bad_records > self.allowed {
                self.monitor.halt(books.first_bad[0].clone().with_detail(match self.allowed {
                    0 if may_be_header => "--header-line 1 skips a header, and --skip-bad N up to N bad records".into(),
                    0 => "--skip-bad N skips up to N bad records, and --skip-bad all any number".into(),
                    allowed => format!("it is the first of more bad records than the {allowed} that --skip-bad allows"),
                }));
            } else if let Some(fatal) = account.fatal {
                self.monitor.halt(locate(fatal));
            } else if let Some(error) = error {
                let about_the_file = matches!(error.kind(), ErrorKind::Input | ErrorKind::Limit(crate::Limit::Record));
                self.monitor.halt(if about_the_file { error.at(name()) } else { error });
            }
        }
    }

    /// Tells the user of the records that were skipped.
    pub fn finish(self) {
        let Books { bad_records, first_bad, .. } = self.books.into_inner();
        if bad_records > 0 {
            let shown = first_bad.iter().map(|error| format!("\n  {}", error.to_string().replace("\n  ", "; ")));
            let noun = if bad_records == 1 { "record" } else { "records" };
            self.monitor.warn(format!("skipped {bad_records} bad {noun}:{}", shown.collect::<String>()));
        }
    }
}
