//! The TPC against its geometry and its error model, which are written out here a second time.

use std::collections::BTreeSet;

use glam::{DVec2, DVec3};
use helixa_core::hits::TpcHit;
use helixa_core::table::Table;
use helixa_sim::SimulatedEvent;
use helixa_sim::truth::{NOISE, TruthRow};

use super::{assert_near, beam_of, mean, momentum, only, position, rms, shoot, simulator, trajectories, truth};
use crate::common::{Shell, read_csv};

/// The x and the pad length of a row.
fn row_at(row: u16) -> (f64, f64) {
    let (first, x, length) = match row {
        0..63 => (0, 852.25, 7.5),
        63..97 => (63, 1352.0, 10.0),
        97..127 => (97, 1714.0, 12.0),
        _ => (127, 2096.5, 15.0),
    };
    (x + f64::from(row - first) * length, length)
}

fn in_sector(hit: &TpcHit, vector: DVec3) -> DVec3 {
    DVec2::from_angle(-(10.0 + 20.0 * f64::from(hit.sector % 18)).to_radians())
        .rotate(vector.truncate())
        .extend(vector.z)
}

fn hit_of(event: &SimulatedEvent, row: &TruthRow) -> TpcHit {
    event.tpc_hits.row(row.hit_id as usize)
}

#[test]
fn the_preset_has_the_published_rows_and_pads() {
    let detector = simulator("alice-tpc", "pp", "").0;
    let tpc = detector.description.tpc.as_ref().unwrap();
    let rows = tpc.rows();
    assert!(rows.len() == 152);
    assert!(rows.iter().zip(0..).all(|(row, index)| (row.x - row_at(index).0).abs() < 1e-9));
    assert_eq!([0, 151].map(|row| (2.0 * rows[row].half_width / rows[row].pad_width).round()), [66.0, 138.0]);
    assert!(rows.iter().all(|row| (10.0..17.0).contains(&(row.edge - row.half_width))));
    assert_eq!((tpc.sectors(), tpc.side(17), tpc.side(18)), (36, 1.0, -1.0));
}

fn without_physics_each_row_has_a_cluster_on_the_helix_but_in_the_gaps() {
    let gun = "gun.count=500 gun.pt_min=0.4 gun.pt_max=3 gun.eta_min=-0.7 gun.eta_max=0.7";
    let event = shoot("alice-tpc", &format!("{gun} physics.sector_gaps=false"));
    for (particle, rows) in trajectories(&event) {
        let (radius, phi) =
            (f64::from(particle.pt) / (0.149_896_229e-3 * f64::from(particle.charge)), f64::from(particle.phi));
        let centre = DVec2::new(particle.vx.into(), particle.vy.into()) + radius * DVec2::new(phi.sin(), -phi.cos());
        for (row, number) in rows.iter().zip(0..) {
            let hit = hit_of(&event, row);
            let stated = DVec3::new(row_at(hit.row).0, hit.y.into(), hit.z.into());
            assert!(hit.row == number, "{hit:?} is hit {number}");
            assert!((hit.sector < 18) == (hit.z >= 0.0), "{hit:?} is hit {number}");
            assert!(in_sector(&hit, position(row)).distance(stated) < 1e-3);
            assert!((position(row).truncate().distance(centre) - radius.abs()).abs() < 5e-3);
        }
        assert_eq!((particle.n_hits, particle.n_layers), (152, 152));
    }
    let kept = shoot("alice-tpc", gun).tpc_hits;
    let margin = |row: usize| row_at(kept.row[row]).0 * 10f64.to_radians().tan() - f64::from(kept.y[row].abs());
    assert!((0..kept.rows()).all(|row| margin(row) >= 10.0));
    assert_near("outside the gaps", kept.rows() as f64 / event.tpc_hits.rows() as f64, 0.948, 0.015);
}

fn clusters_are_smeared_by_angle_and_drift() {
    for diffusion in [true, false] {
        let gun = "gun.count=1500 gun.pt_min=0.2 gun.pt_max=2 gun.eta_min=-1.2 gun.eta_max=1.2";
        let event = shoot("alice-tpc", &format!("{gun} physics.smearing=true physics.diffusion={diffusion}"));
        let pulls = truth(&event).map(|row| {
            let hit = hit_of(&event, &row);
            let (at, p) = (in_sector(&hit, position(&row)), in_sector(&hit, momentum(&row)));
            // In cm, as the model is published.
            let (h, drift) = (row_at(hit.row).1 / 10.0, f64::from(diffusion) * (1.0 - at.z.abs() / 2497.25));
            let sin2 = (p.y * p.y / p.truncate().length_squared()).min(0.95 * 0.95);
            let t2 = p.z * p.z / p.truncate().length_squared();
            let var_y = 0.0036 + 0.0576 * h * sin2 / (1.0 - sin2) + 0.0144 * drift / h;
            let var_z = 0.0036 + 0.0576 * h * t2 / (1.0 - sin2) + 0.0225 * drift / h;
            [(f64::from(hit.y) - at.y) / (10.0 * var_y.sqrt()), (f64::from(hit.z) - at.z) / (10.0 * var_z.sqrt())]
        });
        (0..2).for_each(|axis| assert_near("pulls", rms(pulls.clone().map(|pulls| pulls[axis])), 1.0, 0.01));
    }
}

fn a_looper_has_legs_that_go_out_and_in() {
    let gun = format!("{} gun.eta_min=0.2 gun.eta_max=0.2", beam_of(40, 211, 0.15));
    let event = shoot("alice-tpc", &format!("{gun} physics.loopers=true"));
    for (_, rows) in trajectories(&event) {
        // It is 2 m wide, and drifts 633 mm in each half turn.
        assert!(rows.iter().map(|row| row.leg).collect::<BTreeSet<_>>().into_iter().eq(0..4));
        for row in &rows {
            assert_eq!(
                row.leg,
                (f64::from(row.tz) / (0.2f64.sinh() * std::f64::consts::PI * 0.15 / 0.149_896_229e-3)) as u32
            );
        }
    }
    assert!(shoot("alice-tpc", &gun).truth.leg.iter().all(|leg| *leg == 0));
}

#[test]
fn a_dense_event_merges_close_clusters_and_hides_its_truth() {
    let (detector, simulator) = simulator("alice-tpc", "pbpb-central", "ions.dn_deta=500");
    let (event, tpc) = (simulator.event(0), detector.description.tpc.as_ref().unwrap());
    let (hits, rows) = (&event.tpc_hits, tpc.rows());
    let makers: Vec<_> = truth(&event).collect();
    let makers: Vec<_> = makers.chunk_by(|a, b| a.hit_id == b.hit_id).collect();
    let merged_in = |rows: std::ops::Range<u16>| {
        mean(makers.iter().zip(&hits.row).filter(|(_, row)| rows.contains(row)).map(|(makers, _)| makers.len() > 1))
    };
    assert!(merged_in(0..20) > 2.0 * merged_in(132..152));
    assert!(merged_in(132..152) > 0.0);
    assert_near("noise", mean(event.truth.particle_id.iter().map(|id| *id == NOISE)), 0.1 / 1.1, 0.03);
    for hit in (0..hits.rows()).map(|row| hits.row(row)) {
        tpc.check_cluster(&rows, hit.sector.into(), hit.row.into(), hit.y.into(), hit.z.into()).unwrap();
    }
    for (a, b) in (1..hits.rows()).map(|row| (row - 1, row)).filter(|&(a, b)| makers[a].len() + makers[b].len() == 2) {
        let (a, b) = (hits.row(a), hits.row(b));
        assert!((a.sector, a.row, a.z) < (b.sector, b.row, b.z + 1e-3));
        let is_close = (a.y - b.y).abs() < 5.19 && (a.z - b.z).abs() < 6.49;
        assert!((a.sector, a.row) != (b.sector, b.row) || !is_close, "{a:?} {b:?}");
    }
}

#[test]
fn a_cluster_far_outside_its_sector_is_told_from_one_just_outside() {
    let detector = simulator("alice-tpc", "pp", &only("")).0;
    let tpc = detector.description.tpc.as_ref().unwrap();
    let check = |sector, row, y, z| tpc.check_cluster(&tpc.rows(), sector, row, y, z);
    assert!(check(0, 0, 155.0, -5.0).and(check(35, 151, -440.0, -2505.0)).is_ok());
    let cases = [
        (36, 0, 0.0, 9.0, "sector 36"),
        (0, 152, 0.0, 9.0, "row 152"),
        (0, 0, 300.0, 9.0, "`y`"),
        (18, 0, 0.0, 900.0, "`z`"),
    ];
    for (sector, row, y, z, words) in cases {
        assert!(check(sector, row, y, z).unwrap_err().contains(words));
    }
}

#[test]
fn the_files_have_the_columns_of_a_tpc_and_its_settings_reach_it() {
    let shell = Shell::new();
    shell.write("fewer.toml", "[tpc]\nsectors_per_side = 6\n");
    shell.write("printed.toml", &shell.ok("config alice-tpc --set tpc.drift_length=1000"));
    shell.ok("simulate --detector printed.toml --config fewer.toml --scenario pp --events 10 --format csv -o sim");
    assert!(shell.read("sim/hits.csv").starts_with("event,hit_id,sector,row,y,z\n"));
    assert!(!shell.path("sim/modules.csv").exists());
    let hits = read_csv(&shell.path("sim/hits.csv"));
    let largest = |name: &str| hits.iter().map(|row| row[name].parse::<f64>().unwrap()).fold(0.0, f64::max);
    assert!(largest("sector") == 11.0);
    assert!((990.0..1050.0).contains(&largest("z")));
    shell.refused("simulate --detector alice-tpc --set tpc.dzdr=0 -o out", &["tpc.dzdr"]);
    shell.refused("run --detector alice-tpc --scenario pp --chain ca -o out", &[]);
}

on_both_backends!(
    without_physics_each_row_has_a_cluster_on_the_helix_but_in_the_gaps,
    clusters_are_smeared_by_angle_and_drift,
    a_looper_has_legs_that_go_out_and_in
);
