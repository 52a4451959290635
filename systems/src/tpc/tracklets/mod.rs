//! Constructs tracklets from the start hits, and selects pieces of tracks from them.
//!
//! A track has several chains, so they go in waves that take about one of each track. After each wave every cluster
//! belongs to the longest tracklet on it, and chains on used clusters are not followed again.

mod audit;
mod construct;
mod cpu;

use glam::Vec2;
use helixa_core::gpu::Recorder;
use helixa_core::settings::check;
use helixa_core::settings::rules::{between, fraction};
use helixa_shaders::tpc as kernels;

use super::chamber::Chamber;
use super::cleaner::{Chains, MIN_CHAIN};
use super::grid::{Clusters, RowBins, RowGrids};
use super::links::ROW_STEP;
use super::ray::Rays;
use crate::audit::Audit;
use crate::ca::fit::MIN_FIELD;
use crate::chain;
use crate::prelude::*;

const TOO_MANY_TRACKLETS: &str = "One wave of the tracklet search had 1,048,576 start clusters or more, which is a \
    fixed limit, so the event was given up and has no tracks. Start from fewer clusters, with a higher `min_length` \
    in `tpc_tracklets.waves`.";

/// A claim holds a tracklet's number in so many bits, below its length.
const TRACKLET_BITS: u32 = 20;
const MAX_WAVES: f64 = 32.0;

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WaveSettings {
    min_length: u32,
    through: Option<f64>,
}

settings! {
    pub struct TrackletSettings("tpc_tracklets") {
        /// Each wave takes the chains of at least `min_length` clusters that no earlier one took; with
        /// `through`, only those that reach across that share of the rows, as only one of a track
        /// can. All waves but the last take chains on even and on odd rows in turn.
        waves: Vec<WaveSettings> = [(12, Some(0.5)), (10, Some(0.2)), (8, Some(0.8)), (8, Some(0.5)), (6, None), (4, None)]
            .map(|(min_length, through)| WaveSettings { min_length, through })
            .into();
        /// Added to a cluster's errors while searching, in mm.
        extra_error: f64 = 0.5, non_negative;
        /// A cluster is within so many errors, in y and in z, ...
        sigmas: f64 = 4.0, positive;
        /// ... and within so many mm.
        max_reach: f64 = 15.0, positive;
        /// A tracklet ends after so many rows in succession without a cluster, and a piece after so
        /// many clusters that others have won.
        max_misses: u32 = 5, between(1.0, 1000.0);
        /// It ends at a kink when a sum of residuals to one side passes so many errors.
        kink_sum: f64 = 7.0, positive;
        /// The mass in GeV for scattering and energy loss while searching.
        mass: f64 = 0.5, non_negative;
        /// Fewest clusters of a piece.
        min_clusters: u32 = 10, between(5.0, 1000.0);
    }
}

table! {
    /// Parts of tracks that share no cluster, in order of their first.
    pub struct Pieces("pieces") of Piece {
        /// The innermost of its [`Clusters`].
        source: u32,
        /// Its rows of [`PieceClusters`].
        n_hits: u32,
        first: u32,
    }
}

table! {
    /// From the inside out.
    pub struct PieceClusters("piece_clusters") of PieceCluster { cluster: u32 }
}

impl PieceClusters {
    pub(super) fn of(&self, pieces: &Pieces, piece: u32) -> &[u32] {
        &self.cluster[pieces.first[piece as usize] as usize..][..pieces.n_hits[piece as usize] as usize]
    }

    /// Those of all the pieces that `outer` joins, from `piece` on.
    pub(super) fn of_track(&self, pieces: &Pieces, outer: &[u32], piece: u32) -> impl Iterator<Item = u32> {
        chain(piece, outer).flat_map(|part| self.of(pieces, part)).copied()
    }
}

table! {
    /// For each of the [`Clusters`] on the GPU. Pieces are lists through it until all waves are done.
    struct Owners("owners") of Owner { flag: u32, place: u32, is_used: u32, next: u32, n_hits: u32, claim: u32 }
}

table! {
    /// The tracklets of a wave, each with a row of [`Slots`] for every row of pads.
    struct Tracklets("tracklets") of Tracklet { source: u32, room: u32, first: u32, first_row: u32, end_row: u32, claim: u32 }
}

table! {
    struct Slots("slots") of SlotRow { cluster: u32 }
}

constants! {
    struct Tracking { extra_variance: f32, sigmas: f32, max_reach: f32, max_misses: u32, kink_sum: f32, mass2: f32, min_clusters: u32 }
}

impl Tracking {
    /// How far from a ray with these errors a cluster may be, in y and in z.
    #[inline(always)]
    fn reach(&self, errors: Vec2) -> Vec2 {
        (errors * self.sigmas).min(Vec2::splat(self.max_reach))
    }

    fn is_long_enough(&self, clusters: usize) -> bool {
        clusters >= self.min_clusters as usize
    }
}

constants! {
    /// Takes the chains that start up to `last_start` and end beyond `first_end`, on the rows whose
    /// parity has its bit set.
    struct Wave { min_length: u32, last_start: u32, first_end: u32, parities: u32 }
}

impl Wave {
    fn takes(&self, length: u32, row: u32) -> bool {
        let reaches = row <= self.last_start && row + ROW_STEP as u32 * length > self.first_end;
        reaches && length >= self.min_length && self.parities >> (row % 2) & 1 == 1
    }
}

constants! {
    struct Turn { number: u32 }
}

/// The stage `tpc_tracklets`.
pub(crate) struct TrackletFinder {
    chamber: Chamber,
    tracking: Tracking,
    waves: Vec<Wave>,
    limit: Limit,
    audit: Option<Audit>,
}

impl Stage for TrackletFinder {
    const NAME: &'static str = "tpc_tracklets";
    const ROLE: Role = Role::Tracking;
    type Reads = (RowGrids, RowBins, Clusters, Chains);
    type Writes = (Pieces, PieceClusters);

    fn new(setup: &mut Setup) -> Result<Self> {
        let (chamber, settings) = (Chamber::of(setup.detector)?, setup.settings::<TrackletSettings>()?);
        let field = &setup.detector.description.field;
        if !field.is_uniform() || field.central().abs() < MIN_FIELD {
            return Err(Error::input(format!(
                "setting `field.uniform`: TPC tracking needs a uniform field of at least {MIN_FIELD} T"
            )));
        }
        check("tpc_tracklets.waves (their number)", settings.waves.len() as f64, between(1.0, MAX_WAVES))?;
        let wave = |(index, wave): (usize, &WaveSettings)| {
            check(
                &format!("tpc_tracklets.waves.{index}.min_length"),
                wave.min_length,
                between(MIN_CHAIN.into(), 1000.0),
            )?;
            check(&format!("tpc_tracklets.waves.{index}.through"), wave.through, fraction)?;
            let row = wave.through.map(|share| (share * f64::from(chamber.layout.rows)) as u32);
            let parities = if index + 1 == settings.waves.len() { 0b11 } else { 1 << (index % 2) };
            Ok(Wave {
                min_length: wave.min_length,
                last_start: row.unwrap_or(u32::MAX),
                first_end: row.unwrap_or(0),
                parities,
            })
        };
        let waves = settings.waves.iter().enumerate().map(wave).collect::<Result<_>>()?;
        let tracking = Tracking {
            extra_variance: settings.extra_error.powi(2) as f32,
            sigmas: settings.sigmas as f32,
            max_reach: settings.max_reach as f32,
            max_misses: settings.max_misses,
            kink_sum: settings.kink_sum as f32,
            mass2: settings.mass.powi(2) as f32,
            min_clusters: settings.min_clusters,
        };
        let limit = Limit {
            per_row: 1,
            per_event: (1 << TRACKLET_BITS) - 1,
            note: setup.note("too_many_tracklets", TOO_MANY_TRACKLETS),
        };
        Ok(Self { chamber, tracking, waves, audit: setup.audit(), limit })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (grids, bins, clusters, chains) = reads;
        let (pieces, members) = writes;
        let gpu = gpu.recorder();
        let input = (grids, bins, clusters, chains);
        record(self, input, pieces, members, gpu);
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (grids, bins, clusters, chains) = reads;
        let (pieces, members) = writes;
        let notes = &mut **batch.notes();
        let scratch = &mut *batch.scratch::<cpu::Scratch>();
        let input = (grids, bins, clusters, chains);
        scratch.compute(self, input, pieces, members, notes);
    }

    fn cuts() -> &'static [&'static Step] {
        audit::STEPS
    }
}

type Input<'a> = (&'a RowGrids, &'a RowBins, &'a Clusters, &'a Chains);

fn record(
    stage: &TrackletFinder,
    (grids, bins, clusters, chains): Input,
    pieces: &mut Pieces,
    members: &mut PieceClusters,
    gpu: &mut Recorder,
) {
    let (owners, tracklets, slots) = (&mut Owners::default(), &mut Tracklets::default(), &mut Slots::default());
    gpu.shape_like(owners, clusters);
    ["is_used", "n_hits", "claim"].into_iter().for_each(|column| gpu.fill(owners, column, 0));
    for number in 0..stage.waves.len() as u32 {
        let launch =
            stage.chamber.give(gpu.for_rows(&kernels::WAVE, clusters)).read(clusters).read(chains).write(owners);
        launch.list("waves", &stage.waves).constant("turn", &Turn { number });
        gpu.compact(owners, ["flag", "place"], tracklets, Some(stage.limit));
        gpu.fill(tracklets, "room", stage.chamber.layout.rows);
        gpu.scan(tracklets, ["room", "first"], slots, None);
        let launch =
            stage.chamber.give(gpu.for_rows(&kernels::CONSTRUCT, tracklets)).read(grids).read(bins).read(clusters);
        let launch =
            launch.read(chains).atomic(owners).write(tracklets).write(slots).constant("tracking", &stage.tracking);
        launch.row_type(&Rays::default()).define("MIN_CHAIN", MIN_CHAIN).define("TRACKLET_BITS", TRACKLET_BITS);
        gpu.for_rows(&kernels::SELECT, tracklets)
            .read(tracklets)
            .read(slots)
            .write(owners)
            .constant("tracking", &stage.tracking);
    }
    gpu.for_rows(&kernels::MARK_PIECES, clusters).write(owners).write(pieces).write(members);
    gpu.compact(owners, ["flag", "place"], pieces, None);
    gpu.for_rows(&kernels::LIST_PIECES, pieces).write(owners).write(pieces).write(members);
    gpu.scan(pieces, ["n_hits", "first"], members, None);
    gpu.fill_pass(&kernels::LIST_PIECES);
}
