//! Buffers that are used again. The first touch of fresh memory costs more than filling it, and the
//! allocator would keep a stock of them for each thread.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::memory::use_huge_pages;

#[derive(Clone, Default)]
pub struct Pool(Arc<Mutex<Vec<Vec<u8>>>>);

impl Pool {
    /// An empty buffer with room for at least `len` bytes.
    pub fn take(&self, len: usize) -> Buffer {
        let mut bytes = self.0.lock().pop().unwrap_or_default();
        bytes.clear();
        if bytes.capacity() < len {
            bytes = Vec::with_capacity(len);
            use_huge_pages(bytes.spare_capacity_mut());
        }
        Buffer { bytes, pool: self.clone() }
    }
}

/// It goes back to its pool when it is dropped.
pub struct Buffer {
    pub bytes: Vec<u8>,
    pool: Pool,
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.pool.0.lock().push(std::mem::take(&mut self.bytes));
    }
}
