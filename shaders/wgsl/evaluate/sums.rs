//! All that an evaluation adds up, by number. Every sum is an integer, so sums merge exactly in any order.

use super::bins::{
    ABS_ETA_BINS, COARSE_BINS, D0_BINS, FINE_BINS, FIRST_PHI_PLACE, FIXED_PTS, JET_BINS, MULTIPLICITY_BINS, PLACES,
    RADIUS_BINS,
};
use super::rules::DEMANDS;

/// Where each backend keeps the sums.
pub trait Accumulator {
    /// Adds one case to the denominator of a `SHARE_*` and, if it `holds`, to the numerator.
    fn judge(&mut self, share: u32, holds: bool);
    /// Adds one to a cell of the plots, which is one of the `*_CELLS` and an index from there.
    fn count(&mut self, cell: u32);
    /// Adds one case and its `amount` to a `MEAN_*`.
    fn measure(&mut self, mean: u32, amount: u32);
    /// Adds to a cell of the details, which is one of the `*_DETAILS` and an index from there.
    fn add_detail(&mut self, cell: u32, amount: u32);
    /// Adds to one of the present event's `EVENT_*` counts.
    fn add_to_event(&mut self, count: u32, amount: u32);
    /// Adds a value to a `SPREAD_*`, from which a printed width comes.
    fn add_to_spread(&mut self, spread: u32, value: f32);
    /// Adds a finite value to a `DISTRIBUTION_*`.
    fn add_to_distribution(&mut self, distribution: u32, value: f32);
    /// Adds a finite value to a slice, from which one point of a resolution's plot comes.
    fn add_to_slice(&mut self, slice: u32, value: f32);
}

// The printed rates.
pub const SHARE_FAKE: u32 = 0;
pub const SHARE_DUPLICATE: u32 = 1;
pub const SHARE_EFFICIENCY_4_LAYERS: u32 = 2;
pub const SHARE_EFFICIENCY_3_LAYERS: u32 = 3;
pub const SHARE_EFFICIENCY_NEAR_BEAM: u32 = 4;
pub const SHARE_EFFICIENCY_SOFT: u32 = 5;
pub const SHARE_EFFICIENCY_TIMES_ACCEPTANCE: u32 = 6;
pub const SHARE_EFFICIENCY_ALL_PARTICLES: u32 = 7;
pub const SHARE_CHARGE_RIGHT: u32 = 8;
pub const SHARE_EFFICIENCY: u32 = 9;
pub const SHARE_TPC_EFFICIENCY_CENTRAL: u32 = 10;
pub const SHARE_TPC_EFFICIENCY_ALL_PRIMARIES: u32 = 11;
pub const SHARE_CLONE: u32 = 12;
pub const SHARE_CLONE_ALL_TRACKS: u32 = 13;
pub const SHARE_ACTS_EFFICIENCY: u32 = 14;
pub const SHARE_ACTS_EFFICIENCY_SOFT: u32 = 15;
pub const SHARE_ACTS_FAKE: u32 = 16;
pub const SHARE_ACTS_DUPLICATE: u32 = 17;
pub const SHARE_VERTEX_EFFICIENCY: u32 = 18;
pub const SHARE_VERTEX_EFFICIENCY_ALL: u32 = 19;
pub const SHARE_VERTEX_FAKE: u32 = 20;
pub const SHARE_VERTEX_MERGED: u32 = 21;
pub const SHARE_VERTEX_SPLIT: u32 = 22;
pub const SHARE_ACTS_VERTEX_EFFICIENCY: u32 = 23;
pub const SHARE_ACTS_VERTEX_UNMATCHED: u32 = 24;
pub const SHARE_LEADING_IS_HARD: u32 = 25;
pub const SHARE_EFFICIENCY_PRIMARY: u32 = 26;
pub const SHARE_EFFICIENCY_5_GEV: u32 = 27;
pub const SHARE_EFFICIENCY_IN_JETS: u32 = 28;
pub const SHARE_EFFICIENCY_JET_CORES: u32 = 29;
pub const SHARE_EFFICIENCY_DISPLACED: u32 = 30;
/// This is followed by the share of each further class of particles.
pub const SHARE_OF_FIRST_CLASS: u32 = 31;
pub const RATES: u32 = SHARE_OF_FIRST_CLASS + CLASSES;
// The printed means lie among the shares. The first cell of each counts the cases, and the second sums their amounts.
pub const MEAN_HITS: u32 = RATES;
pub const MEAN_HOLES: u32 = RATES + 1;
pub const MEAN_SHARED_HITS: u32 = RATES + 2;
pub const SHARES: u32 = RATES + 3;

// The classes of particles: by their collision, and then by their species.
pub const CLASS_SIGNAL: u32 = 0;
pub const CLASS_PILE_UP: u32 = 1;
pub const CLASS_ELECTRONS: u32 = 2;
pub const CLASS_MUONS: u32 = 3;
pub const CLASS_PIONS: u32 = 4;
pub const CLASS_KAONS: u32 = 5;
pub const CLASS_PROTONS: u32 = 6;
pub const CLASS_OTHERS: u32 = 7;
pub const CLASSES: u32 = 8;

// The printed widths.
pub const SPREAD_PT: u32 = 0;
pub const SPREAD_PHI: u32 = 1;
pub const SPREAD_D0: u32 = 2;
pub const SPREAD_Z0: u32 = 3;
pub const SPREAD_QOPT_PULL: u32 = 4;
pub const SPREAD_D0_PULL: u32 = 5;
pub const SPREAD_Z0_PULL: u32 = 6;
pub const SPREAD_VERTEX_Z: u32 = 7;
pub const SPREAD_VERTEX_PULL: u32 = 8;
// Each of these four residuals is followed by its pull.
pub const SPREAD_VERTEX_X: u32 = 9;
pub const SPREAD_VERTEX_Y: u32 = 11;
pub const SPREAD_VERTEX_T: u32 = 13;
pub const SPREAD_T0: u32 = 15;
// So are these three.
pub const SPREAD_P: u32 = 17;
pub const SPREAD_TX: u32 = 19;
pub const SPREAD_TY: u32 = 21;
pub const SPREAD_DISPLACED_PT: u32 = 23;
pub const SPREAD_DISPLACED_D0: u32 = 24;
pub const SPREAD_DISPLACED_Z0: u32 = 25;
pub const SPREADS: u32 = 26;

// The counts that are kept for each event, because they are plotted against its pile-up, which has no bound.
pub const EVENT_COLLISIONS: u32 = 0;
pub const EVENT_SELECTED_PARTICLES: u32 = 1;
pub const EVENT_FOUND_PARTICLES: u32 = 2;
/// Seeds count here if they stand in for tracks.
pub const EVENT_TRACKS: u32 = 3;
pub const EVENT_FAKES: u32 = 4;
pub const EVENT_DUPLICATES: u32 = 5;
pub const EVENT_VERTICES: u32 = 6;
pub const EVENT_TRACKS_ON_VERTICES: u32 = 7;
/// An incomplete truth may not allow to judge all vertices and collisions.
pub const EVENT_JUDGED_VERTICES: u32 = 8;
pub const EVENT_FAKE_VERTICES: u32 = 9;
pub const EVENT_JUDGED_COLLISIONS: u32 = 10;
pub const EVENT_FOUND_COLLISIONS: u32 = 11;
pub const EVENT_COUNTS: u32 = 12;

/// A bin of a rate has a cell for the cases that fail, and then one for those that hold.
pub const CELLS_PER_RATE: u32 = 2;
/// A bin of tracks has a cell for each of these outcomes.
pub const GOOD_TRACK: u32 = 0;
pub const FAKE_TRACK: u32 = 1;
pub const DUPLICATE_TRACK: u32 = 2;
pub const TRACK_OUTCOMES: u32 = 3;

/// The particles, by the number of demands that they pass before they fail one.
pub const FLOW_CELLS: u32 = 0;
/// The particles at each place, missed or found.
pub const EFFICIENCY_CELLS: u32 = FLOW_CELLS + DEMANDS + 1;
/// The tracks at each place of their leading particle, and at each place of their own fit.
pub const LEADING_CELLS: u32 = EFFICIENCY_CELLS + PLACES * CELLS_PER_RATE;
pub const FITTED_CELLS: u32 = LEADING_CELLS + PLACES * TRACK_OUTCOMES;
/// The collisions and the vertices at each multiplicity.
pub const VERTEX_EFFICIENCY_CELLS: u32 = FITTED_CELLS + PLACES * TRACK_OUTCOMES;
pub const VERTEX_FAKE_CELLS: u32 = VERTEX_EFFICIENCY_CELLS + MULTIPLICITY_BINS * CELLS_PER_RATE;
pub const PLOT_CELLS: u32 = VERTEX_FAKE_CELLS + MULTIPLICITY_BINS * CELLS_PER_RATE;

/// The details are further cells, which have kernels of their own. These three hold particles, missed or found.
pub const CLASS_DETAILS: u32 = 0;
pub const D0_DETAILS: u32 = CLASS_DETAILS + CLASSES * CELLS_PER_RATE;
pub const JET_DETAILS: u32 = D0_DETAILS + D0_BINS * CELLS_PER_RATE;
/// A track has three counts: its hits, its holes and its shared hits. These hold the tracks at each value of each.
pub const TRACK_COUNTS: u32 = 3;
pub const COUNT_BINS: u32 = 256;
pub const COUNT_DETAILS: u32 = JET_DETAILS + JET_BINS * CELLS_PER_RATE;
/// For each count and each bin of |eta|, these hold the tracks, the sum of their counts, and that of the squares.
pub const CELLS_PER_MEAN: u32 = 3;
pub const MEAN_DETAILS: u32 = COUNT_DETAILS + TRACK_COUNTS * COUNT_BINS;
pub const DETAIL_CELLS: u32 = MEAN_DETAILS + TRACK_COUNTS * ABS_ETA_BINS * CELLS_PER_MEAN;

// The distributions that the report draws.
pub const DISTRIBUTION_QOPT_PULL: u32 = 0;
pub const DISTRIBUTION_D0_PULL: u32 = 1;
pub const DISTRIBUTION_Z0_PULL: u32 = 2;
pub const DISTRIBUTION_PHI_PULL: u32 = 3;
pub const DISTRIBUTION_COT_PULL: u32 = 4;
pub const DISTRIBUTION_VERTEX_Z: u32 = 5;
pub const DISTRIBUTION_VERTEX_PULL: u32 = 6;
pub const DISTRIBUTION_VERTEX_X_PULL: u32 = 7;
pub const DISTRIBUTION_VERTEX_Y_PULL: u32 = 8;
pub const DISTRIBUTION_VERTEX_T_PULL: u32 = 9;
pub const DISTRIBUTION_T0_PULL: u32 = 10;
/// This is the mass of the K0S candidates less the true one, in GeV.
pub const DISTRIBUTION_K0S_MASS: u32 = 11;
pub const DISTRIBUTION_QOP_PULL: u32 = 12;
pub const DISTRIBUTION_TX_PULL: u32 = 13;
pub const DISTRIBUTION_TY_PULL: u32 = 14;
pub const DISTRIBUTIONS: u32 = 15;

// Each residual of the tracks has a slice for each place in pT and in eta. That of the vertices has one for each
// multiplicity.
pub const PT_SLICES: u32 = 0;
pub const D0_SLICES: u32 = PT_SLICES + FIRST_PHI_PLACE;
pub const Z0_SLICES: u32 = D0_SLICES + FIRST_PHI_PLACE;
pub const PHI_SLICES: u32 = Z0_SLICES + FIRST_PHI_PLACE;
pub const ETA_SLICES: u32 = PHI_SLICES + FIRST_PHI_PLACE;
// Tracks that are judged by their slopes have these in place of three of them.
pub const P_SLICES: u32 = PT_SLICES;
pub const TX_SLICES: u32 = PHI_SLICES;
pub const TY_SLICES: u32 = ETA_SLICES;
pub const VERTEX_Z_SLICES: u32 = ETA_SLICES + FIRST_PHI_PLACE;
/// The residuals of pT, d0 and z0 have these further slices: against |eta| at each fixed pT, and for particles that are
/// not prompt against the production radius.
pub const MAIN_RESIDUALS: u32 = 3;
pub const FIXED_PT_SLICES: u32 = VERTEX_Z_SLICES + MULTIPLICITY_BINS;
pub const DISPLACED_SLICES: u32 = FIXED_PT_SLICES + FIXED_PTS * MAIN_RESIDUALS * ABS_ETA_BINS;
pub const SLICES: u32 = DISPLACED_SLICES + MAIN_RESIDUALS * RADIUS_BINS;

// On the GPU, all sums of a batch lie in one array of words, which begins with the shares.
pub const FIRST_PLOT_WORD: u32 = SHARES * CELLS_PER_RATE;
pub const FIRST_SPREAD_WORD: u32 = FIRST_PLOT_WORD + PLOT_CELLS;
pub const FIRST_DISTRIBUTION_WORD: u32 = FIRST_SPREAD_WORD + SPREADS * FINE_BINS;
pub const FIRST_SLICE_WORD: u32 = FIRST_DISTRIBUTION_WORD + DISTRIBUTIONS * FINE_BINS;
pub const FIRST_DETAIL_WORD: u32 = FIRST_SLICE_WORD + SLICES * COARSE_BINS;
pub const SUM_WORDS: u32 = FIRST_DETAIL_WORD + DETAIL_CELLS;
/// One invocation looks through this number of words for those that are not zero.
pub const WORDS_PER_BLOCK: u32 = 16;
/// On the GPU, an event's counts are followed by the bits of the spreads that keep only a histogram.
pub const EVENT_BINNED_SPREADS: u32 = EVENT_COUNTS;
/// Then comes the row of the particle that leads the first of its jets, which are a linked list.
pub const EVENT_FIRST_JET: u32 = EVENT_COUNTS + 1;
pub const WORDS_PER_EVENT: u32 = EVENT_COUNTS + 2;
