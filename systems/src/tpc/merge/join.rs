//! Decides on the CPU which pieces are joined.
//!
//! Each piece makes an *offer* to the longer piece that suits it best, once inwards and once outwards. An offer is an
//! integer, of which the lowest is the best. Two pieces are joined if their offer is the best that touches either of
//! the two ends. A minimum does not depend on the order of its terms, so neither do the joins.

use helixa_shaders::tpc::merge::constants::{CHI2_PER_GAP_ROW, COST_STEPS_PER_CHI2, PIECE_BITS};

use super::partners::for_each_partner;
use super::{BySlope, Joins, PieceMerger};
use crate::prelude::*;
use crate::tpc::sector_state::SectorStates;

table! {
    /// One row for each piece. [`NONE`] stands for no partner, and for no offer.
    pub(super) struct Offers("offers") of PieceOffers {
        /// The longer pieces to which this one makes an offer, further in and further out.
        inner: u32,
        outer: u32,
        /// The offers that it makes to them.
        inner_offer: u32,
        outer_offer: u32,
        /// The best offers, made or received, at its inner and its outer end.
        inner_best: u32,
        outer_best: u32,
    }
}

/// A longer piece, and the offer that is made to it. The order of the fields makes the lowest the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Partner {
    offer: u32,
    piece: u32,
}

const NO_PARTNER: Partner = Partner { offer: NONE, piece: NONE };

/// The piece's number makes each offer unique. The cost fits the 12 bits above it, because the chi2 is at most 200 and
/// the gap at most 1000 rows.
fn encode_offer(chi2: f32, gap_rows: u32, piece_in_event: u32) -> u32 {
    let cost = (COST_STEPS_PER_CHI2 * (chi2 + CHI2_PER_GAP_ROW * gap_rows as f32)) as u32;
    (cost << PIECE_BITS) | piece_in_event
}

/// Returns the best inner and outer partner of a row of `sorted`, and the number of tests that the search took.
fn best_partners(
    stage: &PieceMerger,
    states: &SectorStates,
    sorted: &BySlope,
    event: usize,
    row: usize,
) -> ([Partner; 2], usize) {
    let piece = sorted.row(row);
    let piece_in_event = piece.source - states.event(event).start as u32;
    let mut best = [NO_PARTNER; 2];
    let tests = for_each_partner(stage, states, sorted, event, row, |other, chi2| {
        if stage.cuts.is_match(chi2) {
            let is_outer = other.first_row > piece.last_row;
            let gap_rows = if is_outer { other.first_row - piece.last_row } else { piece.first_row - other.last_row };
            let partner = Partner { offer: encode_offer(chi2, gap_rows, piece_in_event), piece: other.source };
            let side = usize::from(is_outer);
            best[side] = best[side].min(partner);
        }
    });
    (best, tests)
}

impl Offers {
    fn make_offer(&mut self, inner: u32, outer: u32, offer: u32) {
        if offer != NONE {
            self.outer_best[inner as usize] = self.outer_best[inner as usize].min(offer);
            self.inner_best[outer as usize] = self.inner_best[outer as usize].min(offer);
        }
    }

    fn join_if_best(&self, inner: u32, outer: u32, offer: u32, joins: &mut Joins) {
        if offer != NONE && self.outer_best[inner as usize] == offer && self.inner_best[outer as usize] == offer {
            joins.outer[inner as usize] = outer;
            joins.inner[outer as usize] = inner;
        }
    }
}

pub(super) fn make_offers(
    stage: &PieceMerger,
    states: &SectorStates,
    sorted: &BySlope,
    offers: &mut Offers,
    notes: &mut Notes,
) {
    offers.shape_like(states);
    for column in [&mut offers.inner_offer, &mut offers.outer_offer, &mut offers.inner_best, &mut offers.outer_best] {
        column.fill(NONE);
    }
    for event in 0..sorted.events() {
        for row in sorted.event(event) {
            let piece = sorted.source[row];
            let ([inner, outer], tests) = best_partners(stage, states, sorted, event, row);
            if !stage.allowance.covers(notes, sorted, row, tests) {
                break;
            }
            offers.inner[piece as usize] = inner.piece;
            offers.inner_offer[piece as usize] = inner.offer;
            offers.outer[piece as usize] = outer.piece;
            offers.outer_offer[piece as usize] = outer.offer;
            offers.make_offer(inner.piece, piece, inner.offer);
            offers.make_offer(piece, outer.piece, outer.offer);
        }
    }
}

pub(super) fn join_pieces(offers: &Offers, joins: &mut Joins) {
    joins.shape_like(offers);
    joins.inner.fill(NONE);
    joins.outer.fill(NONE);
    for piece in 0..offers.rows() as u32 {
        let made = offers.row(piece as usize);
        offers.join_if_best(made.inner, piece, made.inner_offer, joins);
        offers.join_if_best(piece, made.outer, made.outer_offer, joins);
    }
}
