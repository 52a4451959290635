//! Matches secondary vertices to the points at which true particles were made.
//!
//! The truth need not list a mother, so the mass of its two daughters tells what it was.

use std::collections::BTreeMap;

use glam::DVec3;
use helixa_core::results::{SecondaryTracks, SecondaryVertices};
use helixa_core::table::Table;
use helixa_shaders::evaluate::sums::DISTRIBUTION_K0S_MASS;
use helixa_shaders::physics::time_of_flight::MASSES_GEV;
use helixa_shaders::vertexing::secondary_vertices::masses::{K0S_GEV, LAMBDA_GEV};
use helixa_sim::truth::{CONVERSION, NUCLEAR, PROMPT, Particle};

use super::criteria::Criteria;
use super::study::Study;
use super::tally::{Share, Tally};
use super::verdicts::TruthView;

/// True momenta in a text file are rounded, which moves a mass by less than this in GeV.
const MASS_TOLERANCE_GEV: f64 = 5e-4;
const MEV_PER_GEV: f32 = 1000.0;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    K0s,
    Lambda,
    Conversion,
    Inclusive,
}

impl Kind {
    fn of_code(pdg: i32) -> Self {
        match pdg.unsigned_abs() {
            310 => Self::K0s,
            3122 => Self::Lambda,
            22 => Self::Conversion,
            _ => Self::Inclusive,
        }
    }

    fn of_daughters(daughters: &[Particle]) -> Self {
        let [pion, _, proton] = MASSES_GEV.as_dvec3().to_array();
        let [one, other] = daughters else { return Self::Inclusive };
        let has_mass = |masses: [f64; 2], wanted: f32| {
            one.charge == -other.charge
                && (pair_mass([one, other], masses) - f64::from(wanted)).abs() < MASS_TOLERANCE_GEV
        };
        if one.origin == CONVERSION {
            Self::Conversion
        } else if has_mass([pion, pion], K0S_GEV) {
            Self::K0s
        } else if has_mass([proton, pion], LAMBDA_GEV) || has_mass([pion, proton], LAMBDA_GEV) {
            Self::Lambda
        } else {
            Self::Inclusive
        }
    }

    /// The names of its efficiency and its purity.
    fn figures(self) -> [&'static str; 2] {
        match self {
            Self::K0s => ["k0s_efficiency", "k0s_purity"],
            Self::Lambda => ["lambda_efficiency", "lambda_purity"],
            Self::Conversion => ["conversion_efficiency", "conversion_purity"],
            Self::Inclusive => ["inclusive_efficiency", "inclusive_purity"],
        }
    }
}

fn pair_mass(daughters: [&Particle; 2], masses: [f64; 2]) -> f64 {
    let [first, second] = daughters.map(|daughter| {
        let [pt, eta, phi] = [daughter.pt, daughter.eta, daughter.phi].map(f64::from);
        pt * DVec3::new(phi.cos(), phi.sin(), eta.sinh())
    });
    let energy = first.length().hypot(masses[0]) + second.length().hypot(masses[1]);
    (energy * energy - (first + second).length_squared()).sqrt()
}

/// The particles of one point that have tracks, each with the secondary vertices that hold one of its tracks.
type Daughters = BTreeMap<usize, Vec<u32>>;

pub(super) fn evaluate<'a>(
    known: &TruthView,
    tracks: impl Iterator<Item = &'a [u32]>,
    (vertices, members): (&SecondaryVertices, &SecondaryTracks),
    tally: &mut Tally,
    study: &mut Study,
) {
    let verdicts = known.judge(&Criteria::cms(), tracks).tracks;
    let mut vertex_of_track = vec![None; verdicts.len()];
    for row in members.event(known.event) {
        vertex_of_track[members.track_id[row] as usize] = Some(members.vertex_id[row]);
    }
    let mut points: BTreeMap<[u32; 3], Daughters> = BTreeMap::new();
    for (verdict, vertex) in verdicts.iter().zip(vertex_of_track) {
        let Some(index) = verdict.particle else { continue };
        let Particle { origin, vx, vy, vz, .. } = known.particle(index);
        if origin != PROMPT {
            points.entry([vx, vy, vz].map(f32::to_bits)).or_default().entry(index).or_default().extend(vertex);
        }
    }

    let rows = vertices.event(known.event);
    let kinds: Vec<Kind> = vertices.pdg[rows.clone()].iter().map(|&pdg| Kind::of_code(pdg)).collect();
    let mut are_real = vec![false; kinds.len()];
    for daughters in points.values().filter(|daughters| daughters.len() >= 2) {
        let particles: Vec<Particle> = daughters.keys().map(|&index| known.particle(index)).collect();
        let kind = Kind::of_daughters(&particles);
        let holds_two = |vertex: &&u32| daughters.values().filter(|holders| holders.contains(vertex)).count() >= 2;
        let mut is_found = false;
        for &vertex in daughters.values().flatten().filter(holds_two) {
            let claimed = kinds[vertex as usize];
            are_real[vertex as usize] |= claimed == kind || claimed == Kind::Inclusive;
            is_found |= claimed == kind;
        }
        if particles[0].origin != NUCLEAR {
            tally.add_share(kind.figures()[0], Share { part: is_found.into(), whole: 1 });
        }
    }

    tally.add("secondary_vertices", kinds.len());
    study.make_room();
    for ((kind, is_real), row) in kinds.into_iter().zip(are_real).zip(rows) {
        tally.add_share(kind.figures()[1], Share { part: is_real.into(), whole: 1 });
        if kind == Kind::K0s {
            let offset = vertices.mass[row] - K0S_GEV;
            tally.sample("k0s_mass_width_mev", offset * MEV_PER_GEV);
            study.distributions[DISTRIBUTION_K0S_MASS as usize].add(offset);
        }
    }
}
