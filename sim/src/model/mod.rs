//! Turns a detector and a scenario into the lists that the simulator's shared code reads.

mod chamber;
mod generators;
mod geometry;
mod grid;
mod in_registers;
mod magnet;
mod matter;
mod outlines;
mod particles;
mod rectangle;

use std::f64::consts::TAU;

use glam::{DVec2, Vec2};
use helixa_core::detector::Detector;
use helixa_core::hits::UNTIMED_NS;
use helixa_shaders::simulation::apparatus::{
    Absorber, Apparatus, Catalogue, Effects, GasVolume, Generators, Kind, Magnet, Mode, Outline, PadLine, Plane,
    SensorType, Shell, SmoothShell, Volume,
};
use helixa_shaders::simulation::cells::CellResponse;

pub use self::in_registers::InRegisters;
pub use self::particles::kind_index;
use crate::scenario::{Physics, Scenario};

/// The fields are those of the trait [`Apparatus`].
#[derive(Default)]
pub struct Model {
    pub effects: Effects,
    pub volume: Volume,
    pub magnet: Magnet,
    pub gas: GasVolume,
    pub catalogue: Catalogue,
    pub generators: Generators,
    pub cell_response: CellResponse,
    pub writes_cells: bool,
    pub field_kind: u32,
    pub has_radial_strips: bool,
    pub has_times: bool,
    pub planes: Vec<Plane>,
    pub nominal_planes: Vec<Plane>,
    pub outlines: Vec<Outline>,
    pub shells: Vec<Shell>,
    pub smooth_shells: Vec<SmoothShell>,
    pub absorbers: Vec<Absorber>,
    pub sensors: Vec<SensorType>,
    pub pad_lines: Vec<PadLine>,
    pub kinds: Vec<Kind>,
    pub modes: Vec<Mode>,
    pub words: Vec<u32>,
}

impl Model {
    pub fn new(detector: &Detector, scenario: &Scenario, seed: u64) -> Self {
        let mut model = Self { effects: effects(&scenario.physics), ..Self::default() };
        model.add_geometry(detector);
        model.add_magnet(&detector.description.field);
        if let Some(tpc) = &detector.description.tpc {
            model.add_chamber(tpc, &scenario.physics);
        }
        model.add_particles(scenario);
        let cells = &scenario.cells;
        let [threshold, noise, diffusion] = [cells.threshold, cells.noise, cells.diffusion].map(|value| value as f32);
        model.cell_response = CellResponse { threshold, noise, diffusion };
        model.writes_cells = cells.enabled;
        model.has_times = detector.has_times;
        let time_errors = detector.layers.iter().map(|layer| layer.sensor.sigma_t.unwrap_or(UNTIMED_NS.into()));
        let time_errors_at = model.add_numbers(time_errors);
        model.generators = generators::generators(scenario, detector, seed, time_errors_at);
        model
    }

    /// Returns the position of the first.
    fn add_words(&mut self, words: impl IntoIterator<Item = u32>) -> u32 {
        let first = self.words.len() as u32;
        self.words.extend(words);
        first
    }

    /// Returns the position of the first.
    fn add_numbers(&mut self, numbers: impl IntoIterator<Item = f64>) -> u32 {
        self.add_words(numbers.into_iter().map(|number| (number as f32).to_bits()))
    }
}

fn single(pair: [f64; 2]) -> Vec2 {
    DVec2::from(pair).as_vec2()
}

fn effects(physics: &Physics) -> Effects {
    Effects {
        scattering: physics.scattering.into(),
        scattering_tails: physics.scattering_tails.into(),
        energy_loss: physics.energy_loss.into(),
        bremsstrahlung: physics.bremsstrahlung.into(),
        conversions: physics.conversions.into(),
        nuclear_interactions: physics.nuclear_interactions.into(),
        loopers: physics.loopers.into(),
        smearing: physics.smearing.into(),
        cluster_sizes: physics.cluster_sizes.into(),
        merging: physics.merging.into(),
        max_angle: (TAU * physics.max_turns) as f32,
        min_momentum: physics.min_momentum as f32,
        min_pt: physics.min_pt as f32,
        hit_efficiency: physics.hit_efficiency as f32,
        noise: physics.noise as f32,
    }
}

/// Implements the methods of [`Apparatus`] that return a field, and those that return an entry of a list.
macro_rules! accessors {
    ($($field:ident: $whole:ty),*; $($method:ident in $list:ident: $entry:ty),*) => {
        $(#[inline(always)]
        fn $field(&self) -> &$whole {
            &self.$field
        })*
        $(#[inline(always)]
        fn $method(&self, index: u32) -> &$entry {
            &self.$list[index as usize]
        })*
    };
}

impl Apparatus for Model {
    accessors! {
        effects: Effects, volume: Volume, magnet: Magnet, gas: GasVolume, catalogue: Catalogue, generators: Generators;
        plane in planes: Plane, nominal_plane in nominal_planes: Plane, shell in shells: Shell,
        smooth_shell in smooth_shells: SmoothShell, absorber in absorbers: Absorber, sensor in sensors: SensorType,
        pad_line in pad_lines: PadLine, kind in kinds: Kind, mode in modes: Mode, outline in outlines: Outline
    }

    #[inline(always)]
    fn field_kind(&self) -> u32 {
        self.field_kind
    }

    #[inline(always)]
    fn has_chamber(&self) -> bool {
        !self.pad_lines.is_empty()
    }

    #[inline(always)]
    fn has_outlines(&self) -> bool {
        !self.outlines.is_empty()
    }

    #[inline(always)]
    fn word(&self, position: u32) -> u32 {
        self.words[position as usize]
    }
}
