//! One event's tracks and particles, judged by some criteria.

use helixa_core::table::Table;
use helixa_sim::truth::{NOISE, Particle, Particles, Truth};

use super::Criteria;
use super::tracks::by_frequency;
use helixa_io::events::truth::labels;

const MIN_MATCHED_HITS: usize = 3;

/// The truth of one event of some tables. A particle goes by its place in the event, from 0.
#[derive(Clone, Copy)]
pub struct TruthView<'a> {
    pub event: usize,
    /// Where the beam is in x and y.
    pub beam: [f32; 2],
    /// This event's alone. A hit goes by its place here.
    pub hit_ids: &'a [u64],
    /// In ascending order of hit id.
    pub truth: &'a Truth,
    /// In ascending order of id.
    pub particles: &'a Particles,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TrackVerdict {
    /// The particle that it matches. A fake has none.
    pub particle: Option<usize>,
    /// The particle that made most of its hits, even if they are too few.
    pub leading: Option<usize>,
    /// It matches, and lies on the part of the particle's path that the criteria look at.
    pub is_on_path: bool,
    /// So does an earlier track, for the same particle.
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

impl TruthView<'_> {
    pub fn particle(&self, place: usize) -> Particle {
        self.particles.row(self.particles.event(self.event).start + place)
    }

    pub fn all_particles(&self) -> impl Iterator<Item = Particle> {
        self.particles.event(self.event).map(|row| self.particles.row(row))
    }

    pub fn place_of(&self, particle_id: u64) -> Option<usize> {
        self.particles.particle_id[self.particles.event(self.event)].binary_search(&particle_id).ok()
    }

    /// The ids of the particles that made a hit, each once even if it crossed the cluster twice.
    pub fn makers(&self, hit: u32) -> impl Iterator<Item = u64> {
        let all = labels(self.truth, self.event, self.hit_ids[hit as usize]);
        all.iter().enumerate().filter(|&(at, id)| *id != NOISE && !all[..at].contains(id)).map(|(_, &id)| id)
    }

    /// The particle that made most of three or more hits, and how many.
    pub fn majority(&self, hits: &[u32]) -> Option<(usize, usize)> {
        let mut makers: Vec<u64> = hits.iter().flat_map(|&hit| self.makers(hit)).collect();
        let &(id, count) = by_frequency(&mut makers).first().filter(|_| hits.len() >= MIN_MATCHED_HITS)?;
        Some((self.place_of(id)?, count))
    }

    /// How many hits each particle makes before it first turns back.
    fn first_legs(&self) -> Vec<usize> {
        let mut counts = vec![0; self.particles.event(self.event).len()];
        let rows = self.truth.event(self.event).filter(|&row| self.truth.leg[row] == 0);
        rows.filter_map(|row| self.place_of(self.truth.particle_id[row])).for_each(|place| counts[place] += 1);
        counts
    }

    fn is_on_first_leg(&self, hit: u32, particle_id: u64) -> bool {
        let (rows, id, truth) = (self.truth.event(self.event), self.hit_ids[hit as usize], self.truth);
        let first = rows.start + truth.hit_id[rows.clone()].partition_point(|&other| other < id);
        let mut own = (first..rows.end).take_while(|&row| truth.hit_id[row] == id);
        own.any(|row| truth.particle_id[row] == particle_id && truth.leg[row] == 0)
    }

    /// Each of `tracks` is a list of hits. For seeds, give [`Criteria::for_seeds`].
    pub fn judge<'a>(&self, criteria: &Criteria, tracks: impl IntoIterator<Item = &'a [u32]>) -> Verdicts {
        let unfound = |particle| ParticleVerdict { is_selected: criteria.selects(&particle, self.beam), track: None };
        let mut particles: Vec<_> = self.all_particles().map(unfound).collect();
        let (first_legs, mut is_touched) =
            (criteria.first_leg.then(|| self.first_legs()), vec![false; particles.len()]);
        let judge_track = |(track, hits): (usize, &[u32])| {
            let majority = self.majority(hits);
            let fake = TrackVerdict {
                particle: None,
                leading: majority.map(|(place, _)| place),
                is_on_path: false,
                is_duplicate: false,
            };
            let pure = majority.filter(|&(_, count)| criteria.reaches(count, hits.len(), criteria.purity));
            let Some((place, count)) = pure else { return fake };
            let Particle { particle_id, n_hits, .. } = self.particle(place);
            let (held, whole) = first_legs.as_ref().map_or((count, n_hits as usize), |first_legs| {
                (hits.iter().filter(|&&hit| self.is_on_first_leg(hit, particle_id)).count(), first_legs[place])
            });
            if held > 0 && criteria.reaches(held, whole, criteria.completeness) {
                particles[place].track.get_or_insert(track);
            } else if criteria.incomplete_is_fake {
                return fake;
            }
            let is_on_path = 2 * held > count;
            let is_duplicate = is_on_path && std::mem::replace(&mut is_touched[place], true);
            TrackVerdict { particle: Some(place), is_on_path, is_duplicate, ..fake }
        };
        Verdicts { tracks: tracks.into_iter().enumerate().map(judge_track).collect(), particles }
    }
}
