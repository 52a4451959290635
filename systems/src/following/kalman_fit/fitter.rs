//! The Kalman fit of one list of hits.

use glam::{Vec3A, Vec3Swizzles};
use helixa_core::NONE;
use helixa_core::detector::Modules;
use helixa_core::hits::Hits;
use helixa_core::results::Track;
use helixa_shaders::following::follow::constants::SHARED;
use helixa_shaders::following::follow::crowd::widened;
use helixa_shaders::following::kalman_fit::constants::{RESTART_ERROR_FACTOR, RESTART_VARIANCE_CAP, START_ERRORS};

use super::electron::ElectronFilter;
use crate::following::follow::LinkedHits;
use crate::physics::kalman::{Cursor, INWARDS, Measurement, Medium, OUTWARDS, State, TrackCoupling, describe};
use crate::physics::sensors::error_axes;

pub(crate) struct Fitter<'a> {
    medium: &'a Medium,
    hits: &'a Hits,
    modules: &'a Modules,
    /// The column `sharing` of the follower's hits, or nothing for given tracks.
    sharing: &'a [u32],
    /// The further error of a shared cluster, in pitches.
    merged_error: f32,
    /// The track's first hit after its kink, or [`NONE`].
    after_kink: u32,
}

impl<'a> Fitter<'a> {
    pub fn new(medium: &'a Medium, hits: &'a Hits, modules: &'a Modules) -> Self {
        Self { medium, hits, modules, sharing: &[], merged_error: 0.0, after_kink: NONE }
    }

    /// The same for one of the follower's tracks, which may share clusters and have a kink.
    pub(super) fn for_track(&self, linked: &'a LinkedHits, head: usize, merged_error: f32) -> Self {
        Self { sharing: &linked.sharing, merged_error, after_kink: linked.after_kink[head], ..*self }
    }
}

impl Fitter<'_> {
    /// Fits the rows of [`Hits`] in `path`, which run from the inside out. Returns `None` if they are on fewer than
    /// three layers, or if the fit fails.
    pub fn fit(&self, path: &[u32], track_id: u32) -> Option<(Track, TrackCoupling)> {
        // The starting helix passes the first hit of each of the first three layers.
        let mut layers = path.chunk_by(|&a, &b| self.hits.layer[a as usize] == self.hits.layer[b as usize]);
        let first_hits = [layers.next()?[0], layers.next()?[0], layers.next()?[0]];
        let [bottom, middle, top] = first_hits.map(|hit| self.position_of(hit));
        let qopt = self.medium.qopt_through(bottom, middle, top);
        let mut state = State::new(self.medium, &self.measurement_of(path[0]), top, OUTWARDS, qopt, START_ERRORS);
        let mut cursor = Cursor::new(self.medium, &state, self.surface_of(path[0]), OUTWARDS);
        self.filter_from(&mut state, &mut cursor, path[0], path[1..].iter());

        let (&last, inner_hits) = path.split_last()?;
        state.restart(&state.on_strip(self.medium, &self.measurement_of(last)), restart_variances(&state));
        let start = state;
        let mut cursor = Cursor::new(self.medium, &state, self.surface_of(last), INWARDS);
        let chi2 = self.filter_from(&mut state, &mut cursor, last, inner_hits.iter().rev());
        cursor.travel_to_beam(self.medium, &mut state);

        let n_hits = path.len() as u32;
        let plain = describe(&state, track_id, n_hits, chi2, n_hits)?;
        if !self.medium.radiates() {
            return Some(plain);
        }
        // The plain fit decides whether there is a track, and stands in if the Gaussian sum fails.
        let (electron, chi2) = self.filter_electron(&start, last, inner_hits);
        describe(&electron, track_id, n_hits, chi2, n_hits).or(Some(plain))
    }

    /// Returns the state at the beam and the chi2 of an electron that starts on its `last` hit.
    #[inline(never)]
    fn filter_electron(&self, start: &State, last: u32, inner_hits: &[u32]) -> (State, f32) {
        let mut filter = ElectronFilter::new(self.medium, start, self.surface_of(last));
        let take = |&hit: &u32| filter.take(&self.measurement_of(hit), self.surface_of(hit));
        let chi2 = inner_hits.iter().rev().map(take).sum();
        (filter.finish(), chi2)
    }

    /// x and y are measured from the beam.
    fn position_of(&self, hit: u32) -> Vec3A {
        let (hits, row) = (self.hits, hit as usize);
        Vec3A::new(hits.x[row] - self.medium.physics.beam_x, hits.y[row] - self.medium.physics.beam_y, hits.z[row])
    }

    fn surface_of(&self, hit: u32) -> u32 {
        self.medium.surface_of(self.hits.layer[hit as usize])
    }

    fn measurement_of(&self, hit: u32) -> Measurement {
        let surface = &self.medium.surfaces[self.surface_of(hit) as usize];
        let axes = error_axes(self.hits, self.modules, hit as usize, surface.is_cylinder != 0);
        let measurement = Measurement { position: self.position_of(hit), axes };
        if self.sharing.get(hit as usize) == Some(&SHARED) {
            widened(&measurement, surface, self.merged_error)
        } else {
            measurement
        }
    }

    /// Crosses the module of `last_hit`, which `state` is on, filters the `further_hits`, and returns their chi2.
    fn filter_from<'h>(
        &self,
        state: &mut State,
        cursor: &mut Cursor,
        mut last_hit: u32,
        further_hits: impl Iterator<Item = &'h u32>,
    ) -> f32 {
        state.cross(self.medium, &self.medium.surfaces[cursor.surface as usize], cursor.direction);
        let mut chi2 = 0.0;
        for &hit in further_hits {
            let (measurement, surface) = (state.on_strip(self.medium, &self.measurement_of(hit)), self.surface_of(hit));
            let outer_hit = if cursor.direction == INWARDS { last_hit } else { hit };
            if outer_hit == self.after_kink {
                state.allow_for_kink(state.arc_to(measurement.position.xy()));
            }
            last_hit = hit;
            cursor.travel(self.medium, state, measurement.position.xy(), surface);
            chi2 += state.add_hit(&measurement);
            state.cross(self.medium, &self.medium.surfaces[surface as usize], cursor.direction);
        }
        chi2
    }
}

/// The variances of the azimuth, q/pT and cot(theta) with which the inward filter starts.
fn restart_variances(state: &State) -> Vec3A {
    let fitted = Vec3A::new(state.transverse.y_axis.y, state.transverse.z_axis.z, state.var_cot);
    let cap = RESTART_VARIANCE_CAP * fitted + state.variances_of(START_ERRORS);
    (fitted * RESTART_ERROR_FACTOR * RESTART_ERROR_FACTOR).min(cap)
}
