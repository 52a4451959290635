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
fn chi2_in_z(first: &Component, second: &Component) -> f32 {
    (second.z - first.z) * (second.z - first.z) * first.weight * share_of_second(first.weight, second.weight)
}

#[inline(always)]
fn chi2_between(first: &Component, second: &Component) -> f32 {
    let time_weight = first.time_weight * share_of_second(first.time_weight, second.time_weight);
    chi2_in_z(first, second) + (second.t - first.t) * (second.t - first.t) * time_weight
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

/// The vertices of one event in order of z, counted from 0, with what each is to become.
pub trait Components {
    fn component(&self, index: u32) -> Component;
    /// The vertex as it has been judged, or its lower half.
    fn successor(&self, index: u32) -> Component;
    fn set_successor(&mut self, index: u32, vertex: Component);
}

/// A *run* of vertices starts at one that is too far in z from its neighbour below to merge with it.
#[inline(always)]
fn starts_run(list: &impl Components, thresholds: &Thresholds, index: u32) -> bool {
    if index == 0 {
        return true;
    }
    let below = list.component(index - 1);
    let vertex = list.component(index);
    chi2_in_z(&below, &vertex) >= merging_chi2(thresholds, below.weight.min(vertex.weight))
}

/// Lets a vertex take in the closest of the `tried` last ones of its run, which starts at `first`, if one is close enough.
#[inline(always)]
fn merge_backwards(list: &mut impl Components, thresholds: &Thresholds, first: u32, index: u32, tried: u32) {
    let vertex = list.successor(index);
    if vertex.standing == GONE || vertex.standing == HALF {
        return;
    }
    let mut closest = index;
    let mut least = 1.0;
    let mut earlier = index;
    let mut seen = 0u32;
    while earlier > first && seen < tried {
        earlier -= 1;
        let other = list.successor(earlier);
        if other.standing == GONE {
            continue;
        }
        seen += 1;
        let limit = merging_chi2(thresholds, other.weight.min(vertex.weight));
        let chi2 = chi2_between(&other, &vertex);
        if other.standing != HALF && chi2 < least * limit {
            closest = earlier;
            least = chi2 / limit;
        }
    }
    if closest < index {
        let other = list.successor(closest);
        list.set_successor(index, joined(&other, &vertex));
        list.set_successor(closest, Component::default());
    }
}

/// Merges the successors in the run that starts at `first`, if one does. No run depends on another.
///
/// Two vertices on one collision are each needless beside the other, so merging comes before removal.
#[inline(always)]
pub fn merge_run(list: &mut impl Components, thresholds: &Thresholds, first: u32, count: u32, tried: u32) {
    if !starts_run(list, thresholds, first) {
        return;
    }
    let mut index = first + 1;
    while index < count && !starts_run(list, thresholds, index) {
        merge_backwards(list, thresholds, first, index, tried);
        index += 1;
    }
}

/// The number of vertices that a successor of this standing gives to the next round.
#[inline(always)]
pub fn heirs_of(standing: u32) -> u32 {
    u32::from(standing == NEEDED) + 2 * u32::from(standing == HALF)
}
