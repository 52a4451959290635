//! A neutral particle flies straight, so all that it crosses is known at once.

use glam::DVec3;

use super::{Birth, End, Fate, LEAST_COSINE, Transport};
use crate::geometry::{Chord, Surface, foil};
use crate::physics::reactions::per_radiation_length;

/// A surface closer than this in mm is the one on which the particle was made.
const OWN_SURFACE_MM: f64 = 1e-3;

/// Matter on the way, from one length to another.
pub struct Obstacle {
    span: [f64; 2],
    mean_free_paths: f64,
    surface: Option<Surface>,
}

/// `obstacles` is scratch space.
pub fn fly(transport: &Transport, birth: &Birth, fate: Fate, obstacles: &mut Vec<Obstacle>) -> Option<End> {
    let (world, direction) = (&transport.geometry.world, birth.momentum.normalize_or(DVec3::Z));
    let reach = fate.to_decay.min(world.longest_line());
    obstacles.clear();
    if fate.to_reaction.is_finite() {
        list_obstacles(transport, birth, direction, reach, obstacles);
    }
    let (mut length, mut is_decay, mut surface) = (fate.to_decay, true, None);
    // Most particles pass everything, and then the order does not matter.
    if obstacles.iter().map(|obstacle| obstacle.mean_free_paths).sum::<f64>() > fate.to_reaction {
        obstacles.sort_by(|a, b| a.span[0].total_cmp(&b.span[0]));
        let mut left = fate.to_reaction;
        for &Obstacle { span: [start, end], mean_free_paths, surface: own } in obstacles.iter() {
            if left < mean_free_paths {
                (length, is_decay, surface) = (start + (end - start) * left / mean_free_paths, false, own);
                break;
            }
            left -= mean_free_paths;
        }
    }
    let position = birth.position + length * direction;
    world.holds(position).then_some(End { is_decay, position, momentum: birth.momentum, surface })
}

fn list_obstacles(transport: &Transport, birth: &Birth, direction: DVec3, reach: f64, obstacles: &mut Vec<Obstacle>) {
    let (geometry, rate) = (&transport.geometry, per_radiation_length(&birth.species, birth.momentum.length()));
    let passive = geometry.sheets.iter().zip(&transport.passive).zip(0..);
    let passive = passive.map(|((region, slab), index)| (region, slab, 1.0, Some(Surface::Sheet(index))));
    let layers =
        geometry.foils.iter().zip(&transport.layers).map(|(foil, slab)| (&foil.region, slab, foil.cover, None));
    passive.chain(layers).for_each(|(region, slab, cover, surface)| {
        foil::crossings(birth.position, direction, region, |length, cosine| {
            if length > OWN_SURFACE_MM && length < reach {
                let mean_free_paths = rate(&slab.medium) * slab.thickness * cover / cosine.max(LEAST_COSINE);
                obstacles.push(Obstacle { span: [length; 2], mean_free_paths, surface });
            }
        });
    });
    if let Some(chamber) = &transport.chamber {
        let per_mm = rate(&chamber.medium) / chamber.tpc.gas.radiation_length;
        let spans = Chord::new(birth.position, birth.position + reach * direction).inside(&chamber.gas);
        for span in spans.into_iter().filter(|[start, end]| start < end).map(|span| span.map(|share| share * reach)) {
            obstacles.push(Obstacle { span, mean_free_paths: per_mm * (span[1] - span[0]), surface: None });
        }
    }
}
