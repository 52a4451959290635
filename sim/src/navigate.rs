//! Finding the next surface and the modules that a path crosses there.

use std::f64::consts::{PI, TAU};

use glam::DVec3;
use helixa_core::detector::Detector;
use helixa_core::table::Table;

use crate::helix::Helix;

const PHI_SECTORS: usize = 64;
/// A path meets a layer's modules within this many times the layer's depth of where it meets the
/// layer's mean surface. That covers incidence down to 10 degrees.
const DEPTHS_OF_REACH: f64 = 3.0;

/// A module in double precision.
pub struct Plane {
    pub center: DVec3,
    pub u: DVec3,
    pub v: DVec3,
    pub normal: DVec3,
    pub half: [f64; 2],
}

impl Plane {
    /// The arc to the plane and the path there, if that is inside the module.
    pub fn crossing(&self, path: &Helix) -> Option<(f64, Helix)> {
        path.meet_plane(self.center, self.normal).filter(|(_, there)| {
            let local = there.position - self.center;
            local.dot(self.u).abs() <= self.half[0] && local.dot(self.v).abs() <= self.half[1]
        })
    }
}

pub enum Content {
    /// For each sector in azimuth, the modules within reach of it.
    Modules {
        layer: usize,
        sectors: Vec<Vec<u32>>,
    },
    Passive {
        material: f64,
    },
}

/// A tube or a plate.
pub struct Surface {
    pub is_tube: bool,
    position: f64,
    /// In z for a tube, and in r for a plate.
    extent: [f64; 2],
    /// How far from the crossing a module's edge may be.
    reach: f64,
    pub content: Content,
}

impl Surface {
    /// The arc to the surface, if the path meets it within its extent.
    pub fn arc_from(&self, path: &Helix) -> Option<f64> {
        let arc = if self.is_tube { path.arc_to_radius(self.position) } else { path.arc_to_z(self.position) }?;
        let along = if self.is_tube {
            path.position.z + path.slope * arc
        } else {
            path.advanced(arc).position.truncate().length()
        };
        (along > self.extent[0] - self.reach && along < self.extent[1] + self.reach).then_some(arc)
    }
}

pub struct Geometry {
    pub planes: Vec<Plane>,
    pub surfaces: Vec<Surface>,
}

fn sector_of(phi: f64) -> usize {
    ((phi / TAU * PHI_SECTORS as f64).floor() as i64).rem_euclid(PHI_SECTORS as i64) as usize
}

impl Geometry {
    pub fn new(detector: &Detector) -> Self {
        let plane = |row| {
            let module = detector.modules.row(row);
            let (u, v) = (module.u().as_dvec3(), module.v().as_dvec3());
            Plane {
                center: module.center().as_dvec3(),
                u,
                v,
                normal: u.cross(v).normalize(),
                half: [module.half_u.into(), module.half_v.into()],
            }
        };
        let planes: Vec<Plane> = (0..detector.modules.rows()).map(plane).collect();
        let mut surfaces = Vec::new();
        for (index, layer) in detector.layers.iter().enumerate() {
            let (depth, extent) =
                if layer.is_barrel { (layer.r[1] - layer.r[0], layer.z) } else { (layer.z[1] - layer.z[0], layer.r) };
            let mut sectors = vec![Vec::new(); PHI_SECTORS];
            for (row, plane) in
                planes.iter().enumerate().filter(|(row, _)| detector.modules.layer[*row] as usize == index)
            {
                let sideways =
                    plane.half[0] * plane.u.truncate().length() + plane.half[1] * plane.v.truncate().length() + depth;
                let ratio = sideways / plane.center.truncate().length();
                let (phi, spread) = (plane.center.truncate().to_angle(), if ratio < 1.0 { ratio.asin() } else { PI });
                let count = ((2.0 * spread / TAU * PHI_SECTORS as f64) as usize + 2).min(PHI_SECTORS);
                (0..count).for_each(|step| sectors[(sector_of(phi - spread) + step) % PHI_SECTORS].push(row as u32));
            }
            let content = Content::Modules { layer: index, sectors };
            surfaces.push(Surface {
                is_tube: layer.is_barrel,
                position: layer.position,
                extent,
                reach: DEPTHS_OF_REACH * depth,
                content,
            });
        }
        for part in &detector.description.passive {
            let (position, extent) = if part.is_tube() { (part.r[0], part.z) } else { (part.z[0], part.r) };
            surfaces.push(Surface {
                is_tube: part.is_tube(),
                position,
                extent,
                reach: 0.0,
                content: Content::Passive { material: part.material },
            });
        }
        Self { planes, surfaces }
    }

    /// The modules that a path crosses near the point where it is, in their order along it.
    pub fn modules_near(&self, sectors: &[Vec<u32>], path: &Helix, found: &mut Vec<(f64, u32)>) {
        found.clear();
        let direction = path.tangent.extend(path.slope);
        for &module in &sectors[sector_of(path.position.truncate().to_angle())] {
            let plane = &self.planes[module as usize];
            // A straight line rules out most of them, at a fraction of the cost.
            let arc = (plane.center - path.position).dot(plane.normal) / direction.dot(plane.normal);
            let local = path.position + direction * arc - plane.center;
            let slack = 1.0 + path.curvature.abs() * arc * arc * direction.length();
            let is_close =
                local.dot(plane.u).abs() < plane.half[0] + slack && local.dot(plane.v).abs() < plane.half[1] + slack;
            if is_close && let Some((arc, _)) = plane.crossing(path) {
                found.push((arc, module));
            }
        }
        found.sort_by(|a, b| a.0.total_cmp(&b.0));
    }
}
