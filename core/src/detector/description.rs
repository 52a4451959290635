//! A detector as its TOML file states it. Lengths are in mm and angles in rad.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::planes::{Plane, Tile};
use super::{Defects, Field, Passive, Substance, Tpc, checks, defaults, mirror};
use crate::hits::LIGHT_MM_PER_NS;
use crate::settings::decode;
use crate::{Result, settings};

/// Where the particles come from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BeamKind {
    /// Two beams meet head-on.
    Collider,
    /// One beam along +z hits a target.
    Target,
    /// The beam's own particles cross the detector along +z, as in a test beam.
    Parallel,
}

/// The divergence in rad of a parallel beam that states none.
const USUAL_DIVERGENCE_RAD: f64 = 0.001;

settings! {
    /// The beam spot, in which the collisions take place.
    pub struct Beam("beam") {
        /// One of "collider", which is the default, "target" and "parallel".
        kind: Option<BeamKind> = None;
        /// The x of the centre of the beam spot, in mm.
        x: f64 = 0.0, between(-1000.0, 1000.0);
        /// The y of the centre of the beam spot, in mm.
        y: f64 = 0.0, between(-1000.0, 1000.0);
        /// The z of the centre of the beam spot, in mm.
        z: f64 = 0.0, between(-25_000.0, 25_000.0);
        /// The Gaussian width of the beam spot in x and in y, in mm.
        sigma_xy: f64 = 0.015, non_negative;
        /// The Gaussian width of the beam spot along the beam, in mm.
        sigma_z: f64 = 40.0, non_negative;
        /// The slope of the beam line in x against z, in rad. The line passes through the centre of the beam spot.
        dxdz: Option<f64> = None, between(-0.1, 0.1);
        /// The slope of the beam line in y against z, in rad.
        dydz: Option<f64> = None, between(-0.1, 0.1);
        /// The Gaussian spread of the collisions' times, in ns. If it is not set, it is the time that light takes for
        /// `sigma_z`, as for bunches that meet head-on.
        sigma_t: Option<f64> = None, between(0.0, 100.0);
        /// The momentum in GeV of a parallel beam's particles, or of the protons that hit a target.
        momentum: Option<f64> = None, between(0.01, 1e5);
        /// The Gaussian width of a parallel beam's slopes in x and in y, in rad.
        divergence: Option<f64> = None, between(0.0, 0.5);
    }
}

impl Beam {
    pub fn is_parallel(&self) -> bool {
        self.kind == Some(BeamKind::Parallel)
    }

    pub fn divergence(&self) -> f64 {
        self.divergence.unwrap_or(USUAL_DIVERGENCE_RAD)
    }

    /// The slopes in x and y.
    pub fn slopes(&self) -> [f64; 2] {
        [self.dxdz, self.dydz].map(|slope| slope.unwrap_or(0.0))
    }

    /// The spread in mm of the collisions across the z axis. A tilted beam spot is wider, as seen along that axis.
    pub fn spread_xy(&self) -> f64 {
        let [dxdz, dydz] = self.slopes();
        self.sigma_xy.hypot(self.sigma_z * dxdz.hypot(dydz))
    }

    /// The spread of the collisions' times, in ns.
    pub fn spread_t(&self) -> f64 {
        self.sigma_t.unwrap_or(self.sigma_z / f64::from(LIGHT_MM_PER_NS))
    }
}

settings! {
    /// The cylinder in which particles are simulated. It always holds all the sensors.
    pub struct World("world") {
        /// The radius in mm at which the simulator drops a particle. By default it is just outside the sensors.
        /// Raising it lets more loopers come back.
        radius: Option<f64> = None, between(1.0, 30_000.0);
        /// The |z| in mm at which the simulator drops a particle. By default it is just beyond the sensors.
        half_length: Option<f64> = None, between(1.0, 30_000.0);
    }
}

/// What a sensor measures.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Readout {
    /// Pixels measure both u and v.
    #[default]
    Pixels,
    /// Strips measure only u. A hit's v is the middle of its strip, which is `pitch_v` long.
    Strips,
}

/// The outline of a sensor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SensorShape {
    /// With `half_u_narrow` it becomes a trapezoid.
    #[default]
    Rectangle,
    Trapezoid,
    /// A sector of a ring, whose arcs are 2 `half_v` apart. At the ring's radius it is 2 `half_u` wide, along the arc.
    Annulus,
}

/// Keys that format 1 began without are written only if they are set, so that a stored detector still equals itself.
pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// A kind of flat module. Its axis u runs in azimuth, and v along z in a barrel or along r on a disk.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sensor {
    /// Half the width of the module, along u.
    pub half_u: f64,
    /// Half the width of a trapezoid's narrow end. Its wide end has `half_u`.
    #[serde(skip_serializing_if = "is_default")]
    pub half_u_narrow: Option<f64>,
    /// Half the length of the module, along v.
    pub half_v: f64,
    /// The size of a pixel or strip along u.
    pub pitch_u: f64,
    /// The size of a pixel or strip along v.
    pub pitch_v: f64,
    /// The depth of the sensitive volume. It sets the sizes of clusters, and adds no material.
    pub thickness: f64,
    /// The resolution of a hit along u.
    pub sigma_u: f64,
    /// The resolution of a hit along v.
    pub sigma_v: f64,
    /// The thickness of one module with its support, in radiation lengths at normal incidence. In a description it is
    /// that of both sides together, if there are two.
    pub material: f64,
    #[serde(default)]
    pub substance: Substance,
    #[serde(default)]
    pub readout: Readout,
    #[serde(default, skip_serializing_if = "is_default")]
    pub shape: SensorShape,
    /// The angle between the strips of the two sides.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stereo: f64,
    /// The distance between the two sides.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stereo_gap: f64,
    /// Replaces the detector's `alignment_error`.
    #[serde(skip_serializing_if = "is_default")]
    pub alignment_error: Option<f64>,
    /// The resolution of a hit's time, in ns. Without it the sensor measures no time.
    #[serde(skip_serializing_if = "is_default")]
    pub sigma_t: Option<f64>,
}

impl Sensor {
    /// The number of modules, each with hits of its own, as which the sensor is laid out.
    pub fn sides(&self) -> u32 {
        if self.stereo != 0.0 || self.stereo_gap != 0.0 { 2 } else { 1 }
    }
}

/// A cylinder of staves, each of which is a row of modules along z. Without their numbers it is ideal.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Barrel {
    pub radius: f64,
    /// The centres of the modules are evenly spaced within this |z|.
    pub half_length: f64,
    pub staves: Option<u32>,
    pub modules_per_stave: Option<u32>,
    /// Staves lie alternately this far inside and outside the radius.
    #[serde(default)]
    pub stagger: f64,
    /// The modules of a stave lie alternately this far inside and outside it.
    #[serde(default)]
    pub module_stagger: f64,
    /// The rotation of each stave about its long axis.
    #[serde(default)]
    pub tilt: f64,
}

impl Barrel {
    pub fn is_ideal(&self) -> bool {
        self.staves.is_none() && self.modules_per_stave.is_none()
    }

    /// The numbers of staves, and of modules on each.
    pub fn tiling(&self, sensor: &Sensor) -> [u32; 2] {
        self.staves.zip(self.modules_per_stave).map_or_else(|| super::ideal::barrel_tiling(self, sensor), Into::into)
    }
}

/// Rings of modules that face the collisions. With two radii in place of its rings it is ideal.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Disk {
    pub z: f64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rings: Vec<Ring>,
    #[serde(skip_serializing_if = "is_default")]
    pub inner_radius: Option<f64>,
    #[serde(skip_serializing_if = "is_default")]
    pub outer_radius: Option<f64>,
    /// The modules of a ring lie alternately this far in front of it and behind it.
    #[serde(default)]
    pub stagger: f64,
    /// Whether it has a twin at -z.
    #[serde(default, skip_serializing_if = "is_default")]
    pub mirror: bool,
}

impl Disk {
    /// The inner and the outer radius, if it is ideal.
    pub fn ideal_radii(&self) -> Option<[f64; 2]> {
        self.inner_radius.zip(self.outer_radius).map(Into::into)
    }
}

/// A circle of modules on a disk.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ring {
    /// The radius of the centres of the modules.
    pub radius: f64,
    pub modules: u32,
    /// The ring's shift from the disk's z, away from the collisions.
    #[serde(default)]
    pub offset: f64,
    /// The rotation of each module about its radial axis, like that of a turbine's blade.
    #[serde(default)]
    pub tilt: f64,
    /// The angle by which each module's outer end leans towards the collisions.
    #[serde(default)]
    pub lean: f64,
    /// Replaces the sensor's `half_u`, because modules are often narrower in the inner rings.
    pub half_u: Option<f64>,
    /// Replaces the sensor's `half_u_narrow`.
    #[serde(skip_serializing_if = "is_default")]
    pub half_u_narrow: Option<f64>,
}

impl Ring {
    /// The layer's `sensor` with this ring's widths.
    pub fn sized(&self, sensor: &Sensor) -> Sensor {
        let half_u_narrow = self.half_u_narrow.or(sensor.half_u_narrow);
        Sensor { half_u: self.half_u.unwrap_or(sensor.half_u), half_u_narrow, ..*sensor }
    }
}

/// One layer, which has one of `barrel`, `disk` and `plane`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LayerDescription {
    pub name: String,
    pub sensor: String,
    /// Replaces the sensor's `material`.
    #[serde(skip_serializing_if = "is_default")]
    pub material: Option<f64>,
    pub barrel: Option<Barrel>,
    pub disk: Option<Disk>,
    pub plane: Option<Plane>,
    /// It is the mirror image of another layer, and so is in no file.
    #[serde(skip)]
    pub is_twin: bool,
}

impl LayerDescription {
    /// Whether helixa chooses its modules, so that they leave no gap and do not overlap.
    pub fn is_ideal(&self) -> bool {
        self.barrel.as_ref().is_some_and(Barrel::is_ideal) || self.disk.as_ref().and_then(Disk::ideal_radii).is_some()
    }

    /// A float, so that the counts of an absurd description cannot overflow.
    pub(super) fn module_count(&self, description: &Description) -> f64 {
        let sensor = &description.sensors[&self.sensor];
        let in_barrel = self.barrel.iter().map(|barrel| barrel.tiling(sensor).map(f64::from).iter().product());
        let in_rings = self.disk.iter().flat_map(|disk| &disk.rings).map(|ring| f64::from(ring.modules));
        let radii = self.disk.iter().filter_map(Disk::ideal_radii);
        let in_ideal_disk = radii.map(|radii| super::ideal::most_modules_of_disk(radii, sensor));
        let in_plane = self.plane.iter().map(|plane| plane.tile_count(description));
        in_barrel.chain(in_rings).chain(in_ideal_disk).chain(in_plane).sum()
    }
}

/// A whole detector file.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Description {
    pub name: String,
    /// The chain that runs when none is asked for.
    #[serde(default = "default_chain")]
    pub chain: String,
    /// How well the place of a module is known. Reconstruction adds it in quadrature to the errors of every hit.
    #[serde(default, skip_serializing_if = "is_default")]
    pub alignment_error: f64,
    pub field: Field,
    #[serde(default)]
    pub beam: Beam,
    #[serde(default)]
    pub world: World,
    #[serde(default)]
    pub defects: Defects,
    #[serde(default)]
    pub sensors: BTreeMap<String, Sensor>,
    /// Lists of tiles that several planes share.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tilings: BTreeMap<String, Vec<Tile>>,
    /// Empty if, and only if, there is a `tpc`.
    #[serde(default, serialize_with = "mirror::stated_layers")]
    pub layers: Vec<LayerDescription>,
    pub tpc: Option<Tpc>,
    #[serde(default, serialize_with = "mirror::stated_parts")]
    pub passive: Vec<Passive>,
}

fn default_chain() -> String {
    "ca".to_owned()
}

impl Description {
    /// The top-level keys that `--set` sends to the detector. It shares `tpc` with chains: see [`Tpc::KEYS`].
    pub const SECTIONS: [&str; 9] =
        ["alignment_error", "field", "beam", "world", "defects", "sensors", "tilings", "layers", "passive"];

    /// Decodes a detector file, and checks that it describes a possible detector.
    pub fn from_toml(mut document: toml::Table) -> Result<Self> {
        defaults::fill_in(&mut document);
        let mut description: Self = decode("", document.into())?;
        mirror::add_twins(&mut description);
        checks::check_description(&description)?;
        Ok(description)
    }

    /// The passive material as reconstruction sees it, with steps in place of each cone.
    pub fn tubes_and_plates(&self) -> Vec<Passive> {
        self.passive.iter().flat_map(|part| part.as_tubes_and_plates(self.beam.z)).collect()
    }

    pub fn has_barrels(&self) -> bool {
        self.layers.iter().any(|layer| layer.barrel.is_some())
    }

    /// Whether its tracks are anything but helices about the beam that come from collisions.
    pub fn needs_planar_tracking(&self) -> bool {
        let has_only_planes = self.layers.iter().all(|layer| layer.plane.is_some());
        self.tpc.is_none() && (has_only_planes || self.beam.is_parallel() || !self.field.is_solenoidal())
    }
}
