//! A detector as its TOML file states it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Field, Substance, Tpc, extents};
use crate::settings::rules::{between, non_negative, positive};
use crate::settings::{Settings, check, decode};
use crate::{Error, Result, settings};

const MAX_LAYERS: usize = 256;
const MAX_MODULES_IN_A_ROW: f64 = 1000.0;
/// The largest trackers have a few tens of thousands.
const MAX_MODULES: f64 = 2e6;
/// A module that is turned further shows the tracks little but its edge.
const MAX_TILT_RAD: f64 = 1.2;

settings! {
    pub struct Beam("beam") {
        /// Centre of the luminous region in mm.
        x: f64 = 0.0, between(-1000.0, 1000.0);
        y: f64 = 0.0, between(-1000.0, 1000.0);
        z: f64 = 0.0, between(-1000.0, 1000.0);
        /// Its Gaussian widths in mm.
        sigma_xy: f64 = 0.015, non_negative;
        sigma_z: f64 = 40.0, non_negative;
    }
}

settings! {
    pub struct World("world") {
        /// The simulation drops a particle that is beyond all sensors and beyond this radius in mm.
        radius: Option<f64> = None, between(1.0, 30_000.0);
        /// The same in |z|.
        half_length: Option<f64> = None, between(1.0, 30_000.0);
    }
}

settings! {
    /// How the simulated modules differ from those that reconstruction is told of.
    pub struct Defects("defects") {
        /// Modules that give no hits, by their `module_id` in a simulation's files.
        dead_modules: Vec<u32> = Vec::new();
        /// Chance that any other module is dead.
        dead_fraction: f64 = 0.0, fraction;
        /// Gaussian width in mm of each module's shift along each of its axes.
        shift: f64 = 0.0, between(0.0, 5.0);
        /// Gaussian width in rad of its turn about each of its axes.
        rotation: f64 = 0.0, between(0.0, 0.1);
        /// Decides which modules are dead and how each is moved, for all events alike.
        seed: u32 = 0;
    }
}

/// What a sensor measures.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Readout {
    /// Both u and v.
    #[default]
    Pixels,
    /// Only u. The hit's v is the middle of its strip, which is `pitch_v` long.
    Strips,
}

/// A kind of flat, rectangular module. u is across the track and v along z or r.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sensor {
    pub half_u: f64,
    pub half_v: f64,
    pub pitch_u: f64,
    pub pitch_v: f64,
    pub thickness: f64,
    pub sigma_u: f64,
    pub sigma_v: f64,
    /// Radiation lengths of one module with its support, at normal incidence.
    pub material: f64,
    #[serde(default)]
    pub substance: Substance,
    #[serde(default)]
    pub readout: Readout,
}

/// Staves of modules around the beam.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Barrel {
    pub radius: f64,
    pub half_length: f64,
    pub staves: u32,
    pub modules_per_stave: u32,
    /// Staves lie this far inside and outside the radius, in turn.
    #[serde(default)]
    pub stagger: f64,
    /// The same for the modules along a stave.
    #[serde(default)]
    pub module_stagger: f64,
    /// Each stave is turned about its long axis by this angle in rad.
    #[serde(default)]
    pub tilt: f64,
}

/// Rings of modules that face the collisions.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Disk {
    pub z: f64,
    pub rings: Vec<Ring>,
    /// Modules lie this far before and behind their ring, in turn.
    #[serde(default)]
    pub stagger: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ring {
    pub radius: f64,
    pub modules: u32,
    /// Shift from the disk's z, away from the collisions.
    #[serde(default)]
    pub offset: f64,
    /// Each module is turned about its radial axis by this angle in rad, like a turbine's blade.
    #[serde(default)]
    pub tilt: f64,
    /// Its outer end leans towards the collisions by this angle in rad.
    #[serde(default)]
    pub lean: f64,
    /// Replaces the sensor's, as modules are often narrower in the inner rings.
    pub half_u: Option<f64>,
}

/// One layer, which has either `barrel` or `disk`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LayerDescription {
    pub name: String,
    pub sensor: String,
    pub barrel: Option<Barrel>,
    pub disk: Option<Disk>,
}

impl LayerDescription {
    fn modules(&self) -> f64 {
        let in_barrel = self.barrel.iter().map(|own| f64::from(own.staves) * f64::from(own.modules_per_stave));
        in_barrel.chain(self.disk.iter().flat_map(|disk| &disk.rings).map(|ring| ring.modules.into())).sum()
    }
}

/// Material that measures nothing: a tube if both `r` are equal, a plate if both `z` are.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Passive {
    pub name: String,
    pub r: [f64; 2],
    pub z: [f64; 2],
    /// Radiation lengths at normal incidence.
    pub material: f64,
    #[serde(default)]
    pub substance: Substance,
}

impl Passive {
    pub fn is_tube(&self) -> bool {
        self.r[0] == self.r[1]
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Description {
    pub name: String,
    /// The chain that runs when none is asked for.
    #[serde(default = "default_chain")]
    pub chain: String,
    pub field: Field,
    #[serde(default)]
    pub beam: Beam,
    #[serde(default)]
    pub world: World,
    #[serde(default)]
    pub defects: Defects,
    #[serde(default)]
    pub sensors: BTreeMap<String, Sensor>,
    /// Empty if, and only if, there is a `tpc`.
    #[serde(default)]
    pub layers: Vec<LayerDescription>,
    pub tpc: Option<Tpc>,
    #[serde(default)]
    pub passive: Vec<Passive>,
}

fn default_chain() -> String {
    "ca".to_owned()
}

impl Description {
    /// The top-level keys that `--set` sends to the detector. It shares `tpc` with chains: see [`Tpc::KEYS`].
    pub const SECTIONS: [&str; 7] = ["field", "beam", "world", "defects", "sensors", "layers", "passive"];

    pub fn from_toml(document: toml::Table) -> Result<Self> {
        let description: Self = decode("", document.into())?;
        description.field.check()?;
        description.beam.validate()?;
        description.world.validate()?;
        description.defects.validate()?;
        match &description.tpc {
            Some(_) if !description.layers.is_empty() => {
                return Err(Error::input(
                    "setting `layers`: a detector has either layers or a `tpc`; give other parts as `passive`",
                ));
            }
            Some(_) if description.defects != Defects::default() => {
                return Err(Error::input("setting `defects`: they are those of modules, and a `tpc` has none"));
            }
            Some(tpc) => tpc.check()?,
            None => check("layers (their number)", description.layers.len() as f64, between(1.0, MAX_LAYERS as f64))?,
        }
        description.sensors.iter().try_for_each(|(name, sensor)| validate_sensor(name, sensor))?;
        (0..description.layers.len()).try_for_each(|index| description.validate_layer(index))?;
        let modules: f64 = description.layers.iter().map(LayerDescription::modules).sum();
        check("layers (their number of modules)", modules, between(0.0, MAX_MODULES))?;
        description.passive.iter().try_for_each(validate_passive)?;
        extents::check(&description).map(|()| description)
    }

    fn validate_layer(&self, index: usize) -> Result<()> {
        let layer = &self.layers[index];
        let key = |field: &str| format!("layers.{}.{field}", layer.name);
        let fail = |field: &str, cause: &str| Err(Error::input(format!("setting `{}`: {cause}", key(field))));
        if self.layers[..index].iter().any(|other| other.name == layer.name) {
            return fail("name", "two layers have this name");
        }
        if !self.sensors.contains_key(&layer.sensor) {
            return fail("sensor", &format!("there is no [sensors.{}]", layer.sensor));
        }
        let (size, angle) = (between(1.0, 10_000.0), between(-MAX_TILT_RAD, MAX_TILT_RAD));
        match (&layer.barrel, &layer.disk) {
            (Some(barrel), None) => {
                check(&key("barrel.radius"), barrel.radius, &size)?;
                check(&key("barrel.half_length"), barrel.half_length, &size)?;
                check(&key("barrel.staves"), barrel.staves, between(1.0, MAX_MODULES_IN_A_ROW))?;
                check(&key("barrel.modules_per_stave"), barrel.modules_per_stave, between(1.0, MAX_MODULES_IN_A_ROW))?;
                check(&key("barrel.tilt"), barrel.tilt, &angle)?;
                check(&key("barrel.module_stagger"), barrel.module_stagger, between(0.0, barrel.radius / 4.0))?;
                check(&key("barrel.stagger"), barrel.stagger, between(0.0, barrel.radius / 2.0))
            }
            (None, Some(disk)) => {
                check(&key("disk.z (its size)"), disk.z.abs(), &size)?;
                check(&key("disk.rings (their number)"), disk.rings.len() as f64, between(1.0, MAX_MODULES_IN_A_ROW))?;
                check(&key("disk.stagger"), disk.stagger, between(0.0, disk.z.abs() / 4.0))?;
                disk.rings.iter().try_for_each(|ring| {
                    check(&key("disk.rings.radius"), ring.radius, &size)?;
                    check(&key("disk.rings.offset"), ring.offset, between(-disk.z.abs() / 4.0, disk.z.abs() / 4.0))?;
                    check(&key("disk.rings.tilt"), ring.tilt, &angle)?;
                    check(&key("disk.rings.lean"), ring.lean, &angle)?;
                    check(&key("disk.rings.half_u"), ring.half_u, positive)?;
                    check(&key("disk.rings.modules"), ring.modules, between(1.0, MAX_MODULES_IN_A_ROW))
                })
            }
            _ => fail("barrel", "a layer has either `barrel` or `disk`"),
        }
    }
}

fn validate_sensor(name: &str, sensor: &Sensor) -> Result<()> {
    let Sensor { half_u, half_v, pitch_u, pitch_v, thickness, sigma_u, sigma_v, material, .. } = *sensor;
    let lengths = [
        ("half_u", half_u),
        ("half_v", half_v),
        ("pitch_u", pitch_u),
        ("pitch_v", pitch_v),
        ("thickness", thickness),
        ("sigma_u", sigma_u),
        ("sigma_v", sigma_v),
    ];
    lengths.iter().try_for_each(|(key, value)| check(&format!("sensors.{name}.{key}"), *value, positive))?;
    check(&format!("sensors.{name}.material"), material, non_negative)
}

fn validate_passive(passive: &Passive) -> Result<()> {
    let (r, z) = (passive.r, passive.z);
    let is_tube = r[0] == r[1] && r[0] > 0.0 && z[0] < z[1];
    let is_plate = z[0] == z[1] && r[0] >= 0.0 && r[0] < r[1];
    if !is_tube && !is_plate {
        let cause = "give one positive `r` twice and an ascending `z`, or one `z` twice and an ascending `r`";
        return Err(Error::input(format!("setting `passive.{}`: {cause}", passive.name)));
    }
    check(&format!("passive.{}.material", passive.name), passive.material, non_negative)
}
