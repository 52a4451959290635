//! One event's tracks and particles, judged by some criteria.

use helixa_core::hits::HitIds;
use helixa_core::table::Table;
use helixa_io::events::truth::{EventTruth, is_listed};
use helixa_shaders::evaluate::rules::failed_demands;
use helixa_sim::truth::{Particle, Particles, Truth};

use super::criteria::Criteria;
use super::leading::{Claims, Labels, index_of};
use super::rules::ParticleColumns;

/// The truth of one event of some tables. A particle is referred to by its index within the event.
#[derive(Clone, Copy)]
pub struct TruthView<'a> {
    pub event: usize,
    /// Where the beam is in x and y.
    pub beam: [f32; 2],
    /// The ids of this event's hits. A hit is referred to by its index here.
    pub hit_ids: &'a [u64],
    /// In ascending order of hit id.
    pub truth: &'a Truth,
    /// In ascending order of id.
    pub particles: &'a Particles,
    /// The id of the event's first collision, if a table of collisions gives it.
    pub first_collision: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TrackVerdict {
    /// The particle that it matches. A fake has none.
    pub particle: Option<usize>,
    /// The particle that made most of its hits, even if they are too few.
    pub leading: Option<usize>,
    /// Whether it matches, and lies on the part of the particle's path that the criteria look at.
    pub is_on_path: bool,
    /// Whether an earlier track lies on that part of the same particle's path.
    pub is_duplicate: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ParticleVerdict {
    pub is_selected: bool,
    /// The first track that finds it, whether it is selected or not.
    pub track: Option<usize>,
}

impl ParticleVerdict {
    pub fn is_missed(&self) -> bool {
        self.is_selected && self.track.is_none()
    }
}

pub struct Verdicts {
    pub tracks: Vec<TrackVerdict>,
    pub particles: Vec<ParticleVerdict>,
}

impl<'a> TruthView<'a> {
    pub fn of(known: &'a EventTruth, beam: [f32; 2]) -> Self {
        let EventTruth { hit_ids, truth, particles, collisions, .. } = known;
        let first_collision = collisions.as_ref().and_then(|collisions| collisions.vertex_id.first().copied());
        Self { event: 0, beam, hit_ids, truth, particles, first_collision }
    }

    /// One event of the simulator's tables.
    pub fn simulated(
        event: usize,
        beam: [f32; 2],
        ids: &'a HitIds,
        truth: &'a Truth,
        particles: &'a Particles,
    ) -> Self {
        Self { event, beam, hit_ids: &ids.hit_id[ids.event(event)], truth, particles, first_collision: Some(0) }
    }

    pub fn particle(&self, place: usize) -> Particle {
        self.particles.row(self.particles.event(self.event).start + place)
    }

    pub fn all_particles(&self) -> impl Iterator<Item = Particle> {
        self.particles.event(self.event).map(|row| self.particles.row(row))
    }

    /// Without the particles that are known only from their hits.
    pub fn listed_particles(&self) -> impl Iterator<Item = Particle> {
        self.all_particles().filter(is_listed)
    }

    pub(super) fn particle_ids(&self) -> &[u64] {
        &self.particles.particle_id[self.particles.event(self.event)]
    }

    pub fn place_of(&self, particle_id: u64) -> Option<usize> {
        index_of(self.particle_ids(), particle_id)
    }

    /// Tells of each particle whether the criteria select it.
    pub fn selected(&self, criteria: &Criteria) -> impl Iterator<Item = bool> {
        let (cuts, columns) = (criteria.cuts(), ParticleColumns::of(self));
        (0..self.particle_ids().len()).map(move |index| failed_demands(&cuts, &columns.particle(index)) == 0)
    }

    /// Each of `tracks` is a list of hits. For seeds, give [`Criteria::for_seeds`].
    pub fn judge<'t>(&self, criteria: &Criteria, tracks: impl IntoIterator<Item = &'t [u32]>) -> Verdicts {
        let cuts = criteria.cuts();
        let particles =
            self.selected(criteria).map(|is_selected| ParticleVerdict { is_selected, track: None }).collect();
        let mut verdicts = Verdicts { tracks: Vec::new(), particles };
        let mut labels = Labels::new(*self, criteria.first_leg);
        let mut claims = Claims::new(cuts, verdicts.particles.len());
        for (track, hits) in tracks.into_iter().enumerate() {
            let leading = labels.leading(hits);
            let standing = claims.judge(&leading);
            if let Some(particle) = leading.particle.filter(|_| standing.is_finder) {
                verdicts.particles[particle].track = Some(track);
            }
            verdicts.tracks.push(TrackVerdict {
                particle: leading.particle.filter(|_| standing.is_match),
                leading: leading.particle,
                is_on_path: standing.is_on_path,
                is_duplicate: standing.is_duplicate,
            });
        }
        verdicts
    }
}
