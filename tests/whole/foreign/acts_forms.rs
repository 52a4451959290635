//! The forms that ACTS's files take with its versions and its detectors, each on a few hits.

use std::fs::File;
use std::sync::Arc;

use arrow_array::types::{Float32Type, UInt64Type};
use arrow_array::{ArrayRef, ListArray, RecordBatch, UInt64Array};
use helixa_core::context::Context;
use helixa_core::hits::Hits;
use helixa_io::events::input::{HitOptions, read_hits};
use helixa_io::events::modules::detector_with;
use helixa_io::events::truth::{is_listed, read_truth};
use parquet::arrow::ArrowWriter;

use crate::common::{Rig, Shell};

/// The radii of the pixel barrels of `trackml`, in mm.
const RADII: [f32; 4] = [32.0, 72.0, 116.0, 172.0];

fn geometry_id(volume: u64, layer: u64, module: u64) -> u64 {
    volume << 56 | layer << 36 | module << 8
}

/// The hit ids and the hits of the first event in the folder `in`.
fn first_event(shell: &Shell, modules: Option<&str>, ignored_columns: &[String]) -> (Vec<u64>, Hits) {
    let context = Context::default();
    let description = Rig::on("trackml", "triplet", &[]).detector.description.clone();
    let modules = modules.map(|name| shell.path(name));
    let (detector, ids) = detector_with(description, modules.as_deref(), &context).unwrap();
    let options = HitOptions { modules: ids.as_ref(), ignored_columns, ..HitOptions::new(&context) };
    let event = read_hits(&shell.path("in"), &detector, &options).unwrap().events.remove(0);
    (event.ids, event.table)
}

fn floats(values: &[f32]) -> ArrayRef {
    Arc::new(ListArray::from_iter_primitive::<Float32Type, _, _>([Some(values.iter().copied().map(Some))]))
}

fn ids(values: &[u64]) -> ArrayRef {
    Arc::new(ListArray::from_iter_primitive::<UInt64Type, _, _>([Some(values.iter().copied().map(Some))]))
}

/// Writes event 0 of a table.
fn write_parquet(shell: &Shell, table: &str, mut columns: Vec<(&str, ArrayRef)>) {
    columns.push(("event_id", Arc::new(UInt64Array::from(vec![0]))));
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    std::fs::create_dir_all(shell.path(&format!("in/{table}"))).unwrap();
    let file = File::create(shell.path(&format!("in/{table}/{table}_000000-001000.parquet"))).unwrap();
    let mut writer = ArrowWriter::try_new(file, batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    writer.close().unwrap();
}

#[test]
fn a_hit_without_a_cluster_is_skipped_under_either_name_of_the_folder() {
    for table in ["hits", "simhits"] {
        let shell = Shell::new();
        let with_gap = |value: f32| floats(&[value, f32::NAN, value, value]);
        let hits = vec![
            ("x", floats(&[RADII[0], f32::NAN, RADII[2], RADII[3]])),
            ("y", with_gap(0.0)),
            ("z", with_gap(1.0)),
            ("volume_id", ids(&[8; 4])),
            ("layer_id", ids(&[2, 4, 6, 8])),
            ("surface_id", ids(&[1; 4])),
            ("particle_id", ids(&[0; 4])),
        ];
        write_parquet(&shell, table, hits);
        let mut particles = vec![("particle_id", ids(&[0])), ("vertex_primary", ids(&[1])), ("primary", ids(&[1]))];
        particles.extend(["charge", "px"].map(|name| (name, floats(&[1.0]))));
        particles.extend(["py", "pz", "vx", "vy", "vz"].map(|name| (name, floats(&[0.0]))));
        write_parquet(&shell, "particles", particles);

        let (hit_ids, hits) = first_event(&shell, None, &[]);
        assert_eq!((hit_ids, hits.x), (vec![0, 2, 3], vec![RADII[0], RADII[2], RADII[3]]), "{table}");
        let truth = read_truth(&shell.path("in"), true, &Context::default()).unwrap().remove(&0).unwrap();
        assert_eq!((truth.hit_ids, truth.particles.n_hits), (vec![0, 2, 3], vec![3]), "{table}");
    }
}

#[test]
fn secondaries_come_from_particles_initial_if_particles_lacks_them() {
    let shell = Shell::new();
    // In a packed barcode, the collision starts at bit 52, the particle at bit 24 and the generation at bit 16.
    let primary = 1u64 << 52 | 1 << 24;
    let secondary = primary | 1 << 16;
    let module = geometry_id(8, 2, 1);
    let particle = |barcode: u64| format!("{barcode},0,0,0,1,0,0,1\n");
    let header = "particle_id,vx,vy,vz,px,py,pz,q\n";
    let files = [
        ("measurements", format!("measurement_id,geometry_id\n0,{module}\n1,{module}\n")),
        ("measurement-simhit-map", "measurement_id,hit_id\n0,0\n1,1\n".to_owned()),
        ("hits", format!("particle_id,geometry_id\n{primary},{module}\n{secondary},{module}\n")),
        ("particles", format!("{header}{}", particle(primary))),
    ];
    files.iter().for_each(|(stem, text)| shell.write(&format!("in/event000000000-{stem}.csv"), text));
    let listed = || {
        let truth = read_truth(&shell.path("in"), true, &Context::default()).unwrap().remove(&0).unwrap();
        [0, 1].map(|row| is_listed(&truth.particles.row(row)))
    };
    assert_eq!(listed(), [true, false]);
    let all = format!("{header}{}{}", particle(primary), particle(secondary));
    shell.write("in/event000000000-particles_initial.csv", &all);
    assert_eq!(listed(), [true, true]);
}

/// Rows of `detectors.csv`, since a table of modules must cover all layers.
fn one_module_for_each_layer() -> String {
    let modules = &Rig::on("trackml", "triplet", &[]).detector.modules;
    let is_first = |&row: &usize| row == 0 || modules.layer[row] != modules.layer[row - 1];
    let line = |row: usize| {
        let module = modules.row(row);
        let vectors = [module.center(), module.u(), module.v()].map(|axis| format!("{},{},{}", axis.x, axis.y, axis.z));
        format!("1,1,{},{},6,-1,-1,1,1,0,0,0\n", row + 1, vectors.join(","))
    };
    (0..modules.layer.len()).filter(is_first).map(line).collect()
}

#[test]
fn a_measurement_on_an_annulus_is_a_radius_and_an_angle() {
    let shell = Shell::new();
    let parameters: Vec<_> = (0..7).map(|index| format!("bound_param{index}")).collect();
    let header = "volume_id,layer_id,module_id,cx,cy,cz,rot_xu,rot_yu,rot_zu,rot_xv,rot_yv,rot_zv,bounds_type";
    let annulus = "9,2,1,0,0,600,1,0,0,0,1,0,11,80,150,-0.1,0.1,0.5,0,0";
    shell.write(
        "detectors.csv",
        &format!("{header},{}\n{annulus}\n{}", parameters.join(","), one_module_for_each_layer()),
    );
    let header = "measurement_id,geometry_id,local0,local1,var_local0,var_local1,global_x,global_y,global_z";
    let measurement = format!("0,{},100,0.55,0.04,1e-8,85,52,600", geometry_id(9, 2, 1));
    shell.write("in/event000000000-measurements.csv", &format!("{header}\n{measurement}\n"));

    let (_, hits) = first_event(&shell, Some("detectors.csv"), &[]);
    assert_eq!([hits.x[0], hits.y[0]], [85.0, 52.0]);
    let (_, hits) = first_event(&shell, Some("detectors.csv"), &["global_x".to_owned()]);
    let found = [hits.x[0], hits.y[0], hits.z[0], hits.sigma_u[0], hits.sigma_v[0]];
    let expected = [100.0 * 0.55f32.cos(), 100.0 * 0.55f32.sin(), 600.0, 0.01, 0.2];
    assert!(found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-4), "{found:?}");
}
