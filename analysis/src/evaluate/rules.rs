//! Criteria and true particles in the forms that the rules take which both backends share.

use helixa_core::table::Table;
use helixa_io::events::truth::{UNKNOWN_CHARGE, UNKNOWN_COLLISION_ID, is_listed};
use helixa_shaders::evaluate::matching::demanded_share;
use helixa_shaders::evaluate::rules::{
    CriteriaCuts, DEMAND_CHARGE, DEMAND_ETA, DEMAND_HITS, DEMAND_LAYERS, DEMAND_PROMPT, DEMAND_PT, DEMAND_RADIUS,
    EvaluationRules, EvaluationScope, PILE_UP, SIGNAL, SOFT_PT_GEV, TrueParticle, UNKNOWN_COLLISION, radius_squared,
};
use helixa_sim::truth::{PROMPT, Particle};

use super::criteria::{CollisionKind, Criteria};
use super::kind::TrackKind;
use super::verdicts::TruthView;

impl Criteria {
    pub(super) fn cuts(&self) -> CriteriaCuts {
        let has_d0_range = self.min_d0.is_some() || self.max_d0.is_some();
        let demands = [
            (DEMAND_CHARGE, true),
            (DEMAND_PROMPT, self.prompt_only),
            (DEMAND_RADIUS, self.max_radius.is_some() || has_d0_range),
            (DEMAND_ETA, self.max_eta.is_some()),
            (DEMAND_PT, self.min_pt > 0.0 || self.min_p.is_some()),
            (DEMAND_HITS, true),
            (DEMAND_LAYERS, true),
        ];
        // A radius beyond the range of single precision would have no square.
        let max_radius = self.max_radius.unwrap_or_default().min(f32::MAX.into()) as f32;
        CriteriaCuts {
            demands: demands.into_iter().filter(|&(_, is_made)| is_made).map(|(bit, _)| bit).sum(),
            max_radius_squared: self.max_radius.map_or(0.0, |_| radius_squared(max_radius, 0.0).max(f32::MIN_POSITIVE)),
            min_d0: self.min_d0.unwrap_or_default() as f32,
            max_d0: if has_d0_range {
                self.max_d0.map_or(f32::MAX, |most| most as f32).clamp(f32::MIN_POSITIVE, f32::MAX)
            } else {
                0.0
            },
            pdg: self.pdg.unwrap_or_default(),
            collision: match self.collision {
                None => UNKNOWN_COLLISION,
                Some(CollisionKind::Signal) => SIGNAL,
                Some(CollisionKind::Pileup) => PILE_UP,
            },
            max_eta: self.max_eta.unwrap_or_default() as f32,
            min_pt: self.min_pt as f32,
            min_p: self.min_p.unwrap_or_default() as f32,
            min_hits: self.min_hits,
            min_layers: self.min_layers,
            purity: demanded_share(self.purity, self.strict),
            completeness: demanded_share(self.completeness, self.strict),
            incomplete_is_fake: self.incomplete_is_fake.into(),
            first_leg: self.first_leg.into(),
        }
    }

    /// ACTS's criteria, with the soft particles too.
    pub(super) fn acts_with_soft() -> Self {
        Self { min_pt: SOFT_PT_GEV.into(), ..Self::acts() }
    }

    /// The criteria of a TPC's printed figures, which leave out a particle that is exactly at the lowest pT.
    fn tpc_findable() -> Self {
        Self { min_pt: (Self::alice().min_pt as f32).next_up().into(), ..Self::alice() }
    }
}

/// The rules for fitted tracks with a complete truth. `beam` is the beam's x and y.
pub(super) fn rules_for(chosen: &Criteria, beam: [f32; 2], kind: TrackKind) -> EvaluationRules {
    let standard = if kind == TrackKind::Tpc { Criteria::tpc_findable() } else { Criteria::usual(kind) };
    let scope = EvaluationScope {
        beam_x: beam[0],
        beam_y: beam[1],
        reference_x: 0.0,
        reference_y: 0.0,
        prompt_origin: PROMPT,
        acts_hard_pt: Criteria::acts().min_pt as f32,
        bending: 0.0,
        is_tpc: (kind == TrackKind::Tpc).into(),
        is_planar: kind.is_planar().into(),
        has_slopes: kind.has_slopes().into(),
        is_parallel: (kind == TrackKind::Beam).into(),
        has_tracks: 1,
        has_fits: 1,
        can_select: 1,
        knows_visibility: 1,
    };
    EvaluationRules { scope, standard: standard.cuts(), acts: Criteria::acts_with_soft().cuts(), chosen: chosen.cuts() }
}

#[inline(always)]
fn true_particle(particle: &Particle, collision: u32, [beam_x, beam_y]: [f32; 2]) -> TrueParticle {
    TrueParticle {
        is_listed: is_listed(particle),
        is_prompt: particle.origin == PROMPT,
        collision,
        pdg: particle.pdg.unsigned_abs(),
        d0: particle.d0,
        z0: particle.z0,
        charge: if particle.charge == UNKNOWN_CHARGE { f32::NAN } else { particle.charge as f32 },
        pt: particle.pt,
        eta: particle.eta,
        phi: particle.phi,
        x: particle.vx - beam_x,
        y: particle.vy - beam_y,
        z: particle.vz,
        n_hits: particle.n_hits,
        n_layers: particle.n_layers,
    }
}

/// One event's rows of the columns that an evaluation reads. Whole rows would take as long to gather as to judge.
pub(super) struct ParticleColumns<'a> {
    pub vertex_id: &'a [u64],
    /// The signal is the collision with the lowest id. There is none if the truth does not name collisions.
    signal: Option<u64>,
    pdg: &'a [i32],
    d0: &'a [f32],
    z0: &'a [f32],
    origin: &'a [u32],
    charge: &'a [i32],
    pt: &'a [f32],
    eta: &'a [f32],
    phi: &'a [f32],
    vx: &'a [f32],
    vy: &'a [f32],
    vz: &'a [f32],
    n_hits: &'a [u32],
    n_layers: &'a [u32],
    beam: [f32; 2],
}

impl<'a> ParticleColumns<'a> {
    #[inline]
    pub fn of(known: &TruthView<'a>) -> Self {
        let particles = known.particles;
        let rows = || particles.event(known.event);
        let lowest_id = || particles.vertex_id[rows()].iter().copied().min();
        Self {
            vertex_id: &particles.vertex_id[rows()],
            signal: known.first_collision.or_else(lowest_id).filter(|&id| id != UNKNOWN_COLLISION_ID),
            pdg: &particles.pdg[rows()],
            d0: &particles.d0[rows()],
            z0: &particles.z0[rows()],
            origin: &particles.origin[rows()],
            charge: &particles.charge[rows()],
            pt: &particles.pt[rows()],
            eta: &particles.eta[rows()],
            phi: &particles.phi[rows()],
            vx: &particles.vx[rows()],
            vy: &particles.vy[rows()],
            vz: &particles.vz[rows()],
            n_hits: &particles.n_hits[rows()],
            n_layers: &particles.n_layers[rows()],
            beam: known.beam,
        }
    }

    #[inline]
    pub fn is_listed(&self, index: usize) -> bool {
        is_listed(&Particle { origin: self.origin[index], ..Particle::default() })
    }

    #[inline]
    pub fn collision(&self, index: usize) -> u32 {
        match self.vertex_id[index] {
            UNKNOWN_COLLISION_ID => UNKNOWN_COLLISION,
            id if Some(id) == self.signal => SIGNAL,
            _ => PILE_UP,
        }
    }

    #[inline(always)]
    pub fn particle(&self, index: usize) -> TrueParticle {
        let row = Particle {
            origin: self.origin[index],
            pdg: self.pdg[index],
            d0: self.d0[index],
            z0: self.z0[index],
            charge: self.charge[index],
            pt: self.pt[index],
            eta: self.eta[index],
            phi: self.phi[index],
            vx: self.vx[index],
            vy: self.vy[index],
            vz: self.vz[index],
            n_hits: self.n_hits[index],
            n_layers: self.n_layers[index],
            ..Particle::default()
        };
        true_particle(&row, self.collision(index), self.beam)
    }
}
