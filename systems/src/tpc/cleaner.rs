//! Keeps the links that are returned, which leaves disjoint chains, and marks where they start.

use helixa_shaders::tpc as kernels;

use super::links::Neighbours;
use crate::prelude::*;

/// A chain needs so many clusters to have a start hit.
pub(super) const MIN_CHAIN: u32 = 3;

table! {
    /// For each of the [`Clusters`](super::grid::Clusters), its links that are returned, or [`NONE`].
    pub struct Chains("chains") of ChainLink {
        up: u32,
        down: u32,
        /// Of a start hit, the clusters in its chain. Otherwise 0.
        length: u32,
    }
}

pub(crate) fn plugin(setup: &mut Setup) -> Result<()> {
    setup.table::<Chains>()?.system(clean_links)
}

fn clean_links(InMut(backend): On, neighbours: Reads<Neighbours>, mut chains: Writes<Chains>) {
    let (neighbours, chains) = (*neighbours, &mut **chains);
    match backend {
        Backend::Gpu(gpu) => {
            gpu.shape_like(chains, neighbours);
            for kernel in [&kernels::CLEAN, &kernels::START] {
                gpu.for_rows(kernel, neighbours).read(neighbours).write(chains).define("MIN_CHAIN", MIN_CHAIN);
            }
        }
        Backend::Cpu(_) => {
            chains.shape_like(neighbours);
            let returned = |cluster: usize, there: &[u32], back: &[u32]| {
                let is_returned = back[(there[cluster] as usize).min(back.len() - 1)] == cluster as u32;
                std::hint::select_unpredictable(is_returned, there[cluster], NONE)
            };
            // An up link leads to a later cluster, whose length is known by then.
            for cluster in (0..neighbours.rows()).rev() {
                let (up, down) = (
                    returned(cluster, &neighbours.up, &neighbours.down),
                    returned(cluster, &neighbours.down, &neighbours.up),
                );
                let beyond = chains.length[(up as usize).min(neighbours.rows() - 1)] * u32::from(up != NONE);
                chains.set(cluster, ChainLink { up, down, length: beyond + 1 });
            }
            for (length, &down) in chains.length.iter_mut().zip(&chains.down) {
                *length *= u32::from((down == NONE) & (*length >= MIN_CHAIN));
            }
        }
    }
}
