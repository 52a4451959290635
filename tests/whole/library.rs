//! The functions on tables in memory, held against the program.

mod typed;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use helixa::{Column, ErrorKind, Figures, Input, Options, Reconstructor, Tables};
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use crate::common::Shell;

fn options(line: &str) -> Options {
    let words: Vec<_> = line.split_whitespace().collect();
    words.chunks(2).fold(Options::new(), |options, pair| options.with(&pair[0][2..], pair[1]))
}

fn simulated(line: &str) -> Tables {
    helixa::simulate(&options(line)).unwrap()
}

fn on_cpu(line: &str) -> Reconstructor {
    Reconstructor::new(&options(line).with("backend", "cpu")).unwrap()
}

fn assert_same_files(shell: &Shell, tables: &Tables, folder: &str) {
    let written = format!("{folder}-own");
    tables.write(shell.path(&written)).unwrap();
    for name in tables.names() {
        let [a, b] =
            [folder, &written].map(|folder| std::fs::read(shell.path(&format!("{folder}/{name}.parquet"))).unwrap());
        assert!(a == b, "{folder}: {name} differs");
    }
}

#[test]
fn memory_gives_the_files_of_the_program() {
    for (events, chain) in
        [("--scenario muons --events 3", "--keep doublets"), ("--detector alice-tpc --scenario pp --events 2", "")]
    {
        let (shell, tables) = (Shell::new(), simulated(events));
        shell.ok(&format!("simulate {events} -o sim"));
        assert_same_files(&shell, &tables, "sim");
        shell.ok(&format!("reconstruct sim {chain} --backend cpu -o reco"));
        let mut reconstructor = on_cpu(chain);
        let found = reconstructor.reconstruct(&tables).unwrap();
        assert!(!found.floats("tracks", "pt").unwrap().is_empty());
        assert_same_files(&shell, &found, "reco");
        assert_same_files(&shell, &reconstructor.reconstruct(shell.path("sim").as_path()).unwrap(), "reco");
    }
}

#[test]
fn a_reconstructor_follows_the_detector_of_each_input() {
    let [strong, weak] =
        [3.8, 2.0].map(|field| simulated(&format!("--scenario muons --events 1 --set field.uniform={field}")));
    let mut reused = on_cpu("");
    for events in [&strong, &weak, &strong] {
        let [again, fresh] = [&mut reused, &mut on_cpu("")]
            .map(|reconstructor| reconstructor.reconstruct(events).unwrap().floats("tracks", "pt").unwrap());
        assert!(again.len() > 50 && again == fresh);
    }
}

#[test]
fn rows_may_come_in_any_order_type_and_chunks() {
    let events = simulated("--scenario muons --events 3");
    let names = ["event", "hit_id", "x", "y", "z"];
    let columns = names.map(|name| events.floats("hits", name).unwrap());
    let mut reconstructor = on_cpu("--detector cms-pixel");
    let mut hits_of_tracks = |columns: &[Vec<f64>; 5], split: usize| {
        let chunk = |rows: std::ops::Range<usize>| {
            names.into_iter().zip(columns.each_ref().map(|column| Column::F64(&column[rows.clone()])))
        };
        let input = Input::new().with("hits", chunk(0..split)).with("hits", chunk(split..columns[0].len()));
        reconstructor.reconstruct(input).unwrap().integers::<u64>("track_hits", "hit_id").unwrap()
    };
    let expected = hits_of_tracks(&columns, 0);
    assert!(expected.len() > 500);
    let mut rows: Vec<_> = (0..columns[0].len()).collect();
    for seed in 0..4 {
        let shuffled = columns.each_ref().map(|column| rows.iter().map(|&row| column[row]).collect());
        assert_eq!(hits_of_tracks(&shuffled, rows[rows.len() / 2]), expected);
        rows.shuffle(&mut rand_pcg::Pcg64::seed_from_u64(seed));
    }
}

/// Rows in order take a quick way of their own, and reversed ones that of files.
#[test]
fn any_choice_of_columns_is_read_alike_in_both_ways() {
    let events = simulated("--scenario muons --events 2");
    let optional = ["layer", "module_id", "sigma_u", "sigma_v", "size_u", "size_v"];
    let (mut random, mut reconstructor) = (rand_pcg::Pcg64::seed_from_u64(1), on_cpu("--detector cms-pixel"));
    for round in 0..16 {
        let chosen = optional.into_iter().filter(|_| random.random_bool(0.5));
        let names: Vec<_> = ["event", "hit_id", "x", "y", "z"].into_iter().chain(chosen).collect();
        let mut columns: Vec<_> = names.iter().map(|name| events.floats("hits", name).unwrap()).collect();
        let [forwards, backwards] = [(); 2].map(|()| {
            let input =
                Input::new().with("hits", names.iter().copied().zip(columns.iter().map(|column| Column::F64(column))));
            let modules = events.chunks("modules").filter(|_| round >= 8);
            let found =
                reconstructor.reconstruct(modules.fold(input, |input, table| input.with("modules", table))).unwrap();
            columns.iter_mut().for_each(|column| column.reverse());
            found
        });
        assert!(forwards.floats("tracks", "pt").unwrap().len() > 100);
        assert!(forwards.names().all(|name| forwards.chunks(name).eq(backwards.chunks(name))), "{names:?}");
    }
}

#[test]
fn bad_tables_and_options_are_errors_that_leave_it_usable() {
    let mut reconstructor = on_cpu("--detector cms-pixel");
    let mut refusal = |x: &[f32]| {
        let input =
            Input::new().with("hits", [("x", x.into()), ("y", Column::I32(&[0, 0])), ("z", Column::I32(&[0, 0]))]);
        reconstructor
            .reconstruct(input)
            .err()
            .filter(|error| error.kind() == ErrorKind::Input)
            .map(|error| error.to_string())
    };
    assert_eq!(refusal(&[29.0, f32::NAN]).unwrap(), "hits, row 2: `x` must be a finite number, not NaN");
    assert_eq!(refusal(&[29.0]).unwrap(), "hits: `y` has 2 rows, and `x` has 1");
    assert_eq!(refusal(&[29.0, 68.0]), None);
    for (line, word) in [
        ("--detectr cms-pixel", "--detector"),
        ("--threads 0", "--threads"),
        ("--detector cms-pixel --set walk.x=1", "walk.x"),
    ] {
        let error = Reconstructor::new(&options(line)).err().unwrap();
        assert!(error.kind() == ErrorKind::Input && error.to_string().contains(word), "{error}");
    }
}

#[test]
fn an_interrupt_ends_one_call() {
    let (events, flag) = (simulated("--scenario muons --events 1"), Arc::new(AtomicBool::new(true)));
    let options = options("--backend cpu").interrupted_by(flag.clone());
    let mut reconstructor = Reconstructor::new(&options).unwrap();
    assert_eq!(helixa::simulate(&options).unwrap_err().to_string(), "interrupted");
    assert_eq!(reconstructor.reconstruct(&events).unwrap_err().to_string(), "interrupted");
    flag.store(false, Ordering::Relaxed);
    assert!(reconstructor.reconstruct(&events).is_ok());
}

#[test]
fn merged_figures_are_those_of_all_events() {
    let (shell, criteria) = (Shell::new(), options("--criteria min_pt=2"));
    let figures = |first: u32, count: u32| {
        let events = simulated(&format!("--set collisions.pileup=2 --first-event {first} --events {count}"));
        let [sim, reco] = ["sim", "reco"].map(|part| shell.path(&format!("{part}-{first}-{count}")));
        events.write(&sim).and_then(|()| on_cpu("").reconstruct(&events)?.write(&reco)).unwrap();
        helixa::evaluate(sim, reco, &criteria).unwrap()
    };
    let mut merged = figures(0, 1);
    merged.merge(Figures::unpack(&figures(1, 2).pack().unwrap()).unwrap());
    assert!(merged.get("criteria_efficiency").unwrap() > 80.0 && merged.get("pt_resolution").is_some());
    assert_eq!(merged.json(), figures(0, 3).json());
    let printed = shell.json("evaluate sim-0-3 reco-0-3 --json --no-report");
    assert_eq!(merged.get("pt_resolution"), printed["pt_resolution"].as_f64());
}

#[test]
fn a_device_is_chosen_by_its_number() {
    let shell = Shell::new();
    shell.refused("run --events 1 --device 99", &["--device 99", "helixa devices"]);
    shell.refused("run --events 1 --device 0 --backend cpu", &["--device", "--backend cpu"]);
}
