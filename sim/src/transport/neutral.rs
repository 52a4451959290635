//! A neutral particle flies straight, so all that it crosses is known at once.

use glam::DVec3;

use super::{Interaction, LEAST_COSINE, Remaining, SimulatedParticle, Transport};
use crate::geometry::{Chord, Surface, smooth_layer};
use crate::physics::reactions::per_radiation_length;

/// A surface closer than this in mm is the one on which the particle was made.
const PRODUCTION_SURFACE_MM: f64 = 1e-3;

/// Material on a neutral particle's path.
pub struct Obstacle {
    /// The path lengths at which it starts and ends. They are equal for a thin surface.
    span: [f64; 2],
    mean_free_paths: f64,
    surface: Option<Surface>,
}

/// Returns the decay or the reaction of the particle, unless it leaves the world first. `obstacles` is scratch space.
pub fn follow(
    transport: &Transport,
    particle: &SimulatedParticle,
    remaining: Remaining,
    obstacles: &mut Vec<Obstacle>,
) -> Option<Interaction> {
    let (world, direction) = (&transport.geometry.world, particle.momentum.normalize_or(DVec3::Z));
    let reach = remaining.to_decay.min(world.longest_line());
    obstacles.clear();
    if remaining.to_reaction.is_finite() {
        list_obstacles(transport, particle, direction, reach, obstacles);
    }
    let (mut length, mut is_decay, mut surface) = (remaining.to_decay, true, None);
    // Most particles pass everything, and then the order does not matter.
    if obstacles.iter().map(|obstacle| obstacle.mean_free_paths).sum::<f64>() > remaining.to_reaction {
        obstacles.sort_by(|a, b| a.span[0].total_cmp(&b.span[0]));
        let mut left = remaining.to_reaction;
        for obstacle in obstacles.iter() {
            if left < obstacle.mean_free_paths {
                let [start, end] = obstacle.span;
                length = start + (end - start) * left / obstacle.mean_free_paths;
                is_decay = false;
                surface = obstacle.surface;
                break;
            }
            left -= obstacle.mean_free_paths;
        }
    }
    let position = particle.position + length * direction;
    world.contains(position).then_some(Interaction { is_decay, position, momentum: particle.momentum, surface })
}

fn list_obstacles(
    transport: &Transport,
    particle: &SimulatedParticle,
    direction: DVec3,
    reach: f64,
    obstacles: &mut Vec<Obstacle>,
) {
    let geometry = &transport.geometry;
    let rate = per_radiation_length(&particle.species, particle.momentum.length());
    let passive = geometry.passive.iter().zip(&transport.passive).zip(0..);
    let passive = passive.map(|((region, slab), index)| (region, slab, 1.0, Some(Surface::Passive(index))));
    let layers = geometry.smooth_layers.iter().zip(&transport.layers);
    let layers = layers.map(|(layer, slab)| (&layer.region, slab, layer.coverage, None));
    passive.chain(layers).for_each(|(region, slab, coverage, surface)| {
        smooth_layer::crossings(particle.position, direction, region, |length, cosine| {
            if length > PRODUCTION_SURFACE_MM && length < reach {
                let mean_free_paths = rate(&slab.medium) * slab.thickness * coverage / cosine.max(LEAST_COSINE);
                obstacles.push(Obstacle { span: [length; 2], mean_free_paths, surface });
            }
        });
    });
    if let Some(chamber) = &transport.chamber {
        let per_mm = rate(&chamber.medium) / chamber.tpc.gas.radiation_length;
        let spans = Chord::new(particle.position, particle.position + reach * direction).inside(&chamber.gas);
        for span in
            spans.into_iter().filter(|[start, end]| start < end).map(|span| span.map(|fraction| fraction * reach))
        {
            obstacles.push(Obstacle { span, mean_free_paths: per_mm * (span[1] - span[0]), surface: None });
        }
    }
}
