//! Where a track crosses a sensor, as its other hits say, and how far from there the sensor's hit lies.

use bytemuck::{Pod, Zeroable};
use glam::{Mat2, Vec2, Vec3};

use super::filter::{FixedPoint, LineGuess, LineTrack, smoothed};
use super::fit::chord_of_track;
use super::geometry::{LineFrame, LineHit, LineHits, NO_INDEX, Planes, frame_along, has_field, hit_in_frame};
use super::state::{diagonal_of, error_axes, inverse_of};

/// A prediction uses at most this number of hits to either side. More would add next to nothing.
const NEIGHBOURS: u32 = 12;
/// With cylinders it uses them only as far as the track turns by about this angle to either side, so that the frame holds.
const MAX_HALF_TURN_RAD: f32 = 0.9;

/// A track as its fit has left it.
#[derive(Clone, Copy, Debug)]
pub struct FittedLine {
    pub hits: u32,
    /// It is 0 if it was not measured.
    pub qop: f32,
    pub inverse_momentum: f32,
}

#[derive(Clone, Copy, Debug)]
pub struct Prediction {
    pub is_made: bool,
    pub frame: LineFrame,
    pub z: f32,
    pub point: FixedPoint,
}

/// The place of the last hit that a prediction near the place `middle` uses, going in steps of `stride`.
#[inline(always)]
pub fn last_neighbour(
    planes: &impl Planes,
    hits: &impl LineHits,
    track: &impl LineTrack,
    line: &FittedLine,
    middle: u32,
    stride: i32,
) -> u32 {
    let rate = if planes.has_cylinders() { line.qop.abs() * planes.planar_field().strongest } else { 0.0 };
    let mut place = middle as i32;
    let mut point = hits.line_hit(track.row_of_hit(middle)).position;
    let mut path = 0.0;
    let mut left = NEIGHBOURS;
    while left > 0 && place + stride >= 0 && place + stride < line.hits as i32 {
        let next = hits.line_hit(track.row_of_hit((place + stride) as u32)).position;
        path += (next - point).truncate().length();
        point = next;
        let is_near = path * rate <= MAX_HALF_TURN_RAD;
        place += if is_near { stride } else { 0 };
        left = if is_near { left - 1 } else { 0u32 };
    }
    place as u32
}

/// Predicts the track on the sensor `probe`, which is next to its hit at the place `middle`. That hit may be `left_out`.
#[inline(always)]
pub fn predict_on(
    planes: &impl Planes,
    hits: &impl LineHits,
    track: &impl LineTrack,
    line: &FittedLine,
    probe: &LineHit,
    middle: u32,
    left_out: u32,
) -> Prediction {
    let low = last_neighbour(planes, hits, track, line, middle, -1);
    let high = last_neighbour(planes, hits, track, line, middle, 1);
    let others = high - low + (left_out == NO_INDEX) as u32;
    let point = FixedPoint {
        position: Vec2::ZERO,
        slopes: Vec2::ZERO,
        covariance: Mat2::ZERO,
        with_position: Mat2::ZERO,
        with_slopes: Mat2::ZERO,
        by_qop: Vec2::ZERO,
    };
    // A straight line needs two hits, and a curved one three.
    if others < 2 + (line.qop != 0.0 && has_field(planes)) as u32 {
        return Prediction { is_made: false, frame: frame_along(planes, Vec3::Z), z: 0.0, point };
    }
    let frame = frame_along(planes, chord_of_track(hits, track, low, high));
    // The filter starts at the further end, so that it knows the track when it comes to the probe.
    let is_reversed = middle - low < high - middle;
    let guess = LineGuess {
        frame,
        qop: line.qop,
        inverse_p2: line.inverse_momentum * line.inverse_momentum,
        first: if is_reversed { high } else { low },
        last: if is_reversed { low } else { high },
    };
    let in_frame = hit_in_frame(planes, &frame, *probe);
    Prediction {
        is_made: true,
        frame,
        z: in_frame.position.z,
        point: smoothed(planes, hits, track, &guess, &in_frame, left_out),
    }
}

/// A hit less the prediction, along the hit's u and v.
#[derive(Clone, Copy, Debug, Default)]
pub struct LineResidual {
    pub offset: Vec2,
    /// The variances of the prediction alone.
    pub variances: Vec2,
}

#[inline(always)]
pub fn residual_of(planes: &impl Planes, prediction: &Prediction, of_hit: LineHit) -> LineResidual {
    let hit = hit_in_frame(planes, &prediction.frame, LineHit { sigma: Vec2::splat(1.0), ..of_hit });
    let point = &prediction.point;
    let projection = inverse_of(error_axes(&hit, point.slopes));
    let offset =
        projection * (hit.position.truncate() - (point.position + point.slopes * (hit.position.z - prediction.z)));
    LineResidual {
        offset,
        variances: diagonal_of(projection * point.covariance * projection.transpose()).max(Vec2::ZERO),
    }
}

/// The hits of the event at hand.
pub trait EventHits {
    fn first_event_hit(&self) -> u32;
    fn end_of_event_hits(&self) -> u32;
    fn module_of_hit(&self, row: u32) -> u32;
}

/// The section `residuals`.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct ProbeCuts {
    pub match_sigmas2: f32,
    pub edge_sigmas: f32,
    /// A track says whether a plane is efficient only if it has this number of other hits.
    pub min_other_hits: u32,
    /// The number of planes that each track is asked about, which is 0 with cylinders.
    pub planes: u32,
}

/// What a track says of one of its hits, or of a plane on which it has none.
#[derive(Clone, Copy, Debug, Default)]
pub struct LineProbe {
    pub has_residual: bool,
    /// Whether the track surely crosses a module here, and would have been found without it.
    pub is_crossing: bool,
    pub layer: u32,
    pub of_module: u32,
    /// The row of the hit, or `NO_INDEX`.
    pub hit: u32,
    pub residual: LineResidual,
    pub hit_variances: Vec2,
    /// The track's u and v from the module's centre.
    pub local: Vec2,
}

/// Sets where the track crosses a module, and whether that is well inside it.
#[inline(always)]
fn on_wafer(planes: &impl Planes, cuts: &ProbeCuts, prediction: &Prediction, so_far: LineProbe, row: u32) -> LineProbe {
    let wafer = planes.wafer(row);
    let centre = residual_of(
        planes,
        prediction,
        LineHit { position: wafer.center, u: wafer.u, v: wafer.v, sigma: Vec2::ZERO, station: 0 },
    );
    let reach =
        centre.offset.abs() + Vec2::new(centre.variances.x.sqrt(), centre.variances.y.sqrt()) * cuts.edge_sigmas;
    let is_inside = reach.x <= wafer.half_u && reach.y <= wafer.half_v && wafer.is_dead == 0;
    LineProbe {
        is_crossing: is_inside,
        of_module: row,
        local: if (reach.x + reach.y).is_finite() { -centre.offset } else { Vec2::ZERO },
        ..so_far
    }
}

#[inline(always)]
fn with_residual(
    planes: &impl Planes,
    prediction: &Prediction,
    so_far: LineProbe,
    row: u32,
    hit: LineHit,
) -> LineProbe {
    let residual = residual_of(planes, prediction, hit);
    if !(residual.offset.x + residual.offset.y + residual.variances.x + residual.variances.y).is_finite() {
        return LineProbe { hit: row, ..so_far };
    }
    LineProbe { has_residual: true, hit: row, residual, hit_variances: hit.sigma * hit.sigma, ..so_far }
}

/// Gives a plane that no track may use the hit that is nearest to this one.
#[inline(always)]
fn with_nearest_hit(
    planes: &impl Planes,
    hits: &impl LineHits,
    event: &impl EventHits,
    cuts: &ProbeCuts,
    prediction: &Prediction,
    so_far: LineProbe,
    station: u32,
) -> LineProbe {
    let mut result = so_far;
    let mut best = cuts.match_sigmas2;
    for row in event.first_event_hit()..event.end_of_event_hits() {
        let hit = hits.line_hit(row);
        if hit.station == station {
            let tried = with_residual(planes, prediction, so_far, row, hit);
            let chi2 =
                tried.residual.offset.dot(tried.residual.offset / (tried.residual.variances + tried.hit_variances));
            if tried.has_residual && chi2 < best {
                best = chi2;
                result = tried;
            }
        }
    }
    result
}

/// A track has a slot for each of its hits, and then one for each plane.
#[inline(always)]
pub fn probe_line(
    planes: &impl Planes,
    hits: &impl LineHits,
    event: &impl EventHits,
    track: &impl LineTrack,
    cuts: &ProbeCuts,
    line: &FittedLine,
    slot: u32,
) -> LineProbe {
    let is_of_hit = slot < line.hits;
    let mut middle = slot.min(line.hits - 1);
    let mut probe = hits.line_hit(track.row_of_hit(middle));
    if !is_of_hit {
        probe.station = slot - line.hits;
        probe.position.z = planes.station(probe.station).position;
    }
    let station = planes.station(probe.station);
    let mut result = LineProbe { layer: station.layer, of_module: NO_INDEX, hit: NO_INDEX, ..LineProbe::default() };
    // These count the track's hits on the planes below and above this one, and those on it before this slot.
    let mut below = 0u32;
    let mut above = 0u32;
    let mut earlier = 0u32;
    for place in 0..line.hits * (cuts.planes > 0) as u32 {
        let other = hits.line_hit(track.row_of_hit(place)).station;
        below += (other < probe.station) as u32;
        above += (other > probe.station) as u32;
        earlier += (other == probe.station && place < slot) as u32;
    }
    // A particle from a collision may have begun or ended anywhere, so only the planes between its hits can be judged.
    let is_judged = earlier == 0
        && below + above >= cuts.min_other_hits
        && (below.min(above) > 0 || planes.planar_layout().is_parallel != 0);
    if !is_of_hit {
        if station.layer == NO_INDEX || earlier > 0 || (!is_judged && station.is_searched != 0) {
            return result;
        }
        let is_rising =
            hits.line_hit(track.row_of_hit(0)).station < hits.line_hit(track.row_of_hit(line.hits - 1)).station;
        middle = (if is_rising { below } else { above }).min(line.hits - 1);
        let wafer = planes.wafer(planes.planar_word(station.modules_at));
        probe.u = wafer.u;
        probe.v = wafer.v;
    }
    let prediction = predict_on(planes, hits, track, line, &probe, middle, if is_of_hit { slot } else { NO_INDEX });
    if !prediction.is_made {
        return result;
    }
    if is_of_hit {
        let row = track.row_of_hit(slot);
        result = with_residual(planes, &prediction, result, row, probe);
        if event.module_of_hit(row) < planes.planar_layout().modules {
            result = on_wafer(planes, cuts, &prediction, result, event.module_of_hit(row));
        }
    } else {
        let mut next = 0u32;
        while next < station.modules && !result.is_crossing {
            result = on_wafer(planes, cuts, &prediction, result, planes.planar_word(station.modules_at + next));
            next += 1;
        }
        if station.is_searched == 0 && result.is_crossing {
            result = with_nearest_hit(planes, hits, event, cuts, &prediction, result, probe.station);
        }
    }
    result.is_crossing = result.is_crossing && is_judged;
    result
}
