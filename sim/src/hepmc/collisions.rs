//! From a record's graph to its collisions, with their primaries and planned decays.

use std::mem::take;

use glam::DVec4;
use helixa_core::hits::LIGHT_MM_PER_NS;
use helixa_shaders::simulation::history::PROMPT_MM;

use super::descent::{Descent, FINAL, Tree};
use super::record::{Fault, Record, RecordedParticle};
use crate::collision::{Generated, GeneratedCollision, PlannedDecay};
use crate::species::{Species, charge_of};

/// There is at least one collision, even in an empty record.
pub fn collisions_of(mut record: Record) -> Result<Vec<GeneratedCollision>, Fault> {
    let links = record.link()?;
    let descent = Descent::of(&record, &links);
    let (mut positions, collision_of_tree) = group_trees(&descent.trees);
    if positions.is_empty() {
        let [_, mm] = record.units;
        positions.push(descent.trees.first().map_or(mm * record.position, |tree| tree.position));
    }
    let mut primaries = vec![Vec::new(); positions.len()];
    let mut products = vec![Vec::new(); record.particles.len()];
    for (row, particle) in record.particles.iter().enumerate().filter(|&(row, _)| descent.is_real(row)) {
        let circle = || (particle.line, "this particle's ancestors form a circle".to_owned());
        let origin = descent.origins[row].ok_or_else(circle)?;
        if particle.status == FINAL || descent.flies(row) {
            check_charge(particle)?;
        }
        match origin.parent {
            Some(parent) => products[parent].push(row),
            None => primaries[collision_of_tree[origin.tree]].push(row),
        }
    }
    let collisions = positions.into_iter().zip(primaries);
    Ok(collisions.map(|(position, rows)| collision(&record, &descent, position, rows, &mut products)).collect())
}

/// Returns the positions of the collisions, and the index of each tree's collision.
///
/// Two beams that meet make a collision. In diffraction they need not share a vertex, so a single beam belongs to the
/// collision before it if it ends in the same place. So does a tree without a beam, wherever it starts.
fn group_trees(trees: &[Tree]) -> (Vec<DVec4>, Vec<usize>) {
    let mut positions: Vec<DVec4> = Vec::new();
    let mut collision_of_tree = Vec::with_capacity(trees.len());
    for tree in trees {
        let is_elsewhere =
            positions.last().is_none_or(|last| last.truncate().distance(tree.position.truncate()) > PROMPT_MM.into());
        if tree.beams > 1 || (tree.beams == 1 && is_elsewhere) {
            positions.push(tree.position);
        }
        let latest = positions.len().saturating_sub(1);
        collision_of_tree.push(tree.joins.map_or(latest, |trunk| collision_of_tree[trunk]));
    }
    (positions, collision_of_tree)
}

fn check_charge(&RecordedParticle { line, pdg, .. }: &RecordedParticle) -> Result<(), Fault> {
    let charge = charge_of(pdg);
    if charge.fract() == 0.0 {
        return Ok(());
    }
    let cause = format!(
        "the particle with PDG code {pdg} leaves the collision with a fractional charge of {charge:.2}, and only whole \
         charges are simulated; if it has colour, turn on hadronisation in the generator"
    );
    Err((line, cause))
}

/// `queue` holds the rows of the primaries, and `products` those that each particle's decay makes.
fn collision(
    record: &Record,
    descent: &Descent,
    position: DVec4,
    mut queue: Vec<usize>,
    products: &mut [Vec<usize>],
) -> GeneratedCollision {
    let [gev, _] = record.units;
    let primaries = queue.len();
    let mut generated = Vec::new();
    // The order is breadth first, so that the products of one decay are adjacent.
    while let Some(&row) = queue.get(generated.len()) {
        let particle = &record.particles[row];
        let first_product = queue.len() - primaries;
        queue.extend(take(&mut products[row]));
        let flight = descent.flights[row].unwrap_or_default();
        let decay = PlannedDecay { flight, products: first_product..queue.len() - primaries };
        let origin = descent.origins[row].expect("only particles with an origin are queued");
        generated.push(Generated {
            species: Species::with_mass(particle.pdg, gev * particle.mass),
            momentum: gev * particle.momentum,
            offset: (origin.position - position).truncate(),
            decay: (particle.status != FINAL).then_some(decay),
        });
    }
    let products = generated.split_off(primaries);
    let time = position.w / f64::from(LIGHT_MM_PER_NS);
    GeneratedCollision { position: position.truncate(), time, primaries: generated, products }
}
