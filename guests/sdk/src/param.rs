//! A job's parameters.

use crate::bindings::plans::{Parameter, ParameterKind};

/// A parameter that users set with `-p NAME=VALUE`. The host checks the value, and
/// [`Plan::param`](crate::Plan::param) reads it.
#[derive(Clone, Copy)]
pub struct Param {
    name: &'static str,
    help: &'static str,
    kind: Kind,
    default: Option<&'static str>,
    required: bool,
}

#[derive(Clone, Copy)]
enum Kind {
    Text,
    Integer,
    Boolean,
    Choice(&'static [&'static str]),
    File,
}

impl Param {
    const fn new(name: &'static str, help: &'static str, kind: Kind) -> Self {
        Self { name, help, kind, default: None, required: false }
    }

    /// Any text.
    pub const fn text(name: &'static str, help: &'static str) -> Self {
        Self::new(name, help, Kind::Text)
    }

    /// A whole number.
    pub const fn integer(name: &'static str, help: &'static str) -> Self {
        Self::new(name, help, Kind::Integer)
    }

    /// `true`, or by default `false`.
    pub const fn flag(name: &'static str, help: &'static str) -> Self {
        Self::new(name, help, Kind::Boolean).default("false")
    }

    /// One of `choices`, by default the first.
    pub const fn choice(name: &'static str, choices: &'static [&'static str], help: &'static str) -> Self {
        Self::new(name, help, Kind::Choice(choices)).default(choices[0])
    }

    /// The name of a file, whose contents the job gets.
    pub const fn file(name: &'static str, help: &'static str) -> Self {
        Self::new(name, help, Kind::File)
    }

    /// Gives it a value for when the user gives none.
    pub const fn default(self, value: &'static str) -> Self {
        Self { default: Some(value), ..self }
    }

    /// Refuses a command that does not set it.
    pub const fn required(self) -> Self {
        Self { required: true, ..self }
    }
}

impl From<&Param> for Parameter {
    fn from(param: &Param) -> Self {
        let kind = match param.kind {
            Kind::Text => ParameterKind::Text,
            Kind::Integer => ParameterKind::Integer,
            Kind::Boolean => ParameterKind::Boolean,
            Kind::Choice(choices) => ParameterKind::Choice(choices.iter().map(|&choice| choice.into()).collect()),
            Kind::File => ParameterKind::File,
        };
        let (name, help, default) = (param.name.into(), param.help.into(), param.default.map(String::from));
        Self { name, help, kind, default, required: param.required }
    }
}
