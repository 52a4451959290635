//! Solves the equations of one round, with the weak modes fixed.
//!
//! Each parameter is measured in units of its expected size, and is held near zero with that size as its error. A
//! module that the tracks say little about therefore stays, and the matrix is positive definite.

use helixa_core::detector::Detector;
use nalgebra::{DMatrix, DVector, Matrix6, Vector6};

use super::Expectation;
use super::equations::Equations;
use super::modes::Mode;

/// Up to this number of modules the matrix is factorised. Larger ones are sparse, and are solved by conjugate gradients.
const MAX_DENSE_MODULES: usize = 256;
const MAX_ITERATIONS: usize = 600;
/// The iterations end once the chi2 that is still to be gained has fallen to about this share.
const CONVERGED_SHARE: f64 = 1e-9;
/// A mode of which less than this share is new is a combination of those before it.
const LEAST_NEW_SHARE: f64 = 1e-3;

/// The matrix in the scaled parameters.
struct System {
    blocks: Vec<([usize; 2], Matrix6<f64>)>,
    /// The weak modes, as orthonormal columns.
    fixed: Vec<DVector<f64>>,
}

impl System {
    fn without_fixed(&self, mut vector: DVector<f64>) -> DVector<f64> {
        self.fixed.iter().for_each(|mode| vector.axpy(-mode.dot(&vector), mode, 1.0));
        vector
    }

    fn times(&self, vector: &DVector<f64>) -> DVector<f64> {
        let mut product = vector.clone();
        for &([first, second], ref block) in &self.blocks {
            let more = block * vector.fixed_rows::<6>(6 * second);
            product.fixed_rows_mut::<6>(6 * first).zip_apply(&more, |sum, more| *sum += more);
            if first != second {
                let more = block.tr_mul(&vector.fixed_rows::<6>(6 * first));
                product.fixed_rows_mut::<6>(6 * second).zip_apply(&more, |sum, more| *sum += more);
            }
        }
        self.without_fixed(product)
    }

    fn solve_dense(&self, right: &DVector<f64>) -> Option<DVector<f64>> {
        let mut matrix = DMatrix::identity(right.len(), right.len());
        for &([first, second], block) in &self.blocks {
            let block = if first == second { block + Matrix6::identity() } else { block };
            matrix.fixed_view_mut::<6, 6>(6 * first, 6 * second).copy_from(&block);
            matrix.fixed_view_mut::<6, 6>(6 * second, 6 * first).copy_from(&block.transpose());
        }
        let stiffness = matrix.trace();
        self.fixed.iter().for_each(|mode| matrix.ger(stiffness, mode, mode, 1.0));
        Some(matrix.cholesky()?.solve(right))
    }

    /// Hestenes and Stiefel's method, with each module's own block as the preconditioner.
    fn solve_iteratively(&self, right: &DVector<f64>) -> DVector<f64> {
        let mut inverses = vec![Matrix6::identity(); right.len() / 6];
        for (pair, block) in self.blocks.iter().filter(|(pair, _)| pair[0] == pair[1]) {
            inverses[pair[0]] = (block + Matrix6::identity()).try_inverse().unwrap_or_else(Matrix6::identity);
        }
        let guess_for = |left: &DVector<f64>| {
            self.without_fixed(joined(
                inverses.iter().enumerate().map(|(module, inverse)| inverse * left.fixed_rows::<6>(6 * module)),
            ))
        };
        let (mut solution, mut left) = (DVector::zeros(right.len()), right.clone());
        let mut direction = guess_for(&left);
        let mut to_gain = left.dot(&direction);
        let enough = CONVERGED_SHARE * to_gain;
        for _ in 0..MAX_ITERATIONS {
            if to_gain <= enough {
                break;
            }
            let change = self.times(&direction);
            let length = to_gain / direction.dot(&change);
            solution.axpy(length, &direction, 1.0);
            left.axpy(-length, &change, 1.0);
            let guess = guess_for(&left);
            let before = std::mem::replace(&mut to_gain, left.dot(&guess));
            direction.axpy(1.0, &guess, to_gain / before);
        }
        solution
    }
}

fn joined(parts: impl Iterator<Item = Vector6<f64>>) -> DVector<f64> {
    DVector::from_vec(parts.flat_map(|part| part.data.0[0]).collect())
}

pub(super) fn sizes(Expectation { shift, rotation, .. }: Expectation) -> Vector6<f64> {
    Vector6::new(shift, shift, shift, rotation, rotation, rotation)
}

/// Returns each module's further correction, and the names of the `weak` modes that were fixed.
pub(super) fn step(
    equations: &Equations,
    so_far: &[Vector6<f64>],
    weak: &[Mode],
    expectation: Expectation,
) -> (Vec<Vector6<f64>>, Vec<&'static str>) {
    let sizes = sizes(expectation);
    let scale = sizes * sizes.transpose();
    let blocks =
        equations.blocks.iter().map(|(pair, block)| (pair.map(|module| module as usize), block.component_mul(&scale)));
    let mut system = System { blocks: blocks.collect(), fixed: Vec::new() };
    let mut names = Vec::new();
    for mode in weak {
        let whole = joined(mode.moves.iter().map(|part| part.component_div(&sizes)));
        let new = system.without_fixed(whole.clone());
        if new.norm() > LEAST_NEW_SHARE * whole.norm() {
            system.fixed.push(new.normalize());
            names.push(mode.name);
        }
    }
    let downhill = equations
        .gradient
        .iter()
        .zip(so_far)
        .map(|(gradient, so_far)| -gradient.component_mul(&sizes) - so_far.component_div(&sizes));
    let right = system.without_fixed(joined(downhill));
    let dense = (so_far.len() <= MAX_DENSE_MODULES).then(|| system.solve_dense(&right)).flatten();
    let solution = dense.unwrap_or_else(|| system.solve_iteratively(&right));
    ((0..so_far.len()).map(|module| solution.fixed_rows::<6>(6 * module).component_mul(&sizes)).collect(), names)
}

/// How far a step moves the hits along their sensors' u, in the root mean square.
pub(super) fn movement(detector: &Detector, hits: &[u32], step: &[Vector6<f64>]) -> f64 {
    let square = |row: usize| {
        let module = detector.modules.row(row);
        let [shift, rotation] = [0, 3].map(|first| glam::DVec3::from_slice(&step[row].as_slice()[first..]));
        let of_rotation = rotation.dot(module.normal().as_dvec3()) * f64::from(module.half_v);
        f64::from(hits[row]) * (shift.dot(module.u().as_dvec3()).powi(2) + of_rotation.powi(2) / 3.0)
    };
    ((0..hits.len()).map(square).sum::<f64>() / hits.iter().map(|&count| f64::from(count)).sum::<f64>()).sqrt()
}
