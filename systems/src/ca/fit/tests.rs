//! The filter against Blobel's normal equations in double precision.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::filter::Filter;
use crate::physics::lanes::Floats;

/// Inverts a matrix by Gauss-Jordan elimination without pivoting, which a positive definite matrix allows.
fn invert(mut matrix: Vec<Vec<f64>>) -> Vec<Vec<f64>> {
    for pivot in 0..matrix.len() {
        let scale = 1.0 / std::mem::replace(&mut matrix[pivot][pivot], 1.0);
        matrix[pivot].iter_mut().for_each(|value| *value *= scale);
        let scaled = matrix[pivot].clone();
        for (_, row) in matrix.iter_mut().enumerate().filter(|(index, _)| *index != pivot) {
            let factor = std::mem::take(&mut row[pivot]);
            row.iter_mut().zip(&scaled).for_each(|(value, pivot)| *value -= factor * pivot);
        }
    }
    matrix
}

#[derive(Debug)]
struct Node {
    /// The distance in mm from the hit before.
    step: f64,
    offset: f64,
    weight: f64,
    kink: f64,
}

/// Returns the first offset, the curvature, their variances and chi2. The unknowns are all offsets, then the curvature.
fn solve_exactly(nodes: &[Node]) -> [f64; 5] {
    let size = nodes.len() + 1;
    let equation = |terms: &[(usize, f64)], value: f64, weight: f64| {
        let mut row = vec![0.0; size];
        terms.iter().for_each(|&(index, term)| row[index] = term);
        (row, value, weight)
    };
    let mut equations: Vec<_> =
        nodes.iter().enumerate().map(|(i, node)| equation(&[(i, 1.0)], node.offset, node.weight)).collect();
    for i in 1..nodes.len() - 1 {
        let (before, after) = (nodes[i].step, nodes[i + 1].step);
        let terms = [
            (i - 1, 1.0 / before),
            (i, -1.0 / before - 1.0 / after),
            (i + 1, 1.0 / after),
            (size - 1, 0.5 * (before + after)),
        ];
        equations.push(equation(&terms, 0.0, 1.0 / nodes[i].kink));
    }
    let entry = |a: usize, b: usize| equations.iter().map(|(row, _, weight)| weight * row[a] * row[b]).sum();
    let covariance = invert((0..size).map(|a| (0..size).map(|b| entry(a, b)).collect()).collect());
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let right: Vec<f64> =
        (0..size).map(|a| equations.iter().map(|(row, value, weight)| weight * row[a] * value).sum()).collect();
    let solution: Vec<f64> = covariance.iter().map(|row| dot(row, &right)).collect();
    let chi2 = equations.iter().map(|(row, value, weight)| weight * (dot(row, &solution) - value).powi(2)).sum();
    [solution[0], solution[size - 1], covariance[0][0], covariance[size - 1][size - 1], chi2]
}

fn node() -> impl Strategy<Value = Node> {
    // Steps as short as an overlap, and kinks from those of 100 GeV to those of 100 MeV.
    (0.0..2.3f64, -0.3..0.3, 2.0..5.0f64, -10.0..-3.5f64).prop_map(|(step, offset, weight, kink)| Node {
        step: 10f64.powf(step),
        offset,
        weight: 10f64.powf(weight),
        kink: 10f64.powf(kink),
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(2000) })]
    #[test]
    fn single_precision_solves_the_broken_line(nodes in prop::collection::vec(node(), 3..13)) {
        let [u, k, uu, kk, chi2] = dispatch!(Level::new(), simd => {
            let real = |value: f64| Floats::splat(simd, value as f32);
            let mut filter = Filter::new(simd, true);
            for (index, node) in nodes.iter().enumerate().rev() {
                filter.measure(real(node.offset), real(node.weight));
                if index > 0 {
                    filter.scatter(real(node.kink));
                    filter.step_back(real(node.step));
                }
            }
            let solution = filter.solve();
            [solution.u, solution.k, solution.uu, solution.kk, filter.chi2].map(|value| f64::from(value[0]))
        });
        let exact = solve_exactly(&nodes);
        prop_assert!((u - exact[0]).abs() < 0.01 * uu.sqrt() && (k - exact[1]).abs() < 0.01 * kk.sqrt());
        prop_assert!((uu / exact[2] - 1.0).abs() < 1e-3 && (kk / exact[3] - 1.0).abs() < 1e-3);
        prop_assert!((chi2 - exact[4]).abs() < 1e-3 * (1.0 + chi2));
    }
}
