//! The simulator's launches on a GPU.
//!
//! Transport appends its particles and crossings to pools, in any order, so that no particle is followed twice. The rows
//! of the final tables come from scans over the primaries and from a sort of the clusters, and so never depend on that.

use helixa_core::cells::{CellTimes, Cells};
use helixa_core::gpu::{Kernel, Launch, Pool, RecordType, Recorder, Store};
use helixa_core::hits::EventNumbers;
use helixa_core::primitives::Limit;
use helixa_core::table::Table;
use helixa_core::{constants, table};
use helixa_shaders::simulation as kernels;
use helixa_shaders::simulation::apparatus::{
    Absorber, Apparatus, Kind, Mode, Outline, PadLine, Plane, SensorType, Shell, SmoothShell,
};
use helixa_shaders::simulation::digitise::Deposit;
use helixa_shaders::simulation::flight::Flight;
use helixa_shaders::simulation::generate::Emitter;
use helixa_shaders::simulation::history::{Birth, Crossing};

use crate::cells::TruthCells;
use crate::event::SimulatedEvent;
use crate::model::Model;
use crate::recorded::{RecordedCollisions, RecordedParticles};

/// The most steps of a particle in each round but the last. The first round only parts the charged primaries from
/// the neutral ones, and most particles end within the next few. The later limits keep
/// a lane well within the 65,535 rounds of loops that a software driver allows.
const STEPS_OF_ROUNDS: [u32; 16] = [0, 8, 8, 16, 32, 64, 128, 256, 512, 512, 512, 512, 512, 512, 512, 512];

/// A looper in a TPC can take 30,000 steps, so these rounds follow there.
const STEPS_OF_ROUNDS_IN_GAS: [u32; 24] = [1024; 24];

/// A large GPU runs about this many lanes of the transport at once.
const LANES_AT_ONCE: u32 = 65_536;

static BIRTHS: Pool<Birth> = Pool::new("births");
/// The flights that a round has interrupted.
static FLIGHTS: Pool<Flight> = Pool::new("flights");
static CROSSINGS: Pool<Crossing> = Pool::new("sensor_crossings");
static DEPOSITS: Pool<Deposit> = Pool::new("deposits");

static APPARATUS_RECORDS: [RecordType; 9] = [
    RecordType::of::<Plane>(),
    RecordType::of::<Shell>(),
    RecordType::of::<SmoothShell>(),
    RecordType::of::<Absorber>(),
    RecordType::of::<Outline>(),
    RecordType::of::<SensorType>(),
    RecordType::of::<PadLine>(),
    RecordType::of::<Kind>(),
    RecordType::of::<Mode>(),
];

table! {
    /// All the lists of a [`Model`], one after another.
    pub struct ApparatusWords("apparatus") of ApparatusWord { word: u32 }
}

constants! {
    /// Where each list starts in [`ApparatusWords`].
    struct Lists {
        planes: u32, nominal_planes: u32, outlines: u32, shells: u32, smooth_shells: u32, absorbers: u32, sensors: u32,
        pad_lines: u32, kinds: u32, modes: u32, words: u32,
    }
}

constants! {
    struct Round { is_first: u32, is_last: u32, max_steps: u32, lanes: u32 }
}

table! {
    struct EventSizes("event_sizes") of EventSize { collisions: u32, first_collision: u32, emitters: u32, first_emitter: u32 }
}

table! {
    struct Emitters("emitters") of use Emitter {
        primaries: u32, first: u32, kind: u32, collision: u32, first_key: u32, second_key: u32, x: f32, y: f32, z: f32,
        t: f32, px: f32, py: f32, pz: f32, meson_share: f32, per_share: f32, reaction_plane: f32, first_record: u32,
    }
}

table! {
    /// The rows that each primary's family takes in the tables of particles and of ancestors.
    struct Families("families") of Family { listed: u32, first_listed: u32, ancestors: u32, first_ancestor: u32 }
}

table! {
    /// The rows of the pools that a round follows.
    struct Rounds("rounds") of RoundRows { births_begin: u32, births_end: u32, flights_begin: u32, flights_end: u32 }
}

table! {
    /// The clusters on each module, or on each pad row of each sector.
    struct Elements("elements") of Element { count: u32, first: u32 }
}

table! {
    /// The clusters by readout element, and in any order within one.
    struct UnsortedClusters("unsorted_clusters") of UnsortedCluster { deposit: u32, key_y: u32, key_x: u32, tie_break: u32 }
}

table! {
    /// The clusters in read-out order, with their footprints.
    struct Clusters("sorted_clusters") of SortedCluster {
        deposit: u32,
        /// The row after the last one of its readout element.
        element_end: u32,
        low_x: f32,
        low_y: f32,
        high_x: f32,
        high_y: f32,
        /// The first cluster of its group. The columns that follow are meaningful for that one alone.
        root: u32,
        last_member: u32,
        is_hit: u32,
        hit: u32,
        members: u32,
        first_truth: u32,
    }
}

table! {
    /// The charge that one row of the truth leaves on one channel. The first four columns are those of a sort.
    struct Signals("signals") of Signal { bin: u32, key: u32, slot: u32, grouped: u32, charge: f32, truth_row: u32, hit: u32 }
}

table! {
    struct SignalBins("signal_bins") of SignalBin { count: u32, first: u32 }
}

table! {
    struct SortedSignals("sorted_signals") of SortedSignal { source: u32, is_first: u32, cell: u32 }
}

/// What every kernel reads of the apparatus.
struct Launcher<'a> {
    model: &'a Model,
    lists: Lists,
    words: &'a ApparatusWords,
}

impl Launcher<'_> {
    fn with_apparatus<'a>(&self, launch: Launch<'a>) -> Launch<'a> {
        let model = self.model;
        launch
            .read_store(self.words, &APPARATUS_RECORDS)
            .constant("lists", &self.lists)
            .constant("effects", &model.effects)
            .constant("volume", &model.volume)
            .constant("magnet", &model.magnet)
            .constant("gas", &model.gas)
            .constant("catalogue", &model.catalogue)
            .constant("generators", &model.generators)
            .define("FIELD_KIND", model.field_kind)
            .define("HAS_OUTLINES", model.has_outlines().into())
            .define("HAS_CHAMBER", model.has_chamber().into())
    }

    fn for_rows<'a>(&self, gpu: &'a mut Recorder, kernel: &'static Kernel, table: &dyn Table) -> Launch<'a> {
        self.with_apparatus(gpu.for_rows(kernel, table))
    }

    /// Counts the collisions and the primaries of each event.
    fn prepare_emitters(&self, gpu: &mut Recorder, tables: &mut SimulatedEvent) {
        let (numbers, records) = (&EventNumbers::default(), &RecordedCollisions::default());
        let (sizes, emitters) = (&mut EventSizes::default(), &mut Emitters::default());
        gpu.shape_per_event(sizes, 1);
        self.for_rows(gpu, &kernels::COUNT_COLLISIONS, sizes).read(numbers).read(records).write(sizes);
        gpu.scan(sizes, ["collisions", "first_collision"], &mut tables.collisions, None);
        gpu.scan(sizes, ["emitters", "first_emitter"], emitters, None);
        self.for_rows(gpu, &kernels::PREPARE_EMITTERS, emitters)
            .read(numbers)
            .read(records)
            .write(emitters)
            .write(&mut tables.collisions);
        gpu.scan(emitters, ["primaries", "first"], &mut Families::default(), None);
    }

    fn generate_and_follow(&self, gpu: &mut Recorder) {
        let (families, records) = (&Families::default(), &RecordedParticles::default());
        gpu.open_pool(&BIRTHS);
        gpu.open_pool(&FLIGHTS);
        gpu.open_pool(&CROSSINGS);
        gpu.open_pool(&DEPOSITS);
        gpu.shape_per_event(&mut Rounds::default(), 1);
        next_round(gpu, true);
        self.for_rows(gpu, &kernels::GENERATE_PRIMARIES, families)
            .read(families)
            .read(&Emitters::default())
            .read(records)
            .write_pool(&BIRTHS);
        let in_gas = STEPS_OF_ROUNDS_IN_GAS.into_iter().filter(|_| self.model.has_chamber());
        for max_steps in STEPS_OF_ROUNDS.into_iter().chain(in_gas).chain([u32::MAX]) {
            self.with_apparatus(gpu.for_pool(&kernels::FOLLOW_PARTICLES, &BIRTHS))
                .read(&Rounds::default())
                .read(records)
                .write_pool(&BIRTHS)
                .write_pool(&FLIGHTS)
                .write_pool(&CROSSINGS)
                .constant(
                    "round",
                    &Round { is_first: 0, is_last: (max_steps == u32::MAX).into(), max_steps, lanes: LANES_AT_ONCE },
                );
            next_round(gpu, false);
        }
    }

    fn register_particles(&self, gpu: &mut Recorder, tables: &mut SimulatedEvent) {
        let families = &mut Families::default();
        gpu.for_rows(&kernels::COUNT_FAMILIES, families).write(families).write_pool(&BIRTHS);
        gpu.scan(families, ["listed", "first_listed"], &mut tables.particles, None);
        gpu.scan(families, ["ancestors", "first_ancestor"], &mut tables.ancestors, None);
        self.for_rows(gpu, &kernels::REGISTER_FAMILIES, families)
            .read(families)
            .write_pool(&BIRTHS)
            .read_pool(&CROSSINGS)
            .write(&mut tables.particles)
            .write(&mut tables.ancestors);
    }

    fn sort_clusters(&self, gpu: &mut Recorder) {
        let (elements, unsorted) = (&mut Elements::default(), &mut UnsortedClusters::default());
        let clusters = &mut Clusters::default();
        gpu.shape_per_event(elements, self.model.volume.readout_elements as usize);
        gpu.fill(elements, "count", 0);
        self.with_apparatus(gpu.for_pool(&kernels::DIGITISE_CROSSINGS, &CROSSINGS))
            .read_pool(&CROSSINGS)
            .write_pool(&DEPOSITS)
            .atomic(elements);
        // This only checks that the pool has held all deposits.
        next_round(gpu, false);
        gpu.scan(elements, ["count", "first"], unsorted, None);
        gpu.shape_like(clusters, unsorted);
        self.with_apparatus(gpu.for_pool(&kernels::GATHER_CLUSTERS, &DEPOSITS))
            .read_pool(&DEPOSITS)
            .read(elements)
            .write(unsorted);
        self.for_rows(gpu, &kernels::RANK_CLUSTERS, unsorted)
            .read_pool(&DEPOSITS)
            .read(elements)
            .read(unsorted)
            .write(clusters);
    }

    fn write_hits(&self, gpu: &mut Recorder, tables: &mut SimulatedEvent) {
        let SimulatedEvent { hits, hit_times, tpc_hits, ids, extras, truth, times, collisions, .. } = tables;
        let clusters = &mut Clusters::default();
        if self.model.effects.merging != 0 {
            gpu.for_rows(&kernels::JOIN_CLUSTERS, clusters).atomic(clusters);
        }
        gpu.for_rows(&kernels::COUNT_MEMBERS, clusters).atomic(clusters);
        gpu.scan(clusters, ["is_hit", "hit"], ids, None);
        gpu.scan(clusters, ["members", "first_truth"], truth, None);
        gpu.shape_like(times, truth);
        let launch = if self.model.has_chamber() {
            gpu.shape_like(tpc_hits, ids);
            self.for_rows(gpu, &kernels::WRITE_PAD_HITS, clusters).atomic(tpc_hits)
        } else {
            gpu.shape_like(hits, ids);
            gpu.shape_like(extras, ids);
            self.for_rows(gpu, &kernels::WRITE_MODULE_HITS, clusters).atomic(hits).atomic(extras)
        };
        launch.read(clusters).read_pool(&DEPOSITS).write(ids);
        if self.model.has_times {
            gpu.shape_like(hit_times, ids);
            self.for_rows(gpu, &kernels::WRITE_HIT_TIMES, clusters)
                .read(clusters)
                .read_pool(&DEPOSITS)
                .read_pool(&CROSSINGS)
                .read_pool(&BIRTHS)
                .read(collisions)
                .write(hit_times);
        }
        self.for_rows(gpu, &kernels::WRITE_TRUTH, clusters)
            .read(clusters)
            .read_pool(&DEPOSITS)
            .read_pool(&CROSSINGS)
            .read_pool(&BIRTHS)
            .write(truth)
            .write(times);
    }

    fn fire_cells(&self, gpu: &mut Recorder, tables: &SimulatedEvent) {
        let (links, signals) = (&mut TruthCells::default(), &mut Signals::default());
        let (bins, sorted) = (&mut SignalBins::default(), &mut SortedSignals::default());
        let (cells, times) = (&mut Cells::default(), &mut CellTimes::default());
        gpu.shape_like(links, &tables.truth);
        self.for_rows(gpu, &kernels::FIRE_CELLS, links)
            .read(&EventNumbers::default())
            .read(&tables.truth)
            .read(&tables.hits)
            .write(links)
            .write(signals)
            .constant("response", &self.model.cell_response);
        gpu.scan(links, ["count", "first"], signals, None);
        gpu.fill_pass(&kernels::FIRE_CELLS);
        gpu.shape_per_event(bins, self.model.volume.modules as usize);
        gpu.sort(signals, bins, sorted, Limit::NONE);
        gpu.for_rows(&kernels::MARK_CHANNELS, sorted).read(signals).write(sorted);
        gpu.scan(sorted, ["is_first", "cell"], cells, None);
        gpu.shape_like(times, cells);
        gpu.for_rows(&kernels::WRITE_CELLS, sorted)
            .read(signals)
            .read(sorted)
            .read_optional(self.model.has_times.then_some(&tables.hit_times))
            .write(links)
            .atomic(cells)
            .write(times)
            .constant("volume", &self.model.volume);
    }
}

/// Checks that the pools have held all their rows, and marks those that the next round follows.
fn next_round(gpu: &mut Recorder, is_first: bool) {
    let rounds = &mut Rounds::default();
    gpu.for_rows(&kernels::NEXT_ROUND, rounds)
        .read(&Families::default())
        .write(rounds)
        .write_pool(&BIRTHS)
        .write_pool(&FLIGHTS)
        .write_pool(&CROSSINGS)
        .write_pool(&DEPOSITS)
        .constant("round", &Round { is_first: is_first.into(), ..Round::default() });
}

/// Fills `words`, which the GPU gets once, and records the launches that make the tables of a [`SimulatedEvent`].
pub fn record(gpu: &mut Recorder, model: &Model, words: &mut ApparatusWords) {
    let mut store = Store::default();
    let lists = Lists {
        planes: store.add_records(&model.planes),
        nominal_planes: store.add_records(&model.nominal_planes),
        outlines: store.add_records(&model.outlines),
        shells: store.add_records(&model.shells),
        smooth_shells: store.add_records(&model.smooth_shells),
        absorbers: store.add_records(&model.absorbers),
        sensors: store.add_records(&model.sensors),
        pad_lines: store.add_records(&model.pad_lines),
        kinds: store.add_records(&model.kinds),
        modes: store.add_records(&model.modes),
        words: store.add_words(&model.words),
    };
    words.clear();
    words.word.extend_from_slice(store.words());
    words.end_event();

    // A launch needs only the names and the columns of its tables.
    let tables = &mut SimulatedEvent::default();
    let launcher = Launcher { model, lists, words };
    launcher.prepare_emitters(gpu, tables);
    launcher.generate_and_follow(gpu);
    launcher.register_particles(gpu, tables);
    launcher.sort_clusters(gpu);
    launcher.write_hits(gpu, tables);
    if model.writes_cells {
        launcher.fire_cells(gpu, tables);
    }
}
