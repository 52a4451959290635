//! Jets, and top pairs that decay to six of them.

use glam::Vec3;

use super::apparatus::Apparatus;
use super::kinematics::{draw_product, energy, hyperbolic_sine, momentum_of};
use super::maths::{across, direction_of, greater, logarithm, unit_vector};
use super::random::{
    Random, branch, draw_between, draw_gamma, draw_gaussians, draw_log_uniform, draw_poisson, draw_uniform,
};

/// The mean number of hadrons in a jet is this times ln(1 + pT / [`MULTIPLICITY_SCALE_GEV`]), which is 15 at 65 GeV.
const HADRONS_PER_LOG: f32 = 4.0;
const MULTIPLICITY_SCALE_GEV: f32 = 1.5;
/// Shares of a jet's momentum are gamma variates of this shape: a few hadrons take most.
const SHARE_SHAPE: f32 = 0.6;
/// The Gaussian width of each component of a hadron's momentum across the jet's axis.
const JET_SIGMA_KT_GEV: f32 = 0.45;
/// The shapes of the beta distribution of a B meson's share of its jet, whose mean is 0.7.
const B_SHARE_SHAPE: f32 = 7.0;
const REST_SHARE_SHAPE: f32 = 3.0;

/// Each top gives a b jet and two light jets.
pub const JETS_PER_TOP: u32 = 3;
const TOP_MASS_GEV: f32 = 172.5;
const W_MASS_GEV: f32 = 80.37;
const B_QUARK_MASS_GEV: f32 = 4.8;
/// A top's pT follows a gamma distribution with this mean and the shape [`TOP_PT_SHAPE`].
const TOP_MEAN_PT_GEV: f32 = 120.0;
const TOP_PT_SHAPE: f32 = 2.5;
/// The Gaussian width of the pair's rapidity.
const PAIR_SIGMA_RAPIDITY: f32 = 0.9;
/// The Gaussian width of each top's rapidity about the pair's.
const TOP_SIGMA_RAPIDITY: f32 = 0.75;
/// The Gaussian width of the pair's px and py.
const PAIR_SIGMA_PT_GEV: f32 = 40.0;

/// The quark or gluon that starts a jet.
#[derive(Clone, Copy, Debug)]
pub struct Parton {
    pub momentum: Vec3,
    pub is_b: bool,
}

/// The jet with this number, among pairs that are back to back. All jets of a collision start from the same `shared`.
#[inline]
pub fn draw_paired_parton(apparatus: &impl Apparatus, shared: Random, jet: u32) -> Parton {
    let generators = apparatus.generators();
    let mut of_pair = branch(shared, jet >> 1);
    let pt = draw_log_uniform(&mut of_pair, generators.pt_min, generators.pt_max);
    let turns = draw_uniform(&mut of_pair) + 0.5 * (jet & 1) as f32;
    let is_b = draw_uniform(&mut of_pair) < generators.b_fraction;
    let mut of_jet = branch(of_pair, jet & 1);
    Parton { momentum: momentum_of(pt, draw_between(&mut of_jet, generators.eta_min, generators.eta_max), turns), is_b }
}

/// The jet with this number, among the six of a top pair.
#[inline]
pub fn draw_top_parton(shared: Random, jet: u32) -> Parton {
    let mut of_pair = shared;
    let relative_size = TOP_MEAN_PT_GEV / TOP_PT_SHAPE * draw_gamma(&mut of_pair, TOP_PT_SHAPE);
    let relative_pt = unit_vector(draw_uniform(&mut of_pair)) * relative_size;
    let pair_pt = draw_gaussians(&mut of_pair) * PAIR_SIGMA_PT_GEV;
    let rapidities = draw_gaussians(&mut of_pair);

    let side = if jet < JETS_PER_TOP { 1.0 } else { -1.0 };
    let transverse = pair_pt * 0.5 + relative_pt * side;
    let rapidity = PAIR_SIGMA_RAPIDITY * rapidities.x + side * TOP_SIGMA_RAPIDITY * rapidities.y;
    let top = transverse.extend(energy(transverse.length(), TOP_MASS_GEV) * hyperbolic_sine(rapidity));
    let mut of_top = branch(shared, jet / JETS_PER_TOP);
    let b_quark = draw_product(&mut of_top, top, TOP_MASS_GEV, B_QUARK_MASS_GEV, W_MASS_GEV);
    let w_boson = top - b_quark;
    let light_quark = draw_product(&mut of_top, w_boson, W_MASS_GEV, 0.0, 0.0);
    let which = jet % JETS_PER_TOP;
    let of_w = if which == 1 { light_quark } else { w_boson - light_quark };
    Parton { momentum: if which == 0 { b_quark } else { of_w }, is_b: which == 0 }
}

/// The share of its jet's momentum that a B meson takes.
#[inline]
pub fn draw_meson_share(random: &mut Random) -> f32 {
    let meson = draw_gamma(random, B_SHARE_SHAPE);
    let rest = draw_gamma(random, REST_SHARE_SHAPE);
    meson / (meson + rest)
}

/// The number of hadrons that share a transverse momentum `pt`.
#[inline]
pub fn draw_jet_multiplicity(random: &mut Random, pt: f32) -> u32 {
    let mean = HADRONS_PER_LOG * logarithm(1.0 + pt / MULTIPLICITY_SCALE_GEV);
    1 + draw_poisson(random, greater(mean - 1.0, 0.0))
}

/// A hadron's share of its jet, before the shares are scaled to add up to 1. It must be the hadron's first draw.
#[inline]
pub fn draw_hadron_share(random: &mut Random) -> f32 {
    draw_gamma(random, SHARE_SHAPE)
}

/// The momentum of a hadron that takes the fraction `share` of its jet's.
#[inline]
pub fn draw_fragment(random: &mut Random, jet: Vec3, share: f32) -> Vec3 {
    jet * share + across(direction_of(jet), draw_gaussians(random) * JET_SIGMA_KT_GEV)
}
