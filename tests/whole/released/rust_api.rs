//! Every item that the crate `helixa` has released, with its signature and its traits. If one changes, this file no
//! longer compiles. So it may gain lines, and none of them may be edited.

// Most of these functions are there to be compiled, and never called.
#![allow(dead_code, clippy::let_unit_value, clippy::type_complexity)]

use std::ffi::{OsStr, OsString};
use std::fmt::{Debug, Display};
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use helixa::stage::{
    Batch, Constants, Gpu, Hits, Kernel, Launch, Muts, Refs, Seeds, Settings, Setup, Stage, Table, TableSet, TrackHits,
    TrackVertices, Tracks, Vertices, constants, settings, table,
};
use helixa::{Column, Error, ErrorKind, Figures, Input, Options, Program, Reconstructor, Result, Tables};

use crate::common::Shell;

/// The examples as they were released.
#[rustfmt::skip]
#[path = "../../released/in_memory.rs"]
mod in_memory;
#[rustfmt::skip]
#[path = "../../released/own_stage.rs"]
mod isolation;

#[test]
fn a_released_program_still_runs_its_stage() {
    let shell = Shell::new();
    shell.ok("simulate --scenario muons --events 1 -o sim");
    let options = "--chain isolated --keep isolation --backend cpu --threads 1 --format csv -o".split(' ');
    let mut arguments = vec![OsString::from("released"), "reconstruct".into(), shell.path("sim").into()];
    arguments.extend(options.map(OsString::from).chain([shell.path("out").into()]));
    assert_eq!(isolation::program().main_with(arguments), ExitCode::SUCCESS);
    let written = shell.read("out/isolation.csv");
    assert_eq!(written.lines().next(), Some("event,track_id,neighbours,sum_pt"));
    assert!(written.lines().count() > 90, "{written}");
}

/// Compiles if the type has all the traits.
macro_rules! implements {
    ($type:ty: $($bounds:tt)+) => {
        const _: () = {
            const fn check<T: $($bounds)+>() {}
            check::<$type>();
        };
    };
}

implements!(Error: std::error::Error + Clone + Send + Sync + 'static);
implements!(ErrorKind: Copy + Debug + Eq + Send + Sync);
implements!(Column<'static>: Copy + Debug + PartialEq + Send + Sync);
implements!(Input<'static>: Clone + Debug + Default + From<&'static Path> + From<&'static Tables> + Send + Sync);
implements!(Options: Clone + Debug + Default + Send + Sync);
implements!(Tables: Debug + Send + Sync);
implements!(Figures: Display + Send + Sync);
implements!(Reconstructor: Send + Sync);
implements!(Program: Default + Send + Sync);
implements!(Kernel: Send + Sync);

fn errors(message: impl Display + Copy, kind: ErrorKind) {
    let _: [Error; 3] = [Error::input(message), Error::failure(message), Error::input(message).at(message)];
    let _: fn(&Error) -> ErrorKind = Error::kind;
    let _ = matches!(kind, ErrorKind::Input | ErrorKind::TooLarge | ErrorKind::TooDense | ErrorKind::Failure);
    let _: fn(Result<u8>) -> std::result::Result<u8, Error> = |result| result;
    let _: fn(Result<u8, String>) -> std::result::Result<u8, String> = |result| result;
}

fn options(name: &str, value: impl AsRef<OsStr>) -> Options {
    let _: fn() -> Options = Options::new;
    let _: fn(Options, &str) -> Options = Options::flag;
    let _: fn(Options, Arc<AtomicBool>) -> Options = Options::interrupted_by;
    Options::new().with(name, value)
}

fn input<'a>(name: &'a str, columns: impl IntoIterator<Item = (&'a str, Column<'a>)>) -> Input<'a> {
    let _: fn(&'a [i32]) -> Column<'a> = Column::I32;
    let _: fn(&'a [i64]) -> Column<'a> = Column::I64;
    let _: fn(&'a [u32]) -> Column<'a> = Column::U32;
    let _: fn(&'a [u64]) -> Column<'a> = Column::U64;
    let _: fn(&'a [f32]) -> Column<'a> = Column::F32;
    let _: fn(&'a [f64]) -> Column<'a> = Column::F64;
    Input::new().with(name, columns).with_run_json(name)
}

fn reconstruction<'a>(options: &Options, input: impl Into<Input<'a>>) -> Result<Tables> {
    let _: fn(&Options) -> Result<Tables> = helixa::simulate;
    let _: fn(&Options) -> Result<Reconstructor> = Reconstructor::new;
    Reconstructor::new(options)?.reconstruct(input)
}

fn tables<'a, T: TryFrom<i128>>(tables: &'a Tables, folder: impl AsRef<Path>) -> Result<()> {
    let _: Vec<&'a str> = tables.names().collect();
    // The chunks outlive the name that they were asked for by.
    let chunks = tables.chunks(&String::from("tracks"));
    let _: Vec<Vec<(&'a str, Column<'a>)>> = chunks.collect();
    let _: fn(&Tables, &str, &str) -> Result<Vec<f64>> = Tables::floats;
    let _: fn(&Tables, &str, &str) -> Result<Vec<T>> = Tables::integers::<T>;
    let _: fn(&Tables) -> &str = Tables::run_json;
    let _: fn(&Tables) -> &[String] = Tables::messages;
    tables.write(folder)
}

fn figures(input: impl AsRef<Path>, reconstruction: impl AsRef<Path>, options: &Options) -> Result<Figures> {
    let _: fn(&Figures, &str) -> Option<f64> = Figures::get;
    let _: fn(&mut Figures, Figures) = Figures::merge;
    let _: fn(&Figures) -> String = Figures::json;
    helixa::evaluate(input, reconstruction, options)
}

fn program<S: Stage>(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
    let _: fn() -> ExitCode = helixa::main;
    let _: fn(Program) -> Program = Program::stage::<S>;
    let _: fn(Program, &'static str, &'static str) -> Program = Program::chain;
    let _: fn(Program) -> ExitCode = Program::main;
    Program::new().main_with(arguments)
}

fn stage<S: Stage>(setup: &mut Setup<'_, '_>, gpu: &mut Gpu<'_>, batch: &Batch<'_>) -> Result<&'static str> {
    fn shared<T: Send + Sync + 'static>(stage: T) -> T {
        stage
    }
    let _: fn(&S, &mut Gpu, Refs<'_, S::Reads>, Muts<'_, S::Writes>) = |stage, gpu, reads, writes| {
        stage.on_gpu(gpu, reads, writes);
    };
    let _: fn(&S, &Batch, Refs<'_, S::Reads>, Muts<'_, S::Writes>) = |stage, batch, reads, writes| {
        stage.on_cpu(batch, reads, writes);
    };
    let _: (usize, bool, &mut Gpu) = (batch.events(), batch.is_stopped(0_usize), gpu);
    shared(S::new(setup)?);
    Ok(S::NAME)
}

fn setup<T: Settings>(setup: &mut Setup) -> Result<T> {
    let _: (f64, [f64; 3], Result<u16>) = (setup.field(), setup.beam(), setup.layer("B1"));
    let _: (&'static str, T) = (T::SECTION, T::default());
    setup.settings::<T>()
}

fn kernels(gpu: &mut Gpu, [parent, child]: [&mut dyn Table; 2], column: &str, constants: &impl Constants) {
    static KERNEL: Kernel = Kernel::new("entry", "file.wgsl", "fn entry(row: u32) {}");
    let () = gpu.shape_like(parent, child);
    let () = gpu.shape_per_event(parent, 1_usize);
    let launch: Launch<'_> = gpu.for_rows(&KERNEL, parent);
    let _: Launch<'_> = launch.read(parent).write(child).constant("name", constants);
    let () = gpu.scan(parent, column, column, child);
    let () = gpu.fill_pass(&KERNEL);
}

fn table_methods(table: &mut dyn Table, other: &dyn Table) {
    let _: [usize; 3] = [table.rows(), table.events(), table.add_row()];
    let _: std::ops::Range<usize> = table.event(0_usize);
    let _: [(); 4] =
        [table.clear(), table.end_event(), table.shape_like(other), table.shape_per_event(1_usize, 1_usize)];
    let _: &(dyn std::any::Any + Send + Sync) = &*table;
}

/// Compiles if the table has these public columns, and the methods and traits of every table.
macro_rules! has_columns {
    ($table:ty { $($type:ty: $($column:ident)+),+ }) => {
        implements!($table: Table + Clone + Debug + Default + PartialEq);
        implements!(($table,): TableSet);
        const _: fn(&mut $table) = |table| {
            $($(let _: &mut Vec<$type> = &mut table.$column;)+)+
            let row = table.row(0);
            $($(let _: $type = row.$column;)+)+
            table.set(0, row);
            table.push(row);
            *table = [row].into_iter().collect();
        };
    };
}

has_columns!(Hits { f32: x y z sigma_u sigma_v, u32: module, u16: layer, i16: size_v });
has_columns!(Seeds { u32: bottom middle top, f32: quality z_vertex phi cot qopt });
has_columns!(Tracks {
    u32: track_id n_hits quality ndof,
    i32: charge,
    f32: pt eta phi d0 z0 chi2 var_phi cov_phi_d0 cov_phi_qopt var_d0 cov_d0_qopt var_qopt var_cot cov_cot_z0 var_z0
});
has_columns!(TrackHits { u32: track_id hit });
has_columns!(Vertices { u32: vertex_id rank ndof, f32: z weight chi2 sum_pt2 });
has_columns!(TrackVertices { i32: vertex_id });
implements!((Hits, Seeds): TableSet);
implements!((Hits, Seeds, Tracks): TableSet);
implements!((Hits, Seeds, Tracks, TrackHits): TableSet);
implements!((Hits, Seeds, Tracks, TrackHits, Vertices): TableSet);
implements!((Hits, Seeds, Tracks, TrackHits, Vertices, TrackVertices): TableSet);

table! {
    /// A user's table with every type of column.
    pub struct Scores("scores") of Score {
        /// A column with a comment.
        hit: u32,
        charge: i32,
        score: f32,
    }
}
has_columns!(Scores { u32: hit, i32: charge, f32: score });
implements!(Score: Copy + Debug + Default + PartialEq);

constants! {
    /// A user's constants of every type.
    pub struct Cuts { min_hits: u32, charge: i32, min_pt: f32 }
}
implements!(Cuts: Constants + Copy + Default);

settings! {
    /// A user's settings of every type, with every rule.
    pub struct CutSettings("cuts") {
        /// A setting with a comment.
        min_pt: f64 = 0.9, positive;
        max_d0: Option<f64> = None, non_negative;
        share: f64 = 0.5, fraction;
        min_hits: u32 = 4, between(3.0, 10.0);
        is_strict: bool = false;
        name: String = String::new();
        layers: Vec<String> = Vec::new();
    }
}
implements!(CutSettings: Settings + Clone + Debug + PartialEq);
