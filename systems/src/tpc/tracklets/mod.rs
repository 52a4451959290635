//! Grows tracklets from the chains, and cuts them into pieces that share no cluster.
//!
//! A track has several chains, at least one on the even and one on the odd rows. So the chains are followed in waves,
//! each of which takes about one chain of a track. After each wave, every cluster belongs to the longest tracklet on
//! it, and later waves see only the clusters that are still free.

mod audit;
mod construct;
mod cpu;
mod kink;

use glam::Vec2;
use helixa_core::settings::check;
use helixa_core::settings::rules::{between, fraction};
use helixa_shaders::physics::constants::MIN_FIELD;
use helixa_shaders::tpc::constants::{MIN_CHAIN_LENGTH, ROW_STEP};
use helixa_shaders::tpc::tracklets as kernels;
use helixa_shaders::tpc::tracklets::constants::TRACKLET_BITS;

use super::chamber::Chamber;
use super::cleaner::Chains;
use super::grid::{Clusters, RowBins, RowGrids};
use super::sector_state::SectorStates;
use crate::audit::Audit;
use crate::chain;
use crate::prelude::*;

const TOO_MANY_TRACKLETS: &str = "One wave of the tracklet search had 1,048,576 chains or more, which is a fixed \
    limit, so the event was given up and has no tracks. Give the wave fewer chains, with a higher `min_length` in \
    `tpc_tracklets.waves`.";

const MAX_WAVES: f64 = 32.0;

/// One entry of the setting `tpc_tracklets.waves`.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WaveSettings {
    min_length: u32,
    through: Option<f64>,
}

fn default_waves() -> Vec<WaveSettings> {
    let waves = [(12, Some(0.5)), (10, Some(0.2)), (8, Some(0.8)), (8, Some(0.5)), (6, None), (4, None)];
    waves.map(|(min_length, through)| WaveSettings { min_length, through }).into()
}

settings! {
    pub struct TrackletSettings("tpc_tracklets") {
        /// The order in which chains of linked clusters are grown into tracklets, so that a track is followed about
        /// once. Each wave takes the remaining chains of at least `min_length` clusters. With `through`, it takes only
        /// those that cross the pad row at this fraction of the way from the inside (0) to the outside (1). The waves
        /// take chains on even and on odd rows in turn, and the last takes both. A lower `min_length` in the last wave
        /// finds shorter tracks, and takes longer.
        waves: Vec<WaveSettings> = default_waves();
        /// An error in mm that is added in quadrature to each cluster's errors in y and z while tracks are followed.
        /// Raising it tolerates larger distortions, and picks up more wrong clusters. The final fit does not use it.
        extra_error: f64 = 0.5, non_negative;
        /// The half width of the window in which a tracklet seeks its next cluster, in standard deviations of the
        /// residual in y and in z. Raising it loses fewer clusters, and picks up more wrong ones.
        sigmas: f64 = 4.0, positive;
        /// The largest half width in mm of the window in which a tracklet seeks its next cluster. It caps `sigmas`
        /// where the prediction is poor, so that such a tracklet does not collect other tracks' clusters.
        max_reach: f64 = 15.0, positive;
        /// A tracklet ends after this number of pad rows in succession without a cluster. Rows in the gap between two
        /// sectors do not count. A tracklet is also cut where longer ones have won this number of its clusters in
        /// succession. Raising it bridges longer holes, and joins more unrelated clusters.
        max_misses: u32 = 5, between(1.0, 1000.0);
        /// A tracklet is cut at a kink when the running sum of its residuals to one side, in standard deviations,
        /// passes this. Lowering it separates more particles from their decay products, and breaks more sound tracks.
        kink_sum: f64 = 7.0, positive;
        /// The mass in GeV that is assumed for scattering and energy loss while tracks are followed. The default is
        /// about a kaon's. Raising it widens the window for slow particles. The final fit uses `kalman.mass`.
        mass: f64 = 0.5, non_negative;
        /// The fewest clusters of a tracklet, and of each piece of it that is passed on to the merging. Lowering it
        /// recovers short ends of tracks, and gives more pieces made of chance clusters.
        min_clusters: u32 = 10, between(5.0, 1000.0);
    }
}

table! {
    /// Parts of tracks that share no cluster, in order of their innermost clusters.
    pub struct Pieces("pieces") of Piece {
        /// The innermost of its [`Clusters`].
        source: u32,
        /// The number of its rows of [`PieceClusters`], and the first of them.
        n_hits: u32,
        first: u32,
    }
}

table! {
    /// The clusters of each of the [`Pieces`], from the inside out.
    pub struct PieceClusters("piece_clusters") of PieceCluster { cluster: u32 }
}

impl PieceClusters {
    /// Returns the clusters of one piece.
    pub(super) fn of(&self, pieces: &Pieces, piece: u32) -> &[u32] {
        let first = pieces.first[piece as usize] as usize;
        &self.cluster[first..][..pieces.n_hits[piece as usize] as usize]
    }

    /// Returns the clusters of `piece` and of all the pieces that `outer` joins to it.
    pub(super) fn of_track(&self, pieces: &Pieces, outer: &[u32], piece: u32) -> impl Iterator<Item = u32> {
        chain(piece, outer).flat_map(|part| self.of(pieces, part)).copied()
    }
}

table! {
    /// The GPU's workspace for each of the [`Clusters`]. Until all waves are done, a piece is a linked list in it.
    struct Owners("owners") of Owner {
        /// A compaction lists the clusters that have 1 in `flag`, and writes their rows in the list to `listed_at`.
        flag: u32,
        listed_at: u32,
        /// This is 1 if the cluster is on a piece.
        is_used: u32,
        /// The piece's next cluster outwards, or [`NONE`].
        next: u32,
        /// A piece's first cluster has the piece's length here, and any other has 0.
        n_hits: u32,
        /// The highest claim on the cluster in this wave.
        claim: u32,
    }
}

table! {
    /// The tracklets of one wave on the GPU.
    struct Tracklets("tracklets") of Tracklet {
        /// The start hit, among the [`Clusters`].
        source: u32,
        /// The tracklet has one row of [`Slots`] for every pad row.
        n_slots: u32,
        first_slot: u32,
        /// It spans the pad rows from `first_row` to just before `end_row`.
        first_row: u32,
        end_row: u32,
        /// Its claim on its clusters, or 0 if it is too short.
        claim: u32,
    }
}

table! {
    /// A tracklet's cluster in one pad row, or [`NONE`].
    struct Slots("slots") of SlotRow { cluster: u32 }
}

constants! {
    /// The [`TrackletSettings`] in single precision.
    struct TrackletCuts {
        extra_variance: f32,
        sigmas: f32,
        max_reach: f32,
        max_misses: u32,
        kink_sum: f32,
        mass2: f32,
        min_clusters: u32,
    }
}

impl TrackletCuts {
    /// Returns how far a cluster may be from the prediction, in mm in y and in z.
    ///
    /// A true cluster's residual is Gaussian. Its variance is that of the prediction plus that of the cluster, and
    /// `errors` are the roots of these sums. Four of them lose about one cluster in 8,000. As in ALICE, the window has
    /// a cap, since the chance of a wrong cluster grows with its area.
    #[inline(always)]
    fn window_half_size(&self, errors: Vec2) -> Vec2 {
        (errors * self.sigmas).min(Vec2::splat(self.max_reach))
    }

    fn is_long_enough(&self, clusters: usize) -> bool {
        clusters >= self.min_clusters as usize
    }
}

constants! {
    /// The chains that one wave takes.
    struct Wave {
        min_length: u32,
        /// A chain must start at or before this pad row.
        max_start_row: u32,
        /// The row of a chain's next link outwards must be beyond this pad row.
        min_end_row: u32,
        /// Bit 0 allows chains on even rows, and bit 1 allows those on odd rows.
        parities: u32,
    }
}

impl Wave {
    fn list(settings: &[WaveSettings], pad_rows: u32) -> Result<Vec<Self>> {
        check("tpc_tracklets.waves (the number of waves)", settings.len() as f64, between(1.0, MAX_WAVES))?;
        let mut waves = Vec::new();
        for (index, &WaveSettings { min_length, through }) in settings.iter().enumerate() {
            let key = format!("tpc_tracklets.waves.{index}");
            check(&format!("{key}.min_length"), min_length, between(MIN_CHAIN_LENGTH.into(), 1000.0))?;
            check(&format!("{key}.through"), through, fraction)?;
            let crossed_row = through.map(|fraction| (fraction * f64::from(pad_rows)) as u32);
            let is_last = index + 1 == settings.len();
            waves.push(Self {
                min_length,
                max_start_row: crossed_row.unwrap_or(u32::MAX),
                min_end_row: crossed_row.unwrap_or(0),
                parities: if is_last { 0b11 } else { 1 << (index % 2) },
            });
        }
        Ok(waves)
    }

    /// Of a track's chains on rows of one parity, only one can cross a given row.
    fn takes(&self, chain_length: u32, start_row: u32) -> bool {
        let crosses_row = start_row <= self.max_start_row && start_row + ROW_STEP * chain_length > self.min_end_row;
        let has_parity = (self.parities >> (start_row % 2)) & 1 == 1;
        crosses_row && chain_length >= self.min_length && has_parity
    }
}

constants! {
    struct CurrentWave { index: u32 }
}

/// The tables that the stage reads.
#[derive(Clone, Copy)]
struct Input<'a> {
    grids: &'a RowGrids,
    bins: &'a RowBins,
    clusters: &'a Clusters,
    chains: &'a Chains,
}

/// The stage `tpc_tracklets`.
pub(crate) struct TrackletFinder {
    chamber: Chamber,
    cuts: TrackletCuts,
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
        let chamber = Chamber::of(setup.detector)?;
        let settings: TrackletSettings = setup.settings()?;
        let field = &setup.detector.description.field;
        if !field.is_uniform() || field.central().abs() < MIN_FIELD {
            return Err(Error::input(format!(
                "setting `field.uniform`: TPC tracking needs a uniform field of at least {MIN_FIELD} T; give the \
                 detector one, or use the chain `tpc-links`, which needs no field"
            )));
        }
        let waves = Wave::list(&settings.waves, chamber.layout.rows)?;
        let cuts = TrackletCuts {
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
        Ok(Self { chamber, cuts, waves, audit: setup.audit(), limit })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (grids, bins, clusters, chains) = reads;
        let (pieces, members) = writes;
        let gpu = gpu.recorder();
        let owners = &mut Owners::default();
        let tracklets = &mut Tracklets::default();
        let slots = &mut Slots::default();
        gpu.shape_like(owners, clusters);
        for column in ["is_used", "n_hits", "claim"] {
            gpu.fill(owners, column, 0);
        }
        for index in 0..self.waves.len() as u32 {
            let mark = self.chamber.bind(gpu.for_rows(&kernels::WAVE, clusters));
            let mark = mark.read(clusters).read(chains).write(owners);
            mark.list("waves", &self.waves).constant("current_wave", &CurrentWave { index });
            gpu.compact(owners, ["flag", "listed_at"], tracklets, Some(self.limit));
            gpu.fill(tracklets, "n_slots", self.chamber.layout.rows);
            gpu.scan(tracklets, ["n_slots", "first_slot"], slots, None);

            let construct = self.chamber.bind(gpu.for_rows(&kernels::CONSTRUCT, tracklets));
            let construct = construct.read(grids).read(bins).read(clusters).read(chains);
            let construct = construct.atomic(owners).write(tracklets).write(slots);
            construct.constant("cuts", &self.cuts).row_type(&SectorStates::default());

            let select = gpu.for_rows(&kernels::SELECT, tracklets);
            select.read(tracklets).read(slots).write(owners).constant("cuts", &self.cuts);
        }
        gpu.for_rows(&kernels::MARK_PIECES, clusters).write(owners).write(pieces).write(members);
        gpu.compact(owners, ["flag", "listed_at"], pieces, None);
        gpu.for_rows(&kernels::LIST_PIECES, pieces).write(owners).write(pieces).write(members);
        gpu.scan(pieces, ["n_hits", "first"], members, None);
        gpu.fill_pass(&kernels::LIST_PIECES);
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (grids, bins, clusters, chains) = reads;
        let (pieces, members) = writes;
        let notes = &mut **batch.notes();
        let scratch = &mut *batch.scratch::<cpu::Scratch>();
        scratch.compute(self, Input { grids, bins, clusters, chains }, pieces, members, notes);
    }

    fn cuts() -> &'static [&'static Step] {
        audit::STEPS
    }
}
