//! Stale state, results that depend on order, and twins that drift apart.

use helixa_core::gpu::GpuOptions;
use helixa_core::results::{ListedTrack, Vertices};
use helixa_core::schedule::{Placement, Slot};
use helixa_core::table::{Column, Table};
use helixa_core::testing;
use helixa_systems::tpc::merge::BySlope;
use rand::SeedableRng;
use rand::seq::SliceRandom;

use super::events::Event;
use super::subject::{Subject, for_every_chain, is_software, name_of};
use crate::common::{backends, cpu, gpu};

/// These hold leftovers in what nothing reads, or only the GPU fills them. What follows from them is compared.
const SCRATCH: [&str; 10] =
    ["fits", "track_keys", "parents", "sites", "line", "space_keys", "strands", "head_places", "heads", "rays"];

/// Each table but the scratch, in running order and with its stage.
fn tables_of(subject: &Subject) -> impl Iterator<Item = (&'static str, &'static str)> {
    let tables = subject.stages.iter().flat_map(|(stage, tables)| tables.iter().map(|table| (*stage, *table)));
    tables.filter(|(_, table)| !SCRATCH.contains(table))
}

fn slot_with_all_tables(subject: &Subject, placement: &Placement) -> Slot {
    subject.try_slot(placement, &Vec::from_iter(tables_of(subject).map(|(_, table)| table))).unwrap()
}

#[test]
fn nearly_empty_events_leave_no_trace() {
    for_every_chain(|subject| {
        let busy = &subject.busy[0];
        let (one_layer, noise) = match busy {
            // A list has no layers, and its noise is tracks that are far apart.
            Event::Tracks(list) => {
                let lone = |index: u8| ListedTrack { z0: 5.0 * f32::from(index), ..list.row(0) };
                (busy.pick([0]), Event::Tracks((0..20).map(lone).collect()))
            }
            _ => (busy.filter(|row| busy.layer(row) == busy.layer(0)), busy.filter(|row| row % 400 == 0)),
        };
        let quiet = [busy.pick([]), busy.pick([0]), one_layer, noise];
        for placement in backends() {
            let slot = &mut subject.slot(&placement);
            let alone = subject.run(slot, &subject.busy[..1]).remove(0);
            assert!(!alone.found.is_empty() && !alone.is_stopped, "{alone:?}");
            for event in &quiet {
                let nothing = subject.run(slot, std::slice::from_ref(event)).remove(0);
                assert!(nothing.found.is_empty() && nothing.vertices == 0 && nothing.notes.is_empty(), "{nothing:?}");
                let batch = subject.run(slot, &[event.clone(), busy.clone(), event.clone()]);
                assert_eq!(batch, [nothing.clone(), alone.clone(), nothing], "on the {}", name_of(&placement));
            }
        }
    });
}

#[test]
fn repeats_threads_and_batches_change_no_bit() {
    for_every_chain(|subject| {
        let events: Vec<_> = subject.busy.iter().map(Event::with_ties).collect();
        let bytes = |slot: &Slot| -> Vec<_> {
            let of_table = |(stage, name)| {
                let columns = slot.table(name).unwrap().named_columns().into_iter();
                columns.map(move |(column, values)| (format!("{stage}: {name}.{column}"), values.bytes().to_vec()))
            };
            tables_of(subject).flat_map(of_table).collect()
        };
        for placement in backends() {
            let slot = &mut slot_with_all_tables(subject, &placement);
            let (whole, first) = (subject.run(slot, &events), bytes(slot));
            assert!(whole.iter().all(|outcome| !outcome.found.is_empty()), "{whole:?}");
            assert_eq!(subject.run(slot, &events[1..]), whole[1..]);
            subject.run(slot, &events);
            let differing: Vec<_> =
                bytes(slot).into_iter().filter(|own| !first.contains(own)).map(|own| own.0).collect();
            assert!(differing.is_empty(), "a repeat on the {} changes {differing:?}", name_of(&placement));
            assert_eq!(subject.process(&mut subject.engine(&placement, 2), &events, 1).0, whole);
        }
    });
}

/// The readers put rows in order of their ids, so here the ids change too, and with them the ties.
#[test]
fn only_ties_depend_on_the_ids_of_hits() {
    for_every_chain(|subject| {
        let mut order = Vec::from_iter(0..subject.busy[0].rows());
        order.shuffle(&mut rand_pcg::Pcg64::seed_from_u64(5));
        let events = [subject.busy[0].clone(), subject.busy[0].pick(order.iter().copied())];
        for placement in backends() {
            let [mut plain, mut shuffled] = subject.reconstruct(&placement, &events).try_into().unwrap();
            let renamed = |rows: &Vec<u32>, name: &dyn Fn(u32) -> u32| {
                Vec::from_iter(std::collections::BTreeSet::from_iter(rows.iter().copied().map(name)))
            };
            plain.found = plain.found.iter().map(|rows| renamed(rows, &|row| row)).collect();
            shuffled.found =
                shuffled.found.iter().map(|rows| renamed(rows, &|row| order[row as usize] as u32)).collect();
            assert!(plain.agreement(&shuffled) >= 0.99, "{}", plain.agreement(&shuffled));
        }
    });
}

/// The rows in which two columns differ by more than rounding.
fn rows_differing(own: Column, theirs: Column, rounding: f32) -> usize {
    match (own, theirs) {
        (Column::F32(own), Column::F32(theirs)) => {
            let typical = own.iter().map(|value| value.abs()).sum::<f32>() / own.len() as f32;
            own.len()
                - own.iter().zip(theirs).filter(|(a, b)| (*a - *b).abs() <= rounding * (a.abs() + typical)).count()
        }
        _ => {
            let bytes = own.scalar_type().bytes();
            own.bytes().chunks(bytes).zip(theirs.bytes().chunks(bytes)).filter(|(a, b)| a != b).count()
        }
    }
}

/// Patatrack divides a vertex's weight by its chi2, so rounding decides it where two tracks nearly coincide.
fn stable_weights(vertices: &Vertices, judged_by: &Vertices) -> Vec<f32> {
    const LEAST_CHI2: f32 = 0.01;
    vertices.weight.iter().zip(&judged_by.chi2).filter(|(_, chi2)| **chi2 > LEAST_CHI2).map(|(own, _)| *own).collect()
}

/// Whether the two have the same rows but for one in a thousand, yet not at the same places. A real GPU
/// rounds otherwise than the CPU, so a row may come where another goes, and seeds of equal quality change places.
fn is_shifted(tables: [&dyn Table; 2]) -> bool {
    let [own, theirs] = tables.map(|table| {
        let hits = table.named_columns().into_iter().filter_map(|column| match column {
            ("inner" | "outer" | "bottom" | "middle" | "top", Column::U32(hits)) => Some(hits),
            _ => None,
        });
        let hits = Vec::from_iter(hits);
        Vec::from_iter((0..table.rows()).map(|row| Vec::from_iter(hits.iter().map(|column| column[row]))))
    });
    let known = std::collections::HashSet::<_>::from_iter(&theirs);
    own != theirs && own.iter().filter(|row| !known.contains(row)).count() <= own.len().div_ceil(1000)
}

/// Rounding swaps neighbours in this table. So its slopes are compared in their order, and all else by piece.
fn by_piece(table: &BySlope) -> BySlope {
    let mut rows = Vec::from_iter((0..table.rows()).map(|row| table.row(row)));
    rows.sort_by_key(|row| row.source);
    let mut sorted = BySlope::from_iter(rows);
    sorted.slope.clone_from(&table.slope);
    sorted
}

/// Every stage's tables agree, up to the first in which a cut has rounded differently. That shifts all
/// later rows, so from there on their numbers must agree.
fn compare_tables(stages: &[(&str, Vec<&str>)], slots: [&Slot; 2], rounds_alike: bool) {
    let pieces = slots.map(|slot| slot.get().map(by_piece));
    let both = |name: &str| match (name, &pieces) {
        ("by_slope", [Some(own), Some(theirs)]) => [own as &dyn Table, theirs],
        _ => slots.map(|slot| slot.table(name).unwrap()),
    };
    let mut is_aligned = true;
    for (stage, tables) in stages {
        // A Kalman filter starts from wide errors, which uses up much of single precision.
        let rounding = if ["kalman_fit", "tpc_merge", "tpc_tracks"].contains(stage) { 0.05 } else { 5e-3 };
        let names = || tables.iter().filter(|name| !SCRATCH.contains(name));
        is_aligned &= names().all(|name| both(name)[0].rows() == both(name)[1].rows());
        is_aligned &= rounds_alike || !names().any(|name| is_shifted(both(name)));
        for (name, [own, theirs]) in names().map(|name| (*name, both(name))) {
            let rows = [own.rows(), theirs.rows()];
            assert!(rows[0].abs_diff(rows[1]) <= rows[1].div_ceil(1000), "stage {stage}: {rows:?} rows of {name}");
            for ((column, own), (_, theirs)) in
                own.named_columns().into_iter().zip(theirs.named_columns()).filter(|_| is_aligned)
            {
                let count = if (name, column) == ("vertices", "weight") {
                    let vertices = slots.map(|slot| slot.get::<Vertices>().unwrap());
                    let [own, theirs] = vertices.map(|own| stable_weights(own, vertices[1]));
                    rows_differing(Column::F32(&own), Column::F32(&theirs), rounding)
                } else {
                    rows_differing(own, theirs, rounding)
                };
                assert!(count <= rows[1].div_ceil(500), "stage {stage}: {count} of {rows:?} {name}.{column} differ");
            }
        }
    }
}

/// A software driver would take minutes over whole events, so it gets a wedge of the same density.
fn wedge(event: &Event) -> Event {
    event.filter(|row| match event {
        Event::Hits(hits) => hits.y[row].abs() < -0.2 * hits.x[row],
        Event::Clusters(clusters) => clusters.sector[row] < 2,
        Event::Tracks(_) => true,
    })
}

#[test]
fn the_twins_agree_stage_by_stage_on_the_busiest_events() {
    let Some(mut gpu) = gpu() else { return };
    if !is_software(&gpu) {
        // Whole events need larger buffers than WebGPU promises.
        gpu.gpu = testing::open_gpu(GpuOptions { max_binding_bytes: None, ..testing::strict_options() });
    }
    for_every_chain(|subject| {
        let whole = subject.busiest().with_ties();
        let events = [if is_software(&gpu) { wedge(&whole) } else { whole }];
        let [mut slot, mut twin] = [&gpu, &cpu()].map(|placement| slot_with_all_tables(subject, placement));
        let [found, expected] = [&mut slot, &mut twin].map(|slot| subject.run(slot, &events).remove(0));
        assert!(expected.found.len() > 50 && !expected.is_stopped, "{expected:?}");
        let (tracking, vertexing) =
            subject.stages.split_at(subject.stages.iter().take_while(|own| own.0 != "load_tracks").count());
        compare_tables(tracking, [&slot, &twin], is_software(&gpu));
        // A vertex finder makes much of the tracks' last bits, so its twins get the same tracks.
        if !vertexing.is_empty() {
            slot = slot_with_all_tables(
                subject,
                &Placement { on_cpu: tracking.iter().map(|own| own.0).collect(), ..gpu.clone() },
            );
            subject.run(&mut slot, &events);
            compare_tables(vertexing, [&slot, &twin], is_software(&gpu));
        }
        assert!(found.agreement(&expected) >= 0.999, "{}", found.agreement(&expected));
    });
}
