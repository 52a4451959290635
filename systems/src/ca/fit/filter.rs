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
use helixa_shaders::ca::fit::constants::{MAX_SQUARED_TURN, PRIOR_WEIGHT};
use helixa_shaders::physics::helix;

use crate::physics::lanes::{Floats, LANES, Mask, blocks};

#[derive(Clone, Copy)]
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

    /// Lets k change here by a step of this variance. The step is an unknown that each square in turn tells about.
    #[inline(always)]
    pub fn straggle(&mut self, variance: Floats<S>) {
        let keep = 1.0 / (1.0 + variance * self.w[2]);
        let lost = variance * self.w[2] * keep;
        let left = variance * keep;
        self.w[2] *= keep;

        let keep_slope = 1.0 / (1.0 + self.w[1] * self.c * self.c * left);
        self.w[1] *= keep_slope;
        let gain = left * self.w[1] * self.c;
        self.z[1] -= self.c * lost * self.z[2];
        self.c *= keep;

        self.w[0] /= 1.0 + self.w[0] * self.b * self.b * left * keep_slope;
        self.z[0] -= self.b * (lost * self.z[2] + gain * self.z[1]);
        self.a -= self.b * gain;
        self.b *= keep - gain * self.c;
    }

    /// Allows for a known u'' over the `length` of the next step.
    #[inline(always)]
    pub fn deflect(&mut self, length: Floats<S>, second_derivative: Floats<S>) {
        self.z[0] -= second_derivative * length * (length * 0.5 + self.a);
        self.z[1] -= second_derivative * length;
    }

    /// Moves backwards along a reference of this `curvature`, where the track's own is `bending` (`curvature` + k).
    ///
    /// `bending` changes linearly from its first value, at the outer end, to its second. A neighbouring circle swings
    /// about the reference, so u'' = -`swing` u - bending k - `curvature` (bending - 1), where `swing` is the squared
    /// curvature. That brings u into the second square, and a rotation takes it out again.
    #[inline(always)]
    pub fn step_along(&mut self, length: Floats<S>, curvature: Floats<S>, swing: Floats<S>, bending: [Floats<S>; 2]) {
        let angle2 = (swing * length * length).min(MAX_SQUARED_TURN);
        let [cosine_series, sine_series] = turn_series(angle2);
        let cosine = 1.0 - angle2 * cosine_series;
        let forward = length * (1.0 - angle2 * sine_series);
        let sideways = length * length * cosine_series;
        // The changes of m and of u + a m over the step are minus these, times the curvature.
        let turn = forward * (bending[0] + bending[1]) * 0.5;
        let shift = sideways * (bending[0] + bending[1] * 2.0) * (1.0 / 3.0) + self.a * turn;

        let second = [-swing * forward, cosine, self.c - turn, self.z[1] + curvature * (turn - forward)];
        let first = [
            cosine + self.a * second[0],
            forward + self.a * cosine,
            self.b - shift,
            self.z[0] + curvature * (shift - sideways - self.a * forward),
        ];
        let total = self.w[0] * first[0] * first[0] + self.w[1] * second[0] * second[0];
        let kept = self.w[0] / total;
        let (keep, take) = (kept * first[0], self.w[1] * second[0] / total);
        self.a = keep * first[1] + take * second[1];
        self.b = keep * first[2] + take * second[2];
        self.z[0] = keep * first[3] + take * second[3];
        // The step's Jacobian has the determinant 1, which is the coefficient of m that is left.
        self.c = first[0] * second[2] - second[0] * first[2];
        self.z[1] = first[0] * second[3] - second[0] * first[3];
        self.w[1] *= kept;
        self.w[0] = total;
    }

    /// Undoes the steps and kinks since `before` in all other lanes.
    #[inline(always)]
    pub fn restore_unless(&mut self, is_kept: Mask<S>, before: &Self) {
        for square in 0..3 {
            self.w[square] = is_kept.select(self.w[square], before.w[square]);
            self.z[square] = is_kept.select(self.z[square], before.z[square]);
        }
        self.a = is_kept.select(self.a, before.a);
        self.b = is_kept.select(self.b, before.b);
        self.c = is_kept.select(self.c, before.c);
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

/// `helixa_shaders::physics::helix::turn_series` for a block.
#[inline(always)]
fn turn_series<S: Simd>(angle2: Floats<S>) -> [Floats<S>; 2] {
    let mut series = [[0.0; LANES]; 2];
    for (lane, angle2) in angle2.to_array().into_iter().enumerate() {
        [series[0][lane], series[1][lane]] = helix::turn_series(angle2).to_array();
    }
    blocks(angle2.simd, &series)
}
