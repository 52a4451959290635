//! `helixa completions`.

use clap::CommandFactory;
use clap_complete::Shell;
use helixa_core::Result;

use super::arguments::Arguments;
use super::console;

#[derive(clap::Args)]
pub struct Completions {
    shell: Shell,
}

pub fn completions(arguments: &Completions) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut Arguments::command(), "helixa", &mut script);
    console::print(String::from_utf8_lossy(&script))
}
