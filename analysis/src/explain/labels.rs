//! Whose candidate some hits are.

use std::collections::BTreeMap;

use helixa_core::table::Table;

use crate::evaluate::TruthView;

/// A candidate with at most this number of hits is true only if all are one particle's.
const SEED_HITS: usize = 3;

/// The owners of one event's hits. An owner is a particle's place in the event. Where only first
/// legs count, each later leg is an owner of their own, beyond the particles.
#[derive(Default)]
pub struct Labels {
    of_hit: Vec<Vec<u32>>,
    /// The hits of each owner.
    pub hits: Vec<Vec<u32>>,
}

impl Labels {
    pub fn new(known: &TruthView, first_leg: bool) -> Self {
        let (particles, truth) = (known.particles.event(known.event).len(), known.truth);
        let (mut of_hit, mut hits) = (vec![Vec::new(); known.hit_ids.len()], vec![Vec::new(); particles]);
        let mut later_legs = BTreeMap::new();
        for row in truth.event(known.event) {
            let (hit, place) =
                (known.hit_ids.binary_search(&truth.hit_id[row]), known.place_of(truth.particle_id[row]));
            if let (Ok(hit), Some(place)) = (hit, place) {
                let mut owner = place;
                if first_leg && truth.leg[row] != 0 {
                    owner = *later_legs.entry((place, truth.leg[row])).or_insert(hits.len());
                    hits.resize(hits.len().max(owner + 1), Vec::new());
                }
                // A looper may cross one cluster twice.
                if !of_hit[hit].contains(&(owner as u32)) {
                    of_hit[hit].push(owner as u32);
                    hits[owner].push(hit as u32);
                }
            }
        }
        Self { of_hit, hits }
    }

    pub fn owns(&self, owner: u32, hit: u32) -> bool {
        self.of_hit[hit as usize].contains(&owner)
    }

    /// Returns the owners that all of `hits` have in common.
    pub fn common(&self, hits: &[u32]) -> impl Iterator<Item = u32> {
        let first = hits.first().map_or(&[][..], |&hit| &self.of_hit[hit as usize]);
        first.iter().copied().filter(|&owner| hits[1..].iter().all(|&hit| self.owns(owner, hit)))
    }

    /// The owner of all of a few hits or of more than half of many, and how many those are.
    pub fn owner(&self, hits: &[u32]) -> Option<(u32, usize)> {
        if hits.len() <= SEED_HITS {
            return self.common(hits).next().map(|owner| (owner, hits.len()));
        }
        // Of any majority, two hits are neighbours on a ring, so few owners need counting.
        let mut counted = Vec::new();
        for (&hit, &next) in hits.iter().zip(hits.iter().cycle().skip(1)) {
            for &owner in self.of_hit[hit as usize].iter().filter(|&&owner| self.owns(owner, next)) {
                if !counted.contains(&owner) {
                    let count = hits.iter().filter(|&&hit| self.owns(owner, hit)).count();
                    if 2 * count > hits.len() {
                        return Some((owner, count));
                    }
                    counted.push(owner);
                }
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn the_owner_of_many_hits_is_their_majority() {
        let mut random = rand_pcg::Pcg32::seed_from_u64(1);
        for _ in 0..2000 {
            let owners: Vec<u32> = (0..random.random_range(4..12)).map(|_| random.random_range(0..3)).collect();
            let labels = Labels { of_hit: owners.iter().map(|&owner| vec![owner]).collect(), hits: Vec::new() };
            let counts = (0..3).map(|owner| (owner, owners.iter().filter(|&&other| other == owner).count()));
            let expected = counts.into_iter().find(|(_, count)| 2 * count > owners.len());
            assert_eq!(labels.owner(&(0..owners.len() as u32).collect::<Vec<_>>()), expected, "{owners:?}");
        }
    }
}
