//! ALICE's neighbours finder. Each cluster links to the two clusters, two pad rows further in and two further out, that
//! make the straightest line with it.

mod audit;
mod search;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use helixa_core::export::{Columns, Tables, Values, When};
use helixa_shaders::tpc::links as kernels;

use self::search::{CANDIDATE_BITS, NeighbourRow, RowSearch};
use super::chamber::Chamber;
use super::grid::{Clusters, RowBins, RowGrids};
use crate::audit::Audit;
use crate::prelude::*;

const CLUSTERS_OVER_MAX_CANDIDATES: &str = "Some clusters had more candidates in the outer pad row than are tried. \
    Those of highest z were left out, so these clusters may have wrong links, which can cost tracks in dense regions. \
    Raise `tpc.max_candidates`.";
const TOO_MANY_NEIGHBOURS: &str = "Linking the clusters needed more comparisons than the work limit allows. The \
    clusters with the most candidates got no links, so tracks may be missing in the densest region. Raise \
    `tpc.max_million_tests`, or lower `tpc.window`.";

/// A cluster counts towards `max_million_tests` only if it has at least this number of pairs of candidates.
const TESTS_PER_UNIT: u32 = 4096;

settings! {
    pub struct LinkSettings("tpc") {
        /// The half width in mm of the window in y in which a cluster's neighbours are sought, two pad rows further in
        /// and out. The window is centred on the straight line from the beam through the cluster. Raising it links
        /// softer and more displaced tracks, and takes longer.
        window: f64 = 30.0, positive;
        /// The largest |dz/dr| from a cluster to its neighbour, with r measured across the pad rows. Raising it links
        /// more forward tracks, and takes longer. 0 chooses another window in z: within `window` mm of the line from
        /// the origin, which suits only tracks from near z = 0.
        dzdr: f64 = 2.5, non_negative;
        /// The largest kink of a link, in mm. Where the pad rows are evenly spaced, the middle cluster may lie 0.7
        /// times this far from the midpoint of its two neighbours. Lowering it removes chance links, and then those of
        /// soft tracks.
        max_kink: f64 = 60.0, positive;
        /// The most candidates in the outer pad row that a cluster tries, starting from low z. Clusters with more are
        /// counted in a warning. Raising it gives better links in dense events, and takes longer.
        max_candidates: u32 = 100, between(1.0, f64::from(1 << CANDIDATE_BITS));
        /// A work limit on the pairs of an inner and an outer candidate that are tried in one event, in millions. Only
        /// clusters with at least 4096 pairs are counted. Beyond it, those with the most pairs get no links, with a
        /// warning.
        max_million_tests: u32 = 500, between(1.0, Allowance::MAX_MILLIONS);
    }
}

table! {
    /// For each of the [`Clusters`], its outer and its inner neighbour. Either both are [`NONE`], or neither is.
    pub struct Neighbours("neighbours") of Neighbour { up: u32, down: u32 }
}

table! {
    /// The number of pairs of candidates that each of the [`Clusters`] would try.
    struct PairTests("pair_tests") of PairTest { tests: u32 }
}

constants! {
    struct LinkCuts { window: f32, dzdr: f32, max_kink2: f32, max_candidates: u32, overflow_note: u32 }
}

/// The stage `tpc_links`.
pub(crate) struct NeighbourFinder {
    chamber: Chamber,
    cuts: LinkCuts,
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
        let cuts = LinkCuts {
            window: window as f32,
            dzdr: dzdr as f32,
            max_kink2: (max_kink * max_kink) as f32,
            max_candidates,
            overflow_note: overflow.index(),
        };
        Ok(Self { chamber: Chamber::of(setup.detector)?, cuts, overflow, allowance, audit: setup.audit() })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (grids, bins, clusters) = reads;
        let (neighbours,) = writes;
        let gpu = gpu.recorder();
        gpu.shape_like(neighbours, clusters);
        let mut allowance = self.allowance;
        if gpu.rationed() {
            let tests = &mut PairTests::default();
            gpu.shape_like(tests, clusters);
            let count = self.chamber.bind(gpu.for_rows(&kernels::COUNT_TESTS, clusters));
            count.read(grids).read(bins).read(clusters).write(tests).constant("cuts", &self.cuts);
            allowance = gpu.ration_tests(tests, "tests", &allowance);
        }
        let launch = self.chamber.bind(gpu.for_rows(&kernels::LINK, clusters)).read(grids).read(bins).read(clusters);
        launch.write(neighbours).constant("cuts", &self.cuts).allowance(&allowance);
        gpu.for_events(&kernels::UNLINK).write(neighbours).constant("cuts", &self.cuts).notes();
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (grids, bins, clusters) = reads;
        let (neighbours,) = writes;
        let notes = &mut **batch.notes();
        let neighbour_rows = &mut *batch.scratch::<[NeighbourRow; 2]>();
        neighbours.shape_like(clusters);
        neighbours.up.fill(NONE);
        neighbours.down.fill(NONE);
        let input = Input { grids, bin_starts: &bins.first, clusters };
        for event in 0..clusters.events() {
            Linker { stage: self, input, neighbour_rows, neighbours, notes, event }.link_event();
        }
        if let Some(audit) = self.audit.as_ref().filter(|_| !notes.is_limited(0)) {
            audit::run(audit, self, input, neighbours, neighbour_rows);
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

/// The tables that the search reads.
#[derive(Clone, Copy)]
struct Input<'a> {
    grids: &'a RowGrids,
    /// The column `first` of [`RowBins`].
    bin_starts: &'a [u32],
    clusters: &'a Clusters,
}

/// The CPU's search of one event.
struct Linker<'a> {
    stage: &'a NeighbourFinder,
    input: Input<'a>,
    neighbour_rows: &'a mut [NeighbourRow; 2],
    neighbours: &'a mut Neighbours,
    notes: &'a mut Notes,
    event: usize,
}

impl Linker<'_> {
    /// An event that exceeds the work limit is searched twice more: to count each cluster's pairs, and to link those
    /// clusters that the limit allows.
    fn link_event(&mut self) {
        let allowance = self.stage.allowance;
        let mut units = 0;
        let is_within_limit = self.search(usize::MAX, &mut |pairs| {
            units += pairs / allowance.unit as usize;
            units <= allowance.units as usize
        });
        if is_within_limit {
            return;
        }
        let mut costs = Vec::new();
        self.search(0, &mut |pairs| {
            costs.push(pairs);
            true
        });
        self.notes.forget(self.event, self.stage.overflow);
        let most_pairs = allowance.most_tests(self.notes, self.event, costs.into_iter());
        self.search(most_pairs, &mut |_| true);
    }

    /// Links the clusters that have at most `most_pairs` pairs of candidates. It shows `goes_on` the pairs of each
    /// costly cluster, and returns false if that does.
    fn search(&mut self, most_pairs: usize, goes_on: &mut dyn FnMut(usize) -> bool) -> bool {
        dispatch!(Level::new(), simd => self.search_with(simd, most_pairs, goes_on))
    }

    #[inline(always)]
    fn search_with<S: Simd>(&mut self, simd: S, most_pairs: usize, goes_on: &mut dyn FnMut(usize) -> bool) -> bool {
        let Self { stage, input, event, .. } = *self;
        let packed = &input.clusters.packed[..];
        for grid_index in input.grids.event(event) {
            let Some(mut search) = RowSearch::new(stage, input, grid_index, self.neighbour_rows) else { continue };
            search.most_pairs = most_pairs;
            let grid = input.grids.row(grid_index);
            let max_kink2 = search.max_kink2;
            for cluster in grid.clusters(input.bin_starts) {
                let point = grid.unpack(packed[cluster]);
                let outcome = search.straightest_pair(simd, &stage.cuts, input.bin_starts, point, max_kink2);
                if outcome.outer_candidates > stage.cuts.max_candidates as usize && outcome.pairs <= most_pairs {
                    self.notes.add(event, stage.overflow);
                }
                self.neighbours.set(cluster, outcome.best.unwrap_or(Neighbour { up: NONE, down: NONE }));
                if outcome.pairs >= TESTS_PER_UNIT as usize && !goes_on(outcome.pairs) {
                    return false;
                }
            }
        }
        true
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
