//! Truth from ACTS's CSV files: from a measurement through the map to a simulated hit, and from
//! that to its particle.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use helixa_core::Result;

use super::hits::SpacePoints;
use crate::events::truth::EventTruth;
use crate::format::frame::Kind::{Finite, Id};
use crate::format::frame::{Frame, Kind, Wanted};
use crate::layout::foreign_truth::{Label, Listed, assemble, momenta};
use crate::layout::module_keys::{from_geometry_id, layer_of};
use crate::layout::{EventFiles, MEASUREMENTS, PARTICLES, SIMULATED_HITS, SPACE_POINTS};

pub const MAP: &[&str] = &["measurement-simhit-map"];
/// A particle's id: its primary and secondary vertex, its number, its generation and its part.
const ID_COLUMNS: [&str; 5] =
    ["particle_id_pv", "particle_id_sv", "particle_id_part", "particle_id_gen", "particle_id_subpart"];
/// The bits of each in the single column of ACTS 43 and before.
const ID_BITS: [u32; 5] = [12, 12, 16, 8, 16];

type Barcode = [u64; 5];

fn read_with_barcodes(path: &Path, others: &[(&'static str, Kind)]) -> Result<(Frame, Vec<Barcode>)> {
    let ids = ID_COLUMNS.into_iter().chain(["particle_id"]).map(|name| (name, Id));
    let frame = Frame::read(path, Wanted::among_others(&ids.chain(others.iter().copied()).collect::<Vec<_>>()))?;
    let unpack = |&id: &u64| {
        std::array::from_fn(|field| id >> ID_BITS[field + 1..].iter().sum::<u32>() & ((1 << ID_BITS[field]) - 1))
    };
    let barcodes = match frame.optional_ids("particle_id") {
        Some(packed) => packed.iter().map(unpack).collect(),
        None => {
            let columns = ID_COLUMNS.iter().map(|name| frame.ids(name)).collect::<Result<Vec<_>>>()?;
            (0..frame.rows).map(|row| std::array::from_fn(|field| columns[field][row])).collect()
        }
    };
    Ok((frame, barcodes))
}

/// Particles are numbered by their rows, from 1.
pub fn read(files: &EventFiles) -> Result<EventTruth> {
    let (measured, id_column, module_column) = match files.find(MEASUREMENTS) {
        Some(path) => (
            Frame::read(path, Wanted::among_others(&[("measurement_id", Id), ("geometry_id", Id)]))?,
            "measurement_id",
            "geometry_id",
        ),
        None => SpacePoints::read(files.require(SPACE_POINTS)?)
            .map(|points| (points.frame, points.id_column, points.module_column))?,
    };
    let ids = measured.ids(id_column)?;
    let own_modules: HashMap<u64, u64> =
        ids.iter().copied().zip(measured.optional_ids(module_column).into_iter().flatten().copied()).collect();
    let mut hit_ids = measured.sort_by_id(&mut Vec::from_iter(0..measured.rows), id_column)?;
    let map = Frame::read(files.require(MAP)?, Wanted::among_others(&[("measurement_id", Id), ("hit_id", Id)]))?;
    let (simulated, makers) = read_with_barcodes(files.require(SIMULATED_HITS)?, &[("geometry_id", Id)])?;
    let columns: Vec<_> = [("q", Finite)].into_iter().chain(Listed::COLUMNS).collect();
    let (particles, barcodes) = read_with_barcodes(files.require(PARTICLES)?, &columns)?;

    let numbers: HashMap<Barcode, u64> = barcodes.iter().copied().zip(1..).collect();
    let (measurements, simulated_rows, modules) =
        (map.ids("measurement_id")?, map.ids("hit_id")?, simulated.ids("geometry_id")?);
    if files.find(MEASUREMENTS).is_none() {
        // Space points are of some measurements only, and the particles have the others too.
        hit_ids.extend(measurements);
        hit_ids.sort_unstable();
        hit_ids.dedup();
    }
    let label = |row: usize| {
        let (hit_id, place) = (measurements[row], simulated_rows[row] as usize);
        let lacks = |file: &Frame, what: String| map.error(row, format!("{} has no {what}", file.path.display()));
        hit_ids.binary_search(&hit_id).map_err(|_| lacks(&measured, format!("measurement {hit_id}")))?;
        let maker = makers.get(place).ok_or_else(|| lacks(&simulated, format!("row {place}, counted from 0")))?;
        if own_modules.get(&hit_id).is_some_and(|&own| own != modules[place]) {
            return Err(map.error(
                row,
                format!("the measurement and its hit at {} are on different modules", simulated.place(place)),
            ));
        }
        let unlisted = || simulated.error(place, format!("this hit's particle is not in {}", particles.path.display()));
        let particle_id = *numbers.get(maker).ok_or_else(unlisted)?;
        Ok(Label { hit_id, particle_id, layer: layer_of(from_geometry_id(modules[place])), weights: [0.0; 2], row })
    };
    let labels: Vec<_> = (0..map.rows).map(label).collect::<Result<_>>()?;
    let mapped: HashSet<u64> = measurements.iter().copied().collect();
    if let Some(row) = (0..measured.rows).find(|&row| !mapped.contains(&ids[row])) {
        return Err(measured.error(row, format!("{} has no row for this measurement", map.path.display())));
    }
    let (charges, momenta) = (particles.floats("q")?, momenta(&particles)?);
    let listed = |(row, &[collision, decay, _, generation, _]): (usize, &Barcode)| Listed {
        id: row as u64 + 1,
        collision,
        is_primary: decay == 0 && generation == 0,
        charge: charges[row].round() as i32,
        start: momenta(row),
    };
    assemble(hit_ids, labels, &map, Some((barcodes.iter().enumerate().map(listed).collect(), &particles.path)))
}
