//! Primary vertices along the beam: sort in z, cluster, fit, split, refit, and rank.
//!
//! A vertex lives in the row of one of its tracks, so no step but the last allocates. A
//! vertex's tracks are summed in a fixed order, so no sum depends on timing.

mod adaptive;
mod cluster;
mod fit;
mod output;
mod settings;

use helixa_core::gpu::Recorder;
use helixa_core::primitives::{ordered_bits, sort_on_cpu};
use helixa_shaders::vertexing::vertices as kernels;

pub use self::settings::VertexSettings;
use self::settings::{Finder, Rules, Z_BINS};
use crate::prelude::*;
use helixa_core::results::{INVALID, ListedTrack, NOT_SELECTED, TrackList, TrackVertices, UNATTACHED, Vertices};

table! {
    pub struct TrackKeys("track_keys") of TrackKey { bin: u32, key: u32, slot: u32, grouped: u32 }
}

table! {
    pub struct ZBins("z_bins") of ZBin { count: u32, first: u32 }
}

table! {
    /// The selected tracks in order of z.
    pub struct Line("line") of LineTrack {
        /// The row of [`TrackList`].
        source: u32,
        z: f32,
        variance: f32,
        pt2: f32,
        density: u32,
        /// The row of its cluster's root, or [`NONE`].
        cluster: u32,
        /// The row in which its vertex lives, or [`NONE`].
        vertex: u32,
    }
}

table! {
    /// A forest over the rows of [`Line`]. A root is its own parent.
    pub struct Parents("parents") of Parent { parent: u32 }
}

table! {
    /// For each row of [`Line`], the vertex that lives there.
    pub struct Sites("sites") of Site {
        /// 1 if one does. Otherwise the columns after the next mean nothing.
        is_vertex: u32,
        /// Its row of [`Vertices`].
        place: u32,
        /// The rows of [`Line`] among which its tracks are.
        from_row: u32,
        to_row: u32,
        z: f32,
        weight: f32,
        chi2: f32,
        ndof: u32,
        sum_pt2: f32,
    }
}

/// The stage `vertices`.
pub(crate) struct VertexFinder {
    rules: Rules,
}

impl Stage for VertexFinder {
    const NAME: &'static str = "vertices";
    type Reads = (TrackList,);
    type Writes = (TrackKeys, ZBins, Line, Parents, Sites, Vertices, TrackVertices);

    fn new(setup: &mut Setup) -> Result<Self> {
        let rules = Rules::new(setup)?;
        setup.input::<TrackList>()?;
        Ok(Self { rules })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (list,) = reads;
        let (keys, bins, line, parents, sites, vertices, assigned) = writes;
        let gpu = gpu.recorder();
        let work = Work { keys, bins, line, parents, sites, vertices, assigned };
        record(&self.rules, list, work, gpu);
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (list,) = reads;
        let (keys, bins, line, parents, sites, vertices, assigned) = writes;
        let notes = &mut **batch.notes();
        let scratch = &mut *batch.scratch::<adaptive::Scratch>();
        let work = Work { keys, bins, line, parents, sites, vertices, assigned };
        compute(&self.rules, list, work, scratch, notes);
    }
}

/// The tables that the stage writes.
struct Work<'a> {
    keys: &'a mut TrackKeys,
    bins: &'a mut ZBins,
    line: &'a mut Line,
    parents: &'a mut Parents,
    sites: &'a mut Sites,
    vertices: &'a mut Vertices,
    assigned: &'a mut TrackVertices,
}

fn record(rules: &Rules, list: &TrackList, work: Work, gpu: &mut Recorder) {
    let Work { keys, bins, line, parents, sites, vertices, assigned } = work;
    let finder = &rules.finder;
    gpu.shape_like(keys, list);
    gpu.shape_like(assigned, list);
    gpu.shape_per_event(bins, Z_BINS);
    gpu.shape_like(parents, line);
    gpu.shape_like(sites, line);
    gpu.for_rows(&kernels::KEYS, list).read(list).write(keys).write(assigned).constant("finder", finder).notes();
    gpu.sort(keys, bins, line, rules.limit);

    let is_fused = rules.fused && !gpu.unfused();
    if is_fused && rules.adaptive.is_none() {
        gpu.for_events(&kernels::FUSED)
            .read(list)
            .write(line)
            .atomic(parents)
            .write(sites)
            .constant("finder", finder)
            .allowance(&rules.allowance);
    } else {
        for kernel in [&kernels::GATHER, &kernels::DENSITY, &kernels::LINK, &kernels::LABEL] {
            gpu.for_rows(kernel, line)
                .read(list)
                .write(line)
                .atomic(parents)
                .constant("finder", finder)
                .allowance(&rules.allowance);
        }
        if let Some(adaptive) = &rules.adaptive {
            adaptive::record(adaptive, is_fused, line, sites, gpu);
        } else {
            let steps = [&kernels::FIT, &kernels::SPLIT, &kernels::REFIT];
            for kernel in &steps[..if finder.splits != 0 { steps.len() } else { 1 }] {
                gpu.for_rows(kernel, line).write(line).write(sites).constant("finder", finder);
            }
        }
    }

    gpu.scan(sites, ["is_vertex", "place"], vertices, None);
    for (kernel, is_per_vertex) in [(&kernels::WRITE, false), (&kernels::RANK, true), (&kernels::ASSIGN, false)] {
        let launch = if is_per_vertex { gpu.for_rows(kernel, vertices) } else { gpu.for_rows(kernel, line) };
        launch.read(line).read(sites).write(vertices).write(assigned);
    }
}

fn compute(rules: &Rules, list: &TrackList, work: Work, scratch: &mut adaptive::Scratch, notes: &mut Notes) {
    let Work { keys, bins, line, parents, sites, vertices, assigned } = work;
    let finder = &rules.finder;
    keys.shape_like(list);
    assigned.shape_like(list);
    bins.shape_per_event(list.events(), Z_BINS);
    for event in 0..list.events() {
        for row in list.event(event) {
            let track = list.row(row);
            assigned.vertex_id[row] = initial_assignment(finder, &track);
            let bin = (track.z0 * finder.bins_per_mm + (Z_BINS / 2) as f32).clamp(0.0, (Z_BINS - 1) as f32);
            keys.bin[row] =
                if assigned.vertex_id[row] == UNATTACHED { (event * Z_BINS) as u32 + bin as u32 } else { NONE };
            // Adding zero turns -0 into +0, which has the same bin.
            keys.key[row] = ordered_bits(track.z0 + 0.0);
            if assigned.vertex_id[row] == INVALID {
                notes.add(event, rules.invalid);
            }
        }
    }
    let slots = [&mut keys.slot[..], &mut keys.grouped];
    let order =
        sort_on_cpu([&keys.bin, &keys.key], slots, [&mut bins.count, &mut bins.first], line, rules.limit, notes);
    line.source.copy_from_slice(order);

    parents.shape_like(line);
    sites.shape_like(line);
    for event in 0..line.events() {
        cluster::cluster(rules, list, line.event(event), line, &mut parents.parent, notes);
    }
    match &rules.adaptive {
        Some(adaptive) => adaptive::compute(adaptive, line, sites, scratch),
        None => (0..line.events()).for_each(|event| fit::fit_and_split(finder, line.event(event), line, sites)),
    }
    output::write(line, sites, vertices, assigned, &mut parents.parent, notes);
}

/// Comparisons are written so that NaN is invalid.
fn initial_assignment(finder: &Finder, track: &ListedTrack) -> i32 {
    let is_valid = track.z0.abs() <= finder.max_z
        && track.var_z0 >= finder.min_variance
        && track.var_z0 <= finder.max_variance
        && track.pt >= 0.0
        && track.pt.is_finite();
    match (track.is_selected != 0, is_valid) {
        (false, _) => NOT_SELECTED,
        (true, true) => UNATTACHED,
        (true, false) => INVALID,
    }
}
