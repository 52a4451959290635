//! The magnetic field.

use glam::DVec3;
use serde::{Deserialize, Serialize};

use super::FieldMap;
use crate::settings::rules::between;
use crate::settings::{Settings, check};
use crate::{Error, Result, settings};

pub(super) const MAX_TESLA: f64 = 100.0;
const MAX_SIZE_MM: f64 = 100_000.0;
/// A weaker field in T at the origin bends too little for the chains that look for helices.
const LEAST_SOLENOID_TESLA: f64 = 0.01;

settings! {
    pub struct Field("field") {
        /// A uniform field along +z, in T. A negative value reverses it. It takes precedence over the other kinds.
        uniform: Option<f64> = None, between(-MAX_TESLA, MAX_TESLA);
        /// The field of a solenoid of finite length, which weakens towards its ends.
        solenoid: Option<Solenoid> = None;
        /// A field that is given on a grid in r and z, or in x, y and z. It takes precedence over the next two.
        map: Option<FieldMap> = None;
        /// A uniform field across the beam, between two values of z. It takes precedence over `solenoid`.
        dipole: Option<Dipole> = None;
    }
}

/// A magnet with hard edges, and with no field outside them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Dipole {
    /// The field along x and along y, in T.
    #[serde(default)]
    pub bx: f64,
    #[serde(default)]
    pub by: f64,
    /// Where the field begins and ends, in mm.
    pub z: [f64; 2],
}

impl Dipole {
    fn check(&self) -> Result<()> {
        check("field.dipole.bx", self.bx, between(-MAX_TESLA, MAX_TESLA))?;
        check("field.dipole.by", self.by, between(-MAX_TESLA, MAX_TESLA))?;
        self.z.iter().try_for_each(|&z| check("field.dipole.z", z, between(-MAX_SIZE_MM, MAX_SIZE_MM)))?;
        if self.z[0] >= self.z[1] {
            return Err(Error::input("setting `field.dipole.z`: the field must begin at a lower z than it ends"));
        }
        Ok(())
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
    /// The dipole, unless another kind of field hides it.
    pub fn acting_dipole(&self) -> Option<&Dipole> {
        self.dipole.as_ref().filter(|_| self.uniform.is_none() && self.map.is_none())
    }

    /// The field in T.
    pub fn at_point(&self, point: DVec3) -> DVec3 {
        if let (None, Some(FieldMap::Grid(grid))) = (self.uniform, &self.map) {
            return grid.at(point);
        }
        if let Some(&Dipole { bx, by, z: [start, end] }) = self.acting_dipole() {
            return if (start..end).contains(&point.z) { DVec3::new(bx, by, 0.0) } else { DVec3::ZERO };
        }
        let [radial, axial] = self.at(point.truncate().length(), point.z);
        (point.truncate().normalize_or_zero() * radial).extend(axial)
    }

    /// The components along r and z in T. A field that is not symmetric about the z axis is taken at x = r.
    pub fn at(&self, r: f64, z: f64) -> [f64; 2] {
        match (self.uniform, &self.map, &self.solenoid) {
            _ if !self.is_symmetric() => {
                let field = self.at_point(DVec3::new(r, 0.0, z));
                [field.x, field.z]
            }
            (None, Some(FieldMap::Radial(map)), _) => map.at(r, z),
            (None, None, Some(solenoid)) => solenoid.at(r, z),
            (uniform, ..) => [0.0, uniform.unwrap_or(0.0)],
        }
    }

    /// The field along z at the origin, in T.
    pub fn central(&self) -> f64 {
        self.at(0.0, 0.0)[1]
    }

    pub fn is_uniform(&self) -> bool {
        self.uniform.is_some() || (self.solenoid.is_none() && self.map.is_none() && self.dipole.is_none())
    }

    /// Whether it is of a kind that is symmetric about the z axis.
    pub fn is_symmetric(&self) -> bool {
        self.uniform.is_some()
            || self.map.as_ref().map_or(self.dipole.is_none(), |map| matches!(map, FieldMap::Radial(_)))
    }

    /// Whether it bends the tracks from the origin into helices about the z axis.
    pub fn is_solenoidal(&self) -> bool {
        self.is_symmetric() && self.central().abs() >= LEAST_SOLENOID_TESLA
    }

    /// Whether it is zero everywhere.
    pub fn is_off(&self) -> bool {
        match (self.uniform, &self.map, &self.dipole) {
            (Some(tesla), ..) => tesla == 0.0,
            (_, Some(map), _) => map.is_off(),
            (.., Some(dipole)) => dipole.bx == 0.0 && dipole.by == 0.0,
            _ => self.central() == 0.0,
        }
    }

    pub(super) fn check(&self) -> Result<()> {
        self.validate()?;
        self.map.iter().try_for_each(FieldMap::check)?;
        self.dipole.iter().try_for_each(Dipole::check)?;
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
