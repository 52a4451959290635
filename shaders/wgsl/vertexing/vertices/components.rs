//! The vertices of the adaptive method's mixture: how each moves, and how their list changes from round to round.

use super::constants::MIN_MULTIPLICITY;
use super::thresholds::{Thresholds, merging_chi2};

/// The values of `standing`. A doubtful vertex is removed unless it merges, and a half has just been split off.
pub const GONE: u32 = 0;
pub const DOUBTFUL: u32 = 1;
pub const NEEDED: u32 = 2;
pub const HALF: u32 = 3;

/// Vertices at other times lie between the parts of one collision, so a merger is sought among this many.
pub const MERGERS_TRIED_WITH_TIMES: u32 = 6;
/// Weights below this in 1/mm^2 or 1/ns^2 say nothing, and keep quotients finite.
const TINY_WEIGHT: f32 = 1e-20;

#[derive(Clone, Copy, Debug, Default)]
pub struct Component {
    pub z: f32,
    pub t: f32,
    /// The sum of the tracks' probabilities to belong to the vertex.
    pub multiplicity: f32,
    /// One over the variances of z and t.
    pub weight: f32,
    pub time_weight: f32,
    pub standing: u32,
}

/// Moves a vertex to the weighted mean of its tracks. The moments are sums of weight times distance from the vertex.
#[inline(always)]
pub fn moved(vertex: &Component, sums: &Component, moment: f32, time_moment: f32) -> Component {
    let is_alive = sums.multiplicity > MIN_MULTIPLICITY;
    Component {
        z: vertex.z + if is_alive { moment / sums.weight } else { 0.0 },
        t: vertex.t + if is_alive { time_moment / sums.time_weight.max(TINY_WEIGHT) } else { 0.0 },
        multiplicity: sums.multiplicity,
        weight: sums.weight,
        time_weight: sums.time_weight,
        standing: vertex.standing,
    }
}

/// One of the two halves with which a trial split starts, to the `side` -1 or 1. They lie apart in z or in time,
/// whichever has the larger chi2, by the root mean square of the tracks' distances.
#[inline(always)]
pub fn half_of(vertex: &Component, side: f32, chi2: f32, time_chi2: f32) -> Component {
    let is_in_time = time_chi2 > chi2;
    Component {
        z: vertex.z + if is_in_time { 0.0 } else { side * (chi2 / vertex.weight).sqrt() },
        t: vertex.t + if is_in_time { side * (time_chi2 / vertex.time_weight.max(TINY_WEIGHT)).sqrt() } else { 0.0 },
        multiplicity: 0.5 * vertex.multiplicity,
        standing: HALF,
        ..Component::default()
    }
}

/// The share of the `second` in the weighted mean of two.
#[inline(always)]
fn share_of_second(first: f32, second: f32) -> f32 {
    second / (first + second).max(TINY_WEIGHT)
}

#[inline(always)]
fn chi2_between(first: &Component, second: &Component) -> f32 {
    let in_z = (second.z - first.z) * (second.z - first.z) * first.weight * share_of_second(first.weight, second.weight);
    let time_weight = first.time_weight * share_of_second(first.time_weight, second.time_weight);
    in_z + (second.t - first.t) * (second.t - first.t) * time_weight
}

#[inline(always)]
fn joined(first: &Component, second: &Component) -> Component {
    Component {
        z: first.z + (second.z - first.z) * share_of_second(first.weight, second.weight),
        t: first.t + (second.t - first.t) * share_of_second(first.time_weight, second.time_weight),
        multiplicity: first.multiplicity + second.multiplicity,
        weight: first.weight + second.weight,
        time_weight: first.time_weight + second.time_weight,
        standing: NEEDED,
    }
}

/// The vertices of one event, counted from 0, with what each is to become.
pub trait Components {
    fn component(&self, index: u32) -> Component;
    fn set_component(&mut self, index: u32, vertex: Component);
    /// The vertex itself or its lower half for the `side` 0, and its upper half or nothing for 1.
    fn successor(&self, index: u32, side: u32) -> Component;
}

/// Merges `vertex` into the closest of the last `tried` among `count`, if one is close enough.
#[inline(always)]
fn merge_into_list(list: &mut impl Components, thresholds: &Thresholds, vertex: &Component, count: u32, tried: u32) -> bool {
    let mut closest = count;
    let mut least = 1.0;
    for index in count - count.min(tried)..count {
        let other = list.component(index);
        let limit = merging_chi2(thresholds, other.weight.min(vertex.weight));
        let chi2 = chi2_between(&other, vertex);
        if other.standing != HALF && chi2 < least * limit {
            closest = index;
            least = chi2 / limit;
        }
    }
    if closest < count {
        let other = list.component(closest);
        list.set_component(closest, joined(&other, vertex));
    }
    closest < count
}

/// Replaces `count` vertices by their successors in order of z, and returns their number, which is at most `room`.
///
/// Two vertices on one collision are each needless beside the other, so merging comes before removal.
#[inline(always)]
pub fn rebuild(list: &mut impl Components, thresholds: &Thresholds, count: u32, room: u32, mergers_tried: u32) -> u32 {
    let mut listed = 0u32;
    for index in 0..count {
        let first = list.successor(index, 0);
        if first.standing == HALF && listed + 1 < room {
            let second = list.successor(index, 1);
            list.set_component(listed, first);
            list.set_component(listed + 1, second);
            listed += 2;
        } else if first.standing != GONE && listed < room {
            let is_merged = merge_into_list(list, thresholds, &first, listed, mergers_tried);
            if !is_merged {
                list.set_component(listed, first);
                listed += 1;
            }
        }
    }
    let mut kept = 0u32;
    for index in 0..listed {
        let vertex = list.component(index);
        if vertex.standing == DOUBTFUL {
            continue;
        }
        let mut place = kept;
        while place > 0 && list.component(place - 1).z > vertex.z {
            let earlier = list.component(place - 1);
            list.set_component(place, earlier);
            place -= 1;
        }
        list.set_component(place, vertex);
        kept += 1;
    }
    kept
}
