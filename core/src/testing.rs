//! What the tests of all crates share.

use std::io::Write;
use std::sync::{Arc, OnceLock};

use crate::gpu::{Gpu, GpuOptions};

/// The binding size that WebGPU guarantees.
pub const DEFAULT_BINDING_BYTES: u64 = 128 << 20;

/// Says that the running test lacks something that could be installed. If the variable `CI` is set, the test fails.
pub fn skip(reason: &str) {
    assert!(std::env::var_os("CI").is_none(), "a test may not be skipped in CI: {reason}");
    report_skip(reason);
}

/// Says that the running test cannot run, and lets it pass even in CI.
pub fn report_skip(reason: &str) {
    let test = std::thread::current().name().unwrap_or("a test").to_owned();
    // One direct write, because the test harness hides what `eprintln!` prints, and other tests print too.
    let _ = std::io::stderr().write_all(format!("SKIPPED {test}: {reason}\n").as_bytes());
}

/// Returns WebGPU's default limits, with all of wgpu's run-time checks.
pub fn strict_options() -> GpuOptions {
    GpuOptions { all_checks: true, max_binding_bytes: Some(DEFAULT_BINDING_BYTES), ..GpuOptions::default() }
}

/// Opens a device for one test alone, or returns `None` after a visible [`skip`].
pub fn open_gpu(options: GpuOptions) -> Option<Arc<Gpu>> {
    Gpu::open_best(options).inspect_err(|error| skip(&error.to_string())).ok()
}

/// Returns the device that a program's tests share, or `None` after a visible [`skip`].
pub fn gpu() -> Option<Arc<Gpu>> {
    static SHARED: OnceLock<crate::Result<Arc<Gpu>>> = OnceLock::new();
    SHARED.get_or_init(|| Gpu::open_best(strict_options())).clone().inspect_err(|error| skip(&error.to_string())).ok()
}
