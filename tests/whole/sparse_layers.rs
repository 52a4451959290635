//! A detector whose layers are precise, far apart and without overlaps.

use std::f64::consts::PI;

use crate::common::{Shell, assert_within};

#[test]
fn the_follower_keeps_the_stiff_muons_that_the_automaton_has_found() {
    let mut text = "name = 'sparse'\nfield.uniform = 2\nbeam = { sigma_xy = 0.005, sigma_z = 0.5 }\n".to_owned();
    let mut layers = String::new();
    for (index, radius) in [16.0, 35.0, 60.0, 135.0, 380.0, 650.0, 950.0].into_iter().enumerate() {
        let (sigma_u, sigma_v, material) = if index < 3 { (0.003, 0.003, 0.003) } else { (0.007, 0.08, 0.01) };
        let half_u = 1.01 * radius * (PI / 24.0).tan();
        text += &format!(
            "sensors.s{index} = {{ half_u = {half_u}, half_v = {radius}, pitch_u = 0.025, pitch_v = {}, thickness = 0.05, \
             sigma_u = {sigma_u}, sigma_v = {sigma_v}, material = {material} }}\n",
            4.0 * sigma_v
        );
        layers += &format!(
            "[[layers]]\nname = 'L{index}'\nsensor = 's{index}'\n\
             barrel = {{ radius = {radius}, half_length = {radius}, staves = 24, modules_per_stave = 1 }}\n"
        );
    }
    let shell = Shell::new();
    shell.write("sparse.toml", &(text + &layers));
    let gun =
        ["count=1", "pt_min=60", "pt_max=60", "eta_min=-0.2", "eta_max=0.2"].map(|key| format!("--set gun.{key}"));
    let run = format!("run --detector sparse.toml --scenario muons {} --events 100 --backend cpu", gun.join(" "));
    let figures = shell.json(&format!("{run} --chain ca-follow --no-report --no-tables --json -o out"));
    assert_within(&figures, &[("efficiency_4_layers", 98.0, 100.0)]);
}
