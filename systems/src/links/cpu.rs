//! The cells and their links, on the CPU.

use helixa_core::primitives::{compact_on_cpu, scan_on_cpu};

use super::{CellRange, Cells, CellsByHit, Linked, Links, Rules};
use crate::doublets::{Doublets, DoubletsByHit, Pairs};
use crate::hit_index::Points;
use crate::prelude::*;

pub(super) fn gather_cells(
    rules: &Rules,
    pairs: &Pairs,
    points: &Points,
    doublets: &Doublets,
    linked: &mut Linked,
    cells: &mut Cells,
    notes: &mut Notes,
) {
    scan_on_cpu(
        doublets.offsets().ranges(),
        &mut linked.count,
        &mut linked.first,
        cells,
        Some(rules.cell_limit),
        notes,
    );
    compact_on_cpu(&linked.count, &linked.first, &mut cells.source);
    for row in 0..cells.rows() {
        let doublet = doublets.row(cells.source[row] as usize);
        let layer = |point: u32| points.layer_key[point as usize] % rules.cuts.layers;
        let pair = pairs.ending_on(layer(doublet.outer)).iter().find(|pair| pair.inner == layer(doublet.inner));
        (cells.inner[row], cells.outer[row], cells.starts[row]) =
            (doublet.inner, doublet.outer, pair.map_or(0, |pair| pair.starts));
    }
}

pub(super) fn index_cells(doublets_by_hit: &DoubletsByHit, linked: &Linked, cells_by_hit: &mut CellsByHit) {
    cells_by_hit.shape_like(doublets_by_hit);
    for (row, (&first, &count)) in doublets_by_hit.first.iter().zip(&doublets_by_hit.count).enumerate() {
        if count > 0 {
            let last = (first + count - 1) as usize;
            cells_by_hit.set(
                row,
                CellRange { first: linked.first[first as usize], after: linked.first[last] + linked.count[last] },
            );
        }
    }
}

/// `found` has the links as `[outer, inner]` doublets, in ascending order.
pub(super) fn link_cells(
    rules: &Rules,
    mut found: &[[u32; 2]],
    linked: &Linked,
    cells: &mut Cells,
    links: &mut Links,
    notes: &mut Notes,
) {
    links.clear();
    for event in 0..cells.events() {
        for row in cells.event(event) {
            let source = cells.source[row];
            // Those before it belong to an event that was stopped.
            found = &found[found.iter().take_while(|[outer, _]| *outer < source).count()..];
            let own = found.iter().take_while(|[outer, _]| *outer == source);
            cells.first_link[row] = links.rows() as u32;
            links.cell.extend(own.map(|[_, inner]| linked.first[*inner as usize]));
            cells.links[row] = links.rows() as u32 - cells.first_link[row];
        }
        if !rules.link_limit.end_event(links, 0, notes) {
            let rows = cells.event(event);
            cells.links[rows.clone()].fill(0);
            cells.first_link[rows].fill(links.rows() as u32);
        }
    }
}
