//! End-to-end tests, in one binary because each takes long to link.

mod authoring;
mod cli;
mod cluster;
mod docs;
mod faults;
mod input;
mod invariance;
mod jobs;
mod memory;
mod modules;
mod output;
mod phases;
mod remote;
mod resaved;
mod sandbox;
mod server;
mod support;
