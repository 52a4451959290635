//! `helixa tune`.

use helixa_core::{Error, Result};

#[derive(clap::Args)]
pub struct Tune {}

pub fn tune(_: &Tune) -> Result<()> {
    Err(Error::failure("not built yet"))
}
