//! `helixa profile`.

use helixa_core::{Error, Result};

#[derive(clap::Args)]
pub struct Profile {}

pub fn profile(_: &Profile) -> Result<()> {
    Err(Error::failure("not built yet"))
}
