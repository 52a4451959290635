//! Puts clusters in read-out order, and finds those that touch. This is the CPU's twin of `clusters.wgsl` and `merge.wgsl`.

use helixa_core::primitives::ordered_bits;
use helixa_shaders::simulation::digitise::{Deposit, Footprint};

/// A cluster in read-out order.
#[derive(Clone, Copy, Debug, Default)]
pub struct Member {
    footprint: Footprint,
    /// Its place along v or z, and then along u or y.
    key: u64,
    tie_break: u32,
    /// Its row among the deposits.
    pub deposit: u32,
    /// Clusters of one readout element that make one hit have the same number.
    group: u32,
}

/// The clusters of an event. The memory is kept from event to event.
#[derive(Default)]
pub struct Grouping {
    members: Vec<Member>,
    /// The end of each readout element's members.
    ends: Vec<u32>,
}

impl Grouping {
    /// Sorts the clusters by readout element and then by position, so that their order reveals nothing of their
    /// particles, and shows each hit's clusters to `visit`. If `merge` is set, those are all whose footprints are connected.
    #[inline(always)]
    pub fn for_each_hit(
        &mut self,
        deposits: &[Deposit],
        elements: usize,
        footprint_of: impl Fn(&Deposit) -> Footprint,
        merge: bool,
        mut visit: impl FnMut(&[Member]),
    ) {
        self.sort_by_element(deposits, elements, footprint_of);
        let mut start = 0;
        for &end in &self.ends {
            let members = &mut self.members[start..end as usize];
            start = end as usize;
            members.sort_unstable_by_key(|member| (u128::from(member.key) << u32::BITS) | u128::from(member.tie_break));
            members.iter_mut().zip(0..).for_each(|(member, place)| member.group = place);
            if merge && join_overlapping(members) {
                (0..members.len()).for_each(|place| members[place].group = find_root(members, place as u32));
                members.sort_by_key(|member| member.group);
            }
            members.chunk_by(|a, b| a.group == b.group).for_each(&mut visit);
        }
    }

    /// A counting sort.
    #[inline(always)]
    fn sort_by_element(&mut self, deposits: &[Deposit], elements: usize, footprint_of: impl Fn(&Deposit) -> Footprint) {
        self.ends.clear();
        self.ends.resize(elements, 0);
        deposits.iter().for_each(|deposit| self.ends[deposit.element as usize] += 1);
        // Each count becomes its element's start, and grows to its end as the element is filled.
        let mut earlier = 0;
        self.ends.iter_mut().for_each(|end| earlier += std::mem::replace(end, earlier));
        self.members.resize(deposits.len(), Member::default());
        for (deposit, row) in deposits.iter().zip(0..) {
            let footprint = footprint_of(deposit);
            let [key_x, key_y] = footprint.low.to_array().map(|low| u64::from(ordered_bits(low)));
            let next = &mut self.ends[deposit.element as usize];
            self.members[*next as usize] = Member {
                footprint,
                key: (key_y << u32::BITS) | key_x,
                tie_break: deposit.tie_break,
                deposit: row,
                group: 0,
            };
            *next += 1;
        }
    }
}

/// The root of a set in a union-find forest. It halves the path on the way.
fn find_root(members: &mut [Member], mut place: u32) -> u32 {
    while members[place as usize].group != place {
        members[place as usize].group = members[members[place as usize].group as usize].group;
        place = members[place as usize].group;
    }
    place
}

/// Unites the sets of all clusters that overlap, and says whether any do. They must be in ascending order of their lower y.
fn join_overlapping(members: &mut [Member]) -> bool {
    let mut has_joined = false;
    for first in 0..members.len() {
        let Footprint { low, high } = members[first].footprint;
        for second in first + 1..members.len() {
            let other = members[second].footprint;
            if other.low.y >= high.y {
                break;
            }
            if other.low.x < high.x && low.x < other.high.x {
                let (a, b) = (find_root(members, first as u32), find_root(members, second as u32));
                members[a.max(b) as usize].group = a.min(b);
                has_joined = true;
            }
        }
    }
    has_joined
}

#[cfg(test)]
mod tests {
    use glam::Vec2;
    use proptest::prelude::*;

    use super::*;
    use crate::tests::seeded;

    proptest! {
        #![proptest_config(seeded())]
        #[test]
        fn groups_are_the_connected_sets(
            shapes in prop::collection::vec((0..3u32, prop::array::uniform4(0.01..1.0f32)), 0..60),
        ) {
            let cluster = |&(element, [x, y, width, height]): &(u32, [f32; 4])| {
                let low = 3.0 * Vec2::new(x, y);
                Deposit { element, low, high: low + Vec2::new(width, height), ..Deposit::default() }
            };
            let clusters: Vec<_> = shapes.iter().map(cluster).collect();
            let touch = |a: &Deposit, b: &Deposit| {
                a.element == b.element && a.low.cmplt(b.high).all() && b.low.cmplt(a.high).all()
            };
            let pairs = || (0..clusters.len()).flat_map(|a| (0..a).map(move |b| (a, b)));
            let mut labels: Vec<_> = (0..clusters.len()).collect();
            for (a, b) in pairs().filter(|&(a, b)| touch(&clusters[a], &clusters[b])) {
                let (old, new) = (labels[a], labels[b]);
                labels.iter_mut().filter(|label| **label == old).for_each(|label| *label = new);
            }
            let mut hits = vec![None; clusters.len()];
            let footprint = |cluster: &Deposit| Footprint { low: cluster.low, high: cluster.high };
            Grouping::default().for_each_hit(&clusters, 3, footprint, true, |members| {
                members.iter().for_each(|member| hits[member.deposit as usize] = Some(members[0].deposit));
            });
            prop_assert!(hits.iter().all(Option::is_some));
            for (a, b) in pairs() {
                prop_assert_eq!(hits[a] == hits[b], labels[a] == labels[b]);
            }
        }
    }
}
