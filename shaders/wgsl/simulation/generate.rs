//! The collisions of an event, and their primary particles.
//!
//! A collision consists of emitters, such as a jet or its soft hadrons. An emitter holds all that its particles have in
//! common, so that each particle can be generated on its own.

use bytemuck::{Pod, Zeroable};
use glam::{Vec2, Vec3};

use super::apparatus::Apparatus;
use super::hadrons::{
    SOFT_DISPERSION, UNDERLYING_ACTIVITY, UNDERLYING_DISPERSION, draw_either_charge, draw_hadron, draw_ion_momentum,
    draw_soft_momentum,
};
use super::history::{Birth, DECAY, History, PROMPT, PROMPT_MM, unlinked};
use super::jets::{
    Parton, draw_fragment, draw_hadron_share, draw_jet_multiplicity, draw_meson_share, draw_paired_parton,
    draw_top_parton,
};
use super::kinematics::{energy, momentum_of};
use super::maths::{NOTHING, exponential, logarithm};
use super::random::{Random, branch, draw_between, draw_gamma, draw_gaussians, draw_poisson, draw_uniform, stream};
use super::reactions::{as_recorded, of_kind};

/// The kinds of emitter.
pub const GUN: u32 = 0;
pub const LONG_LIVED: u32 = 1;
pub const SOFT_HADRONS: u32 = 2;
pub const UNDERLYING_EVENT: u32 = 3;
pub const ION_HADRONS: u32 = 4;
pub const PAIRED_JET: u32 = 5;
pub const TOP_JET: u32 = 6;
pub const HEPMC_RECORD: u32 = 7;

/// The branches of a collision's random numbers: what its emitters share, and from there on each emitter's own.
const SHARED_BRANCH: u32 = 0;
const FIRST_EMITTER_BRANCH: u32 = 1;
/// The branch of a primary's random numbers that follows it through the detector.
const TRANSPORT_BRANCH: u32 = 0;
/// A particle exactly along z would have no pseudorapidity, so a parallel beam has this slope at least.
const LEAST_SLOPE: f32 = 1e-9;

#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Emitter {
    /// The number of its particles, and the row of the first among the primaries.
    pub primaries: u32,
    pub first: u32,
    pub kind: u32,
    pub collision: u32,
    /// The key of its particles' random numbers.
    pub first_key: u32,
    pub second_key: u32,
    /// The position and the time of its collision.
    pub x: f32,
    pub y: f32,
    pub z: f32,
    pub t: f32,
    /// A jet's momentum.
    pub px: f32,
    pub py: f32,
    pub pz: f32,
    /// If this is above 0, a jet's first particle is a B meson with this fraction of its momentum.
    pub meson_share: f32,
    /// The fraction of a jet's momentum that goes with a share of 1.
    pub per_share: f32,
    /// The azimuth of a lead collision's reaction plane, in turns.
    pub reaction_plane: f32,
    /// A record's first row among the event's recorded particles.
    pub first_record: u32,
}

/// A collision of a HepMC file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct RecordedCollision {
    /// Its position and its time before the beam spot is applied.
    pub x: f32,
    pub y: f32,
    pub z: f32,
    pub t: f32,
    /// Its primaries are consecutive rows of the event's recorded particles.
    pub first: u32,
    pub primaries: u32,
}

pub trait Recordings {
    /// A collision from a file, by its number among those of its event.
    fn recorded_collision(&self, event: u32, number: u32) -> RecordedCollision;
    /// The number of an event's collisions that come from files. It may be asked for only if a file is read.
    fn count_recorded(&self, event: u32) -> u32;
}

/// The random numbers of the event whose 64-bit number has these halves.
#[inline]
pub fn event_stream(apparatus: &impl Apparatus, low: u32, high: u32) -> Random {
    branch(branch(stream(apparatus.generators().first_seed_key, apparatus.generators().second_seed_key), high), low)
}

/// The number of emitters of the signal, which is 0 if there is none.
#[inline]
pub fn signal_emitters(apparatus: &impl Apparatus) -> u32 {
    apparatus.generators().signal_emitters + apparatus.generators().has_underlying_event
}

/// The number of an event's pile-up collisions, or of its pile-up records if they come from a file.
#[inline]
pub fn draw_pileup(apparatus: &impl Apparatus, of_event: Random) -> u32 {
    let mut random = of_event;
    draw_poisson(&mut random, apparatus.generators().pileup)
}

/// The number of an event's collisions after the signal's first, each of which has one emitter. A record may hold several.
#[inline]
pub fn count_pileup(apparatus: &impl Apparatus, recordings: &impl Recordings, of_event: Random, event: u32) -> u32 {
    let generators = apparatus.generators();
    let has_recorded_signal = generators.signal == HEPMC_RECORD;
    let mut count = 0u32;
    // The host has drawn the number of pile-up records in order to fetch them, and a GPU might round it otherwise.
    if generators.is_pileup_recorded == 0 {
        count = draw_pileup(apparatus, of_event);
    }
    if has_recorded_signal || generators.is_pileup_recorded != 0 {
        count += recordings.count_recorded(event) - has_recorded_signal as u32;
    }
    count
}

/// Where and when a collision takes place, in mm and ns.
#[derive(Clone, Copy)]
struct SpaceTime {
    position: Vec3,
    time: f32,
}

#[inline(always)]
fn draw_vertex(apparatus: &impl Apparatus, of_collision: Random) -> SpaceTime {
    let generators = apparatus.generators();
    let mut random = of_collision;
    let transverse = draw_gaussians(&mut random) * generators.beam_sigma_xy;
    let along = draw_gaussians(&mut random) * Vec2::new(generators.beam_sigma_z, generators.beam_sigma_t);
    let of_tilt = Vec2::new(generators.beam_dxdz, generators.beam_dydz) * along.x;
    let centre = Vec3::new(apparatus.volume().beam_x, apparatus.volume().beam_y, generators.beam_z);
    SpaceTime { position: centre + (transverse + of_tilt).extend(along.x), time: along.y }
}

#[inline]
fn draw_parton(apparatus: &impl Apparatus, kind: u32, shared: Random, jet: u32) -> Parton {
    if kind == TOP_JET {
        return draw_top_parton(shared, jet);
    }
    draw_paired_parton(apparatus, shared, jet)
}

#[inline]
fn prepare_jet(apparatus: &impl Apparatus, random: &mut Random, emitter: &mut Emitter, shared: Random, jet: u32) {
    let parton = draw_parton(apparatus, emitter.kind, shared, jet);
    if parton.is_b {
        emitter.meson_share = draw_meson_share(random);
    }
    let rest = 1.0 - emitter.meson_share;
    let mesons = parton.is_b as u32;
    emitter.primaries = mesons + draw_jet_multiplicity(random, rest * parton.momentum.truncate().length());
    let mut all_shares = 0.0;
    for hadron in mesons..emitter.primaries {
        let mut of_hadron = branch(*random, hadron);
        all_shares += draw_hadron_share(&mut of_hadron);
    }
    emitter.per_share = rest / all_shares;
    emitter.px = parton.momentum.x;
    emitter.py = parton.momentum.y;
    emitter.pz = parton.momentum.z;
}

/// The number of hadrons of a soft collision, an underlying event or a lead collision.
#[inline]
fn draw_hadron_count(apparatus: &impl Apparatus, random: &mut Random, kind: u32) -> u32 {
    let mut mean = apparatus.generators().ion_hadrons;
    if kind != ION_HADRONS {
        // A Poisson count whose mean is a gamma variate has a negative binomial distribution.
        let dispersion = if kind == UNDERLYING_EVENT { UNDERLYING_DISPERSION } else { SOFT_DISPERSION };
        let activity = if kind == UNDERLYING_EVENT { UNDERLYING_ACTIVITY } else { 1.0 };
        mean = apparatus.generators().soft_hadrons * activity * draw_gamma(random, dispersion) / dispersion;
    }
    draw_poisson(random, mean)
}

/// The kind of the emitter with this number in its event.
#[inline(always)]
fn emitter_kind(apparatus: &impl Apparatus, recordings: &impl Recordings, event: u32, number: u32) -> u32 {
    let generators = apparatus.generators();
    if generators.signal == HEPMC_RECORD && number < recordings.count_recorded(event) {
        return HEPMC_RECORD;
    }
    let built_in = if generators.is_parallel != 0 { GUN } else { SOFT_HADRONS };
    let of_pileup = if generators.is_pileup_recorded != 0 { HEPMC_RECORD } else { built_in };
    let of_signal = if number < generators.signal_emitters { generators.signal } else { UNDERLYING_EVENT };
    if number < signal_emitters(apparatus) { of_signal } else { of_pileup }
}

/// The emitter with this number in its event. The signal's come first.
#[inline]
pub fn prepare_emitter(
    apparatus: &impl Apparatus,
    recordings: &impl Recordings,
    of_event: Random,
    event: u32,
    number: u32,
) -> Emitter {
    let generators = apparatus.generators();
    let of_signal = signal_emitters(apparatus);
    let has_signal = of_signal.min(1);
    let collision = number.max(of_signal - has_signal) - (of_signal - has_signal);
    let of_collision = branch(of_event, collision);
    let mut random = branch(of_collision, FIRST_EMITTER_BRANCH + if number < of_signal { number } else { 0u32 });
    let kind = emitter_kind(apparatus, recordings, event, number);
    let mut emitter =
        Emitter { kind, collision, first_key: random.first_key, second_key: random.second_key, ..Emitter::default() };
    let mut vertex = draw_vertex(apparatus, of_collision);
    if kind == HEPMC_RECORD {
        let built_in = if generators.signal == HEPMC_RECORD { 0u32 } else { has_signal };
        let record = recordings.recorded_collision(event, collision - built_in);
        vertex.position = Vec3::new(record.x, record.y, record.z) + vertex.position * generators.shifts_records as f32;
        vertex.time = record.t + vertex.time * generators.shifts_records as f32;
        emitter.primaries = record.primaries;
        emitter.first_record = record.first;
    } else if kind == GUN || kind == LONG_LIVED {
        // The pile-up of a parallel beam comes particle by particle.
        emitter.primaries = if number < of_signal { generators.count } else { 1u32 };
    } else if kind == PAIRED_JET || kind == TOP_JET {
        prepare_jet(apparatus, &mut random, &mut emitter, branch(of_collision, SHARED_BRANCH), number);
    } else {
        emitter.reaction_plane = draw_uniform(&mut random);
        emitter.primaries = draw_hadron_count(apparatus, &mut random, kind);
    }
    Emitter { x: vertex.position.x, y: vertex.position.y, z: vertex.position.z, t: vertex.time, ..emitter }
}

/// A momentum that is flat in log pT, eta and the azimuth.
#[inline(always)]
fn draw_flat_momentum(apparatus: &impl Apparatus, random: &mut Random) -> Vec3 {
    let generators = apparatus.generators();
    let pt = draw_gun_pt(apparatus, random);
    let eta = draw_between(random, generators.eta_min, generators.eta_max);
    let momentum = momentum_of(pt, eta, draw_between(random, generators.turns_min, generators.turns_max));
    if generators.is_in_momentum != 0 { momentum * (pt / momentum.length()) } else { momentum }
}

#[inline(always)]
fn draw_gun_pt(apparatus: &impl Apparatus, random: &mut Random) -> f32 {
    let generators = apparatus.generators();
    let mut share = draw_uniform(random);
    if generators.pt_steps > 0.0 {
        share = (share * generators.pt_steps).floor().min(generators.pt_steps - 1.0) / (generators.pt_steps - 1.0);
    }
    generators.pt_min * exponential(logarithm(generators.pt_max / generators.pt_min) * share)
}

/// A particle of a parallel beam, upstream of the detector. Each has a place of its own in the beam's profile.
#[inline]
fn draw_beam_particle(apparatus: &impl Apparatus, random: &mut Random, blank: Birth, kind: u32) -> Birth {
    let generators = apparatus.generators();
    let drawn = Vec2::new(generators.beam_dxdz, generators.beam_dydz) + draw_gaussians(random) * generators.divergence;
    let slopes = if drawn.length() < LEAST_SLOPE { Vec2::new(LEAST_SLOPE, 0.0) } else { drawn };
    let centre = Vec2::new(apparatus.volume().beam_x, apparatus.volume().beam_y);
    let at_waist = centre + draw_gaussians(random) * generators.beam_sigma_xy;
    let position = (at_waist + slopes * (generators.start_z - generators.beam_z)).extend(generators.start_z);
    let momentum = slopes.extend(1.0).normalize() * draw_gun_pt(apparatus, random);
    of_kind(apparatus, Birth { position, ..blank }, kind, momentum)
}

/// Takes a particle from the frame of its collision to that of a fixed target.
#[inline(always)]
fn boosted(apparatus: &impl Apparatus, birth: Birth) -> Birth {
    let beta_gamma = apparatus.generators().boost;
    let along = birth.momentum.z * (1.0 + beta_gamma * beta_gamma).sqrt();
    let momentum = birth.momentum.truncate().extend(along + beta_gamma * energy(birth.momentum.length(), birth.mass));
    Birth { momentum, ..birth }
}

#[inline(always)]
fn draw_gun_kind(apparatus: &impl Apparatus, random: &mut Random) -> u32 {
    let either = draw_either_charge(random, apparatus.catalogue().gun);
    let share = apparatus.generators().anti_share;
    if share == 0.5 { either } else { apparatus.catalogue().gun ^ share as u32 }
}

#[inline]
fn draw_jet_particle(
    apparatus: &impl Apparatus,
    random: &mut Random,
    emitter: &Emitter,
    number: u32,
    birth: Birth,
) -> Birth {
    let jet = Vec3::new(emitter.px, emitter.py, emitter.pz);
    if number == 0 && emitter.meson_share > 0.0 {
        let meson = draw_either_charge(random, apparatus.catalogue().b_meson);
        return of_kind(apparatus, birth, meson, jet * emitter.meson_share);
    }
    let share = draw_hadron_share(random) * emitter.per_share;
    let kind = draw_hadron(apparatus, random);
    of_kind(apparatus, birth, kind, draw_fragment(random, jet, share))
}

/// The particle with this number among those of its emitter.
#[inline(always)]
pub fn generate_primary(
    apparatus: &impl Apparatus,
    history: &impl History,
    emitter: &Emitter,
    event: u32,
    number: u32,
) -> Birth {
    let mut random = branch(stream(emitter.first_key, emitter.second_key), number);
    let position = Vec3::new(emitter.x, emitter.y, emitter.z);
    let blank =
        Birth { position, origin: PROMPT, event, collision: emitter.collision, surface: NOTHING, ..Birth::default() };
    let mut birth = unlinked(blank, branch(random, TRANSPORT_BRANCH));
    if emitter.kind == HEPMC_RECORD {
        let particle = history.recorded(event, emitter.first_record + number);
        let offset = Vec3::new(particle.x, particle.y, particle.z);
        birth.position += offset;
        birth.origin = if offset.length() > PROMPT_MM { DECAY } else { PROMPT };
        return as_recorded(birth, &particle, emitter.first_record + number);
    }
    if emitter.kind == PAIRED_JET || emitter.kind == TOP_JET {
        return boosted(apparatus, draw_jet_particle(apparatus, &mut random, emitter, number, birth));
    }
    if emitter.kind == GUN || emitter.kind == LONG_LIVED {
        let of_gun = draw_gun_kind(apparatus, &mut random);
        if apparatus.generators().is_parallel != 0 {
            return draw_beam_particle(apparatus, &mut random, birth, of_gun);
        }
        let shot = if emitter.kind == GUN { of_gun } else { apparatus.catalogue().long_lived };
        return of_kind(apparatus, birth, shot, draw_flat_momentum(apparatus, &mut random));
    }
    let kind = draw_hadron(apparatus, &mut random);
    let mass = apparatus.kind(kind).mass;
    if emitter.kind == ION_HADRONS {
        let momentum = draw_ion_momentum(apparatus, &mut random, mass, emitter.reaction_plane);
        return boosted(apparatus, of_kind(apparatus, birth, kind, momentum));
    }
    boosted(apparatus, of_kind(apparatus, birth, kind, draw_soft_momentum(apparatus, &mut random, mass)))
}
