//! Puts clusters in read-out order, and finds those that touch.

use glam::Vec2;

use super::Cluster;

/// A cluster, and the group of touching clusters that it belongs to.
#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub cluster: u32,
    /// The position in read-out order of the group's first cluster.
    pub group: u32,
}

/// Sorts the clusters by readout element and then by position, so that their order reveals nothing of their particles.
/// If `merge` is set, clusters whose footprints are connected form one group. The members of a group are adjacent.
pub fn group(clusters: &[Cluster], footprint: impl Fn(&Cluster) -> [Vec2; 2], merge: bool) -> Vec<Member> {
    let mut members = sort_by_element(clusters);
    let (mut start, mut boxes, mut parents) = (0, Vec::new(), Vec::new());
    for element in members.chunk_by_mut(|a, b| a.group == b.group) {
        boxes.clear();
        boxes.extend(element.iter().map(|member| (footprint(&clusters[member.cluster as usize]), member.cluster)));
        boxes.sort_unstable_by(|([a, _], first), ([b, _], second)| {
            a.y.total_cmp(&b.y).then_with(|| a.x.total_cmp(&b.x)).then(first.cmp(second))
        });
        parents.clear();
        parents.extend(0..element.len() as u32);
        if merge {
            join_overlapping(&boxes, &mut parents);
        }
        for (index, member) in element.iter_mut().enumerate() {
            *member = Member { cluster: boxes[index].1, group: start + find_root(&mut parents, index as u32) };
        }
        element.sort_by_key(|member| member.group);
        start += element.len() as u32;
    }
    members
}

/// A counting sort. For the time being, each member's `group` is its readout element.
fn sort_by_element(clusters: &[Cluster]) -> Vec<Member> {
    let mut next = vec![0; clusters.iter().map(|cluster| cluster.element as usize + 2).max().unwrap_or(0)];
    clusters.iter().for_each(|cluster| next[cluster.element as usize + 1] += 1);
    (1..next.len()).for_each(|element| next[element] += next[element - 1]);
    let mut members = vec![Member { cluster: 0, group: 0 }; clusters.len()];
    for (&Cluster { element, .. }, cluster) in clusters.iter().zip(0..) {
        members[next[element as usize]] = Member { cluster, group: element };
        next[element as usize] += 1;
    }
    members
}

/// The root of a set in a union-find forest. It halves the path on the way.
fn find_root(parents: &mut [u32], mut index: u32) -> u32 {
    while parents[index as usize] != index {
        parents[index as usize] = parents[parents[index as usize] as usize];
        index = parents[index as usize];
    }
    index
}

/// Unites the sets of all boxes that overlap. `boxes` must be in ascending order of their lower y.
fn join_overlapping(boxes: &[([Vec2; 2], u32)], parents: &mut [u32]) {
    for (first, ([low, high], _)) in boxes.iter().enumerate() {
        for (second, ([other_low, other_high], _)) in boxes.iter().enumerate().skip(first + 1) {
            let overlaps_in_y = other_low.y < high.y;
            if !overlaps_in_y {
                break;
            }
            if other_low.x < high.x && low.x < other_high.x {
                let (a, b) = (find_root(parents, first as u32), find_root(parents, second as u32));
                parents[a.max(b) as usize] = a.min(b);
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
            let cluster = |&(element, [x, y, width, height]): &(u32, [f32; 4])| {
                let low = 3.0 * Vec2::new(x, y);
                Cluster { element, local: low, extent: [low, low + Vec2::new(width, height)], charge: 1.0 }
            };
            let clusters: Vec<_> = shapes.iter().map(cluster).collect();
            let touch = |a: &Cluster, b: &Cluster| {
                a.element == b.element && a.extent[0].cmplt(b.extent[1]).all() && b.extent[0].cmplt(a.extent[1]).all()
            };
            let mut labels: Vec<_> = (0..clusters.len()).collect();
            for (a, b) in (0..clusters.len()).flat_map(|a| (0..a).map(move |b| (a, b))) {
                let (old, new) = (labels[a], labels[b]);
                if touch(&clusters[a], &clusters[b]) {
                    labels.iter_mut().filter(|label| **label == old).for_each(|label| *label = new);
                }
            }
            let members = group(&clusters, |cluster| cluster.extent, true);
            prop_assert!(members.len() == clusters.len() && members.is_sorted_by_key(|member| member.group));
            for (a, b) in members.iter().flat_map(|a| members.iter().map(move |b| (a, b))) {
                prop_assert_eq!(a.group == b.group, labels[a.cluster as usize] == labels[b.cluster as usize]);
            }
        }
    }
}
