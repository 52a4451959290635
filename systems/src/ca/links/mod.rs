//! Links between doublets that share a hit. The doublets that have one become the cells.
//!
//! Nine doublets in ten have no link, so the stage first marks those that do, and every later
//! stage sees only them. Links point inwards, which is how the doublets are already grouped.

mod audit;
mod cpu;
mod cuts;
mod mark;

use helixa_core::detector::Layer;
use helixa_shaders::ca::links as kernels;

use crate::ca::doublets::{Doublets, DoubletsByHit, Pairs};
use crate::ca::fit::HIGHLAND_GEV;
use crate::ca::hit_index::Points;
use crate::prelude::*;

const TOO_MANY_LINKS: &str = "The search for links between doublets passed a work limit, so the event was given up \
    and has no tracks. Raise `links.max_cells`, `links.max_links` or `links.max_million_tests`, or make fewer \
    doublets with a higher `doublets.min_pt`.";

/// Doublets with fewer partners are not charged.
const TESTS_PER_UNIT: u32 = 256;

settings! {
    pub struct LinkSettings("links") {
        /// The middle hit may lie theta / `reference_p` times the radial span off the chord in
        /// (r, z). In GeV, for a middle hit in the barrel.
        theta_barrel: f64 = 0.002, positive;
        /// The same for a middle hit on a disk.
        theta_disk: f64 = 0.003, positive;
        /// In GeV. It scales that allowance, and is no momentum cut.
        reference_p: f64 = 0.9, positive;
        /// Lowest pT in GeV of the circle through the three hits, for either charge.
        min_pt: f64 = 0.3479, positive;
        /// Furthest in mm that the circle may pass from the beam, if it starts on the innermost layer.
        max_d0_innermost: f64 = 1.5, positive;
        /// The same if it starts on any other.
        max_d0: f64 = 2.5, positive;
        /// All these cuts forgive an error of so many mm in the middle hit.
        position_error: f64 = 0.0, between(0.0, 10.0);
        /// The circle's cuts also forgive a kink of so many widths of the scattering in a module, at
        /// the circle's own momentum.
        scattering_sigmas: f64 = 0.0, between(0.0, 100.0);
        /// If set, the (r, z) cut also forgives what a track of this pT in GeV bends between the layers.
        bending_pt: Option<f64> = None, positive;
        /// Work limit: linked doublets in one event.
        max_cells: u32 = 4_000_000, positive;
        /// Work limit: links in one event.
        max_links: u32 = 8_000_000, positive;
        /// Work limit: pairs of doublets tried in one event, in millions. Only doublets with 256 partners or more count.
        max_million_tests: u32 = 200, between(1.0, Allowance::MAX_MILLIONS);
    }
}

table! {
    /// The doublets with a link at either end, in their order.
    pub struct Cells("cells") of Cell {
        inner: u32,
        outer: u32,
        /// 1 if a track may begin here.
        starts: u32,
        /// Its rows of [`Links`].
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
    /// All that a link's tests read of each of the [`Points`]. `first` and `count` are its [`Doublets`].
    struct Joints("joints") of Joint { r: f32, z: f32, first: u32, count: u32, x: f32, y: f32, tolerance2: f32, max_d0: f32 }
}

table! {
    /// Room for a bit for each of the [`Doublets`], which is set if it has a link. The bits lie end to end.
    struct Linked("linked") of LinkedRow { room: u16 }
}

impl CellsByHit {
    #[inline]
    pub fn cells(&self, point: usize) -> std::ops::Range<usize> {
        self.first[point] as usize..(self.first[point] + self.count[point]) as usize
    }
}

constants! {
    struct LinkCuts { layers: u32, max_curvature: f32, position_error: f32, kink_per_curvature: f32 }
}

constants! {
    struct LayerCuts {
        /// The squared allowance per radial span, for a middle hit on this layer.
        tolerance2: f32,
        /// For a first hit on this layer.
        max_d0: f32,
    }
}

/// The stage `links`.
pub(crate) struct LinkFinder {
    cuts: LinkCuts,
    layers: Vec<LayerCuts>,
    cell_limit: Limit,
    link_limit: Limit,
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
        let barrels = detector.layers.iter().filter(|layer| layer.is_barrel);
        let innermost = barrels.map(|layer| layer.position).fold(f64::MAX, f64::min);
        let is_innermost = |layer: &Layer| layer.is_barrel && layer.position == innermost;
        let pairs = crate::ca::doublets::pairs(setup)?;
        let materials = detector
            .layers
            .iter()
            .zip(0..)
            .filter(|(_, index)| pairs.using(*index).next().is_some())
            .map(|(layer, _)| layer.sensor.material);
        let material = materials.fold(0.0, f64::max);
        let curvature = settings.bending_pt.map_or(0.0, |pt| detector.bending() / pt);
        let layers = detector.layers.iter().zip(0..).map(|(layer, index)| {
            // z grows with the arc, and not with r. So a helix sags in (r, z) by this, times the span.
            let span = pairs.using(index).map(|pair| f64::from(pair.max_dr)).fold(0.0, f64::max);
            let sag = curvature * curvature * layer.r[1] * span / 32.0;
            let theta = if layer.is_barrel { settings.theta_barrel } else { settings.theta_disk };
            let max_d0 = if is_innermost(layer) { settings.max_d0_innermost } else { settings.max_d0 };
            LayerCuts { tolerance2: ((theta / settings.reference_p).powi(2) + sag * sag) as f32, max_d0: max_d0 as f32 }
        });
        let note = setup.note("too_many_links", TOO_MANY_LINKS);
        let allowance = setup.allowance(settings.max_million_tests, TESTS_PER_UNIT, note);
        Ok(Self {
            allowance,
            cuts: LinkCuts {
                layers: detector.layers.len() as u32,
                max_curvature: (detector.bending().abs() / settings.min_pt) as f32,
                position_error: settings.position_error as f32,
                kink_per_curvature: (settings.scattering_sigmas * f64::from(HIGHLAND_GEV) * material.sqrt()
                    / detector.bending().abs().max(f64::EPSILON)) as f32,
            },
            layers: layers.collect(),
            cell_limit: Limit { per_row: u32::MAX, per_event: settings.max_cells, note },
            link_limit: Limit { per_row: settings.max_links, per_event: settings.max_links, note },
            auditor: setup.audit().map(|audit| audit::Auditor {
                audit,
                settings: settings.clone(),
                is_barrel: detector.layers.iter().map(|layer| layer.is_barrel).collect(),
                is_innermost: detector.layers.iter().map(is_innermost).collect(),
            }),
            pairs,
        })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (points, doublets, doublets_by_hit) = reads;
        let (cells, cells_by_hit, links) = writes;
        let gpu = gpu.recorder();
        let (joints, linked) = (&mut Joints::default(), &mut Linked::default());
        gpu.shape_like(joints, points);
        gpu.shape_like(linked, doublets);
        gpu.shape_like(cells_by_hit, points);
        gpu.for_rows(&kernels::JOINTS, points)
            .read(points)
            .read(doublets_by_hit)
            .write_packed(joints)
            .write(linked)
            .write(cells_by_hit)
            .constant("cuts", &self.cuts)
            .list("layers", &self.layers);
        gpu.for_row_groups(&kernels::MARK, doublets)
            .read_packed(joints)
            .read(doublets)
            .atomic(linked)
            .atomic(cells_by_hit)
            .allowance(&self.allowance)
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
            .read_packed(joints)
            .read(cells_by_hit)
            .write(cells)
            .write(links)
            .constant("cuts", &self.cuts);
        gpu.scan(cells, ["links", "first_link"], links, Some(self.link_limit));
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
        scratch.link_cells(self, cells, links, notes);
        if let Some(auditor) = self.auditor.as_ref().filter(|_| !notes.is_stopped(0)) {
            auditor.run(self, points, doublets, doublets_by_hit);
        }
    }

    fn cuts() -> &'static [&'static Step] {
        audit::STEPS
    }
}
