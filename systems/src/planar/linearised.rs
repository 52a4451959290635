//! A track as a linear model of its hits, from which an alignment builds its equations.

use glam::{Mat2, Vec2, Vec3};
use helixa_core::hits::Hits;
use helixa_core::results::Tracks;
use helixa_shaders::planar::filter::{LineGuess, LineTrack, filtered, start_variance};
use helixa_shaders::planar::fit::chord_of_track;
use helixa_shaders::planar::geometry::{
    LineHit, LineHits, NO_INDEX, Planes, frame_along, hit_in_frame, into_frame, off_beam, out_of_frame,
};
use helixa_shaders::planar::residuals::last_neighbour;
use helixa_shaders::planar::state::{LineStep, error_axes, inverse_of, scattering_shape};
use helixa_shaders::planar::transport::{
    material_between, path_factor, qop_growth, slanted_strength, softness_of, step_to,
};

use super::Geometry;
use super::residuals::fitted_line;
use super::view::{TrackRows, View};

/// The closest approach to the beam is found in this number of steps.
const APPROACH_STEPS: usize = 3;

/// A hit, or the beam line, with the track's way to it from the node before.
pub struct Node {
    /// The row of the hit, or `None` for the beam line, which measures only u.
    pub hit: Option<u32>,
    pub step: LineStep,
    /// The covariance that scattering on the way adds is this shape times three numbers: for the slopes, for the
    /// position with the slopes, and for the position.
    pub shape: Mat2,
    pub scattering: Vec3,
    /// From the track's x and y in its frame to the hit's u and v.
    pub projection: Mat2,
    /// The hit less the track along u and v, and the hit's errors, in mm.
    pub residual: Vec2,
    pub sigma: Vec2,
    /// The hit's axes, and the track's direction, in the detector's frame.
    pub axes: [Vec3; 2],
    pub tangent: Vec3,
}

/// The first node is the track's last hit. The track is fitted there, and goes on against its flight without scattering.
pub struct Linearised {
    pub nodes: Vec<Node>,
    /// The variance with which q/p is known beforehand, unless there is no field.
    pub var_qop: Option<f32>,
}

/// Linearises the track in this `row`, whose hits are rows of `hits`, of one event. A track that turns too far is cut short.
pub fn linearise(
    geometry: &Geometry,
    hits: &Hits,
    tracks: &Tracks,
    row: usize,
    in_event: &[u32],
) -> Option<Linearised> {
    let view = &View::<false> { geometry, hits, times: None };
    let track = &TrackRows { first_of_event: 0, in_event };
    let line = fitted_line(tracks, row);
    let middle = if geometry.has_barrels { last_neighbour(view, view, track, &line, 0, 1) } else { line.hits - 1 };
    let last = last_neighbour(view, view, track, &line, middle, 1);
    if last < 2 || !line.inverse_momentum.is_finite() {
        return None;
    }
    let frame = frame_along(view, chord_of_track(view, track, 0, last));
    let guess = LineGuess { frame, qop: line.qop, inverse_p2: line.inverse_momentum.powi(2), first: 0, last };
    let state = filtered(view, view, track, &guess).state;
    let softness = softness_of(view, guess.inverse_p2);

    let mut nodes = Vec::with_capacity(last as usize + 2);
    let (mut point, mut slopes, mut qop) = (state.position.extend(state.z), state.slopes, state.qop);
    let mut behind: Option<LineHit> = None;
    for place in (0..=last).rev().map(Some).chain((geometry.layout.is_parallel == 0).then_some(None)) {
        let mut kink = 0.0;
        if let Some(hit) = behind {
            let factor = path_factor(slopes.extend(1.0), hit.u.cross(hit.v));
            kink = slanted_strength(view.station(hit.station), factor);
            qop *= if geometry.has_field() { qop_growth(view, view.station(hit.station), -factor, qop) } else { 1.0 };
        }
        let hit = match place {
            Some(place) => hit_in_frame(view, &frame, view.line_hit(track.row_of_hit(place))),
            None => beam_hit(view, &guess, point, slopes, qop),
        };
        let step = step_to(view, &frame, point, slopes, qop, hit.position.z);
        let [start, end] = [point, step.position.extend(step.z)].map(|point| out_of_frame(view, &frame, point));
        let material =
            material_between(view, start, end, behind.map_or(hit.station, |hit| hit.station), hit.station, qop, -1.0);
        let gap = step.z - point.z;
        let projection = inverse_of(error_axes(&LineHit { sigma: Vec2::ONE, ..hit }, step.slopes));
        nodes.push(Node {
            hit: place.map(|place| track.row_of_hit(place)),
            step,
            shape: scattering_shape(step.slopes),
            scattering: (material.moments + kink) * Vec3::new(1.0, gap, gap * gap) * softness,
            projection,
            residual: projection * (hit.position.truncate() - step.position),
            sigma: hit.sigma,
            axes: [hit.u, hit.v].map(|axis| out_of_frame(view, &frame, axis)),
            tangent: out_of_frame(view, &frame, step.slopes.extend(1.0)),
        });
        (point, slopes, behind) = (step.position.extend(step.z), step.slopes, Some(hit));
        qop *= material.qop_growth;
    }
    let var_qop = geometry.has_field().then(|| start_variance(view, line.qop));
    Some(Linearised { nodes, var_qop })
}

/// The beam line as a hit in the track's frame, where a track through this point passes it. Its u is across both.
fn beam_hit(view: &View<false>, guess: &LineGuess, point: Vec3, slopes: Vec2, qop: f32) -> LineHit {
    let (frame, beam) = (&guess.frame, view.planar_layout());
    let mut z = point.z;
    let (mut nearest, mut tangent) = (point, Vec3::Z);
    for _ in 0..APPROACH_STEPS {
        let step = step_to(view, frame, point, slopes, qop, z);
        [nearest, tangent] =
            [step.position.extend(z), step.slopes.extend(1.0)].map(|vector| out_of_frame(view, frame, vector));
        z -= off_beam(view, nearest).dot(tangent.truncate()) / tangent.truncate().length_squared().max(1e-8);
    }
    let on_beam = nearest - off_beam(view, nearest).extend(0.0);
    let u = tangent.truncate().normalize_or(Vec2::X).perp().extend(0.0);
    let [position, u, v] = [on_beam, u, tangent.normalize().cross(u)].map(|vector| into_frame(view, frame, vector));
    LineHit { position, u, v, sigma: Vec2::splat(beam.beam_sigma_xy), station: NO_INDEX }
}
