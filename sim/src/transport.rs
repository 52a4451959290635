//! Follows one particle outwards, scattering it in all that it crosses.

use glam::DVec3;
use helixa_core::detector::Detector;

use crate::generate::Generated;
use crate::geometry::{Geometry, Surface};
use crate::path::{Path, bending};
use crate::random::{Random, across, gaussian_pair};

const HIGHLAND_GEV: f64 = 0.0136;
const HIGHLAND_LOG: f64 = 0.038;
/// A grazing path crosses at most 20 times the thickness.
const LEAST_COSINE: f64 = 0.05;

pub struct Crossing {
    pub module: u32,
    pub position: DVec3,
    pub momentum: DVec3,
}

/// The width of the projected scattering angle after so many radiation lengths.
pub fn highland(momentum: f64, mass: f64, material: f64) -> f64 {
    let beta = momentum / momentum.hypot(mass);
    let correction = 1.0 + HIGHLAND_LOG * (material / (beta * beta)).ln();
    HIGHLAND_GEV / (beta * momentum) * material.sqrt() * correction.max(0.0)
}

/// The modules that a particle crosses until it leaves the detector or turns back to the beam.
pub fn transport(
    detector: &Detector,
    geometry: &Geometry,
    scatters: bool,
    origin: DVec3,
    particle: &Generated,
    random: &mut Random,
) -> Vec<Crossing> {
    let (field, momentum) = (&detector.description.field, particle.momentum.length());
    let mut path = Path::new(field, origin, particle.momentum / momentum, bending(particle.charge, momentum));
    let (mut crossings, mut just_crossed) = (Vec::new(), Vec::new());
    let is_returning = |path: &Path| (path.position - origin).truncate().dot(path.direction.truncate()) < 0.0;
    while geometry.world.holds(path.position) && !is_returning(&path) {
        let length = path.longest_step(field).min(geometry.world.r[1]);
        let end = path.advanced(field, length);
        let Some(meeting) = geometry.first_surface(field, &path, end.position, length, &just_crossed) else {
            just_crossed.clear();
            path = end;
            continue;
        };
        if meeting.length > 1e-3 {
            just_crossed.clear();
        }
        just_crossed.push(meeting.surface);
        path = meeting.path;
        let material = match meeting.surface {
            Surface::Module(module) => {
                if !geometry.is_dead[module as usize] {
                    crossings.push(Crossing { module, position: path.position, momentum: path.direction * momentum });
                }
                detector.layers[detector.modules.layer[module as usize] as usize].sensor.material
            }
            Surface::Sheet(index) => detector.description.passive.get(index as usize).map_or(0.0, |part| part.material),
        };
        if scatters && material > 0.0 {
            let crossed = material / path.direction.dot(meeting.normal).abs().max(LEAST_COSINE);
            let kick = highland(momentum, particle.species.mass, crossed) * gaussian_pair(random);
            path.direction = (path.direction + across(path.direction, kick)).normalize();
        }
    }
    crossings
}
