//! `helixa explain`.

use helixa_core::{Error, Result};

#[derive(clap::Args)]
pub struct Explain {}

pub fn explain(_: &Explain) -> Result<()> {
    Err(Error::failure("not built yet"))
}
