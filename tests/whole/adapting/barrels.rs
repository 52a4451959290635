//! Detectors of barrels, made from a few numbers.

use std::f64::consts::PI;
use std::fmt::Write;

/// Lengths are in mm, and the field is in T.
#[derive(Clone, Debug)]
pub struct Barrels {
    pub radii: Vec<f64>,
    pub field: f64,
    pub sigma_u: f64,
    pub sigma_v: f64,
    /// The number of outer layers that have strips.
    pub strip_layers: usize,
    pub beam_xy: [f64; 2],
    pub beam_sigma_xy: f64,
    pub beam_sigma_z: f64,
}

impl Barrels {
    pub fn at(radii: &[f64]) -> Self {
        Self {
            radii: radii.to_vec(),
            field: 2.0,
            sigma_u: 0.01,
            sigma_v: 0.015,
            strip_layers: 0,
            beam_xy: [0.0, 0.0],
            beam_sigma_xy: 0.01,
            beam_sigma_z: 30.0,
        }
    }

    /// Every barrel covers |eta| < 1 from all of the beam spot, without gaps.
    pub fn toml(&self) -> String {
        let Self { field, sigma_u, beam_xy: [x, y], beam_sigma_xy, beam_sigma_z, .. } = self;
        let mut text = format!("name = 'barrels'\nfield.uniform = {field}\n");
        writeln!(text, "beam = {{ x = {x}, y = {y}, sigma_xy = {beam_sigma_xy}, sigma_z = {beam_sigma_z} }}").unwrap();
        let mut layers = String::new();
        for (index, radius) in self.radii.iter().enumerate() {
            let has_strips = index + self.strip_layers >= self.radii.len();
            let sigma_v = if has_strips { 0.6 } else { self.sigma_v };
            let [pitch_u, pitch_v] = if has_strips { [0.08, 2.0] } else { [3.5 * sigma_u, 3.5 * sigma_v] };
            let half_length = 2.0 * radius + 4.0 * beam_sigma_z;
            let (staves, half_u, half_v) = (32, 1.04 * radius * (PI / 32.0).tan(), half_length / 4.0);
            writeln!(
                text,
                "sensors.s{index} = {{ half_u = {half_u}, half_v = {half_v}, pitch_u = {pitch_u}, pitch_v = {pitch_v}, \
                 thickness = 0.15, sigma_u = {sigma_u}, sigma_v = {sigma_v}, material = 0.008 }}"
            )
            .unwrap();
            writeln!(
                layers,
                "[[layers]]\nname = 'L{index}'\nsensor = 's{index}'\nbarrel = {{ radius = {radius}, \
                 half_length = {half_length}, staves = {staves}, modules_per_stave = 4, stagger = 0.3 }}"
            )
            .unwrap();
        }
        text + &layers
    }
}
