//! Finds the first surface on the steps of many particles.
//!
//! In each round, every particle tries the next of the shells that are near its step. So, as on a GPU, a surface that
//! it has found spares it those beyond. Lists of what is to be tried keep all lanes busy.

use std::hint::black_box;

use bytemuck::Zeroable;
use fearless_simd::prelude::*;
use fearless_simd::u32x8;
use helixa_shaders::simulation::apparatus::{Apparatus, Outline, Plane, Shell};
use helixa_shaders::simulation::chord::{Chord, spans_inside};
use helixa_shaders::simulation::intersect::{Search, take_nearest};
use helixa_shaders::simulation::navigate::{
    ENTRY_FLAG_BITS, Extent, IN_FIRST_COLUMN, IN_FIRST_ROW, Window, column_at, shells_near, try_layer, try_module,
    try_passive, window_of,
};

use super::Begun;
use crate::lanes::{Block, LANES, first_lanes, lanes_other_than, padded, set_bits, vectorised};
use crate::model::{InRegisters, Model};

/// A grid's entries are read this many at a time.
const ENTRIES_AT_ONCE: usize = 8;

/// A particle, and a bit for each shell of one group of 32 that it has still to try.
#[derive(Clone, Copy, Default)]
struct Pending {
    particle: u32,
    shells: u32,
}

/// The cells of one column of a particle's window. At first these are positions of cells, and then of their entries.
#[derive(Clone, Copy)]
struct Column {
    particle: u32,
    start: u32,
    second_row: u32,
    end: u32,
    /// The flag that an entry needs for its module to be tried in this column.
    flag: u32,
}

/// The searches of all particles in flight, and working memory.
#[derive(Default)]
pub struct Searches {
    pub rows: Vec<Search>,
    chords: Vec<Chord>,
    extents: Vec<Block<Extent>>,
    near: Vec<u32>,
    pending: Vec<Pending>,
    columns: Vec<Column>,
    /// Pairs of a particle and a module that it may cross.
    candidate_particles: Vec<u32>,
    candidate_modules: Vec<u32>,
    blocks: Blocks,
}

#[derive(Default)]
struct Blocks {
    searches: Block<Search>,
    chords: Block<Chord>,
    shells: Block<Shell>,
    planes: Block<Plane>,
    outlines: Block<Outline>,
    windows: Block<Window>,
}

impl Searches {
    pub fn make_room(&mut self, particles: usize) {
        self.rows.resize(particles, Search::zeroed());
        self.chords.resize(particles, Chord::zeroed());
        self.extents.resize(particles / LANES, Block::default());
    }

    #[inline(always)]
    pub fn begin<S: Simd>(&mut self, simd: S, group: usize, begun: &Begun) {
        begun.searches.scatter(simd, &mut self.rows.as_chunks_mut().0[group]);
        begun.chords.scatter(simd, &mut self.chords.as_chunks_mut().0[group]);
        self.extents[group] = begun.extents;
    }

    #[inline(never)]
    pub fn search_shells(&mut self, model: &Model, particles: usize) {
        for first in (0..model.volume.shells).step_by(u32::BITS as usize) {
            let extent = |particle: usize| self.extents[particle / LANES].get(particle % LANES);
            self.near.clear();
            self.near.extend((0..particles).map(|particle| shells_near(model, &extent(particle), first / u32::BITS)));
            let layers = u32::MAX.unbounded_shl(model.volume.passives.saturating_sub(first));
            self.list_pending(!layers);
            while !self.pending.is_empty() {
                self.try_passives(model, first);
                self.drop_tried();
            }
            self.list_pending(layers);
            while !self.pending.is_empty() {
                self.list_columns(model, first);
                let candidates = self.list_candidates(model);
                if model.has_outlines() {
                    self.try_modules::<true>(model, candidates);
                } else {
                    self.try_modules::<false>(model, candidates);
                }
                self.drop_tried();
            }
        }
    }

    fn list_pending(&mut self, among: u32) {
        self.pending.resize(self.near.len(), Pending::default());
        let mut count = 0;
        for (near, particle) in self.near.iter().zip(0..) {
            // Writing first and then counting has no branch to mispredict.
            self.pending[count] = Pending { particle, shells: near & among };
            count += usize::from(near & among != 0);
        }
        self.pending.truncate(count);
    }

    fn drop_tried(&mut self) {
        let mut count = 0;
        for place in 0..self.pending.len() {
            let Pending { particle, shells } = self.pending[place];
            let left = shells & (shells - 1);
            self.pending[count] = Pending { particle, shells: left };
            count += usize::from(left != 0);
        }
        self.pending.truncate(count);
    }

    /// `first` is the first shell of the group.
    #[inline(never)]
    fn try_passives(&mut self, model: &Model, first: u32) {
        let Self { rows, pending, blocks, .. } = self;
        vectorised!(simd => for chunk in pending.chunks(LANES) {
            let (particles, shells) = next_shells(chunk, first);
            blocks.searches.gather(simd, rows, &particles);
            blocks.shells.gather(simd, &model.shells, &shells);
            let is_found = try_passive_lanes(&mut blocks.searches, &blocks.shells, &shells, model.volume.modules);
            keep_nearer(rows, &particles, &blocks.searches, lanes_other_than(simd, &is_found, 0) & first_lanes(chunk.len()));
        });
    }

    /// Lists the columns of each pending particle's window in its next layer.
    #[inline(never)]
    fn list_columns(&mut self, model: &Model, first: u32) {
        let Self { rows, chords, pending, columns, blocks, .. } = self;
        columns.clear();
        vectorised!(simd => for chunk in pending.chunks(LANES) {
            let (particles, shells) = next_shells(chunk, first);
            blocks.chords.gather(simd, chords, &particles);
            blocks.shells.gather(simd, &model.shells, &shells);
            let mut ends = [0.0; LANES];
            for (end, particle) in ends.iter_mut().zip(particles) {
                *end = rows[particle as usize].fraction;
            }
            let parts = find_windows(&blocks.chords, &blocks.shells, &ends, &mut blocks.windows);
            for lane in set_bits(lanes_other_than(simd, &parts, 0) & first_lanes(chunk.len())) {
                let (particle, shell) = (particles[lane], &model.shells[shells[lane] as usize]);
                if parts[lane] == 1 {
                    add_columns(columns, particle, shell, blocks.windows.get(lane));
                } else {
                    try_both_parts(model, &mut rows[particle as usize], shell, &chords[particle as usize]);
                }
            }
        });
    }

    /// Lists the modules of the columns, each in the first cell that has it. Returns their number.
    #[inline(never)]
    fn list_candidates(&mut self, model: &Model) -> usize {
        let Self { columns, candidate_particles: particles, candidate_modules: modules, .. } = self;
        let mut entries = 0;
        for column in columns.iter_mut() {
            column.start = model.word(column.start);
            column.second_row = model.word(column.second_row);
            column.end = model.word(column.end);
            entries += (column.end - column.start) as usize;
        }
        // So short a loop has many reads under way at once, and the next one then finds its entries in the cache.
        black_box(columns.iter().fold(0, |all, column| all | model.word(column.start)));
        let room = particles.len().max(entries + ENTRIES_AT_ONCE);
        particles.resize(room, 0);
        modules.resize(room, 0);
        let mut count = 0;
        vectorised!(simd => for column in columns.iter() {
            let mut start = column.start;
            // An empty column is read too, which is cheaper than a branch. The grids are never the last of the words.
            loop {
                let entries = u32x8::from_slice(simd, &model.words[start as usize..][..ENTRIES_AT_ONCE]);
                let positions = u32x8::from_fn(simd, |offset| offset as u32) + start;
                let flags = u32x8::splat(simd, column.flag);
                let flags = positions.simd_lt(column.second_row).select(flags, flags | IN_FIRST_ROW);
                let is_tried = (entries & flags).simd_eq(flags) & positions.simd_lt(column.end);
                (entries >> ENTRY_FLAG_BITS).compress(is_tried).store_slice(&mut modules[count..][..ENTRIES_AT_ONCE]);
                particles[count..][..ENTRIES_AT_ONCE].fill(column.particle);
                count += is_tried.to_bitmask().count_ones() as usize;
                start += ENTRIES_AT_ONCE as u32;
                if start >= column.end {
                    break;
                }
            }
        });
        count
    }

    #[inline(never)]
    fn try_modules<const HAS_OUTLINES: bool>(&mut self, model: &Model, candidates: usize) {
        let Self { rows, candidate_particles, candidate_modules, blocks, .. } = self;
        let chunks = candidate_particles[..candidates].chunks(LANES).zip(candidate_modules[..candidates].chunks(LANES));
        vectorised!(simd => for (particles, modules) in chunks {
            let used = first_lanes(particles.len());
            let (particles, modules) = (padded(particles), padded(modules));
            blocks.searches.gather(simd, rows, &particles);
            blocks.planes.gather(simd, &model.planes, &modules);
            if HAS_OUTLINES {
                blocks.outlines.gather(simd, &model.outlines, &modules);
            }
            let is_found = try_module_lanes::<HAS_OUTLINES>(model, blocks, &modules);
            keep_nearer(rows, &particles, &blocks.searches, lanes_other_than(simd, &is_found, 0) & used);
        });
    }
}

/// The particle of each lane, and the shell that it tries next.
#[inline(always)]
fn next_shells(chunk: &[Pending], first: u32) -> ([u32; LANES], [u32; LANES]) {
    let (mut particles, mut shells) = ([0; LANES], [0; LANES]);
    for (lane, pending) in padded(chunk).iter().enumerate() {
        particles[lane] = pending.particle;
        shells[lane] = first + pending.shells.trailing_zeros();
    }
    (particles, shells)
}

/// Returns 1 for each lane that has found its part.
#[inline(always)]
fn try_passive_lanes(
    searches: &mut Block<Search>,
    shells: &Block<Shell>,
    indices: &[u32; LANES],
    modules: u32,
) -> [u32; LANES] {
    let mut is_found = [0; LANES];
    for lane in 0..LANES {
        let mut search = searches.get(lane);
        try_passive(&mut search, &shells.get(lane), modules + indices[lane]);
        searches.set(lane, search);
        is_found[lane] = u32::from(search.surface == modules + indices[lane]);
    }
    is_found
}

/// Returns 1 for each lane that has found its module.
#[inline(always)]
fn try_module_lanes<const HAS_OUTLINES: bool>(
    model: &Model,
    blocks: &mut Blocks,
    modules: &[u32; LANES],
) -> [u32; LANES] {
    let Blocks { searches, planes, outlines, .. } = blocks;
    let constants = model.in_registers();
    let mut is_found = [0; LANES];
    for lane in 0..LANES {
        let mut search = searches.get(lane);
        let outline = if HAS_OUTLINES { Some(outlines.get(lane)) } else { None };
        try_module(&InRegisters { outline, ..constants }, &mut search, &planes.get(lane), modules[lane]);
        searches.set(lane, search);
        is_found[lane] = u32::from(search.surface == modules[lane]);
    }
    is_found
}

/// Takes what the `lanes` have found, unless another lane of the same particle has found something nearer.
#[inline(always)]
fn keep_nearer(rows: &mut [Search], particles: &[u32; LANES], found: &Block<Search>, lanes: u32) {
    for lane in set_bits(lanes) {
        let Search { surface, fraction, normal, height, .. } = found.get(lane);
        let search = &mut rows[particles[lane] as usize];
        // Surfaces through the start are taken in the order of their numbers.
        if fraction < search.fraction || (fraction == 0.0 && surface < search.surface) {
            take_nearest(search, surface, fraction, normal, height);
        }
    }
}

/// Returns how many parts of each chord, up to the fraction in `ends`, are inside its shell. If it is one, its window is set.
#[inline(always)]
fn find_windows(
    chords: &Block<Chord>,
    shells: &Block<Shell>,
    ends: &[f32; LANES],
    windows: &mut Block<Window>,
) -> [u32; LANES] {
    let mut parts = [0; LANES];
    for lane in 0..LANES {
        let (chord, shell) = (chords.get(lane), shells.get(lane));
        let spans = spans_inside(&chord, shell.r, shell.z, ends[lane]);
        let approaches = spans.approaching.x <= spans.approaching.y;
        let leaves = spans.leaving.x <= spans.leaving.y;
        windows.set(lane, window_of(&shell, &chord, if approaches { spans.approaching } else { spans.leaving }));
        parts[lane] = u32::from(approaches) + u32::from(leaves);
    }
    parts
}

#[inline(always)]
fn add_columns(columns: &mut Vec<Column>, particle: u32, shell: &Shell, window: Window) {
    for unwrapped in window.first_column..window.last_column + 1 {
        let cell_at = column_at(shell, unwrapped);
        let start = cell_at + window.first_row;
        let flag = if unwrapped == window.first_column { 0 } else { IN_FIRST_COLUMN };
        columns.push(Column { particle, start, second_row: start + 1, end: cell_at + window.last_row + 1, flag });
    }
}

/// Few chords both approach the beam and leave it within one shell.
#[inline(never)]
fn try_both_parts(model: &Model, search: &mut Search, shell: &Shell, chord: &Chord) {
    try_layer(model, search, shell, chord);
}
