//! Kills the longer of two cells that end on one hit and point the same way.
//!
//! Such cells come from overlapping modules and from pairs that skip a layer. A killed cell still
//! kills others, so no order is involved.

use glam::Vec3;
use helixa_core::hits::Hits;
use helixa_shaders::fishbone as kernels;

use crate::hit_index::Points;
use crate::links::{Cells, CellsByHit};
use crate::prelude::*;

settings! {
    pub struct FishboneSettings("fishbone") {
        /// With false, no cell is killed.
        enabled: bool = true;
        /// Two cells within this angle in rad are the same.
        max_angle: f64 = 0.003162, between(0.0, 0.5);
    }
}

table! {
    /// One row for each of the [`Cells`].
    pub struct Killed("killed") of KilledRow { is_dead: u32 }
}

constants! {
    #[derive(Resource)]
    struct Fishbone { enabled: u32, max_sin2: f32 }
}

pub(crate) fn plugin(setup: &mut Setup) -> Result<()> {
    let settings: FishboneSettings = setup.settings()?;
    let rules = Fishbone { enabled: settings.enabled.into(), max_sin2: settings.max_angle.sin().powi(2) as f32 };
    setup.table::<Killed>()?.resource(rules).system(kill_parallel)
}

fn kill_parallel(
    InMut(backend): On,
    rules: Res<Fishbone>,
    hits: Reads<Hits>,
    points: Reads<Points>,
    cells: Reads<Cells>,
    by_hit: Reads<CellsByHit>,
    mut killed: Writes<Killed>,
) {
    let (hits, points, cells, by_hit, killed) = (*hits, *points, *cells, *by_hit, &mut **killed);
    match backend {
        Backend::Gpu(gpu) => {
            gpu.shape_like(killed, cells);
            gpu.for_rows(&kernels::KILL, cells)
                .read(hits)
                .read(points)
                .read(cells)
                .read(by_hit)
                .write(killed)
                .constant("fishbone", &*rules);
        }
        Backend::Cpu(_) => {
            killed.shape_like(cells);
            if rules.enabled != 0 {
                for (cell, is_dead) in killed.is_dead.iter_mut().enumerate() {
                    *is_dead = has_shorter_twin(&rules, hits, points, cells, by_hit, cell).into();
                }
            }
        }
    }
}

fn has_shorter_twin(
    rules: &Fishbone,
    hits: &Hits,
    points: &Points,
    cells: &Cells,
    by_hit: &CellsByHit,
    cell: usize,
) -> bool {
    let position = |point: usize| Vec3::new(points.x[point], points.y[point], points.z[point]);
    let (inner, outer) = (cells.inner[cell] as usize, cells.outer[cell] as usize);
    let own = position(inner) - position(outer);
    (by_hit.first[outer] as usize..by_hit.after[outer] as usize).filter(|&other| other != cell).any(|other| {
        let rival = cells.inner[other] as usize;
        let theirs = position(rival) - position(outer);
        // The cross product keeps its precision at small angles. The dot product would not.
        if own.cross(theirs).length_squared() > rules.max_sin2 * own.length_squared() * theirs.length_squared() {
            return false;
        }
        let (own_hit, rival_hit) = (points.source[inner] as usize, points.source[rival] as usize);
        let is_shorter = (theirs.length_squared(), rival_hit) < (own.length_squared(), own_hit);
        is_shorter && (hits.module[own_hit] != hits.module[rival_hit] || hits.module[own_hit] == NONE)
    })
}
