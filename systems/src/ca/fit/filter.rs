//! The broken line's least-squares problem, solved one hit at a time.
//!
//! The unknowns are the offset u from a reference, its slope m, and a curvature correction k with
//! u'' = -k. What is known of them is held as a sum of three squares,
//!
//! ```text
//! w0 (u + a m + b k - z0)^2 + w1 (m + c k - z1)^2 + w2 (k - z2)^2,
//! ```
//!
//! and each hit is rotated into it without square roots (Gentleman, 1973). That has the same
//! solution as Blobel's band matrix, but needs no storage per hit and takes no difference of large
//! numbers, so single precision is enough.

use fearless_simd::prelude::*;

use crate::physics::lanes::Floats;

/// The weight of "nothing known". It keeps the first rotations from dividing by zero.
const NO_KNOWLEDGE: f32 = 1e-12;

pub(super) struct Filter<S: Simd> {
    /// 1 for a circle. 0 for a line, which has no k.
    bends: f32,
    w: [Floats<S>; 3],
    z: [Floats<S>; 3],
    a: Floats<S>,
    b: Floats<S>,
    c: Floats<S>,
    pub chi2: Floats<S>,
}

/// The solution, with its covariance.
pub(super) struct Solution<S: Simd> {
    pub u: Floats<S>,
    pub m: Floats<S>,
    pub k: Floats<S>,
    pub uu: Floats<S>,
    pub um: Floats<S>,
    pub uk: Floats<S>,
    pub mm: Floats<S>,
    pub mk: Floats<S>,
    pub kk: Floats<S>,
}

impl<S: Simd> Filter<S> {
    #[inline(always)]
    pub fn new(simd: S, bends: bool) -> Self {
        let (w, zero) = ([Floats::splat(simd, NO_KNOWLEDGE); 3], Floats::splat(simd, 0.0));
        Self { bends: u8::from(bends).into(), w, z: [zero; 3], a: zero, b: zero, c: zero, chi2: zero }
    }

    /// Adds a measurement of u. A weight of zero changes nothing.
    #[inline(always)]
    pub fn measure(&mut self, offset: Floats<S>, weight: Floats<S>) {
        let (slope, bend, left) = (-self.a, -self.b, offset - self.z[0]);
        let (keep, take) = self.rotate(0, Floats::splat(weight.simd, 1.0), weight);
        (self.a, self.b, self.z[0]) = (keep * self.a, keep * self.b, keep * self.z[0] + take * offset);

        let (weight, offset) = (weight * keep, left);
        let (next_bend, left) = (bend - slope * self.c, offset - slope * self.z[1]);
        let (keep, take) = self.rotate(1, slope, weight);
        (self.c, self.z[1]) = (keep * self.c + take * bend, keep * self.z[1] + take * offset);

        let (weight, offset) = (weight * keep, left);
        let left = offset - next_bend * self.z[2];
        let (keep, take) = self.rotate(2, next_bend, weight);
        self.z[2] = keep * self.z[2] + take * offset;
        self.chi2 += weight * keep * left * left;
    }

    #[inline(always)]
    fn rotate(&mut self, row: usize, pivot: Floats<S>, weight: Floats<S>) -> (Floats<S>, Floats<S>) {
        let total = self.w[row] + weight * pivot * pivot;
        let inverse = 1.0 / total;
        let shares = (self.w[row] * inverse, weight * pivot * inverse);
        self.w[row] = total;
        shares
    }

    /// Lets the slope change here by a kink of this variance.
    #[inline(always)]
    pub fn scatter(&mut self, variance: Floats<S>) {
        let keep = 1.0 / (1.0 + variance * self.w[1]);
        let lost = self.a * variance * self.w[1] * keep;
        self.w[0] /= 1.0 + self.w[0] * self.a * self.a * variance * keep;
        self.w[1] *= keep;
        self.b -= lost * self.c;
        self.z[0] -= lost * self.z[1];
        self.a *= keep;
    }

    /// Moves the place that u and m refer to backwards along the track.
    #[inline(always)]
    pub fn step_back(&mut self, length: Floats<S>) {
        self.b -= self.bends * length * (length * 0.5 + self.a);
        self.c -= self.bends * length;
        self.a += length;
    }

    /// Takes `height` times k from the offset of all the hits so far.
    #[inline(always)]
    pub fn lift(&mut self, height: Floats<S>) {
        self.b -= height;
    }

    #[inline(always)]
    pub fn solve(&self) -> Solution<S> {
        let k = self.z[2];
        let m = self.z[1] - self.c * k;
        let (v0, v1, v2) = (1.0 / self.w[0], 1.0 / self.w[1], self.bends / self.w[2]);
        let u_by_k = self.a * self.c - self.b;
        Solution {
            u: self.z[0] - self.a * m - self.b * k,
            m,
            k,
            uu: v0 + self.a * self.a * v1 + u_by_k * u_by_k * v2,
            um: -(self.a * v1 + u_by_k * self.c * v2),
            uk: u_by_k * v2,
            mm: v1 + self.c * self.c * v2,
            mk: -self.c * v2,
            kk: v2,
        }
    }
}
