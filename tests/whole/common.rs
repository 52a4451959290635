//! Building chains, events and commands for the tests.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use helixa::internal::{Chain, Config};
use helixa_core::NONE;
use helixa_core::detector::Detector;
use helixa_core::hits::{Hit, Hits};
use helixa_core::results::{TrackHits, Tracks};
use helixa_core::results::{TrackVertices, Vertices};
use helixa_core::schedule::{Placement, Slot};
use helixa_core::table::Table;
use helixa_core::testing;
use helixa_sim::{SimulatedEvent, Simulator};

pub const OUTPUTS: [&str; 4] = ["tracks", "track_hits", "vertices", "track_vertices"];
pub const CHAINS: [&str; 2] = ["ca", "ca-patatrack"];

/// Leaves Gaussian scattering, smearing, inefficiency and noise: all that a simple track model describes.
pub const GAUSSIAN_PHYSICS: [&str; 8] = [
    "physics.scattering_tails=false",
    "physics.energy_loss=false",
    "physics.bremsstrahlung=false",
    "physics.decays=false",
    "physics.conversions=false",
    "physics.nuclear_interactions=false",
    "physics.loopers=false",
    "physics.merging=false",
];

/// [`GAUSSIAN_PHYSICS`] as options of the program.
pub fn gaussian_physics() -> String {
    GAUSSIAN_PHYSICS.map(|setting| format!("--set {setting}")).join(" ")
}

pub fn cpu() -> Placement {
    Placement::default()
}

/// `None` after a visible skip.
pub fn gpu() -> Option<Placement> {
    testing::gpu().map(|gpu| Placement { gpu: Some(gpu), on_cpu: Vec::new() })
}

pub fn backends() -> impl Iterator<Item = Placement> {
    [cpu()].into_iter().chain(gpu())
}

/// A detector and a chain, with `--set` assignments for them and for the scenario.
pub struct Rig {
    pub detector: Arc<Detector>,
    pub chain: Chain,
    config: Config,
}

impl Rig {
    pub fn new(chain: &str, settings: &[&str]) -> Self {
        Self::on("cms-pixel", chain, settings)
    }

    pub fn on(detector: &str, chain: &str, settings: &[&str]) -> Self {
        Self::keeping(&[], detector, chain, settings)
    }

    /// With the stages that `--keep` adds for these tables.
    pub fn keeping(tables: &[String], detector: &str, chain: &str, settings: &[&str]) -> Self {
        let mut config = Config::new(None, settings).unwrap().keeping(tables);
        let detector = Arc::new(Detector::new(config.detector(detector).unwrap()).unwrap());
        Self { chain: config.chain(chain, &detector).unwrap(), detector, config }
    }

    pub fn simulate(&mut self, scenario: &str, numbers: Range<u64>) -> Vec<SimulatedEvent> {
        let simulator = Simulator::new(self.detector.clone(), self.config.scenario(scenario).unwrap(), 7);
        numbers.map(|number| simulator.event(number)).collect()
    }

    pub fn hits(&mut self, scenario: &str, numbers: Range<u64>) -> Vec<Hits> {
        self.simulate(scenario, numbers).into_iter().map(|event| event.hits).collect()
    }

    pub fn slot(&self, placement: &Placement, outputs: &[&str]) -> Slot {
        Slot::new(self.chain.schedule(&self.detector).unwrap(), placement, outputs).unwrap()
    }

    pub fn reconstruct(&self, placement: &Placement, events: &[Hits]) -> Found {
        Found::by(&mut self.slot(placement, &OUTPUTS), events)
    }
}

pub fn pieces<T: Table>(events: &[T]) -> Vec<&dyn Table> {
    events.iter().map(|event| event as &dyn Table).collect()
}

/// The output tables.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Found {
    pub tracks: Tracks,
    pub track_hits: TrackHits,
    pub vertices: Vertices,
    pub assigned: TrackVertices,
}

impl Found {
    pub fn by(slot: &mut Slot, events: &[Hits]) -> Self {
        slot.run(&pieces(events)).unwrap();
        Self::in_slot(slot)
    }

    pub fn in_slot(slot: &Slot) -> Self {
        Self {
            tracks: slot.get::<Tracks>().unwrap().clone(),
            track_hits: slot.get::<TrackHits>().unwrap().clone(),
            vertices: slot.get::<Vertices>().unwrap().clone(),
            assigned: slot.get::<TrackVertices>().unwrap().clone(),
        }
    }

    pub fn append(&mut self, other: &Self) {
        self.tracks.append(&other.tracks);
        self.track_hits.append(&other.track_hits);
        self.vertices.append(&other.vertices);
        self.assigned.append(&other.assigned);
    }

    /// Each track as its event and its hits.
    pub fn hit_lists(&self) -> BTreeSet<(usize, Vec<u32>)> {
        let table = &self.track_hits;
        let lists = |(event, rows): (usize, Range<usize>)| {
            let rows: Vec<_> = rows.map(|row| table.row(row)).collect();
            rows.chunk_by(|a, b| a.track_id == b.track_id)
                .map(|track| (event, track.iter().map(|row| row.hit).collect()))
                .collect::<Vec<_>>()
        };
        table.offsets().ranges().enumerate().flat_map(lists).collect()
    }

    /// The share of tracks that have the same hits in both.
    pub fn agreement(&self, other: &Self) -> f64 {
        let (ours, theirs) = (self.hit_lists(), other.hit_lists());
        ours.intersection(&theirs).count() as f64 / ours.len().max(theirs.len()) as f64
    }
}

pub fn hit(layer: u16, [x, y, z]: [f32; 3]) -> Hit {
    Hit { x, y, z, sigma_u: 0.01, sigma_v: 0.02, module: NONE, layer, size_v: 0 }
}

/// The hits of an unscattered particle from the origin on barrel layers. An infinite `pt` is straight.
pub fn barrel_track(detector: &Detector, layers: &[u16], pt: f64, phi: f64, cot: f64) -> Vec<Hit> {
    let on_layer = |&layer: &u16| {
        let (radius, curvature) = (detector.layers[usize::from(layer)].position, detector.bending() / pt);
        let half_turn = (0.5 * curvature * radius).asin();
        let arc = if curvature == 0.0 { radius } else { 2.0 * half_turn / curvature };
        hit(
            layer,
            [radius * (phi - half_turn).cos(), radius * (phi - half_turn).sin(), cot * arc].map(|value| value as f32),
        )
    };
    layers.iter().map(on_layer).collect()
}

/// A detector file of barrels and, on both sides, disks, with modules that cover them.
pub fn invented_detector(folder: &Path, field: f64, half_length: f64, radii: &[f64], disks: &[f64]) -> String {
    let mut text = format!("name = 'invented'\nfield.uniform = {field}\nbeam.sigma_z = 45\n");
    text += "sensors.pixel = { half_u = 9, half_v = 20, pitch_u = 0.05, pitch_v = 0.05, thickness = 0.2, \
        sigma_u = 0.012, sigma_v = 0.015, material = 0.01 }\n";
    let around = |radius: f64| 2 * (radius * 0.19).ceil() as u32;
    for (index, &radius) in radii.iter().enumerate() {
        let (staves, modules) = (around(radius), (half_length / 20.0).round());
        text += &format!(
            "[[layers]]\nname = 'L{index}'\nsensor = 'pixel'\nbarrel = {{ radius = {radius}, half_length = {half_length}, "
        );
        text += &format!("staves = {staves}, modules_per_stave = {modules}, stagger = 1 }}\n");
    }
    let ring_radii =
        (0..).map(|ring| 55.0 + 39.0 * f64::from(ring)).take_while(|radius| *radius < radii[radii.len() - 1]);
    let ring = |(index, radius)| {
        format!("{{ radius = {radius}, modules = {}, offset = {} }}", around(radius + 20.0), index % 2 * 5)
    };
    let rings = ring_radii.enumerate().map(ring).collect::<Vec<_>>().join(", ");
    for z in disks.iter().flat_map(|z| [*z, -z]) {
        text += &format!(
            "[[layers]]\nname = 'D{z}'\nsensor = 'pixel'\ndisk = {{ z = {z}, stagger = 1, rings = [{rings}] }}\n"
        );
    }
    let path = folder.join("invented.toml");
    std::fs::write(&path, text).unwrap();
    path.to_str().unwrap().to_owned()
}

/// A path in the reference data, or `None` after a visible skip.
///
/// The data are not part of the repository. CI passes without them, but not with only a part of them.
pub fn reference_data(name: &str) -> Option<PathBuf> {
    let shared = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared");
    let stated = std::env::var_os("HELIXA_REFERENCE_DATA").map(PathBuf::from);
    if stated.is_none() && !shared.exists() {
        testing::report_skip("the reference data are not in ../shared/data");
        return None;
    }
    let path = stated.unwrap_or(shared.join("data")).join(name);
    if !path.exists() {
        testing::skip(&format!("{} is missing", path.display()));
        return None;
    }
    Some(path)
}

pub fn program() -> String {
    std::env::var("HELIXA_PROGRAM").unwrap_or_else(|_| env!("CARGO_BIN_EXE_helixa").to_owned())
}

/// The program, run in a scratch folder.
pub struct Shell(pub tempfile::TempDir);

pub struct Ran {
    pub status: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Shell {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// The words of `line` are the arguments.
    pub fn run_with(&self, environment: &[(&str, &str)], line: &str) -> Ran {
        self.finish(Command::new(program()).envs(environment.iter().copied()), line)
    }

    /// The program is killed, or fails to allocate, if it passes these limits on writable memory and CPU time.
    pub fn run_capped(&self, kilobytes: u64, seconds: u64, line: &str) -> Ran {
        let script = format!("ulimit -d {kilobytes} && ulimit -t {seconds} && exec \"$0\" \"$@\"");
        self.finish(Command::new("sh").args(["-c", &script, &program()]), line)
    }

    fn finish(&self, command: &mut Command, line: &str) -> Ran {
        let output = command.args(line.split_whitespace()).current_dir(self.0.path()).output().unwrap();
        Ran {
            status: output.status.code(),
            out: String::from_utf8(output.stdout).unwrap(),
            err: String::from_utf8(output.stderr).unwrap(),
        }
    }

    /// Returns the standard output of a command that must succeed.
    pub fn ok(&self, line: &str) -> String {
        let ran = self.run_with(&[], line);
        assert_eq!(ran.status, Some(0), "{line}: {}", ran.err);
        ran.out
    }

    pub fn follow_tutorial(&self, part: usize) -> Vec<String> {
        let text = include_str!("../../docs/tutorial.md").split("\n## ").nth(part).unwrap().replace("\\\n", "");
        let commands = text.split("```sh\n").skip(1).flat_map(|rest| rest.split("```").next().unwrap().lines());
        commands.map(|line| self.ok(line.strip_prefix("helixa ").unwrap())).collect()
    }

    pub fn json(&self, line: &str) -> serde_json::Value {
        serde_json::from_str(&self.ok(line)).unwrap()
    }

    /// The command must end with status 2 and a message that has all the `words`.
    pub fn refused(&self, line: &str, words: &[&str]) {
        let ran = self.run_with(&[], line);
        assert_eq!(ran.status, Some(2), "{line}: {}", ran.err);
        for word in words {
            assert!(ran.err.contains(word), "{line}: the message lacks `{word}`: {}", ran.err);
        }
        assert_eq!(ran.out, "", "{line} was refused, but has printed something");
    }
}

/// Checks figures of `helixa evaluate --json` against their bounds.
pub fn assert_within(figures: &serde_json::Value, bounds: &[(&str, f64, f64)]) {
    for &(name, low, high) in bounds {
        let value = figures[name].as_f64().unwrap_or(f64::NAN);
        assert!((low..=high).contains(&value), "{name} is {value}, not from {low} to {high}");
    }
}

/// The rows of a CSV file, by column name.
pub fn read_csv(path: &Path) -> Vec<std::collections::HashMap<String, String>> {
    let file = std::fs::File::open(path).unwrap();
    let bytes: Box<dyn std::io::Read> =
        if path.extension().unwrap() == "gz" { Box::new(flate2::read::GzDecoder::new(file)) } else { Box::new(file) };
    csv::Reader::from_reader(bytes).deserialize().map(Result::unwrap).collect()
}
