//! Puts a user's candidates in the place of the cellular automaton's, for `fit`.

use helixa_core::hits::Hits;
use helixa_core::imported::{Given, GivenHits, GivenTracks};
use helixa_core::schedule::Import;
use helixa_shaders::imported as kernels;

use super::admission::Admission;
use super::selection::ImportedSelector;
use crate::ca::early_duplicates::EarlyDuplicates;
use crate::ca::fit::HelixFit;
use crate::ca::hit_index::{HitIndex, Points};
use crate::ca::quality::Grader;
use crate::ca::tracks::TrackWriter;
use crate::ca::walk::{Candidate, CandidateHit, CandidateHits, Candidates};
use crate::prelude::*;

table! {
    /// For each of the [`Hits`], its row of [`Points`].
    struct HitPoints("hit_points") of HitPoint { point: u32 }
}

/// The stage `given_candidates`.
pub(crate) struct CandidateImporter {
    admission: Admission,
}

impl Stage for CandidateImporter {
    const NAME: &'static str = "given_candidates";
    const ROLE: Role = Role::Import(&Import {
        table: Given::TrackHits,
        for_chains_with: Some(TrackWriter::NAME),
        stages: &[HitIndex::NAME, Self::NAME, HelixFit::NAME, Grader::NAME, ImportedSelector::NAME, TrackWriter::NAME],
        adapt_settings: |_| (),
    });
    type Reads = (Hits, Points, GivenTracks, GivenHits);
    type Writes = (Candidates, CandidateHits, EarlyDuplicates);

    fn new(setup: &mut Setup) -> Result<Self> {
        let admission = Admission::new(setup)?;
        Ok(Self { admission })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (hits, points, given_tracks, given_hits) = reads;
        let (candidates, candidate_hits, skipped) = writes;
        let gpu = gpu.recorder();
        let hit_points = &mut HitPoints::default();
        gpu.shape_like(hit_points, hits);
        gpu.shape_like(candidate_hits, given_hits);
        gpu.shape_like(candidates, given_tracks);
        gpu.shape_like(skipped, given_tracks);
        gpu.fill(hit_points, "point", 0);
        gpu.for_rows(&kernels::INVERT, points).read(points).write(hit_points);
        gpu.for_rows(&kernels::POINTS, given_hits).read(given_hits).read(hit_points).write(candidate_hits);
        let launch = gpu.for_rows(&kernels::CANDIDATE, given_tracks).read(given_tracks).read(given_hits).read(points);
        launch.write(candidates).write(skipped).constant("admission", &self.admission.constants()).notes();
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (hits, points, given_tracks, given_hits) = reads;
        let (candidates, candidate_hits, skipped) = writes;
        let notes = &mut **batch.notes();
        let hit_points = &mut *batch.scratch::<HitPoints>();
        hit_points.shape_like(hits);
        candidate_hits.shape_like(given_hits);
        candidates.shape_like(given_tracks);
        skipped.shape_like(given_tracks);
        points.source.iter().zip(0..).for_each(|(&hit, point)| hit_points.point[hit as usize] = point);
        for event in 0..given_tracks.events() {
            for row in given_hits.event(event) {
                let point = hit_points.point[hits.event(event).start + given_hits.hit[row] as usize];
                candidate_hits.set(row, CandidateHit { point, cell: NONE });
            }
            for row in given_tracks.event(event) {
                let candidate = given_tracks.row(row);
                let first = candidate.rows(given_hits.event(event).start).start as u32;
                candidates.set(row, Candidate { first, n_hits: candidate.n_hits, n_layers: candidate.n_layers });
                // An event that was stopped has no points.
                let is_fitted = self.admission.admits(candidate, event, notes) && !points.event(event).is_empty();
                // `fit` skips the candidates that are marked as duplicates.
                skipped.is_duplicate[row] = (!is_fitted).into();
            }
        }
    }
}
