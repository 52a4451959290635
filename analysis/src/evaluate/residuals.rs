//! Fitted values against true ones.

use std::f32::consts::{PI, TAU};
use std::hash::{DefaultHasher, Hash, Hasher};

use helixa_core::results::Track;
use helixa_io::events::truth::UNKNOWN_CHARGE;
use helixa_sim::truth::Particle;

/// The most tracks, and the most vertices, that a study keeps. More would not make its plots any better.
const MAX_SAMPLE: usize = 200_000;

/// A track's values less those of its particle at production. A value is NaN if the truth does not give it.
#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Residuals {
    pub pt_percent: f32,
    pub phi_mrad: f32,
    pub eta: f32,
    pub d0_mm: f32,
    pub z0_mm: f32,
    pub qopt_pull: f32,
    pub phi_pull: f32,
    pub cot_pull: f32,
    pub d0_pull: f32,
    pub z0_pull: f32,
}

impl Residuals {
    pub fn of(track: &Track, particle: &Particle, [x, y]: [f32; 2]) -> Self {
        let true_d0 = (particle.vx - x) * particle.phi.sin() - (particle.vy - y) * particle.phi.cos();
        let d0_mm = track.d0 - true_d0;
        let z0_mm = track.z0 - particle.vz;
        let true_charge = if particle.charge == UNKNOWN_CHARGE { f32::NAN } else { particle.charge as f32 };
        let qopt = track.charge as f32 / track.pt - true_charge / particle.pt;
        let phi = (track.phi - particle.phi + PI).rem_euclid(TAU) - PI;
        Self {
            pt_percent: 100.0 * (track.pt / particle.pt - 1.0),
            phi_mrad: 1000.0 * phi,
            eta: track.eta - particle.eta,
            d0_mm,
            z0_mm,
            qopt_pull: qopt / track.var_qopt.sqrt(),
            phi_pull: phi / track.var_phi.sqrt(),
            cot_pull: (track.eta.sinh() - particle.eta.sinh()) / track.var_cot.sqrt(),
            d0_pull: d0_mm / track.var_d0.sqrt(),
            z0_pull: z0_mm / track.var_z0.sqrt(),
        }
    }
}

/// A sample of bounded size. It keeps the entries with the lowest hashes, so their order of arrival does not matter.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Sample<T>(Vec<(u64, T)>);

impl<T> Default for Sample<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Sample<T> {
    /// `identity` tells the entry from others.
    pub(super) fn add(&mut self, identity: [f32; 2], entry: T) {
        let mut hasher = DefaultHasher::new();
        identity.map(f32::to_bits).hash(&mut hasher);
        self.0.push((hasher.finish(), entry));
        if self.0.len() >= 2 * MAX_SAMPLE {
            self.trim();
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.0.extend(other.0);
        self.trim();
    }

    fn trim(&mut self) {
        self.0.sort_by_key(|(hash, _)| *hash);
        self.0.truncate(MAX_SAMPLE);
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.0.iter().map(|(_, entry)| entry)
    }
}
