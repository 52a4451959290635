//! Links the doublets that share a hit and could belong to one track. A doublet with a link is called a cell.
//!
//! Nine doublets in ten have no link, so the stage first marks those that do, and later stages see only the cells.
//! Links point inwards, because the doublets are already grouped by their outer hit. `cuts` derives the cuts.

mod audit;
mod cpu;
mod cuts;
mod mark;

use helixa_core::detector::Layer;
use helixa_shaders::ca::links as kernels;
use helixa_shaders::physics::material::HIGHLAND_GEV;

use crate::ca::doublets::{Doublets, DoubletsByHit, MAX_POSITION_ERROR_MM, Pairs};
use crate::ca::hit_index::Points;
use crate::prelude::*;

const TOO_MANY_LINKS: &str = "The search for links between doublets exceeded a work limit. The doublets with the most \
    partners were given up, so tracks are missing in the densest region, or everywhere if the event had to be stopped. \
    Raise `links.max_cells`, `links.max_links` or `links.max_million_tests`, or make fewer doublets with a higher \
    `doublets.min_pt`.";

/// A cell with at most this many links is not in a dense region, so `max_links` does not give it up.
const ORDINARY_LINKS_PER_CELL: u32 = 4;
/// Tests count towards `max_million_tests` in whole units of this size, so an ordinary doublet costs no bookkeeping.
const TESTS_PER_UNIT: u32 = 256;

settings! {
    pub struct LinkSettings("links") {
        /// Tolerance in GeV on the kink in (r, z) of three hits whose middle hit is in the barrel. That hit may be off
        /// the line through the other two by `theta_barrel` / `reference_p` times their difference in radius. Raising
        /// it keeps more tracks that scatter, and more fakes.
        theta_barrel: f64 = 0.002, positive;
        /// Tolerance in GeV on the kink in (r, z) of three hits whose middle hit is on a disk. That hit may be off the
        /// line through the other two by `theta_disk` / `reference_p` times their difference in radius. Raising it
        /// keeps more tracks that scatter, and more fakes.
        theta_disk: f64 = 0.003, positive;
        /// Momentum in GeV by which `theta_barrel` and `theta_disk` are divided to give an angle. Lowering it loosens
        /// both cuts. It is not a cut on momentum.
        reference_p: f64 = 0.9, positive;
        /// Lowest transverse momentum in GeV of the circle through three linked hits. Lowering it keeps softer tracks,
        /// if `doublets.min_pt` lets them through, and more fakes.
        min_pt: f64 = 0.3479, positive;
        /// Largest distance in mm between the beam and the circle through three linked hits, if the first is on the
        /// innermost barrel layer. Raising it keeps more displaced tracks, and more fakes.
        max_d0_innermost: f64 = 1.5, positive;
        /// Largest distance in mm between the beam and the circle through three linked hits, if the first is not on the
        /// innermost barrel layer. Raising it keeps more displaced tracks, and more fakes. In `ca`, `tracking.max_d0`
        /// sets it together with the other cuts that displaced tracks must pass.
        max_d0: f64 = 2.5, positive;
        /// Error in mm in the position of the middle hit that all cuts on a link allow for. Raising it loosens them
        /// most where the hits are close together.
        position_error: f64 = 0.0, between(0.0, MAX_POSITION_ERROR_MM);
        /// Multiple scattering at the middle hit that the cuts on pT and d0 allow for, in standard deviations for one
        /// module at the momentum of the three hits. Raising it loosens these cuts most for soft tracks.
        scattering_sigmas: f64 = 0.0, between(0.0, 100.0);
        /// If set, the cut in (r, z) also allows for the curve that a helix of this transverse momentum in GeV has in
        /// that plane. Lowering it loosens the cut, most where layers are far apart.
        bending_pt: Option<f64> = None, positive;
        /// Work limit on the cells (doublets with a link) in one event. Only an event that is crowded throughout exceeds
        /// it, and that is stopped and has no tracks. Raising it lets denser events through and takes more memory.
        max_cells: u32 = 4_000_000, positive;
        /// Work limit on the links in one event. Beyond it, the cells with the most links get none. Raising it lets
        /// denser events through and takes more memory.
        max_links: u32 = 8_000_000, positive;
        /// Work limit on the pairs of doublets that are tested in one event, in millions. Only doublets with 256 or
        /// more possible partners count. Beyond it, those with the most partners are not tested. Raising it lets
        /// denser events take longer.
        max_million_tests: u32 = 200, between(1.0, Allowance::MAX_MILLIONS);
    }
}

table! {
    /// The doublets that have a link at either end, in the order of the [`Doublets`].
    pub struct Cells("cells") of Cell {
        inner: u32,
        outer: u32,
        /// It is 1 if this cell may be the innermost of a track.
        starts: u32,
        /// The number of its links, which are consecutive rows of [`Links`] from `first_link`.
        links: u32,
        first_link: u32,
    }
}

table! {
    /// The [`Cells`] that end on each of the [`Points`].
    pub struct CellsByHit("cells_by_hit") of CellRange { count: u32, first: u32 }
}

table! {
    /// The `cell` that continues the cell `outer` inwards, ordered by `outer`.
    pub struct Links("links") of Link { cell: u32, outer: u32 }
}

table! {
    /// What the cuts read of each of the [`Points`], packed. `first` and `count` span the [`Doublets`] that end on it.
    struct LinkHits("link_hits") of LinkHit {
        r: f32,
        z: f32,
        first: u32,
        count: u32,
        x: f32,
        y: f32,
        tolerance2: f32,
        max_d0: f32,
    }
}

table! {
    /// One bit for each of the [`Doublets`], set if it has a link. The rows only reserve memory for the packed bits.
    struct Linked("linked") of LinkedRow { room: u16 }
}

table! {
    /// The number of partners that each of the [`Doublets`] would be tested against.
    struct LinkTests("link_tests") of LinkTest { tests: u32 }
}

impl CellsByHit {
    #[inline]
    pub fn cells(&self, point: usize) -> std::ops::Range<usize> {
        self.first[point] as usize..(self.first[point] + self.count[point]) as usize
    }
}

constants! {
    struct LinkCuts {
        layers: u32,
        /// The curvature of the softest track, in 1/mm.
        max_curvature: f32,
        position_error: f32,
        /// The scattering angle that is allowed for, in rad, divided by the track's curvature in 1/mm.
        kink_per_curvature: f32,
    }
}

constants! {
    struct LayerCuts {
        /// The square of how far a middle hit on this layer may be off the chord in (r, z), per mm of radial span.
        tolerance2: f32,
        /// The largest |d0| in mm of a triplet whose first hit is on this layer.
        max_d0: f32,
    }
}

impl LinkCuts {
    fn new(settings: &LinkSettings, detector: &Detector, pairs: &Pairs) -> Self {
        let used_layers = detector.layers.iter().zip(0..).filter(|&(_, index)| pairs.uses(index));
        let most_material = used_layers.map(|(layer, _)| layer.sensor.material).fold(0.0, f64::max);
        // Highland's angle is about 13.6 MeV sqrt(x / X0) / pT, and pT is `bending` / curvature.
        let kink_times_pt = settings.scattering_sigmas * f64::from(HIGHLAND_GEV) * most_material.sqrt();
        let bending = detector.bending().abs();
        Self {
            layers: detector.layers.len() as u32,
            max_curvature: (bending / settings.min_pt) as f32,
            position_error: settings.position_error as f32,
            kink_per_curvature: (kink_times_pt / bending.max(f64::EPSILON)) as f32,
        }
    }
}

impl LayerCuts {
    /// Works out the cuts of the layer `index`.
    ///
    /// A helix is not quite straight in (r, z), because z grows with the arc length s = r + k^2 r^3 / 24, for a
    /// curvature k. Over a radial span dr, it sags from its chord by at most s'' dr^2 / 8 = k^2 r dr^2 / 32. That sag,
    /// per unit of span, is added in quadrature to the tolerance for scattering.
    fn new(settings: &LinkSettings, detector: &Detector, pairs: &Pairs, index: u32) -> Self {
        let layer = &detector.layers[index as usize];
        let curvature = settings.bending_pt.map_or(0.0, |pt| detector.bending() / pt);
        let span = pairs.using(index).map(|pair| f64::from(pair.max_dr)).fold(0.0, f64::max);
        let sag = curvature * curvature * layer.r[1] * span / 32.0;
        let theta = if layer.is_barrel { settings.theta_barrel } else { settings.theta_disk };
        let max_d0 = if is_innermost(detector, layer) { settings.max_d0_innermost } else { settings.max_d0 };
        Self { tolerance2: ((theta / settings.reference_p).powi(2) + sag * sag) as f32, max_d0: max_d0 as f32 }
    }
}

/// Tells whether a layer is the barrel that is nearest to the beam.
fn is_innermost(detector: &Detector, layer: &Layer) -> bool {
    layer.is_barrel && detector.layers.iter().all(|other| !other.is_barrel || other.position >= layer.position)
}

/// The stage `links`.
pub(crate) struct LinkFinder {
    cuts: LinkCuts,
    layers: Vec<LayerCuts>,
    cell_limit: Limit,
    link_ration: Ration,
    allowance: Allowance,
    pairs: Pairs,
    auditor: Option<audit::Auditor>,
}

impl Stage for LinkFinder {
    const NAME: &'static str = "links";
    const ROLE: Role = Role::Tracking;
    type Reads = (Points, Doublets, DoubletsByHit);
    type Writes = (Cells, CellsByHit, Links);

    fn new(setup: &mut Setup) -> Result<Self> {
        let settings: LinkSettings = setup.settings()?;
        let detector = setup.detector;
        let pairs = crate::ca::doublets::pairs(setup)?;
        let layers = (0..detector.layers.len() as u32).map(|index| LayerCuts::new(&settings, detector, &pairs, index));
        let note = setup.note("too_many_links", TOO_MANY_LINKS);
        let allowance = setup.allowance(settings.max_million_tests, TESTS_PER_UNIT, note);
        Ok(Self {
            allowance,
            cuts: LinkCuts::new(&settings, detector, &pairs),
            layers: layers.collect(),
            cell_limit: Limit { per_row: u32::MAX, per_event: settings.max_cells, note },
            link_ration: Limit { per_row: u32::MAX, per_event: settings.max_links, note }
                .sparing(ORDINARY_LINKS_PER_CELL),
            auditor: setup.audit().map(|audit| audit::Auditor {
                audit,
                settings: settings.clone(),
                is_barrel: detector.layers.iter().map(|layer| layer.is_barrel).collect(),
                is_innermost: detector.layers.iter().map(|layer| is_innermost(detector, layer)).collect(),
            }),
            pairs,
        })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (points, doublets, doublets_by_hit) = reads;
        let (cells, cells_by_hit, links) = writes;
        let gpu = gpu.recorder();
        let (link_hits, linked) = (&mut LinkHits::default(), &mut Linked::default());
        gpu.shape_like(link_hits, points);
        gpu.shape_like(linked, doublets);
        gpu.shape_like(cells_by_hit, points);
        gpu.for_rows(&kernels::PACK_HITS, points)
            .read(points)
            .read(doublets_by_hit)
            .write_packed(link_hits)
            .write(linked)
            .write(cells_by_hit)
            .constant("cuts", &self.cuts)
            .list("layers", &self.layers);
        let mut allowance = self.allowance;
        if gpu.rationed() {
            let tests = &mut LinkTests::default();
            gpu.shape_like(tests, doublets);
            gpu.for_rows(&kernels::COUNT_TESTS, doublets).read(doublets).read(doublets_by_hit).write(tests);
            allowance = gpu.ration_tests(tests, "tests", &allowance);
        }
        gpu.for_row_groups(&kernels::MARK, doublets)
            .read_packed(link_hits)
            .read(doublets)
            .atomic(linked)
            .atomic(cells_by_hit)
            .allowance(&allowance)
            .constant("cuts", &self.cuts);
        gpu.scan(cells_by_hit, ["count", "first"], cells, Some(self.cell_limit));
        gpu.for_rows(&kernels::CELLS, points)
            .read(points)
            .read(doublets)
            .read(doublets_by_hit)
            .read(linked)
            .read(cells_by_hit)
            .write(cells)
            .constant("cuts", &self.cuts)
            .list("pairs", &self.pairs.pairs)
            .list("by_outer_layer", &self.pairs.by_outer_layer);
        gpu.for_rows(&kernels::LINK, cells)
            .read_packed(link_hits)
            .read(cells_by_hit)
            .write(cells)
            .write(links)
            .constant("allowance", &allowance)
            .constant("cuts", &self.cuts);
        gpu.ration(cells, "links", self.link_ration);
        gpu.scan(cells, ["links", "first_link"], links, Some(self.link_ration.limit));
        gpu.fill_pass(&kernels::LINK);
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (points, doublets, doublets_by_hit) = reads;
        let (cells, cells_by_hit, links) = writes;
        let notes = &mut **batch.notes();
        let scratch = &mut *batch.scratch::<cpu::Scratch>();
        scratch.marker.mark(self, points, doublets, doublets_by_hit, notes);
        cells_by_hit.shape_like(points);
        scratch.gather_cells(self, &self.pairs, points, doublets, cells_by_hit, cells, notes);
        scratch.link_cells(cells, links, notes);
        if let Some(auditor) = self.auditor.as_ref().filter(|_| !notes.is_limited(0)) {
            auditor.run(self, points, doublets, doublets_by_hit);
        }
    }

    fn cuts() -> &'static [&'static Step] {
        audit::STEPS
    }
}
