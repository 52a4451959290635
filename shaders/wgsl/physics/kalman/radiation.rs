//! The energy that an electron radiates, as a mixture of Gaussians.
//!
//! By Bethe and Heitler (Proc. R. Soc. A 146 (1934) 83), an electron keeps the share z of its energy in t radiation
//! lengths, where l = -ln z has the gamma distribution of the shape c = t / ln 2. Frühwirth (Comput. Phys. Commun. 154
//! (2003) 131) fits mixtures to that. Here the loss 1 - z is cut into classes of geometrically growing width, and each
//! class gives a Gaussian with its probability, mean and variance. That needs no table, and holds for any thickness.

use glam::Vec3A;

/// The number of classes of loss.
pub const LOSS_CLASSES: usize = 7;
/// The upper edge of the first class, which is below the resolution of any tracker, and the ratio of further edges.
const FIRST_EDGE: f32 = 0.0035;
const EDGE_RATIO: f32 = 2.5;
/// The last class has all greater losses, and the moments of those up to this.
const LAST_EDGE: f32 = 0.9;
/// The shape c is kept in this range, in which single precision and the series below are good enough.
const LEAST_SHAPE: f32 = 5e-4;
const MOST_SHAPE: f32 = 1.0;

/// One class of loss.
#[derive(Clone, Copy, Debug, Default)]
pub struct Radiated {
    pub chance: f32,
    /// The mean and the variance of the share z that the electron keeps.
    pub kept: f32,
    pub variance: f32,
}

fn upper_edge(index: usize) -> f32 {
    FIRST_EDGE * (index as f32 * EDGE_RATIO.ln()).exp()
}

/// The probability of a smaller `loss`: the series of the incomplete gamma function.
fn chance_below(loss: f32, shape: f32) -> f32 {
    let exponent = -(1.0 - loss).ln();
    let tail = 1.0 + exponent / (shape + 3.0) * (1.0 + exponent / (shape + 4.0));
    let series = 1.0 + exponent / (shape + 1.0) * (1.0 + exponent / (shape + 2.0) * tail);
    // This is 1 / Gamma(1 + c): its Taylor series, with a last term that makes it exact at 1.
    let normalisation = 1.0 + shape * (0.577_216 + shape * (-0.655_878 + shape * 0.078_662));
    (shape * exponent.ln() - exponent).exp() * series * normalisation
}

/// The integrals of 1, y and y^2 from 0 to `loss`, where y has the density y^(c - 1) of small losses.
fn loss_integrals(loss: f32, shape: f32) -> Vec3A {
    Vec3A::new(1.0, loss, loss * loss) * (shape * loss.ln()).exp() / (Vec3A::new(0.0, 1.0, 2.0) + shape)
}

/// The class of loss with this `index`, in `material` radiation lengths.
pub fn radiated(material: f32, index: usize) -> Radiated {
    let shape = (material * std::f32::consts::LOG2_E).clamp(LEAST_SHAPE, MOST_SHAPE);
    let is_last = index + 1 == LOSS_CLASSES;
    let high = if is_last { LAST_EDGE } else { upper_edge(index) };
    let mut chance = if is_last { 1.0 } else { chance_below(high, shape) };
    let mut integrals = loss_integrals(high, shape);
    if index > 0 {
        chance -= chance_below(upper_edge(index - 1), shape);
        integrals -= loss_integrals(upper_edge(index - 1), shape);
    }
    let mean = integrals.y / integrals.x;
    Radiated { chance, kept: 1.0 - mean, variance: integrals.z / integrals.x - mean * mean }
}
