//! The kernels of the stage `evaluate` against its CPU twin, on the same tracks and vertices.

mod contradictions;
mod like_with_like;
mod made_up;

use helixa_analysis::evaluate::{self, Criteria, Report, Study, Tally, Variable};
use helixa_core::hits::HitIds;
use helixa_core::results::{TrackHits, Tracks, Vertices};
use helixa_core::schedule::{Chain, Placement, Plugin, Slot};
use helixa_core::table::Table;
use helixa_shaders::evaluate::sums::{DISTRIBUTION_VERTEX_Y_PULL, PT_SLICES, VERTEX_Z_SLICES};
use helixa_sim::SimulatedEvent;
use helixa_sim::truth::{Collisions, Particles, Truth};
use serde_json::{Value, json};

use self::made_up::{Size, careless_chain, made_up_event};
use crate::common::{Rig, Shell, cpu, gpu};

/// Residuals differ in their last bits between the backends, and so a width differs by at most this share of itself.
const WIDTH_TOLERANCE: f64 = 1e-4;
/// Those bits also take a few values into the next bin of a histogram. At most this share of them may move.
const MOVED_SHARE: f64 = 2e-3;

const PIXEL_EVENT: Size = Size { collisions: 12, particles: 700, most_hits: 14 };
const SILICON_FIGURES: [&str; 9] = [
    "efficiency_4_layers",
    "efficiency_soft",
    "fake",
    "acts_fake",
    "vertex_efficiency_all",
    "acts_vertex_efficiency",
    "pt_resolution",
    "vertex_z_pull",
    "criteria_efficiency",
];

/// A chain that takes the truth as input, and ends with the evaluation.
pub fn with_evaluation(chain: &Chain, criteria: Criteria) -> Chain {
    let truth = Plugin::new("truth", |setup| {
        setup.input::<HitIds>()?.input::<Truth>()?.input::<Particles>()?.input::<Collisions>().map(drop)
    });
    let mut whole = chain.clone();
    whole.plugins.extend([truth, evaluate::plugin_with(criteria)]);
    whole
}

fn run_batch(slot: &mut Slot, events: &[SimulatedEvent]) -> helixa_core::Result<()> {
    let mut inputs: Vec<&dyn Table> = Vec::new();
    for SimulatedEvent { hits, tpc_hits, ids, truth, particles, collisions, .. } in events {
        inputs.extend([hits as &dyn Table, tpc_hits, ids, truth, particles, collisions]);
    }
    inputs.retain(|table| table.events() > 0);
    slot.run(&inputs)
}

/// All that an evaluation has summed.
struct Summed {
    figures: Value,
    study: Study,
}

impl Summed {
    fn taken_from(slot: &mut Slot) -> Self {
        let (mut tally, study): (Tally, Study) = (slot.take().unwrap(), slot.take().unwrap());
        tally.add_totals(&study);
        Self { figures: Report(tally).json(), study }
    }

    /// Only the evaluation runs where `placement` says, so that both backends judge the same tracks.
    fn of(rig: &Rig, chain: &Chain, placement: &Placement, events: &[SimulatedEvent], batch: usize) -> Self {
        let on_cpu = chain.plugins.iter().map(|stage| stage.name).filter(|&name| name != "evaluate").collect();
        let placement = Placement { on_cpu, ..placement.clone() };
        let mut slot = Slot::new(chain.schedule(&rig.detector).unwrap(), &placement, &[]).unwrap();
        let has_kernels = slot.plan().unwrap().iter().any(|stage| !stage.kernels.is_empty());
        assert_eq!(has_kernels, placement.gpu.is_some());
        events.chunks(batch).for_each(|events| run_batch(&mut slot, events).unwrap());
        Self::taken_from(&mut slot)
    }

    /// Each of these figures must have had cases, and a rate must have had both outcomes.
    fn assert_has(&self, names: &[&str]) {
        for &name in names {
            let details = &self.figures["details"][name];
            let whole = details["denominator"].as_u64().unwrap_or(0);
            let is_mixed = details["numerator"].as_u64().is_none_or(|part| 0 < part && part < whole);
            assert!(whole > 0 && is_mixed, "`{name}` shows nothing: {details}");
        }
        assert!(self.study.slices(PT_SLICES, Variable::Pt).count() > 3);
    }

    fn assert_agrees_with(&self, other: &Self) {
        assert_same_figures(&self.figures, &other.figures);
        let [ours, theirs] = [self, other].map(|summed| serde_json::to_value(&summed.study).unwrap());
        for (key, value) in ours.as_object().unwrap() {
            if key == "distributions" || key == "slices" {
                assert_same_histograms(value, &theirs[key]);
            } else {
                assert!(*value == theirs[key], "the studies differ in `{key}`");
            }
        }
    }
}

fn assert_same_figures(ours: &Value, theirs: &Value) {
    // These have the numerator and the denominator of every figure.
    assert_eq!(ours["details"], theirs["details"]);
    for (name, value) in ours.as_object().unwrap() {
        // A bias is a small difference, and is as exact as the width beside it.
        let width = name.strip_suffix("_bias").map_or(value, |quantity| &ours[format!("{quantity}_resolution")]);
        match width.as_f64().filter(|_| ["resolution", "pull", "bias"].iter().any(|word| name.contains(word))) {
            Some(width) => {
                let difference = value.as_f64().unwrap() - theirs[name].as_f64().unwrap();
                assert!(difference.abs() <= WIDTH_TOLERANCE * width, "{name}: {value} and {}", theirs[name]);
            }
            None => assert_eq!(*value, theirs[name], "{name}"),
        }
    }
}

/// Each histogram is a list of bins with their counts.
fn assert_same_histograms(ours: &Value, theirs: &Value) {
    let bins_of_values = |histogram: &Value| -> Vec<u32> {
        let filled: Vec<(u32, usize)> = serde_json::from_value(histogram.clone()).unwrap();
        filled.into_iter().flat_map(|(bin, count)| std::iter::repeat_n(bin, count)).collect()
    };
    let (mut all, mut moved) = (0, Vec::new());
    for (index, histogram) in ours.as_array().unwrap().iter().enumerate() {
        let [ours, theirs] = [histogram, &theirs[index]].map(bins_of_values);
        assert_eq!(ours.len(), theirs.len(), "histogram {index}");
        all += ours.len();
        moved.extend(ours.into_iter().zip(theirs).filter(|(ours, theirs)| ours != theirs).map(|bins| (index, bins)));
    }
    assert!(moved.len() as f64 <= MOVED_SHARE * all as f64, "of {all} values, these are in other bins: {moved:?}");
}

/// Compares the backends, and the GPU with itself in other batches. Returns the GPU's sums.
fn compare(rig: &Rig, chain: &Chain, events: &[SimulatedEvent], batches: &[usize]) -> Option<Summed> {
    let gpu = gpu()?;
    let on_gpu = Summed::of(rig, chain, &gpu, events, events.len());
    assert_eq!(on_gpu.figures["events"], events.len());
    Summed::of(rig, chain, &cpu(), events, 1).assert_agrees_with(&on_gpu);
    for &batch in batches {
        let again = Summed::of(rig, chain, &gpu, events, batch);
        assert_eq!(again.figures, on_gpu.figures, "batches of {batch}");
        assert!(json!(again.study) == json!(on_gpu.study), "batches of {batch}");
    }
    Some(on_gpu)
}

#[test]
fn simulated_silicon_events_give_the_same_sums_in_any_batches() {
    let mut rig = Rig::new("ca", &["collisions.pileup=25", "beam.x=0.3", "beam.y=-0.2"]);
    let events = rig.simulate("ttbar-pu50", 0..4);
    let Some(summed) = compare(&rig, &with_evaluation(&rig.chain, Criteria::cms()), &events, &[1, 3]) else { return };
    summed.assert_has(&["efficiency_3_layers", "fake", "vertex_efficiency_all", "d0_pull", "vertex_z_pull"]);
    // The later distributions are of times and decays, which `timing` compares.
    assert!((0..=DISTRIBUTION_VERTEX_Y_PULL).all(|index| summed.study.distribution(index).size() > 30));
    assert!(summed.study.slices(VERTEX_Z_SLICES, Variable::Multiplicity).count() > 3);
}

#[test]
fn simulated_events_in_planes_give_the_same_sums() {
    let mut rig = Rig::on("spectrometer", "planes", &[]);
    let events = rig.simulate("fixed-target", 0..30);
    let (chain, Some(gpu)) = (with_evaluation(&rig.chain, Criteria::default()), gpu()) else { return };
    let summed = Summed::of(&rig, &chain, &gpu, &events, 7);
    // The slopes are so precise that the rounding of the true ones moves many small residuals into other bins.
    assert_same_figures(&Summed::of(&rig, &chain, &cpu(), &events, 1).figures, &summed.figures);
    for name in ["efficiency", "fake", "tx_pull", "qop_pull", "p_resolution", "vertex_efficiency"] {
        assert!(summed.figures["details"][name]["denominator"].as_u64() > Some(20), "{name}");
    }
}

#[test]
fn simulated_tpc_events_give_the_same_sums() {
    let mut rig = Rig::on("alice-tpc", "tpc", &["ions.dn_deta=100"]);
    let events = rig.simulate("pbpb-central", 0..2);
    let Some(summed) = compare(&rig, &with_evaluation(&rig.chain, Criteria::alice()), &events, &[1]) else { return };
    summed.assert_has(&["efficiency_all_primaries", "qopt_pull", "pt_resolution"]);
}

#[test]
fn careless_tracks_give_the_same_sums_by_any_criteria() {
    let rig = Rig::new("ca", &[]);
    let events: Vec<_> = (0..4).map(|seed| made_up_event(seed, PIXEL_EVENT)).collect();
    let mut efficiencies = Vec::new();
    for words in ["cms", "acts,min_pt=0.3", "trackml,max_radius=2", "alice,min_hits=5,purity=0.6", "all,purity=0"] {
        let criteria = Criteria::cms().changed_by(&Vec::from_iter(words.split(',').map(str::to_owned))).unwrap();
        let Some(summed) = compare(&rig, &with_evaluation(&careless_chain(true), criteria), &events, &[]) else {
            return;
        };
        summed.assert_has(&SILICON_FIGURES);
        summed.assert_has(&["duplicate", "vertex_fake", "vertex_merged", "vertex_split", "acts_vertex_unmatched"]);
        assert!(!efficiencies.contains(&summed.study.efficiency), "{words}");
        efficiencies.push(summed.study.efficiency);
    }
}

#[test]
fn empty_and_stopped_events_count_wherever_they_are_in_a_batch() {
    let rig = Rig::new("ca", &[]);
    let empty = Size { collisions: 0, particles: 0, most_hits: 0 };
    let invisible = Size { collisions: 2, particles: 5, most_hits: 0 };
    let stopped = Size { collisions: made_up::COLLISIONS_THAT_STOP, ..PIXEL_EVENT };
    let sizes = [stopped, PIXEL_EVENT, empty, empty, PIXEL_EVENT, invisible, stopped, empty];
    let events: Vec<_> = (0..).zip(sizes).map(|(seed, size)| made_up_event(seed, size)).collect();
    let chain = with_evaluation(&careless_chain(true), Criteria::cms());
    let Some(summed) = compare(&rig, &chain, &events, &[1, 2]) else { return };
    summed.assert_has(&SILICON_FIGURES);
    assert_eq!(compare(&rig, &chain, &events[2..3], &[]).unwrap().figures["tracks"], 0);
}

#[test]
fn a_chain_without_vertexing_has_no_figures_of_vertices() {
    let chain = with_evaluation(&careless_chain(false), Criteria::cms());
    let Some(summed) = compare(&Rig::new("ca", &[]), &chain, &[made_up_event(1, PIXEL_EVENT)], &[]) else { return };
    summed.assert_has(&["efficiency_4_layers", "fake", "z0_pull"]);
    assert!(summed.figures.get("vertices").is_none());
}

#[test]
fn large_events_and_long_tracks_stay_within_the_loops_of_a_software_driver() {
    let crowded = made_up_event(1, Size { collisions: 400, particles: 22_000, most_hits: 16 });
    assert!(crowded.ids.rows() > 150_000);
    let chain = with_evaluation(&careless_chain(true), Criteria::acts());
    let Some(summed) = compare(&Rig::new("ca", &[]), &chain, &[crowded], &[]) else { return };
    summed.assert_has(&SILICON_FIGURES);

    let central = made_up_event(2, Size { collisions: 1, particles: 7500, most_hits: 320 });
    assert!(central.ids.rows() > 1_000_000);
    let chain = with_evaluation(&careless_chain(true), Criteria::alice());
    let summed = compare(&Rig::on("alice-tpc", "tpc", &[]), &chain, &[central], &[]).unwrap();
    summed.assert_has(&["efficiency", "clone", "clone_all_tracks", "fake", "pt_resolution"]);
}

#[test]
fn a_spread_of_over_a_million_values_goes_on_as_a_histogram() {
    let events: Vec<_> = (0..3).map(|seed| made_up_event(seed, PIXEL_EVENT)).collect();
    // One earlier value stands for the million, so that the new ones decide the width.
    let mut earlier = json!(Tally::default());
    earlier["samples"] = json!({ "z0_pull": { "exact": "", "binned": [[5000, 1]] } });
    let mut chain = with_evaluation(&careless_chain(true), Criteria::cms());
    let Some(exact) = compare(&Rig::new("ca", &[]), &chain, &events, &[]) else { return };
    chain.plugins.push(Plugin::new("earlier", move |setup| {
        setup.resource(serde_json::from_value::<Tally>(earlier.clone()).unwrap());
        Ok(())
    }));
    let binned = compare(&Rig::new("ca", &[]), &chain, &events, &[1]).unwrap();
    let [exact_size, binned_size] =
        [&exact, &binned].map(|summed| summed.figures["details"]["z0_pull"]["denominator"].as_u64().unwrap());
    assert!(exact_size > 100 && binned_size == exact_size + 1);
    let ratio = binned.figures["z0_pull"].as_f64().unwrap() / exact.figures["z0_pull"].as_f64().unwrap();
    assert!(ratio != 1.0 && (ratio - 1.0).abs() < 0.02, "{ratio}");
}

#[test]
fn only_sums_come_back_and_a_batch_counts_once_wherever_it_runs() {
    let Some(gpu) = gpu() else { return };
    let mut rig = Rig::new("ca", &["collisions.pileup=3"]);
    let events = rig.simulate("ttbar-pu50", 0..3);
    let chain = with_evaluation(&rig.chain, Criteria::default());
    let mut slot = Slot::new(chain.schedule(&rig.detector).unwrap(), &gpu, &[]).unwrap();
    run_batch(&mut slot, &events[..1]).unwrap();
    assert!(slot.take_times().reruns > 0);
    let on_host = [
        slot.get::<Tracks>().unwrap().rows(),
        slot.get::<TrackHits>().unwrap().rows(),
        slot.get::<Vertices>().unwrap().rows(),
        slot.get::<Truth>().unwrap().rows(),
    ];
    assert_eq!(on_host, [0; 4]);
    slot.without_gpu(|slot| run_batch(slot, &events[1..2])).unwrap();
    run_batch(&mut slot, &events[2..]).unwrap();

    let summed = Summed::taken_from(&mut slot);
    let particles: usize = events.iter().map(|event| event.particles.rows()).sum();
    assert_eq!(summed.figures["events"], 3);
    assert_eq!(summed.figures["details"]["efficiency_all_particles"]["denominator"], particles);
    assert_eq!(summed.figures["details"]["fake"]["denominator"], summed.figures["tracks"]);
}

#[test]
fn run_on_the_gpu_reports_what_evaluate_finds_in_its_files() {
    if gpu().is_none() {
        return;
    }
    let shell = Shell::new();
    shell.ok("run --events 3 --set collisions.pileup=10 --backend gpu --batch 2 --criteria acts,min_hits=4 -o out");
    let report: Value = serde_json::from_str(&shell.read("out/report.json")).unwrap();
    let from_files = shell.json("evaluate out/sim out/reco --criteria acts,min_hits=4 --json --no-report");
    assert!(from_files["details"]["pt_resolution"]["denominator"].as_u64().unwrap() > 100);
    assert_same_figures(&from_files, &report["figures"]);
}
