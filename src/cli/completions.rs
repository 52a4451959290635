//! `helixa completions`.

use helixa_core::{Error, Result};

#[derive(clap::Args)]
pub struct Completions {}

pub fn completions(_: &Completions) -> Result<()> {
    Err(Error::failure("not built yet"))
}
