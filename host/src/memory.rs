//! Hints to the processor, the allocator and the kernel. None changes what the program computes.

#![allow(unsafe_code)]

use std::mem::MaybeUninit;

/// Starts loading `items[at]` into the cache. Any `at` is harmless.
#[inline(always)]
pub fn prefetch<T>(items: &[T], at: usize) {
    let address = items.as_ptr().wrapping_add(at);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has SSE, and a prefetch never faults or reads on the program's behalf.
    unsafe {
        std::arch::x86_64::_mm_prefetch(address.cast(), std::arch::x86_64::_MM_HINT_T0);
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch never faults or reads on the program's behalf.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{0}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}

/// Asks for huge pages under memory that is yet to be touched. The first touch of each small page
/// is a fault that costs more than filling it, and random access to many of them misses the TLB.
pub fn use_huge_pages<T>(spare: &mut [MaybeUninit<T>]) {
    const HUGE_PAGE: usize = 2 << 20;
    let (start, len) = (spare.as_mut_ptr().cast::<u8>(), size_of_val(spare));
    let skipped = start.align_offset(HUGE_PAGE);
    #[cfg(target_os = "linux")]
    if let whole_pages @ 1.. = len.saturating_sub(skipped) / HUGE_PAGE {
        // SAFETY: the range lies within `spare`, and this advice leaves its contents as they are.
        _ = unsafe {
            rustix::mm::madvise(start.add(skipped).cast(), whole_pages * HUGE_PAGE, rustix::mm::Advice::LinuxHugepage)
        };
    }
}

/// Gives freed memory back to the kernel. glibc keeps it for the thread that had it, which may not need it again.
pub fn release_freed() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it touches only memory that is free, under the allocator's own locks.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// Makes room for `len` items in all, on huge pages if they are many. Capacity grows in long strides up
/// to `ceiling` items, since room that is never touched costs nothing and a copy touches fresh memory.
#[inline]
pub fn reserve<T: Copy>(items: &mut Vec<T>, len: usize, ceiling: usize) {
    #[cold]
    fn grow<T: Copy>(items: &mut Vec<T>, capacity: usize) {
        let mut grown = Vec::with_capacity(capacity);
        use_huge_pages(grown.spare_capacity_mut());
        grown.extend_from_slice(items);
        *items = grown;
    }
    if len > items.capacity() {
        let stride = if (1 << 19..16 << 20).contains(&size_of_val(&items[..])) { 64 } else { 4 };
        grow(items, (stride * items.capacity()).min(ceiling).max(len + len / 4));
    }
}
