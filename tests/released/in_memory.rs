//! Efficiency against pile-up: simulates into memory, and reconstructs every sample with one reconstructor.
//!
//! `cargo run --release --example in_memory`

use helixa::{Options, Reconstructor};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut reconstructor = Reconstructor::new(&Options::new().with("detector", "cms-pixel").with("chain", "ca"))?;
    let folder = tempfile::tempdir()?;
    for pileup in [0, 25, 50] {
        let events =
            helixa::simulate(&Options::new().with("events", "10").with("set", format!("collisions.pileup={pileup}")))?;
        let found = reconstructor.reconstruct(&events)?;
        let hard = found.floats("tracks", "pt")?.into_iter().filter(|&pt| pt > 2.0).count();

        let [sim, reco] = ["sim", "reco"].map(|part| folder.path().join(format!("{part}-{pileup}")));
        events.write(&sim)?;
        found.write(&reco)?;
        let efficiency = helixa::evaluate(sim, reco, &Options::new())?.get("efficiency_4_layers").unwrap_or(f64::NAN);
        println!("pile-up {pileup}: {hard} tracks above 2 GeV, efficiency {efficiency:.1} %");
    }
    Ok(())
}
