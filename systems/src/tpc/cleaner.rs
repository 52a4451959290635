//! Keeps the links that are returned, which leaves disjoint chains, and marks where they start.

use helixa_core::export::{Columns, Part, Tables, Values};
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

/// The stage `tpc_cleaner`.
pub(crate) struct LinkCleaner {
    audit: Option<Audit>,
}

impl Stage for LinkCleaner {
    const NAME: &'static str = "tpc_cleaner";
    const ROLE: Role = Role::Tracking;
    type Reads = (Clusters, Neighbours);
    type Writes = (Chains,);

    fn new(setup: &mut Setup) -> Result<Self> {
        Ok(Self { audit: setup.audit() })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (_, neighbours) = reads;
        let (chains,) = writes;
        let gpu = gpu.recorder();
        gpu.shape_like(chains, neighbours);
        for kernel in [&kernels::CLEAN, &kernels::START] {
            gpu.for_rows(kernel, neighbours).read(neighbours).write(chains).define("MIN_CHAIN", MIN_CHAIN);
        }
    }

    fn on_cpu(&self, _: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (clusters, neighbours) = reads;
        let (chains,) = writes;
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
        if let Some(audit) = &self.audit {
            report(audit, clusters, neighbours, chains);
        }
    }

    fn exports() -> Vec<Export> {
        let links = Export::table::<Chains>().named("links").as_part(Part::MoreColumns);
        vec![links.reading::<Clusters>().computed(cleaned_link_columns)]
    }

    fn cuts() -> &'static [&'static Step] {
        STEPS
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

/// The file of `--keep links` also gets the links that are left, and marks the clusters that start a chain.
fn cleaned_link_columns<'a>(tables: &Tables<'a>) -> Columns<'a> {
    let (clusters, chains): (&Clusters, &Chains) = (tables.required(), tables.required());
    let order = clusters.input_order();
    let is_start = order.iter().map(|&cluster| i32::from(chains.length[cluster] != 0));
    vec![
        ("clean_up", clusters.linked_hits(&order, &chains.up)),
        ("clean_down", clusters.linked_hits(&order, &chains.down)),
        ("start", Values::Integers(is_start.collect())),
    ]
}
