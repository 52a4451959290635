//! The simulated detector with its defects, and the search for the surfaces that a particle crosses.

mod grid;
mod plane;
mod region;
mod search;
pub mod smooth_layer;
#[cfg(test)]
mod tests;

use glam::Vec4;
use helixa_core::detector::{Detector, World};
use helixa_core::table::Table;
use rand::RngExt;

use self::grid::Grid;
pub use self::plane::Plane;
pub use self::region::{Chord, Region};
pub use self::search::{Intersection, Surface};
use self::smooth_layer::SmoothLayer;
use crate::propagation::MAX_SAGITTA_MM;
use crate::random::{Purpose, stream};

/// The world ends at least this far beyond the sensors.
const WORLD_MARGIN_MM: f64 = 1.0;

pub struct Geometry {
    /// The modules where the description puts them, which is all that reconstruction knows.
    pub nominal_planes: Vec<Plane>,
    /// The modules where they truly are, after misalignment.
    pub planes: Vec<Plane>,
    pub is_dead: Vec<bool>,
    /// The region in which particles are followed.
    pub world: Region,
    grids: Vec<Grid>,
    /// The passive parts, and then the walls of a TPC's gas. Each is a tube or a plate.
    pub passive: Vec<Region>,
    /// Each layer as a neutral particle sees it.
    pub smooth_layers: Vec<SmoothLayer>,
    /// The bounds of the passive parts and then of the grids, for [`Chord::may_touch`].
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
        let mut grids = Vec::new();
        let mut smooth_layers = Vec::new();
        for (layer, index) in detector.layers.iter().zip(0..) {
            let members: Vec<_> =
                (0..planes.len() as u32).filter(|&row| modules.layer[row as usize] == index).collect();
            grids.push(Grid::new(layer.is_barrel, &planes, &members));
            smooth_layers.push(SmoothLayer::new(layer, members.iter().map(|&row| &planes[row as usize])));
        }

        let gas =
            description.tpc.as_ref().map(|tpc| Region { r: tpc.gas_radii(), z: [-tpc.drift_length, tpc.drift_length] });
        let mut passive: Vec<_> = description.passive.iter().map(|part| Region { r: part.r, z: part.z }).collect();
        if let Some(gas) = gas {
            passive.extend(gas.r.map(|r| Region { r: [r, r], ..gas }));
            passive.extend(gas.z.map(|z| Region { z: [z, z], ..gas }));
        }
        let sensors = grids.iter().map(|grid| grid.region).chain(gas).fold(Region::EMPTY, Region::joined);
        let world = world_around(sensors, &description.world);
        let near_passive = passive.iter().map(|part| part.widened(MAX_SAGITTA_MM));
        let bounds = near_passive.chain(grids.iter().map(|grid| grid.region)).map(Region::bounds).collect();
        Self { nominal_planes, planes, is_dead, world, grids, passive, smooth_layers, bounds }
    }
}

/// The cylinder that the description asks for, enlarged if necessary to contain the sensors.
fn world_around(sensors: Region, stated: &World) -> Region {
    let Region { r: [_, outermost], z: [back, front] } = sensors.widened(WORLD_MARGIN_MM);
    let radius = stated.radius.unwrap_or(0.0).max(outermost);
    // It is symmetric in z, so that it contains the collisions even if the detector has only one end cap.
    let half_length = stated.half_length.unwrap_or(0.0).max(front).max(-back);
    Region { r: [0.0, radius], z: [-half_length, half_length] }
}
