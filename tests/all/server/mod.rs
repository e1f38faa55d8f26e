//! `mrhost serve` and `mrhost tenant`, through HTTP on loopback.

mod api;
mod confinement;
mod crowds;
mod disk;
mod durability;
pub mod harness;
mod isolation;
mod jobs;
mod operator;
mod quotas;
mod scheduling;
