//! Puts clusters in read-out order, and finds those that touch. This is the CPU's twin of `clusters.wgsl` and `merge.wgsl`.

use helixa_core::primitives::ordered_bits;
use helixa_shaders::simulation::digitise::{Deposit, Footprint};
use helixa_shaders::simulation::maths::{greater, lesser};
use helixa_shaders::simulation::navigate::bin_of;

/// A cluster in read-out order.
#[derive(Clone, Copy, Debug, Default)]
pub struct Member {
    footprint: Footprint,
    tie_break: u32,
    /// Its row among the deposits.
    pub deposit: u32,
    /// Clusters of one readout element that make one hit have the same number. At first it is the element.
    group: u32,
}

impl Member {
    /// Its place along v or z, and then along u or y.
    #[inline(always)]
    fn key(&self) -> (u32, u32, u32) {
        (ordered_bits(self.footprint.low.y), ordered_bits(self.footprint.low.x), self.tie_break)
    }
}

/// Clusters are first sorted into this many bands of their lower y. Few are then out of order in their readout element.
const BANDS: usize = 1024;

/// The clusters of an event. The memory is kept from event to event.
#[derive(Default)]
pub struct Grouping {
    members: Vec<Member>,
    in_bands: Vec<Member>,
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
            members.sort_unstable_by_key(Member::key);
            members.iter_mut().zip(0..).for_each(|(member, place)| member.group = place);
            if merge && join_overlapping(members) {
                (0..members.len()).for_each(|place| members[place].group = find_root(members, place as u32));
                members.sort_by_key(|member| member.group);
            }
            members.chunk_by(|a, b| a.group == b.group).for_each(&mut visit);
        }
    }

    /// Leaves each element's clusters nearly in their order, so that sorting them mispredicts few branches.
    #[inline(always)]
    fn sort_by_element(&mut self, deposits: &[Deposit], elements: usize, footprint_of: impl Fn(&Deposit) -> Footprint) {
        let (mut lowest, mut highest) = (f32::MAX, f32::MIN);
        self.members.clear();
        self.members.extend(deposits.iter().zip(0..).map(|(deposit, row)| {
            let footprint = footprint_of(deposit);
            (lowest, highest) = (lesser(lowest, footprint.low.y), greater(highest, footprint.low.y));
            Member { footprint, tie_break: deposit.tie_break, deposit: row, group: deposit.element }
        }));
        let bands_per_unit = BANDS as f32 / (highest - lowest);
        let band_of = |member: &Member| bin_of((member.footprint.low.y - lowest) * bands_per_unit, BANDS as u32);
        counting_sort(&self.members, &mut self.in_bands, &mut self.ends, BANDS, band_of);
        counting_sort(&self.in_bands, &mut self.members, &mut self.ends, elements, |member| member.group);
    }
}

/// Keeps the order within a bin. `ends` gets the end of each bin's members.
#[inline(always)]
fn counting_sort(
    members: &[Member],
    sorted: &mut Vec<Member>,
    ends: &mut Vec<u32>,
    bins: usize,
    bin_of: impl Fn(&Member) -> u32,
) {
    ends.clear();
    ends.resize(bins, 0);
    members.iter().for_each(|member| ends[bin_of(member) as usize] += 1);
    // Each count becomes its bin's start, and grows to its end as the bin is filled.
    let mut earlier = 0;
    ends.iter_mut().for_each(|end| earlier += std::mem::replace(end, earlier));
    sorted.resize(members.len(), Member::default());
    for member in members {
        let next = &mut ends[bin_of(member) as usize];
        sorted[*next as usize] = *member;
        *next += 1;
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
