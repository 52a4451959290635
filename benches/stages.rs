//! The time of every stage at pile-up 50, by the clocks that the schedule keeps.
//!
//! A stage cannot run without those before it, so each iteration runs the whole chain and reports
//! one stage's part. The GPU is measured if there is a hardware one.

use std::sync::Arc;
use std::time::Duration;

use criterion::{Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use helixa::internal::Config;
use helixa_core::detector::Detector;
use helixa_core::gpu::{Gpu, GpuOptions, adapters};
use helixa_core::schedule::{Clock, Placement, Slot};
use helixa_core::table::Table;
use helixa_sim::Simulator;

const CPU_EVENTS: u64 = 2;
const GPU_EVENTS: u64 = 128;

fn stages(criterion: &mut Criterion) {
    let mut config = Config::default();
    let detector = Arc::new(Detector::new(config.detector("cms-pixel").unwrap()).unwrap());
    let simulator = Simulator::new(detector.clone(), config.scenario("ttbar-pu50").unwrap(), 1);
    let hardware = adapters().into_iter().find(|adapter| !adapter.is_software() && adapter.has_timestamps());
    let gpu = hardware
        .map(|adapter| ("gpu", Clock::Gpu, GPU_EVENTS, Some(Gpu::open(adapter, GpuOptions::default()).unwrap())));

    for (backend, clock, count, gpu) in [("cpu", Clock::Cpu, CPU_EVENTS, None)].into_iter().chain(gpu) {
        let events: Vec<_> = (0..count).map(|number| simulator.event(number).hits).collect();
        let batch: Vec<&dyn Table> = events.iter().map(|hits| hits as &dyn Table).collect();
        for name in ["ca", "ca-patatrack"] {
            let schedule = config.chain(name, &detector).unwrap().schedule(&detector).unwrap();
            let stages: Vec<_> = schedule.stages().map(|(stage, _)| stage).collect();
            let mut slot =
                Slot::new(schedule, &Placement { gpu: gpu.clone(), on_cpu: Vec::new() }, &["tracks"]).unwrap();
            slot.run(&batch).unwrap();
            let mut group = criterion.benchmark_group(format!("{name}/{backend}"));
            group.sampling_mode(SamplingMode::Flat).throughput(Throughput::Elements(count));
            for stage in stages {
                let mut time_of = |iterations: u64| {
                    slot.take_times();
                    (0..iterations).for_each(|_| slot.run(&batch).unwrap());
                    let parts =
                        slot.take_times().parts.into_iter().filter(|part| part.name == stage && part.clock == clock);
                    Duration::from_secs_f64(parts.map(|part| part.seconds).sum())
                };
                group.bench_function(stage, |bencher| bencher.iter_custom(&mut time_of));
            }
        }
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(20).warm_up_time(Duration::from_millis(300)).measurement_time(Duration::from_secs(2));
    targets = stages
}
criterion_main!(benches);
