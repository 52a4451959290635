//! The magnetic field. It is symmetric about the z axis.

use serde::{Deserialize, Serialize};

use super::FieldMap;
use crate::settings::rules::between;
use crate::settings::{Settings, check};
use crate::{Result, settings};

pub(super) const MAX_TESLA: f64 = 100.0;
const MAX_SIZE_MM: f64 = 100_000.0;

settings! {
    pub struct Field("field") {
        /// A uniform field along +z, in T. A negative value reverses it. It takes precedence over the other kinds.
        uniform: Option<f64> = None, between(-MAX_TESLA, MAX_TESLA);
        /// The field of a solenoid of finite length, which weakens towards its ends.
        solenoid: Option<Solenoid> = None;
        /// A field that is given on a grid in r and z. It takes precedence over `solenoid`.
        map: Option<FieldMap> = None;
    }
}

/// A thin coil around the beam. Its field is expanded to second order in the radius.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Solenoid {
    /// The field along +z at the centre of the coil, in T.
    pub strength: f64,
    /// Half the length of the coil, in mm.
    pub half_length: f64,
    /// The radius of the coil, in mm.
    pub radius: f64,
    /// The z of the centre of the coil, in mm.
    #[serde(default)]
    pub z: f64,
}

impl Solenoid {
    /// On the axis, B(z) is proportional to the sum of [`Self::end_term`] over both ends. Off the axis, Maxwell's
    /// equations give Br = -r B'(z) / 2 and Bz = B(z) - r² B''(z) / 4.
    fn at(&self, r: f64, z: f64) -> [f64; 2] {
        let rear = self.end_term(self.half_length + z - self.z);
        let front = self.end_term(self.half_length - z + self.z);
        let scale = 0.5 * self.strength / self.end_term(self.half_length)[0];
        let br = -0.5 * r * scale * (rear[1] - front[1]);
        let bz = scale * (rear[0] + front[0] - 0.25 * r * r * (rear[2] + front[2]));
        [br, bz]
    }

    /// d / sqrt(d² + radius²) and its first two derivatives, at a `depth` d inside one end of the coil.
    #[inline]
    fn end_term(&self, depth: f64) -> [f64; 3] {
        let radius2 = self.radius * self.radius;
        let distance2 = depth * depth + radius2;
        let slope = radius2 / (distance2 * distance2.sqrt());
        [depth / distance2.sqrt(), slope, -3.0 * depth * slope / distance2]
    }
}

impl Field {
    /// The components along r and z in T.
    pub fn at(&self, r: f64, z: f64) -> [f64; 2] {
        match (self.uniform, &self.map, &self.solenoid) {
            (None, Some(map), _) => map.at(r, z),
            (None, None, Some(solenoid)) => solenoid.at(r, z),
            (uniform, ..) => [0.0, uniform.unwrap_or(0.0)],
        }
    }

    /// The field along z at the origin, in T.
    pub fn central(&self) -> f64 {
        self.at(0.0, 0.0)[1]
    }

    pub fn is_uniform(&self) -> bool {
        self.uniform.is_some() || (self.solenoid.is_none() && self.map.is_none())
    }

    pub(super) fn check(&self) -> Result<()> {
        self.validate()?;
        self.map.iter().try_for_each(FieldMap::check)?;
        let Some(solenoid) = &self.solenoid else { return Ok(()) };
        check("field.solenoid.strength", solenoid.strength, between(-MAX_TESLA, MAX_TESLA))?;
        check("field.solenoid.half_length", solenoid.half_length, between(1.0, MAX_SIZE_MM))?;
        check("field.solenoid.radius", solenoid.radius, between(1.0, MAX_SIZE_MM))?;
        check("field.solenoid.z", solenoid.z, between(-MAX_SIZE_MM, MAX_SIZE_MM))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn trackml() -> Field {
        let solenoid = Solenoid { strength: 1.994, half_length: 2723.0, radius: 1413.0, z: -156.0 };
        Field { solenoid: Some(solenoid), ..Field::default() }
    }

    #[test]
    fn a_solenoid_fades_along_its_axis_unless_a_uniform_field_replaces_it() {
        for (z, expected) in [(0.0, 1.99), (1000.0, 1.89), (2000.0, 1.50), (3000.0, 0.76)] {
            assert!((trackml().at(0.0, z)[1] - expected).abs() < 0.01, "z = {z}");
        }
        assert_eq!(Field { uniform: Some(2.0), ..trackml() }.at(500.0, 3000.0), [0.0, 2.0]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn a_solenoid_has_no_curl(r in 1.0..1000.0f64, z in -3000.0..3000.0f64) {
            let field = trackml();
            let dbr_dz = field.at(r, z + 0.5)[0] - field.at(r, z - 0.5)[0];
            let dbz_dr = field.at(r + 0.5, z)[1] - field.at(r - 0.5, z)[1];
            let curl = dbr_dz - dbz_dr;
            prop_assert!(curl.abs() < 1e-9, "{curl}");
        }
    }
}
