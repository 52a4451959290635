//! A user's own stages, with nothing but the public API, through the whole command line.

mod declaring;
#[path = "../../examples/own_stage.rs"]
#[allow(dead_code)]
mod example;
mod optional;

use std::process::{Command, ExitCode};

use helixa::stage::{
    Batch, Gpu, Hits, Kernel, Seeds, Setup, Stage, Table, TrackHits, TrackVertices, Tracks, Vertices, constants,
    settings, table,
};
use serde_json::Value;

use crate::common::{Ran, Shell, gpu, read_csv};

const ARGUMENTS: &str = "HELIXA_EXTENDED_ARGUMENTS";
/// Parts the program's output from the test harness's.
const START: &str = "<start>";

table! {
    struct Places("places") of Place { count: u32, first: u32 }
}

table! {
    struct OnLayer("on_layer") of OnLayerRow { hit: u32, z: f32 }
}

constants! {
    struct Picking { layer: u32 }
}

static PICK: Kernel = Kernel::new(
    "pick",
    "pick.wgsl",
    "fn pick(hit: u32) {
        let is_picked = hits_layer(hit) == given.picking.layer;
        if (!filling()) { set_places_count(hit, u32(is_picked)); }
        if (filling() && is_picked) { set_on_layer(places_first(hit), OnLayerRow(hit - hits_begin(hits_event(hit)), hits_z(hit))); }
    }",
);

/// Lists the hits of one layer, so the size of its output is not known in advance.
impl Stage for Picking {
    const NAME: &'static str = "pick";
    type Reads = (Hits,);
    type Writes = (OnLayer,);

    fn new(setup: &mut Setup) -> helixa::Result<Self> {
        Ok(Self { layer: setup.layer("B2")?.into() })
    }

    fn on_gpu(&self, gpu: &mut Gpu, (hits,): (&Hits,), (picked,): (&mut OnLayer,)) {
        let places = &mut Places::default();
        gpu.shape_like(places, hits);
        gpu.for_rows(&PICK, hits).read(hits).write(places).write(picked).constant("picking", self);
        gpu.scan(places, "count", "first", picked);
        gpu.fill_pass(&PICK);
    }

    fn on_cpu(&self, batch: &Batch, (hits,): (&Hits,), (picked,): (&mut OnLayer,)) {
        for event in 0..batch.events() {
            let is_picked =
                |&(row, _): &(usize, u32)| u32::from(hits.layer[row]) == self.layer && !batch.is_stopped(event);
            hits.event(event)
                .zip(0..)
                .filter(is_picked)
                .for_each(|(row, hit)| picked.push(OnLayerRow { hit, z: hits.z[row] }));
            picked.end_event();
        }
    }
}

constants! {
    struct AtBeam { z: f32 }
}

static VERTEX: Kernel = Kernel::new(
    "vertex",
    "vertex.wgsl",
    "fn vertex(row: u32) { var found: Vertex; found.z = given.beam.z; found.weight = 1.0; set_vertices(row, found); }",
);
static ASSIGN: Kernel =
    Kernel::new("assign", "assign.wgsl", "fn assign(row: u32) { set_track_vertices_vertex_id(row, 0); }");

/// Takes the place of our vertex finder, and puts all tracks on one vertex.
impl Stage for AtBeam {
    const NAME: &'static str = "vertices";
    type Reads = (Tracks,);
    type Writes = (Vertices, TrackVertices);

    fn new(setup: &mut Setup) -> helixa::Result<Self> {
        Ok(Self { z: setup.beam()[2] as f32 + setup.field() as f32 })
    }

    fn on_gpu(&self, gpu: &mut Gpu, (tracks,): (&Tracks,), (vertices, assigned): (&mut Vertices, &mut TrackVertices)) {
        gpu.shape_per_event(vertices, 1);
        gpu.shape_like(assigned, tracks);
        gpu.for_rows(&VERTEX, vertices).write(vertices).constant("beam", self);
        gpu.for_rows(&ASSIGN, assigned).write(assigned);
    }

    fn on_cpu(&self, batch: &Batch, (tracks,): (&Tracks,), (vertices, assigned): (&mut Vertices, &mut TrackVertices)) {
        assigned.shape_like(tracks);
        for _ in 0..batch.events() {
            let row = vertices.add_row();
            (vertices.z[row], vertices.weight[row]) = (self.z, 1.0);
            vertices.end_event();
        }
    }
}

static SEED: Kernel = Kernel::new(
    "seed",
    "seed.wgsl",
    "fn seed(row: u32) { var found: Seed; found.middle = 1u; found.top = 2u; set_seeds(row, found); }",
);

/// For events that are the hits of one particle, in order.
struct FirstThree;

impl Stage for FirstThree {
    const NAME: &'static str = "first_three";
    type Reads = (Hits,);
    type Writes = (Seeds,);

    fn new(_: &mut Setup) -> helixa::Result<Self> {
        Ok(Self)
    }

    fn on_gpu(&self, gpu: &mut Gpu, _: (&Hits,), (seeds,): (&mut Seeds,)) {
        gpu.shape_per_event(seeds, 1);
        gpu.for_rows(&SEED, seeds).write(seeds);
    }

    fn on_cpu(&self, batch: &Batch, _: (&Hits,), (seeds,): (&mut Seeds,)) {
        seeds.shape_per_event(batch.events(), 1);
        seeds.middle.fill(1);
        seeds.top.fill(2);
    }
}

settings! {
    struct Mistake("mistake") {
        kind: String = String::new();
    }
}

table! {
    struct Clashing("hit_keys") of ClashingRow { count: u32 }
}

static MISSPELT: Kernel =
    Kernel::new("own", "own.wgsl", "fn own(row: u32) {\n    set_places_count(row, tracks_n_hit(row));\n}");
static MISTYPED: Kernel =
    Kernel::new("own", "own.wgsl", "fn own(row: u32) {\n\n    set_places_count(row, tracks_pt(row));\n}");
static MISNAMED: Kernel = Kernel::new("own", "own.wgsl", "fn other(row: u32) {}");
static IDLE: Kernel = Kernel::new("own", "own.wgsl", "fn own(row: u32) {}");

impl Stage for Mistake {
    const NAME: &'static str = "mistake";
    type Reads = (Tracks, TrackHits);
    type Writes = (Places,);

    fn new(setup: &mut Setup) -> helixa::Result<Self> {
        setup.settings()
    }

    fn on_gpu(&self, gpu: &mut Gpu, (tracks, _): (&Tracks, &TrackHits), (places,): (&mut Places,)) {
        let kernel = match &*self.kind {
            "misspelt" => &MISSPELT,
            "mistyped" => &MISTYPED,
            "misnamed" => &MISNAMED,
            "shapeless" => return,
            _ => &IDLE,
        };
        gpu.shape_like(places, tracks);
        gpu.for_rows(kernel, tracks).read(tracks).write(places);
        match &*self.kind {
            "scan" => gpu.scan(places, "number", "first", &mut OnLayer::default()),
            "clash" => gpu.shape_like(&mut Clashing::default(), tracks),
            _ => (),
        }
    }

    fn on_cpu(&self, _: &Batch, _: (&Tracks, &TrackHits), (places,): (&mut Places,)) {
        places.push(Place::default());
    }
}

/// A process runs one program, so [`run`] starts this binary again, for this function alone.
#[test]
#[ignore = "the other tests of this file run it"]
fn as_a_program() {
    let Ok(line) = std::env::var(ARGUMENTS) else { return };
    let mut program = example::program().stage::<Picking>().stage::<FirstThree>().stage::<Mistake>();
    program = program.stage::<declaring::CentralSeeds>();
    if line.starts_with("replacing") {
        program = program.stage::<AtBeam>();
    }
    print!("{START}");
    let code = program.main_with(line.split_whitespace());
    std::process::exit((0..=u8::MAX).find(|&status| ExitCode::from(status) == code).unwrap().into());
}

/// The first word of `line` names the program.
fn run(shell: &Shell, line: &str) -> Ran {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "extending::as_a_program", "--ignored", "--nocapture"]);
    let output = command.env(ARGUMENTS, line).current_dir(shell.0.path()).output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran { status: output.status.code(), out: out.split_once(START).unwrap().1.to_owned(), err }
}

fn ok(shell: &Shell, line: &str) -> String {
    let ran = run(shell, line);
    assert_eq!(ran.status, Some(0), "{line}: {}", ran.err);
    ran.out
}

fn simulated() -> Shell {
    let shell = Shell::new();
    shell.ok("simulate --set collisions.pileup=2 --events 3 --format csv -o sim");
    shell
}

/// With a GPU, our stages that find the tracks stay on the CPU, which spares their compilation.
fn backends() -> impl Iterator<Item = (&'static str, &'static str)> {
    let on_gpu =
        "--backend gpu --on-cpu hit_index,doublets,links,fishbone,walk,early_duplicates,fit,quality,selection,vertices";
    [("cpu", "--backend cpu")].into_iter().chain(gpu().map(|_| ("gpu", on_gpu)))
}

fn column(shell: &Shell, file: &str, name: &str) -> Vec<f64> {
    read_csv(&shell.path(file)).iter().map(|row| row[name].parse().unwrap()).collect()
}

#[test]
fn the_example_gets_the_whole_command_line_and_its_twins_agree() {
    let shell = simulated();
    let chain = "--chain isolated --set isolation.radius=0.4";
    for (name, backend) in backends() {
        ok(&shell, &format!("own reconstruct sim {chain} {backend} --keep isolation --format csv -o {name}"));
        let [event, eta, phi, z0, pt] =
            ["event", "eta", "phi", "z0", "pt"].map(|key| column(&shell, &format!("{name}/tracks.csv"), key));
        let sums = column(&shell, &format!("{name}/isolation.csv"), "sum_pt");
        assert!(sums.len() == pt.len() && sums.iter().filter(|&&sum| sum > 0.0).count() > 50);
        for (a, sum) in sums.iter().enumerate() {
            let distance = |b: usize| (eta[a] - eta[b]).hypot((phi[a] - phi[b]).cos().acos());
            let is_near =
                |&b: &usize| b != a && event[b] == event[a] && distance(b) < 0.4 && (z0[a] - z0[b]).abs() < 1.0;
            let expected: f64 = (0..pt.len()).filter(is_near).map(|b| pt[b]).sum();
            assert!((sum - expected).abs() <= 1e-5 * expected, "{name}: {sum} is not {expected}");
        }
        for command in ["bench", "profile"] {
            let text = ok(&shell, &format!("own {command} sim {chain} {backend} --seconds 0.05 --megabytes 1 --json"));
            let stages = &serde_json::from_str::<Value>(&text).unwrap()["stages"];
            assert!(stages.as_array().unwrap().iter().any(|stage| stage["name"] == "isolation"), "{command}: {stages}");
        }
    }
    if gpu().is_some() {
        let [cpu, gpu] = ["cpu", "gpu"].map(|name| column(&shell, &format!("{name}/isolation.csv"), "neighbours"));
        assert_eq!(cpu, gpu);
    }
    let line = "own run --chain isolated --events 1 --set collisions.pileup=0 --backend cpu -o run";
    assert!(ok(&shell, line).contains("isolation"));
    assert!(ok(&shell, "own config").contains("isolated      The chain ca, and"));
    assert!(ok(&shell, "own config isolated").contains("# The cone's radius in eta and phi.\nradius = 0.3"));
    let ran = run(&shell, "own config isolated --set isolation.radius=0");
    assert!(ran.status == Some(2) && ran.err.contains("`isolation.radius` must be above 0"), "{}", ran.err);
    let ran = run(&shell, "own reconstruct sim --keep isolation -o none");
    assert!(ran.status == Some(2) && ran.err.contains("no table `isolation`"), "{}", ran.err);
}

#[test]
fn a_table_of_unknown_size_is_written_with_hit_ids() {
    let shell = simulated();
    let hits = read_csv(&shell.path("sim/hits.csv"));
    let wanted = hits
        .iter()
        .filter(|hit| hit["layer"] == "1")
        .map(|hit| ["event", "hit_id", "z"].map(|name| &*hit[name]).join(","));
    let wanted: Vec<_> = ["event,hit_id,z".to_owned()].into_iter().chain(wanted).collect();
    shell.write("alone.toml", "stages = ['pick']");
    for (name, _) in backends() {
        ok(
            &shell,
            &format!("own reconstruct sim --chain alone.toml --backend {name} --keep on_layer --format csv -o {name}"),
        );
        assert_eq!(Vec::from_iter(shell.read(&format!("{name}/on_layer.csv")).lines()), wanted);
    }
}

#[test]
fn a_stage_can_replace_one_of_ours() {
    let shell = simulated();
    for (name, backend) in backends() {
        let backend = backend.trim_end_matches(",vertices");
        ok(&shell, &format!("replacing reconstruct sim {backend} --format csv -o {name}"));
        assert_eq!(column(&shell, &format!("{name}/vertices.csv"), "z"), [3.8112; 3]);
        assert!(column(&shell, &format!("{name}/tracks.csv"), "vertex_id").iter().all(|&id| id == 0.0));
    }
    let ran = run(&shell, "replacing config ca --set vertex.method=dbscan");
    assert!(ran.status == Some(2) && ran.err.contains("unknown setting `vertex.method`"), "{}", ran.err);
}

#[test]
fn a_stage_can_seed_our_follower() {
    let shell = Shell::new();
    shell.write("hits.csv", "x,y,z\n29,0.1,15\n68,0.5,35\n109,1.3,56\n160,2.8,82.3\n");
    shell.write(
        "own.toml",
        "stages = ['first_three', 'follow', 'kalman_fit']\nfollow.given = { min_score = -50, min_inner_score = -50 }",
    );
    ok(&shell, "own reconstruct hits.csv --detector cms-pixel --chain own.toml --backend cpu --format csv -o reco");
    assert_eq!(column(&shell, "reco/track_hits.csv", "hit_id"), [0.0, 1.0, 2.0, 3.0]);
}

#[test]
fn mistakes_are_errors_that_name_their_place() {
    let shell = simulated();
    let cases: [(_, _, &[&str]); 7] = [
        ("misspelt", "cpu", &["own.wgsl:2:", "tracks_n_hit"]),
        ("mistyped", "cpu", &["own.wgsl:3:", "tracks_pt(row)"]),
        ("misnamed", "cpu", &["own.wgsl", "`fn own(row: u32)`"]),
        ("shapeless", "cpu", &["`places` has no rows on the GPU"]),
        ("scan", "cpu", &["column `number`"]),
        ("twin", "cpu", &["`places`", "end_event"]),
        ("clash", "gpu", &["two tables are named `hit_keys`"]),
    ];
    for (kind, backend, words) in cases.into_iter().filter(|(_, backend, _)| *backend == "cpu" || gpu().is_some()) {
        let chain = format!("--set more_stages=['mistake'] --set mistake.kind={kind}");
        let Ran { status, err, .. } = run(&shell, &format!("own reconstruct sim {chain} --backend {backend} -o reco"));
        assert!(
            status == Some(1) && words.iter().all(|word| err.contains(word)) && !err.contains("internal"),
            "{kind}: {err}"
        );
        assert!(kind == "clash" || err.contains("stage `mistake`"), "{err}");
    }
}
