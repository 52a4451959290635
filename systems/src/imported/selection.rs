//! Keeps each of a user's candidates that `fit` has fitted, whatever its grade.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use helixa_shaders::imported as kernels;

use crate::ca::duplicates::Survivors;
use crate::ca::fit::Fits;
use crate::ca::quality::is_sound;
use crate::physics::lanes::{self, LANES, Words};
use crate::prelude::*;
use helixa_core::imported::{GivenTracks, TrackIds};

table! {
    /// For each of the [`GivenTracks`], its row of [`TrackIds`].
    struct IdPlaces("id_places") of IdPlace { count: u32, first: u32 }
}

pub(crate) fn plugin(setup: &mut Setup) -> Result<()> {
    setup.table::<Survivors>()?.table::<TrackIds>()?.system(keep_fitted)
}

fn keep_fitted(
    InMut(backend): On,
    (given, fits): (Reads<GivenTracks>, Reads<Fits>),
    (mut survivors, mut ids): (Writes<Survivors>, Writes<TrackIds>),
) {
    let (given, fits, survivors, ids) = (*given, *fits, &mut **survivors, &mut **ids);
    match backend {
        Backend::Gpu(gpu) => {
            let places = &mut IdPlaces::default();
            gpu.shape_like(places, given);
            gpu.shape_like(survivors, given);
            gpu.for_rows(&kernels::KEEP, given).read(given).read(fits).write(survivors).write(places).write(ids);
            gpu.scan(places, ["count", "first"], ids, None);
            gpu.fill_pass(&kernels::KEEP);
        }
        Backend::Cpu(_) => {
            survivors.reshape_like(given);
            dispatch!(Level::new(), simd => mark_sound(simd, fits, &mut survivors.is_kept));
            ids.clear();
            for rows in given.offsets().ranges() {
                rows.filter(|&row| survivors.is_kept[row] != 0).for_each(|row| ids.push(given.row(row).id()));
                ids.end_event();
            }
        }
    }
}

#[inline(always)]
fn mark_sound<S: Simd>(simd: S, fits: &Fits, is_kept: &mut [u32]) {
    for start in (0..is_kept.len()).step_by(LANES) {
        let is_fitted = lanes::read::<S, Words<S>>(simd, &fits.ndof, start).simd_gt(0);
        let flags = (is_fitted & is_sound(simd, fits, start)).select(Words::splat(simd, 1), Words::splat(simd, 0));
        lanes::store(flags, is_kept, start);
    }
}
