//! Nothing is dropped silently, and the same input gives the same output.

use helixa::internal::Engine;
use helixa_core::gpu::GpuOptions;
use helixa_core::hits::Hits;
use helixa_core::schedule::{Placement, Slot};
use helixa_core::table::{Column, Table};
use helixa_core::testing;
use helixa_systems::doublets::DoubletsByHit;
use helixa_systems::vertices::Vertices;

use crate::common::{CHAINS, Found, OUTPUTS, Rig, backends, barrel_track, cpu, gpu, hit, invented_detector, pieces};

const LIGHT: &str = "collisions.pileup=10";

#[test]
fn batch_size_and_repeats_change_no_bit() {
    for chain in CHAINS {
        let mut rig = Rig::new(chain, &[LIGHT]);
        let events = rig.hits("ttbar-pu50", 0..6);
        for placement in backends() {
            let mut slot = rig.slot(&placement, &OUTPUTS);
            let whole = Found::by(&mut slot, &events);
            assert!(whole.tracks.rows() > 1000 && whole.vertices.rows() > 20);
            for size in [6, 4, 1] {
                let mut joined = Found::default();
                events.chunks(size).for_each(|batch| joined.append(&Found::by(&mut slot, batch)));
                assert!(joined == whole, "{chain} in batches of {size}");
            }
        }
    }
}

#[test]
fn buffers_grow_from_their_smallest_size_and_then_stay() {
    let Some(gpu) = gpu() else { return };
    for chain in CHAINS {
        let mut rig = Rig::new(chain, &[]);
        let events = rig.hits("ttbar-pu50", 0..2);
        let mut slot = rig.slot(&gpu, &OUTPUTS);
        let first = Found::by(&mut slot, &events);
        assert!(slot.take_times().reruns >= 5);
        assert!(Found::by(&mut slot, &events) == first);
        assert_eq!(slot.take_times().reruns, 0);
        assert!(first.agreement(&rig.reconstruct(&cpu(), &events)) >= 0.999, "{chain}");
    }
}

/// The share of rows in which two columns differ by more than rounding.
fn share_differing(own: Column, theirs: Column) -> f64 {
    let differing = match (own, theirs) {
        (Column::F32(own), Column::F32(theirs)) => {
            let typical = own.iter().map(|value| value.abs()).sum::<f32>() / own.len() as f32;
            own.len() - own.iter().zip(theirs).filter(|(a, b)| (*a - *b).abs() <= 5e-3 * (a.abs() + typical)).count()
        }
        _ => {
            let bytes = own.scalar_type().bytes();
            own.bytes().chunks(bytes).zip(theirs.bytes().chunks(bytes)).filter(|(a, b)| a != b).count()
        }
    };
    differing as f64 / own.rows() as f64
}

/// Patatrack divides a vertex's weight by its chi2, so rounding decides it where two tracks nearly coincide.
fn stable_weights(vertices: &Vertices, judged_by: &Vertices) -> Vec<f32> {
    const LEAST_CHI2: f32 = 0.01;
    vertices.weight.iter().zip(&judged_by.chi2).filter(|(_, chi2)| **chi2 > LEAST_CHI2).map(|(own, _)| *own).collect()
}

#[test]
fn each_stage_on_the_gpu_matches_its_twin_at_pile_up_200() {
    // These hold leftovers in the rows that nothing reads. What follows from them is compared.
    const SCRATCH: [&str; 5] = ["fits", "track_keys", "parents", "sites", "line"];
    let Some(gpu) = gpu() else { return };
    for chain in CHAINS {
        let mut rig = Rig::new(chain, &[]);
        let mut events = rig.hits("ttbar-pu200", 0..1);
        // Repeated hits make ties at every stage.
        let once = events.remove(0);
        events.push((0..once.rows()).chain((0..once.rows()).step_by(50)).map(|row| once.row(row)).collect());
        let schedule = rig.chain.schedule(&rig.detector).unwrap();
        let mut twin = rig.slot(&cpu(), &[]);
        let expected = Found::by(&mut twin, &events);
        for (stage, tables) in schedule.stages() {
            let on_cpu = schedule.stages().map(|(name, _)| name).filter(|name| *name != stage).collect();
            let mut slot = rig.slot(&Placement { on_cpu, ..gpu.clone() }, tables);
            let found = Found::by(&mut slot, &events);
            assert!(found.agreement(&expected) >= 0.999, "{chain}: stage {stage}");
            let mut names: Vec<_> = tables.iter().filter(|name| !SCRATCH.contains(name)).collect();
            names.extend(OUTPUTS.iter().filter(|_| found.track_hits == expected.track_hits));
            let both = |name: &str| (slot.table(name).unwrap(), twin.table(name).unwrap());
            // Where a cut rounds differently, a row comes or goes and shifts all the others.
            let is_aligned = names.iter().all(|name| both(name).0.rows() == both(name).1.rows());
            for name in names {
                let (own, theirs) = both(name);
                assert!(
                    own.rows().abs_diff(theirs.rows()) * 1000 <= theirs.rows(),
                    "{chain}: rows of {name} after {stage}"
                );
                for ((column, own), (_, theirs)) in
                    own.named_columns().into_iter().zip(theirs.named_columns()).filter(|_| is_aligned)
                {
                    let share = match (*name, column) {
                        ("vertices", "weight") => {
                            let [own, theirs] =
                                [&found, &expected].map(|found| stable_weights(&found.vertices, &expected.vertices));
                            share_differing(Column::F32(&own), Column::F32(&theirs))
                        }
                        _ => share_differing(own, theirs),
                    };
                    assert!(share <= 0.002, "{chain}: {share} of {name}.{column} differ after {stage}");
                }
            }
        }
    }
}

#[test]
fn nearly_empty_events_leave_no_trace() {
    for chain in CHAINS {
        let mut rig = Rig::new(chain, &[LIGHT]);
        let busy = rig.hits("ttbar-pu50", 0..1).remove(0);
        let part =
            |keep: &dyn Fn(usize) -> bool| (0..busy.rows()).filter(|&row| keep(row)).map(|row| busy.row(row)).collect();
        let quiet: [Hits; 4] =
            [part(&|_| false), part(&|row| row == 0), part(&|row| busy.layer[row] == 1), part(&|row| row % 200 == 0)];
        for placement in backends() {
            let mut slot = rig.slot(&placement, &OUTPUTS);
            let alone = Found::by(&mut slot, std::slice::from_ref(&busy));
            for event in &quiet {
                let mut expected = Found::by(&mut slot, std::slice::from_ref(event));
                assert_eq!((expected.tracks.events(), expected.tracks.rows(), expected.vertices.rows()), (1, 0, 0));
                let nothing = expected.clone();
                expected.append(&alone);
                expected.append(&nothing);
                assert!(Found::by(&mut slot, &[event.clone(), busy.clone(), event.clone()]) == expected);
            }
        }
    }
}

fn stops(slot: &Slot) -> Vec<Vec<&'static str>> {
    let of = |event| slot.notes().of(event).map(|(name, _)| name).filter(|_| slot.notes().is_stopped(event)).collect();
    (0..slot.notes().events()).map(of).collect()
}

#[test]
fn every_work_limit_marks_its_event_and_spares_the_others() {
    let limits = [
        ("hit_index.max_hits_per_bin=9", "too_many_hits_in_a_bin"),
        ("doublets.max_per_event=5000", "too_many_doublets"),
        ("doublets.max_per_hit=12", "too_many_doublets"),
        ("doublets.max_tests_per_hit=40", "too_many_doublets"),
        ("links.max_cells=1000", "too_many_links"),
        ("links.max_links=1000", "too_many_links"),
        ("walk.max_steps=8", "too_many_candidates"),
        ("walk.max_candidate_hits=2000", "too_many_candidates"),
        ("vertex.max_tracks_per_bin=20", "too_many_tracks_in_a_bin"),
    ];
    let small = Rig::new("ca-patatrack", &["gun.count=10"]).hits("muons", 0..1);
    let events = [small[0].clone(), Rig::new("ca-patatrack", &[]).hits("ttbar-pu50", 0..1).remove(0), small[0].clone()];
    for placement in backends() {
        let expected = Rig::new("ca-patatrack", &[]).reconstruct(&placement, &small).hit_lists();
        assert!(expected.len() >= 8);
        for (setting, note) in limits {
            let mut slot = Rig::new("ca-patatrack", &[setting]).slot(&placement, &OUTPUTS);
            let found = Found::by(&mut slot, &events);
            assert_eq!(stops(&slot), [vec![], vec![note], vec![]], "{setting}");
            assert!(
                found.vertices.event(1).is_empty()
                    && (found.tracks.event(1).is_empty() || setting.starts_with("vertex"))
            );
            for event in [0, 2] {
                let own = found.hit_lists().into_iter().filter(|track| track.0 == event).map(|(_, hits)| (0, hits));
                assert!(own.eq(expected.iter().cloned()), "{setting}");
            }
        }
    }
}

#[test]
fn the_default_limits_end_an_explosion() {
    for chain in CHAINS {
        let mut rig = Rig::new(chain, &[LIGHT]);
        let track = |index: u32| {
            barrel_track(&rig.detector, &[0, 1, 2, 3], 50.0, 1e-6 * f64::from(index), 2e-6 * f64::from(index % 97))
        };
        let jet: Hits = (0..2500).flat_map(track).collect();
        let normal = rig.hits("ttbar-pu50", 0..1);
        for placement in backends() {
            let mut slot = rig.slot(&placement, &OUTPUTS);
            let expected = Found::by(&mut slot, &normal);
            let found = Found::by(&mut slot, &[normal[0].clone(), jet.clone()]);
            assert_eq!(stops(&slot), [vec![], vec!["too_many_doublets"]]);
            assert_eq!(found.tracks.pt, expected.tracks.pt);
        }
    }
}

#[test]
fn three_hundred_doublets_end_on_one_hit() {
    let inner = (0..300).map(|index| hit(0, [29.0, 0.0, 0.1 * index as f32]));
    let event: Hits = inner.chain([hit(1, [68.0, 0.0, 30.0])]).collect();
    for placement in backends() {
        let mut slot = Rig::new("ca-patatrack", &[]).slot(&placement, &["doublets_by_hit"]);
        slot.run(&[&event]).unwrap();
        assert_eq!(slot.get::<DoubletsByHit>().unwrap().count[300], 300);
    }
}

#[test]
fn a_track_may_have_twelve_hits() {
    let folder = tempfile::tempdir().unwrap();
    let radii: Vec<f64> = (1..=12).map(|layer| 30.0 * f64::from(layer)).collect();
    let pair = |layer| format!("{{inner='L{layer}',outer='L{}',max_dphi=0.1,z=[-400,400],max_dr=50}}", layer + 1);
    let pairs = format!("doublets.pairs=[{}]", (0..11).map(pair).collect::<Vec<_>>().join(","));
    let detector = invented_detector(folder.path(), 2.0, 400.0, &radii, &[]);
    for rig in [Rig::on(&detector, "ca-patatrack", &[&pairs, "fit.max_hits=12"]), Rig::on(&detector, "ca", &[])] {
        let event: Hits = barrel_track(&rig.detector, &Vec::from_iter(0..12), 2.0, 1.0, 0.5).into_iter().collect();
        for placement in backends() {
            let tracks = rig.reconstruct(&placement, std::slice::from_ref(&event)).tracks;
            assert_eq!((&tracks.n_hits[..], &tracks.ndof[..]), (&[12][..], &[19][..]));
            assert!((tracks.pt[0] - 2.0).abs() < 1e-3);
        }
    }
}

#[test]
fn one_event_beyond_the_budget_does_not_shrink_the_batches_for_good() {
    let Some(Placement { gpu, .. }) = gpu() else { return };
    let mut rig = Rig::new("ca-patatrack", &[]);
    let mut events = vec![Hits::from_iter(barrel_track(&rig.detector, &[0, 1, 2, 3], 2.0, 0.3, 0.5)); 1110];
    events[0] = rig.hits("ttbar-pu50", 0..1).remove(0);
    let mut engine = Engine::new(&rig.chain, &rig.detector, gpu, 2, &OUTPUTS).unwrap().with_gpu_budget(3_000_000);
    let (mut found, mut parts) = (Found::default(), Vec::new());
    let work = |slot: &mut Slot, range: std::ops::Range<usize>| {
        slot.run(&pieces(&events[range])).map(|()| Found::in_slot(slot))
    };
    let keep = |part: Found| {
        found.append(&part);
        parts.push(part.tracks.events());
        Ok(())
    };
    engine.process((0..events.len()).step_by(3).map(|first| first..first + 3), work, keep).unwrap();
    assert!(engine.peak_device_bytes() > engine.gpu_budget(), "{}", engine.peak_device_bytes());
    assert!(parts.windows(30).any(|run| run == [1; 30]) && parts.ends_with(&[3; 10]), "{parts:?}");
    assert!(found.agreement(&rig.reconstruct(&cpu(), &events)) >= 0.999);
}

#[test]
fn a_batch_beyond_the_binding_limit_is_split_and_an_event_beyond_it_goes_to_the_cpu() {
    let mut rig = Rig::new("ca-patatrack", &[LIGHT]);
    let events = rig.hits("ttbar-pu50", 0..6);
    let process = |max_binding_bytes: u64| {
        let gpu =
            testing::open_gpu(GpuOptions { max_binding_bytes: Some(max_binding_bytes), ..testing::strict_options() })?;
        let mut engine = Engine::new(&rig.chain, &rig.detector, Some(gpu), 1, &OUTPUTS).unwrap();
        let (mut found, mut parts) = (Found::default(), 0);
        let work = |slot: &mut Slot, range: std::ops::Range<usize>| {
            slot.run(&pieces(&events[range])).map(|()| Found::in_slot(slot))
        };
        let outcome = engine.process(std::iter::once(0..6), work, |part| {
            found.append(&part);
            parts += 1;
            Ok(())
        });
        Some(outcome.map(|()| (found, parts, engine.events_left_to_cpu())).unwrap())
    };
    let (Some(whole), Some(split), Some(left)) = (process(1 << 27), process(1 << 19), process(100_000)) else {
        return;
    };
    assert!(whole.1 == 1 && split.1 > 1 && whole.0 == split.0 && split.2 == 0);
    assert!(left.2 > 0 && left.0.agreement(&whole.0) >= 0.999, "{} events", left.2);
}
