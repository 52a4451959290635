//! Puts what the shared rules count by number into a [`Tally`] and a [`Study`], whichever backend has counted it.

use helixa_shaders::evaluate::bins::{COARSE_BINS, FINE_BINS};
use helixa_shaders::evaluate::rules::{EvaluationRules, EvaluationScope};
use helixa_shaders::evaluate::sums::*;

use super::binned::Sums;
use super::spread::Spread;
use super::study::{Placing, Rate, Study};
use super::tally::{Share, Tally};

const SHARE_NAMES: [(u32, &str); RATES as usize] = [
    (SHARE_FAKE, "fake"),
    (SHARE_DUPLICATE, "duplicate"),
    (SHARE_EFFICIENCY_4_LAYERS, "efficiency_4_layers"),
    (SHARE_EFFICIENCY_3_LAYERS, "efficiency_3_layers"),
    (SHARE_EFFICIENCY_NEAR_BEAM, "efficiency_3_layers_near_beam"),
    (SHARE_EFFICIENCY_SOFT, "efficiency_soft"),
    (SHARE_EFFICIENCY_TIMES_ACCEPTANCE, "efficiency_times_acceptance"),
    (SHARE_EFFICIENCY_ALL_PARTICLES, "efficiency_all_particles"),
    (SHARE_CHARGE_RIGHT, "charge_right"),
    (SHARE_EFFICIENCY, "efficiency"),
    (SHARE_TPC_EFFICIENCY_CENTRAL, "efficiency_central"),
    (SHARE_TPC_EFFICIENCY_ALL_PRIMARIES, "efficiency_all_primaries"),
    (SHARE_CLONE, "clone"),
    (SHARE_CLONE_ALL_TRACKS, "clone_all_tracks"),
    (SHARE_ACTS_EFFICIENCY, "acts_efficiency"),
    (SHARE_ACTS_EFFICIENCY_SOFT, "acts_efficiency_soft"),
    (SHARE_ACTS_FAKE, "acts_fake"),
    (SHARE_ACTS_DUPLICATE, "acts_duplicate"),
    (SHARE_VERTEX_EFFICIENCY, "vertex_efficiency"),
    (SHARE_VERTEX_EFFICIENCY_ALL, "vertex_efficiency_all"),
    (SHARE_VERTEX_FAKE, "vertex_fake"),
    (SHARE_VERTEX_MERGED, "vertex_merged"),
    (SHARE_VERTEX_SPLIT, "vertex_split"),
    (SHARE_ACTS_VERTEX_EFFICIENCY, "acts_vertex_efficiency"),
    (SHARE_ACTS_VERTEX_UNMATCHED, "acts_vertex_unmatched"),
    (SHARE_LEADING_IS_HARD, "leading_vertex_is_hard"),
    (SHARE_EFFICIENCY_PRIMARY, "efficiency_primary"),
    (SHARE_EFFICIENCY_5_GEV, "efficiency_5_gev"),
    (SHARE_EFFICIENCY_IN_JETS, "efficiency_in_jets"),
    (SHARE_EFFICIENCY_JET_CORES, "efficiency_jet_cores"),
    (SHARE_EFFICIENCY_DISPLACED, "efficiency_displaced"),
    (SHARE_OF_FIRST_CLASS + CLASS_SIGNAL, "efficiency_signal"),
    (SHARE_OF_FIRST_CLASS + CLASS_PILE_UP, "efficiency_pileup"),
    (SHARE_OF_FIRST_CLASS + CLASS_ELECTRONS, "efficiency_electrons"),
    (SHARE_OF_FIRST_CLASS + CLASS_MUONS, "efficiency_muons"),
    (SHARE_OF_FIRST_CLASS + CLASS_PIONS, "efficiency_pions"),
    (SHARE_OF_FIRST_CLASS + CLASS_KAONS, "efficiency_kaons"),
    (SHARE_OF_FIRST_CLASS + CLASS_PROTONS, "efficiency_protons"),
    (SHARE_OF_FIRST_CLASS + CLASS_OTHERS, "efficiency_other_species"),
];

const MEAN_NAMES: [(u32, &str); (SHARES - RATES) as usize] =
    [(MEAN_HITS, "hits_per_track"), (MEAN_HOLES, "holes_per_track"), (MEAN_SHARED_HITS, "shared_hits_per_track")];

const SPREAD_NAMES: [(u32, &str); SPREADS as usize] = [
    (SPREAD_PT, "pt_resolution"),
    (SPREAD_PHI, "phi_resolution_mrad"),
    (SPREAD_D0, "d0_resolution_mm"),
    (SPREAD_Z0, "z0_resolution_mm"),
    (SPREAD_QOPT_PULL, "qopt_pull"),
    (SPREAD_D0_PULL, "d0_pull"),
    (SPREAD_Z0_PULL, "z0_pull"),
    (SPREAD_VERTEX_Z, "vertex_z_resolution_mm"),
    (SPREAD_VERTEX_PULL, "vertex_z_pull"),
    (SPREAD_VERTEX_X, "vertex_x_resolution_um"),
    (SPREAD_VERTEX_X + 1, "vertex_x_pull"),
    (SPREAD_VERTEX_Y, "vertex_y_resolution_um"),
    (SPREAD_VERTEX_Y + 1, "vertex_y_pull"),
    (SPREAD_VERTEX_T, "vertex_t_resolution_ps"),
    (SPREAD_VERTEX_T + 1, "vertex_t_pull"),
    (SPREAD_T0, "t0_resolution_ps"),
    (SPREAD_T0 + 1, "t0_pull"),
    (SPREAD_P, "p_resolution"),
    (SPREAD_P + 1, "qop_pull"),
    (SPREAD_TX, "tx_resolution_mrad"),
    (SPREAD_TX + 1, "tx_pull"),
    (SPREAD_TY, "ty_resolution_mrad"),
    (SPREAD_TY + 1, "ty_pull"),
    (SPREAD_DISPLACED_PT, "displaced_pt_resolution"),
    (SPREAD_DISPLACED_D0, "displaced_d0_resolution_mm"),
    (SPREAD_DISPLACED_Z0, "displaced_z0_resolution_mm"),
];

/// Returns a bit for each of a tally's spreads that has too many values to keep them.
pub(super) fn binned_spreads(tally: &Tally) -> u32 {
    SPREAD_NAMES.iter().map(|&(spread, name)| u32::from(tally.is_binned(name)) << spread).sum()
}

/// The tally is whole again only after [`finish`](Self::finish).
pub(super) struct Collector<'a> {
    tally: &'a mut Tally,
    study: &'a mut Study,
    scope: EvaluationScope,
    share_cells: [u64; FIRST_PLOT_WORD as usize],
    /// These are taken out of the tally, so that no value has to look up a name.
    spreads: [Spread; SPREADS as usize],
    event: [u32; EVENT_COUNTS as usize],
}

impl<'a> Collector<'a> {
    pub fn new(tally: &'a mut Tally, study: &'a mut Study, rules: &EvaluationRules) -> Self {
        let mut spreads: [Spread; SPREADS as usize] = Default::default();
        for (spread, name) in SPREAD_NAMES {
            spreads[spread as usize] = tally.take_spread(name);
        }
        study.make_room();
        study.has_slopes = rules.scope.has_slopes != 0;
        let share_cells = [0; FIRST_PLOT_WORD as usize];
        Self { tally, study, scope: rules.scope, share_cells, spreads, event: Default::default() }
    }

    /// Adds an entry of the GPU's list. Its key is a word of the batch's sums, or lies beyond them and names a spread.
    #[inline]
    pub fn add_entry(&mut self, key: u32, value: u32) {
        let split = |first: u32, bins: u32| (((key - first) / bins) as usize, (key - first) % bins);
        match key {
            ..FIRST_PLOT_WORD => self.share_cells[key as usize] += u64::from(value),
            FIRST_PLOT_WORD..FIRST_SPREAD_WORD => {
                self.study.cells[(key - FIRST_PLOT_WORD) as usize] += u64::from(value);
            }
            FIRST_SPREAD_WORD..FIRST_DISTRIBUTION_WORD => {
                let (spread, bin) = split(FIRST_SPREAD_WORD, FINE_BINS);
                self.spreads[spread].add_to_bin(bin, value.into());
            }
            FIRST_DISTRIBUTION_WORD..FIRST_SLICE_WORD => {
                let (distribution, bin) = split(FIRST_DISTRIBUTION_WORD, FINE_BINS);
                self.study.distributions[distribution].add_to_bin(bin, value.into());
            }
            FIRST_SLICE_WORD..FIRST_DETAIL_WORD => {
                let (slice, bin) = split(FIRST_SLICE_WORD, COARSE_BINS);
                self.study.slices[slice].add_to_bin(bin, value.into());
            }
            FIRST_DETAIL_WORD..SUM_WORDS => self.add_detail(key - FIRST_DETAIL_WORD, value),
            SUM_WORDS.. => self.add_to_spread(key - SUM_WORDS, f32::from_bits(value)),
        }
    }

    /// Adds the present event's counts to the figures, and starts the next. The truth may not give a `pile_up`.
    pub fn end_event(&mut self, pile_up: Option<usize>, has_vertices: bool) {
        let counts = std::mem::take(&mut self.event);
        let count = |index: u32| counts[index as usize] as usize;
        let share = |part: u32, whole: u32| Share { part: count(part) as u64, whole: count(whole) as u64 };

        self.tally.events += 1;
        if self.scope.has_tracks != 0 {
            let EvaluationScope { is_tpc, is_planar, is_parallel, .. } = self.scope;
            self.tally.add(
                if is_tpc != 0 {
                    "tpc"
                } else if is_planar != 0 {
                    "planes"
                } else {
                    "silicon"
                },
                1,
            );
            if is_planar != 0 && is_parallel == 0 {
                self.tally.add("planes_at_beam", 1);
            }
            self.tally.add("tracks", count(EVENT_TRACKS));
        }
        if has_vertices {
            self.tally.add("vertices", count(EVENT_VERTICES));
            self.tally.add("tracks_on_vertices", count(EVENT_TRACKS_ON_VERTICES));
        }

        let efficiency = share(EVENT_FOUND_PARTICLES, EVENT_SELECTED_PARTICLES);
        let fakes = share(EVENT_FAKES, EVENT_TRACKS);
        let duplicates = share(EVENT_DUPLICATES, EVENT_TRACKS);
        self.study.events += 1;
        self.study.efficiency.merge(efficiency);
        self.study.fakes.merge(fakes);
        self.study.duplicates.merge(duplicates);

        let Some(pile_up) = pile_up else { return };
        let rates = [
            (Rate::Efficiency, efficiency),
            (Rate::Fakes(Placing::Leading), fakes),
            (Rate::Duplicates(Placing::Leading), duplicates),
            (Rate::VertexFakes, share(EVENT_FAKE_VERTICES, EVENT_JUDGED_VERTICES)),
            (Rate::VertexEfficiency, share(EVENT_FOUND_COLLISIONS, EVENT_JUDGED_COLLISIONS)),
        ];
        for (rate, share) in rates {
            self.study.add_at_pile_up(rate, pile_up, Sums::of_share(share));
        }
        if has_vertices {
            self.study.add_at_pile_up(Rate::VerticesPerEvent, pile_up, Sums::of_value(count(EVENT_VERTICES) as u64));
        }
    }

    pub fn finish(mut self) {
        for (share, name) in SHARE_NAMES {
            self.tally.add_share(name, Share::of_cells(&self.share_cells[(share * CELLS_PER_RATE) as usize..]));
        }
        for (mean, name) in MEAN_NAMES {
            let cells = &self.share_cells[(mean * CELLS_PER_RATE) as usize..];
            self.tally.add_share(name, Share { part: cells[1], whole: cells[0] });
        }
        for (spread, name) in SPREAD_NAMES {
            self.tally.return_spread(name, std::mem::take(&mut self.spreads[spread as usize]));
        }
    }
}

impl Accumulator for Collector<'_> {
    #[inline]
    fn judge(&mut self, share: u32, holds: bool) {
        self.share_cells[(share * CELLS_PER_RATE) as usize + usize::from(holds)] += 1;
    }

    #[inline]
    fn count(&mut self, cell: u32) {
        self.study.cells[cell as usize] += 1;
    }

    #[inline]
    fn measure(&mut self, mean: u32, amount: u32) {
        self.share_cells[(mean * CELLS_PER_RATE) as usize] += 1;
        self.share_cells[(mean * CELLS_PER_RATE) as usize + 1] += u64::from(amount);
    }

    #[inline]
    fn add_detail(&mut self, cell: u32, amount: u32) {
        self.study.details[cell as usize] += u64::from(amount);
    }

    #[inline]
    fn add_to_event(&mut self, count: u32, amount: u32) {
        self.event[count as usize] += amount;
    }

    #[inline]
    fn add_to_spread(&mut self, spread: u32, value: f32) {
        self.spreads[spread as usize].add(value);
    }

    #[inline]
    fn add_to_distribution(&mut self, distribution: u32, value: f32) {
        if value.is_finite() {
            self.study.distributions[distribution as usize].add(value);
        }
    }

    #[inline]
    fn add_to_slice(&mut self, slice: u32, value: f32) {
        if value.is_finite() {
            self.study.slices[slice as usize].add(value);
        }
    }
}
