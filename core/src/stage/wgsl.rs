//! Finds the mistakes in a user's WGSL without a GPU, and names the line of the user's own file.

use std::collections::HashSet;
use std::error::Error as _;
use std::sync::{Mutex, PoisonError};

use wgpu::naga::Span;
use wgpu::naga::valid::{Capabilities, ValidationFlags, Validator};

use super::Kernel;
use crate::gpu::Dispatch;
use crate::{Error, Result};

/// The modules of one plugin that were found valid. Every thread builds the stage anew, and need not parse them again.
#[derive(Default)]
pub(super) struct Validated(Mutex<HashSet<String>>);

impl Validated {
    /// Checks `dispatch`, which is a launch of `kernel`.
    pub fn check(&self, dispatch: &Dispatch, kernel: &Kernel) -> Result<()> {
        let module = dispatch.wgsl(false);
        let mut valid = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !valid.contains(&module) {
            check_module(&module, dispatch, kernel)?;
            valid.insert(module);
        }
        Ok(())
    }
}

fn check_module(module: &str, dispatch: &Dispatch, kernel: &Kernel) -> Result<()> {
    let Some((cause, spans)) = mistake_in(module) else { return Ok(()) };
    let start = module.rfind(kernel.text).unwrap_or_default();
    let offsets = spans.iter().filter_map(|span| span.to_range()?.start.checked_sub(start));
    Err(match offsets.filter(|&offset| offset < kernel.text.len()).max() {
        Some(offset) => {
            let index = kernel.text[..offset].matches('\n').count();
            let line = kernel.text.lines().nth(index).unwrap_or_default().trim();
            Error::failure(format!("{}:{}: {cause}\n    {line}", kernel.file, index + 1))
        }
        None => Error::failure(format!(
            "{}: {cause}; the file must have a `fn {}(row: u32)`, and the launch each table and constant once",
            kernel.file, dispatch.kernel.entry
        )),
    })
}

fn mistake_in(module: &str) -> Option<(String, Vec<Span>)> {
    let parsed = match wgpu::naga::front::wgsl::parse_str(module) {
        Ok(parsed) => parsed,
        Err(error) => return Some((error.message().to_owned(), error.labels().map(|(span, _)| span).collect())),
    };
    let error = Validator::new(ValidationFlags::all(), Capabilities::empty()).validate(&parsed).err()?;
    let causes = std::iter::successors(error.as_inner().source(), |&cause| cause.source());
    let cause = causes.fold(error.as_inner().to_string(), |text, cause| format!("{text}: {cause}"));
    Some((cause, error.spans().map(|(span, _)| *span).collect()))
}
