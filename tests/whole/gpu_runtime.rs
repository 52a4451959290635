//! The primitives against plain loops, and the runtime's behaviour when a device misbehaves.

use bevy_ecs::system::InMut;
use helixa_core::gpu::{GpuOptions, Kernel};
use helixa_core::primitives::{Limit, compact_on_cpu, scan_on_cpu, sort_on_cpu};
use helixa_core::schedule::{Backend, Clock, On, Placement, Plugin, Reads, Schedule, Setup, Slot, Writes};
use helixa_core::table::Table;
use helixa_core::{NONE, Result, table, testing};
use rand::{RngExt, SeedableRng};

use crate::common::{Found, OUTPUTS, Rig, backends, gpu, pieces};

const BINS: usize = 300;

table! { struct Numbers("numbers") of Number { value: u32 } }
table! { struct Flags("flags") of Flag { count: u32, first: u32 } }
table! { struct Kept("kept") of KeptRow { source: u32 } }
table! { struct Keys("keys") of Key { bin: u32, key: u32, slot: u32, grouped: u32 } }
table! { struct Bins("bins") of Bin { count: u32, first: u32 } }
table! { struct Sorted("sorted") of SortedRow { source: u32 } }

fn slot_of(
    placement: &Placement,
    outputs: &[&str],
    build: impl Fn(&mut Setup) -> Result<()> + Send + Sync + 'static,
) -> Slot {
    let schedule =
        Schedule::new(&[Plugin::new("test", build)], &Rig::new("vertices", &[]).detector, &toml::Table::new());
    Slot::new(schedule.unwrap(), placement, outputs).unwrap()
}

/// Keeps the odd numbers. Sorts those that 7 does not divide, by remainder and then by quotient.
#[test]
fn scan_compaction_and_sort_match_plain_loops() {
    static PREPARE: Kernel = Kernel {
        entry: "prepare",
        sources: &["fn prepare(row: u32) {
            let value = numbers_value(row);
            set_flags_count(row, value & 1u);
            set_keys(row, Key(select(numbers_event(row) * 300u + value % 300u, NONE, value % 7u == 0u), value / 300u, 0u, 0u));
        }"],
    };
    let build = |setup: &mut Setup| {
        let limit = Limit { per_row: u32::MAX, per_event: u32::MAX, note: setup.note("never", "A test counts this.") };
        setup
            .input::<Numbers>()?
            .table::<Flags>()?
            .table::<Kept>()?
            .table::<Keys>()?
            .table::<Bins>()?
            .table::<Sorted>()?;
        type Out<'w, 's> = (
            Writes<'w, 's, Flags>,
            Writes<'w, 's, Kept>,
            Writes<'w, 's, Keys>,
            Writes<'w, 's, Bins>,
            Writes<'w, 's, Sorted>,
        );
        setup.system(move |InMut(backend): On, numbers: Reads<Numbers>, mut out: Out| {
            let (numbers, flags, kept, keys, bins, sorted) =
                (*numbers, &mut **out.0, &mut **out.1, &mut **out.2, &mut **out.3, &mut **out.4);
            match backend {
                Backend::Gpu(gpu) => {
                    gpu.shape_like(flags, numbers);
                    gpu.shape_like(keys, numbers);
                    gpu.shape_per_event(bins, BINS);
                    gpu.for_rows(&PREPARE, numbers).read(numbers).write(flags).write(keys);
                    gpu.compact(flags, ["count", "first"], kept, None);
                    gpu.sort(keys, bins, sorted, limit);
                }
                Backend::Cpu(notes) => {
                    flags.shape_like(numbers);
                    keys.shape_like(numbers);
                    bins.shape_per_event(numbers.events(), BINS);
                    for (event, row) in
                        (0..numbers.events()).flat_map(|event| numbers.event(event).map(move |row| (event as u32, row)))
                    {
                        let value = numbers.value[row];
                        flags.count[row] = value & 1;
                        (keys.bin[row], keys.key[row]) =
                            (if value % 7 == 0 { NONE } else { event * 300 + value % 300 }, value / 300);
                    }
                    scan_on_cpu(numbers.offsets().ranges(), &mut flags.count, &mut flags.first, kept, None, notes);
                    compact_on_cpu(&flags.count, &flags.first, &mut kept.source);
                    let scratch = [&mut keys.slot[..], &mut keys.grouped];
                    let order = sort_on_cpu(
                        [&keys.bin, &keys.key],
                        scratch,
                        [&mut bins.count, &mut bins.first],
                        sorted,
                        limit,
                        notes,
                    );
                    sorted.source.copy_from_slice(order);
                }
            }
        })
    };
    let random = &mut rand_pcg::Pcg64::seed_from_u64(1);
    let sizes = [0, 1, 255, 256, 257, 1024, 65_537];
    let many_events: Vec<usize> = (0..300).map(|_| random.random_range(0..40)).collect();
    for placement in backends() {
        let mut slot = slot_of(&placement, &["kept", "sorted"], build);
        for sizes in sizes.chunks(1).chain([&sizes[..], &many_events]) {
            let events: Vec<Numbers> = sizes
                .iter()
                .map(|&size| (0..size).map(|_| Number { value: random.random_range(0..5000) }).collect())
                .collect();
            slot.run(&pieces(&events)).unwrap();
            let (mut kept, mut sorted, mut first) = (Kept::default(), Sorted::default(), 0);
            for Numbers { value, .. } in &events {
                let mut rows: Vec<usize> = (0..value.len()).filter(|&row| value[row] % 7 != 0).collect();
                rows.sort_by_key(|&row| (value[row] % 300, value[row] / 300));
                sorted.append(&Sorted::from_iter(rows.iter().map(|row| SortedRow { source: (first + row) as u32 })));
                kept.append(&Kept::from_iter(
                    (0..value.len())
                        .filter(|&row| value[row] % 2 == 1)
                        .map(|row| KeptRow { source: (first + row) as u32 }),
                ));
                first += value.len();
            }
            assert!(slot.get() == Some(&kept) && slot.get() == Some(&sorted), "{sizes:?}");
        }
    }
}

/// Runs `kernel` on so many rows of `Kept`.
fn run_kernel(kernel: &'static Kernel, rows: usize) -> Option<Result<Vec<u32>>> {
    let mut slot = slot_of(&gpu()?, &["kept"], move |setup| {
        setup.input::<Numbers>()?.table::<Kept>()?.system(
            move |InMut(backend): On, numbers: Reads<Numbers>, mut kept: Writes<Kept>| {
                let Backend::Gpu(gpu) = backend else { unreachable!() };
                gpu.shape_per_event(&mut **kept, rows);
                gpu.for_rows(kernel, &**kept).read(*numbers).write(&mut **kept);
            },
        )
    });
    Some(
        slot.run(&[&Numbers::from_iter([Number { value: 100_000 }])])
            .map(|()| slot.get::<Kept>().unwrap().source.clone()),
    )
}

#[test]
fn a_grid_may_pass_the_limit_of_one_dimension() {
    static COUNT: Kernel =
        Kernel { entry: "count", sources: &["fn count(row: u32) { set_kept_source(row, row + 1u); }"] };
    let rows = 65_535 * 256 + 1;
    if let Some(counted) = run_kernel(&COUNT, rows as usize) {
        assert!(counted.unwrap().into_iter().eq(1..=rows));
    }
}

#[test]
fn a_long_loop_is_right_or_an_error() {
    static HASH: Kernel = Kernel {
        entry: "hash",
        sources: &["fn hash(row: u32) {
            var state = 1u;
            for (var i = 0u; i < numbers_value(0u); i++) { state = state * 31u + i; }
            set_kept_source(row, state);
        }"],
    };
    match run_kernel(&HASH, 1) {
        Some(Ok(hashes)) => {
            assert_eq!(hashes, [(0..100_000).fold(1u32, |state, i| state.wrapping_mul(31).wrapping_add(i))])
        }
        Some(Err(error)) => assert!(error.to_string().contains("ended a loop early"), "{error}"),
        None => {}
    }
}

#[test]
fn stages_are_timed_with_timestamps_and_run_without_them() {
    let mut rig = Rig::new("ca-patatrack", &[]);
    let events = rig.hits("muons", 0..1);
    for no_timestamps in [false, true] {
        let Some(gpu) = testing::open_gpu(GpuOptions { no_timestamps, ..testing::strict_options() }) else { return };
        let mut slot = rig.slot(&Placement { gpu: Some(gpu.clone()), on_cpu: Vec::new() }, &OUTPUTS);
        assert!(Found::by(&mut slot, &events).tracks.rows() > 90);
        let times = slot.take_times();
        let is_timed = |name: &str, clock| {
            times.parts.iter().any(|part| part.name == name && part.clock == clock && part.seconds > 0.0)
        };
        assert!(is_timed("wait", Clock::Host));
        assert_eq!(is_timed("doublets", Clock::Gpu), gpu.has_timestamps());
        assert!(!(no_timestamps && gpu.has_timestamps()));
    }
}

#[test]
fn order_follows_the_tables_and_two_writers_are_an_error() {
    let writer = |name| Plugin::new(name, |setup| setup.table::<Kept>()?.system(|_: On, _: Writes<Kept>| {}));
    let reader = Plugin::new("reader", |setup| setup.system(|_: On, _: Reads<Kept>| {}));
    let build = |plugins: &[Plugin]| Schedule::new(plugins, &Rig::new("vertices", &[]).detector, &toml::Table::new());
    assert!(build(&[reader.clone(), writer("a")]).unwrap().stages().map(|(name, _)| name).eq(["a", "reader"]));
    assert!(build(&[writer("a"), writer("b")]).err().unwrap().to_string().contains("ambiguous"));
    assert!(build(&[reader]).err().unwrap().to_string().contains("needs the table Kept"));
}
