//! Devices that are small, lost, without a clock, or without wgpu's checks.

use helixa_core::gpu::GpuOptions;
use helixa_core::schedule::{Clock, Placement};
use helixa_core::{ErrorKind, testing};

use super::subject::{for_every_chain, subject, subjects};
use crate::common::{Shell, backends, gpu};

#[test]
fn a_batch_that_does_not_fit_is_split() {
    let Some(gpu) = gpu() else { return };
    for_every_chain(|subject| {
        let events = [&subject.busy[..2], &subject.busy[..2]].concat();
        let mut engine = subject.engine(&gpu, 1);
        // An engine begins with a small part, from which it learns the sizes of its buffers.
        let (with_pilot, first_parts) = subject.process(&mut engine, &events, events.len());
        let (whole, parts) = subject.process(&mut engine, &events, events.len());
        assert!(first_parts == 2 && with_pilot == whole, "{first_parts} parts");
        // Unlike an engine, a slot on its own takes no more than it needs.
        let slot = &mut subject.slot(&gpu);
        subject.run(slot, &events);
        let budget = slot.peak_device_bytes() * 9 / 10;
        let mut engine = engine.with_gpu_budget(budget);
        let (split, more_parts) = subject.process(&mut engine, &events, events.len());
        assert!(parts == 1, "{more_parts} parts");
        assert!(more_parts > 1, "{more_parts} parts");
        assert!(engine.peak_device_bytes() <= budget, "{more_parts} parts");
        assert!(split == whole);
        assert!(!whole[0].found.is_empty());
    });
}

#[test]
fn a_card_that_runs_out_of_memory_gives_the_same_in_smaller_batches() {
    let Some(ample) = gpu() else { return };
    let subject = subject("ca");
    let events = [&subject.busy[..2]; 8].concat();
    let mut engine = subject.engine(&ample, 2);
    let (expected, _) = subject.process(&mut engine, &events, 8);
    let needed = engine.peak_device_bytes();
    for (max_memory_bytes, on_cpu) in [(needed / 3, 0), (1000, events.len() as u64)] {
        let small =
            testing::open_gpu(GpuOptions { max_memory_bytes: Some(max_memory_bytes), ..testing::strict_options() })
                .unwrap();
        let mut engine = subject.engine(&Placement { gpu: Some(small.clone()), on_cpu: Vec::new() }, 2);
        let (found, _) = subject.process(&mut engine, &events, 8);
        assert!(small.memory_ceiling().is_some());
        assert_eq!((engine.events_left_to_cpu(), found.len()), (on_cpu, expected.len()));
        assert!(on_cpu > 0 || found == expected);
        assert!(found.iter().zip(&expected).all(|(found, expected)| found.agreement(expected) > 0.99));
    }
}

#[test]
fn a_lost_device_is_an_error_and_not_an_empty_result() {
    let Some(gpu) = testing::open_gpu(testing::strict_options()) else { return };
    let placement = Placement { gpu: Some(gpu.clone()), on_cpu: Vec::new() };
    let mut running: Vec<_> = subjects().iter().map(|subject| (subject, subject.engine(&placement, 1))).collect();
    for (subject, engine) in &mut running {
        assert!(!subject.process(engine, &subject.busy[..1], 1).0[0].found.is_empty(), "{}", subject.name);
    }
    gpu.destroy();
    for (subject, engine) in &mut running {
        let work = |slot: &mut _, _| subject.try_run(slot, &subject.busy[..1]);
        let error = engine.process(std::iter::once(0..1), work, |_| Ok(())).unwrap_err();
        assert!(error.kind() == ErrorKind::Failure, "{}: {error}", subject.name);
        assert!(error.to_string().contains("GPU failure"), "{}: {error}", subject.name);
    }
}

#[test]
fn every_stage_is_timed_even_on_an_empty_event() {
    for_every_chain(|subject| {
        for placement in backends() {
            let slot = &mut subject.slot(&placement);
            let mut timed_on = |clock: Clock| -> Vec<_> {
                subject.run(slot, &[subject.busy[0].pick([])]);
                let parts = slot.take_times().parts;
                assert!(parts.iter().all(|part| (0.0..600.0).contains(&part.seconds)), "{parts:?}");
                parts.into_iter().filter(|part| part.clock == clock).map(|part| part.name).collect()
            };
            let stages = subject.stages.iter().map(|(stage, _)| *stage);
            match &placement.gpu {
                None => assert!(timed_on(Clock::Cpu).iter().eq(stages)),
                Some(gpu) if gpu.has_timestamps() => {
                    assert!(timed_on(Clock::Gpu).iter().eq(["upload"].into_iter().chain(stages).chain(["read-back"])))
                }
                Some(_) => {
                    assert!(timed_on(Clock::Gpu).is_empty());
                    assert!(timed_on(Clock::Host).contains(&"wait".to_owned()));
                }
            }
        }
    });
}

#[test]
fn a_benchmark_runs_with_and_without_the_checks() {
    if gpu().is_none() {
        return;
    }
    let shell = Shell::new();
    shell.ok("simulate --scenario muons --events 1 -o sim");
    let line = "bench sim --chain ca-patatrack --backend gpu --seconds 0.01 --megabytes 1 --batch 2 --json";
    for option in ["", "--shader-checks"] {
        let report = shell.json(&format!("{line} {option}"));
        assert!(report["tracks_per_event"].as_f64() > Some(90.0));
        assert!(report["events_per_second"].as_f64() > Some(0.0));
    }
}
