//! Keeps each of a user's candidates that `fit` has fitted, even if it fails the cuts on quality.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use helixa_core::imported::{GivenTracks, TrackIds};
use helixa_shaders::imported as kernels;

use crate::ca::duplicates::Survivors;
use crate::ca::fit::Fits;
use crate::ca::quality::is_valid_fit;
use crate::physics::lanes::{self, LANES, Words};
use crate::prelude::*;

table! {
    /// For each of the [`GivenTracks`], its row of [`TrackIds`].
    struct IdPlaces("id_places") of IdPlace { count: u32, first: u32 }
}

/// The stage `given_selection`.
pub(crate) struct ImportedSelector;

impl Stage for ImportedSelector {
    const NAME: &'static str = "given_selection";
    type Reads = (GivenTracks, Fits);
    type Writes = (Survivors, TrackIds);

    fn new(_: &mut Setup) -> Result<Self> {
        Ok(Self)
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (given_tracks, fits) = reads;
        let (survivors, ids) = writes;
        let gpu = gpu.recorder();
        let places = &mut IdPlaces::default();
        gpu.shape_like(places, given_tracks);
        gpu.shape_like(survivors, given_tracks);
        gpu.for_rows(&kernels::KEEP, given_tracks)
            .read(given_tracks)
            .read(fits)
            .write(survivors)
            .write(places)
            .write(ids);
        gpu.scan(places, ["count", "first"], ids, None);
        gpu.fill_pass(&kernels::KEEP);
    }

    fn on_cpu(&self, _: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (given_tracks, fits) = reads;
        let (survivors, ids) = writes;
        survivors.reshape_like(given_tracks);
        dispatch!(Level::new(), simd => mark_valid(simd, fits, &mut survivors.is_kept));
        ids.clear();
        for rows in given_tracks.offsets().ranges() {
            rows.filter(|&row| survivors.is_kept[row] != 0).for_each(|row| ids.push(given_tracks.row(row).id()));
            ids.end_event();
        }
    }
}

#[inline(always)]
fn mark_valid<S: Simd>(simd: S, fits: &Fits, is_kept: &mut [u32]) {
    for start in (0..is_kept.len()).step_by(LANES) {
        let is_fitted = lanes::read::<S, Words<S>>(simd, &fits.ndof, start).simd_gt(0);
        let flags = (is_fitted & is_valid_fit(simd, fits, start)).select(Words::splat(simd, 1), Words::splat(simd, 0));
        lanes::store(flags, is_kept, start);
    }
}
