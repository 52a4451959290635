//! Marks the later legs of loopers, which are soft tracks that turn back inside the chamber.
//!
//! Each half turn, or leg, is found as a separate track, and one that leads inwards seems to have the opposite charge
//! and slope. All legs lie on one helix, and the particle moves away from its collision in z. So:
//!
//! - A soft track whose helix passes the beam is a later leg if it passes far from the beam spot in z. A helix from the
//!   beam comes back to it after each turn, one pitch further on.
//! - Any other soft track is a later leg if another track on its helix is nearer to the beam spot in z.

use std::f32::consts::TAU;

use glam::{Vec2, Vec3Swizzles};
use helixa_shaders::tpc as kernels;
use helixa_shaders::tpc::constants::{
    LEG_PITCH_TOLERANCE, LEG_SLOPE_TOLERANCE, LEG_Z_MARGIN_MM, MAX_TURNS_BETWEEN_LEGS,
};

use super::chamber::Chamber;
use super::grid::Clusters;
use super::merge::{BySlope, Joins, SectorStates};
use super::tracklets::{PieceClusters, Pieces};
use crate::audit::{Audit, Verdict, steps};
use crate::prelude::*;

/// Collisions are taken to lie within this number of standard deviations of the beam spot in z.
const BEAM_SPOT_SIGMAS: f64 = 4.0;

settings! {
    pub struct LooperSettings("tpc_loopers") {
        /// Only tracks with a bending radius below this, in mm, can be dropped as later half turns (legs) of a particle
        /// that curls up in the chamber. In 0.5 T, 1600 mm is a pT of 0.24 GeV. 0 keeps every leg as a track.
        max_radius: f64 = 1600.0, non_negative;
        /// Two tracks are legs of one particle only if their radii and their centres differ by at most this fraction
        /// of the radius. It also scales the allowed differences in slope and z. Raising it removes more legs, and
        /// more true soft tracks.
        tolerance: f64 = 0.15, between(0.001, 0.5);
        /// A soft track that passes within this distance of the beam, in mm, is judged by its z there. It is dropped
        /// as a later leg if that is further from the beam spot than this distance plus four times `beam.sigma_z`.
        max_d0: f64 = 60.0, non_negative;
    }
}

table! {
    /// One row for each of the [`Joins`], with 1 for a track that is a later leg.
    pub struct Legs("legs") of Leg { is_later: u32 }
}

constants! {
    /// The [`LooperSettings`] and the beam spot, in mm.
    struct LooperCuts { max_radius: f32, tolerance: f32, max_d0: f32, beam_z: f32, max_z_from_beam_spot: f32 }
}

steps! { "tpc_loopers":
    LEGS "legs" {
        FAR_IN_Z "tpc_loopers.max_d0" "|z0| in mm from the beam spot, against this setting plus 4 beam.sigma_z";
        SAME_HELIX "tpc_loopers.tolerance" "the track was taken for a later half turn of another track's helix";
    }
}

/// The stage `tpc_loopers`.
pub(crate) struct LooperMarker {
    chamber: Chamber,
    cuts: LooperCuts,
    audit: Option<Audit>,
}

impl Stage for LooperMarker {
    const NAME: &'static str = "tpc_loopers";
    const ROLE: Role = Role::Tracking;
    type Reads = (SectorStates, Joins, BySlope, Clusters, Pieces, PieceClusters);
    type Writes = (Legs,);

    fn new(setup: &mut Setup) -> Result<Self> {
        let LooperSettings { max_radius, tolerance, max_d0 } = setup.settings()?;
        let beam = &setup.detector.description.beam;
        let cuts = LooperCuts {
            max_radius: max_radius as f32,
            tolerance: tolerance as f32,
            // Helices are measured from the z axis, so the beam's offset from it widens the cut.
            max_d0: (max_d0 + beam.x.hypot(beam.y)) as f32,
            beam_z: beam.z as f32,
            max_z_from_beam_spot: (BEAM_SPOT_SIGMAS * beam.sigma_z + max_d0) as f32,
        };
        Ok(Self { chamber: Chamber::of(setup.detector)?, cuts, audit: setup.audit() })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (states, joins, sorted, ..) = reads;
        let (legs,) = writes;
        let gpu = gpu.recorder();
        gpu.shape_like(legs, joins);
        gpu.fill(legs, "is_later", 0);
        let launch = self.chamber.bind(gpu.for_rows(&kernels::LEGS, sorted));
        launch.read(states).read(joins).read(sorted).write(legs).constant("cuts", &self.cuts);
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (states, joins, sorted, clusters, pieces, members) = reads;
        let (legs,) = writes;
        let soft_tracks = &mut *batch.scratch::<Vec<SoftTrack>>();
        legs.shape_like(joins);
        for (event, rows) in sorted.offsets().ranges().enumerate() {
            soft_tracks.clear();
            if batch.is_stopped(event) {
                continue;
            }
            for row in rows.filter(|&row| joins.n_hits[sorted.source[row] as usize] != 0) {
                let piece = sorted.source[row];
                let helix = helix_of(&self.chamber, states, piece);
                if helix.radius < self.cuts.max_radius {
                    soft_tracks.push(SoftTrack { piece, slope: sorted.slope[row], helix });
                }
            }
            for track in soft_tracks.iter() {
                legs.is_later[track.piece as usize] = is_later_leg(track, soft_tracks, &self.cuts).into();
            }
        }
        if let Some(audit) = &self.audit {
            for track in soft_tracks.iter() {
                let verdict = judge_leg(&track.helix, legs.is_later[track.piece as usize] == 0, &self.cuts);
                audit.judge(&LEGS, &clusters.hits(members.of_track(pieces, &joins.outer, track.piece)), &verdict);
            }
        }
    }

    fn cuts() -> &'static [&'static Step] {
        STEPS
    }
}

/// A track whose radius is small enough for a looper.
struct SoftTrack {
    /// Its innermost piece, and that piece's |cot(theta)|.
    piece: u32,
    slope: f32,
    helix: LegHelix,
}

/// `soft_tracks` are those of the event, in order of slope.
fn is_later_leg(track: &SoftTrack, soft_tracks: &[SoftTrack], cuts: &LooperCuts) -> bool {
    if track.helix.passes_beam(cuts) {
        return track.helix.z_from_beam_spot(cuts) > cuts.max_z_from_beam_spot;
    }
    let slope_window = LEG_SLOPE_TOLERANCE * cuts.tolerance * (1.0 + track.slope);
    let first_with_slope = |slope: f32| soft_tracks.partition_point(|other| other.slope < slope);
    let near = first_with_slope(track.slope - slope_window)..first_with_slope(track.slope + slope_window);
    soft_tracks[near].iter().any(|other| track.helix.is_later_leg_of(&other.helix, cuts))
}

fn judge_leg(helix: &LegHelix, is_kept: bool, cuts: &LooperCuts) -> Verdict {
    let distance = helix.z_from_beam_spot(cuts);
    Verdict::default()
        .test(&FAR_IN_Z, is_kept || !helix.passes_beam(cuts), distance, cuts.max_z_from_beam_spot)
        .then(|verdict| verdict.demand(&SAME_HELIX, is_kept))
}

/// The helix that all legs of a looper share, and one point of this leg. Lengths are in mm.
struct LegHelix {
    centre: Vec2,
    radius: f32,
    /// The change of z in one radian anticlockwise about the centre. An inward leg is fitted with both its slope and
    /// its sense of rotation reversed, so this is the same for all legs.
    z_per_radian: f32,
    /// The leg's innermost point, measured from the centre, and its z.
    from_centre: Vec2,
    z: f32,
}

fn helix_of(chamber: &Chamber, states: &SectorStates, piece: u32) -> LegHelix {
    let state = states.row(piece as usize).to_global(chamber, Vec2::ZERO);
    let signed_radius = 1.0 / state.curvature();
    let from_centre = state.tangent.perp() * -signed_radius;
    LegHelix {
        centre: state.position.xy() - from_centre,
        radius: signed_radius.abs(),
        z_per_radian: state.cot * signed_radius,
        from_centre,
        z: state.position.z,
    }
}

impl LegHelix {
    /// Returns the z at which the helix lies in the direction `from_centre`, within half a turn of this leg's point.
    fn z_at(&self, from_centre: Vec2) -> f32 {
        let angle = self.from_centre.perp_dot(from_centre).atan2(self.from_centre.dot(from_centre));
        self.z + self.z_per_radian * angle
    }

    /// A circle passes the origin at the difference between its centre's distance and its radius.
    fn passes_beam(&self, cuts: &LooperCuts) -> bool {
        (self.centre.length() - self.radius).abs() <= cuts.max_d0
    }

    /// Returns the distance in z from the beam spot, at the helix's closest approach to the beam.
    fn z_from_beam_spot(&self, cuts: &LooperCuts) -> f32 {
        (self.z_at(-self.centre) - cuts.beam_z).abs()
    }

    /// Two legs of one helix have the same circle and handedness. At the same phase about the centre, their z differ by
    /// a whole number of pitches, each 2 pi R |cot(theta)|. ALICE's looper finder tests the same quantities. Energy
    /// loss shrinks the circle from leg to leg, so the tolerances are fractions of the radius and the pitch.
    fn is_later_leg_of(&self, earlier: &Self, cuts: &LooperCuts) -> bool {
        let max_difference = cuts.tolerance * self.radius;
        let is_alike = (self.centre - earlier.centre).length_squared() <= max_difference * max_difference
            && (self.radius - earlier.radius).abs() <= max_difference
            && self.z_per_radian * earlier.z_per_radian > 0.0
            && (earlier.z - cuts.beam_z).abs() < (self.z - cuts.beam_z).abs();
        if !is_alike {
            return false;
        }
        let pitch = TAU * earlier.z_per_radian.abs();
        let turns = (self.z - earlier.z_at(self.from_centre)) / pitch;
        let z_miss = (turns - turns.round_ties_even()).abs() * pitch;
        let max_z_miss = LEG_PITCH_TOLERANCE * cuts.tolerance * pitch + LEG_Z_MARGIN_MM;
        turns.abs() <= MAX_TURNS_BETWEEN_LEGS && z_miss <= max_z_miss
    }
}
