//! The likeliest bottom hit on one surface for each of a block of doublets.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, i32x8, u32x8};
use helixa_core::NONE;
use helixa_shaders::following::follow::constants::{
    BOTTOM_MARGIN_UNITS, MAX_HALF_WIDTH_RAD, MIN_GAP_MM, UNITS_PER_RADIAN,
};

use super::grid::GridHit;
use super::grid::blocks::{RunList, Windows};
use super::helix::{BottomWindows, Doublets};
use super::layer_links::LayerLink;
use super::seed_hits::SeedHit;
use super::triplets::SeedSearch;
use crate::physics::kalman::Surface;
use crate::physics::lanes::{self, Floats, Integers, LANES, Permutation, Words};

/// The hits of a run that are tested at once. Few runs are longer.
const WIDTH: usize = 8;
/// A hit is dropped below this share of the needed odds, so that their rounding never decides.
const ROUNDING_MARGIN: f32 = 0.999;

/// The hits in the windows of a block of doublets. Both lists have spare room after the first `count` entries.
#[derive(Default)]
pub(super) struct BottomList {
    /// Their numbers in the grid.
    pub numbers: Vec<u32>,
    /// The lane of each one's doublet.
    lanes: Vec<u32>,
    pub count: usize,
    runs: RunList,
}

/// What one inward link has given each doublet of a block.
pub(super) struct Bottoms {
    /// One bit for each doublet whose window was searched.
    pub searched: u32,
    /// Whether any of them has a hit with the needed odds.
    pub has_any: bool,
    pub chance: f32,
    /// Those of [`BottomWindows`].
    pub determinant: [f32; LANES],
    pub density: [f32; LANES],
    /// The number of hits tried, plus one for each sector.
    pub tries: [u32; LANES],
    /// The likeliest hit and its odds, which are 0 if none comes near the needed odds.
    pub number: [u32; LANES],
    pub odds: [f32; LANES],
}

impl SeedSearch<'_> {
    /// Lists the hits in the windows whose bits are set in `searched`. Returns each window's tries.
    #[inline(always)]
    pub fn list_bottoms<S: Simd>(
        &self,
        middle: &SeedHit,
        inner: &Surface,
        windows: &BottomWindows<S>,
        searched: u32,
        list: &mut BottomList,
    ) -> [u32; LANES] {
        let BottomWindows { turn, half_width, along, half_length, .. } = *windows;
        let simd = turn.simd;
        let phi = (turn * UNITS_PER_RADIAN).to_int::<Integers<S>>() + middle.phi;
        let half_units = (half_width.min_precise(MAX_HALF_WIDTH_RAD) * UNITS_PER_RADIAN).to_int::<Integers<S>>();
        let cells = Windows::new(inner, phi, half_units, along - half_length, along + half_length);
        let (runs, tries) = self.grid.list_runs(&cells, searched, &mut list.runs);
        let room = tries.iter().map(|&tries| tries as usize).sum::<usize>() + LANES;
        if list.numbers.len() < room {
            list.numbers.resize(room, 0);
            list.lanes.resize(room, 0);
        }
        let (numbers, owners) = (&mut list.numbers[..room], &mut list.lanes[..room]);
        let hit_phi = &self.columns.phi[..];
        let [z, r] = self.columns.z_and_r().map(|column| &column[..hit_phi.len()]);
        let hit_along = if inner.is_cylinder != 0 { z } else { r };
        let most_units = half_units + BOTTOM_MARGIN_UNITS;
        let mut count = 0;
        for run in runs {
            let lane = run.lane as usize % LANES;
            let (mut start, end) = (run.start as usize, run.end as usize);
            while start < end {
                let block = start..start + WIDTH;
                // The shifts wrap the difference in azimuth to 16 bits with a sign.
                let phi_gap = ((i32x8::from_slice(simd, &hit_phi[block.clone()]) - phi[lane]) << 16) >> 16;
                let along_gap = f32x8::from_slice(simd, &hit_along[block.clone()]) - along[lane];
                let is_held = phi_gap.abs().simd_le(most_units[lane])
                    & along_gap.abs().simd_le(half_length[lane])
                    & (middle.r - f32x8::from_slice(simd, &r[block])).simd_ge(MIN_GAP_MM);
                let held = lanes::first_bits(is_held, end - start) as u8;
                u32x8::splat(simd, run.lane).store_slice(&mut owners[count..count + WIDTH]);
                count += lanes::write_few(simd, held, start as u32, &mut numbers[count..count + WIDTH]);
                start += WIDTH;
            }
        }
        list.count = count;
        tries
    }

    /// Searches the windows whose bits are set in `searched`, for hits with the `needed_odds`.
    #[inline(always)]
    pub fn find_bottoms<S: Simd>(
        &self,
        (middle_hit, middle): (&GridHit, &SeedHit),
        doublets: &Doublets<S>,
        link: &LayerLink,
        windows: &BottomWindows<S>,
        (searched, needed_odds): (u32, Floats<S>),
        list: &mut BottomList,
    ) -> Bottoms {
        let simd = doublets.bend.simd;
        let inner = &self.medium.surfaces[link.surface as usize];
        let mut found = Bottoms {
            searched,
            has_any: false,
            chance: link.chance,
            determinant: windows.determinant.to_array(),
            density: windows.density.to_array(),
            tries: self.list_bottoms(middle, inner, windows, searched, list),
            number: [NONE; LANES],
            odds: [0.0; LANES],
        };
        for start in (0..list.count).step_by(LANES) {
            let numbers = Words::from_slice(simd, &list.numbers[start..start + LANES]);
            let owners = Words::from_slice(simd, &list.lanes[start..start + LANES]);
            let order = Permutation::new(owners);
            let bottoms = self.columns.places(numbers);
            let fits = self.fit_triplets(middle, &doublets.permuted(order), bottoms, inner, order.of(windows.density));
            let odds = link.chance * fits.odds * self.grid.odds_of_borrowing(numbers);
            let is_likely = odds.simd_ge(order.of(needed_odds) * ROUNDING_MARGIN);
            for place in
                lanes::set_bits(lanes::first_bits(fits.tests[0] & fits.tests[1] & is_likely, list.count - start))
            {
                let (number, lane) = (numbers[place], owners[place] as usize % LANES);
                let odds = odds[place];
                let is_better = odds > found.odds[lane]
                    && self.is_in_time(doublets.bend[lane], &self.grid.hits[number as usize], middle_hit);
                if is_better {
                    found.has_any = true;
                    found.number[lane] = number;
                    found.odds[lane] = odds;
                }
            }
        }
        found
    }
}
