//! Puts clusters in read-out order, and finds those that touch.

use glam::Vec2;

use super::Cluster;

/// A cluster with the first of its group, by that one's place in read-out order.
#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub cluster: u32,
    pub leader: u32,
}

/// The clusters by unit and then by their second coordinate, which tells nothing of their
/// particles. Those whose footprints are connected come together, if they `merge`.
pub fn group(clusters: &[Cluster], footprint: impl Fn(&Cluster) -> [Vec2; 2], merge: bool) -> Vec<Member> {
    let mut members = by_unit(clusters);
    let (mut start, mut boxes, mut leaders) = (0, Vec::new(), Vec::new());
    for unit in members.chunk_by_mut(|a, b| a.leader == b.leader) {
        boxes.clear();
        boxes.extend(unit.iter().map(|member| (footprint(&clusters[member.cluster as usize]), member.cluster)));
        boxes.sort_unstable_by(|([a, _], first), ([b, _], second)| {
            a.y.total_cmp(&b.y).then_with(|| a.x.total_cmp(&b.x)).then(first.cmp(second))
        });
        leaders.clear();
        leaders.extend(0..unit.len() as u32);
        if merge {
            join_overlapping(&boxes, &mut leaders);
        }
        for (place, member) in unit.iter_mut().enumerate() {
            *member = Member { cluster: boxes[place].1, leader: start + leader_of(&mut leaders, place as u32) };
        }
        unit.sort_by_key(|member| member.leader);
        start += unit.len() as u32;
    }
    members
}

/// A counting sort. Each member's `leader` is its unit for now.
fn by_unit(clusters: &[Cluster]) -> Vec<Member> {
    let mut next = vec![0; clusters.iter().map(|cluster| cluster.unit as usize + 2).max().unwrap_or(0)];
    clusters.iter().for_each(|cluster| next[cluster.unit as usize + 1] += 1);
    (1..next.len()).for_each(|unit| next[unit] += next[unit - 1]);
    let mut members = vec![Member { cluster: 0, leader: 0 }; clusters.len()];
    for (&Cluster { unit, .. }, cluster) in clusters.iter().zip(0..) {
        members[next[unit as usize]] = Member { cluster, leader: unit };
        next[unit as usize] += 1;
    }
    members
}

fn leader_of(leaders: &mut [u32], mut place: u32) -> u32 {
    while leaders[place as usize] != place {
        leaders[place as usize] = leaders[leaders[place as usize] as usize];
        place = leaders[place as usize];
    }
    place
}

/// `boxes` are in ascending order of their lower y.
fn join_overlapping(boxes: &[([Vec2; 2], u32)], leaders: &mut [u32]) {
    for (([low, high], _), first) in boxes.iter().zip(0..) {
        let later = boxes[first as usize + 1..].iter().zip(first + 1..);
        for (([other_low, other_high], _), second) in later.take_while(|(([other, _], _), _)| other.y < high.y) {
            if other_low.x < high.x && low.x < other_high.x {
                let (a, b) = (leader_of(leaders, first), leader_of(leaders, second));
                leaders[a.max(b) as usize] = a.min(b);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded())]
        #[test]
        fn groups_are_the_connected_sets(
            shapes in prop::collection::vec((0..3u32, prop::array::uniform4(0.01..1.0f32)), 0..60),
        ) {
            let cluster = |&(unit, [x, y, width, height]): &(u32, [f32; 4])| {
                let low = 3.0 * Vec2::new(x, y);
                Cluster { unit, place: low, extent: [low, low + Vec2::new(width, height)], charge: 1.0 }
            };
            let clusters: Vec<_> = shapes.iter().map(cluster).collect();
            let touch = |a: &Cluster, b: &Cluster| {
                a.unit == b.unit && a.extent[0].cmplt(b.extent[1]).all() && b.extent[0].cmplt(a.extent[1]).all()
            };
            let mut labels: Vec<_> = (0..clusters.len()).collect();
            for (a, b) in (0..clusters.len()).flat_map(|a| (0..a).map(move |b| (a, b))) {
                let (old, new) = (labels[a], labels[b]);
                if touch(&clusters[a], &clusters[b]) {
                    labels.iter_mut().filter(|label| **label == old).for_each(|label| *label = new);
                }
            }
            let members = group(&clusters, |cluster| cluster.extent, true);
            prop_assert!(members.len() == clusters.len() && members.is_sorted_by_key(|member| member.leader));
            for (a, b) in members.iter().flat_map(|a| members.iter().map(move |b| (a, b))) {
                prop_assert_eq!(a.leader == b.leader, labels[a.cluster as usize] == labels[b.cluster as usize]);
            }
        }
    }
}
