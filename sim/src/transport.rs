//! Follows one particle outwards, scattering it in all that it crosses.

use glam::DVec3;
use helixa_core::detector::Detector;

use crate::generate::Generated;
use crate::helix::Helix;
use crate::navigate::{Content, Geometry};
use crate::{Random, gaussian};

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

struct Flight {
    path: Helix,
    momentum: f64,
    mass: f64,
    bending: f64,
    scatters: bool,
}

impl Flight {
    fn scatter(&mut self, random: &mut Random, material: f64, normal: DVec3) {
        if self.scatters && material > 0.0 {
            let direction = self.path.direction();
            let width = highland(self.momentum, self.mass, material / direction.dot(normal).abs().max(LEAST_COSINE));
            let (across, up) = direction.any_orthonormal_pair();
            let turned = direction + width * (across * gaussian(random) + up * gaussian(random));
            self.path = Helix::new(self.path.position, turned.normalize() * self.momentum, self.bending);
        }
    }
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
    let bending = detector.bending() * f64::from(particle.charge);
    let path = Helix::new(origin, particle.momentum, bending);
    let mut flight =
        Flight { path, momentum: particle.momentum.length(), mass: particle.species.mass, bending, scatters };
    let mut ahead: Vec<_> = geometry.surfaces.iter().collect();
    let (mut crossings, mut modules) = (Vec::new(), Vec::new());
    loop {
        let limit = flight.path.arc_to_turning_point();
        let arcs =
            ahead.iter().enumerate().filter_map(|(index, surface)| Some((index, surface.arc_from(&flight.path)?)));
        let next = arcs.filter(|(_, arc)| *arc > 0.0 && *arc < limit).min_by(|a, b| a.1.total_cmp(&b.1));
        let Some((index, arc)) = next else { return crossings };
        let surface = ahead.remove(index);
        let there = flight.path.advanced(arc);
        match &surface.content {
            Content::Passive { material } => {
                flight.path = there;
                let normal = if surface.is_tube { there.position.truncate().normalize().extend(0.0) } else { DVec3::Z };
                flight.scatter(random, *material, normal);
            }
            Content::Modules { layer, sectors } => {
                geometry.modules_near(sectors, &there, &mut modules);
                let mut from = there;
                for &(_, module) in modules.iter().filter(|(further, _)| arc + further > 0.0) {
                    let plane = &geometry.planes[module as usize];
                    // Scattering in the module before may have moved the path off this one.
                    let Some((_, on_module)) = plane.crossing(&from) else { continue };
                    flight.path = on_module;
                    crossings.push(Crossing {
                        module,
                        position: on_module.position,
                        momentum: on_module.direction() * flight.momentum,
                    });
                    flight.scatter(random, detector.layers[*layer].sensor.material, plane.normal);
                    from = flight.path;
                }
            }
        }
    }
}
