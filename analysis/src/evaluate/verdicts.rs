//! One event's tracks and particles, judged by some criteria.

use helixa_core::table::Table;
use helixa_io::events::truth::{is_listed, labels};
use helixa_sim::truth::{NOISE, Particle, Particles, Truth};

use super::criteria::Criteria;

const MIN_MATCHED_HITS: usize = 3;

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

impl TruthView<'_> {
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
        let truth = self.truth;
        let rows = truth.event(self.event);
        let hit_id = self.hit_ids[hit as usize];
        let first = rows.start + truth.hit_id[rows.clone()].partition_point(|&other| other < hit_id);
        let mut rows_of_hit = (first..rows.end).take_while(|&row| truth.hit_id[row] == hit_id);
        rows_of_hit.any(|row| truth.particle_id[row] == particle_id && truth.leg[row] == 0)
    }

    /// Each of `tracks` is a list of hits. For seeds, give [`Criteria::for_seeds`].
    pub fn judge<'a>(&self, criteria: &Criteria, tracks: impl IntoIterator<Item = &'a [u32]>) -> Verdicts {
        let unfound = |particle| ParticleVerdict { is_selected: criteria.selects(&particle, self.beam), track: None };
        let particles: Vec<_> = self.all_particles().map(unfound).collect();
        let mut matcher = Matcher {
            known: self,
            criteria,
            first_legs: criteria.first_leg.then(|| self.first_legs()),
            has_track_on_path: vec![false; particles.len()],
            particles,
        };
        let tracks = tracks.into_iter().enumerate().map(|(track, hits)| matcher.judge(track, hits)).collect();
        Verdicts { tracks, particles: matcher.particles }
    }
}

/// Judges the tracks of an event in their order, and remembers which particles they have matched.
struct Matcher<'a> {
    known: &'a TruthView<'a>,
    criteria: &'a Criteria,
    /// The hits on each particle's first leg, if the criteria look only at those.
    first_legs: Option<Vec<usize>>,
    has_track_on_path: Vec<bool>,
    particles: Vec<ParticleVerdict>,
}

impl Matcher<'_> {
    fn judge(&mut self, track: usize, hits: &[u32]) -> TrackVerdict {
        let criteria = self.criteria;
        let majority = self.known.majority(hits);
        let leading = majority.map(|(index, _)| index);
        let fake = TrackVerdict { particle: None, leading, is_on_path: false, is_duplicate: false };
        let pure = majority.filter(|&(_, count)| criteria.reaches(count, hits.len(), criteria.purity));
        let Some((index, shared_hits)) = pure else { return fake };

        let Particle { particle_id, n_hits, .. } = self.known.particle(index);
        let (hits_on_path, hits_of_path) = match &self.first_legs {
            Some(first_legs) => {
                (hits.iter().filter(|&&hit| self.known.is_on_first_leg(hit, particle_id)).count(), first_legs[index])
            }
            None => (shared_hits, n_hits as usize),
        };
        if hits_on_path > 0 && criteria.reaches(hits_on_path, hits_of_path, criteria.completeness) {
            self.particles[index].track.get_or_insert(track);
        } else if criteria.incomplete_is_fake {
            return fake;
        }
        let is_on_path = 2 * hits_on_path > shared_hits;
        let is_duplicate = is_on_path && self.has_track_on_path[index];
        self.has_track_on_path[index] |= is_on_path;
        TrackVerdict { particle: Some(index), leading, is_on_path, is_duplicate }
    }
}

/// The most frequent values with their counts, the lower value first among equals.
pub(super) fn by_frequency(values: &mut [u64]) -> Vec<(u64, usize)> {
    values.sort_unstable();
    let mut counts: Vec<_> = values.chunk_by(|a, b| a == b).map(|run| (run[0], run.len())).collect();
    counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    counts
}
