//! Numbers of the track candidates, and the ranking of links in dense regions.

use glam::Vec3;

/// The length of the shortest candidate. Three hits only just determine a helix, so triplets get stricter rules.
pub const TRIPLET: u32 = 3;

/// A root is in a dense region if the cell this many rows before or after it ends on the same hit.
pub const DENSE_SIBLINGS: u32 = 16;
/// The best link of a cell is sought among this many, which bounds the work for each root.
pub const MAX_RANKED_LINKS: u32 = 256;
/// A hit is measured about this many times better across the beam than along it.
const TRANSVERSE_WEIGHT: f32 = 2.0;
/// No length in mm that is divided by is less than this.
const SHORTEST_MM: f32 = 1e-3;

fn radius_of(point: Vec3) -> f32 {
    (point.x * point.x + point.y * point.y).sqrt().max(SHORTEST_MM)
}

/// Returns how badly the hit `first` continues a track from the beam through `middle` and `last`.
///
/// On a stiff track from the beam, both z and the azimuth are linear in r, which predicts the hit. A chance hit is
/// likelier where the hits are denser, near the beam, and a true one less likely after a long gap. So the distance from
/// the prediction is multiplied by the gap over the radius.
pub fn link_cost(first: Vec3, middle: Vec3, last: Vec3) -> f32 {
    let first_r = radius_of(first);
    let middle_r = radius_of(middle);
    let last_r = radius_of(last);
    let gap = middle_r - first_r;
    let lever = gap / (last_r - middle_r).max(SHORTEST_MM);
    let inner_turn = (first.x * middle.y - first.y * middle.x) / (first_r * middle_r);
    let outer_turn = (middle.x * last.y - middle.y * last.x) / (middle_r * last_r);
    let across = TRANSVERSE_WEIGHT * first_r * (inner_turn - lever * outer_turn);
    let along = (middle.z - first.z) - lever * (last.z - middle.z);
    (across * across + along * along).sqrt() * gap.abs() / first_r
}
