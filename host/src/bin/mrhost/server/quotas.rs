//! What a tenant may use.

use std::fmt;
use std::ops::Index;
use std::str::FromStr;
use std::time::Duration;

use mrhost::Size;

use crate::api::{Failure, FailureKind};

#[derive(Clone, Copy)]
enum Unit {
    Bytes,
    Seconds,
    Items,
}

macro_rules! quotas {
    ($($quota:ident $name:literal $unit:ident $default:expr, $help:literal;)*) => {
        /// The database knows each by its name, and holds only those that the operator has set.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Quota {
            $(#[doc = $help] $quota,)*
        }

        impl Quota {
            pub const ALL: &[Self] = &[$(Self::$quota),*];
            const FACTS: &[(&str, Unit, u64, &str)] = &[$(($name, Unit::$unit, $default, $help)),*];
        }
    };
}

quotas! {
    Stored "stored" Bytes 20 << 30, "datasets, plugins, results and the records of jobs";
    Upload "upload" Bytes 4 << 30, "one upload";
    Queued "queued" Items 1000, "jobs that wait";
    Running "running" Items 4, "jobs that run at once";
    Time "time" Seconds 3600, "one job's wall-clock time";
    Cpu "cpu" Seconds 1800, "one job's CPU time";
    DailyCpu "daily-cpu" Seconds 6 * 3600, "CPU time since midnight, UTC";
    Memory "memory" Bytes 4 << 30, "one job's memory";
    Output "output" Bytes 4 << 30, "one job's output, before compression";
    Scratch "scratch" Bytes 16 << 30, "one job's spills";
    Rate "rate" Items 200, "requests a second";
    Requests "requests" Items 64, "requests that are open at once";
    Keep "keep" Seconds 7 * 86400, "how long jobs, results and temporary uploads stay";
}

impl Quota {
    pub fn name(self) -> &'static str {
        Self::FACTS[self as usize].0
    }

    pub fn help(self) -> &'static str {
        Self::FACTS[self as usize].3
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|quota| quota.name() == name)
    }

    pub fn show(self, value: u64) -> String {
        match Self::FACTS[self as usize].1 {
            Unit::Bytes => Size(value).to_string(),
            Unit::Seconds => humantime::format_duration(Duration::from_secs(value)).to_string(),
            Unit::Items => value.to_string(),
        }
    }

    /// The largest values leave room to add and multiply, and to write a date.
    fn parse(self, text: &str) -> Result<u64, String> {
        let (value, most) = match Self::FACTS[self as usize].1 {
            Unit::Bytes => (text.parse::<Size>()?.0, 1 << 50),
            Unit::Seconds => {
                let seconds = text.parse().or_else(|_| humantime::parse_duration(text).map(|time| time.as_secs()));
                (seconds.map_err(|_| "expected a time such as 90s, 2h or 7days")?, 100 * 31_557_600)
            }
            Unit::Items => (text.parse().map_err(|_| "expected a whole number")?, 1_000_000_000),
        };
        match (1..=most).contains(&value) {
            true => Ok(value),
            false => Err(format!("expected from {} to {}", self.show(1), self.show(most))),
        }
    }
}

/// One tenant's quotas.
#[derive(Clone, Copy)]
pub struct Quotas([u64; Quota::ALL.len()]);

impl Default for Quotas {
    fn default() -> Self {
        Self(std::array::from_fn(|quota| Quota::FACTS[quota].2))
    }
}

impl Index<Quota> for Quotas {
    type Output = u64;

    fn index(&self, quota: Quota) -> &u64 {
        &self.0[quota as usize]
    }
}

impl Quotas {
    pub fn set(&mut self, quota: Quota, value: u64) {
        self.0[quota as usize] = value;
    }

    /// The failure for going past one. Those that pass by waiting are worth a retry.
    pub fn hit(&self, quota: Quota) -> Failure {
        let passes = matches!(quota, Quota::Queued | Quota::Rate | Quota::Requests);
        let kind = if passes { FailureKind::Busy } else { FailureKind::Quota };
        let remedy = if quota == Quota::Stored {
            "delete some, or ask the server's operator"
        } else {
            "the server's operator sets it"
        };
        let message = format!("hit the quota {}, on {}; {remedy}", Setting(quota, Some(self[quota])), quota.help());
        Failure { kind, message, quota: Some(quota.name()) }
    }
}

/// `NAME=VALUE`, or `NAME=default`.
#[derive(Clone, Copy)]
pub struct Setting(pub Quota, pub Option<u64>);

impl FromStr for Setting {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
        let names = || Quota::ALL.iter().map(|quota| quota.name()).collect::<Vec<_>>().join(", ");
        let quota = Quota::named(name).ok_or_else(|| format!("the quotas are {}", names()))?;
        Ok(Self(quota, (value != "default").then(|| quota.parse(value)).transpose()?))
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.0.name(), self.1.map_or("default".into(), |value| self.0.show(value)))
    }
}
