//! `mrhost run --server`, against a real server and through a proxy that misbehaves.

mod distrust;
mod faults;
mod proxy;
mod same;
mod support;
mod uploads;
