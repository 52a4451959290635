//! The typed API, held against the program.

use helixa::stage::{Batch, Gpu, Hits, Kernel, Setup, Stage, Table, table};
use helixa::{
    Backend, Chain, Criteria, Detector, ErrorKind, Figures, Input, Reconstructor, Scenario, Simulator, Tables,
};

use super::assert_same_files;
use crate::common::Shell;

fn muons(detector: &Detector, count: u32, events: std::ops::Range<u64>) -> Tables {
    let scenario = Scenario::preset("muons").unwrap().set("gun.count", count).unwrap();
    Simulator::new(detector, scenario).seed(5).events(events).unwrap()
}

fn pixels() -> Detector {
    Detector::preset("cms-pixel").unwrap()
}

fn on_cpu(chain: Chain) -> helixa::ReconstructorBuilder {
    Reconstructor::builder().chain(chain).backend(Backend::Cpu)
}

fn ca() -> Chain {
    Chain::preset("ca").unwrap()
}

#[test]
fn typed_calls_give_the_tables_and_figures_of_the_program() {
    let shell = Shell::new();
    let events = muons(&pixels().set("field.uniform", 2.0).unwrap(), 30, 4..7);
    let found = on_cpu(ca().set("walk.min_hits", 4).unwrap()).build().unwrap().reconstruct(&events).unwrap();
    let criteria = Criteria::preset("cms").unwrap().set("min_pt", 2.0).unwrap();
    let figures = Figures::of(&events, &found, &criteria).unwrap();

    let sample = "--scenario muons --set gun.count=30 --set field.uniform=2.0 --seed 5 --first-event 4 --events 3";
    shell.ok(&format!("simulate {sample} -o sim"));
    shell.ok("reconstruct sim --set walk.min_hits=4 --backend cpu -o reco");
    assert_same_files(&shell, &events, "sim");
    assert_same_files(&shell, &found, "reco");
    assert_eq!(figures.to_string(), shell.ok("evaluate sim reco --criteria cms,min_pt=2 --no-report"));
    assert!(figures.get("criteria_efficiency").unwrap() > 90.0);
}

#[test]
fn the_slices_of_the_events_make_up_each_table() {
    // The first sample has events without a hit, and the second has several chunks.
    for (count, events, min_chunks) in [(0, 3..6, 1), (400, 0..80, 2)] {
        let tables = muons(&pixels(), count, events.clone());
        assert!(tables.chunks("hits").count() >= min_chunks);
        assert_eq!(tables.events().map(|event| event.number()).collect::<Vec<_>>(), events.collect::<Vec<_>>());
        let mut x: Vec<f32> = Vec::new();
        for event in tables.events() {
            let hits = event.table("hits").unwrap();
            assert_eq!(hits.column::<u64>("event").unwrap(), vec![event.number(); hits.len()]);
            x.extend(hits.column::<f32>("x").unwrap());
        }
        assert_eq!(x, tables.table("hits").unwrap().column::<f32>("x").unwrap());
    }
}

#[test]
fn mistakes_are_errors_that_name_their_cause() {
    let tables = muons(&pixels(), 1, 0..1);
    let (hits, event) = (tables.table("hits").unwrap(), tables.events().next().unwrap());
    let bad_chain = on_cpu(ca().set("walk.min_hit", 4).unwrap()).detector(&pixels());
    let mistakes = [
        (Detector::preset("ca").err(), "unknown detector `ca`"),
        (Detector::from_file("absent.toml").err(), "absent.toml"),
        (pixels().set("walk.min_hits", 4).err(), "not a setting of a detector"),
        (pixels().set("layers.B1.barrel.radius", -1).err(), "radius"),
        (Scenario::from_toml("gun.pt_min = 0").err(), "gun.pt_min"),
        (ca().set("field.uniform", 2.0).err(), "not a setting of a chain"),
        (bad_chain.build().err(), "walk.min_hit"),
        (on_cpu(ca()).batch(0).build().err(), "--batch"),
        (Criteria::default().set("purity", 2).err(), "purity"),
        (tables.table("tracks").err(), "no table `tracks`"),
        (hits.column::<f32>("w").err(), "no column `w`"),
        (hits.column::<i64>("x").err(), "values of f32"),
        (event.table("modules").err(), "no event"),
    ];
    for (error, cause) in mistakes {
        let error = error.expect(cause);
        assert_eq!(error.kind(), ErrorKind::Input, "{error}");
        assert!(error.to_string().contains(cause), "{error}");
    }
}

table! {
    pub struct Sizes("sizes") of Size { hits: u32 }
}

static COUNT: Kernel = Kernel::new(
    "count",
    "count.wgsl",
    "fn count(event: u32) { set_sizes_hits(event, hits_end(event) - hits_begin(event)); }",
);

struct CountHits;

impl Stage for CountHits {
    const NAME: &'static str = "count_hits";
    type Reads = (Hits,);
    type Writes = (Sizes,);

    fn new(_: &mut Setup) -> helixa::Result<Self> {
        Ok(Self)
    }

    fn on_gpu(&self, gpu: &mut Gpu, (hits,): (&Hits,), (sizes,): (&mut Sizes,)) {
        gpu.shape_per_event(sizes, 1);
        gpu.for_rows(&COUNT, sizes).read(hits).write(sizes);
    }

    fn on_cpu(&self, batch: &Batch, (hits,): (&Hits,), (sizes,): (&mut Sizes,)) {
        for event in 0..batch.events() {
            sizes.push(Size { hits: hits.event(event).len() as u32 });
            sizes.end_event();
        }
    }
}

#[test]
fn one_reconstructor_has_a_users_stage_and_another_has_not() {
    let events = muons(&pixels(), 10, 0..3);
    let found = on_cpu(ca().stage::<CountHits>()).keep("sizes").build().unwrap().reconstruct(&events).unwrap();
    let expected: Vec<_> = events.events().map(|event| event.table("hits").unwrap().len() as i64).collect();
    assert_eq!(found.table("sizes").unwrap().column::<i64>("hits").unwrap(), expected);

    let mut other = on_cpu(ca().set("more_stages", ["count_hits"]).unwrap()).build().unwrap();
    assert!(other.reconstruct(&events).unwrap_err().to_string().contains("unknown stage `count_hits`"));
}

#[test]
fn every_call_gets_its_own_warnings() {
    let (complete, first_only) = (muons(&pixels(), 10, 0..2), muons(&pixels(), 10, 0..1));
    let mut reconstructor = on_cpu(ca()).detector(&pixels()).keep("doublets").build().unwrap();
    for _ in 0..2 {
        let mut lacking_truth = Input::new();
        lacking_truth = complete.chunks("hits").fold(lacking_truth, |input, rows| input.with("hits", rows));
        lacking_truth = first_only.chunks("truth").fold(lacking_truth, |input, rows| input.with("truth", rows));
        let found = reconstructor.reconstruct(lacking_truth).unwrap();
        assert_eq!(found.warnings().len(), 1, "{:?}", found.warnings());
        assert!(found.warnings()[0].contains("`truth`"));
        assert!(found.run_json().contains(&found.warnings()[0]));
        assert_eq!(reconstructor.reconstruct(&complete).unwrap().warnings(), [""; 0]);
    }
}

#[test]
fn removing_stages_drops_only_the_settings_that_the_user_has_not_written() {
    let shell = Shell::new();
    let short = "stages=['hit_index','doublets']";
    shell.write("short.toml", &format!("extends = 'ca'\n{short}"));
    let by_option = shell.ok(&format!("config ca --set {short}"));
    assert!(by_option.contains("[doublets]"));
    assert!(!by_option.contains("[links]"));
    assert_eq!(shell.ok("config --chain short.toml"), by_option);

    shell.refused(&format!("config ca --set {short} --set links.min_pt=1"), &["links.min_pt"]);
    shell.write("stray.toml", &format!("extends = 'ca'\n{short}\nlinks.min_pt = 1"));
    shell.refused("config --chain stray.toml", &["stray.toml:3", "links.min_pt"]);
}

#[test]
fn absurd_requests_end_quickly_with_a_word() {
    let shell = Shell::new();
    let key = vec!["walk"; 20_000].join(".");
    shell.refused(&format!("run --set {key}=1"), &["more than 32 parts"]);
    shell.refused(&format!("run --scan {key}=1,2"), &["more than 32 parts"]);
    let ran = shell.run_with(&[], "run --scenario muons --events 2 --backend cpu --no-report --threads 4096");
    assert_eq!(ran.status, Some(0), "{}", ran.err);
    assert!(ran.err.contains("`--threads 4096` is cut to"), "{}", ran.err);
}
