//! The cut on the times of doublets on the CPU. They wait in columns, so that the compiler vectorises the shared rule.

use glam::Vec3;
use helixa_shaders::ca::doublets::timing::doublet_time_sigmas;
use helixa_shaders::physics::time_of_flight::TimedHit;

use super::DoubletCuts;
use crate::physics::lanes::{self, LANES};

/// Each doublet has a `Key` by which the caller knows it.
#[derive(Default)]
pub(super) struct TimedDoublets<Key> {
    count: usize,
    keys: [Key; LANES],
    /// These are x, y, z, t and its variance, for the inner and the outer hits.
    columns: [[[f32; LANES]; 5]; 2],
}

impl<Key: Copy> TimedDoublets<Key> {
    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.count == LANES
    }

    #[inline(always)]
    pub fn push(&mut self, key: Key, hits: [TimedHit; 2]) {
        self.keys[self.count] = key;
        for (columns, TimedHit { position, t, variance }) in self.columns.iter_mut().zip(hits) {
            for (column, value) in columns.iter_mut().zip([position.x, position.y, position.z, t, variance]) {
                column[self.count] = value;
            }
        }
        self.count += 1;
    }

    #[inline(always)]
    fn hit(&self, end: usize, lane: usize) -> TimedHit {
        let [x, y, z, t, variance] = &self.columns[end];
        TimedHit { position: Vec3::new(x[lane], y[lane], z[lane]), t: t[lane], variance: variance[lane] }
    }

    /// Calls `reject` for each doublet that is out of time, and forgets them all.
    #[inline(always)]
    pub fn drain(&mut self, cuts: &DoubletCuts, mut reject: impl FnMut(Key)) {
        let mut sigmas = [0.0; LANES];
        for (lane, sigmas) in sigmas.iter_mut().enumerate() {
            *sigmas = doublet_time_sigmas(self.hit(0, lane), self.hit(1, lane), cuts.bending);
        }
        let in_time = sigmas.iter().rev().fold(0, |bits, &sigmas| bits << 1 | u32::from(sigmas <= cuts.time_sigmas));
        lanes::set_bits(!in_time & ((1 << self.count) - 1)).for_each(|lane| reject(self.keys[lane]));
        self.count = 0;
    }
}
