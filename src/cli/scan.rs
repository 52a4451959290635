//! `helixa run --scan`.

use helixa_core::{Error, Result};

use super::arguments::Run;

#[derive(clap::Args)]
pub struct Scan {}

impl Scan {
    pub fn is_asked(&self) -> bool {
        false
    }
}

pub fn scan(_: &Run) -> Result<()> {
    Err(Error::failure("not built yet"))
}
