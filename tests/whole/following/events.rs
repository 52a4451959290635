//! What the tests of hard events share.

use helixa_core::hits::{Hit, Hits};
use serde_json::Value;

use super::BARRELS;
use crate::common::{Rig, Shell, barrel_track, cpu, gpu};

/// The figures of `triplet` in a run with these options.
pub fn figures(shell: &Shell, options: &str) -> Value {
    let quiet = "--backend cpu --threads 1 --no-tables --no-report --json --force -o out";
    shell.json(&format!("run --chain triplet {quiet} {options}"))
}

/// `triplet` on `trackml`, in which [`through_barrels`] gives exact hits.
pub fn ideal_rig(settings: &[&str]) -> Rig {
    Rig::on("trackml", "triplet", &[&["field.uniform=2", "kalman.energy_loss=0"], settings].concat())
}

/// The hits of a central track on all ten barrels.
pub fn through_barrels(rig: &Rig, pt: f64, phi: f64, cot: f64) -> Vec<Hit> {
    let layers = BARRELS.map(|name| rig.detector.layer_named(name).unwrap() as u16);
    barrel_track(&rig.detector, &layers, pt, phi, cot)
}

pub fn assert_twins_agree(rig: &Rig, events: &[Hits], least_share: f64) {
    let Some(gpu) = gpu() else { return };
    let agreement = rig.reconstruct(&gpu, events).agreement(&rig.reconstruct(&cpu(), events));
    assert!(agreement >= least_share, "{agreement}");
}
