//! The rules of an evaluation as numbers, and the selection of true particles by them.

use bytemuck::{Pod, Zeroable};

/// A hard particle has more than this pT, and a soft one has from [`SOFT_PT_GEV`] up to it.
pub const HARD_PT_GEV: f32 = 0.9;
pub const SOFT_PT_GEV: f32 = 0.5;
/// Hard and soft particles have an |eta| below this.
pub const ACCEPTED_ETA: f32 = 2.5;
/// A particle is from near the beam if it is produced within this distance of it.
pub const NEAR_BEAM_MM: f32 = 1.0;

/// The collision that a particle is from. As a demand, the first stands for any.
pub const UNKNOWN_COLLISION: u32 = 0;
pub const SIGNAL: u32 = 1;
pub const PILE_UP: u32 = 2;

/// Each demand on a particle is one bit, in the order of the report's cut flow. The first also covers its species and its
/// collision, and the third its d0.
pub const DEMAND_CHARGE: u32 = 1;
pub const DEMAND_PROMPT: u32 = 2;
pub const DEMAND_RADIUS: u32 = 4;
pub const DEMAND_ETA: u32 = 8;
pub const DEMAND_PT: u32 = 16;
pub const DEMAND_HITS: u32 = 32;
pub const DEMAND_LAYERS: u32 = 64;
pub const DEMANDS: u32 = 7;

/// The sign, the exponent and the first 12 significant bits of a number.
const LEADING_BITS: u32 = 0xffff_f000;

/// One set of criteria. Flags are 0 or 1.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct CriteriaCuts {
    /// The bits of the demands that are made.
    pub demands: u32,
    /// The square of the largest production radius in mm², or 0 for any.
    pub max_radius_squared: f32,
    /// The range of |d0| in mm. It is demanded only if its upper end is above 0.
    pub min_d0: f32,
    pub max_d0: f32,
    /// The PDG code without its sign, or 0 for any.
    pub pdg: u32,
    pub collision: u32,
    pub max_eta: f32,
    /// The lowest pT, in GeV.
    pub min_pt: f32,
    /// The lowest momentum, in GeV.
    pub min_p: f32,
    pub min_hits: u32,
    pub min_layers: u32,
    /// The two shares are as [`demanded_share`](super::matching::demanded_share) gives them.
    pub purity: u32,
    pub completeness: u32,
    pub incomplete_is_fake: u32,
    pub first_leg: u32,
}

/// What there is to evaluate, and what the truth allows. Flags are 0 or 1.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct EvaluationScope {
    /// The true position of the beam, in mm.
    pub beam_x: f32,
    pub beam_y: f32,
    /// The line that the tracks' d0 and z0 refer to, in mm from the true beam.
    pub reference_x: f32,
    pub reference_y: f32,
    /// The `origin` of a particle from the collision itself.
    pub prompt_origin: u32,
    /// A particle that ACTS can find is hard from this pT on, in GeV.
    pub acts_hard_pt: f32,
    /// The curvature in 1/mm at a pT of 1 GeV, if the detector is known.
    pub bending: f32,
    pub is_tpc: u32,
    /// Whether the tracks are those of the planar stages, whether they are judged by their momenta and slopes in place
    /// of pT and eta, and whether they are those of a parallel beam.
    pub is_planar: u32,
    pub has_slopes: u32,
    pub is_parallel: u32,
    /// Without tracks, seeds stand in for them in the plots.
    pub has_tracks: u32,
    pub has_fits: u32,
    /// Whether the truth gives all that the chosen criteria ask of a particle.
    pub can_select: u32,
    /// Whether the truth gives each particle's production point and layers.
    pub knows_visibility: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct EvaluationRules {
    pub scope: EvaluationScope,
    /// The criteria of the main figures, which are CMS's in silicon and ALICE's in a TPC.
    pub standard: CriteriaCuts,
    /// ACTS's criteria, with the soft particles too.
    pub acts: CriteriaCuts,
    /// The user's criteria, which are those of the plots.
    pub chosen: CriteriaCuts,
}

/// A particle at its production. A number that the truth does not give is NaN.
#[derive(Clone, Copy, Debug, Default)]
pub struct TrueParticle {
    /// An unlisted particle is known only from its hits.
    pub is_listed: bool,
    pub is_prompt: bool,
    pub collision: u32,
    /// Its PDG code without the sign, or 0 if that is not known.
    pub pdg: u32,
    pub charge: f32,
    pub pt: f32,
    pub eta: f32,
    pub phi: f32,
    /// The production point in mm, with x and y measured from the beam.
    pub x: f32,
    pub y: f32,
    pub z: f32,
    /// The impact parameters of its helix, in mm.
    pub d0: f32,
    pub z0: f32,
    pub n_hits: u32,
    pub n_layers: u32,
}

/// Returns x² + y², with the same bits on every backend.
///
/// A GPU fuses a product and a sum into one rounding, which would move particles across a cut. That changes nothing
/// here, since each number is split into halves whose products are exact.
#[inline]
pub fn radius_squared(x: f32, y: f32) -> f32 {
    let leading_x = f32::from_bits(x.to_bits() & LEADING_BITS);
    let leading_y = f32::from_bits(y.to_bits() & LEADING_BITS);
    let squares = leading_x * leading_x + leading_y * leading_y;
    let cross_terms = leading_x * (x - leading_x) + leading_y * (y - leading_y);
    squares + 2.0 * cross_terms
}

/// A beam's momentum is a round number, and must not fall below that by the rounding of pT and eta.
#[inline]
pub fn whole_momentum(pt: f32, eta: f32) -> f32 {
    let growth = eta.abs().exp();
    pt * (growth + 1.0 / growth) * 0.500_01
}

/// Returns the bits of the demands that a particle fails. It is selected if there are none.
#[inline]
pub fn failed_demands(cuts: &CriteriaCuts, particle: &TrueParticle) -> u32 {
    let is_of_species = cuts.pdg == 0 || particle.pdg == cuts.pdg;
    let is_of_collision = cuts.collision == UNKNOWN_COLLISION || particle.collision == cuts.collision;
    let is_near = cuts.max_radius_squared == 0.0 || radius_squared(particle.x, particle.y) < cuts.max_radius_squared;
    let has_d0 = cuts.max_d0 == 0.0 || (particle.d0.abs() >= cuts.min_d0 && particle.d0.abs() < cuts.max_d0);
    let mut passed = DEMAND_CHARGE * u32::from(particle.charge != 0.0 && is_of_species && is_of_collision);
    passed |= DEMAND_PROMPT * u32::from(particle.is_prompt);
    passed |= DEMAND_RADIUS * u32::from(is_near && has_d0);
    passed |= DEMAND_ETA * u32::from(particle.eta.abs() < cuts.max_eta);
    passed |= DEMAND_PT
        * u32::from(
            particle.pt >= cuts.min_pt
                && (cuts.min_p == 0.0 || whole_momentum(particle.pt, particle.eta) >= cuts.min_p),
        );
    passed |= DEMAND_HITS * u32::from(particle.n_hits >= cuts.min_hits);
    passed |= DEMAND_LAYERS * u32::from(particle.n_layers >= cuts.min_layers);
    cuts.demands ^ (cuts.demands & passed)
}

/// Tells whether a particle with these `failed` demands is selected once the `dropped` ones are no longer made.
#[inline]
pub fn is_selected_without(failed: u32, dropped: u32) -> bool {
    (failed | dropped) == dropped
}

#[inline]
pub fn is_hard(particle: &TrueParticle) -> bool {
    particle.pt > HARD_PT_GEV && particle.eta.abs() < ACCEPTED_ETA
}

#[inline]
pub fn is_soft(particle: &TrueParticle) -> bool {
    particle.pt >= SOFT_PT_GEV && particle.pt <= HARD_PT_GEV && particle.eta.abs() < ACCEPTED_ETA
}

#[inline]
pub fn is_near_beam(particle: &TrueParticle) -> bool {
    radius_squared(particle.x, particle.y) < NEAR_BEAM_MM * NEAR_BEAM_MM
}
