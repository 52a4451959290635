//! Detectors: layers and modules or a TPC, material, field and beam spot.

mod checks;
mod crossing;
mod defaults;
mod defects;
mod description;
mod extents;
mod field;
mod field_grid;
mod field_map;
mod ideal;
mod mirror;
mod modules;
mod passive;
mod planes;
mod shape;
mod substance;
mod tpc;

use glam::Vec3;

pub use defects::{Defects, Fault};
pub use description::{
    Barrel, Beam, BeamKind, Description, Disk, LayerDescription, Readout, Sensor, SensorShape, World,
};
pub use field::{Dipole, Field, Solenoid};
pub use field_grid::FieldGrid;
pub use field_map::{FieldMap, RadialMap};
pub use modules::{Module, Modules, StatedModule};
pub use passive::Passive;
pub use shape::{Annulus, Shape, Sides};
pub use substance::{Matter, Substance};
pub use tpc::{ClusterErrors, PadRow, PadRows, Tpc};

use crate::cells::{MAX_CHANNELS, channel_count};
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
    /// The radius of a barrel, or the z of a disk or a plane.
    pub position: f64,
    /// The smallest and the largest radius of any point of its sensors, in mm.
    pub r: [f64; 2],
    /// The smallest and the largest z of any point of its sensors, in mm.
    pub z: [f64; 2],
    /// The sensor as reconstruction sees it. Its `material` is that of one side, which a track crosses for each hit,
    /// and its `sigma_u` and `sigma_v` include the alignment error.
    pub sensor: Sensor,
    /// The sensor's own errors along u and v in mm, by which hits are smeared and with which they are stored.
    pub resolution: [f64; 2],
    /// The sensor's alignment error in mm, or else the detector's.
    pub alignment_error: f32,
    /// Its rows of the detector's modules.
    pub modules: Vec<u32>,
}

impl Layer {
    /// A hit's own error in mm, widened by the alignment error. All rows of `Hits` have errors that have passed through
    /// here, whether a reader or the simulator has made them, so no stage need know of alignment.
    #[inline]
    pub fn with_alignment_error(&self, error: f32) -> f32 {
        if self.alignment_error > 0.0 { (error * error + self.alignment_error.powi(2)).sqrt() } else { error }
    }

    /// Ranges of r and z in mm within which every point is near enough to be a hit on this layer.
    pub fn surroundings(&self) -> [[f64; 2]; 2] {
        let margin = 0.5 * LAYER_TOLERANCE_MM;
        [[(self.r[0] - margin).max(0.0), self.r[1] + margin], [self.z[0] - margin, self.z[1] + margin]]
    }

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
    /// The shape of each row of `modules`.
    pub shapes: Vec<Shape>,
    /// The ascending ids by which a table of modules names the rows of `modules`. Without one, it is empty.
    pub module_ids: Vec<u64>,
    /// Where the modules were before their alignment, if a table says so. The hits of an input lie on these.
    pub unaligned_modules: Option<Modules>,
    /// Whether a table of modules, which is not read yet, will replace `modules`.
    pub awaits_modules: bool,
    /// Whether the input is a table of cells, so that a chain begins by clustering them.
    pub has_cells: bool,
    /// Whether hits come with times. They do if a layer's sensor has a `sigma_t`, unless an input says otherwise.
    pub has_times: bool,
    known_dead_modules: Vec<u32>,
}

impl Detector {
    /// A detector with the modules that its description lays out.
    pub fn new(description: Description) -> Result<Self> {
        let modules = modules::lay_out(&description);
        Self::with_modules(description, modules)
    }

    /// A detector with the given modules in place of the described layout. They decide where its layers are.
    pub fn with_modules(description: Description, stated: Vec<StatedModule>) -> Result<Self> {
        let layers = (0..description.layers.len()).map(|index| measure_layer(&description, &stated, index));
        let layers: Vec<Layer> = layers.collect::<Result<_>>()?;
        let with_strips = |&StatedModule { module, shape, .. }: &StatedModule| match shape {
            Shape::Annulus(annulus) if layers[module.layer as usize].sensor.readout == Readout::Strips => {
                module.with_radial_strips(annulus.focus)
            }
            _ => module,
        };
        let modules = stated.iter().map(with_strips).collect();
        let shapes = stated.iter().map(|module| module.shape).collect();

        let mut known_dead_modules = description.defects.known_among(stated.len() as u32);
        known_dead_modules.extend((0..stated.len() as u32).filter(|&row| stated[row as usize].is_known_dead));
        known_dead_modules.sort_unstable();
        known_dead_modules.dedup();
        let mut detector = Self {
            description,
            layers,
            modules,
            shapes,
            module_ids: Vec::new(),
            unaligned_modules: None,
            awaits_modules: false,
            has_cells: false,
            has_times: false,
            known_dead_modules,
        };
        detector.has_times = detector.has_timed_sensor();
        Ok(detector)
    }

    /// The same detector under another description, with its modules in other places.
    pub fn with_moved_modules(&self, description: Description, modules: &Modules) -> Result<Self> {
        let stated = |(row, &shape): (usize, &Shape)| {
            let is_known_dead = self.known_dead_modules.binary_search(&(row as u32)).is_ok();
            StatedModule { module: modules.row(row), shape, is_known_dead }
        };
        let moved = Self::with_modules(description, self.shapes.iter().enumerate().map(stated).collect())?;
        Ok(Self { module_ids: self.module_ids.clone(), has_times: self.has_times, has_cells: self.has_cells, ..moved })
    }

    /// The id by which files name a row of `modules`.
    pub fn module_id(&self, row: u32) -> u64 {
        self.module_ids.get(row as usize).copied().unwrap_or(row.into())
    }

    /// The row of `modules` that has this id.
    pub fn module_row(&self, id: u64) -> Option<u32> {
        if self.module_ids.is_empty() {
            return (id < self.modules.layer.len() as u64).then_some(id as u32);
        }
        self.module_ids.binary_search(&id).ok().map(|row| row as u32)
    }

    /// The row of the module of a layer that is nearest to a point, among `modules` or those before alignment.
    pub fn nearest_module(&self, layer: usize, point: Vec3) -> u32 {
        let rows = &self.layers[layer].modules;
        if let [only] = rows[..] {
            return only;
        }
        let modules = self.unaligned_modules.as_ref().unwrap_or(&self.modules);
        let distance2 = |row: u32| {
            let module = modules.row(row as usize);
            (module.local(point).abs() - Vec3::new(module.half_u, module.half_v, 0.0)).max(Vec3::ZERO).length_squared()
        };
        let nearest = rows.iter().map(|&row| (distance2(row), row)).min_by(|a, b| a.0.total_cmp(&b.0));
        nearest.expect("every layer has a module").1
    }

    /// The numbers of channels along u and v of a row of `modules`.
    pub fn channels_of(&self, row: usize) -> [u64; 2] {
        let sensor = &self.layers[self.modules.layer[row] as usize].sensor;
        let axes = [(self.modules.half_u[row], sensor.pitch_u), (self.modules.half_v[row], sensor.pitch_v)];
        axes.map(|(half_size, pitch)| channel_count(half_size, pitch as f32) as u64)
    }

    /// Fails unless every module is a grid of channels that a table of cells can number.
    pub fn check_can_have_cells(&self) -> Result<()> {
        let refusal = |cause: String| Err(Error::input(format!("cells are not possible here, because {cause}")));
        if self.layers.is_empty() {
            return refusal(format!("detector `{}` is a TPC", self.description.name));
        }
        for row in 0..self.modules.layer.len() {
            let layer = &self.layers[self.modules.layer[row] as usize].name;
            if self.modules.has_radial_strips[row] != 0 {
                return refusal(format!("layer `{layer}` has radial strips"));
            }
            let [columns, rows] = self.channels_of(row);
            if columns.max(rows) > MAX_CHANNELS.into() {
                return refusal(format!(
                    "a module of layer `{layer}` has {columns} by {rows} channels, and the limit is {MAX_CHANNELS} along \
                     each side; give its sensor a `pitch_u` and a `pitch_v`, or smaller `tiles`"
                ));
            }
        }
        Ok(())
    }

    /// Whether the sensor of any layer has a `sigma_t`.
    pub fn has_timed_sensor(&self) -> bool {
        self.layers.iter().any(|layer| layer.sensor.sigma_t.is_some())
    }

    /// The rows of `modules` that are known to give no hits, in ascending order.
    pub fn known_dead_modules(&self) -> &[u32] {
        &self.known_dead_modules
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
fn measure_layer(description: &Description, modules: &[StatedModule], index: usize) -> Result<Layer> {
    let stated = &description.layers[index];
    let members: Vec<_> = modules.iter().filter(|member| member.module.layer as usize == index).collect();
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
    for StatedModule { module, shape, .. } in &members {
        let mut points = shape.extreme_points(module);
        // A module across the beam may be nearest to it anywhere.
        if !is_barrel && (stated.plane.is_some() || description.needs_planar_tracking()) {
            points.push(module.nearest_to_axis());
        }
        for point in points.into_iter().map(|local| module.point(local)) {
            r = widen(r, point.truncate().length());
            z = widen(z, point.z);
        }
        position_sum += f64::from(if is_barrel { module.center().truncate().length() } else { module.center_z });
    }
    let position = position_sum / members.len() as f64;
    let described = &description.sensors[&stated.sensor];
    let material = stated.material.unwrap_or(described.material) / f64::from(described.sides());
    let sensor = Sensor { material, ..*described };
    let resolution = [sensor.sigma_u, sensor.sigma_v];
    let alignment_error = sensor.alignment_error.unwrap_or(description.alignment_error) as f32;
    let name = stated.name.clone();
    let rows = (0..).zip(modules).filter(|(_, member)| member.module.layer as usize == index).map(|(row, _)| row);
    let mut layer =
        Layer { name, is_barrel, position, r, z, sensor, resolution, alignment_error, modules: rows.collect() };
    if alignment_error > 0.0 {
        let errors = resolution.map(|error| f64::from(layer.with_alignment_error(error as f32)));
        [layer.sensor.sigma_u, layer.sensor.sigma_v] = errors;
    }
    Ok(layer)
}
