//! Finds the mistakes in a user's stage, and reports each as an error that names its place.

use super::Gpu;
use super::declaration::Declaration;
use super::table_set::TableInfo;
use super::wgsl::Validated;
use crate::gpu::Recorder;
use crate::schedule::Setup;
use crate::table::Table;
use crate::{Error, Result};

/// Records a stage's kernels, with those of its optional tables for which the second argument is true.
pub(super) type Record<'a> = dyn Fn(&mut Gpu, &dyn Fn(&str) -> bool) + 'a;

/// Checks all that can be checked on any backend and before any event is read.
pub(super) fn check_stage(stage: &Declaration, setup: &Setup, record: &Record, validated: &Validated) -> Result<()> {
    let check_all = || {
        check_tables(stage)?;
        check_exports_and_cuts(stage)?;
        check_kernels(stage, record, &|table| setup.is_written(table), validated)?;
        // The input may bring an optional table that no stage writes.
        if stage.reads.iter().any(|table| table.is_optional && !setup.is_written(table.schema.name)) {
            check_kernels(stage, record, &|_| true, validated)?;
        }
        Ok(())
    };
    check_all().map_err(|error: Error| error.at(format!("stage `{}`", stage.name)))
}

fn names(tables: &[TableInfo]) -> Vec<&'static str> {
    tables.iter().map(|table| table.schema.name).collect()
}

fn check_tables(stage: &Declaration) -> Result<()> {
    let listed = [names(&stage.reads), names(&stage.writes)].concat();
    for TableInfo { schema, is_optional, .. } in &stage.writes {
        let name = schema.name;
        let mistake = if name == "hits" {
            "`hits` is the input, which no stage can write".to_owned()
        } else if listed.iter().filter(|&&other| other == name).count() > 1 {
            format!("the table `{name}` is listed twice; a stage reads a table or writes it")
        } else if *is_optional {
            format!("the table `{name}` is among `Writes`, where no table can be optional")
        } else if schema.columns.iter().any(|(column, _)| *column == "event") {
            format!("`{name}` needs no column `event`; its file gets one")
        } else {
            continue;
        };
        return Err(Error::failure(mistake));
    }
    Ok(())
}

fn check_exports_and_cuts(stage: &Declaration) -> Result<()> {
    for export in &stage.exports {
        let Some(table) = stage.writes.iter().find(|table| table.schema.name == export.rows) else {
            return Err(Error::failure(format!("it exports the table `{}`, which it does not write", export.rows)));
        };
        export.check_columns(table.schema)?;
    }
    match stage.cuts.iter().find(|step| step.stage != stage.name) {
        Some(step) => Err(Error::failure(format!("its cuts are declared for another stage, `{}`", step.stage))),
        None => Ok(()),
    }
}

fn check_kernels(
    stage: &Declaration,
    record: &Record,
    is_present: &dyn Fn(&str) -> bool,
    validated: &Validated,
) -> Result<()> {
    let mut recorder = Recorder::default();
    let mut gpu = Gpu::new(&mut recorder);
    record(&mut gpu, is_present);
    for kernel in gpu.finish(&names(&stage.reads), &names(&stage.writes))? {
        for dispatch in recorder.dispatches().iter().filter(|dispatch| dispatch.kernel == kernel.inner()) {
            validated.check(dispatch, kernel)?;
        }
    }
    Ok(())
}

/// Checks that a CPU twin has given `table` whole rows for each of the batch's events.
pub(super) fn check_filled(table: &dyn Table, events: usize) -> Result<()> {
    let schema = table.schema();
    let ended_rows = table.offsets().as_slice()[table.events()] as usize;
    if table.events() == events && (0..schema.columns.len()).all(|column| table.column(column).rows() == ended_rows) {
        return Ok(());
    }
    Err(Error::failure(format!(
        "`on_cpu` must fill all columns of `{}` to the same length, and call `end_event` once for each event",
        schema.name
    )))
}
