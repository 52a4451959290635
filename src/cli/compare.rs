//! `helixa compare`.

use helixa_core::{Error, Result};

#[derive(clap::Args)]
pub struct Compare {}

pub fn compare(_: &Compare) -> Result<()> {
    Err(Error::failure("not built yet"))
}
