//! A field that is given on a grid, and the grid in r and z.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

use super::FieldGrid;
use super::field::MAX_TESLA;
use crate::settings::check;
use crate::settings::rules::between;
use crate::{Error, Result};

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum FieldMap {
    Radial(RadialMap),
    Grid(FieldGrid),
}

/// The keys tell the kind first, so that an error can say what is wrong with a map of that kind.
impl<'de> Deserialize<'de> for FieldMap {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let table = toml::Table::deserialize(deserializer)?;
        let map =
            if table.contains_key("x") { table.try_into().map(Self::Grid) } else { table.try_into().map(Self::Radial) };
        map.map_err(|error| D::Error::custom(error.message()))
    }
}

impl FieldMap {
    pub(super) fn check(&self) -> Result<()> {
        match self {
            Self::Radial(map) => map.check(),
            Self::Grid(grid) => grid.check(),
        }
    }

    pub(super) fn is_off(&self) -> bool {
        match self {
            Self::Radial(map) => map.br.iter().chain(&map.bz).flatten().all(|&tesla| tesla == 0.0),
            Self::Grid(grid) => grid.bx.iter().chain(&grid.by).chain(&grid.bz).all(|&tesla| tesla == 0.0),
        }
    }

    /// Only a map in r and z must hold the detector. Outside a grid in x, y and z there is no field.
    pub(super) fn check_covers(&self, part: &str, radius: f64, z: [f64; 2]) -> Result<()> {
        if let Self::Radial(map) = self { map.check_covers(part, radius, z) } else { Ok(()) }
    }

    /// Checks the map against planes at these values of z.
    pub(super) fn check_is_near(&self, mut planes: impl Iterator<Item = f64>) -> Result<()> {
        match self {
            Self::Radial(map) => planes.try_for_each(|z| map.check_covers("a plane", 0.0, [z, z])),
            Self::Grid(grid) => grid.check_is_among(planes),
        }
    }
}

/// The field is interpolated bilinearly between the nodes. Outside the grid it keeps the value at the edge.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RadialMap {
    /// The nodes' radii in mm, ascending from 0.
    pub r: Vec<f64>,
    /// The nodes' z in mm, ascending.
    pub z: Vec<f64>,
    /// The radial field in T. `br[i][j]` is the value at `r[i]` and `z[j]`.
    pub br: Vec<Vec<f64>>,
    /// The axial field in T. `bz[i][j]` is the value at `r[i]` and `z[j]`.
    pub bz: Vec<Vec<f64>>,
}

/// The index of the node below `value`, and the fraction of the way from there to the next node.
pub(super) fn cell(nodes: &[f64], value: f64) -> (usize, f64) {
    let below = nodes.partition_point(|&node| node <= value).clamp(1, nodes.len() - 1) - 1;
    (below, ((value - nodes[below]) / (nodes[below + 1] - nodes[below])).clamp(0.0, 1.0))
}

impl RadialMap {
    pub(super) fn at(&self, r: f64, z: f64) -> [f64; 2] {
        let (r_node, r_fraction) = cell(&self.r, r);
        let (z_node, z_fraction) = cell(&self.z, z);
        let along_z = |line: &[f64]| line[z_node] + z_fraction * (line[z_node + 1] - line[z_node]);
        [&self.br, &self.bz]
            .map(|grid| (1.0 - r_fraction) * along_z(&grid[r_node]) + r_fraction * along_z(&grid[r_node + 1]))
    }

    pub(super) fn check(&self) -> Result<()> {
        let fail = |key: &str, cause: String| Err(Error::input(format!("setting `field.map.{key}`: {cause}")));
        for (key, nodes) in [("r", &self.r), ("z", &self.z)] {
            if nodes.len() < 2 || !nodes.is_sorted_by(|a, b| a < b) {
                return fail(key, "the grid needs two or more different values, in ascending order".to_owned());
            }
        }
        if self.r[0] != 0.0 {
            return fail("r", format!("the map starts at r = {} mm; add nodes on the axis, at r = 0", self.r[0]));
        }
        for (key, grid) in [("br", &self.br), ("bz", &self.bz)] {
            if grid.len() != self.r.len() || grid.iter().any(|line| line.len() != self.z.len()) {
                let (radii, zs) = (self.r.len(), self.z.len());
                return fail(key, format!("the grid needs {radii} lists (one per r) of {zs} values (one per z)"));
            }
            let key = format!("field.map.{key}");
            grid.iter().flatten().try_for_each(|&value| check(&key, value, between(-MAX_TESLA, MAX_TESLA)))?;
        }
        Ok(())
    }

    /// Fails if a part of the detector lies beyond the grid, as it does if the map is in cm or m.
    pub(super) fn check_covers(&self, part: &str, radius: f64, z: [f64; 2]) -> Result<()> {
        let (last_r, first_z, last_z) = (self.r[self.r.len() - 1], self.z[0], self.z[self.z.len() - 1]);
        if radius <= last_r && z[0] >= first_z && z[1] <= last_z {
            return Ok(());
        }
        Err(Error::input(format!(
            "setting `field.map`: the map covers r up to {last_r} and z from {first_z} to {last_z} mm, \
             but {part} reaches r = {radius:.0} and z from {:.0} to {:.0} mm; \
             extend the map, or check that its lengths are in mm",
            z[0], z[1]
        )))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn bilinear(r: f64, z: f64) -> [f64; 2] {
        [1e-6 * r * z, 2.0 - 1e-3 * r + 2e-4 * z]
    }

    fn map() -> RadialMap {
        let (r, z) = (vec![0.0, 30.0, 500.0], vec![-900.0, -100.0, 0.0, 700.0]);
        let grid = |part: usize| r.iter().map(|&r| z.iter().map(|&z| bilinear(r, z)[part]).collect()).collect();
        RadialMap { br: grid(0), bz: grid(1), r, z }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn a_bilinear_field_is_exact_inside_and_constant_beyond(r in 0.0..600.0f64, z in -1000.0..1000.0f64) {
            let (found, expected) = (map().at(r, z), bilinear(r.min(500.0), z.clamp(-900.0, 700.0)));
            prop_assert!((found[0] - expected[0]).abs() < 1e-12 && (found[1] - expected[1]).abs() < 1e-12);
        }
    }
}
