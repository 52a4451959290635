//! The detector as it truly is, and the first surface that a step crosses.

pub mod foil;
mod grid;
mod plane;
mod region;
mod search;
#[cfg(test)]
mod tests;

use glam::Vec4;
use helixa_core::detector::{Detector, Layer};
use helixa_core::table::Table;
use rand::RngExt;

use self::foil::Foil;
use self::grid::Grid;
pub use self::plane::Plane;
pub use self::region::{Chord, Region};
pub use self::search::{Meeting, Surface};
use crate::path::MAX_SAGITTA_MM;
use crate::random::{Purpose, stream};

/// The world ends at least this far beyond the sensors.
const WORLD_MARGIN_MM: f64 = 1.0;

pub struct Geometry {
    /// Where reconstruction is told that the modules are.
    pub nominal_planes: Vec<Plane>,
    /// Where they truly are.
    pub planes: Vec<Plane>,
    pub is_dead: Vec<bool>,
    /// Particles are followed inside this.
    pub world: Region,
    grids: Vec<Grid>,
    /// The passive parts, and then the walls of a TPC's gas. Each is a tube or a plate.
    pub sheets: Vec<Region>,
    /// One for each layer.
    pub foils: Vec<Foil>,
    /// Of the sheets and then of the grids, for [`Chord::may_touch`].
    bounds: Vec<Vec4>,
}

impl Geometry {
    pub fn new(detector: &Detector) -> Self {
        let (description, modules) = (&detector.description, &detector.modules);
        let defects = &description.defects;
        let random = &mut stream(defects.seed.into(), 0, Purpose::Defects);
        let nominal_planes: Vec<_> = (0..modules.rows()).map(|row| Plane::new(&modules.row(row))).collect();
        let planes: Vec<_> = nominal_planes.iter().map(|plane| plane.misaligned(defects, random)).collect();
        let mut is_dead: Vec<_> = planes.iter().map(|_| random.random_bool(defects.dead_fraction)).collect();
        for &module in defects.dead_modules.iter().filter(|&&module| (module as usize) < planes.len()) {
            is_dead[module as usize] = true;
        }
        let grid = |(layer, index): (&Layer, u32)| {
            let members: Vec<_> =
                (0..planes.len() as u32).filter(|&row| modules.layer[row as usize] == index).collect();
            (
                Grid::new(layer.is_barrel, &planes, &members),
                Foil::new(layer, members.iter().map(|&row| &planes[row as usize])),
            )
        };
        let (grids, foils): (Vec<_>, Vec<_>) = detector.layers.iter().zip(0..).map(grid).unzip();

        let gas =
            description.tpc.as_ref().map(|tpc| Region { r: tpc.gas_radii(), z: [-tpc.drift_length, tpc.drift_length] });
        let mut sheets: Vec<_> = description.passive.iter().map(|part| Region { r: part.r, z: part.z }).collect();
        if let Some(gas) = gas {
            sheets.extend(gas.r.map(|r| Region { r: [r, r], ..gas }));
            sheets.extend(gas.z.map(|z| Region { z: [z, z], ..gas }));
        }
        let sensors = grids.iter().map(|grid| grid.region).chain(gas).fold(Region::EMPTY, Region::joined);
        let Region { r: [_, radius], z: [back, front] } = sensors.widened(WORLD_MARGIN_MM);
        // The collisions are inside, also of a detector that has only one end cap.
        let half_length = description.world.half_length.unwrap_or(0.0).max(front).max(-back);
        let world =
            Region { r: [0.0, description.world.radius.unwrap_or(0.0).max(radius)], z: [-half_length, half_length] };
        let near_sheets = sheets.iter().map(|sheet| sheet.widened(MAX_SAGITTA_MM));
        let bounds = near_sheets.chain(grids.iter().map(|grid| grid.region)).map(Region::bounds).collect();
        Self { nominal_planes, planes, is_dead, world, grids, sheets, foils, bounds }
    }
}
