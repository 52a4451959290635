//! `helixa display`.

use helixa_core::{Error, Result};

#[derive(clap::Args)]
pub struct Display {}

pub fn display(_: &Display) -> Result<()> {
    Err(Error::failure("not built yet"))
}
