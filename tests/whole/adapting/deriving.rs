//! Settings that are derived from the detector and from `[tracking]`.

use std::path::Path;

use helixa_core::settings::merge;
use helixa_core::table::Table;
use serde_json::Value;

use super::barrels::Barrels;
use crate::common::{Rig, Shell, assert_within, backends, cpu};

const FOUR: [f64; 4] = [30.0, 60.0, 100.0, 150.0];
const CENTRAL: &str = "--set gun.eta_min=-1 --set gun.eta_max=1";

fn muons(shell: &Shell, options: &str) -> Value {
    muons_in(shell, 20, options)
}

/// The figures of events with 20 muons each.
fn muons_in(shell: &Shell, events: u32, options: &str) -> Value {
    let quiet = "--backend cpu --threads 1 --no-tables --no-report --json --force -o out";
    shell.json(&format!("run --scenario muons --set gun.count=20 --events {events} {quiet} {options}"))
}

fn shell_with(barrels: &Barrels) -> Shell {
    let shell = Shell::new();
    shell.write("barrels.toml", &barrels.toml());
    shell
}

/// A preset chain's file, laid over those that it extends.
fn as_written(chain: &str) -> toml::Table {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("presets/chains/{chain}.toml"));
    let mut own: toml::Table = std::fs::read_to_string(path).unwrap().parse().unwrap();
    let mut document = own.remove("extends").map_or_else(toml::Table::new, |base| as_written(base.as_str().unwrap()));
    merge(&mut document, own);
    document
}

#[test]
fn the_preset_detectors_keep_the_tuned_numbers_and_faithful_chains_keep_theirs_anywhere() {
    let wide = ["beam.sigma_xy=2", "sensors.barrel.sigma_v=0.09"];
    for (detector, chain, changes) in [
        ("cms-pixel", "ca", &[][..]),
        ("trackml", "ca", &[]),
        ("trackml", "ca-follow", &[]),
        ("trackml", "triplet", &[]),
        ("alice-tpc", "tpc", &[]),
        ("cms-pixel", "ca-patatrack", &wide),
        ("cms-pixel", "seeds-acts", &wide),
    ] {
        let mut written = as_written(chain);
        written.retain(|section, _| !["stages", "tracking"].contains(&section));
        assert_eq!(Rig::on(detector, chain, changes).chain.settings, written, "{chain} on {detector}");
    }
}

#[test]
fn one_lower_threshold_finds_soft_muons() {
    let shell = Shell::new();
    let soft = "--set gun.pt_min=0.16 --set gun.pt_max=0.3 --set physics.loopers=false --criteria min_pt=0.1";
    for key in ["tracking.min_pt", "doublets.min_pt"] {
        let figures = muons(&shell, &format!("{soft} --set {key}=0.12"));
        assert_within(&figures, &[("criteria_efficiency", 98.0, 100.0), ("fake", 0.0, 1.0)]);
    }
}

#[test]
fn soft_fakes_are_weighed_down_in_a_crowded_event() {
    let shell = Shell::new();
    let fake = |options: &str| {
        let quiet = "--backend cpu --no-tables --no-report --json --force -o out";
        shell.json(&format!("run --events 1 --set tracking.min_pt=0.15 {quiet} {options}"))["fake"].as_f64().unwrap()
    };
    let [usual, unweighed] = ["", "--set selection.soft_pt=0.001"].map(fake);
    assert!(usual < 1.2 && usual < 0.6 * unweighed, "{usual} and {unweighed}");
}

#[test]
fn a_higher_threshold_leaves_out_softer_muons() {
    let shell = Shell::new();
    for chain in ["ca", "triplet"] {
        let options = format!("--chain {chain} --set tracking.min_pt=2 --criteria min_pt=0.1 {CENTRAL}");
        let soft = muons(&shell, &format!("{options} --set gun.pt_min=0.6 --set gun.pt_max=1"));
        assert_within(&soft, &[("criteria_efficiency", 0.0, 1.0)]);
        let hard = muons(&shell, &format!("{options} --set gun.pt_min=2.6"));
        assert_within(&hard, &[("criteria_efficiency", 99.0, 100.0)]);
    }
}

#[test]
fn a_larger_max_d0_finds_muons_from_beside_the_stated_beam() {
    let shell = shell_with(&Barrels::at(&FOUR));
    let events = "simulate --detector barrels.toml --set beam.x=4 --scenario muons --events 3 -o sim";
    shell.ok(&format!("{events} {CENTRAL}"));
    let tracks = |options: &str| {
        shell.ok(&format!("reconstruct sim --set beam.x=0 {options} --backend cpu --format csv --force -o out"));
        shell.read("out/tracks.csv").lines().count() - 1
    };
    let [usual, wide] = ["", "--set tracking.max_d0=5"].map(tracks);
    assert!(usual < 150 && wide >= 285, "{usual} and {wide} of 300");
}

#[test]
fn a_value_that_the_user_gives_is_never_derived() {
    let shell = Shell::new();
    shell.write("own.toml", "extends = 'ca'\ntracking.min_pt = 0.2\nlinks.min_pt = 0.3479");
    let settings =
        Rig::new(shell.path("own.toml").to_str().unwrap(), &["beam.sigma_xy=1", "links.max_d0=1.5"]).chain.settings;
    let number = |section: &str, key: &str| settings[section][key].as_float().unwrap();
    assert_eq!([number("links", "min_pt"), number("links", "max_d0")], [0.3479, 1.5]);
    assert_eq!([number("doublets", "min_pt"), number("links", "max_d0_innermost")], [0.2, 4.4]);
}

#[test]
fn a_threshold_that_can_have_no_effect_is_refused() {
    let shell = Shell::new();
    shell.write("complete.toml", &shell.ok("config ca"));
    for chain in ["ca-patatrack", "tpc", "complete.toml"] {
        shell.refused(&format!("config --chain {chain} --set tracking.min_pt=0.2"), &["tracking.min_pt", "no effect"]);
    }
    shell.refused("config ca --set tracking.max_d0=-1", &["tracking.max_d0"]);
    shell.refused("config ca --set tracking.min_p=1", &["tracking.min_p"]);
}

#[test]
fn three_coarse_layers_give_tracks_and_vertices() {
    let shell = shell_with(&Barrels { field: 3.5, sigma_u: 0.12, sigma_v: 0.2, ..Barrels::at(&[40.0, 75.0, 110.0]) });
    for chain in ["ca", "triplet"] {
        let figures = muons(&shell, &format!("--detector barrels.toml --chain {chain} {CENTRAL}"));
        assert_within(&figures, &[("efficiency_3_layers", 98.0, 100.0), ("vertices", 20.0, 21.0)]);
    }
}

#[test]
fn three_layers_give_tracks_in_a_crowded_event() {
    let shell = shell_with(&Barrels::at(&[45.0, 160.0, 350.0]));
    let quiet = "--backend cpu --no-tables --no-report --json -o out";
    let figures = shell.json(&format!("run --detector barrels.toml --scenario ttbar-pu50 --events 2 {quiet}"));
    assert_within(&figures, &[("efficiency_3_layers", 90.0, 100.0), ("fake", 0.0, 6.0)]);
}

#[test]
fn strips_stand_in_for_missing_pixel_layers() {
    let shell = shell_with(&Barrels { strip_layers: 4, ..Barrels::at(&[40.0, 80.0, 140.0, 200.0, 280.0]) });
    for chain in ["ca", "auto"] {
        let figures = muons(&shell, &format!("--detector barrels.toml --chain {chain} {CENTRAL}"));
        assert_within(&figures, &[("efficiency_4_layers", 98.0, 100.0)]);
    }
}

/// All tracks of a collision share its distance from the axis, so the furthest collisions may still be split.
#[test]
fn a_wide_beam_loses_no_track_and_gives_vertices_with_the_right_errors() {
    let shell = Shell::new();
    for width in [0.3, 2.5] {
        let figures = muons_in(&shell, 200, &format!("--set beam.sigma_xy={width}"));
        assert_within(
            &figures,
            &[("efficiency_4_layers", 99.0, 100.0), ("vertices", 200.0, 220.0), ("vertex_z_pull", 0.7, 1.2)],
        );
    }
}

#[test]
fn a_beam_far_from_the_axis_loses_no_track() {
    let figures = muons(&Shell::new(), "--detector trackml --set beam.x=-4 --set beam.y=6");
    assert_within(&figures, &[("efficiency_4_layers", 99.0, 100.0)]);
}

#[test]
fn long_seeds_in_a_wide_beam_are_followed_alike_on_both_backends() {
    let radii = [20.0, 40.0, 65.0, 150.0, 450.0, 900.0, 1400.0, 2000.0];
    let shell = shell_with(&Barrels { sigma_u: 0.004, sigma_v: 0.004, beam_sigma_xy: 0.5, ..Barrels::at(&radii) });
    let gun = ["gun={count=10,pt_min=20,pt_max=100,eta_min=-1,eta_max=1}", "physics.hit_efficiency=1"];
    let mut rig = Rig::on(shell.path("barrels.toml").to_str().unwrap(), "ca-follow", &gun);
    let events = rig.hits("muons", 0..40);
    let on_cpu = rig.reconstruct(&cpu(), &events);
    for placement in backends() {
        let found = rig.reconstruct(&placement, &events);
        let whole = found.tracks.n_hits.iter().filter(|&&hits| hits as usize >= radii.len()).count();
        assert!(whole >= 392, "{whole} of 400");
        assert_eq!(found.vertices.event(9).end, 10);
        assert_eq!(found.vertices.z.len(), on_cpu.vertices.z.len());
        for (z, z_on_cpu) in found.vertices.z.iter().zip(&on_cpu.vertices.z) {
            assert!((z - z_on_cpu).abs() < 0.02, "{z} and {z_on_cpu}");
        }
    }
}

#[test]
fn a_chamber_of_few_rows_gives_tracks_and_a_vertex() {
    let rows = "--set tpc.pad_rows=[{x=850,rows=30,pad_length=15,pad_width=6}]";
    let figures = muons(&Shell::new(), &format!("--detector alice-tpc {rows} {CENTRAL} --criteria min_hits=15"));
    assert_within(&figures, &[("criteria_efficiency", 98.0, 100.0), ("vertices", 20.0, 20.0)]);
}

/// The limits are those that one central collision of lead ions needed in eleven barrels. It is too slow for a test.
#[test]
fn work_limits_grow_with_the_number_of_barrels() {
    let radii: Vec<_> = (1..=11).map(|layer| f64::from(7 * layer * layer)).collect();
    let shell = shell_with(&Barrels::at(&radii));
    for (chain, section, key, needed) in
        [("ca", "walk", "max_candidate_hits", 35_000_000), ("triplet", "follow", "max_thousand_tries", 750_000)]
    {
        let settings = Rig::on(shell.path("barrels.toml").to_str().unwrap(), chain, &[]).chain.settings;
        assert!(settings[section][key].as_integer().unwrap() >= needed, "{key}");
    }
}
