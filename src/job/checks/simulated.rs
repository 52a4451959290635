//! The checks of `run`, whose hits are drawn from the very description that reconstructs them.
//!
//! Only misaligned modules and the vertices of a HepMC file can contradict it. With either, the first events are run
//! once more on the CPU, so that no table need leave the GPU.

use helixa_core::Result;
use helixa_core::context::Interrupt;
use helixa_core::schedule::{Chain, Placement, Slot};
use helixa_core::table::Table;

use super::idle::is_off;
use super::survey::{Survey, Surveyor};
use super::{beam, chi2};
use crate::job::sample::Simulation;

/// The events that are run again end with the one that brings their hits to this number.
const ENOUGH_HITS: usize = 100_000;

pub(super) fn is_idealised(scenario: &toml::Table) -> bool {
    is_off(scenario, "physics.smearing") || is_off(scenario, "physics.scattering")
}

/// Returns the warnings about a simulation that `chain` reconstructs.
pub(in crate::job) fn check_simulation(
    simulation: &Simulation,
    chain: &Chain,
    interrupt: &Interrupt,
) -> Result<Vec<String>> {
    let description = &simulation.detector.description;
    let is_misaligned = description.defects.shift > 0.0 || description.defects.rotation > 0.0;
    let reads_files = simulation.simulator.reads_files();
    if !is_misaligned && !reads_files {
        return Ok(Vec::new());
    }
    let survey = survey_of(simulation, chain, interrupt)?;
    let mut findings = Vec::from_iter(chi2::too_high(&survey, &simulation.detector).filter(|_| is_misaligned));
    if reads_files {
        let is_moved = !is_off(&simulation.info.settings, "hepmc.beam_spot");
        let also = " Give `--set hepmc.beam_spot=false` too, since the HepMC file has already placed its collisions.";
        let of_beam = beam::contradictions(&survey, &description.beam);
        findings.extend(of_beam.into_iter().map(|finding| if is_moved { finding + also } else { finding }));
    }
    Ok(findings)
}

fn survey_of(simulation: &Simulation, chain: &Chain, interrupt: &Interrupt) -> Result<Survey> {
    let schedule = chain.schedule(&simulation.detector)?;
    let outputs: Vec<_> = ["tracks", "vertices"].into_iter().filter(|table| schedule.writes(table)).collect();
    let mut slot = Slot::new(schedule, &Placement::default(), &outputs)?;
    let surveyor = Surveyor::new(&simulation.detector);
    let (mut survey, mut hits) = (Survey::default(), 0);
    for number in simulation.numbers() {
        if survey.is_complete() || hits >= ENOUGH_HITS {
            break;
        }
        interrupt.check()?;
        let event = simulation.simulator.try_event(number)?;
        hits += event.ids.rows();
        let is_tpc = simulation.detector.description.tpc.is_some();
        let input: &dyn Table = if is_tpc { &event.tpc_hits } else { &event.hits };
        slot.run(&[input])?;
        surveyor.add(&mut survey, surveyor.of_batch(&slot, [None].into_iter()));
    }
    Ok(survey)
}
