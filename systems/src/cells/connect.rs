//! Finds which cells belong together, as the connected components of their neighbourhood.

use helixa_core::cells::{CellLinks, CellTimes, Cells, Cluster, Clusters};
use helixa_core::export::{Columns, Tables, Values};
use helixa_core::table::Column;
use helixa_shaders::cells as kernels;
use helixa_shaders::cells::neighbours::{CHANNEL_BITS, CellForest, FiredCells, is_repeat, join_neighbours};

use super::{ClusterSettings, Fired, Rules};
use crate::prelude::*;

const REPEATED_CELLS: &str = "Some channels are listed more than once in an event. Each was used once, with its \
    largest charge. If they are separate signals, give the cells a time, and set `clusters.time_window`.";

table! {
    /// The masked cells, in read-out order. One more row follows, because a GPU's buffer cannot be empty.
    pub struct MaskedCells("masked_cells") of MaskedCell { module_row: u32, key: u32 }
}

constants! {
    struct Mask { cells: u32, repeat_note: u32 }
}

/// The stage `cluster`.
pub(super) struct CellConnector {
    rules: Rules,
    masked: Vec<[u32; 2]>,
    repeats: Note,
}

/// Returns each masked cell's module and key, in ascending order.
fn masked_cells(settings: &ClusterSettings, detector: &Detector) -> Result<Vec<[u32; 2]>> {
    let mut masked = Vec::new();
    for &[id, u, v] in &settings.masked {
        let refusal = |cause: String| Error::input(format!("setting `clusters.masked`: {cause}"));
        let row = detector.module_row(id).ok_or_else(|| refusal(format!("the detector has no module {id}")))?;
        let [columns, rows] = detector.channels_of(row as usize);
        if u >= columns || v >= rows || u.max(v) > u16::MAX.into() {
            return Err(refusal(format!("module {id} has {columns} by {rows} channels, and so no cell ({u}, {v})")));
        }
        masked.push([row, (v as u32) << CHANNEL_BITS | u as u32]);
    }
    masked.sort_unstable();
    Ok(masked)
}

/// Each cell points to an earlier one of its cluster, or to itself, or is `NONE`.
struct Forest<'a>(&'a mut [u32]);

impl Forest<'_> {
    #[inline(always)]
    fn root_of(&mut self, mut row: u32) -> u32 {
        while self.0[row as usize] != row {
            self.0[row as usize] = self.0[self.0[row as usize] as usize];
            row = self.0[row as usize];
        }
        row
    }
}

impl CellForest for Forest<'_> {
    #[inline(always)]
    fn join(&mut self, row: u32, earlier: u32) {
        if self.0[earlier as usize] != NONE {
            let roots = [self.root_of(row), self.root_of(earlier)];
            self.0[roots[0].max(roots[1]) as usize] = roots[0].min(roots[1]);
        }
    }
}

impl Stage for CellConnector {
    const NAME: &'static str = "cluster";
    type Reads = (Cells, Option<CellTimes>, MaskedCells);
    type Writes = (CellLinks, Clusters);

    fn new(setup: &mut Setup) -> Result<Self> {
        let rules = Rules::new(setup)?;
        // The modules of a table may not be known yet.
        let masked = match masked_cells(&setup.settings()?, setup.detector) {
            Err(_) if setup.detector.awaits_modules => Vec::new(),
            masked => masked?,
        };
        let rows = masked.iter().chain([&[NONE; 2]]).map(|&[module_row, key]| MaskedCell { module_row, key });
        setup.constant_table(MaskedCells::from_iter(rows))?;
        Ok(Self { rules, masked, repeats: setup.note("repeated_cells", REPEATED_CELLS) })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (cells, times, masked) = reads;
        let (links, clusters) = writes;
        let gpu = gpu.recorder();
        let mask = Mask { cells: self.masked.len() as u32, repeat_note: self.repeats.index() };
        gpu.shape_like(links, cells);
        gpu.for_rows(&kernels::START_CELLS, cells).read(cells).read(masked).write(links).constant("mask", &mask);
        gpu.for_rows(&kernels::JOIN_CELLS, cells)
            .read(cells)
            .read_optional(times)
            .atomic(links)
            .notes()
            .constant("mask", &mask)
            .constant("rule", &self.rules.neighbourhood);
        gpu.for_rows(&kernels::SETTLE_CELLS, cells).atomic(links);
        gpu.compact(links, ["is_first", "cluster"], clusters, None);
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (cells, times, _) = reads;
        let (links, clusters) = writes;
        let (fired, rule) = (Fired { cells, times }, &self.rules.neighbourhood);
        links.reshape_like(cells);
        clusters.clear();
        for (event, rows) in cells.offsets().ranges().enumerate() {
            let (begin, end) = (rows.start as u32, rows.end as u32);
            let mut forest = Forest(&mut links.root);
            for row in begin..end {
                let module = fired.module_of(row);
                if self.masked.binary_search(&[module, fired.key_of(row)]).is_ok() {
                    forest.0[row as usize] = NONE;
                    continue;
                }
                forest.0[row as usize] = row;
                if is_repeat(&fired, rule.time_window, begin, row) {
                    batch.add_note(event, self.repeats);
                }
                join_neighbours(&fired, &mut forest, rule, begin, row);
            }
            // Each cell's parent comes before it, and so already points to the root.
            for row in rows {
                let root = links.root.get(links.root[row] as usize).copied().unwrap_or(NONE);
                links.root[row] = root;
                links.last[row] = row as u32;
                links.is_first[row] = (root as usize == row).into();
                links.cluster[row] = clusters.rows() as u32;
                if root as usize == row {
                    clusters.push(Cluster { source: root });
                } else if root != NONE {
                    links.last[root as usize] = row as u32;
                }
            }
            clusters.end_event();
        }
    }

    fn exports() -> Vec<Export> {
        vec![Export::table::<CellLinks>().named("hit_cells").reading::<Cells>().computed(cell_columns)]
    }
}

/// Each cell with the id of its hit, which is -1 if it is masked.
fn cell_columns<'a>(tables: &Tables<'a>) -> Columns<'a> {
    let (cells, links): (&Cells, &CellLinks) = (tables.required(), tables.required());
    let id_in = |first: usize, root: u32| if root == NONE { -1 } else { (root as usize - first) as i32 };
    let ids = links.offsets().ranges().flat_map(|rows| rows.clone().map(move |row| id_in(rows.start, links.root[row])));
    vec![
        ("hit_id", Values::Integers(Vec::from_iter(ids).into())),
        ("module_id", Values::Modules((&cells.module).into())),
        ("channel_u", Values::Plain(Column::U16(&cells.channel_u))),
        ("channel_v", Values::Plain(Column::U16(&cells.channel_v))),
    ]
}
