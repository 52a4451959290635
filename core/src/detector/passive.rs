//! Material that measures nothing: tubes, plates and cones about the beam.

use glam::DVec2;
use helixa_shaders::physics::material::LEAST_INCIDENCE_COSINE;
use serde::{Deserialize, Serialize};

use super::Substance;
use super::description::is_default;
use crate::settings::check;
use crate::settings::rules::{between, non_negative};
use crate::{Error, Result};

/// A step of a cone is about this share of its distance from the collisions long.
const STEP_SHARE: f64 = 0.15;
const MAX_STEPS: f64 = 8.0;
const CONE_RADII_MM: [f64; 2] = [1.0, 30_000.0];
/// A cone whose radius changes faster than this with z is nearly a plate, and single precision cannot follow it.
const MAX_CONE_SLOPE: f64 = 50.0;

/// The surface that the line from (`r[0]`, `z[0]`) to (`r[1]`, `z[1]`) sweeps about the z axis.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Passive {
    pub name: String,
    pub r: [f64; 2],
    pub z: [f64; 2],
    /// The thickness in radiation lengths at normal incidence.
    pub material: f64,
    #[serde(default)]
    pub substance: Substance,
    /// Whether it has a twin at -z.
    #[serde(default, skip_serializing_if = "is_default")]
    pub mirror: bool,
    /// It is the mirror image of another part, and so is in no file.
    #[serde(skip)]
    pub is_twin: bool,
}

impl Passive {
    pub fn is_tube(&self) -> bool {
        self.r[0] == self.r[1]
    }

    pub fn is_plate(&self) -> bool {
        self.z[0] == self.z[1]
    }

    /// A tube or a plate is itself. A cone becomes steps, in which a straight track from `origin_z` on the axis finds
    /// the same material.
    pub(super) fn as_tubes_and_plates(&self, origin_z: f64) -> Vec<Self> {
        if self.is_tube() || self.is_plate() {
            return vec![self.clone()];
        }
        let [start, end] = [0, 1].map(|end| DVec2::new(self.r[end], self.z[end] - origin_z));
        let steps = (start.distance(end) / (STEP_SHARE * start.length().min(end.length()))).ceil().min(MAX_STEPS);
        let point = |index: u32| start.lerp(end, f64::from(index) / steps);
        let all = (0..steps as u32).map(|index| self.step([point(index), point(index + 1)], origin_z));
        all.filter(|step| !(step.is_tube() && step.is_plate())).collect()
    }

    /// The tube or plate through the middle of a piece of the cone that covers the same angles. Points are (r, z).
    fn step(&self, ends: [DVec2; 2], origin_z: f64) -> Self {
        let (middle, along) = (ends[0].midpoint(ends[1]), (ends[1] - ends[0]).normalize());
        // The path through a surface changes with a track's angle by this share per radian. The step is the one that is more
        // like the cone in that.
        let growth = |normal: DVec2| middle.perp_dot(normal) / middle.dot(normal);
        let mismatch = |normal: DVec2| (growth(normal) - growth(along.perp())).abs();
        let is_tube = mismatch(DVec2::X) <= mismatch(DVec2::Y) || ends[0].y * ends[1].y <= 0.0;
        let normal = if is_tube { DVec2::X } else { DVec2::Y };
        let [first, second] = ends.map(|end| end * middle.dot(normal) / end.dot(normal));
        let (mut low, mut high) = (first.min(second), first.max(second));
        // Rounding must not leave it a cone.
        let across = usize::from(!is_tube);
        (low[across], high[across]) = (middle[across], middle[across]);
        let direction = middle.normalize();
        let incidence = direction.perp_dot(along).abs().max(LEAST_INCIDENCE_COSINE.into());
        let material = self.material * direction.dot(normal).abs() / incidence;
        Self { r: [low.x, high.x], z: [low.y + origin_z, high.y + origin_z], material, ..self.clone() }
    }

    pub(super) fn check(&self) -> Result<()> {
        let Self { name, r, z, .. } = self;
        let refuse = |key: &str, cause: String| Err(Error::input(format!("setting `passive.{name}{key}`: {cause}")));
        let is_tube = r[0] == r[1] && r[0] > 0.0 && z[0] < z[1];
        let is_plate = z[0] == z[1] && r[0] >= 0.0 && r[0] < r[1];
        let is_cone = r[0] != r[1] && z[0] < z[1];
        if !is_tube && !is_plate && !is_cone {
            let cause = format!(
                "r = {r:?} with z = {z:?} is neither a tube nor a plate nor a cone; write a tube like r = [20, 20], \
                 z = [-500, 500], a plate like r = [20, 150], z = [300, 300], and a cone like r = [20, 150], \
                 z = [300, 600], with the lower z first"
            );
            return refuse("", cause);
        }
        if is_cone {
            let [least, most] = CONE_RADII_MM;
            r.iter().try_for_each(|&radius| check(&format!("passive.{name}.r"), radius, between(least, most)))?;
            z.iter().try_for_each(|&z| check(&format!("passive.{name}.z"), z, between(-most, most)))?;
            if (r[1] - r[0]).abs() > MAX_CONE_SLOPE * (z[1] - z[0]) {
                return refuse(
                    ".z",
                    "this cone is nearly flat; make it a plate, with two equal values of z".to_owned(),
                );
            }
        }
        if self.mirror && z[0] * z[1] <= 0.0 && (z[0] * z[1] < 0.0 || is_plate) {
            return refuse(".mirror", "the part would overlap its own twin; keep it on one side of z = 0".to_owned());
        }
        check(&format!("passive.{name}.material"), self.material, non_negative)
    }
}
