//! The neighbours finder. Each cluster chooses the two clusters, two rows further in and two rows
//! further out, that make the straightest line with it.

use glam::Vec2;
use helixa_shaders::tpc as kernels;

use super::chamber::Chamber;
use super::grid::{Clusters, RowBins, RowGrid, RowGrids};
use crate::prelude::*;

/// Neighbours are so many rows away.
pub(super) const ROW_STEP: usize = 2;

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
        max_candidates: u32 = 100, between(1.0, 10_000.0);
    }
}

table! {
    /// For each of the [`Clusters`], two others or [`NONE`] twice.
    pub struct Neighbours("neighbours") of Neighbour { up: u32, down: u32 }
}

constants! {
    struct Finder { window: f32, dzdr: f32, max_kink2: f32, max_candidates: u32, overflow_note: u32 }
}

#[derive(Resource)]
struct Rules {
    chamber: Chamber,
    finder: Finder,
    overflow: Note,
}

pub(crate) fn plugin(setup: &mut Setup) -> Result<()> {
    let LinkSettings { window, dzdr, max_kink, max_candidates } = setup.settings()?;
    let overflow = setup.note("clusters_over_max_candidates");
    let finder = Finder { window: window as f32, dzdr: dzdr as f32, max_kink2: (max_kink * max_kink) as f32, max_candidates, overflow_note: overflow.index() };
    let rules = Rules { chamber: Chamber::of(setup.detector)?, finder, overflow };
    setup.table::<Neighbours>()?.resource(rules).system(find_neighbours)
}

/// The clusters in a window, with their offsets from the middle cluster times the other step in x.
#[derive(Default)]
struct Candidates {
    clusters: Vec<(u32, Vec2)>,
    count: usize,
}

impl Candidates {
    #[inline(always)]
    fn find(&mut self, row: &OtherRow, firsts: &[u32], packed: &[u32], point: Vec2) {
        let (centre, mut count) = (point * row.scale, 0);
        let (low, high) = (centre - row.reach, centre + row.reach);
        for run in row.grid.runs(firsts, low, high) {
            if self.clusters.len() < count + run.len() {
                self.clusters.resize(count + run.len(), (0, Vec2::ZERO));
            }
            for (&packed, cluster) in packed[run.clone()].iter().zip(run.start as u32..) {
                let other = row.grid.unpack(packed);
                self.clusters[count] = (cluster, (other - point) * row.other_step);
                count += usize::from((other.x >= low.x) & (other.x <= high.x) & (other.y >= low.y) & (other.y <= high.y));
            }
        }
        self.count = count;
    }
}

/// A row to search, as the middle row sees it.
struct OtherRow {
    grid: RowGrid,
    scale: Vec2,
    reach: Vec2,
    other_step: f32,
}

fn find_neighbours(
    InMut(backend): On,
    rules: Res<Rules>,
    (grids, bins, clusters): (Reads<RowGrids>, Reads<RowBins>, Reads<Clusters>),
    mut neighbours: Writes<Neighbours>,
    mut candidates: Local<[Candidates; 2]>,
) {
    let (grids, bins, clusters, neighbours) = (*grids, *bins, *clusters, &mut **neighbours);
    let (chamber, finder, [ups, downs]) = (&rules.chamber, &rules.finder, &mut *candidates);
    let notes = match backend {
        Backend::Cpu(notes) => notes,
        Backend::Gpu(gpu) => {
            gpu.shape_like(neighbours, clusters);
            let launch = chamber.give(gpu.for_rows(&kernels::LINK, clusters)).read(grids).read(bins).read(clusters);
            launch.write(neighbours).constant("finder", finder).notes();
            return;
        }
    };
    neighbours.shape_like(clusters);
    neighbours.up.fill(NONE);
    neighbours.down.fill(NONE);
    for place in 0..grids.rows() {
        let (row, grid) = (place % chamber.rows.len(), grids.row(place));
        let own = bins.first[grid.first_bin as usize] as usize..bins.first[(grid.first_bin + grid.bins - 1) as usize] as usize;
        if own.is_empty() || row < ROW_STEP || row + ROW_STEP >= chamber.rows.len() {
            continue;
        }
        let [x, up_x, down_x] = [row, row + ROW_STEP, row - ROW_STEP].map(|row| chamber.rows[row].x);
        let other_row = |place: usize, other_x: f32, opposite_x: f32| {
            let (ratio, is_slope) = (other_x / x, finder.dzdr != 0.0);
            let reach = Vec2::new(finder.window, if is_slope { finder.dzdr * (other_x - x).abs() } else { finder.window });
            OtherRow { grid: grids.row(place), scale: Vec2::new(ratio, if is_slope { 1.0 } else { ratio }), reach, other_step: opposite_x - x }
        };
        let (up_row, down_row) = (other_row(place + ROW_STEP, up_x, down_x), other_row(place - ROW_STEP, down_x, up_x));
        let limit = finder.max_kink2 * ((up_x - x) * (up_x - x) + (down_x - x) * (down_x - x));
        for cluster in own {
            let point = grid.unpack(clusters.packed[cluster]);
            ups.find(&up_row, &bins.first, &clusters.packed, point);
            downs.find(&down_row, &bins.first, &clusters.packed, point);
            if ups.count > finder.max_candidates as usize {
                notes.add(place / chamber.places(), rules.overflow);
            }
            let tried = &ups.clusters[..ups.count.min(finder.max_candidates as usize)];
            // A kink above zero orders as its bits do, and below them come the two places in the lists.
            let mut best = u64::from(limit.to_bits()) << 32;
            for (&(_, down), pair) in downs.clusters[..downs.count].iter().zip((0..).step_by(tried.len().max(1))) {
                for (&(_, up), pair) in tried.iter().zip(pair..) {
                    best = best.min(u64::from((down - up).length_squared().to_bits()) << 32 | pair);
                }
            }
            if (best >> 32) < limit.to_bits().into() {
                let (pair, width) = (best as u32, tried.len() as u32);
                neighbours.set(cluster, Neighbour { up: tried[(pair % width) as usize].0, down: downs.clusters[(pair / width) as usize].0 });
            }
        }
    }
}
