//! A field that is given on a grid in x, y and z.

use glam::DVec3;
use serde::{Deserialize, Serialize};

use super::field::MAX_TESLA;
use super::field_map::cell;
use crate::settings::check;
use crate::settings::rules::between;
use crate::{Error, Result};

/// A magnet that takes up less than this share of the planes' length was most likely mapped in m.
const LEAST_SHARE_OF_LENGTH: f64 = 0.01;

/// The field is interpolated trilinearly between the nodes. Outside the grid it is zero.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FieldGrid {
    /// The nodes along each axis in mm, ascending.
    pub x: Vec<f64>,
    pub y: Vec<f64>,
    pub z: Vec<f64>,
    /// The components in T at each node. z changes fastest, and x slowest.
    pub bx: Vec<f64>,
    pub by: Vec<f64>,
    pub bz: Vec<f64>,
}

impl FieldGrid {
    pub fn axes(&self) -> [&[f64]; 3] {
        [&self.x, &self.y, &self.z]
    }

    pub(super) fn at(&self, point: DVec3) -> DVec3 {
        let axes = self.axes();
        if (0..3).any(|axis| point[axis] < axes[axis][0] || point[axis] > axes[axis][axes[axis].len() - 1]) {
            return DVec3::ZERO;
        }
        let cells = [0, 1, 2].map(|axis| cell(axes[axis], point[axis]));
        let of_corner = |corner: usize| {
            let (mut node, mut weight) = (0, 1.0);
            for (axis, (below, fraction)) in cells.into_iter().enumerate() {
                let is_upper = corner >> axis & 1;
                node = node * axes[axis].len() + below + is_upper;
                weight *= if is_upper == 1 { fraction } else { 1.0 - fraction };
            }
            weight * DVec3::new(self.bx[node], self.by[node], self.bz[node])
        };
        (0..8).map(of_corner).sum()
    }

    pub(super) fn check(&self) -> Result<()> {
        let fail = |key: &str, cause: String| Err(Error::input(format!("setting `field.map.{key}`: {cause}")));
        for (key, nodes) in ["x", "y", "z"].into_iter().zip(self.axes()) {
            if nodes.len() < 2 || !nodes.is_sorted_by(|a, b| a < b) {
                return fail(key, "the grid needs two or more different values, in ascending order".to_owned());
            }
        }
        let nodes = self.axes().iter().fold(1usize, |count, axis| count.saturating_mul(axis.len()));
        for (key, values) in [("bx", &self.bx), ("by", &self.by), ("bz", &self.bz)] {
            if values.len() != nodes {
                return fail(key, format!("the grid has {nodes} nodes, but this list has {} values", values.len()));
            }
            let key = format!("field.map.{key}");
            values.iter().try_for_each(|&value| check(&key, value, between(-MAX_TESLA, MAX_TESLA)))?;
        }
        Ok(())
    }

    /// Fails if next to none of the field lies between the planes at these values of z.
    pub(super) fn check_is_among(&self, planes: impl Iterator<Item = f64>) -> Result<()> {
        let [first, last] = planes.fold([f64::MAX, f64::MIN], |[low, high], z| [low.min(z), high.max(z)]);
        let (start, end) = (self.z[0], self.z[self.z.len() - 1]);
        if first >= last || end.min(last) - start.max(first) >= LEAST_SHARE_OF_LENGTH * (last - first) {
            return Ok(());
        }
        Err(Error::input(format!(
            "setting `field.map`: the map covers z from {start} to {end} mm, and so next to nothing between the planes \
             from z = {first} to {last} mm; check that its lengths are in mm"
        )))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn trilinear(point: DVec3) -> DVec3 {
        DVec3::new(1e-4 * point.x * point.y, 1.0 + 1e-3 * point.z, 1e-7 * point.x * point.y * point.z)
    }

    fn grid() -> FieldGrid {
        let (x, y, z) = (vec![-50.0, 0.0, 80.0], vec![-40.0, 40.0], vec![100.0, 150.0, 300.0, 400.0]);
        let mut nodes = Vec::new();
        for (&x, &y) in x.iter().flat_map(|x| y.iter().map(move |y| (x, y))) {
            nodes.extend(z.iter().map(|&z| trilinear(DVec3::new(x, y, z))));
        }
        let [bx, by, bz] = [0, 1, 2].map(|axis| nodes.iter().map(|field| field[axis]).collect());
        FieldGrid { x, y, z, bx, by, bz }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn a_trilinear_field_is_exact_inside_and_zero_beyond(x in -50.0..80.0f64, y in -40.0..40.0f64, z in 0.0..400.0f64) {
            let point = DVec3::new(x, y, z);
            let expected = if z < 100.0 { DVec3::ZERO } else { trilinear(point) };
            prop_assert!(grid().at(point).abs_diff_eq(expected, 1e-12));
        }
    }
}
