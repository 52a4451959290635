//! What the manual promises to those who compare helixa's results with others'.

use crate::common::{Shell, assert_within, read_csv};

#[test]
fn d0_has_the_sign_that_the_manual_states_which_is_the_opposite_of_acts() {
    let shell = Shell::new();
    let along_x = "--set gun.count=1 --set gun.pt_min=10 --set gun.phi_min=0 --set gun.phi_max=0.01 \
        --set gun.eta_min=0 --set gun.eta_max=0.5";
    shell.ok(&format!("simulate --scenario muons --events 5 {along_x} --set beam.y=0.3 --backend cpu -o sim"));
    shell.ok("reconstruct sim --detector cms-pixel --backend cpu --format csv -o reco");
    // ACTS has d0 = -x sin φ + y cos φ, which is +0.3 mm for these tracks.
    let tracks = read_csv(&shell.path("reco/tracks.csv"));
    assert!(tracks.len() >= 4);
    assert!(tracks.iter().all(|track| (track["d0"].parse::<f64>().unwrap() + 0.3).abs() < 0.1), "{tracks:?}");
    assert!(include_str!("../../docs/output.md").contains("the opposite of ACTS's"));
}

#[test]
fn ignoring_the_errors_of_hits_is_the_same_as_cutting_their_columns() {
    let shell = Shell::new();
    shell.ok("simulate --scenario muons --events 2 --set defects.shift=0.05 --backend cpu --format csv -o sim");
    let mut cells = crate::messy_tables::cells_of(&shell.read("sim/hits.csv"));
    let first = cells[0].iter().position(|name| name == "sigma_u").unwrap();
    cells.iter_mut().for_each(|row| drop(row.drain(first..first + 2)));
    shell.write("cut.csv", &crate::messy_tables::joined(&cells, ","));

    let keys = ["barrel.sigma_u", "barrel.sigma_v", "disk.sigma_u", "disk.sigma_v"];
    let wide = keys.map(|key| format!("--set sensors.{key}=0.07")).join(" ");
    let options = format!("--detector cms-pixel --modules sim/modules.csv {wide} --backend cpu --format csv");
    shell.ok(&format!("reconstruct sim --ignore-column sigma_u --ignore-column sigma_v {options} -o ignored"));
    shell.ok(&format!("reconstruct cut.csv {options} -o cut"));
    assert!(shell.read("ignored/tracks.csv") == shell.read("cut/tracks.csv"));
    assert_within(&shell.json("evaluate sim ignored --no-report --json"), &[("efficiency_4_layers", 98.0, 100.0)]);
}
