//! Every stage's kernels against their twin on the CPU.
//!
//! Each stage runs alone on the GPU, so it gets the very input that its twin got, and no difference is inherited from
//! an earlier stage. `--nocapture` prints a line for each table.

mod comparison;
mod matching;
mod rules;
mod snapshot;
mod spoilt;

use std::collections::BTreeSet;

use helixa_core::gpu::GpuOptions;
use helixa_core::imported::{
    GivenDoublet, GivenDoublets, GivenHit, GivenHits, GivenSeed, GivenSeeds, GivenTrack, GivenTracks,
};
use helixa_core::results::TrackHits;
use helixa_core::schedule::{Placement, Slot};
use helixa_core::table::Table;
use helixa_core::testing;

pub use self::rules::Precision;
use self::rules::Rule;
pub use self::snapshot::Snapshot;
use super::events::Event;
use super::subject::{
    Subject, for_each_of, for_every_chain, is_software, planar_subjects, subject, subjects, timed_planes,
};
use crate::common::{Rig, cpu, gpu};

/// The tables that leave a chain, whether or not a stage reads them.
const RESULTS: [&str; 7] =
    ["seeds", "tracks", "track_hits", "track_couplings", "track_origins", "vertices", "track_vertices"];

const TPC_RESIDUALS: &str = "tpc_residuals";

/// The chains that start from a user's seeds or candidates. No preset has their first stages.
const IMPORTING_CHAINS: [&[&str]; 4] = [
    &["hit_index", "given_doublets"],
    &["given_seeds"],
    &["given_kalman_fit"],
    &["hit_index", "given_candidates", "fit", "quality", "given_selection", "tracks"],
];

/// Prints how the tables of two twins differ, and returns what is beyond the precision or was hardly compared.
pub fn faults_between(label: &str, expected: &Snapshot, found: &Snapshot, precision: Precision) -> Vec<String> {
    let mut faults = Vec::new();
    for table in comparison::compare(expected, found, precision) {
        println!("{label:<33}{table}");
        faults.extend(table.faults().iter().map(|fault| format!("{label}: {fault}")));
    }
    faults
}

/// The faults of each of `stages`, when it alone is on the GPU.
pub fn faults_of_stages(name: &str, rig: &Rig, stages: &[&str], inputs: &[&dyn Table], gpu: &Placement) -> Vec<String> {
    let run = |placement: &Placement, outputs: &[&str]| {
        let mut slot = rig.slot(placement, outputs);
        slot.run(inputs).unwrap();
        let notes = slot.notes();
        assert!((0..notes.events()).all(|event| !notes.is_stopped(event)), "{name}: an event has reached a work limit");
        slot
    };
    let mut twin = run(&cpu(), &[]);
    let plans = twin.plan().unwrap();
    let mut faults = Vec::new();
    for &stage in stages {
        // A list of tracks in z alone gives no impact parameters.
        let has_rows = |table: &&str| *table != "track_impacts" || plans.len() > 1;
        let written = &plans.iter().find(|plan| plan.name == stage).unwrap().writes;
        let tables = &Vec::from_iter(written.iter().copied().filter(has_rows));
        let on_cpu = plans.iter().map(|plan| plan.name).filter(|name| *name != stage).collect();
        let mut slot = run(&Placement { on_cpu, ..gpu.clone() }, tables);
        let on_gpu = slot.plan().unwrap().into_iter().filter(|plan| !plan.kernels.is_empty());
        assert_eq!(Vec::from_iter(on_gpu.map(|plan| plan.name)), [stage], "{name}: the stages with kernels");
        let [expected, found] = [&twin, &slot].map(|slot| Snapshot::in_slot(slot, tables));
        faults.extend(faults_between(&format!("{name} {stage}"), &expected, &found, Precision::of_stage(stage)));
    }
    faults
}

/// A device that can take whole events, which need larger buffers than WebGPU promises. `None` after a visible skip.
fn large_gpu() -> Option<Placement> {
    let gpu = testing::open_gpu(GpuOptions { max_binding_bytes: None, ..testing::strict_options() })?;
    Some(Placement { gpu: Some(gpu), on_cpu: Vec::new() })
}

/// A light event, and then the busiest with some hits doubled to make ties. A software driver would take minutes over
/// all of that, so it gets a wedge of the same density.
fn tracking_sample(subject: &Subject, gpu: &Placement) -> Vec<Event> {
    let whole = subject.busiest().with_ties();
    let wedge = whole.filter(|row| match &whole {
        Event::Hits(hits) => hits.y[row].abs() < -0.2 * hits.x[row],
        Event::Clusters(clusters) => clusters.sector[row] < 2,
        Event::Tracks(_) => true,
    });
    vec![subject.busy[0].clone(), if is_software(gpu) { wedge } else { whole }]
}

/// Enough collisions to compare their vertices, of which an event in a TPC has only one.
fn vertexing_sample(subject: &Subject) -> Vec<Event> {
    let events = if subject.is_for_tpc() { 60 } else { 3 };
    subject.simulate(&["collisions.pileup=50", "ions.dn_deta=5"], 0..events).iter().map(Event::with_ties).collect()
}

fn tables(events: &[Event]) -> Vec<&dyn Table> {
    events.iter().map(Event::table).collect()
}

#[test]
fn every_stage_of_every_preset_agrees_with_its_twin() {
    let Some(gpu) = large_gpu() else { return };
    for_every_chain(|subject| {
        let rig = Rig::on(subject.detector_name, &subject.name, &[]);
        let stages = Vec::from_iter(subject.stages.iter().map(|(stage, _)| *stage));
        let (tracking, vertexing) = stages.split_at(stages.iter().take_while(|stage| **stage != "load_tracks").count());
        let mut faults =
            faults_of_stages(&subject.name, &rig, tracking, &tables(&tracking_sample(subject, &gpu)), &gpu);
        // A chain of seeds or links has no such stages, and is spared the simulation.
        if !vertexing.is_empty() {
            faults.extend(faults_of_stages(&subject.name, &rig, vertexing, &tables(&vertexing_sample(subject)), &gpu));
        }
        assert!(faults.is_empty(), "{faults:#?}");
    });
}

#[test]
fn the_methods_that_no_preset_chooses_agree_with_their_twins() {
    let Some(gpu) = gpu() else { return };
    let methods = [
        ("ca", "fit", "fit.method=riemann"),
        ("vertices", "vertices", "vertex.method=dbscan"),
        ("vertices", "vertices", "vertex.method=iterative"),
    ];
    let mut faults = Vec::new();
    for (chain, stage, setting) in methods {
        let events = vertexing_sample(subject(chain));
        faults.extend(faults_of_stages(setting, &Rig::new(chain, &[setting]), &[stage], &tables(&events), &gpu));
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn the_stages_that_use_times_or_find_decays_agree_with_their_twins() {
    let Some(gpu) = large_gpu() else { return };
    let jets = ["collisions={signal='jets',pileup=20}", "jets={count=40,pt_max=100,b_fraction=1}"];
    let cases: [(_, &[_], _); 2] = [
        ("ca", &["doublets", "selection", "track_times", "vertices", "secondary_vertices"], 3),
        ("triplet", &["follow"], 1),
    ];
    let mut faults = Vec::new();
    for (chain, stages, count) in cases {
        let subject = Subject::with_all_stages(chain);
        let events = if count == 1 { subject.busy[..1].to_vec() } else { subject.simulate(&jets, 0..count) };
        faults.extend(faults_of_stages(chain, &subject.rig(), stages, &tables(&events), &gpu));
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn the_stages_through_planes_agree_with_their_twins() {
    let Some(gpu) = gpu() else { return };
    let stages: [(_, &[_]); 3] = [
        ("plane_search", &["tracks", "track_hits"]),
        ("plane_fit", &["tracks", "track_hits", "plane_states"]),
        ("residuals", &["probes"]),
    ];
    for_each_of(planar_subjects().iter().chain([&timed_planes()]), |subject| {
        let mut faults = Vec::new();
        for (stage, outputs) in stages {
            let [expected, found] = [cpu(), subject.isolating(stage, &gpu)].map(|placement| {
                let slot = &mut subject.try_slot(&placement, &[&subject.outputs, outputs].concat()).unwrap();
                subject.run(slot, &subject.busy);
                Snapshot::in_slot(slot, outputs)
            });
            faults.extend(faults_between(stage, &expected, &found, Precision::of_stage(stage)));
        }
        assert!(faults.is_empty(), "{faults:#?}");
    });
}

/// The tracks that `ca` finds in one event, as a user would bring them.
fn imported_tables(event: &Event) -> (GivenSeeds, GivenTracks, GivenHits) {
    let mut slot: Slot = subject("ca").slot(&cpu());
    slot.run(&[event.table()]).unwrap();
    let found = slot.get::<TrackHits>().unwrap();
    let (mut seeds, mut tracks, mut first) = (Vec::new(), Vec::new(), 0);
    for ids in found.track_id.chunk_by(|a, b| a == b) {
        let hits = &found.hit[first..first + ids.len()];
        let layers = BTreeSet::from_iter(hits.iter().map(|&hit| event.layer(hit as usize)));
        let (bottom, middle, top) = (hits[0], hits[hits.len() / 2], hits[hits.len() - 1]);
        seeds.push(GivenSeed { bottom, middle, top, quality: 1.0, z_vertex: f32::NAN });
        let (n_hits, n_layers) = (hits.len() as u32, layers.len() as u32);
        tracks.push(GivenTrack { first: first as u32, n_hits, n_layers, id_low: ids[0], id_high: 7 });
        first += hits.len();
    }
    let hits = found.hit.iter().map(|&hit| GivenHit { hit });
    (seeds.into_iter().collect(), tracks.into_iter().collect(), hits.collect())
}

#[test]
fn the_stages_that_import_seeds_and_candidates_agree_with_their_twins() {
    let Some(gpu) = gpu() else { return };
    let event = subject("ca").simulate(&["collisions.pileup=50"], 0..1).remove(0);
    let (seeds, tracks, hits) = imported_tables(&event);
    let doublet =
        |(pair, place): (&[u32], u8)| GivenDoublet { inner: pair[0], outer: pair[1], score: f32::from(place % 4) };
    let mut doublets: Vec<_> = hits.hit.windows(2).zip((0..=u8::MAX).cycle()).map(doublet).collect();
    doublets.sort_by_key(|doublet| doublet.outer);
    let doublets: GivenDoublets = doublets.into_iter().collect();
    let mut faults = Vec::new();
    for stages in IMPORTING_CHAINS {
        let mut rig = Rig::new("vertices", &[]);
        rig.chain.settings.clear();
        rig.chain.plugins =
            helixa_systems::plugins().into_iter().filter(|plugin| stages.contains(&plugin.name)).collect();
        faults.extend(faults_of_stages(
            "imported",
            &rig,
            stages,
            &[event.table(), &seeds, &tracks, &hits, &doublets],
            &gpu,
        ));
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn whole_chains_find_the_same_on_both_backends() {
    let Some(gpu) = large_gpu() else { return };
    for_every_chain(|subject| {
        let busiest = &tracking_sample(subject, &gpu)[1..];
        let [found, expected] = [&gpu, &cpu()].map(|placement| subject.reconstruct(placement, busiest).remove(0));
        println!("{:.3} % of {} are the same", 100.0 * found.agreement(&expected), expected.found.len());
        assert!(expected.found.len() > 50, "{expected:?}");
        assert!(!expected.is_stopped, "{expected:?}");
        assert!(found.agreement(&expected) >= 0.999, "{}", found.agreement(&expected));
    });
}

#[test]
fn no_stage_escapes_the_comparison() {
    let extended = Subject::with_all_stages("ca");
    let in_presets = subjects()
        .iter()
        .chain([&extended])
        .chain(planar_subjects())
        .flat_map(|subject| &subject.stages)
        .map(|(stage, _)| *stage);
    let compared = BTreeSet::from_iter(
        in_presets.chain(IMPORTING_CHAINS.concat()).chain(helixa_systems::cells::STAGES).chain([TPC_RESIDUALS]),
    );
    assert_eq!(compared, BTreeSet::from_iter(helixa_systems::plugins().iter().map(|plugin| plugin.name)));
}

#[test]
fn no_table_that_a_stage_hands_on_has_a_column_that_is_not_compared() {
    let mut handed_on = BTreeSet::from(RESULTS);
    for subject in subjects() {
        handed_on.extend(subject.slot(&cpu()).plan().unwrap().into_iter().flat_map(|plan| plan.reads));
    }
    for table in handed_on {
        let workspace = rules::of_table(table).columns.iter().find(|(_, rule)| matches!(rule, Rule::Workspace));
        assert_eq!(workspace.map(|(columns, _)| columns), None, "these columns of `{table}` are not compared");
    }
}

#[test]
fn the_residuals_of_a_tpc_agree_with_their_twin() {
    let Some(gpu) = gpu() else { return };
    let subject = Subject::changed("tpc", &[], &["residuals".to_owned()]);
    let [expected, found] = [cpu(), subject.isolating(TPC_RESIDUALS, &gpu)].map(|placement| {
        let slot = &mut subject.try_slot(&placement, &[&subject.outputs[..], &["probes"]].concat()).unwrap();
        subject.run(slot, &subject.busy);
        Snapshot::in_slot(slot, &["probes"])
    });
    let faults = faults_between("tpc_residuals", &expected, &found, Precision::of_stage("tpc_residuals"));
    assert!(faults.is_empty(), "{faults:#?}");
}
