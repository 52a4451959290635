//! One track's part in the alignment: its residuals, and their weights once its own parameters are fitted away.

use glam::{DVec2, Mat2, Vec2, Vec3};
use helixa_core::detector::{Description, Detector};
use helixa_core::hits::Hits;
use helixa_systems::planar::Geometry;
use helixa_systems::planar::linearised::{Linearised, Node};
use nalgebra::{DMatrix, DVector, Matrix2, Matrix2x5, Matrix2x6, Matrix5, Matrix5x2, Vector6};

/// The beam line is dropped from a track that misses it by more than this number of standard deviations.
const BEAM_SIGMAS: f64 = 3.0;
/// Tracks count by Student's distribution with this number of degrees of freedom, and not at all below this weight.
const TAIL_DEGREES: f64 = 6.0;
const LEAST_WEIGHT: f64 = 0.2;

/// What is the same for all tracks of a round.
pub(super) struct TrackContext<'a> {
    pub detector: &'a Detector,
    pub geometry: &'a Geometry,
    /// Each module's correction so far.
    pub corrections: &'a [Vector6<f64>],
    pub uses_beam: bool,
}

/// A hit's module, and the derivatives of its residuals by that module's shift and rotation.
pub(super) struct OnModule {
    pub module: u32,
    pub derivatives: Matrix2x6<f64>,
}

pub(super) struct TrackEquations {
    pub hits: Vec<OnModule>,
    /// The weight matrix of the hits' residuals, with two rows for each.
    pub weights: DMatrix<f64>,
    /// That matrix times the residuals.
    pub weighted: DVector<f64>,
    pub chi2: f64,
    pub ndof: f64,
}

fn double(matrix: Mat2) -> Matrix2<f64> {
    Matrix2::from_column_slice(&matrix.to_cols_array().map(f64::from))
}

/// The derivatives of the state (x, y, tx, ty, q/p) at a node by that at the node before.
fn transport(node: &Node) -> Matrix5<f64> {
    let mut matrix = Matrix5::identity();
    matrix.fixed_view_mut::<2, 2>(0, 2).copy_from(&double(node.step.position_by_slopes));
    matrix.fixed_view_mut::<2, 2>(2, 2).copy_from(&double(node.step.slopes_by_slopes));
    let by_qop = [node.step.position_by_qop, node.step.slopes_by_qop].map(|pair| pair.to_array().map(f64::from));
    matrix.fixed_view_mut::<4, 1>(0, 4).copy_from_slice(by_qop.as_flattened());
    matrix
}

fn scattering(node: &Node) -> Matrix5<f64> {
    let mut matrix = Matrix5::zeros();
    let Vec3 { x: of_slopes, y: mixed, z: of_position } = node.scattering;
    for (row, column, size) in [(0, 0, of_position), (0, 2, mixed), (2, 0, mixed), (2, 2, of_slopes)] {
        matrix.fixed_view_mut::<2, 2>(row, column).copy_from(&double(node.shape * size));
    }
    matrix
}

/// Returns the covariance of all residuals about a track that does not scatter, and their derivatives by its state.
fn covariance_and_derivatives(nodes: &[Node]) -> (DMatrix<f64>, DMatrix<f64>) {
    let size = 2 * nodes.len();
    let (mut covariance, mut derivatives) = (DMatrix::zeros(size, size), DMatrix::zeros(size, 5));
    let (mut from_start, mut of_state) = (Matrix5::identity(), Matrix5::zeros());
    // This has the state's covariance with each residual so far.
    let mut with_residuals: Vec<Matrix5x2<f64>> = Vec::with_capacity(nodes.len());
    for (index, node) in nodes.iter().enumerate() {
        let step = transport(node);
        let mut measured = Matrix2x5::zeros();
        measured.fixed_view_mut::<2, 2>(0, 0).copy_from(&double(node.projection));
        from_start = step * from_start;
        of_state = step * of_state * step.transpose() + scattering(node);
        with_residuals.iter_mut().for_each(|earlier| *earlier = step * *earlier);
        with_residuals.push(of_state * measured.transpose());
        derivatives.fixed_view_mut::<2, 5>(2 * index, 0).copy_from(&(measured * from_start));
        for (other, with_other) in with_residuals.iter().enumerate() {
            let block = measured * with_other;
            covariance.fixed_view_mut::<2, 2>(2 * index, 2 * other).copy_from(&block);
            covariance.fixed_view_mut::<2, 2>(2 * other, 2 * index).copy_from(&block.transpose());
        }
        (0..2).for_each(|axis| covariance[(2 * index + axis, 2 * index + axis)] += f64::from(node.sigma[axis]).powi(2));
    }
    (covariance, derivatives)
}

/// Takes a measurement out of a weight matrix, as if it had not been made.
fn drop_measurement(weights: &mut DMatrix<f64>, row: usize) {
    let column = weights.column(row).into_owned();
    if column[row] > 0.0 {
        weights.ger(-1.0 / column[row], &column, &column, 1.0);
    }
}

/// A move of the hit along the sensor's normal shows as one along the sensor, by the track's slope.
///
/// The slopes in a parallel beam are about as small as their errors, which would fake such moves. So the beam's count.
fn derivatives_by_module(detector: &Detector, node: &Node, lever: Vec3) -> Matrix2x6<f64> {
    let Description { beam, field, .. } = &detector.description;
    let of_beam = DVec2::from_array(beam.slopes()).as_vec2().extend(1.0);
    let tangent = if beam.is_parallel() && field.is_off() { of_beam } else { node.tangent };
    let normal = node.axes[0].cross(node.axes[1]);
    let rows = node.axes.map(|axis| {
        let by_shift = axis - normal * (tangent.dot(axis) / tangent.dot(normal));
        [by_shift, lever.cross(by_shift)].map(|part| part.to_array().map(f64::from))
    });
    Matrix2x6::from_row_slice(rows.as_flattened().as_flattened())
}

impl TrackEquations {
    /// `None` for a track that fits too poorly to be of one particle.
    pub fn of(context: &TrackContext, hits: &Hits, track: &Linearised) -> Option<Self> {
        let count = track.nodes.iter().filter(|node| node.hit.is_some()).count();
        let nodes = &track.nodes[..if context.uses_beam { track.nodes.len() } else { count }];
        let (covariance, derivatives) = covariance_and_derivatives(nodes);
        let parameters = if track.var_qop.is_some() { 5 } else { 4 };
        let inverse = covariance.cholesky()?.inverse();
        let weighted_derivatives = &inverse * derivatives.columns(0, parameters);
        let mut information = derivatives.columns(0, parameters).transpose() * &weighted_derivatives;
        track.var_qop.iter().for_each(|&variance| information[(4, 4)] += 1.0 / f64::from(variance));
        let mut weights =
            inverse - &weighted_derivatives * information.cholesky()?.solve(&weighted_derivatives.transpose());

        let residuals = nodes.iter().flat_map(|node| Vec2::to_array(&node.residual)).map(f64::from);
        let residuals = DVector::from_iterator(2 * nodes.len(), residuals);
        let mut ndof = (2 * count - parameters) as f64;
        if nodes.len() > count {
            let across = 2 * count;
            drop_measurement(&mut weights, across + 1);
            if weights.column(across).dot(&residuals).powi(2) <= BEAM_SIGMAS.powi(2) * weights[(across, across)] {
                ndof += 1.0;
            } else {
                drop_measurement(&mut weights, across);
            }
        }
        let weighted = &weights * &residuals;
        let chi2 = weighted.dot(&residuals);
        let share = ((TAIL_DEGREES + ndof) / (TAIL_DEGREES + chi2)).min(1.0);
        let on_module = |node: &Node| {
            let hit = hits.row(node.hit? as usize);
            let lever = Vec3::new(hit.x, hit.y, hit.z) - context.detector.modules.row(hit.module as usize).center();
            Some(OnModule { module: hit.module, derivatives: derivatives_by_module(context.detector, node, lever) })
        };
        (chi2.is_finite() && share >= LEAST_WEIGHT).then(|| Self {
            hits: nodes.iter().filter_map(on_module).collect(),
            weights: weights.view((0, 0), (2 * count, 2 * count)) * share,
            weighted: weighted.rows(0, 2 * count) * share,
            chi2,
            ndof,
        })
    }
}
