//! Truth from ACTS's CSV files: from a measurement through the map to a simulated hit, and from that to its particle.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use helixa_core::Result;

use super::space_points::SpacePoints;
use crate::events::event_truth::EventTruth;
use crate::events::foreign::truth::{Label, ListedParticle, PDG_COLUMN, ParticleList, Production, assemble, pdg_in};
use crate::format::frame::Kind::{AnyFloat, Finite, Id};
use crate::format::frame::{Frame, Kind, Wanted};
use crate::layout::module_keys::{from_geometry_id, layer_of};
use crate::layout::{EventFiles, MEASUREMENTS, PARTICLES, SIMULATED_HITS, SPACE_POINTS};
use crate::unit::Unit;

pub const MAP: &[&str] = &["measurement-simhit-map"];
/// The columns of a [`Barcode`].
const BARCODE_COLUMNS: [&str; 5] =
    ["particle_id_pv", "particle_id_sv", "particle_id_part", "particle_id_gen", "particle_id_subpart"];
/// The bits that each of them has in the single column of ACTS 43 and before.
const BARCODE_BITS: [u32; 5] = [12, 12, 16, 8, 16];

/// ACTS's id of a particle: its primary vertex, secondary vertex, number, generation and sub-particle.
type Barcode = [u64; 5];

/// A file with a particle's barcode in each row.
struct WithBarcodes {
    frame: Frame,
    barcodes: Vec<Barcode>,
}

impl WithBarcodes {
    fn read(path: &Path, other_columns: &[(&'static str, Kind)]) -> Result<Self> {
        let columns = [&BARCODE_COLUMNS.map(|name| (name, Id))[..], &[("particle_id", Id)], other_columns].concat();
        let frame = Frame::read(path, Wanted::among_others(&columns))?;
        let barcodes = match frame.optional_ids("particle_id") {
            Some(packed) => packed.iter().copied().map(unpack).collect(),
            None => {
                let columns = BARCODE_COLUMNS.iter().map(|name| frame.ids(name)).collect::<Result<Vec<_>>>()?;
                (0..frame.rows).map(|row| std::array::from_fn(|field| columns[field][row])).collect()
            }
        };
        Ok(Self { frame, barcodes })
    }
}

fn unpack(packed: u64) -> Barcode {
    std::array::from_fn(|field| {
        let shift: u32 = BARCODE_BITS[field + 1..].iter().sum();
        packed >> shift & ((1 << BARCODE_BITS[field]) - 1)
    })
}

/// The file that the hits come from: measurements, or else space points.
struct Measured {
    frame: Frame,
    id_column: &'static str,
    module_column: &'static str,
}

impl Measured {
    fn read(files: &EventFiles) -> Result<Self> {
        let Some(path) = files.find(MEASUREMENTS) else {
            let SpacePoints { frame, id_column, module_column, .. } =
                SpacePoints::read(files.require(SPACE_POINTS)?, Unit::Mm, &[])?;
            return Ok(Self { frame, id_column, module_column });
        };
        let frame = Frame::read(path, Wanted::among_others(&[("measurement_id", Id), ("geometry_id", Id)]))?;
        Ok(Self { frame, id_column: "measurement_id", module_column: "geometry_id" })
    }

    /// Fails unless the map has every one of them.
    fn check_all_are_in(&self, map: &Frame) -> Result<()> {
        let mapped: HashSet<u64> = map.ids("measurement_id")?.iter().copied().collect();
        match self.frame.ids(self.id_column)?.iter().position(|id| !mapped.contains(id)) {
            Some(row) => Err(self.frame.error(row, format!("{} has no row for this measurement", map.path.display()))),
            None => Ok(()),
        }
    }
}

/// Particles are numbered by their rows, from 1. Those that are not listed follow.
pub fn read(files: &EventFiles) -> Result<EventTruth> {
    let measured = Measured::read(files)?;
    let mut hit_ids = measured.frame.sort_by_id(&mut Vec::from_iter(0..measured.frame.rows), measured.id_column)?;
    let map = Frame::read(files.require(MAP)?, Wanted::among_others(&[("measurement_id", Id), ("hit_id", Id)]))?;
    if files.find(MEASUREMENTS).is_none() {
        // Space points are of some measurements only, and the particles have the others too.
        hit_ids.extend(map.ids("measurement_id")?);
        hit_ids.sort_unstable();
        hit_ids.dedup();
    }
    let simulated = WithBarcodes::read(files.require(SIMULATED_HITS)?, &[("geometry_id", Id)])?;
    let simulated_rows = map.ids("hit_id")?.iter();
    let makers: HashSet<Barcode> =
        simulated_rows.filter_map(|&row| simulated.barcodes.get(row as usize)).copied().collect();
    let particles = read_fullest_particle_file(files, &makers)?;
    let labels = follow_map(&map, &measured, &hit_ids, &simulated, &particles.barcodes)?;
    measured.check_all_are_in(&map)?;
    assemble(hit_ids, labels, Some(particle_list(&particles)?))
}

/// An event may have several files of particles. Up to ACTS 36, `particles` has only the generator's, and
/// `particles_initial` the secondaries too. This takes the first file that lists all `makers` of hits, or else the one
/// that lists most of them.
fn read_fullest_particle_file(files: &EventFiles, makers: &HashSet<Barcode>) -> Result<WithBarcodes> {
    let columns = [&[("q", Finite), ("vt", AnyFloat), PDG_COLUMN][..], &Production::COLUMNS].concat();
    let listed_makers = |file: &WithBarcodes| file.barcodes.iter().filter(|barcode| makers.contains(*barcode)).count();
    let mut fullest = WithBarcodes::read(files.require(PARTICLES)?, &columns)?;
    for path in files.find_all(PARTICLES).skip(1) {
        if listed_makers(&fullest) >= makers.len() {
            break;
        }
        let other = WithBarcodes::read(path, &columns)?;
        if listed_makers(&other) > listed_makers(&fullest) {
            fullest = other;
        }
    }
    Ok(fullest)
}

/// A label for each row of the map.
fn follow_map(
    map: &Frame,
    measured: &Measured,
    hit_ids: &[u64],
    simulated: &WithBarcodes,
    listed: &[Barcode],
) -> Result<Vec<Label>> {
    let measured_modules = measured.frame.optional_ids(measured.module_column).unwrap_or_default();
    let module_of_measurement: HashMap<_, _> =
        measured.frame.ids(measured.id_column)?.iter().zip(measured_modules).collect();
    let simulated_modules = simulated.frame.ids("geometry_id")?;
    let simulated_rows = map.ids("hit_id")?;
    let mut particle_ids: HashMap<Barcode, u64> = listed.iter().copied().zip(1..).collect();
    let mut last_id = listed.len() as u64;
    let mut labels = Vec::with_capacity(map.rows);
    for (row, &hit_id) in map.ids("measurement_id")?.iter().enumerate() {
        if hit_ids.binary_search(&hit_id).is_err() {
            return Err(map.error(row, format!("{} has no measurement {hit_id}", measured.frame.path.display())));
        }
        let simulated_row = simulated_rows[row] as usize;
        let Some(&barcode) = simulated.barcodes.get(simulated_row) else {
            let file = simulated.frame.path.display();
            return Err(map.error(row, format!("{file} has no row {simulated_row}, counted from 0")));
        };
        let module = simulated_modules[simulated_row];
        if module_of_measurement.get(&hit_id).is_some_and(|&&measured_on| measured_on != module) {
            let hit = simulated.frame.place(simulated_row);
            return Err(map.error(row, format!("the measurement and its hit at {hit} are on different modules")));
        }
        let particle_id = *particle_ids.entry(barcode).or_insert_with(|| {
            last_id += 1;
            last_id
        });
        labels.push(Label { hit_id, particle_id, layer: layer_of(from_geometry_id(module)), weights: [0.0; 2] });
    }
    Ok(labels)
}

fn particle_list(WithBarcodes { frame, barcodes }: &WithBarcodes) -> Result<ParticleList> {
    let charges = frame.floats("q")?;
    let production = Production::reader(frame)?;
    let particle = |(row, &[collision, secondary_vertex, _, generation, _]): (usize, &Barcode)| ListedParticle {
        id: row as u64 + 1,
        collision,
        is_primary: secondary_vertex == 0 && generation == 0,
        pdg: pdg_in(frame, row),
        charge: charges[row].round() as i32,
        production: production(row),
    };
    Ok(ParticleList { particles: barcodes.iter().enumerate().map(particle).collect(), path: frame.path.clone() })
}
