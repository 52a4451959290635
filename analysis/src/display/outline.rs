//! A detector as lines, for each view.

use std::collections::BTreeSet;
use std::f32::consts::TAU;

use glam::DVec2;
use helixa_core::detector::{Detector, Module, Tpc};
use serde::Serialize;

/// Points are rounded to this, so that the many modules which look alike in a view are drawn once.
const PRECISION_MM: f32 = 0.1;
const CIRCLE_CORNERS: u32 = 48;
/// The number of lines that join the two rims of a layer in 3D.
const SPOKES: u32 = 8;

/// A line through some points, in units of [`PRECISION_MM`].
type Line = Vec<[i32; 3]>;

#[derive(Default, Serialize)]
pub struct Outline {
    unit: f32,
    xy: BTreeSet<Line>,
    /// These lines have r in place of y, and x at 0.
    rz: BTreeSet<Line>,
    space: BTreeSet<Line>,
    /// The z and r at which each layer is named. A TPC has none.
    labels: Vec<[f64; 2]>,
}

fn line(points: impl IntoIterator<Item = [f32; 3]>) -> Line {
    points.into_iter().map(|point| point.map(|value| (value / PRECISION_MM).round() as i32)).collect()
}

/// Returns one corner of a regular polygon around the z axis. Corner 0 lies at azimuth 0.
fn corner([r, z]: [f32; 2], index: u32, corners: u32) -> [f32; 3] {
    let (sin, cos) = (TAU * index as f32 / corners as f32).sin_cos();
    [r * cos, r * sin, z]
}

fn polygon(rim: [f32; 2], corners: u32) -> Line {
    line((0..=corners).map(|index| corner(rim, index, corners)))
}

fn spokes(rims: [[f32; 2]; 2], count: u32) -> impl Iterator<Item = Line> {
    (0..count).map(move |index| line(rims.map(|rim| corner(rim, index, count))))
}

pub fn of(detector: &Detector) -> Outline {
    let mut outline = Outline { unit: PRECISION_MM, ..Outline::default() };
    detector.description.tpc.iter().for_each(|tpc| outline.add_tpc(tpc));
    for (row, shape) in detector.shapes.iter().enumerate() {
        let module = detector.modules.row(row);
        let ends = |half| [module.center() - half, module.center() + half];
        let along_v = shape.ends(&module).map(|end| module.point(end));
        let layer = &detector.layers[module.layer as usize];
        let is_tile = detector.description.layers[module.layer as usize].plane.is_some();
        let radii = if is_tile { layer.r.map(|r| r as f32) } else { along_v.map(|end| end.truncate().length()) };
        outline.rz.insert(line([0, 1].map(|end| [0.0, radii[end], along_v[end].z])));
        if is_tile {
            outline.add_tile(&module);
        } else if layer.is_barrel {
            outline.xy.insert(line(ends(module.half_u * module.u()).map(|end| [end.x, end.y, 0.0])));
        }
    }
    for (layer, described) in detector.layers.iter().zip(&detector.description.layers) {
        // A rim is the circle [r, z] at one end of a barrel, or at one edge of a disk.
        let rim =
            |end: usize| if layer.is_barrel { [layer.position, layer.z[end]] } else { [layer.r[end], layer.position] };
        let rims = [rim(0), rim(1)].map(|rim| rim.map(|value| value as f32));
        if described.plane.is_none() {
            outline.space.extend(rims.map(|rim| polygon(rim, CIRCLE_CORNERS)).into_iter().chain(spokes(rims, SPOKES)));
        }
        outline.labels.push([if layer.is_barrel { layer.z[0] } else { layer.position }, layer.r[1]]);
    }
    outline
}

/// Cuts lines into their straight pieces, each with these two coordinates in mm.
fn segments(lines: &BTreeSet<Line>, axes: [usize; 2]) -> Vec<[DVec2; 2]> {
    let in_mm = |point: [i32; 3]| DVec2::from(axes.map(|axis| f64::from(point[axis]) * f64::from(PRECISION_MM)));
    lines.iter().flat_map(|line| line.windows(2)).map(|ends| [in_mm(ends[0]), in_mm(ends[1])]).collect()
}

impl Outline {
    /// Each point has z first.
    pub fn segments_in_rz(&self) -> Vec<[DVec2; 2]> {
        segments(&self.rz, [2, 1])
    }

    pub fn segments_in_xy(&self) -> Vec<[DVec2; 2]> {
        segments(&self.xy, [0, 1])
    }

    fn add_tile(&mut self, module: &Module) {
        let signs = [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0], [-1.0, -1.0]];
        let corners = signs.map(|[u, v]| module.point([u * module.half_u, v * module.half_v].into()));
        self.xy.insert(line(corners.map(|corner| [corner.x, corner.y, 0.0])));
        self.space.insert(line(corners.map(Into::into)));
    }

    fn add_tpc(&mut self, tpc: &Tpc) {
        let sectors = tpc.sectors_per_side;
        let length = tpc.drift_length as f32;
        let [inner, outer] = tpc.gas_radii().map(|r| r as f32);
        // The inner radius is that of the sectors' middles, and the outer that of their corners.
        let to_corner = (0.5 * tpc.sector_width() as f32).cos().recip();
        let end_plate = |z: f32| {
            let rims = [[inner * to_corner, z], [outer, z]];
            rims.map(|rim| polygon(rim, sectors)).into_iter().chain(spokes(rims, sectors))
        };
        self.xy.extend(end_plate(0.0));
        self.space.extend(
            end_plate(-length).chain(end_plate(length)).chain(spokes([[outer, -length], [outer, length]], sectors)),
        );
        for end in [-length, length] {
            self.rz.insert(line([
                [0.0, inner, 0.0],
                [0.0, inner, end],
                [0.0, outer, end],
                [0.0, outer, 0.0],
                [0.0, inner, 0.0],
            ]));
        }
    }
}
