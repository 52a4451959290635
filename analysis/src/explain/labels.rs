//! Which particle a candidate's hits belong to.

use std::collections::BTreeMap;

use helixa_core::table::Table;

use crate::evaluate::TruthView;

/// A candidate with at most this number of hits is true only if all are one particle's.
const SEED_HITS: usize = 3;

/// The owners of one event's hits.
///
/// An owner is a particle's index in the event. A looper's path has a leg for each half turn. If the criteria look only
/// at first legs, each later leg is a separate owner, numbered after the particles.
#[derive(Default)]
pub struct Labels {
    owners_of_hit: Vec<Vec<u32>>,
    pub hits_of_owner: Vec<Vec<u32>>,
}

/// The owner of a candidate, and how many of the candidate's hits it made.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ownership {
    pub owner: u32,
    pub hits: usize,
}

impl Labels {
    pub fn new(view: &TruthView, first_leg_only: bool) -> Self {
        let truth = view.truth;
        let mut owners_of_hit = vec![Vec::new(); view.hit_ids.len()];
        let mut hits_of_owner = vec![Vec::new(); view.particles.event(view.event).len()];
        let mut later_legs = BTreeMap::new();
        for row in truth.event(view.event) {
            let Ok(hit) = view.hit_ids.binary_search(&truth.hit_id[row]) else { continue };
            let Some(particle) = view.place_of(truth.particle_id[row]) else { continue };
            let mut owner = particle;
            if first_leg_only && truth.leg[row] != 0 {
                owner = *later_legs.entry((particle, truth.leg[row])).or_insert_with(|| {
                    hits_of_owner.push(Vec::new());
                    hits_of_owner.len() - 1
                });
            }
            // A looper may cross one cluster twice.
            if !owners_of_hit[hit].contains(&(owner as u32)) {
                owners_of_hit[hit].push(owner as u32);
                hits_of_owner[owner].push(hit as u32);
            }
        }
        Self { owners_of_hit, hits_of_owner }
    }

    pub fn owns(&self, owner: u32, hit: u32) -> bool {
        self.owners_of_hit[hit as usize].contains(&owner)
    }

    /// Returns the owners that all of `hits` have in common.
    pub fn common_owners(&self, hits: &[u32]) -> impl Iterator<Item = u32> {
        let first = hits.first().map_or(&[][..], |&hit| &self.owners_of_hit[hit as usize]);
        first.iter().copied().filter(|&owner| hits[1..].iter().all(|&hit| self.owns(owner, hit)))
    }

    /// Finds who made all hits of a doublet or a triplet, or more than half of the hits of a longer candidate.
    pub fn ownership(&self, hits: &[u32]) -> Option<Ownership> {
        if hits.len() <= SEED_HITS {
            return self.common_owners(hits).next().map(|owner| Ownership { owner, hits: hits.len() });
        }
        // With the hits arranged in a ring, any majority has two neighbours. So only owners of neighbours are counted.
        let mut counted = Vec::new();
        for (&hit, &next) in hits.iter().zip(hits.iter().cycle().skip(1)) {
            for &owner in self.owners_of_hit[hit as usize].iter().filter(|&&owner| self.owns(owner, next)) {
                if !counted.contains(&owner) {
                    let count = hits.iter().filter(|&&hit| self.owns(owner, hit)).count();
                    if 2 * count > hits.len() {
                        return Some(Ownership { owner, hits: count });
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
            let owners_of_hit = owners.iter().map(|&owner| vec![owner]).collect();
            let labels = Labels { owners_of_hit, hits_of_owner: Vec::new() };
            let mut all =
                (0..3).map(|owner| Ownership { owner, hits: owners.iter().filter(|&&other| other == owner).count() });
            let expected = all.find(|ownership| 2 * ownership.hits > owners.len());
            assert_eq!(labels.ownership(&(0..owners.len() as u32).collect::<Vec<_>>()), expected, "{owners:?}");
        }
    }
}
