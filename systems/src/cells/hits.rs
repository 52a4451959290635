//! Makes a hit of each cluster, at the mean of its cells by their charges, and at the time of its earliest.

use glam::Vec2;
use helixa_core::cells::{CellLinks, CellTimes, Cells, Clusters};
use helixa_core::detector::Modules;
use helixa_core::export::{Columns, Part, Tables, Values};
use helixa_core::hits::{Hit, HitTime, HitTimes, Hits};
use helixa_core::table::Column;
use helixa_shaders::cells as kernels;
use helixa_shaders::cells::measure::{measure_u, measure_v, start_cluster, widened_by_alignment, with_cell};
use helixa_shaders::cells::neighbours::{FiredCells, is_repeat};

use super::{Fired, Rules};
use crate::prelude::*;

table! {
    /// What the file of the hits has beside [`Hits`]. These errors lack the alignment error, which a reader adds.
    pub struct ClusterShapes("cluster_shapes") of ClusterShape {
        sigma_u: f32,
        sigma_v: f32,
        size_u: i32,
        n_cells: u32,
        charge: f32,
    }
}

/// The stage `cluster_hits`.
pub(super) struct HitMaker(Rules);

impl Stage for HitMaker {
    const NAME: &'static str = "cluster_hits";
    type Reads = (Cells, Option<CellTimes>, CellLinks, Clusters, Modules);
    type Writes = (Hits, ClusterShapes);

    fn new(setup: &mut Setup) -> Result<Self> {
        Rules::new(setup).map(Self)
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (cells, times, links, clusters, modules) = reads;
        let (hits, shapes) = writes;
        let gpu = gpu.recorder();
        gpu.shape_like(hits, clusters);
        gpu.shape_like(shapes, clusters);
        gpu.for_rows(&kernels::MAKE_HITS, clusters)
            .read(cells)
            .read_optional(times)
            .read(links)
            .read(clusters)
            .read(modules)
            .atomic(hits)
            .write(shapes)
            .constant("rule", &self.0.neighbourhood)
            .list("sensors", &self.0.sensors);
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (cells, times, links, clusters, modules) = reads;
        let (hits, shapes) = writes;
        let fired = Fired { cells, times };
        let sensor_of = |row: u32| &self.0.sensors[modules.layer[fired.module_of(row) as usize] as usize];
        let mut sums = batch.scratch::<Vec<_>>();
        let sums = &mut *sums;
        sums.clear();
        sums.extend(clusters.source.iter().map(|&first| start_cluster(fired.key_of(first))));
        for (&root, row) in links.root.iter().zip(0..).filter(|&(&root, _)| root != NONE) {
            if !is_repeat(&fired, self.0.neighbourhood.time_window, root, row) {
                let cluster = &mut sums[links.cluster[root as usize] as usize];
                *cluster =
                    with_cell(*cluster, fired.key_of(row), cells.charge[row as usize], sensor_of(row).charge_offset);
            }
        }
        hits.reshape_like(clusters);
        shapes.reshape_like(clusters);
        for (row, (&first, sums)) in clusters.source.iter().zip(sums).enumerate() {
            let (module, sensor) = (fired.module_of(first), sensor_of(first));
            let plane = modules.row(module as usize);
            let (u, v) = (measure_u(sums, sensor, plane.half_u), measure_v(sums, sensor, plane.half_v));
            let [x, y, z] = plane.point(Vec2::new(u.position, v.position)).to_array();
            let [sigma_u, sigma_v] = [u.error, v.error].map(|error| widened_by_alignment(error, sensor));
            hits.set(row, Hit { x, y, z, sigma_u, sigma_v, module, layer: plane.layer as u16, size_v: v.size as i16 });
            let (n_cells, charge) = (sums.cells, sums.charge);
            shapes.set(row, ClusterShape { sigma_u: u.error, sigma_v: v.error, size_u: u.size, n_cells, charge });
        }
    }

    fn exports() -> Vec<Export> {
        vec![Export::table::<Hits>().reading::<ClusterShapes>().computed(hit_columns)]
    }
}

/// The columns are those that a table of hits is read by.
fn hit_columns<'a>(tables: &Tables<'a>) -> Columns<'a> {
    let (hits, shapes): (&Hits, &ClusterShapes) = (tables.required(), tables.required());
    let mut columns = vec![
        ("hit_id", Values::HitsOfBatch((0..hits.rows() as u32).collect())),
        ("layer", Values::Plain(Column::U16(&hits.layer))),
        ("module_id", Values::Modules((&hits.module).into())),
    ];
    columns.extend(
        [("x", &hits.x), ("y", &hits.y), ("z", &hits.z)]
            .map(|(name, values)| (name, Values::Plain(Column::F32(values)))),
    );
    columns.extend(shapes.named_columns().into_iter().map(|(name, values)| (name, Values::Plain(values))));
    columns.insert(columns.len() - 2, ("size_v", Values::Plain(Column::I16(&hits.size_v))));
    columns
}

/// The stage `cluster_times`.
pub(super) struct HitTimer(Rules);

impl Stage for HitTimer {
    const NAME: &'static str = "cluster_times";
    type Reads = (CellTimes, CellLinks, Clusters, Hits);
    type Writes = (HitTimes,);

    fn new(setup: &mut Setup) -> Result<Self> {
        setup.input::<CellTimes>()?;
        Rules::new(setup).map(Self)
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (cell_times, links, clusters, hits) = reads;
        let (times,) = writes;
        let gpu = gpu.recorder();
        gpu.shape_like(times, clusters);
        let launch = gpu.for_rows(&kernels::TIME_HITS, clusters).read(cell_times).read(links).read(clusters).read(hits);
        launch.write(times).list("sensors", &self.0.sensors);
    }

    fn on_cpu(&self, _: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (cell_times, links, clusters, hits) = reads;
        let (times,) = writes;
        times.reshape_like(clusters);
        for (row, &layer) in hits.layer.iter().enumerate() {
            times.set(row, HitTime { t: f32::MAX, sigma_t: self.0.sensors[usize::from(layer)].sigma_t });
        }
        for (&root, &time) in links.root.iter().zip(&cell_times.t).filter(|&(&root, _)| root != NONE) {
            let earliest = &mut times.t[links.cluster[root as usize] as usize];
            *earliest = earliest.min(time);
        }
    }

    fn exports() -> Vec<Export> {
        vec![Export::table::<HitTimes>().named("hits").as_part(Part::MoreColumns)]
    }
}
