//! Keeps only the mutual links, as ALICE does. That leaves disjoint chains, whose inner ends are the start hits.
//!
//! A link is mutual if the cluster that it leads to links back. Chance links rarely are, so this does most of the
//! rejecting that the loose cuts of the link search leave undone.

use helixa_core::export::{Columns, Part, Tables, Values};
use helixa_shaders::tpc as kernels;
use helixa_shaders::tpc::constants::MIN_CHAIN_LENGTH;

use super::grid::Clusters;
use super::links::Neighbours;
use crate::audit::{Audit, Verdict, steps};
use crate::chain;
use crate::prelude::*;

table! {
    /// For each of the [`Clusters`], its mutual links outwards and inwards, or [`NONE`].
    pub struct Chains("chains") of ChainLink {
        up: u32,
        down: u32,
        /// A start hit has the number of clusters in its chain here, and any other cluster has 0.
        length: u32,
    }
}

steps! { "tpc_cleaner":
    LINKS "outward links" {
        RETURNED "not returned" "the outer cluster does not link back to this one" needs_hits;
    }
    CHAINS "linked clusters" {
        LENGTH "short chain" "number of clusters in the chain of mutual links" needs_hits;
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
            gpu.for_rows(kernel, neighbours).read(neighbours).write(chains);
        }
    }

    fn on_cpu(&self, _: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (clusters, neighbours) = reads;
        let (chains,) = writes;
        chains.shape_like(neighbours);
        // An up link leads to a later cluster, so going backwards its length is already known.
        for cluster in (0..neighbours.rows()).rev() {
            let up = mutual_link(cluster, &neighbours.up, &neighbours.down);
            let down = mutual_link(cluster, &neighbours.down, &neighbours.up);
            let length_beyond = chains.length[(up as usize).min(neighbours.rows() - 1)] * u32::from(up != NONE);
            chains.set(cluster, ChainLink { up, down, length: length_beyond + 1 });
        }
        for (length, &down) in chains.length.iter_mut().zip(&chains.down) {
            *length *= u32::from((down == NONE) & (*length >= MIN_CHAIN_LENGTH));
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

/// Returns a cluster's link if its target links back, and otherwise [`NONE`]. It has no branch to mispredict.
#[inline(always)]
fn mutual_link(cluster: usize, links: &[u32], links_back: &[u32]) -> u32 {
    let target = (links[cluster] as usize).min(links_back.len() - 1);
    std::hint::select_unpredictable(links_back[target] == cluster as u32, links[cluster], NONE)
}

fn report(audit: &Audit, clusters: &Clusters, neighbours: &Neighbours, chains: &Chains) {
    for cluster in (0..chains.rows()).filter(|&cluster| neighbours.up[cluster] != NONE) {
        let link = chains.row(cluster);
        let hits = clusters.hits([cluster as u32, neighbours.up[cluster]].into_iter());
        audit.judge(&LINKS, &hits, &Verdict::default().demand(&RETURNED, link.up != NONE));
        if link.up != NONE && link.down == NONE {
            let hits = clusters.hits(chain(cluster as u32, &chains.up));
            let verdict =
                Verdict::default().test(&LENGTH, link.length != 0, hits.len() as f32, MIN_CHAIN_LENGTH as f32);
            audit.judge(&CHAINS, &hits, &verdict);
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
