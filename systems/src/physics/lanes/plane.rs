//! Blocks of vectors in a plane.

use fearless_simd::prelude::*;

use super::Floats;

pub type Vector<S> = [Floats<S>; 2];

#[inline(always)]
pub fn dot<S: Simd>(a: Vector<S>, b: Vector<S>) -> Floats<S> {
    a[0].mul_add(b[0], a[1] * b[1])
}

#[inline(always)]
pub fn cross<S: Simd>(a: Vector<S>, b: Vector<S>) -> Floats<S> {
    a[0] * b[1] - a[1] * b[0]
}

#[inline(always)]
pub fn minus<S: Simd>(a: Vector<S>, b: Vector<S>) -> Vector<S> {
    [a[0] - b[0], a[1] - b[1]]
}
