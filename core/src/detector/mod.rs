//! Detectors: layers and modules or a TPC, material, field and beam spot.

mod checks;
mod description;
mod extents;
mod field;
mod field_map;
mod modules;
mod substance;
mod tpc;

pub use description::{Beam, Defects, Description, Passive, Readout, Sensor, World};
pub use field::{Field, Solenoid};
pub use field_map::FieldMap;
pub use modules::{Module, Modules};
pub use substance::{Matter, Substance};
pub use tpc::{ClusterErrors, PadRow, PadRows, Tpc};

use crate::table::Table;
use crate::{Error, GEV_PER_TESLA_MM, Result};

/// A hit may lie this far outside its layer, plus [`LAYER_TOLERANCE_FRACTION`] of the layer's radius or |z|. That
/// allows for a preset's idealised modules, but not for wrong units or the wrong detector.
const LAYER_TOLERANCE_MM: f64 = 10.0;
const LAYER_TOLERANCE_FRACTION: f64 = 0.05;

/// A layer with the space that its modules take up.
#[derive(Clone, Debug)]
pub struct Layer {
    pub name: String,
    pub is_barrel: bool,
    /// The radius of a barrel, or the z of a disk.
    pub position: f64,
    /// The smallest and the largest radius of any point of its sensors, in mm.
    pub r: [f64; 2],
    /// The smallest and the largest z of any point of its sensors, in mm.
    pub z: [f64; 2],
    pub sensor: Sensor,
}

impl Layer {
    /// The distance in mm, in the (r, z) plane, from a point to the space that the layer takes up.
    pub fn distance(&self, r: f64, z: f64) -> f64 {
        let outside = |value: f64, [low, high]: [f64; 2]| (low - value).max(value - high).max(0.0);
        (outside(r, self.r).powi(2) + outside(z, self.z).powi(2)).sqrt()
    }
}

/// A description together with its sensor planes.
#[derive(Clone, Debug)]
pub struct Detector {
    pub description: Description,
    pub layers: Vec<Layer>,
    pub modules: Modules,
}

impl Detector {
    /// A detector with the modules that its description lays out.
    pub fn new(description: Description) -> Result<Self> {
        let modules = modules::lay_out(&description);
        Self::with_modules(description, modules)
    }

    /// A detector with the given modules in place of the described layout. They decide where its layers are.
    pub fn with_modules(description: Description, modules: Modules) -> Result<Self> {
        let layers = (0..description.layers.len()).map(|index| measure_layer(&description, &modules, index));
        Ok(Self { layers: layers.collect::<Result<_>>()?, description, modules })
    }

    /// The index of the layer with this name.
    pub fn layer_named(&self, name: &str) -> Result<usize> {
        self.layers.iter().position(|layer| layer.name == name).ok_or_else(|| {
            let names: Vec<_> = self.layers.iter().map(|layer| layer.name.as_str()).collect();
            Error::input(format!(
                "detector `{}` has no layer `{name}`; its layers are {}",
                self.description.name,
                names.join(", ")
            ))
        })
    }

    /// The layer of a point in (r, z): the `stated` one, or else the nearest. Fails if the point is too far from it.
    #[inline]
    pub fn layer_at(&self, stated: Option<u64>, r: f64, z: f64) -> Result<u16, String> {
        let holds = |layer: &Layer| layer.r[0] <= r && r <= layer.r[1] && layer.z[0] <= z && z <= layer.z[1];
        match stated {
            Some(index) if self.layers.get(index as usize).is_some_and(holds) => Ok(index as u16),
            _ => self.layer_near(stated, r, z),
        }
    }

    fn layer_near(&self, stated: Option<u64>, r: f64, z: f64) -> Result<u16, String> {
        let (layers, name) = (&self.layers, &self.description.name);
        if layers.is_empty() {
            return Err(format!("detector `{name}` is a TPC and has no layers"));
        }
        let nearest =
            || (0..layers.len()).min_by(|&a, &b| layers[a].distance(r, z).total_cmp(&layers[b].distance(r, z)));
        let index = stated.map(|index| index as usize).or_else(nearest).unwrap_or(0);
        let layer = layers.get(index).ok_or_else(|| {
            format!("detector `{name}` has no layer {index}; its layers are 0 to {}", layers.len() - 1)
        })?;
        let distance = layer.distance(r, z);
        if distance > LAYER_TOLERANCE_MM + LAYER_TOLERANCE_FRACTION * layer.position.abs() {
            return Err(format!(
                "r = {r:.1}, z = {z:.1} is {distance:.1} mm from layer {} of detector `{name}`",
                layer.name
            ));
        }
        Ok(index as u16)
    }

    /// The curvature in 1/mm of a positive unit charge with a pT of 1 GeV, at the origin. Clockwise is positive.
    pub fn bending(&self) -> f64 {
        GEV_PER_TESLA_MM * self.description.field.central()
    }
}

/// Finds the position and the extent of a layer from its modules.
fn measure_layer(description: &Description, modules: &Modules, index: usize) -> Result<Layer> {
    let stated = &description.layers[index];
    let rows = (0..modules.rows()).filter(|&row| modules.layer[row] as usize == index);
    let members: Vec<Module> = rows.map(|row| modules.row(row)).collect();
    if members.is_empty() {
        return Err(Error::input(format!(
            "layer {index} (`{}`) has no module; the table of modules must cover every layer of the detector",
            stated.name
        )));
    }
    let is_barrel = stated.barrel.is_some();
    let widen = |[low, high]: [f64; 2], value: f32| [low.min(value.into()), high.max(value.into())];
    let mut r = [f64::MAX, f64::MIN];
    let mut z = [f64::MAX, f64::MIN];
    let mut position_sum = 0.0;
    for module in &members {
        // The corners are not enough: the middle of a flat module, or of an edge, is closest to the beam.
        for side_u in [-1.0, 0.0, 1.0] {
            for side_v in [-1.0, 0.0, 1.0] {
                let point = module.center() + side_u * module.half_u * module.u() + side_v * module.half_v * module.v();
                r = widen(r, point.truncate().length());
                z = widen(z, point.z);
            }
        }
        position_sum += f64::from(if is_barrel { module.center().truncate().length() } else { module.center_z });
    }
    let position = position_sum / members.len() as f64;
    let sensor = description.sensors[&stated.sensor].clone();
    Ok(Layer { name: stated.name.clone(), is_barrel, position, r, z, sensor })
}
