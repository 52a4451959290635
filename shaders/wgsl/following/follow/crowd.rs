//! Hits in the core of a jet, where particles fly so close together that their clusters compete, or merge.
//!
//! Elsewhere a hit's odds are taken against the mean density of its ring of the layer. In a core, the hits around it
//! are far denser than that. And a cluster that is on a track already needs no second particle to explain it: a further
//! track gains nothing by it, but is spared a hole if it passes within the cluster's errors.

use glam::{Vec2, Vec3A, Vec3Swizzles};

use super::constants::{BORROWED, CROWD_SIGMAS, LOST_HIT_SCORE, ORDINARY, PARALLEL_RAD, SAME_PLANE_MM};
use crate::physics::constants::{PI, TAU};
use crate::physics::kalman::state::Measurement;
use crate::physics::kalman::surface::Surface;

/// What the crowd around a hit does to its odds.
#[derive(Clone, Copy, Debug)]
pub struct HitWeight {
    /// `ORDINARY`, `IN_CORE` or `BORROWED`.
    pub role: u32,
    /// The factor on the hit's odds.
    pub factor: f32,
    /// The part of that factor which is due if the hit is on another track.
    pub share_odds: f32,
}

impl HitWeight {
    /// The factor that a seed pays for the hit.
    #[inline(always)]
    pub fn of_borrowing(self) -> f32 {
        if self.role == BORROWED { self.share_odds } else { 1.0 }
    }

    /// What a candidate's score gains, which is negative, when another track wins this hit. A hit outside the cores has
    /// not been weighed, and costs `LOST_HIT_SCORE`.
    #[inline(always)]
    pub fn score_of_sharing(self) -> f32 {
        if self.role == ORDINARY { LOST_HIT_SCORE } else { self.share_odds.ln() }
    }
}

/// Whether a point lies in the plane of a hit's sensor.
#[inline(always)]
pub fn is_in_plane(hit: &Measurement, point: Vec3A) -> bool {
    let normal = hit.axes[0].cross(hit.axes[1]);
    let height = normal.dot(point - hit.position);
    height * height < SAME_PLANE_MM * SAME_PLANE_MM * normal.dot(normal)
}

/// Whether two hits are on one sensor, or on two that no track can cross both, whatever the numbers of their modules.
#[inline(always)]
pub fn is_on_same_sensor(a: &Measurement, b: &Measurement) -> bool {
    let turn = a.axes[1].cross(b.axes[1]);
    let lengths = a.axes[1].dot(a.axes[1]) * b.axes[1].dot(b.axes[1]);
    is_in_plane(a, b.position) && turn.dot(turn) < PARALLEL_RAD * PARALLEL_RAD * lengths
}

/// The widths in mm, along the hit's axes u and v, over which its neighbours are counted. They stand for `core_width`
/// in azimuth and in pseudorapidity, or for the length of a strip if that is more.
#[inline(always)]
pub fn crowd_widths(hit: &Measurement, surface: &Surface, core_width: f32, beam_z: f32) -> Vec2 {
    let r2 = hit.position.xy().length_squared();
    let flight_z = if surface.is_cylinder != 0 { hit.position.z - beam_z } else { 0.0 };
    let var_v = core_width * core_width * (r2 + flight_z * flight_z) + 2.0 * hit.axes[1].dot(hit.axes[1]);
    Vec2::new(core_width * r2.sqrt(), var_v.sqrt())
}

/// What a neighbour adds to the density around a hit, in 1/mm^2. Only one in the same plane counts, because the others
/// may be the same particle's. The kernel is the biweight, which ends at `CROWD_SIGMAS` widths.
#[inline(always)]
pub fn crowding_by(hit: &Measurement, widths: Vec2, neighbour: Vec3A) -> f32 {
    let gap = neighbour - hit.position;
    let along_axes = Vec2::new(gap.dot(hit.axes[0].normalize()), gap.dot(hit.axes[1].normalize()));
    let reach = widths * CROWD_SIGMAS;
    let fall = (1.0 - (along_axes / reach).length_squared()).max(0.0);
    if is_in_plane(hit, neighbour) { 3.0 * fall * fall / (PI * reach.x * reach.y) } else { 0.0 }
}

/// A hit whose errors have grown by `pitches` of its sensor. The centre of a merged cluster lies between its particles.
#[inline(always)]
pub fn widened(hit: &Measurement, surface: &Surface, pitches: f32) -> Measurement {
    let variances = Vec2::new(hit.axes[0].dot(hit.axes[0]), hit.axes[1].dot(hit.axes[1]));
    let extra = Vec2::new(surface.pitch_u, surface.pitch_v) * pitches;
    let growth = extra * extra / variances + 1.0;
    Measurement { position: hit.position, axes: [hit.axes[0] * growth.x.sqrt(), hit.axes[1] * growth.y.sqrt()] }
}

/// `ring` and `crowding` are the densities of the hit's ring and of its neighbours, in 1/mm^2.
///
/// A cluster of another track stands for a density of one hit in the area of its errors, over `share_chance`. So it
/// gives a track that meets it squarely the odds `share_chance`, and never more.
#[inline(always)]
pub fn weigh(hit: &Measurement, role: u32, ring: f32, crowding: f32, share_chance: f32) -> HitWeight {
    let of_cluster = 1.0 / (TAU * hit.axes[0].length() * hit.axes[1].length() * share_chance);
    let of_others = ring + crowding;
    let share_odds = of_others / (of_others + of_cluster);
    let of_borrowing = if role == BORROWED { share_odds } else { 1.0 };
    HitWeight { role, factor: of_borrowing * ring / of_others, share_odds }
}
