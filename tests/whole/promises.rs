//! Events that are beyond the GPU's memory, or beyond what it can bind.

use helixa::internal::Engine;
use helixa_core::gpu::GpuOptions;
use helixa_core::hits::Hits;
use helixa_core::schedule::{Placement, Slot};
use helixa_core::table::Table;
use helixa_core::testing;

use crate::common::{Found, OUTPUTS, Rig, barrel_track, cpu, gpu, pieces};

const LIGHT: &str = "collisions.pileup=10";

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
    assert!(parts.windows(30).any(|run| run == [1; 30]), "{parts:?}");
    assert!(parts.ends_with(&[3; 10]), "{parts:?}");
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
    // An engine's first batch has two parts, since it begins with a small one.
    assert!(whole.1 == 2);
    assert!(split.1 > 2);
    assert!(whole.0 == split.0);
    assert!(split.2 == 0);
    assert!(left.2 > 0, "{} events", left.2);
    assert!(left.0.agreement(&whole.0) >= 0.999, "{} events", left.2);
}
