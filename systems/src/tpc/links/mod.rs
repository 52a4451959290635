//! The neighbours finder. Each cluster chooses the two clusters, two rows further in and two rows
//! further out, that make the straightest line with it.

mod audit;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use glam::{Vec2, Vec4};
use helixa_core::export::{Columns, Tables, Values, When};
use helixa_shaders::tpc as kernels;

use super::chamber::Chamber;
use super::grid::{Clusters, RowBins, RowGrid, RowGrids};
use crate::audit::Audit;
use crate::physics::lanes::{Floats, LANES, Mask, first_bits, load, pad, write_set};
use crate::prelude::*;

const CLUSTERS_OVER_MAX_CANDIDATES: &str = "Some clusters had more neighbours in the outer pad row than are compared, \
    so their links may not be the straightest. In dense regions that can cost tracks. Raise `tpc.max_candidates`.";
const TOO_MANY_NEIGHBOURS: &str = "The search for each cluster's neighbours needed more comparisons than the work \
    limit allows, so the event was given up and has no links or tracks. Raise `tpc.max_million_tests`, or narrow \
    `tpc.window`.";

/// Neighbours are so many rows away.
pub(super) const ROW_STEP: usize = 2;
/// The bits of an outer candidate's place in its list.
const UP_BITS: u32 = 10;
/// Clusters with fewer pairs of candidates are not charged.
const TESTS_PER_UNIT: u32 = 4096;

settings! {
    pub struct LinkSettings("tpc") {
        /// A neighbour is within so many mm in y of the line from the beam.
        window: f64 = 30.0, positive;
        /// It is within this slope in z. With 0, it is within `window` of the line from z = 0.
        dzdr: f64 = 2.5, non_negative;
        /// The largest kink, as a length in mm. With equal steps, the middle cluster may be
        /// 0.7 times this off the line through the others.
        max_kink: f64 = 60.0, positive;
        /// Only the first so many outer candidates are tried. Clusters with more are counted.
        max_candidates: u32 = 100, between(1.0, f64::from(1 << UP_BITS));
        /// Work limit: pairs of candidates tried in one event, in millions. Only clusters with 4096 pairs or more count.
        max_million_tests: u32 = 500, between(1.0, Allowance::MAX_MILLIONS);
    }
}

table! {
    /// For each of the [`Clusters`], two others or [`NONE`] twice.
    pub struct Neighbours("neighbours") of Neighbour { up: u32, down: u32 }
}

constants! {
    struct Finder { window: f32, dzdr: f32, max_kink2: f32, max_candidates: u32, overflow_note: u32 }
}

/// The stage `tpc_links`.
pub(crate) struct NeighbourFinder {
    chamber: Chamber,
    finder: Finder,
    overflow: Note,
    allowance: Allowance,
    audit: Option<Audit>,
}

impl Stage for NeighbourFinder {
    const NAME: &'static str = "tpc_links";
    const ROLE: Role = Role::Tracking;
    type Reads = (RowGrids, RowBins, Clusters);
    type Writes = (Neighbours,);

    fn new(setup: &mut Setup) -> Result<Self> {
        let LinkSettings { window, dzdr, max_kink, max_candidates, max_million_tests } = setup.settings()?;
        let overflow = setup.note("clusters_over_max_candidates", CLUSTERS_OVER_MAX_CANDIDATES);
        let note = setup.note("too_many_neighbours", TOO_MANY_NEIGHBOURS);
        let allowance = setup.allowance(max_million_tests, TESTS_PER_UNIT, note);
        let finder = Finder {
            window: window as f32,
            dzdr: dzdr as f32,
            max_kink2: (max_kink * max_kink) as f32,
            max_candidates,
            overflow_note: overflow.index(),
        };
        Ok(Self { chamber: Chamber::of(setup.detector)?, finder, overflow, allowance, audit: setup.audit() })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (grids, bins, clusters) = reads;
        let (neighbours,) = writes;
        let gpu = gpu.recorder();
        gpu.shape_like(neighbours, clusters);
        let launch = self.chamber.give(gpu.for_rows(&kernels::LINK, clusters)).read(grids).read(bins).read(clusters);
        launch.write(neighbours).constant("finder", &self.finder).allowance(&self.allowance);
        gpu.for_events(&kernels::UNLINK).write(neighbours).constant("finder", &self.finder).notes();
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (grids, bins, clusters) = reads;
        let (neighbours,) = writes;
        let notes = &mut **batch.notes();
        let others = &mut *batch.scratch::<[OtherRow; 2]>();
        neighbours.shape_like(clusters);
        neighbours.up.fill(NONE);
        neighbours.down.fill(NONE);
        dispatch!(Level::new(), simd => link_rows(simd, self, grids, &bins.first, &clusters.packed, others, neighbours, notes));
        for (event, rows) in clusters.offsets().ranges().enumerate() {
            if notes.is_stopped(event) {
                notes.forget(event, self.overflow);
                neighbours.up[rows.clone()].fill(NONE);
                neighbours.down[rows].fill(NONE);
            }
        }
        if let Some(audit) = self.audit.as_ref().filter(|_| !notes.is_stopped(0)) {
            audit::run(audit, self, (grids, &bins.first, clusters), neighbours, others);
        }
    }

    fn exports() -> Vec<Export> {
        let links = Export::table::<Neighbours>().named("links").written(When::KeptOrLast);
        vec![links.reading::<Clusters>().computed(link_columns)]
    }

    fn cuts() -> &'static [&'static Step] {
        audit::STEPS
    }
}

/// A row to search, as the middle row sees it.
#[derive(Default)]
struct OtherRow {
    grid: RowGrid,
    first: usize,
    /// Its clusters, with a block of padding.
    y: Vec<f32>,
    z: Vec<f32>,
    scale: Vec2,
    reach: Vec2,
    /// Those in the latest window, counted from `first`.
    found: Vec<u32>,
}

impl OtherRow {
    #[inline(always)]
    fn load(&mut self, finder: &Finder, grid: RowGrid, firsts: &[u32], packed: &[u32], x: f32, other_x: f32) {
        let (own, ratio, is_slope) = (grid.clusters(firsts), other_x / x, finder.dzdr != 0.0);
        pad(&mut self.y, packed[own.clone()].iter().map(|&packed| grid.unpack(packed).x));
        pad(&mut self.z, packed[own.clone()].iter().map(|&packed| grid.unpack(packed).y));
        self.found.resize(self.y.len() + LANES, 0);
        (self.grid, self.first, self.scale) = (grid, own.start, Vec2::new(ratio, if is_slope { 1.0 } else { ratio }));
        self.reach = Vec2::new(finder.window, if is_slope { finder.dzdr * (other_x - x).abs() } else { finder.window });
    }

    #[inline(always)]
    fn corners(&self, point: Vec2) -> [Vec2; 2] {
        [point * self.scale - self.reach, point * self.scale + self.reach]
    }

    /// Which of some clusters are in the window of a point in y, and which in z.
    #[inline(always)]
    fn window_tests<S: Simd>(&self, point: Vec2, y: Floats<S>, z: Floats<S>) -> [Mask<S>; 2] {
        let [low, high] = self.corners(point);
        [y.simd_ge(low.x) & y.simd_le(high.x), z.simd_ge(low.y) & z.simd_le(high.y)]
    }

    /// Returns how many clusters are in the window of a point.
    #[inline(always)]
    fn search<S: Simd>(&mut self, simd: S, firsts: &[u32], point: Vec2) -> usize {
        let [low, high] = self.corners(point);
        let (span, mut count) = (self.grid.span(firsts, low, high), 0);
        let (mut start, end) = (span.start - self.first, span.end - self.first);
        while start < end {
            let [in_y, in_z] = self.window_tests(point, load(simd, &self.y, start), load(simd, &self.z, start));
            count += write_set(simd, first_bits(in_y & in_z, end - start), start as u32, &mut self.found[count..]);
            start += LANES;
        }
        count
    }

    #[inline(always)]
    fn point(&self, found: u32) -> Vec2 {
        Vec2::new(self.y[found as usize], self.z[found as usize])
    }
}

#[inline(always)]
fn link_rows<S: Simd>(
    simd: S,
    stage: &NeighbourFinder,
    grids: &RowGrids,
    firsts: &[u32],
    packed: &[u32],
    others: &mut [OtherRow; 2],
    neighbours: &mut Neighbours,
    notes: &mut Notes,
) {
    for place in 0..grids.rows() {
        let Some(mut search) = RowSearch::new(stage, grids, firsts, packed, place, others) else { continue };
        let (grid, limit) = (grids.row(place), search.limit);
        for cluster in grid.clusters(firsts) {
            let (up_count, found) =
                search.straightest(simd, &stage.finder, firsts, grid.unpack(packed[cluster]), limit);
            if up_count > stage.finder.max_candidates as usize {
                notes.add(place / stage.chamber.places(), stage.overflow);
            }
            if let Some(found) = found {
                neighbours.set(cluster, found);
            }
            if !stage.allowance.covers(notes, grids, place, search.pairs) {
                break;
            }
        }
    }
}

/// The search for the neighbours of one row's clusters.
struct RowSearch<'a> {
    ups: &'a mut OtherRow,
    downs: &'a mut OtherRow,
    up_step: f32,
    down_step: f32,
    /// The largest of [`kinks2`].
    limit: f32,
    /// Those that the latest cluster tried.
    pairs: usize,
}

/// For outer and inner neighbours as seen from the middle cluster, each scaled by the other's step.
#[inline(always)]
fn kinks2(up_y: Vec4, up_z: Vec4, down: Vec2) -> Vec4 {
    (down.x - up_y) * (down.x - up_y) + (down.y - up_z) * (down.y - up_z)
}

impl<'a> RowSearch<'a> {
    /// `None` if the row has no clusters, or no rows to both sides.
    #[inline(always)]
    fn new(
        NeighbourFinder { chamber, finder, .. }: &NeighbourFinder,
        grids: &RowGrids,
        firsts: &[u32],
        packed: &[u32],
        place: usize,
        [ups, downs]: &'a mut [OtherRow; 2],
    ) -> Option<Self> {
        let (grid, row) = (grids.row(place), grids.pad_row[place] as usize);
        if grid.clusters(firsts).is_empty() || row < ROW_STEP || row + ROW_STEP >= chamber.rows.len() {
            return None;
        }
        let [x, up_x, down_x] = [row, row + ROW_STEP, row - ROW_STEP].map(|row| chamber.rows[row].x);
        ups.load(finder, grids.row(place + ROW_STEP), firsts, packed, x, up_x);
        downs.load(finder, grids.row(place - ROW_STEP), firsts, packed, x, down_x);
        let (up_step, down_step) = (up_x - x, down_x - x);
        Some(Self {
            ups,
            downs,
            up_step,
            down_step,
            pairs: 0,
            limit: finder.max_kink2 * (up_step * up_step + down_step * down_step),
        })
    }

    /// The number of outer candidates, and the pair with the least kink below `limit`.
    #[inline(always)]
    fn straightest<S: Simd>(
        &mut self,
        simd: S,
        finder: &Finder,
        firsts: &[u32],
        point: Vec2,
        limit: f32,
    ) -> (usize, Option<Neighbour>) {
        /// Outer candidates are tried so many at once.
        const BLOCK: usize = 4;
        let (ups, downs, up_step, down_step) = (&mut *self.ups, &mut *self.downs, self.up_step, self.down_step);
        let (up_count, down_count) = (ups.search(simd, firsts, point), downs.search(simd, firsts, point));
        // A kink above zero orders as its bits do. Below them come the two places in the lists.
        let (tried, mut best) = (up_count.min(finder.max_candidates as usize), u64::from(limit.to_bits()) << 32);
        self.pairs = tried * down_count;
        for first in (0..tried).step_by(BLOCK) {
            // The last is repeated to fill the block, and loses the tie.
            let block: [Vec2; BLOCK] =
                std::array::from_fn(|lane| (ups.point(ups.found[(first + lane).min(tried - 1)]) - point) * down_step);
            let (y, z) = (Vec4::from(block.map(|up| up.x)), Vec4::from(block.map(|up| up.y)));
            for (&down, index) in downs.found[..down_count].iter().zip(0u64..) {
                let kinks = kinks2(y, z, (downs.point(down) - point) * up_step);
                let least = kinks.min_element();
                let lane = kinks.cmpeq(Vec4::splat(least)).bitmask().trailing_zeros();
                best = best.min(u64::from(least.to_bits()) << 32 | index << UP_BITS | (first as u64 + u64::from(lane)));
            }
        }
        let found = ((best >> 32) < limit.to_bits().into()).then(|| Neighbour {
            up: ups.first as u32 + ups.found[best as usize & ((1 << UP_BITS) - 1)],
            down: downs.first as u32 + downs.found[(best as u32 >> UP_BITS) as usize],
        });
        (up_count, found)
    }
}

/// The file of `--keep links` has each cluster with its neighbours, in order of the hits' ids.
fn link_columns<'a>(tables: &Tables<'a>) -> Columns<'a> {
    let (clusters, neighbours): (&Clusters, &Neighbours) = (tables.required(), tables.required());
    let order = clusters.input_order();
    vec![
        ("hit_id", Values::Hits(order.iter().map(|&cluster| clusters.source[cluster]).collect())),
        ("up", clusters.linked_hits(&order, &neighbours.up)),
        ("down", clusters.linked_hits(&order, &neighbours.down)),
    ]
}
