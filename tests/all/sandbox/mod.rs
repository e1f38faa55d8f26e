//! Plugins that misbehave. Every trial checks the host's peak memory, and that the next job succeeds.

mod amplification;
mod authority;
mod cache;
mod library;
mod loading;
mod memory;
mod protocol;
mod text;
mod time;
pub mod trial;
mod values;
