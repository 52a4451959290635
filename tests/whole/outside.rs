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
        let path = |file: &str| data.join(file).display().to_string();
        let has_modules = data.join("modules.csv.gz").exists();
        let modules = if has_modules { format!("--modules {}", path("modules.csv.gz")) } else { String::new() };
        let input = format!("{} --detector {} {modules}", path("hits.csv.gz"), path("detector.toml"));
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
    fn fakes_and_duplicates(&self) -> [f64; 2] {
        let pure: Vec<_> = self.tracks.iter().filter(|track| is_pure(track)).map(|track| track.particle).collect();
        let counts = [self.tracks.len() - pure.len(), pure.len() - BTreeSet::from_iter(&pure).len()];
        counts.map(|count| 100.0 * count as f64 / self.tracks.len() as f64)
    }
}

fn is_pure(track: &Match) -> bool {
    track.purity >= 0.75
}

#[test]
fn the_cores_of_jets_in_atlas() {
    let Some(sample) = Sample::reconstruct("atlas-jet-cores") else { return };
    let efficiency = sample.efficiency(|row| number(row, "barcode") > 0.0 && number(row, "n_layers") >= 7.0, is_pure);
    let [fakes, _] = sample.fakes_and_duplicates();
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
    let [fakes, duplicates] = sample.fakes_and_duplicates();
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
