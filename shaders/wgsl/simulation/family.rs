//! Numbers and describes the particles that descend from one primary.
//!
//! The charged particles are listed, and so are their neutral and short-lived ancestors, in a table of their own. In
//! both, the order is that of the primaries, and within a family parents come before their products.

use glam::{Vec2, Vec3};

use super::apparatus::Apparatus;
use super::history::{Birth, History, next_in_family};
use super::maths::{NOTHING, azimuth, logarithm};

/// A particle along the beam is given this px in GeV, so that its eta is finite.
const LEAST_PT_GEV: f32 = 1e-9;
/// A set of layers or pad rows takes this number of words. The detector's checks allow no more than fit.
pub const LAYER_SET_WORDS: usize = 32;

/// The number of listed particles, and of ancestors.
#[derive(Clone, Copy, Debug, Default)]
pub struct Census {
    pub listed: u32,
    pub ancestors: u32,
}

/// What the tables say of a particle, beside what its birth does.
#[derive(Clone, Copy, Debug, Default)]
pub struct Description {
    pub parent_id: u32,
    pub pt: f32,
    pub eta: f32,
    pub phi: f32,
    pub d0: f32,
    pub z0: f32,
    pub hits: u32,
    pub layers: u32,
}

/// Takes the rows of the two tables in their order. A row counts from 0 in its event.
pub trait Register {
    fn add_listed(&mut self, row: u32, birth: &Birth, description: &Description);
    fn add_ancestor(&mut self, row: u32, birth: &Birth, description: &Description);
}

/// A charged particle that the generator decayed, such as a ρ or a B meson, is only an ancestor unless it left a hit.
#[inline(always)]
fn is_listed(birth: &Birth) -> bool {
    birth.charge != 0 && (birth.planned == NOTHING || birth.last_crossing != NOTHING)
}

/// Counts the rows that a family takes, and marks its ancestors.
#[inline(always)]
pub fn count_family(history: &mut impl History, root: u32) -> Census {
    let mut census = Census::default();
    let mut row = root;
    while row != NOTHING {
        let birth = history.birth(row);
        let mut unmarked = if is_listed(&birth) { birth.parent } else { NOTHING };
        census.listed += is_listed(&birth) as u32;
        while unmarked != NOTHING {
            let parent = history.birth(unmarked);
            // Above a listed or a marked particle, all are marked already.
            if is_listed(&parent) || parent.is_ancestor != 0 {
                unmarked = NOTHING;
            } else {
                history.set_birth(unmarked, Birth { is_ancestor: 1, ..parent });
                census.ancestors += 1;
                unmarked = parent.parent;
            }
        }
        row = next_in_family(history, root, row);
    }
    census
}

/// `d0` and `z0` at the closest approach to a beam along z. `curvature` is in 1/mm, and clockwise is positive.
#[inline(always)]
pub fn impact_parameters(position: Vec3, momentum: Vec3, curvature: f32, beam: Vec2) -> Vec2 {
    let point = position.truncate() - beam;
    let inverse_pt = 1.0 / momentum.truncate().length();
    let tangent = momentum.truncate() * inverse_pt;
    let along = point.dot(tangent);
    let left = tangent.perp_dot(point);
    // The beam as seen from the circle's centre, in units of its radius.
    let from_centre = Vec2::new(1.0 - curvature * left, curvature * along);
    let mut arc = along;
    if curvature != 0.0 {
        arc = azimuth(from_centre) / curvature;
    }
    let d0 = (curvature * point.length_squared() - 2.0 * left) / (1.0 + from_centre.length());
    Vec2::new(d0, position.z - arc * momentum.z * inverse_pt)
}

/// The number of different layers, or pad rows, among a crossing and all earlier ones of its particle.
#[inline(always)]
fn count_layers(apparatus: &impl Apparatus, history: &impl History, last_crossing: u32) -> u32 {
    let mut seen = [0u32; LAYER_SET_WORDS];
    let mut count = 0u32;
    let mut row = last_crossing;
    while row != NOTHING {
        let crossing = history.crossing(row);
        let layer = layer_of(apparatus, crossing.element);
        let word = (layer >> 5) as usize;
        count += 1 - ((seen[word] >> (layer & 31)) & 1);
        seen[word] |= 1u32 << (layer & 31);
        row = crossing.earlier;
    }
    count
}

#[inline(always)]
fn layer_of(apparatus: &impl Apparatus, element: u32) -> u32 {
    if apparatus.has_chamber() {
        return element % apparatus.gas().rows;
    }
    apparatus.plane(element).layer
}

#[inline(always)]
fn describe(apparatus: &impl Apparatus, history: &impl History, birth: &Birth) -> Description {
    let volume = apparatus.volume();
    let is_along_beam = birth.momentum.truncate().length_squared() < LEAST_PT_GEV * LEAST_PT_GEV;
    let momentum = if is_along_beam { Vec3::new(LEAST_PT_GEV, 0.0, birth.momentum.z) } else { birth.momentum };
    let pt = momentum.truncate().length();
    let size_of_eta = logarithm((momentum.length() + momentum.z.abs()) / pt);
    let curvature = volume.central_bending * birth.charge as f32 / pt;
    let impact = impact_parameters(birth.position, momentum, curvature, Vec2::new(volume.beam_x, volume.beam_y));
    let mut description = Description {
        pt,
        eta: if momentum.z < 0.0 { -size_of_eta } else { size_of_eta },
        phi: azimuth(momentum.truncate()),
        d0: impact.x,
        z0: impact.y,
        ..Description::default()
    };
    if birth.parent != NOTHING {
        description.parent_id = history.birth(birth.parent).id;
    }
    if birth.last_crossing != NOTHING {
        description.hits = history.crossing(birth.last_crossing).index + 1;
        description.layers = count_layers(apparatus, history, birth.last_crossing);
    }
    description
}

/// Gives a family its ids and its rows, which follow the rows `before` it. The event has `all_listed` particles in all.
#[inline(always)]
pub fn register_family(
    apparatus: &impl Apparatus,
    history: &mut impl History,
    register: &mut impl Register,
    root: u32,
    before: Census,
    all_listed: u32,
) {
    let mut next = before;
    let mut row = root;
    while row != NOTHING {
        let mut birth = history.birth(row);
        if is_listed(&birth) || birth.is_ancestor != 0 {
            let description = describe(apparatus, history, &birth);
            if is_listed(&birth) {
                birth.id = next.listed + 1;
                register.add_listed(next.listed, &birth, &description);
                next.listed += 1;
            } else {
                birth.id = all_listed + next.ancestors + 1;
                register.add_ancestor(next.ancestors, &birth, &description);
                next.ancestors += 1;
            }
            history.set_birth(row, birth);
        }
        row = next_in_family(history, root, row);
    }
}
