//! The tracks that the passes have found, stored in the rows of their own hits.
//!
//! A hit is owned by one track at most, so this table holds the tracks of all passes without growing. A track may also
//! borrow hits that others own. So each of its own hits has room for `ENTRIES_PER_HIT` entries of its list of hits.

use helixa_shaders::following::follow::constants::{ENTRIES_PER_HIT, SHARED};

use crate::chain;
use crate::prelude::*;

table! {
    /// One row for each of the [`Hits`](helixa_core::hits::Hits). All numbers of hits are rows of that table.
    pub struct LinkedHits("linked_hits") of LinkedHit {
        /// 1 if a track owns the hit.
        is_used: u32,
        /// `ORDINARY`, `IN_CORE` in the core of a jet, or `SHARED` if a further track has borrowed the hit.
        sharing: u32,
        /// In a core, the density of the hit's neighbours in 1/mm^2, before the core's tracks took theirs.
        crowding: f32,
        /// The owner's next own hit outwards and inwards, or [`NONE`]. Only the hits that the list needs have these
        /// and the entries.
        next: u32,
        previous: u32,
        /// The next entries of the owner's list of hits, from the inside out. They are [`NONE`] past its end.
        first_entry: u32,
        second_entry: u32,
        third_entry: u32,
        /// The track's number of hits on its innermost own hit, and 0 elsewhere. Only that row holds the columns below.
        n_hits: u32,
        /// The track's seed.
        bottom: u32,
        middle: u32,
        top: u32,
        /// The track's first hit after a kink, or [`NONE`].
        after_kink: u32,
        /// The track's log-likelihood ratio, before it lost any hits to other tracks.
        score: f32,
    }
}

/// A track to be stored. Its hits run from the inside out.
pub(super) struct NewTrack<'a> {
    pub hits: &'a [u32],
    pub own_hits: &'a [u32],
    /// The top, middle and bottom hit.
    pub seed: [u32; 3],
    pub after_kink: u32,
    pub score: f32,
}

impl LinkedHits {
    pub(super) fn link(&mut self, track: &NewTrack) {
        let NewTrack { hits, own_hits, seed: [top, middle, bottom], after_kink, score } = *track;
        let or_none = |hit: Option<&u32>| hit.copied().unwrap_or(NONE);
        own_hits.iter().for_each(|&hit| self.is_used[hit as usize] = 1);
        let holders = &own_hits[..hits.len().div_ceil(ENTRIES_PER_HIT)];
        for (index, &hit) in holders.iter().enumerate() {
            let entry = |slot: usize| or_none(hits.get(ENTRIES_PER_HIT * index + slot));
            let row = LinkedHit {
                is_used: 1,
                sharing: self.sharing[hit as usize],
                crowding: self.crowding[hit as usize],
                next: or_none(holders.get(index + 1)),
                previous: or_none(holders[..index].last()),
                first_entry: entry(0),
                second_entry: entry(1),
                third_entry: entry(2),
                n_hits: if index == 0 { hits.len() as u32 } else { 0 },
                bottom,
                middle,
                top,
                after_kink,
                score,
            };
            self.set(hit as usize, row);
        }
        if hits.len() > own_hits.len() {
            for &borrowed in hits.iter().filter(|hit| !own_hits.contains(hit)) {
                self.sharing[borrowed as usize] = SHARED;
            }
        }
    }

    /// The hits of the track whose innermost own hit is `head`, from the inside out.
    pub(crate) fn hits_of(&self, head: u32) -> impl Iterator<Item = u32> {
        let entries = |row: usize| [self.first_entry[row], self.second_entry[row], self.third_entry[row]];
        chain(head, &self.next).flat_map(move |own| entries(own as usize)).take(self.n_hits[head as usize] as usize)
    }
}
