//! A job's help and parameters, and the checking of what users give for them.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::{Error, Result, printable};

/// The values that a parameter takes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ParameterKind {
    /// Any text.
    Text,
    /// A whole number.
    Integer,
    /// `true` or `false`.
    Boolean,
    /// One of these.
    Choice(Vec<String>),
    /// The contents of a file.
    File,
}

/// A parameter of a job. Its text is safe to print.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parameter {
    /// What users call it.
    pub name: String,
    /// What it does.
    pub help: String,
    /// The values that it takes.
    pub kind: ParameterKind,
    /// Its value when none is given.
    pub default: Option<String>,
    /// Whether it must be given.
    pub required: bool,
}

impl Parameter {
    /// How it is typed, such as `by=day|month`.
    pub fn usage(&self) -> String {
        let values = match &self.kind {
            ParameterKind::Text => "TEXT",
            ParameterKind::Integer => "INTEGER",
            ParameterKind::Boolean => "true|false",
            ParameterKind::Choice(choices) => &choices.join("|"),
            ParameterKind::File => "FILE",
        };
        printable(format!("{}={values}", self.name), 500)
    }

    /// `value` as the job expects to see it, if it is allowed.
    fn accept(&self, value: &[u8]) -> Option<Vec<u8>> {
        let one_of = |choices: &[&str]| {
            let exact = choices.iter().find(|choice| choice.as_bytes() == value);
            let choice = exact.or_else(|| choices.iter().find(|choice| choice.as_bytes().eq_ignore_ascii_case(value)));
            choice.map(|choice| choice.as_bytes().to_vec())
        };
        match &self.kind {
            ParameterKind::Text => str::from_utf8(value).ok().map(Into::into),
            ParameterKind::Integer => Some(str::from_utf8(value).ok()?.trim().parse::<i64>().ok()?.to_string().into()),
            ParameterKind::Boolean => one_of(&["true", "false"]),
            ParameterKind::Choice(choices) => one_of(&choices.iter().map(String::as_str).collect::<Vec<_>>()),
            ParameterKind::File => Some(value.into()),
        }
    }
}

/// A value for a parameter.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Argument {
    /// The parameter's name.
    pub name: String,
    /// Its text. For a [`ParameterKind::File`] this is the file's contents: the library opens no
    /// path on a parameter's behalf.
    #[serde(with = "serde_bytes")]
    pub value: Vec<u8>,
}

impl Argument {
    /// The most that a caller should read for the value of one.
    pub const MAX_BYTES: usize = 256 << 20;

    /// Gives `value` to the parameter called `name`.
    pub fn new(name: impl Into<String>, value: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), value: value.into() }
    }
}

/// What a job says before it sees any parameter. Its text is safe to print.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Description {
    /// What the job calls itself.
    pub name: String,
    /// What it does. The first line is a summary.
    pub help: String,
    /// Its parameters.
    pub parameters: Vec<Parameter>,
}

impl Description {
    /// The parameter called `name`.
    pub fn parameter(&self, name: &str) -> Option<&Parameter> {
        self.parameters.iter().find(|parameter| parameter.name == name)
    }

    /// Refuses two parameters of one name, each of which would get a copy of its value.
    pub(crate) fn check(&self) -> Result<()> {
        let mut names = HashSet::new();
        match self.parameters.iter().find(|parameter| !names.insert(&parameter.name)) {
            Some(Parameter { name, .. }) => Err(Error::usage(format!("it has more than one parameter called {name}"))),
            None => Ok(()),
        }
    }

    /// Checks the arguments that this job has parameters for, and adds the defaults. Of two values
    /// for one parameter the later counts.
    pub(crate) fn resolve(&self, given: &[Argument]) -> Result<Vec<Argument>> {
        let mut resolved = Vec::new();
        for parameter in &self.parameters {
            let value = match given.iter().rfind(|argument| argument.name == parameter.name) {
                Some(Argument { name, value }) => Some(parameter.accept(value).ok_or_else(|| {
                    Error::usage(format!(
                        "{name}={} is not valid; expected {}",
                        printable(value, 80),
                        parameter.usage()
                    ))
                })?),
                None if parameter.required => {
                    return Err(Error::usage(format!("needs -p {}: {}", parameter.usage(), parameter.help)));
                }
                None => parameter.default.clone().map(String::into_bytes),
            };
            resolved.extend(value.map(|value| Argument::new(&parameter.name, value)));
        }
        Ok(resolved)
    }
}
