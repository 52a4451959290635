//! The processes that replace a particle by new ones: decay, photon conversion and nuclear interaction.

use glam::Vec3;

use super::apparatus::Apparatus;
use super::history::{Birth, CONVERSION, DECAY, History, NUCLEAR, RecordedParticle, unlinked};
use super::kinematics::{MAX_PRODUCTS, draw_product, draw_system_masses, kinetic_energy, momentum_from, turned_with};
use super::maths::{NOTHING, across, direction_of, greater, logarithm};
use super::matter::ELECTRON_MASS_GEV;
use super::random::{
    Random, branch, draw_direction, draw_exponential, draw_gaussians, draw_index, draw_poisson, draw_uniform, stream,
};

pub const PHOTON: i32 = 22;
/// The PDG codes of nuclei are 10LZZZAAAI.
pub const FIRST_NUCLEUS: i32 = 1_000_000_000;

/// Mean conversions of a hard photon per radiation length.
pub const CONVERSIONS_PER_RADIATION_LENGTH: f32 = 7.0 / 9.0;
/// A meson's nuclear cross section over a baryon's.
const MESON_CROSS_SECTION: f32 = 0.8;
/// The kinetic energy that a hadron needs for a nuclear interaction.
const NUCLEAR_THRESHOLD_GEV: f32 = 0.05;

/// The mean number of protons that are knocked out of a nucleus.
const MEAN_KNOCKED_OUT: f32 = 1.0;
/// The mean kinetic energy of a knocked-out proton.
const KNOCK_OUT_GEV: f32 = 0.08;
/// The mean number of new pions is this times ln(1 + energy / [`PION_SCALE_GEV`]): 1.2 at 1 GeV and 6 at 20 GeV.
const PIONS_PER_LOG: f32 = 2.0;
const PION_SCALE_GEV: f32 = 1.2;
/// The Gaussian width of each component of a product's momentum across the projectile's direction.
const NUCLEAR_SIGMA_KT_GEV: f32 = 0.25;

/// The branches of a particle's random numbers: one for its end, and from there on one for each product.
const END_BRANCH: u32 = 0;
const FIRST_PRODUCT_BRANCH: u32 = 1;

/// How a particle's path ends: it leaves the world or stops, it decays at once, it decays in flight, or it reacts.
pub const VANISHES: u32 = 0;
pub const DECAYS_PROMPTLY: u32 = 1;
pub const DECAYS: u32 = 2;
pub const REACTS: u32 = 3;

#[derive(Clone, Copy, Debug, Default)]
pub struct Ending {
    pub how: u32,
    pub position: Vec3,
    pub time: f32,
    pub momentum: Vec3,
    /// The surface in which it happens, or `NOTHING`.
    pub surface: u32,
}

/// The products of one particle, while they are added.
#[derive(Clone, Copy, Debug)]
struct Litter {
    /// The next product, but for its kind, its momentum and its key. Until then it has its parent's key.
    pattern: Birth,
    count: u32,
}

/// Nuclei count as hadrons. Dyons (41), hidden-valley particles (49) and Q-balls (100) do not, though they end in such digits.
#[inline(always)]
pub fn is_hadron(pdg: i32) -> bool {
    let family = pdg.abs() / 100_000;
    pdg.abs() >= FIRST_NUCLEUS || (pdg.abs() % 10_000 > 100 && family != 41 && family != 49 && family != 100)
}

/// A hadron's mean free paths per nuclear interaction length.
#[inline(always)]
pub fn nuclear_cross_section(pdg: i32, mass: f32, momentum: f32) -> f32 {
    let is_slow = momentum * momentum < NUCLEAR_THRESHOLD_GEV * (NUCLEAR_THRESHOLD_GEV + 2.0 * mass);
    // The PDG codes of mesons have three digits.
    let when_fast = if pdg.abs() < 1000 { MESON_CROSS_SECTION } else { 1.0 };
    if is_slow { 0.0 } else { when_fast }
}

/// Draws one of `count` modes by their probabilities.
#[inline(always)]
pub fn draw_mode(apparatus: &impl Apparatus, random: &mut Random, first: u32, count: u32) -> u32 {
    let chance = draw_uniform(random);
    let mut mode = first;
    for other in first..first + count - 1 {
        mode += (apparatus.mode(other).cumulative < chance) as u32;
    }
    mode
}

#[inline(always)]
pub fn of_kind(apparatus: &impl Apparatus, birth: Birth, index: u32, momentum: Vec3) -> Birth {
    let kind = apparatus.kind(index);
    Birth { momentum, mass: kind.mass, pdg: kind.pdg, charge: kind.charge, kind: index, ..birth }
}

/// `row` is that of `particle` among its event's recorded particles.
#[inline(always)]
pub fn as_recorded(birth: Birth, particle: &RecordedParticle, row: u32) -> Birth {
    Birth {
        momentum: Vec3::new(particle.px, particle.py, particle.pz),
        mass: particle.mass,
        pdg: particle.pdg,
        charge: particle.charge,
        kind: particle.kind,
        planned: if particle.flight < 0.0 { NOTHING } else { row },
        ..birth
    }
}

#[inline(always)]
fn add_product(history: &mut impl History, litter: &mut Litter, product: Birth) {
    let random = branch(stream(product.first_key, product.second_key), FIRST_PRODUCT_BRANCH + litter.count);
    let keyed = Birth { first_key: random.first_key, second_key: random.second_key, ..product };
    litter.pattern.sibling = history.add_birth(keyed);
    litter.count += 1;
}

#[inline(always)]
fn add_of_kind(apparatus: &impl Apparatus, history: &mut impl History, litter: &mut Litter, kind: u32, momentum: Vec3) {
    let product = of_kind(apparatus, litter.pattern, kind, momentum);
    add_product(history, litter, product);
}

#[inline]
fn decay(
    apparatus: &impl Apparatus,
    history: &mut impl History,
    random: &mut Random,
    litter: &mut Litter,
    parent: &Birth,
    momentum: Vec3,
) {
    let kind = apparatus.kind(parent.kind);
    let mode = apparatus.mode(draw_mode(apparatus, random, kind.first_mode, kind.modes));
    let mut masses = [0f32; MAX_PRODUCTS];
    for product in 0..mode.products {
        masses[product as usize] = apparatus.kind(apparatus.word(mode.kinds_at + product)).mass;
    }
    let systems = draw_system_masses(random, parent.mass, masses, mode.products as usize);
    // The products leave one by one from the last, and the first has what is then left.
    let mut left = momentum;
    for added in 0..mode.products {
        let last = (mode.products - 1 - added) as usize;
        let mut taken = left;
        if last > 0 {
            taken = draw_product(random, left, systems[last], masses[last], systems[last - 1]);
        }
        left -= taken;
        add_of_kind(apparatus, history, litter, apparatus.word(mode.kinds_at + last as u32), taken);
    }
}

/// The generator knew of no field or material, so the products are turned as their parent has been.
#[inline]
fn decay_as_planned(history: &mut impl History, litter: &mut Litter, parent: &Birth, momentum: Vec3) {
    let plan = history.recorded(parent.event, parent.planned);
    let before = direction_of(Vec3::new(plan.px, plan.py, plan.pz));
    let after = direction_of(momentum);
    for added in 0..plan.products {
        let row = plan.first_product + plan.products - 1 - added;
        let mut product = as_recorded(litter.pattern, &history.recorded(parent.event, row), row);
        product.momentum = turned_with(product.momentum, before, after);
        add_product(history, litter, product);
    }
}

/// Converts a photon, and shares its energy as Bethe and Heitler do. The pair flies along the photon, because
/// scattering soon outweighs its true opening angle.
#[inline]
fn convert(
    apparatus: &impl Apparatus,
    history: &mut impl History,
    random: &mut Random,
    litter: &mut Litter,
    photon: Vec3,
) {
    let mut share = 0.0;
    let mut is_accepted = false;
    while !is_accepted {
        share = draw_uniform(random);
        is_accepted = draw_uniform(random) < 1.0 - 4.0 / 3.0 * share * (1.0 - share);
    }
    let kinetic = greater(photon.length() - 2.0 * ELECTRON_MASS_GEV, 0.0);
    for is_positron in 0..2 {
        let size = momentum_from(kinetic * if is_positron == 0 { share } else { 1.0 - share }, ELECTRON_MASS_GEV);
        let kind = apparatus.catalogue().electron + is_positron;
        add_of_kind(apparatus, history, litter, kind, direction_of(photon) * size);
    }
}

/// The kind of the next pion of a nuclear interaction, with equal chances for the three charges.
#[inline(always)]
fn draw_pion(apparatus: &impl Apparatus, random: &mut Random) -> u32 {
    let choice = draw_index(random, 3);
    if choice == 2 { apparatus.catalogue().neutral_pion } else { apparatus.catalogue().pion + choice }
}

/// The momentum of a product that leaves a nucleus near the projectile's direction `axis`.
#[inline(always)]
fn draw_forward(random: &mut Random, axis: Vec3, kinetic: f32, mass: f32) -> Vec3 {
    let size = momentum_from(kinetic, mass);
    direction_of(axis * size + across(axis, draw_gaussians(random) * NUCLEAR_SIGMA_KT_GEV)) * size
}

/// Knocks out slow protons, and shares the energy that is left between the projectile and new pions. The nucleus takes
/// up the balance of charge and momentum.
#[inline]
fn hit_nucleus(
    apparatus: &impl Apparatus,
    history: &mut impl History,
    random: &mut Random,
    litter: &mut Litter,
    projectile: &Birth,
    momentum: Vec3,
) {
    let proton = apparatus.catalogue().proton;
    let mut energy_left = kinetic_energy(momentum.length(), projectile.mass);
    for _ in 0..draw_poisson(random, MEAN_KNOCKED_OUT) {
        let kinetic = KNOCK_OUT_GEV * draw_exponential(random);
        if kinetic < energy_left {
            energy_left -= kinetic;
            let knocked = draw_direction(random) * momentum_from(kinetic, apparatus.kind(proton).mass);
            add_of_kind(apparatus, history, litter, proton, knocked);
        }
    }

    // The pions are drawn twice from one stream: first to find what energy their masses leave, and then to share it.
    let pions = draw_poisson(random, PIONS_PER_LOG * logarithm(1.0 + energy_left / PION_SCALE_GEV));
    let projectile_share = draw_exponential(random);
    let mut all_shares = projectile_share;
    let mut per_share = 0.0;
    let axis = direction_of(momentum);
    for pass in 0..2 {
        let mut of_pions = branch(*random, 0);
        let mut free_energy = energy_left;
        for _ in 0..pions {
            let kind = draw_pion(apparatus, &mut of_pions);
            let share = draw_exponential(&mut of_pions);
            let mass = apparatus.kind(kind).mass;
            if mass < free_energy {
                free_energy -= mass;
                if pass == 0 {
                    all_shares += share;
                } else {
                    let pion = draw_forward(random, axis, per_share * share, mass);
                    add_of_kind(apparatus, history, litter, kind, pion);
                }
            }
        }
        per_share = free_energy / all_shares;
    }
    let mut survivor = litter.pattern;
    survivor.momentum = draw_forward(random, axis, per_share * projectile_share, projectile.mass);
    add_product(history, litter, survivor);
}

/// Adds the products with which the particle in `row` ends, and returns the first of them.
#[inline]
pub fn add_products(
    apparatus: &impl Apparatus,
    history: &mut impl History,
    row: u32,
    parent: &Birth,
    ending: &Ending,
) -> u32 {
    let key = stream(parent.first_key, parent.second_key);
    let mut random = branch(key, END_BRANCH);
    let mut litter = Litter { pattern: unlinked(*parent, key), count: 0 };
    litter.pattern.position = ending.position;
    litter.pattern.time = ending.time;
    litter.pattern.surface = ending.surface;
    litter.pattern.parent = row;
    if ending.how == REACTS && parent.pdg == PHOTON {
        litter.pattern.origin = CONVERSION;
        convert(apparatus, history, &mut random, &mut litter, ending.momentum);
    } else if ending.how == REACTS {
        litter.pattern.origin = NUCLEAR;
        hit_nucleus(apparatus, history, &mut random, &mut litter, parent, ending.momentum);
    } else {
        litter.pattern.origin = if ending.how == DECAYS { DECAY } else { parent.origin };
        if parent.planned == NOTHING {
            decay(apparatus, history, &mut random, &mut litter, parent, ending.momentum);
        } else {
            decay_as_planned(history, &mut litter, parent, ending.momentum);
        }
    }
    litter.pattern.sibling
}
