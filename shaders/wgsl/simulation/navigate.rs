//! The first module or passive part that a step crosses.
//!
//! The step's chord picks the shells, and a layer's grid the modules. Nothing assumes that the particle moves outwards.

use bytemuck::{Pod, Zeroable};
use glam::{Vec2, Vec3};

use super::apparatus::{Apparatus, BARREL, PLATE, Plane, SHELL_BINS, Shell, TUBE};
use super::chord::{Chord, chord_of, radial_range, spans_inside};
use super::intersect::{
    Search, Wall, displacement_at, is_due_here, plane_crossings, starts_on, take_nearest, tube_crossings,
};
use super::maths::{TINY, greater, lesser, whole_part};
use super::outline::is_on_module;

/// The bits of a grid's entry that mark a module's first row and its first column.
pub const IN_FIRST_ROW: u32 = 1;
pub const IN_FIRST_COLUMN: u32 = 2;
/// The rest of the entry is the module.
pub const ENTRY_FLAG_BITS: u32 = 2;

/// The cells of a layer's grid that a part of a chord touches. The columns may go beyond the last, and then start again.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(4))]
pub struct Window {
    pub first_column: u32,
    pub last_column: u32,
    pub first_row: u32,
    pub last_row: u32,
}

/// The extent of a chord, as a position in each of the four lists of masks that mark the shells.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(4))]
pub struct Extent {
    pub highest_r: u32,
    pub lowest_r: u32,
    pub highest_z: u32,
    pub lowest_z: u32,
}

/// A measure of azimuth that grows from 0 to 1 over one turn, and is much faster than an arc tangent.
#[inline(always)]
pub fn pseudo_azimuth(point: Vec2) -> f32 {
    let rise = 0.25 * point.y / (point.x.abs() + point.y.abs() + TINY);
    if point.x < 0.0 { 0.75 - rise } else { 0.25 + rise }
}

/// The bin among `count` of a position that is given in bins. The first and the last bin reach on for ever.
#[inline(always)]
pub fn bin_of(position: f32, count: u32) -> u32 {
    whole_part(lesser(greater(position, 0.0), (count as i32 - 1) as f32)) as u32
}

#[inline(always)]
fn holds(apparatus: &impl Apparatus, plane: &Plane, module: u32, offset: Vec3) -> bool {
    is_on_module(apparatus, plane, module, Vec2::new(offset.dot(plane.u), offset.dot(plane.v)))
}

#[inline(always)]
fn is_within(value: f32, range: Vec2) -> bool {
    value >= range.x && value <= range.y
}

#[inline(always)]
pub fn try_module(apparatus: &impl Apparatus, search: &mut Search, plane: &Plane, module: u32) {
    let offset = search.start - plane.center;
    let height = offset.dot(plane.normal);
    let is_on_plane = starts_on(&*search, module, height);
    if is_on_plane && is_due_here(&*search, module) && holds(apparatus, plane, module, offset) {
        take_nearest(search, module, 0.0, plane.normal, height);
    }
    let crossings = plane_crossings(&*search, plane.normal, if is_on_plane { 0.0 } else { height });
    if crossings.x < search.fraction && holds(apparatus, plane, module, offset + displacement_at(&*search, crossings.x))
    {
        take_nearest(search, module, crossings.x, plane.normal, height);
    } else if crossings.y < search.fraction
        && holds(apparatus, plane, module, offset + displacement_at(&*search, crossings.y))
    {
        take_nearest(search, module, crossings.y, plane.normal, height);
    }
}

/// Takes a passive part as the nearest surface, if the path is within its bounds at this fraction.
#[inline(always)]
fn try_passive_at(search: &mut Search, shell: &Shell, wall: &Wall, surface: u32, fraction: f32) {
    let shift = displacement_at(&*search, fraction);
    let point = search.start + shift;
    let radius = point.truncate().length();
    if shell.kind == PLATE && is_within(radius, shell.r) {
        let height = search.start.z - shell.z.x;
        take_nearest(search, surface, fraction, Vec3::Z, height);
    }
    if shell.kind == TUBE && is_within(point.z, shell.z) {
        let cosine = 1.0 / (1.0 + wall.slope * wall.slope).sqrt();
        let normal = (point.truncate() * (1.0 / greater(radius, TINY))).extend(-wall.slope) * cosine;
        let above = (radius - wall.radius - wall.slope * shift.z) * cosine;
        take_nearest(search, surface, fraction, normal, above - shift.dot(normal));
    }
}

#[inline(always)]
pub fn try_passive(search: &mut Search, shell: &Shell, surface: u32) {
    let radius = search.start.truncate().length();
    let slope = if shell.kind == TUBE { (shell.r.y - shell.r.x) / greater(shell.z.y - shell.z.x, TINY) } else { 0.0 };
    let size = greater(shell.r.x, shell.r.y);
    let wall = Wall { radius: shell.r.x + slope * (search.start.z - shell.z.x), slope, size };
    let above_tube = (radius - wall.radius) * (radius + wall.radius) / (2.0 * size + TINY);
    let mut height = if shell.kind == TUBE { above_tube } else { search.start.z - shell.z.x };
    if starts_on(&*search, surface, height) {
        height = 0.0;
        if is_due_here(&*search, surface) {
            try_passive_at(search, shell, &wall, surface, 0.0);
        }
    }
    let crossings = passive_crossings(&*search, shell, &wall, height);
    if crossings.x < search.fraction {
        try_passive_at(search, shell, &wall, surface, crossings.x);
    }
    if crossings.y < search.fraction {
        try_passive_at(search, shell, &wall, surface, crossings.y);
    }
}

#[inline(always)]
fn passive_crossings(search: &Search, shell: &Shell, wall: &Wall, height: f32) -> Vec2 {
    if shell.kind == TUBE {
        return tube_crossings(search, wall, height);
    }
    plane_crossings(search, Vec3::Z, height)
}

#[inline(always)]
fn grid_row(shell: &Shell, point: Vec3) -> u32 {
    let mut coordinate = point.z;
    if shell.kind != BARREL {
        coordinate = point.truncate().length();
    }
    bin_of((coordinate - shell.first_row_edge) * shell.rows_per_mm, shell.rows)
}

/// The cells of a part of the chord along which the radius only grows or only shrinks.
#[inline(always)]
pub fn window_of(shell: &Shell, chord: &Chord, span: Vec2) -> Window {
    let entry_point = chord.start + chord.displacement * span.x;
    let exit_point = chord.start + chord.displacement * span.y;
    let entry_row = grid_row(shell, entry_point);
    let exit_row = grid_row(shell, exit_point);
    let first_row = entry_row.min(exit_row);
    let last_row = entry_row.max(exit_row);
    let scale = (shell.columns as i32) as f32;
    let entry_column = bin_of(pseudo_azimuth(entry_point.truncate()) * scale, shell.columns);
    let exit_column = bin_of(pseudo_azimuth(exit_point.truncate()) * scale, shell.columns);
    let lower = entry_column.min(exit_column);
    let upper = entry_column.max(exit_column);
    // Such a part spans at most a quarter of a turn, so a larger difference means that it passes the seam.
    let wraps = 2 * (upper - lower) > shell.columns;
    let first_column = if wraps { upper } else { lower };
    let last_column = if wraps { lower + shell.columns } else { upper };
    Window { first_column, last_column, first_row, last_row }
}

/// The position of the first cell of a window's column.
#[inline(always)]
pub fn column_at(shell: &Shell, unwrapped: u32) -> u32 {
    let column = if unwrapped < shell.columns { unwrapped } else { unwrapped.wrapping_sub(shell.columns) };
    shell.cells_at + column * shell.rows
}

#[inline(always)]
fn try_modules_in(apparatus: &impl Apparatus, search: &mut Search, shell: &Shell, window: &Window) {
    for unwrapped in window.first_column..window.last_column + 1 {
        let cell_at = column_at(shell, unwrapped);
        let second_row_at = apparatus.word(cell_at + window.first_row + 1);
        // A module is listed in every cell that it touches, and is tried in the first of those that are searched.
        let column_flag = if unwrapped == window.first_column { 0u32 } else { IN_FIRST_COLUMN };
        for position in apparatus.word(cell_at + window.first_row)..apparatus.word(cell_at + window.last_row + 1) {
            let entry = apparatus.word(position);
            let flags = column_flag | if position < second_row_at { 0u32 } else { IN_FIRST_ROW };
            if (entry & flags) == flags {
                let module = entry >> ENTRY_FLAG_BITS;
                try_module(apparatus, search, apparatus.plane(module), module);
            }
        }
    }
}

#[inline(always)]
pub fn try_layer(apparatus: &impl Apparatus, search: &mut Search, shell: &Shell, chord: &Chord) {
    let spans = spans_inside(chord, shell.r, shell.z, search.fraction);
    let first_part = if spans.approaching.x <= spans.approaching.y { 0u32 } else { 1u32 };
    let end_part = if spans.leaving.x <= spans.leaving.y { 2u32 } else { 1u32 };
    for part in first_part..end_part {
        let window = window_of(shell, chord, if part == 0 { spans.approaching } else { spans.leaving });
        try_modules_in(apparatus, search, shell, &window);
    }
}

#[inline(always)]
pub fn extent_of(apparatus: &impl Apparatus, chord: &Chord) -> Extent {
    let volume = apparatus.volume();
    let r_bins = radial_range(chord) * volume.bins_per_r;
    let start_z_bin = (chord.start.z + volume.half_length) * volume.bins_per_z;
    let end_z_bin = start_z_bin + chord.displacement.z * volume.bins_per_z;
    Extent {
        highest_r: bin_of(r_bins.y, SHELL_BINS),
        lowest_r: SHELL_BINS + bin_of(r_bins.x, SHELL_BINS),
        highest_z: 2 * SHELL_BINS + bin_of(greater(start_z_bin, end_z_bin), SHELL_BINS),
        lowest_z: 3 * SHELL_BINS + bin_of(lesser(start_z_bin, end_z_bin), SHELL_BINS),
    }
}

/// A bit for each shell of a group of 32 that a chord may reach.
#[inline(always)]
pub fn shells_near(apparatus: &impl Apparatus, extent: &Extent, group: u32) -> u32 {
    let masks_at = apparatus.volume().shell_masks_at + group * 4 * SHELL_BINS;
    let in_r = apparatus.word(masks_at + extent.highest_r) & apparatus.word(masks_at + extent.lowest_r);
    in_r & apparatus.word(masks_at + extent.highest_z) & apparatus.word(masks_at + extent.lowest_z)
}

/// Looks for a module or a passive part that is nearer than the search's surface so far.
#[inline(always)]
pub fn search_shells(apparatus: &impl Apparatus, search: &mut Search, displacement: Vec3) {
    let volume = apparatus.volume();
    let chord = chord_of(search.start, displacement);
    let extent = extent_of(apparatus, &chord);
    for group in 0..(volume.shells + 31) >> 5 {
        let mut near = shells_near(apparatus, &extent, group);
        while near != 0 {
            let index = 32 * group + near.trailing_zeros();
            near &= near - 1;
            let shell = apparatus.shell(index);
            if index < volume.passives {
                try_passive(search, shell, volume.modules + index);
            } else {
                try_layer(apparatus, search, shell, &chord);
            }
        }
    }
}
