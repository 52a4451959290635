//! Turns the marked doublets into cells, and sorts their links, on the CPU.

use helixa_core::primitives::scan_on_cpu;

use super::mark::Marker;
use super::{Cells, CellsByHit, Link, LinkFinder, Links};
use crate::ca::doublets::{Doublets, Pairs};
use crate::ca::hit_index::Points;
use crate::prelude::*;

#[derive(Default)]
pub(super) struct Scratch {
    pub marker: Marker,
    /// For each linked doublet: its cell, or [`NONE`] in a stopped event.
    cell_of: Vec<u32>,
    /// Whether a track may begin on a pair of layers, at `outer * layers + inner`.
    starts: Vec<u32>,
    next_link: Vec<u32>,
}

impl Scratch {
    /// Makes a cell of each marked doublet.
    pub fn gather_cells(
        &mut self,
        stage: &LinkFinder,
        pairs: &Pairs,
        points: &Points,
        doublets: &Doublets,
        by_hit: &mut CellsByHit,
        cells: &mut Cells,
        notes: &mut Notes,
    ) {
        let layers = stage.cuts.layers;
        let linked = &mut self.marker.linked;
        self.starts.resize(layers.pow(2) as usize, 0);
        pairs.pairs.iter().for_each(|pair| self.starts[(pair.outer * layers + pair.inner) as usize] = pair.starts);
        linked.iter().for_each(|&doublet| by_hit.count[doublets.outer[doublet as usize] as usize] += 1);
        scan_on_cpu(
            points.offsets().ranges(),
            &mut by_hit.count,
            &mut by_hit.first,
            cells,
            Some(stage.cell_limit),
            notes,
        );
        self.cell_of.resize(self.cell_of.len().max(doublets.rows()), NONE);
        if cells.rows() < linked.len() {
            // The scan has emptied the events that exceed the work limit.
            self.cell_of.fill(NONE);
            linked.retain(|&doublet| by_hit.count[doublets.outer[doublet as usize] as usize] != 0);
        }
        for event in 0..cells.events() {
            let layer = |point: u32| points.layer_key[point as usize] - event as u32 * layers;
            for row in cells.event(event) {
                let doublet = doublets.row(linked[row] as usize);
                self.cell_of[linked[row] as usize] = row as u32;
                (cells.inner[row], cells.outer[row]) = (doublet.inner, doublet.outer);
                cells.starts[row] = self.starts[(layer(doublet.outer) * layers + layer(doublet.inner)) as usize];
            }
        }
    }

    /// Renumbers the links from doublets to cells, and sorts them by their outer cell.
    pub fn link_cells(&mut self, cells: &mut Cells, links: &mut Links, notes: &mut Notes) {
        let found = &mut self.marker.links;
        found.retain_mut(|link| {
            *link = Link { cell: self.cell_of[link.cell as usize], outer: self.cell_of[link.outer as usize] };
            link.outer != NONE
        });
        found.iter().for_each(|link| cells.links[link.outer as usize] += 1);
        let (mut counts, mut firsts) = (std::mem::take(&mut cells.links), std::mem::take(&mut cells.first_link));
        scan_on_cpu(cells.offsets().ranges(), &mut counts, &mut firsts, links, None, notes);
        self.next_link.clone_from(&firsts);
        for link in found.iter().filter(|link| counts[link.outer as usize] != 0) {
            let next = &mut self.next_link[link.outer as usize];
            links.set(*next as usize, *link);
            *next += 1;
        }
        (cells.links, cells.first_link) = (counts, firsts);
    }
}
