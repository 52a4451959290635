//! Efficiency against pile-up, from memory to memory, with one reconstructor for all samples.
//!
//! `cargo run --release --example in_memory`

use helixa::{Chain, Criteria, Detector, Figures, Reconstructor, Scenario, Simulator};

/// A track above this pT in GeV counts as hard.
const HARD_PT: f32 = 2.0;

fn main() -> helixa::Result<()> {
    let detector = Detector::preset("cms-pixel")?;
    let chain = Chain::preset("ca")?.set("doublets.min_pt", 0.4)?;
    let mut reconstructor = Reconstructor::builder().detector(&detector).chain(chain).build()?;
    for pileup in [0, 25, 50] {
        let scenario = Scenario::preset("ttbar-pu50")?.set("collisions.pileup", pileup)?;
        let events = Simulator::new(&detector, scenario).events(0..10)?;
        let found = reconstructor.reconstruct(&events)?;

        let pt: &[f32] = found.table("tracks")?.column("pt")?;
        let hard = pt.iter().filter(|&&pt| pt > HARD_PT).count();
        let figures = Figures::of(&events, &found, &Criteria::default())?;
        let efficiency = figures.get("efficiency_4_layers").unwrap_or(f64::NAN);
        println!("pile-up {pileup}: {hard} tracks above {HARD_PT} GeV, efficiency {efficiency:.1} %");
    }
    Ok(())
}
