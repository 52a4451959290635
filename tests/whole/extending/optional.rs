//! A stage that reads a table which the chain or the input may lack.

use helixa::stage::{Batch, Gpu, Hits, Kernel, Setup, Stage, Table, table};
use helixa_core::schedule::{Plugin, Schedule, Slot};

use crate::common::{Rig, backends};

table! {
    struct Delays("delays") of Delay { mm: f32 }
}

table! {
    struct Shifted("shifted") of ShiftedHit { z: f32 }
}

static COPY: Kernel = Kernel::new("copy", "copy.wgsl", "fn copy(hit: u32) { set_shifted_z(hit, hits_z(hit)); }");
static SHIFT: Kernel =
    Kernel::new("shift", "shift.wgsl", "fn shift(hit: u32) { set_shifted_z(hit, hits_z(hit) + delays_mm(hit)); }");
static DELAY: Kernel = Kernel::new("delay", "delay.wgsl", "fn delay(hit: u32) { set_delays_mm(hit, 100.0); }");

struct Shift;

impl Stage for Shift {
    const NAME: &'static str = "shift";
    type Reads = (Hits, Option<Delays>);
    type Writes = (Shifted,);

    fn new(_: &mut Setup) -> helixa::Result<Self> {
        Ok(Self)
    }

    fn on_gpu(&self, gpu: &mut Gpu, (hits, delays): (&Hits, Option<&Delays>), (shifted,): (&mut Shifted,)) {
        gpu.shape_like(shifted, hits);
        match delays {
            Some(delays) => gpu.for_rows(&SHIFT, hits).read(hits).read(delays).write(shifted),
            None => gpu.for_rows(&COPY, hits).read(hits).write(shifted),
        };
    }

    fn on_cpu(&self, _: &Batch, (hits, delays): (&Hits, Option<&Delays>), (shifted,): (&mut Shifted,)) {
        shifted.shape_like(hits);
        for hit in 0..hits.rows() {
            shifted.z[hit] = hits.z[hit] + delays.map_or(0.0, |delays| delays.mm[hit]);
        }
    }
}

struct DelayAll;

impl Stage for DelayAll {
    const NAME: &'static str = "delay_all";
    type Reads = (Hits,);
    type Writes = (Delays,);

    fn new(_: &mut Setup) -> helixa::Result<Self> {
        Ok(Self)
    }

    fn on_gpu(&self, gpu: &mut Gpu, (hits,): (&Hits,), (delays,): (&mut Delays,)) {
        gpu.shape_like(delays, hits);
        gpu.for_rows(&DELAY, hits).write(delays);
    }

    fn on_cpu(&self, _: &Batch, (hits,): (&Hits,), (delays,): (&mut Delays,)) {
        delays.shape_like(hits);
        delays.mm.fill(100.0);
    }
}

fn schedule_of(plugins: &[Plugin]) -> Schedule {
    Schedule::new(plugins, &Rig::new("vertices", &[]).detector, &toml::Table::new()).unwrap()
}

fn two_hits() -> Hits {
    let mut hits = Hits::default();
    hits.shape_per_event(1, 2);
    hits.z = vec![1.0, 2.0];
    hits
}

fn shifted(slot: &mut Slot, inputs: &[&dyn Table]) -> Vec<f32> {
    slot.run(inputs).unwrap();
    slot.get::<Shifted>().unwrap().z.clone()
}

#[test]
fn an_optional_input_can_come_and_go() {
    let (hits, delays) = (two_hits(), Delays::from_iter([Delay { mm: 10.0 }, Delay { mm: 20.0 }]));
    for placement in backends() {
        let schedule = schedule_of(&[Plugin::of::<Shift>()]);
        assert_eq!((schedule.inputs(), schedule.optional_inputs()), (&["hits"][..], &["delays"][..]));
        let slot = &mut Slot::new(schedule, &placement, &["shifted"]).unwrap();
        assert_eq!(shifted(slot, &[&hits]), [1.0, 2.0]);
        assert_eq!(shifted(slot, &[&hits, &delays]), [11.0, 22.0]);
        assert_eq!(shifted(slot, &[&hits]), [1.0, 2.0]);

        let log = slot.run_logged(&[&hits]).unwrap();
        assert!(slot.get::<Delays>().is_none() && log.tables.iter().all(|table| table.schema.name != "delays"));
        let refusal = slot.run(&[&hits, &hits, &delays]).unwrap_err();
        assert!(refusal.to_string().contains("`delays` for every event"), "{refusal}");
    }
}

#[test]
fn an_optional_table_comes_from_its_writer_wherever_that_is_listed() {
    let (reader, writer) = (Plugin::of::<Shift>(), Plugin::of::<DelayAll>());
    for plugins in [[reader.clone(), writer.clone()], [writer, reader]] {
        for placement in backends() {
            let schedule = schedule_of(&plugins);
            assert!(schedule.optional_inputs().is_empty());
            let slot = &mut Slot::new(schedule, &placement, &["shifted"]).unwrap();
            assert_eq!(shifted(slot, &[&two_hits()]), [101.0, 102.0]);
        }
    }
}
