//! Marks the later legs of tracks that turn back inside the chamber.
//!
//! Each half turn is found as a track of its own, and one that leads inwards seems to have the other
//! charge and the other slope. A soft track that passes the beam is a later leg if it does so far
//! from the collisions. Any other is one if a track on its helix is nearer to them in z.

use std::f32::consts::TAU;

use glam::{Vec2, Vec3Swizzles};
use helixa_shaders::tpc as kernels;

use super::chamber::Chamber;
use super::grid::Clusters;
use super::merge::{BySlope, Joins, Rays};
use super::tracklets::{PieceClusters, Pieces};
use crate::audit::{Audit, Verdict, steps};
use crate::prelude::*;

settings! {
    pub struct LooperSettings("tpc_loopers") {
        /// Only tracks with a smaller radius in mm can return. With 0, all legs are kept.
        max_radius: f64 = 1600.0, non_negative;
        /// Two legs agree in radius, centre, slope and phase to this share.
        tolerance: f64 = 0.15, between(0.001, 0.5);
        /// A track passes the beam if within so many mm, and the collisions if within four of its
        /// widths more in z.
        max_d0: f64 = 60.0, non_negative;
    }
}

table! {
    /// For each of the [`Joins`].
    pub struct Legs("legs") of Leg { is_later: u32 }
}

constants! {
    struct Looping { max_radius: f32, tolerance: f32, max_d0: f32, beam_z: f32, z_reach: f32 }
}

steps! { "tpc_loopers":
    LEGS "legs" {
        ASIDE "tpc_loopers.max_d0" "distance in z from the collisions in mm, against this plus four beam widths";
        FOLLOWS "tpc_loopers.tolerance" "taken for a later leg of another track";
    }
}

/// The stage `tpc_loopers`.
pub(crate) struct LooperMarker {
    chamber: Chamber,
    looping: Looping,
    audit: Option<Audit>,
}

impl Stage for LooperMarker {
    const NAME: &'static str = "tpc_loopers";
    const ROLE: Role = Role::Tracking;
    type Reads = (Rays, Joins, BySlope, Clusters, Pieces, PieceClusters);
    type Writes = (Legs,);

    fn new(setup: &mut Setup) -> Result<Self> {
        let LooperSettings { max_radius, tolerance, max_d0 } = setup.settings()?;
        let beam = &setup.detector.description.beam;
        let looping = Looping {
            max_radius: max_radius as f32,
            tolerance: tolerance as f32,
            max_d0: (max_d0 + beam.x.hypot(beam.y)) as f32,
            beam_z: beam.z as f32,
            z_reach: (4.0 * beam.sigma_z + max_d0) as f32,
        };
        Ok(Self { chamber: Chamber::of(setup.detector)?, looping, audit: setup.audit() })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (rays, joins, sorted, _, _, _) = reads;
        let (legs,) = writes;
        let gpu = gpu.recorder();
        let looping = &self.looping;
        gpu.shape_like(legs, joins);
        gpu.fill(legs, "is_later", 0);
        self.chamber
            .give(gpu.for_rows(&kernels::LEGS, sorted))
            .read(rays)
            .read(joins)
            .read(sorted)
            .write(legs)
            .constant("looping", looping);
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (rays, joins, sorted, clusters, pieces, members) = reads;
        let (legs,) = writes;
        let coils = &mut *batch.scratch::<Vec<(f32, u32, Coil)>>();
        let looping = &self.looping;
        legs.shape_like(joins);
        for (event, rows) in sorted.offsets().ranges().enumerate() {
            let is_stopped = batch.is_stopped(event);
            let tracks = rows
                .map(|row| (sorted.slope[row], sorted.source[row]))
                .filter(|&(_, piece)| joins.n_hits[piece as usize] != 0 && !is_stopped);
            coils.clear();
            coils.extend(
                tracks
                    .map(|(slope, piece)| (slope, piece, Coil::of(&self.chamber, rays, piece)))
                    .filter(|(.., coil)| coil.radius < looping.max_radius),
            );
            for (slope, piece, coil) in coils.iter() {
                let ((across, along), reach) = (coil.miss(looping), 0.2 * looping.tolerance * (1.0 + slope));
                let below = |slope: f32| coils.partition_point(|other| other.0 < slope);
                let is_later = if looping.passes_beam(across) {
                    along > looping.z_reach
                } else {
                    coils[below(slope - reach)..below(slope + reach)]
                        .iter()
                        .any(|other| coil.follows(&other.2, looping))
                };
                legs.is_later[*piece as usize] = is_later.into();
            }
        }
        if let Some(audit) = &self.audit {
            for (_, piece, coil) in coils.iter() {
                let ((across, along), is_first) = (coil.miss(looping), legs.is_later[*piece as usize] == 0);
                let verdict = Verdict::default()
                    .test(&ASIDE, is_first || !looping.passes_beam(across), along, looping.z_reach)
                    .then(|verdict| verdict.demand(&FOLLOWS, is_first));
                audit.judge(&LEGS, &clusters.hits(members.of_track(pieces, &joins.outer, *piece)), &verdict);
            }
        }
    }

    fn cuts() -> &'static [&'static Step] {
        STEPS
    }
}

/// What all legs of a track share, and one point of this leg.
#[derive(Clone, Copy, Default)]
struct Coil {
    centre: Vec2,
    radius: f32,
    /// The change of z in an anticlockwise radian about the centre.
    climb: f32,
    from_centre: Vec2,
    z: f32,
}

impl Looping {
    fn passes_beam(&self, miss: f32) -> bool {
        miss <= self.max_d0
    }
}

impl Coil {
    fn of(chamber: &Chamber, rays: &Rays, piece: u32) -> Self {
        let state = rays.row(piece as usize).state(chamber, Vec2::ZERO);
        let signed_radius = 1.0 / state.curvature();
        let from_centre = state.tangent.perp() * -signed_radius;
        Self {
            centre: state.position.xy() - from_centre,
            radius: signed_radius.abs(),
            climb: state.cot * signed_radius,
            from_centre,
            z: state.position.z,
        }
    }

    /// The z at which the helix has the phase of `from_centre`, within half a turn.
    fn z_at(&self, from_centre: Vec2) -> f32 {
        self.z + self.climb * self.from_centre.perp_dot(from_centre).atan2(self.from_centre.dot(from_centre))
    }

    /// How far it passes the beam, across it and from the collisions along it.
    fn miss(&self, looping: &Looping) -> (f32, f32) {
        ((self.centre.length() - self.radius).abs(), (self.z_at(-self.centre) - looping.beam_z).abs())
    }

    fn follows(&self, other: &Self, looping: &Looping) -> bool {
        const MAX_TURNS: f32 = 2.2;
        const Z_MARGIN_MM: f32 = 30.0;
        let (slack, pitch) = (looping.tolerance * self.radius, TAU * other.climb.abs());
        let is_alike = (self.centre - other.centre).length_squared() <= slack * slack
            && (self.radius - other.radius).abs() <= slack
            && self.climb * other.climb > 0.0
            && (other.z - looping.beam_z).abs() < (self.z - looping.beam_z).abs();
        is_alike && {
            let turns = (self.z - other.z_at(self.from_centre)) / pitch;
            turns.abs() <= MAX_TURNS
                && (turns - turns.round_ties_even()).abs() * pitch <= 0.5 * looping.tolerance * pitch + Z_MARGIN_MM
        }
    }
}
