//! The detector as the planar stages read it on either backend. Lengths are in mm, and a switch is 1 if it is on.

use bytemuck::{Pod, Zeroable};
use glam::{Vec2, Vec3};

/// The layer of a passive part, and the module of a hit that has none.
pub const NO_INDEX: u32 = u32::MAX;
/// A station's coverage is kept in this number of bins between its ends.
pub const COVERAGE_BINS: u32 = 8;
pub const SMALL: f32 = 1e-12;

/// The kinds of field.
pub const NO_FIELD: u32 = 0;
pub const CONSTANT_FIELD: u32 = 1;
pub const TABULATED_FIELD: u32 = 2;

/// A layer or a passive part, as a plane across the beam or a cylinder around it.
///
/// The planes come first, in ascending order of z. The cylinders follow from the inside out.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Station {
    /// A plane's range of radii, or a cylinder's range of z.
    pub ends: Vec2,
    /// A plane's z or a cylinder's radius, and how far its sensors lie to either side of that.
    pub position: f32,
    pub half_depth: f32,
    pub layer: u32,
    /// Whether tracks take its hits.
    pub is_searched: u32,
    /// Whether its hits are points, and not strips.
    pub has_pixels: u32,
    /// Whether a track can cross two of its modules.
    pub has_overlaps: u32,
    /// Whether its sensors have two sides, each of which gives a hit.
    pub has_two_sides: u32,
    /// The variance of the scattering angle at normal incidence, times (beta p)^2 in GeV^2.
    pub strength: f32,
    /// Its radiation lengths times Landau's xi for one of them, in GeV, and that xi.
    pub stopping: f32,
    pub xi: f32,
    /// The larger variance of a hit's position.
    pub variance: f32,
    /// The density of one hit in 1/mm^2. On a plane behind collisions, this is divided by the squared radius.
    pub density: f32,
    /// The first of the words that hold the share of each bin that modules cover.
    pub coverage_at: u32,
    /// Its rows in the list of [`Partner`]s.
    pub first_partner: u32,
    pub partners: u32,
    /// Its rows in the list of [`Wafer`]s by layer, which are words from `modules_at` on.
    pub modules_at: u32,
    pub modules: u32,
    /// Whether a hit without a module has its u along the azimuth. Otherwise it has the axes of the first module.
    pub is_polar: u32,
    /// The number of stations with pixels before it, by which passes choose their seeding stations.
    pub rank: u32,
}

/// A station on which a track has the hit before that on another one.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Partner {
    pub station: u32,
    /// The number of stations with pixels that lie between the two.
    pub skipped: u32,
    /// The angle between a pair of hits and the line from the beam spot, for q/p = 1/GeV.
    pub bend: f32,
}

/// A module.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Wafer {
    pub u: Vec3,
    pub has_radial_strips: u32,
    pub v: Vec3,
    pub half_u: f32,
    pub center: Vec3,
    pub half_v: f32,
    /// The point at which radial strips meet.
    pub focus: Vec3,
    pub is_dead: u32,
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct PlanarLayout {
    pub planes: u32,
    pub stations: u32,
    pub modules: u32,
    /// The first of the words that hold each layer's station.
    pub station_of_layer_at: u32,
    /// No plane's sensors lie within or beyond these radii.
    pub least_radius: f32,
    pub greatest_radius: f32,
    pub beam_x: f32,
    pub beam_y: f32,
    pub beam_z: f32,
    pub beam_dxdz: f32,
    pub beam_dydz: f32,
    pub beam_sigma_xy: f32,
    pub beam_sigma_z: f32,
    pub is_parallel: u32,
    pub divergence: f32,
    /// A z ahead of all material.
    pub start_z: f32,
    /// Where the field gives no momentum, a track has this one in GeV. If that is 0, it has this pT.
    pub momentum: f32,
    pub typical_pt: f32,
    pub mass2: f32,
    /// The uncertainty of q/p before any is measured, in 1/GeV.
    pub qop_error: f32,
    /// The hits of each station are sorted into this number of sectors in azimuth.
    pub sectors: u32,
}

/// The magnetic field in GeV/mm. A table's nodes are evenly spaced, and z changes fastest.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct PlanarField {
    /// A constant field, or the first node of a table.
    pub x: f32,
    pub y: f32,
    pub z: f32,
    /// There is a field only between these values of z.
    pub begin_z: f32,
    pub end_z: f32,
    pub strongest: f32,
    pub longest_step: f32,
    pub values_at: u32,
    pub nodes_x: u32,
    pub nodes_y: u32,
    pub nodes_z: u32,
    pub nodes_per_x: f32,
    pub nodes_per_y: f32,
    pub nodes_per_z: f32,
}

/// All that is the same in every event. A kernel knows the first four when it is compiled.
pub trait Planes {
    fn field_kind(&self) -> u32;
    /// Whether any layer is a barrel. Without one, passive tubes scatter a track only on its way from the beam.
    fn has_cylinders(&self) -> bool;
    fn has_times(&self) -> bool;
    /// Whether tracks are straight, and all layers are planes whose pixels measure x and y about equally well.
    fn is_simple(&self) -> bool;
    fn planar_layout(&self) -> &PlanarLayout;
    fn planar_field(&self) -> &PlanarField;
    fn station(&self, index: u32) -> &Station;
    fn partner(&self, index: u32) -> &Partner;
    fn wafer(&self, index: u32) -> &Wafer;
    fn planar_word(&self, position: u32) -> u32;
}

#[inline(always)]
pub fn has_field(planes: &impl Planes) -> bool {
    planes.field_kind() != NO_FIELD
}

#[inline(always)]
pub fn is_cylinder(planes: &impl Planes, station: u32) -> bool {
    station >= planes.planar_layout().planes
}

#[inline(always)]
pub fn station_of_layer(planes: &impl Planes, layer: u32) -> u32 {
    planes.planar_word(planes.planar_layout().station_of_layer_at + layer)
}

/// A point's x and y from the beam line.
#[inline(always)]
pub fn off_beam(planes: &impl Planes, point: Vec3) -> Vec2 {
    let beam = planes.planar_layout();
    point.truncate()
        - (Vec2::new(beam.beam_x, beam.beam_y) + Vec2::new(beam.beam_dxdz, beam.beam_dydz) * (point.z - beam.beam_z))
}

/// The coordinate of a point in which a station has its `ends`.
#[inline(always)]
pub fn along_station(planes: &impl Planes, station: u32, point: Vec3) -> f32 {
    if is_cylinder(planes, station) { point.z } else { point.truncate().length() }
}

#[inline(always)]
pub fn station_normal(planes: &impl Planes, station: u32, point: Vec3) -> Vec3 {
    if is_cylinder(planes, station) {
        return (point.truncate() / point.truncate().length().max(SMALL)).extend(0.0);
    }
    Vec3::Z
}

/// The chance that a track meets a module, or the passive part, at this place `along` a station.
#[inline(always)]
pub fn coverage_at(planes: &impl Planes, station: &Station, along: f32) -> f32 {
    let share = (along - station.ends.x) / (station.ends.y - station.ends.x);
    if share > 0.0 && share < 1.0 {
        return f32::from_bits(planes.planar_word(station.coverage_at + (share * COVERAGE_BINS as f32) as u32));
    }
    0.0
}

/// A hit with the axes along which it is measured.
#[derive(Clone, Copy, Debug)]
pub struct LineHit {
    pub position: Vec3,
    pub u: Vec3,
    pub v: Vec3,
    pub sigma: Vec2,
    pub station: u32,
}

/// The hits of a batch.
pub trait LineHits {
    fn line_hit(&self, row: u32) -> LineHit;
    /// Its time and the variance of that, in ns.
    fn hit_time(&self, row: u32) -> Vec2;
}

#[inline(always)]
pub fn hit_on_layer(planes: &impl Planes, position: Vec3, sigma: Vec2, layer: u32, of_module: u32) -> LineHit {
    let station = station_of_layer(planes, layer);
    let mut row = of_module;
    if row >= planes.planar_layout().modules {
        if planes.station(station).is_polar != 0 {
            let radial = (position.truncate() / position.truncate().length().max(SMALL)).extend(0.0);
            let v = if is_cylinder(planes, station) { Vec3::Z } else { radial };
            return LineHit { position, u: Vec3::Z.cross(radial), v, sigma, station };
        }
        row = planes.planar_word(planes.station(station).modules_at);
    }
    let wafer = planes.wafer(row);
    if wafer.has_radial_strips != 0 {
        let ray = (position - wafer.focus).normalize();
        let along = if ray.dot(wafer.v) < 0.0 { -ray } else { ray };
        return LineHit { position, u: along.cross(wafer.u.cross(wafer.v)), v: along, sigma, station };
    }
    LineHit { position, u: wafer.u, v: wafer.v, sigma, station }
}

/// The axes in which a track's state is given. Among planes they are the detector's own. With cylinders z lies along
/// the track, so that its slopes stay small.
#[derive(Clone, Copy, Debug)]
pub struct LineFrame {
    pub x: Vec3,
    pub y: Vec3,
    pub z: Vec3,
    /// This is 1 if the particle flies towards higher z of this frame, and otherwise -1.
    pub sense: f32,
}

/// The frame of a particle that flies along this unit vector.
#[inline(always)]
pub fn frame_along(planes: &impl Planes, flight: Vec3) -> LineFrame {
    if !planes.has_cylinders() {
        let sense = if flight.z < 0.0 { -1.0 } else { 1.0 };
        return LineFrame { x: Vec3::new(1.0, 0.0, 0.0), y: Vec3::new(0.0, 1.0, 0.0), z: Vec3::Z, sense };
    }
    let x = (flight.truncate() + Vec2::new(SMALL, 0.0)).normalize().perp().extend(0.0);
    LineFrame { x, y: flight.cross(x), z: flight, sense: 1.0 }
}

#[inline(always)]
pub fn into_frame(planes: &impl Planes, frame: &LineFrame, vector: Vec3) -> Vec3 {
    if planes.has_cylinders() {
        return Vec3::new(vector.dot(frame.x), vector.dot(frame.y), vector.dot(frame.z));
    }
    vector
}

#[inline(always)]
pub fn out_of_frame(planes: &impl Planes, frame: &LineFrame, vector: Vec3) -> Vec3 {
    if planes.has_cylinders() {
        return frame.x * vector.x + frame.y * vector.y + frame.z * vector.z;
    }
    vector
}

#[inline(always)]
pub fn hit_in_frame(planes: &impl Planes, frame: &LineFrame, hit: LineHit) -> LineHit {
    let position = into_frame(planes, frame, hit.position);
    LineHit { position, u: into_frame(planes, frame, hit.u), v: into_frame(planes, frame, hit.v), ..hit }
}
