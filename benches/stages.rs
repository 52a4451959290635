//! The time of every stage of every family, of the simulator and of evaluation, by the clocks that the schedule keeps.
//!
//! A stage cannot run without those before it, so each iteration runs the whole loop from the simulator on, and reports
//! one stage's part. The GPU is measured if there is a hardware one. `cargo bench -- tpc/gpu` runs one group.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use criterion::{Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use helixa::internal::Config;
use helixa_analysis::evaluate;
use helixa_core::cells::Cells;
use helixa_core::detector::Detector;
use helixa_core::gpu::{Gpu, GpuOptions, usable_adapters};
use helixa_core::hits::{EventNumber, EventNumbers};
use helixa_core::schedule::{Clock, Placement, Schedule, Slot};
use helixa_core::table::Table;
use helixa_sim::Simulator;

/// A chain on its usual events. A batch on a GPU has `gpu_events` of them, and one on the CPU has one.
struct Case {
    name: &'static str,
    chain: &'static str,
    detector: &'static str,
    scenario: &'static str,
    settings: &'static [&'static str],
    /// Each of these tables adds the stage that makes it.
    kept: &'static [&'static str],
    gpu_events: u64,
}

const WITH_CELLS: &str = "cells.enabled=true";
const PIXELS: Case = Case {
    name: "ca",
    chain: "ca",
    detector: "cms-pixel",
    scenario: "ttbar-pu50",
    settings: &[],
    kept: &[],
    gpu_events: 128,
};
const WHOLE: Case = Case { name: "triplet", chain: "triplet", detector: "trackml", gpu_events: 16, ..PIXELS };

const CASES: [Case; 10] = [
    PIXELS,
    Case { name: "ca-patatrack", chain: "ca-patatrack", ..PIXELS },
    Case { name: "ca-follow", chain: "ca-follow", ..PIXELS },
    Case { name: "cells", settings: &[WITH_CELLS], gpu_events: 64, ..PIXELS },
    Case { name: "times", settings: &["sensors.barrel.sigma_t=0.03", "sensors.disk.sigma_t=0.03"], ..PIXELS },
    Case { kept: &["secondary_vertices", "residuals"], ..WHOLE },
    Case { name: "seeds-acts", chain: "seeds-acts", ..WHOLE },
    Case { name: "tpc", chain: "tpc", detector: "alice-tpc", scenario: "pbpb-central", gpu_events: 2, ..PIXELS },
    Case {
        name: "planes",
        chain: "planes",
        detector: "lhcb-velo",
        scenario: "pp",
        settings: &["collisions.pileup=6.6"],
        gpu_events: 256,
        ..PIXELS
    },
    Case {
        name: "beam-tracks",
        chain: "beam-tracks",
        detector: "telescope",
        scenario: "test-beam",
        gpu_events: 4096,
        ..PIXELS
    },
];

impl Case {
    /// The schedule, and the table of `count` events that it starts from.
    fn prepare(&self, count: u64) -> (Schedule, Box<dyn Table>) {
        let kept = Vec::from_iter(self.kept.iter().map(|&table| table.to_owned()));
        let mut config = Config::new(None, self.settings).unwrap().keeping(&kept);
        let mut detector = Detector::new(config.detector(self.detector).unwrap()).unwrap();
        let scenario = config.scenario(self.scenario).unwrap();
        detector.has_cells = self.settings.contains(&WITH_CELLS);
        let detector = Arc::new(detector);
        let mut chain = config.chain(self.chain, &detector).unwrap();
        let has_tracks = chain.plugins.iter().any(|plugin| plugin.writes("tracks"));
        let simulator = Simulator::new(detector.clone(), scenario, 1).plugin();
        let mut numbers = EventNumbers::default();
        for event in 0..count {
            numbers.push(EventNumber { event });
            numbers.end_event();
        }
        // The simulator and the clustering both write hits, so they cannot share a schedule.
        if detector.has_cells {
            let mut simulation = chain.clone();
            (simulation.plugins, simulation.settings) = (vec![simulator], Default::default());
            let mut slot = Slot::new(simulation.schedule(&detector).unwrap(), &Placement::default(), &[]).unwrap();
            slot.run(&[&numbers]).unwrap();
            return (chain.schedule(&detector).unwrap(), Box::new(slot.get::<Cells>().unwrap().clone()));
        }
        chain.plugins.insert(0, simulator);
        chain.plugins.extend(has_tracks.then(|| evaluate::plugin_with(evaluate::Criteria::cms())));
        (chain.schedule(&detector).unwrap(), Box::new(numbers))
    }
}

fn stages(criterion: &mut Criterion) {
    let hardware = usable_adapters(false).into_iter().find(|adapter| adapter.has_timestamps());
    let gpu = hardware.map(|adapter| Gpu::open(adapter, GpuOptions::default()).unwrap());
    for case in &CASES {
        let on_gpu = gpu.clone().map(|gpu| ("gpu", Clock::Gpu, case.gpu_events, Some(gpu)));
        for (backend, clock, count, gpu) in [("cpu", Clock::Cpu, 1, None)].into_iter().chain(on_gpu) {
            let (schedule, input) = case.prepare(count);
            // Evaluation is in the schedule more than once, and its parts are timed together.
            let stages: BTreeSet<_> = schedule.stages().map(|(stage, _)| stage).collect();
            let mut slot = Slot::new(schedule, &Placement { gpu, on_cpu: Vec::new() }, &[]).unwrap();
            let mut group = criterion.benchmark_group(format!("{}/{backend}", case.name));
            group.sampling_mode(SamplingMode::Flat).throughput(Throughput::Elements(count));
            for stage in stages {
                let mut time_of = |iterations: u64| {
                    slot.take_times();
                    (0..iterations).for_each(|_| slot.run(&[&*input]).unwrap());
                    let parts =
                        slot.take_times().parts.into_iter().filter(|part| part.name == stage && part.clock == clock);
                    let time = Duration::from_secs_f64(parts.map(|part| part.seconds).sum());
                    assert!(!time.is_zero(), "the stage `{stage}` was not timed");
                    time
                };
                group.bench_function(stage, |bencher| bencher.iter_custom(&mut time_of));
            }
        }
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(300)).measurement_time(Duration::from_secs(2));
    targets = stages
}
criterion_main!(benches);
