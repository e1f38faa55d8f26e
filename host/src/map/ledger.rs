//! Settling map tasks in input order, which gives faults their line numbers and decides which one
//! a failed job names.

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::input::{Batch, Fault, Input, mixed_marks};
use crate::order::{InOrder, Place};
use crate::report::{Counter, Counters};
use crate::{Error, ErrorKind, Monitor, Result, printable};

/// How many bad records are shown.
pub const SHOWN: usize = 5;

/// A fault with its line, counted from 0 within its task until that is settled.
#[derive(Serialize, Deserialize)]
struct Located {
    line: u64,
    text: String,
    has_tab: bool,
    error: Error,
}

/// What one task met, or neighbouring tasks of one file.
#[derive(Default, Serialize, Deserialize)]
pub struct Account {
    /// The lines before the batch that is being mapped.
    pub lines: u64,
    bad_records: u64,
    first_bad: Vec<Located>,
    /// The record that ended the task.
    fatal: Option<Located>,
    /// The error that ended it, if that had no record.
    pub error: Option<Error>,
    /// The decimal mark of its file, as far as this process has read it.
    pub decimal_mark: Option<u8>,
}

impl Account {
    /// Notes a batch's faults. Says whether the task may go on, with `allowed` bad records.
    pub fn add(&mut self, batch: &Batch<'_>, mut faults: Vec<Fault>, allowed: u64) -> bool {
        faults.sort_by_key(|fault| fault.at);
        for Fault { at, error } in faults {
            let skippable = error.kind() == ErrorKind::BadRecord;
            let locate = |error| {
                let (line, text) = batch.line_at(at);
                Located { line: self.lines + line, text: printable(text, 200), has_tab: text.contains(&b'\t'), error }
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

    /// Takes in the account of the task that follows.
    fn extend(&mut self, next: Self) {
        let moved = |located: Located| Located { line: self.lines + located.line, ..located };
        self.first_bad.extend(next.first_bad.into_iter().take(SHOWN - self.first_bad.len()).map(moved));
        (self.fatal, self.error) = (next.fatal.map(moved), next.error);
        self.decimal_mark = self.decimal_mark.or(next.decimal_mark);
        self.lines += next.lines;
        self.bad_records += next.bad_records;
    }
}

/// Takes accounts in input order.
pub trait Keeper: Send {
    /// Fails once the accounts so far end the job.
    fn enter(&mut self, place: Place, account: Account) -> Result<()>;
}

/// Takes accounts from any thread, in any order.
pub struct Ledger<'a> {
    state: Mutex<(InOrder<Account>, &'a mut dyn Keeper)>,
    monitor: &'a Monitor,
}

impl<'a> Ledger<'a> {
    pub fn new(first: Place, keeper: &'a mut dyn Keeper, monitor: &'a Monitor) -> Self {
        Self { state: Mutex::new((InOrder::starting_at(first), keeper)), monitor }
    }

    /// Halts the run as soon as its first failure is known.
    pub fn settle(&self, place: Place, last: bool, account: Account) {
        let (accounts, keeper) = &mut *self.state.lock();
        accounts.push(place, last, account);
        while let Some((place, account)) = accounts.pop() {
            _ = keeper.enter(place, account).map_err(|error| self.monitor.halt(error));
        }
    }
}

/// The accounts of a share of the input, kept for the [`Books`] of another process.
pub struct Journal {
    pub entries: Vec<(Place, Account)>,
    /// How many more bad records may be skipped, or None once the share has failed.
    allowed: Option<u64>,
}

impl Journal {
    pub fn new(allowed: u64) -> Self {
        Self { entries: Vec::new(), allowed: Some(allowed) }
    }
}

impl Keeper for Journal {
    /// Fails with the account's own error, where it has one, which the books will place.
    fn enter(&mut self, place: Place, account: Account) -> Result<()> {
        let fault = account.fatal.iter().chain(&account.first_bad).map(|located| &located.error).next();
        let failure = account.error.as_ref().or(fault).cloned();
        if let Some(allowed) = self.allowed {
            let ended = account.fatal.is_some() || account.error.is_some();
            self.allowed = allowed.checked_sub(account.bad_records).filter(|_| !ended);
            match self.entries.last_mut() {
                Some((first, earlier)) if first.file == place.file => earlier.extend(account),
                _ => self.entries.push((place, account)),
            }
        }
        failure.filter(|_| self.allowed.is_none()).map_or(Ok(()), Err)
    }
}

/// The accounts of a whole input, from its first line on.
pub struct Books<'a> {
    inputs: &'a [Input],
    allowed: u64,
    counters: &'a Counters,
    /// The lines of the current file that have been settled, and their decimal mark.
    lines: u64,
    decimal_mark: Option<u8>,
    bad_records: u64,
    first_bad: Vec<Error>,
}

impl<'a> Books<'a> {
    pub fn new(inputs: &'a [Input], allowed: u64, counters: &'a Counters) -> Self {
        Self { inputs, allowed, counters, lines: 0, decimal_mark: None, bad_records: 0, first_bad: Vec::new() }
    }

    /// Tells the user of the records that were skipped.
    pub fn finish(self, monitor: &Monitor) {
        let Self { bad_records, first_bad, .. } = self;
        if bad_records > 0 {
            let shown = first_bad.iter().map(|error| format!("\n  {}", error.to_string().replace("\n  ", "; ")));
            let noun = if bad_records == 1 { "record" } else { "records" };
            monitor.warn(format!("skipped {bad_records} bad {noun}:{}", shown.collect::<String>()));
        }
    }
}

impl Keeper for Books<'_> {
    fn enter(&mut self, place: Place, account: Account) -> Result<()> {
        let input = &self.inputs[place.file as usize];
        let name = || input.shown_name();
        let (before, mark) = if place.task == 0 { (0, None) } else { (self.lines, self.decimal_mark) };
        let locate = |Located { line, text, error, .. }| {
            let error: Error = error.at(format_args!("{}:{}", name(), before + line + 1));
            error.with_detail(format_args!("the record: {text}"))
        };
        let may_be_header = !input.exact && account.first_bad.first().is_some_and(|bad| before + bad.line == 0);
        let has_fields = input.exact && account.first_bad.first().is_some_and(|bad| bad.has_tab);
        self.first_bad.extend(account.first_bad.into_iter().take(SHOWN - self.first_bad.len()).map(locate));
        (self.lines, self.decimal_mark) = (before + account.lines, mark.or(account.decimal_mark));
        self.bad_records += account.bad_records;
        self.counters.add(Counter::BadRecords, account.bad_records as usize);
        Err(if self.bad_records > self.allowed {
            self.first_bad[0].clone().with_detail(match self.allowed {
                0 if may_be_header => "--header-line 1 skips a header, and --skip-bad N up to N bad records".into(),
                0 if has_fields => "the job before gives several fields; `top` and `stats` can take one of them".into(),
                0 => "--skip-bad N skips up to N bad records, and --skip-bad all any number".into(),
                allowed => format!("it is the first of more bad records than the {allowed} that --skip-bad allows"),
            })
        } else if let Some(fatal) = account.fatal {
            locate(fatal)
        } else if let Some(error) = account.error {
            let about_the_file = matches!(error.kind(), ErrorKind::Input | ErrorKind::Limit(crate::Limit::Record));
            if about_the_file { error.at(name()) } else { error }
        } else if account.decimal_mark.is_some_and(|mark| Some(mark) != self.decimal_mark) {
            // Only tasks in different processes can disagree.
            mixed_marks().at(name())
        } else {
            return Ok(());
        })
    }
}
