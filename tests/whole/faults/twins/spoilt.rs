//! The comparison itself is tested on copies of the CPU's tables that have been spoilt. This needs no GPU.

use super::comparison::{TableComparison, compare};
use super::rules::Precision;
use super::snapshot::{ColumnCopy, Snapshot};
use crate::common::cpu;
use crate::faults::subject::subject;

/// What each stage of a chain writes for a light event.
fn snapshots(chain: &str) -> Vec<(&'static str, Snapshot)> {
    let subject = subject(chain);
    let mut slot = subject.slot(&cpu());
    subject.run(&mut slot, &subject.busy[..1]);
    subject.stages.iter().map(|(stage, tables)| (*stage, Snapshot::in_slot(&slot, tables))).collect()
}

fn snapshot(chain: &str, stage: &str) -> Snapshot {
    snapshots(chain).into_iter().find(|(name, _)| *name == stage).unwrap().1
}

fn faults(expected: &Snapshot, found: &Snapshot, stage: &str) -> Vec<String> {
    compare(expected, found, Precision::of_stage(stage)).iter().flat_map(TableComparison::faults).collect()
}

fn set_number(column: &mut ColumnCopy, row: usize, value: f64) {
    column.cells[row] = Some(if column.is_float { (value as f32).to_bits() } else { value as u64 as u32 });
}

#[test]
fn one_value_that_moves_by_a_twentieth_of_its_uncertainty_is_a_fault() {
    let expected = snapshot("ca", "tracks");
    let tracks = expected.table("tracks");
    let value = |column: &str| tracks.column(column).number(7);
    let uncertainties = [
        ("z0", value("var_z0").sqrt()),
        ("var_cot", value("var_cot")),
        ("cov_phi_d0", (value("var_phi") * value("var_d0")).sqrt()),
    ];
    for (column, uncertainty) in uncertainties {
        let faults_after = |share: f64| {
            let mut found = expected.clone();
            let spoilt = found.tables[expected.position("tracks")].column_mut(column);
            set_number(spoilt, 7, value(column) + share * uncertainty);
            faults(&expected, &found, "tracks")
        };
        assert_eq!(faults_after(0.002), [""; 0]);
        assert_eq!(faults_after(0.05), [format!("tracks.{column}: 1 of {} values differ", tracks.rows())]);
    }
}

#[test]
fn one_missing_row_is_a_fault_in_a_stage_without_cuts() {
    let expected = snapshot("ca", "tracks");
    let mut found = expected.clone();
    found.tables[expected.position("track_hits")].remove_row(0);
    let fault = format!("tracks: 1 of {} rows are on one side only", expected.table("tracks").rows());
    assert!(faults(&expected, &found, "tracks").contains(&fault));
}

#[test]
fn the_rows_after_a_missing_one_are_still_compared() {
    let expected = snapshot("seeds-acts", "seeds");
    let (seeds, rows) = (expected.position("seeds"), expected.table("seeds").rows());
    let mut found = expected.clone();
    found.tables[seeds].remove_row(0);
    assert_eq!(faults(&expected, &found, "seeds"), [""; 0], "one row may be at the edge of a cut");

    let mut shifted = found.clone();
    (rows - 21..rows - 1).for_each(|row| set_number(shifted.tables[seeds].column_mut("qopt"), row, 99.0));
    assert_eq!(faults(&expected, &shifted, "seeds"), [format!("seeds.qopt: 20 of {} values differ", rows - 1)]);

    (0..19).for_each(|_| found.tables[seeds].remove_row(0));
    assert_eq!(faults(&expected, &found, "seeds"), [format!("seeds: 20 of {rows} rows are on one side only")]);
}

#[test]
fn rows_in_another_order_are_a_fault() {
    let expected = snapshot("seeds-acts", "seeds");
    let mut found = expected.clone();
    found.tables[expected.position("seeds")].columns.iter_mut().for_each(|column| column.cells.reverse());
    let faults = faults(&expected, &found, "seeds");
    assert!(matches!(&faults[..], [fault] if fault.ends_with("out of order")), "{faults:?}");
}

#[test]
fn equal_tables_with_too_few_rows_are_a_fault() {
    let mut few = snapshot("ca", "load_tracks");
    (3..few.tables[0].rows()).for_each(|_| few.tables[0].remove_row(0));
    assert!(faults(&few, &few, "load_tracks").contains(&"track_list.z0: only 3 values were compared".to_owned()));
}

#[test]
fn a_change_in_any_column_is_noticed() {
    let mut spoilt_columns = 0;
    for (stage, expected) in ["ca", "triplet", "seeds-acts", "tpc"].into_iter().flat_map(snapshots) {
        let precision = Precision::of_stage(stage);
        for (position, table) in compare(&expected, &expected, precision).iter().enumerate() {
            assert_eq!(table.differences(), [""; 0]);
            for name in table.columns.iter().map(|column| column.column) {
                let mut found = expected.clone();
                let column = found.tables[position].column_mut(name);
                for row in 0..column.cells.len() {
                    let Some(_) = column.cells[row] else { continue };
                    let value = column.number(row);
                    set_number(column, row, if column.is_float { 1.0 + 2.0 * value } else { 1.0 + value });
                }
                let comparison = &compare(&expected, &found, precision)[position];
                let differing: usize = comparison.columns.iter().map(|column| column.beyond_tolerance()).sum();
                assert!(comparison.unmatched + differing > 0, "{stage}: {}.{name} is not compared", table.table);
                spoilt_columns += 1;
            }
        }
    }
    assert!(spoilt_columns > 250, "{spoilt_columns}");
}
