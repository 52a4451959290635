//! `--chain auto` on other people's events, scored by the rules of their README.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::common::{Shell, read_csv, reference_data};

type Row = HashMap<String, String>;
/// An event's number with that of a hit, a track or a particle.
type Key = (u64, u64);

fn key(row: &Row, column: &str) -> Key {
    (row["event"].parse().unwrap(), row[column].parse().unwrap())
}

fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap()
}

/// A track with the particle that made most of its hits.
struct Match {
    particle: Key,
    /// The shares of the track's hits and of the particle's hits that they have in common.
    purity: f64,
    completeness: f64,
}

struct Sample {
    particles: Vec<Row>,
    tracks: Vec<Match>,
    vertices: usize,
}

impl Sample {
    fn reconstruct(name: &str) -> Option<Self> {
        let data = reference_data(&format!("outside/{name}"))?;
        Self::reconstruct_with(name, &format!("--detector {}", data.join("detector.toml").display()))
    }

    fn in_the_velo(name: &str, options: &str) -> Option<Self> {
        let modules = reference_data("outside/lhcb-velo/modules.csv.gz")?;
        let modules = if name == "lhcb-velo" { String::new() } else { format!("--modules {}", modules.display()) };
        Self::reconstruct_with(name, &format!("--detector lhcb-velo {modules} {options}"))
    }

    fn reconstruct_with(name: &str, options: &str) -> Option<Self> {
        let data = reference_data(&format!("outside/{name}"))?;
        let path = |file: &str| data.join(file).display().to_string();
        let has_modules = data.join("modules.csv.gz").exists();
        let modules = if has_modules { format!("--modules {}", path("modules.csv.gz")) } else { String::new() };
        let input = format!("{} {options} {modules}", path("hits.csv.gz"));
        let shell = Shell::new();
        shell.ok(&format!("reconstruct {input} --chain auto --backend cpu --format csv -o out"));

        let mut particles_of_hit = BTreeMap::<Key, Vec<Key>>::new();
        let mut hits_of_particle = BTreeMap::<Key, f64>::new();
        for row in read_csv(&data.join("truth.csv.gz")).iter().filter(|row| row["particle_id"] != "0") {
            particles_of_hit.entry(key(row, "hit_id")).or_default().push(key(row, "particle_id"));
            *hits_of_particle.entry(key(row, "particle_id")).or_default() += 1.0;
        }
        let match_of = |hits: &[Row]| {
            let mut votes = BTreeMap::<Key, u32>::new();
            for particle in hits.iter().filter_map(|hit| particles_of_hit.get(&key(hit, "hit_id"))).flatten() {
                *votes.entry(*particle).or_default() += 1;
            }
            let (particle, owned) = votes.into_iter().max_by_key(|(_, owned)| *owned).unwrap_or_default();
            let completeness = f64::from(owned) / hits_of_particle.get(&particle).unwrap_or(&1.0);
            Match { particle, purity: f64::from(owned) / hits.len() as f64, completeness }
        };
        let track_hits = read_csv(&shell.path("out/track_hits.csv"));
        let tracks = track_hits.chunk_by(|a, b| key(a, "track_id") == key(b, "track_id")).map(match_of).collect();
        let vertices = read_csv(&shell.path("out/vertices.csv")).len();
        Some(Self { vertices, particles: read_csv(&data.join("particles.csv.gz")), tracks })
    }

    /// In percent.
    fn efficiency(&self, is_findable: impl Fn(&Row) -> bool, finds: impl Fn(&Match) -> bool) -> f64 {
        let found: BTreeSet<_> = self.tracks.iter().filter(|track| finds(track)).map(|track| track.particle).collect();
        let findable: Vec<_> = self.particles.iter().filter(|particle| is_findable(particle)).collect();
        let count = findable.iter().filter(|particle| found.contains(&key(particle, "particle_id"))).count();
        100.0 * count as f64 / findable.len() as f64
    }

    /// In percent of the tracks.
    fn fakes_and_duplicates(&self, is_pure: fn(&Match) -> bool) -> [f64; 2] {
        let pure: Vec<_> = self.tracks.iter().filter(|track| is_pure(track)).map(|track| track.particle).collect();
        let counts = [self.tracks.len() - pure.len(), pure.len() - BTreeSet::from_iter(&pure).len()];
        counts.map(|count| 100.0 * count as f64 / self.tracks.len() as f64)
    }
}

fn is_pure(track: &Match) -> bool {
    track.purity >= 0.75
}

fn is_pure_for_lhcb(track: &Match) -> bool {
    track.purity > 0.7
}

#[test]
fn the_cores_of_jets_in_atlas() {
    let Some(sample) = Sample::reconstruct("atlas-jet-cores") else { return };
    let efficiency = sample.efficiency(|row| number(row, "barcode") > 0.0 && number(row, "n_layers") >= 7.0, is_pure);
    let [fakes, _] = sample.fakes_and_duplicates(is_pure);
    assert!(efficiency >= 85.0 && fakes <= 9.0, "{efficiency} and {fakes}");
}

#[test]
fn top_pairs_in_the_open_data_detector() {
    let Some(sample) = Sample::reconstruct("odd-geant4") else { return };
    let [hard, soft] = [1.0..f64::INFINITY, 0.5..1.0].map(|range| {
        let is_findable = |row: &Row| {
            number(row, "eta").abs() < 2.5 && number(row, "n_hits") >= 9.0 && range.contains(&number(row, "pt"))
        };
        sample.efficiency(is_findable, |track| track.purity >= 0.5 && track.completeness >= 0.5)
    });
    let [fakes, duplicates] = sample.fakes_and_duplicates(is_pure);
    assert!(hard >= 97.5 && soft >= 88.0, "{hard} and {soft}");
    assert!(fakes <= 1.2 && duplicates <= 0.5, "{fakes} and {duplicates}");
    assert!((7..=8).contains(&sample.vertices), "{} vertices of 7 collisions", sample.vertices);
}

#[test]
fn a_higgs_event_in_cld() {
    let Some(sample) = Sample::reconstruct("cld-geant4") else { return };
    let efficiency = sample.efficiency(|row| number(row, "pt") >= 0.1 && number(row, "n_layers") >= 4.0, is_pure);
    assert!(efficiency > 80.0, "{efficiency}");
}

#[test]
fn collisions_in_the_velo() {
    let Some(sample) = Sample::in_the_velo("lhcb-velo", "") else { return };
    let [all, long] = [0.0, 1.0].map(|least| {
        sample.efficiency(|row| number(row, "pdg").abs() != 11.0 && number(row, "is_long") >= least, is_pure_for_lhcb)
    });
    let [fakes, duplicates] = sample.fakes_and_duplicates(is_pure_for_lhcb);
    assert!(all >= 97.5 && long >= 99.4, "{all} and {long}");
    assert!(fakes <= 2.0 && duplicates <= 2.5, "{fakes} and {duplicates}");
}

/// That sample labels only the particles that have four hits or more.
#[test]
fn times_spare_the_velo_some_fakes() {
    let samples = ["", "--ignore-column t --ignore-column sigma_t"]
        .map(|times| Sample::in_the_velo("lhcb-velo-timed", &format!("--set planes.min_hits=4 {times}")));
    let [Some(timed), Some(untimed)] = samples else { return };
    let efficiency = timed.efficiency(|_| true, is_pure_for_lhcb);
    let [with_times, without] = [timed, untimed].map(|sample| sample.fakes_and_duplicates(is_pure_for_lhcb)[0]);
    assert!(
        efficiency >= 97.0 && with_times <= 1.5 && with_times < without,
        "{efficiency}, {with_times} and {without}"
    );
}

#[test]
fn a_recorded_test_beam_is_clustered_aligned_and_tracked_in_two_commands() {
    let Some(data) = reference_data("outside/fei4-telescope") else { return };
    let rule = "--set clusters.reach_v=2 --set clusters.time_window=2 --set clusters.charge_offset=1";
    let input = format!("{0}/cells.csv.gz --detector {0}/detector.toml {rule} --backend cpu", data.display());
    let shell = Shell::new();
    shell.ok(&format!("align {input} -o aligned"));
    shell.ok(&format!("reconstruct {input} --modules aligned --keep residuals --format csv -o out"));
    shell.ok(&format!("reconstruct {input} --keep hits --format csv -o unaligned"));

    let reference = read_csv(&data.join("hits.csv.gz"));
    let sorted = |rows: &[Row]| {
        let mut clusters = Vec::from_iter(
            rows.iter().map(|row| ["event", "layer", "n_cells", "x", "y"].map(|column| number(row, column))),
        );
        clusters.sort_by_key(|cluster| cluster.map(|value| (1000.0 * value + 0.37).floor() as i64));
        clusters
    };
    let (ours, theirs) = (sorted(&read_csv(&shell.path("unaligned/hits.csv"))), sorted(&reference));
    assert_eq!([ours.len(), theirs.len()], [19_073; 2]);
    assert!(ours.as_flattened().iter().zip(theirs.as_flattened()).all(|(ours, theirs)| (ours - theirs).abs() < 1e-4));

    let is_clean = |hits: &&[Row]| hits.iter().map(|hit| number(hit, "layer")).eq([0.0, 1.0, 2.0, 3.0]);
    let clean = Vec::from_iter(reference.chunk_by(|a, b| a["event"] == b["event"]).filter(is_clean));
    let tracks = read_csv(&shell.path("out/tracks.csv"));
    let whole = BTreeSet::from_iter(tracks.iter().filter(|track| track["n_hits"] == "4").map(|track| &track["event"]));
    let found = clean.iter().filter(|hits| whole.contains(&hits[0]["event"])).count();
    assert!(clean.len() == 1314 && 100 * found >= 96 * clean.len(), "{found} of {}", clean.len());
    let residuals = read_csv(&shell.path("out/residuals.csv"));
    for (layer, axis) in ["0", "1", "2", "3"].into_iter().flat_map(|layer| [(layer, "u"), (layer, "v")]) {
        let values = Vec::from_iter(residuals.iter().filter(|row| row["layer"] == layer).map(|row| number(row, axis)));
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        assert!(mean.abs() < 0.005, "{mean} mm along {axis} on plane {layer}");
    }
}

#[test]
fn the_cells_of_acts_give_its_clusters() {
    let Some(data) = reference_data("outside/acts-cells") else { return };
    let Some(modules) = reference_data("acts-generic/detectors.csv.gz") else { return };
    let shell = Shell::new();
    let detector = format!("--detector trackml --modules {} --set sensors.pixel.pitch_v=0.05", modules.display());
    shell.ok(&format!("reconstruct {} {detector} --keep hits --backend cpu --format csv -o out", data.display()));
    let hits = read_csv(&shell.path("out/hits.csv"));
    for event in ["0", "1"] {
        let [cells, measurements] =
            ["cells", "measurements"].map(|stem| read_csv(&data.join(format!("event00000000{event}-{stem}.csv.gz"))));
        let mut sizes = BTreeMap::<&str, f64>::new();
        cells.iter().for_each(|cell| *sizes.entry(&cell["measurement_id"]).or_default() += 1.0);
        let ours = hits.iter().filter(|hit| hit["event"] == event);
        let mut ours = Vec::from_iter(ours.map(|hit| ["x", "y", "z", "n_cells"].map(|column| number(hit, column))));
        for measurement in &measurements {
            let [x, y, z] = ["global_x", "global_y", "global_z"].map(|column| number(measurement, column));
            let theirs = [x, y, z, sizes[measurement["measurement_id"].as_str()]];
            let same =
                ours.iter().position(|hit| hit.iter().zip(theirs).all(|(ours, theirs)| (ours - theirs).abs() < 0.005));
            ours.swap_remove(same.unwrap_or_else(|| panic!("no hit is like {theirs:?}")));
        }
        assert!(ours.is_empty() && measurements.len() > 1000, "{ours:?}");
    }
}
