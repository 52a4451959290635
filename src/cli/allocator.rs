//! How the program's own process treats freed memory.

/// Keeps the memory of finished batches for the next ones.
///
/// glibc would return it to the system, and faulting it in again takes a tenth of the time in which files feed a GPU.
pub fn keep_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    for (parameter, bytes) in [(libc::M_MMAP_THRESHOLD, 32 << 20), (libc::M_TRIM_THRESHOLD, 256 << 20)] {
        // SAFETY: this sets a number under the allocator's own lock, and touches no memory of ours.
        unsafe { libc::mallopt(parameter, bytes) };
    }
}
