//! What mrhost's host and its Rust SDK both need, written once: the block format of
//! `wit/job.wit`, exact decimals, and vectorised scanning of text.

mod block;
mod bytes;
mod decimal;
mod number;
pub mod scan;
#[cfg(test)]
mod tests;

pub use block::{Block, BlockRef, Column, ColumnRef, Groups, Kind, MAX_EXPONENT, NULL, WIDE, span, spanned};
pub use bytes::{Bytes, chunk_at};
pub use decimal::{Decimal, power_of_ten, write_scaled};
pub use number::{NumberError, is_missing};

/// The counter under which skipped missing values are reported to the user.
pub const MISSING_VALUES: &str = "missing values";
