//! Fits the point at which two tracks meet.

use glam::Vec2;

use crate::vertexing::perigee::{Perigee, approach, start_of};
use crate::vertexing::point_fit::{FittedPoint, PointSums, solved, with_track};

/// Parallel tracks say nothing of where along them their vertex is. This share of the other directions' weight holds it.
const DAMPING_SHARE: f32 = 2e-5;
pub const DECAY_ITERATIONS: u32 = 3;
/// A pair whose chi2 is above this after any iteration is given up.
const HOPELESS_CHI2: f32 = 100.0;

/// The points Q of a track's circle have `curvature` |Q|^2 / 2 + `linear` . Q + `offset` = 0, as do those of a line.
#[derive(Clone, Copy, Debug, Default)]
struct ImplicitCircle {
    curvature: f32,
    linear: Vec2,
    offset: f32,
}

#[inline(always)]
fn circle_of(track: &Perigee) -> ImplicitCircle {
    let start = start_of(track).truncate();
    ImplicitCircle {
        curvature: track.curvature,
        linear: start * -track.curvature - track.tangent.perp(),
        offset: 0.5 * track.curvature * track.d0 * track.d0 - track.d0,
    }
}

/// One of the two points at which the circles cross. If they do not, it is a point between them.
#[inline(always)]
pub fn crossing_of(first: &Perigee, second: &Perigee, is_far: bool) -> Vec2 {
    let mut tighter = circle_of(first);
    let mut wider = circle_of(second);
    if wider.curvature.abs() > tighter.curvature.abs() {
        tighter = circle_of(second);
        wider = circle_of(first);
    }
    // A combination of the two equations without |Q|^2 is the line through both crossings.
    let ratio = wider.curvature / tighter.curvature;
    let normal = wider.linear - tighter.linear * ratio;
    let normal2 = normal.length_squared().max(1e-14);
    let foot = normal * ((tighter.offset * ratio - wider.offset) / normal2);
    let along = normal.perp() / normal2.sqrt();

    let slope = tighter.linear.dot(along);
    let at_foot = 0.5 * tighter.curvature * foot.length_squared() + tighter.linear.dot(foot) + tighter.offset;
    let discriminant = slope * slope - 2.0 * tighter.curvature * at_foot;
    let root = discriminant.max(0.0).sqrt();
    let larger = if slope > 0.0 { -slope - root } else { root - slope };
    let distance = if is_far || discriminant <= 0.0 { larger / tighter.curvature } else { 2.0 * at_foot / larger };
    foot + along * distance
}

/// Solves the equations of a vertex that has no other constraint than its tracks.
#[inline(always)]
pub fn solved_freely(sums: &PointSums, start: &FittedPoint) -> FittedPoint {
    let weights = sums.information.diagonal;
    solved(sums, start.position, DAMPING_SHARE * (weights.x + weights.y + weights.z))
}

#[inline(always)]
pub fn fit_pair(first: &Perigee, second: &Perigee, crossing: Vec2) -> FittedPoint {
    let mut fitted = FittedPoint { position: crossing.extend(first.z0), ..FittedPoint::default() };
    // Starting at the height of one track keeps the chi2 from being a small difference of large numbers.
    fitted.position.z += approach(first, fitted.position).z0;
    for _ in 0..DECAY_ITERATIONS {
        let of_first = with_track(PointSums::default(), &approach(first, fitted.position), 1.0);
        let sums = with_track(of_first, &approach(second, fitted.position), 1.0);
        fitted = solved_freely(&sums, &fitted);
        if fitted.chi2 > HOPELESS_CHI2 {
            break;
        }
    }
    fitted
}
