//! Keeps the links that are returned, which leaves disjoint chains, and marks where they start.

use helixa_shaders::tpc as kernels;

use super::grid::Clusters;
use super::links::Neighbours;
use crate::audit::{Audit, Verdict, steps};
use crate::chain;
use crate::prelude::*;

/// A chain needs so many clusters to have a start hit.
pub(super) const MIN_CHAIN: u32 = 3;

table! {
    /// For each of the [`Clusters`], its links that are returned, or [`NONE`].
    pub struct Chains("chains") of ChainLink {
        up: u32,
        down: u32,
        /// Of a start hit, the clusters in its chain. Otherwise 0.
        length: u32,
    }
}

steps! { "tpc_cleaner":
    LINKS "outward links" {
        RETURNED "not returned" "the outer cluster links to another, or to none" needs_hits;
    }
    CHAINS "linked clusters" {
        LENGTH "short chain" "clusters" needs_hits;
    }
}

#[derive(Resource)]
struct Rules(Option<Audit>);

pub(crate) fn plugin(setup: &mut Setup) -> Result<()> {
    let rules = Rules(setup.audit_of(STEPS));
    setup.table::<Chains>()?.resource(rules).system(clean_links)
}

fn clean_links(
    InMut(backend): On,
    rules: Res<Rules>,
    (clusters, neighbours): (Reads<Clusters>, Reads<Neighbours>),
    mut chains: Writes<Chains>,
) {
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
            if let Some(audit) = &rules.0 {
                report(audit, &clusters, neighbours, chains);
            }
        }
    }
}

fn report(audit: &Audit, clusters: &Clusters, neighbours: &Neighbours, chains: &Chains) {
    for cluster in (0..chains.rows()).filter(|&cluster| neighbours.up[cluster] != NONE) {
        let own = chains.row(cluster);
        let hits = clusters.hits([cluster as u32, neighbours.up[cluster]].into_iter());
        audit.judge(&LINKS, &hits, &Verdict::default().demand(&RETURNED, own.up != NONE));
        if own.up != NONE && own.down == NONE {
            let hits = clusters.hits(chain(cluster as u32, &chains.up));
            audit.judge(
                &CHAINS,
                &hits,
                &Verdict::default().test(&LENGTH, own.length != 0, hits.len() as f32, MIN_CHAIN as f32),
            );
        }
    }
}
