//! Stale state, and results that depend on order.

use helixa_core::results::ListedTrack;
use rand::SeedableRng;
use rand::seq::SliceRandom;

use super::events::Event;
use super::subject::{for_chains_of_every_kind, name_of};
use super::twins::Snapshot;
use crate::common::backends;

#[test]
fn nearly_empty_events_leave_no_trace() {
    for_chains_of_every_kind(|subject| {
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
            assert!(!alone.found.is_empty(), "{alone:?}");
            assert!(!alone.is_stopped, "{alone:?}");
            for event in &quiet {
                let nothing = subject.run(slot, std::slice::from_ref(event)).remove(0);
                assert!(nothing.found.is_empty(), "{nothing:?}");
                assert!(nothing.vertices == 0, "{nothing:?}");
                assert!(nothing.notes.is_empty(), "{nothing:?}");
                let batch = subject.run(slot, &[event.clone(), busy.clone(), event.clone()]);
                assert_eq!(batch, [nothing.clone(), alone.clone(), nothing], "on the {}", name_of(&placement));
            }
        }
    });
}

#[test]
fn repeats_threads_and_batches_change_no_bit() {
    for_chains_of_every_kind(|subject| {
        let events: Vec<_> = subject.busy.iter().map(Event::with_ties).collect();
        let tables = Vec::from_iter(subject.stages.iter().flat_map(|(_, tables)| tables).copied());
        for placement in backends() {
            let slot = &mut subject.try_slot(&placement, &tables).unwrap();
            let whole = subject.run(slot, &events);
            let first = Snapshot::in_slot(slot, &tables);
            assert!(whole.iter().all(|outcome| !outcome.found.is_empty()), "{whole:?}");
            assert_eq!(subject.run(slot, &events[1..]), whole[1..]);
            subject.run(slot, &events);
            for (repeated, first) in Snapshot::in_slot(slot, &tables).tables.iter().zip(&first.tables) {
                assert!(repeated == first, "a repeat on the {} changes `{}`", name_of(&placement), first.name);
            }
            assert_eq!(subject.process(&mut subject.engine(&placement, 2), &events, 1).0, whole);
        }
    });
}

/// The readers put rows in order of their ids, so here the ids change too, and with them the ties.
#[test]
fn only_ties_depend_on_the_ids_of_hits() {
    for_chains_of_every_kind(|subject| {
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
