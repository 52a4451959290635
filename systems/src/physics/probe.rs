//! Runs single WGSL functions on seeded random inputs, and compares their results with those of Rust.
//!
//! A test draws its inputs from a [`Case`] and tells it what Rust makes of them. The probe, a kernel that imports
//! `physics/probe.wgsl`, draws the same numbers and puts its own results in the same order.

use std::ops::Range;
use std::sync::Arc;

use glam::{Vec2, Vec3A};
use helixa_core::detector::Description;
use helixa_core::gpu::{Kernel, Launch};
use helixa_core::schedule::{Backend, On, Placement, Plugin, Reads, Schedule, Setup, Slot, Writes};
use helixa_core::testing;
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;

use super::kalman::{FieldGrid, KalmanSettings, Medium, State};
use crate::prelude::{Detector, table};

const CASES: usize = 500;
/// No case has more inputs or more results than this.
const ROWS_PER_CASE: usize = 64;
/// Results may differ by this share of their size. Where terms cancel, the result's median size stands in for it.
const TOLERANCE: f32 = 2e-4;

/// Three barrels, two pairs of disks and a beam pipe, in a short solenoid.
const DETECTOR: &str = "
    name = 'probe'
    field.solenoid = { strength = 2, half_length = 1200, radius = 800 }
    passive = [{ name = 'pipe', r = [20, 20], z = [-3000, 3000], material = 0.003 }]
    layers = [
        { name = 'B1', sensor = 's', barrel = { radius = 60, half_length = 300, staves = 24, modules_per_stave = 15 } },
        { name = 'B2', sensor = 's', barrel = { radius = 150, half_length = 300, staves = 60, modules_per_stave = 15 } },
        { name = 'B3', sensor = 's', barrel = { radius = 500, half_length = 900, staves = 180, modules_per_stave = 45 } },
        { name = 'D1+', sensor = 's', disk = { z = 400, rings = [{ radius = 90, modules = 40 }, { radius = 250, modules = 90 }] } },
        { name = 'D2+', sensor = 's', disk = { z = 700, rings = [{ radius = 90, modules = 40 }, { radius = 250, modules = 90 }] } },
        { name = 'D1-', sensor = 's', disk = { z = -400, rings = [{ radius = 90, modules = 40 }, { radius = 250, modules = 90 }] } },
        { name = 'D2-', sensor = 's', disk = { z = -700, rings = [{ radius = 90, modules = 40 }, { radius = 250, modules = 90 }] } },
    ]
    sensors.s = { half_u = 9, half_v = 20, pitch_u = 0.1, pitch_v = 0.1, thickness = 0.3, sigma_u = 0.02, sigma_v = 0.02, material = 0.02 }
";

table! { struct Inputs("probe_inputs") of Input { value: f32 } }
table! { struct Outputs("probe_outputs") of Output { value: f32 } }

/// Hands a probe the constants that it needs beyond those of the medium.
pub(crate) type Give = for<'a> fn(Launch<'a>) -> Launch<'a>;

pub(crate) struct Case<'a> {
    /// The probe gets this too.
    pub medium: &'a Medium,
    random: &'a mut TestRunner,
    inputs: Vec<f32>,
    expected: Vec<f32>,
}

impl Case<'_> {
    /// A random number that the probe does not get.
    pub fn uniform(&mut self, range: Range<f32>) -> f32 {
        range.new_tree(self.random).expect("the range is not empty").current()
    }

    pub fn input(&mut self, value: f32) -> f32 {
        self.inputs.push(value);
        value
    }

    pub fn input2(&mut self, value: Vec2) -> Vec2 {
        self.inputs.extend(value.to_array());
        value
    }

    pub fn input3(&mut self, value: Vec3A) -> Vec3A {
        self.inputs.extend(value.to_array());
        value
    }

    pub fn input_state(&mut self, state: State) -> State {
        self.inputs.extend(numbers_of(&state));
        state
    }

    pub fn draw(&mut self, range: Range<f32>) -> f32 {
        let value = self.uniform(range);
        self.input(value)
    }

    pub fn draw2(&mut self, range: Range<f32>) -> Vec2 {
        Vec2::new(self.draw(range.clone()), self.draw(range))
    }

    pub fn draw3(&mut self, range: Range<f32>) -> Vec3A {
        Vec3A::from((self.draw2(range.clone()), self.draw(range)))
    }

    pub fn draw_index(&mut self, count: usize) -> usize {
        self.draw(0.0..count as f32) as usize
    }

    pub fn draw_sign(&mut self) -> f32 {
        let sign = self.uniform(-1.0..1.0).signum();
        self.input(sign)
    }

    /// Points at these arcs along a random helix from near the beam. The probe does not get them.
    pub fn helix<const COUNT: usize>(&mut self, arcs: [f32; COUNT]) -> [Vec3A; COUNT] {
        let start = Vec3A::new(self.uniform(-2.0..2.0), self.uniform(-2.0..2.0), self.uniform(-80.0..80.0));
        let tangent = Vec2::from_angle(self.uniform(-3.0..3.0));
        let cot = self.uniform(-3.0..3.0);
        let curvature = self.uniform(3e-4..3e-3) * self.uniform(-1.0..1.0).signum();
        arcs.map(|arc| {
            let local = Vec2::new((curvature * arc).sin(), 1.0 - (curvature * arc).cos()) / curvature;
            start + Vec3A::from((tangent.rotate(local), cot * arc))
        })
    }

    pub fn expect(&mut self, values: impl IntoIterator<Item = f32>) {
        self.expected.extend(values);
    }

    pub fn expect_state(&mut self, state: &State) {
        self.expect(numbers_of(state));
    }
}

fn numbers_of(state: &State) -> Vec<f32> {
    let parts: [&[f32]; 7] = [
        &state.position.to_array(),
        &state.tangent.to_array(),
        &[state.cot, state.qopt, state.turn],
        &state.transverse.to_cols_array(),
        &state.with_z.to_array(),
        &state.with_cot.to_array(),
        &[state.var_z, state.cov_z_cot, state.var_cot],
    ];
    parts.concat()
}

/// Fails unless `probe` gives the results that `in_rust` expects. Without an adapter it skips visibly.
pub(crate) fn compare(probe: &'static Kernel, give: Give, in_rust: fn(&mut Case)) {
    let Some(gpu) = testing::gpu() else { return };
    let description = Description::from_toml(DETECTOR.parse().unwrap()).unwrap();
    let detector = Arc::new(Detector::new(description).unwrap());
    let medium = Medium::of(&detector, &KalmanSettings::default()).unwrap();
    let mut random = TestRunner::deterministic();
    let mut inputs = Vec::new();
    let mut expected = Vec::new();
    for _ in 0..CASES {
        let mut case = Case { medium: &medium, random: &mut random, inputs: Vec::new(), expected: Vec::new() };
        in_rust(&mut case);
        assert!(case.inputs.len().max(case.expected.len()) <= ROWS_PER_CASE, "the case has too many numbers");
        case.inputs.resize(ROWS_PER_CASE, 0.0);
        inputs.extend(case.inputs);
        expected.push(case.expected);
    }

    let plugin = Plugin::new("probe", move |setup| add_probe(setup, probe, give));
    let schedule = Schedule::new(&[plugin], &detector, &toml::Table::new()).unwrap();
    let placement = Placement { gpu: Some(gpu), ..Placement::default() };
    let mut slot = Slot::new(schedule, &placement, &["probe_outputs"]).unwrap();
    slot.run(&[&Inputs::from_iter(inputs.into_iter().map(|value| Input { value }))]).unwrap();
    assert_close(&slot.get::<Outputs>().unwrap().value, &expected);
}

fn add_probe(setup: &mut Setup, probe: &'static Kernel, give: Give) -> helixa_core::Result<()> {
    let medium = Medium::of(setup.detector, &KalmanSettings::default())?;
    setup.constant_table(medium.field_grid())?.input::<Inputs>()?.table::<Outputs>()?;
    setup.system(move |backend: On, field: Reads<FieldGrid>, inputs: Reads<Inputs>, mut outputs: Writes<Outputs>| {
        let Backend::Gpu(gpu) = backend.0 else { panic!("a probe runs on the GPU only") };
        gpu.shape_like(&mut **outputs, *inputs);
        let launch = gpu.for_rows(probe, *inputs).read(*field).read(*inputs).write(&mut **outputs);
        give(medium.give(launch)).define("ROWS_PER_CASE", ROWS_PER_CASE as u32);
    })
}

fn assert_close(found: &[f32], expected: &[Vec<f32>]) {
    assert_eq!(found.len(), CASES * ROWS_PER_CASE);
    assert!(!expected[0].is_empty(), "the test expects nothing");
    for result in 0..expected[0].len() {
        let mut sizes: Vec<f32> = expected.iter().map(|case| case[result].abs()).collect();
        sizes.sort_by(f32::total_cmp);
        for (case, (found, expected)) in found.chunks(ROWS_PER_CASE).zip(expected).enumerate() {
            let (in_wgsl, in_rust) = (found[result], expected[result]);
            let allowed = TOLERANCE * in_rust.abs().max(sizes[CASES / 2]);
            assert!(
                (in_wgsl - in_rust).abs() <= allowed,
                "result {result} of case {case}: WGSL {in_wgsl}, Rust {in_rust}"
            );
        }
    }
}
