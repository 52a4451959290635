//! Do the modules of two layers cut through each other?
//!
//! A description is refused if its modules' centres overlap. The reach of a tilt or of a wide, flat module can only be
//! judged module by module, since those of neighbouring layers may interleave without touching.

use glam::{Vec2, Vec3};

use super::{Detector, Layer};

/// Layers repeat themselves, so this number of modules, spread over those that are near another layer, stand for all.
const MODULES_TRIED: usize = 100;
/// An edge must reach this far in mm through a module to do more than touch it.
const LEAST_DEPTH_MM: f32 = 0.05;

impl Detector {
    /// The first two layers whose modules cut through each other, with a point at which they do.
    pub fn crossing_layers(&self) -> Option<([usize; 2], Vec3)> {
        let pairs = (0..self.layers.len()).flat_map(|second| (0..second).map(move |first| [first, second]));
        let mut near = pairs.filter(|&[first, second]| share_space(&self.layers[first], &self.layers[second]));
        near.find_map(|pair| Some((pair, crossing_point(self, pair)?)))
    }
}

fn share_space(first: &Layer, second: &Layer) -> bool {
    let overlap = |a: [f64; 2], b: [f64; 2]| a[0] <= b[1] && b[0] <= a[1];
    overlap(first.r, second.r) && overlap(first.z, second.z)
}

/// The radius of a sphere about a module's centre that holds it.
fn reach_of(detector: &Detector, row: usize) -> f32 {
    detector.modules.half_u[row].hypot(detector.modules.half_v[row])
}

/// The rows of a layer's modules that may reach into the space of another.
fn modules_near(detector: &Detector, layer: usize, other: usize) -> Vec<usize> {
    let modules = &detector.modules;
    let is_near = |&row: &usize| {
        let (r, z) = (modules.center_x[row].hypot(modules.center_y[row]), modules.center_z[row]);
        detector.layers[other].distance(r.into(), z.into()) <= reach_of(detector, row).into()
    };
    (0..modules.layer.len()).filter(|&row| modules.layer[row] as usize == layer).filter(is_near).collect()
}

fn crossing_point(detector: &Detector, [first, second]: [usize; 2]) -> Option<Vec3> {
    let (ours, theirs) = (modules_near(detector, first, second), modules_near(detector, second, first));
    let center = |row: usize| detector.modules.row(row).center();
    // An odd step meets both sides of a stagger.
    for row in ours.iter().copied().step_by((ours.len() / MODULES_TRIED) | 1) {
        let (middle, reach) = (center(row), reach_of(detector, row));
        for &other in theirs.iter().filter(|&&other| middle.distance(center(other)) < reach + reach_of(detector, other))
        {
            if let Some(point) = piercing(detector, row, other).or_else(|| piercing(detector, other, row)) {
                return Some(point);
            }
        }
    }
    None
}

/// A point at which an edge of the module in `row` passes through the module in `pierced`.
fn piercing(detector: &Detector, row: usize, pierced: usize) -> Option<Vec3> {
    let (module, target) = (detector.modules.row(row), detector.modules.row(pierced));
    let normal = target.u().cross(target.v());
    detector.shapes[row].straight_edges(&module).into_iter().find_map(|edge| {
        let [start, end] = edge.map(|local| module.point(local) - target.center());
        let [above, below] = [start.dot(normal), -end.dot(normal)];
        if above * below <= 0.0 || above.abs().min(below.abs()) < LEAST_DEPTH_MM {
            return None;
        }
        let point = start.lerp(end, above / (above + below));
        let local = Vec2::new(point.dot(target.u()), point.dot(target.v()));
        let outside = detector.shapes[pierced].distance_outside(&target, local, Vec2::ZERO);
        (outside < LEAST_DEPTH_MM).then(|| target.center() + point)
    })
}
