//! The arguments as they are typed, and the jobs that they ask for. The doc comments are the help texts.

mod designing;
mod groups;
mod measuring;
mod producing;
mod studying;

use clap::builder::PossibleValuesParser;
use clap::{Args, CommandFactory, Parser, Subcommand};
use clap_complete::Shell;

pub use self::designing::Detector;
pub use self::groups::ChangeOptions;
pub use self::measuring::{Bench, Profile};
pub use self::producing::{Align, Reconstruct, Run, Simulate};
pub use self::studying::{Compare, Display, Evaluate, Explain, Tune};
use crate::config::Registry;

/// Simulates particle collisions, and reconstructs tracks and vertices on any GPU or on the CPU.
///
/// Start with `helixa run`. Units are mm, GeV, T and rad. `helixa config` lists the presets.
#[derive(Parser)]
#[command(name = "helixa", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

impl Arguments {
    /// The whole command line. The tables that `--keep` takes depend on the stages.
    pub fn definition(registry: &Registry) -> clap::Command {
        let kept = PossibleValuesParser::new(registry.kept_tables());
        Self::command().mut_subcommand("reconstruct", |command| command.mut_arg("keep", |keep| keep.value_parser(kept)))
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Simulate events, reconstruct them, and print the efficiency, the fake rate and the time of each stage
    Run(Run),
    /// Draw a detector's layout, material, hits and analytic resolution, without any events
    Detector(Detector),
    /// Simulate events, and write their hits and their truth
    Simulate(Simulate),
    /// Find tracks and vertices in files of hits
    Reconstruct(Reconstruct),
    /// Find where the modules really are from the tracks through them, and write a table of modules and a page
    Align(Align),
    /// Compare a reconstruction with the truth of its input, and write a report
    Evaluate(Evaluate),
    /// Measure how many events a second are reconstructed, without reading or writing files
    Bench(Bench),
    /// Show where time and memory go, and find the quickest batch size and backend
    Profile(Profile),
    /// Name the cut that lost each missed particle
    Explain(Explain),
    /// Search for the settings that give the highest efficiency on events with truth, or a detector's best resolution
    Tune(Tune),
    /// Overlay the plots of up to six reconstructions
    Compare(Compare),
    /// Draw one event as an interactive page
    Display(Display),
    /// List the presets, or print one as TOML with every setting explained
    Config(Show),
    /// List the GPUs, and say which one `--backend auto` uses
    Devices,
    /// Print a script that lets a shell complete helixa's commands and options
    Completions {
        /// The shell that will read the script
        shell: Shell,
    },
}

#[derive(Args)]
pub struct Show {
    /// Print this preset, which may be a detector, a scenario or a chain
    #[arg(conflicts_with_all = ["scenario", "chain"])]
    pub preset: Option<String>,
    /// Print this detector, which is a preset or a TOML file. With a chain, check the chain against it instead
    #[arg(long)]
    pub detector: Option<String>,
    /// Print this scenario, which is a preset or a TOML file
    #[arg(long, conflicts_with = "chain")]
    pub scenario: Option<String>,
    /// Print this chain, which is a preset or a TOML file
    #[arg(long)]
    pub chain: Option<String>,
    #[command(flatten)]
    pub changes: ChangeOptions,
}
