//! A track's way through the field and the material.

use glam::{Mat2, Vec2, Vec3};

use super::geometry::{
    CONSTANT_FIELD, LineFrame, Planes, SMALL, Station, along_station, coverage_at, has_field, into_frame, is_cylinder,
    out_of_frame, station_normal,
};
use super::state::{LineState, LineStep, drifted, inverse_of, outer, scattering_shape, stepped};
use crate::physics::material::{HIGHLAND_LOG, Kinematics, LEAST_INCIDENCE_COSINE, MAX_MOMENTUM_LOSS};

/// A step of Runge-Kutta turns the track by at most this angle, unless a gap needs more steps than this.
const MAX_STEP_TURN_RAD: f32 = 0.15;
const MAX_FIELD_STEPS: f32 = 64.0;
/// A track that curls in the field is held at this slope, so that its numbers stay finite.
const MAX_LINE_SLOPE: f32 = 10.0;
/// A track is aimed at a hit until it is off by less than this angle.
const AIMED_RAD: f32 = 1e-4;
const MAX_AIMING_ROUNDS: u32 = 6;
/// A track along the beam is taken to have at most this multiple of the typical pT as its momentum.
const MAX_MOMENTUM_PER_PT: f32 = 25.0;

#[inline(always)]
fn field_node(planes: &impl Planes, node: u32) -> Vec3 {
    let at = planes.planar_field().values_at + 3 * node;
    let x = f32::from_bits(planes.planar_word(at));
    Vec3::new(x, f32::from_bits(planes.planar_word(at + 1)), f32::from_bits(planes.planar_word(at + 2)))
}

#[inline(always)]
fn field_along_z(planes: &impl Planes, node: u32, fraction: f32) -> Vec3 {
    field_node(planes, node) * (1.0 - fraction) + field_node(planes, node + 1) * fraction
}

#[inline]
fn tabulated_field(planes: &impl Planes, point: Vec3) -> Vec3 {
    let table = planes.planar_field();
    let last = Vec3::new(table.nodes_x as f32, table.nodes_y as f32, table.nodes_z as f32) - 1.0;
    let place = (point - Vec3::new(table.x, table.y, table.z))
        * Vec3::new(table.nodes_per_x, table.nodes_per_y, table.nodes_per_z);
    let is_number = (place.x + place.y + place.z).is_finite();
    if !(is_number && place.x >= 0.0 && place.x <= last.x && place.y >= 0.0 && place.y <= last.y) {
        return Vec3::ZERO;
    }
    let inside = place.clamp(Vec3::ZERO, last);
    let below = inside.floor().min(last - 1.0);
    let share = inside - below;
    let left = (below.x as u32 * table.nodes_y + below.y as u32) * table.nodes_z + below.z as u32;
    let right = left + table.nodes_y * table.nodes_z;
    let lower =
        field_along_z(planes, left, share.z) * (1.0 - share.x) + field_along_z(planes, right, share.z) * share.x;
    let upper = field_along_z(planes, left + table.nodes_z, share.z) * (1.0 - share.x)
        + field_along_z(planes, right + table.nodes_z, share.z) * share.x;
    lower * (1.0 - share.y) + upper * share.y
}

/// The field at a point of the frame, in its axes, and with the sign of the particle's flight.
#[inline(always)]
fn field_in_frame(planes: &impl Planes, frame: &LineFrame, position: Vec2, z: f32) -> Vec3 {
    let mut field = Vec3::new(planes.planar_field().x, planes.planar_field().y, planes.planar_field().z);
    if planes.field_kind() != CONSTANT_FIELD {
        field = tabulated_field(planes, out_of_frame(planes, frame, position.extend(z)));
    }
    into_frame(planes, frame, field) * frame.sense
}

/// The change of the slopes per mm of z, for q/p = 1/GeV.
#[inline(always)]
fn bending_rate(slopes: Vec2, field: Vec3) -> Vec2 {
    let force = slopes.extend(1.0).cross(field);
    (force.truncate() - slopes * force.z) * (1.0 + slopes.dot(slopes)).sqrt()
}

/// The derivative of [`bending_rate`] by the slopes.
#[inline(always)]
fn bending_gradient(slopes: Vec2, field: Vec3) -> Mat2 {
    let secant2 = 1.0 + slopes.dot(slopes);
    let axial = slopes.perp_dot(field.truncate());
    let turning = Mat2::from_cols(Vec2::new(-axial, -field.z), Vec2::new(field.z, -axial));
    (turning + outer(slopes, field.truncate().perp())) * secant2.sqrt()
        + outer(bending_rate(slopes, field), slopes / secant2)
}

#[inline(always)]
fn straight_on(so_far: LineStep, z: f32) -> LineStep {
    let gap = z - so_far.z;
    LineStep {
        position: so_far.position + so_far.slopes * gap,
        z,
        position_by_slopes: so_far.position_by_slopes + so_far.slopes_by_slopes * gap,
        position_by_qop: so_far.position_by_qop + so_far.slopes_by_qop * gap,
        ..so_far
    }
}

/// One Runge-Kutta-Nyström step of fourth order. The derivatives are of second order, and ignore the field's gradient.
#[inline(always)]
fn bent_on(planes: &impl Planes, frame: &LineFrame, so_far: LineStep, qop: f32, gap: f32) -> LineStep {
    let half = 0.5 * gap;
    let slopes = so_far.slopes;
    let first = bending_rate(slopes, field_in_frame(planes, frame, so_far.position, so_far.z));
    let midway =
        field_in_frame(planes, frame, so_far.position + (slopes + first * (0.5 * half * qop)) * half, so_far.z + half);
    let second = bending_rate(slopes + first * (half * qop), midway);
    let middle_slopes = slopes + second * (half * qop);
    let third = bending_rate(middle_slopes, midway);
    let at_end = field_in_frame(planes, frame, so_far.position + (slopes + third * (half * qop)) * gap, so_far.z + gap);
    let fourth = bending_rate(slopes + third * (gap * qop), at_end);
    let offset = (first + second + third) * (gap * gap / 6.0);
    let turn = (first + (second + third) * 2.0 + fourth) * (gap / 6.0);

    let growth = bending_gradient(middle_slopes, midway) * (qop * gap);
    let mean_factor = Mat2::IDENTITY + growth * 0.5 + growth * growth * (1.0 / 6.0);
    let factor = Mat2::IDENTITY + growth * mean_factor;
    LineStep {
        position: so_far.position + slopes * gap + offset * qop,
        slopes: (slopes + turn * qop).clamp(Vec2::splat(-MAX_LINE_SLOPE), Vec2::splat(MAX_LINE_SLOPE)),
        z: so_far.z + gap,
        position_by_slopes: so_far.position_by_slopes + mean_factor * so_far.slopes_by_slopes * gap,
        slopes_by_slopes: factor * so_far.slopes_by_slopes,
        position_by_qop: so_far.position_by_qop
            + mean_factor * so_far.slopes_by_qop * gap
            + offset
            + growth * offset * (1.0 / 3.0),
        slopes_by_qop: factor * so_far.slopes_by_qop + mean_factor * turn,
    }
}

/// The way from `start` to this z of the frame.
#[inline]
pub fn step_to(planes: &impl Planes, frame: &LineFrame, start: Vec3, slopes: Vec2, qop: f32, z: f32) -> LineStep {
    let mut so_far = LineStep {
        position: start.truncate(),
        slopes,
        z: start.z,
        position_by_slopes: Mat2::ZERO,
        slopes_by_slopes: Mat2::IDENTITY,
        position_by_qop: Vec2::ZERO,
        slopes_by_qop: Vec2::ZERO,
    };
    let field = planes.planar_field();
    let entry = start.z.clamp(field.begin_z, field.end_z);
    let span = z.clamp(field.begin_z, field.end_z) - entry;
    if has_field(planes) && span != 0.0 {
        let turn = qop.abs() * field.strongest * (1.0 + slopes.dot(slopes));
        let steps =
            (span.abs() * (turn / MAX_STEP_TURN_RAD).max(1.0 / field.longest_step)).ceil().clamp(1.0, MAX_FIELD_STEPS);
        so_far = straight_on(so_far, entry);
        for _ in 0..steps as u32 {
            so_far = bent_on(planes, frame, so_far, qop, span / steps);
        }
    }
    straight_on(so_far, z)
}

/// Moves a state to this z of the frame. Its way is that of the `reference` q/p, and is linear in the difference.
#[inline(always)]
pub fn moved(planes: &impl Planes, frame: &LineFrame, state: LineState, reference: f32, z: f32) -> LineState {
    if has_field(planes) {
        let by = step_to(planes, frame, state.position.extend(state.z), state.slopes, reference, z);
        return stepped(state, &by, state.qop - reference);
    }
    drifted(state, z)
}

/// Bends the straight `state` of a pair of hits as this q/p demands, so that the track still passes the first, at `start`.
#[inline(always)]
pub fn bent_pair(
    planes: &impl Planes,
    frame: &LineFrame,
    state: LineState,
    start: Vec3,
    qop: f32,
    var_qop: f32,
) -> LineState {
    if !has_field(planes) {
        return state;
    }
    let per_gap = 1.0 / (state.z - start.z);
    // The first step is straight, so that no guess makes the track curl. Newton's method goes on from there.
    let mut slopes = state.slopes;
    let mut by = step_to(planes, frame, start, slopes, 0.0, state.z);
    let mut correction = by.position_by_qop * (qop * per_gap);
    let mut rounds = 0u32;
    while rounds < MAX_AIMING_ROUNDS
        && (correction.length_squared() > AIMED_RAD * AIMED_RAD || (rounds == 0 && qop != 0.0))
    {
        slopes -= correction;
        by = step_to(planes, frame, start, slopes, qop, state.z);
        correction = inverse_of(by.position_by_slopes) * (by.position - state.position);
        rounds += 1;
    }
    LineState {
        slopes: by.slopes - (by.position - state.position) * per_gap,
        slopes_by_qop: by.slopes_by_qop - by.position_by_qop * per_gap,
        qop,
        var_qop,
        ..state
    }
}

#[inline(always)]
pub fn point_of(planes: &impl Planes, frame: &LineFrame, state: &LineState) -> Vec3 {
    out_of_frame(planes, frame, state.position.extend(state.z))
}

/// The track's direction in the detector's frame, for each mm of the frame's z.
#[inline(always)]
pub fn tangent_of(planes: &impl Planes, frame: &LineFrame, state: &LineState) -> Vec3 {
    out_of_frame(planes, frame, state.slopes.extend(1.0))
}

/// The 1/p of a track in this direction whose momentum is not measured.
#[inline(always)]
pub fn assumed_inverse_momentum(planes: &impl Planes, direction: Vec3) -> f32 {
    let stated = planes.planar_layout();
    if stated.momentum > 0.0 {
        return 1.0 / stated.momentum;
    }
    let sine2 = direction.truncate().length_squared() / direction.dot(direction);
    sine2.sqrt().max(1.0 / MAX_MOMENTUM_PER_PT) / stated.typical_pt
}

/// The [`softness_of`] a track in this direction whose momentum is not measured.
#[inline(always)]
pub fn assumed_softness(planes: &impl Planes, direction: Vec3) -> f32 {
    let stated = planes.planar_layout();
    if stated.momentum > 0.0 {
        return softness_of(planes, 1.0 / (stated.momentum * stated.momentum));
    }
    let length2 = direction.dot(direction);
    let transverse2 = direction.truncate().length_squared().max(length2 / (MAX_MOMENTUM_PER_PT * MAX_MOMENTUM_PER_PT));
    softness_of(planes, transverse2 / (length2 * stated.typical_pt * stated.typical_pt))
}

/// 1 / (beta p)^2, to which the variance of scattering is proportional.
#[inline(always)]
pub fn softness_of(planes: &impl Planes, inverse_p2: f32) -> f32 {
    inverse_p2 * (1.0 + planes.planar_layout().mass2 * inverse_p2)
}

/// The path through a surface with this normal, in units of its thickness.
#[inline(always)]
pub fn path_factor(tangent: Vec3, normal: Vec3) -> f32 {
    let size = tangent.length();
    size / tangent.dot(normal).abs().max(LEAST_INCIDENCE_COSINE * size)
}

/// A station's strength on a path that is longer than its thickness by `factor`, with Highland's logarithm of that.
#[inline(always)]
pub fn slanted_strength(station: &Station, factor: f32) -> f32 {
    // The logarithm acts on the angle, which is squared, and 2 (f - 1) / (f + 1) stands for it.
    station.strength * factor * (1.0 + 5.0 * HIGHLAND_LOG * (factor - 1.0) / (factor + 1.0))
}

/// The factor on q/p behind a station, for a path through it of `factor` thicknesses. That is negative against the flight.
#[inline(always)]
pub fn qop_growth(planes: &impl Planes, station: &Station, factor: f32, qop: f32) -> f32 {
    let kinematics = Kinematics::new(qop, 0.0, planes.planar_layout().mass2);
    let loss = Kinematics::momentum_loss(kinematics, station.stopping / station.xi, station.xi) * factor;
    1.0 / (1.0 - loss.clamp(-MAX_MOMENTUM_LOSS, MAX_MOMENTUM_LOSS))
}

/// The material between two points of a track.
#[derive(Clone, Copy, Debug)]
pub struct GapMaterial {
    /// The sums of the strengths, each times the first three powers of the share of the gap that lies behind it.
    pub moments: Vec3,
    pub qop_growth: f32,
}

/// The fraction of a chord at which it crosses a station's surface. It is not between 0 and 1 if it does not.
#[inline(always)]
fn chord_fraction(planes: &impl Planes, station: u32, start: Vec3, end: Vec3) -> f32 {
    let mut heights = Vec2::new(start.z, end.z);
    if is_cylinder(planes, station) {
        heights = Vec2::new(start.truncate().length(), end.truncate().length());
    }
    let rise = heights.y - heights.x;
    (planes.station(station).position - heights.x) / if rise.abs() > SMALL { rise } else { SMALL }
}

/// Adds up the stations that lie between two points, but for those of the points, which are `first` and `last`.
///
/// `with_flight` is 1 if the particle flies from `start` to `end`, and otherwise -1.
#[inline(always)]
pub fn material_between(
    planes: &impl Planes,
    start: Vec3,
    end: Vec3,
    first: u32,
    last: u32,
    qop: f32,
    with_flight: f32,
) -> GapMaterial {
    let mut sums = GapMaterial { moments: Vec3::ZERO, qop_growth: 1.0 };
    let stations = planes.planar_layout().stations;
    let are_ordered = !planes.has_cylinders() && first.max(last) < stations;
    let lowest = if are_ordered { first.min(last) + 1 } else { 0u32 };
    let after = if are_ordered { first.max(last) } else { stations };
    for index in lowest..after {
        let fraction = chord_fraction(planes, index, start, end);
        if fraction > 0.0 && fraction < 1.0 && index != first && index != last {
            let station = planes.station(index);
            let point = start + (end - start) * fraction;
            let share = coverage_at(planes, station, along_station(planes, index, point));
            let factor = path_factor(end - start, station_normal(planes, index, point));
            let behind = 1.0 - fraction;
            sums.moments += Vec3::new(1.0, behind, behind * behind) * (share * slanted_strength(station, factor));
            if has_field(planes) {
                sums.qop_growth *= qop_growth(planes, station, share * factor * with_flight, qop);
            }
        }
    }
    sums
}

/// Adds the scattering in a gap of this length in z, at whose end the state is.
#[inline(always)]
pub fn scattered_in_gap(state: LineState, variances: Vec3, gap: f32) -> LineState {
    let shape = scattering_shape(state.slopes);
    LineState {
        of_slopes: state.of_slopes + shape * variances.x,
        mixed: state.mixed + shape * (variances.y * gap),
        of_position: state.of_position + shape * (variances.z * gap * gap),
        ..state
    }
}
