//! End-to-end tests, in one binary because each takes long to link.

mod phases;
mod support;
