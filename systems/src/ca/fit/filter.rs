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
use helixa_shaders::ca::fit::constants::PRIOR_WEIGHT;

use crate::physics::lanes::Floats;

pub(super) struct Filter<S: Simd> {
    /// It is 1 for a circle, and 0 for a line, which has no k.
    bends: f32,
    w: [Floats<S>; 3],
    z: [Floats<S>; 3],
    a: Floats<S>,
    b: Floats<S>,
    c: Floats<S>,
    pub chi2: Floats<S>,
}

/// A square's new coefficients are `keep` times its old ones plus `take` times those of the added equation.
struct Rotation<S: Simd> {
    keep: Floats<S>,
    take: Floats<S>,
}

/// The fitted u, m and k. The fields with two letters are their variances and covariances.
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
        let (w, zero) = ([Floats::splat(simd, PRIOR_WEIGHT); 3], Floats::splat(simd, 0.0));
        Self { bends: u8::from(bends).into(), w, z: [zero; 3], a: zero, b: zero, c: zero, chi2: zero }
    }

    /// Adds a measurement of u. A weight of zero changes nothing.
    #[inline(always)]
    pub fn measure(&mut self, offset: Floats<S>, weight: Floats<S>) {
        // The measurement is the equation u = offset. Each square takes up its leading term, and leaves an equation in
        // the remaining unknowns, of a smaller weight.
        let first = self.rotate(0, Floats::splat(weight.simd, 1.0), weight);
        let slope_term = -self.a;
        let bend_term = -self.b;
        let after_first = offset - self.z[0];
        self.a = first.keep * self.a;
        self.b = first.keep * self.b;
        self.z[0] = first.keep * self.z[0] + first.take * offset;

        let second = self.rotate(1, slope_term, weight * first.keep);
        let last_term = bend_term - slope_term * self.c;
        let after_second = after_first - slope_term * self.z[1];
        self.c = second.keep * self.c + second.take * bend_term;
        self.z[1] = second.keep * self.z[1] + second.take * after_first;

        let last_weight = weight * first.keep * second.keep;
        let third = self.rotate(2, last_term, last_weight);
        let residual = after_second - last_term * self.z[2];
        self.z[2] = third.keep * self.z[2] + third.take * after_second;
        self.chi2 += last_weight * third.keep * residual * residual;
    }

    /// Adds the weight of an equation whose leading coefficient is `pivot` to one of the squares.
    #[inline(always)]
    fn rotate(&mut self, square: usize, pivot: Floats<S>, weight: Floats<S>) -> Rotation<S> {
        let total = self.w[square] + weight * pivot * pivot;
        let inverse = 1.0 / total;
        let rotation = Rotation { keep: self.w[square] * inverse, take: weight * pivot * inverse };
        self.w[square] = total;
        rotation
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

    /// Subtracts `height` times k from the offset of all the hits so far. The Riemann fit needs this for its
    /// paraboloid.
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
