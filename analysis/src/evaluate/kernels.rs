//! The evaluation's kernels, in their order, and the tables that they work in.

use helixa_core::gpu::{Launch, Recorder};
use helixa_core::hits::{HitIds, Hits, TpcHits};
use helixa_core::results::{PlaneStates, TrackHits, TrackTimes, TrackVertices, Tracks, VertexPoints, Vertices};
use helixa_core::table;
use helixa_shaders::evaluate as kernels;
use helixa_shaders::evaluate::holes::LayerSpan;
use helixa_shaders::evaluate::rules::EvaluationRules;
use helixa_shaders::evaluate::sums::{SUM_WORDS, WORDS_PER_BLOCK, WORDS_PER_EVENT};
use helixa_sim::truth::{Collisions, Particles, Truth};

table! {
    /// The host tells the GPU here, in a single row, which spreads have too many values to keep them.
    pub struct BinnedSpreads("binned_spreads") of BinnedSpread { bits: u32 }
}

table! {
    /// Each event has a row for each of the `EVENT_*` counts.
    pub struct EventSums("event_sums") of EventSum { count: u32 }
}

table! {
    /// The other sums of a batch, as far as they are not zero, and the values of the spreads that still keep them.
    /// The rows come in no fixed order, which changes no sum and no quantile.
    pub struct SumEntries("sum_entries") of SumEntry { key: u32, value: u32 }
}

table! {
    /// Every share and every bin has a row here.
    struct BatchSums("batch_sums") of BatchSum { count: u32 }
}

table! {
    /// This table is never filled. It only gives a launch to each block of [`BatchSums`].
    struct SumBlocks("sum_blocks") of SumBlock { unused: u32 }
}

table! {
    /// The rows of the truth that label a hit, and the number of its tracks. The hits of an event lie at the start of
    /// its rows.
    struct HitLabels("hit_labels") of HitLabel { first: u32, after: u32, tracks: u32 }
}

table! {
    /// A particle that leads a jet has the jet's axis here, and the row of the event's next jet. Other rows are undefined.
    struct TrueJets("true_jets") of TrueJet { eta: i32, phi: i32, next: u32 }
}

table! {
    /// By each set of criteria, the first track that finds a particle and the first that lies on its path, or `NONE`.
    struct ParticleMarks("particle_marks") of ParticleMark {
        first_leg_hits: u32,
        standard_finder: u32,
        standard_on_path: u32,
        acts_finder: u32,
        acts_on_path: u32,
        chosen_finder: u32,
        chosen_on_path: u32,
    }
}

table! {
    struct TrackMarks("track_marks") of TrackMark {
        n_hits: u32,
        /// The row of its leading particle, or `NONE`.
        leading: u32,
        /// By each set of criteria: 0 for a fake, 1 for a match, and 2 for one that lies on the particle's path.
        standard: u32,
        acts: u32,
        chosen: u32,
        /// The id of the collision of the particle that it matches, or `NONE`.
        collision: u32,
        /// These two are not about this track. They are a slot of the hash table that counts the tracks' votes.
        ballot: u32,
        votes: u32,
    }
}

table! {
    struct VertexMarks("vertex_marks") of VertexMark {
        n_tracks: u32,
        /// The number of collisions that have a sizeable part in it.
        sources: u32,
        /// The row of the collision that it matches, or `NONE`.
        collision: u32,
        /// A bit for each of the two pairings by z in which it has a partner.
        paired: u32,
    }
}

table! {
    struct CollisionMarks("collision_marks") of CollisionMark {
        /// The numbers of its particles of three kinds.
        good: u32,
        visible: u32,
        findable_primaries: u32,
        /// The rank and the row of the vertex that finds it, or `NONE`.
        best_rank: u32,
        finder: u32,
        /// The row of the nearest vertex that has no partner yet, or `NONE`.
        nearest: u32,
        /// A bit for each of the two pairings by z in which it has a partner.
        paired: u32,
    }
}

/// The tables that only these kernels use.
#[derive(Default)]
struct Scratch {
    sums: BatchSums,
    blocks: SumBlocks,
    labels: HitLabels,
    jets: TrueJets,
    particles: ParticleMarks,
    tracks: TrackMarks,
    vertices: VertexMarks,
    collisions: CollisionMarks,
}

/// Which of the optional results a chain has.
#[derive(Clone, Copy)]
pub(super) struct Written {
    pub vertices: bool,
    pub points: bool,
    pub track_times: bool,
}

/// Records the kernels. While that happens no table has rows, so empty ones stand for the batch's own.
pub(super) fn record(gpu: &mut Recorder, rules: &EvaluationRules, written: Written, spans: &[LayerSpan]) {
    let (truth, particles, collisions) = (Truth::default(), Particles::default(), Collisions::default());
    let (tracks, track_hits) = (Tracks::default(), TrackHits::default());
    let (vertices, assigned) = (Vertices::default(), TrackVertices::default());
    let (mut event_sums, mut entries) = (EventSums::default(), SumEntries::default());
    let binned_spreads = BinnedSpreads::default();
    let mut scratch = Scratch::default();

    gpu.shape_per_event(&mut event_sums, WORDS_PER_EVENT as usize);
    gpu.shape_as_list(&mut entries);
    gpu.shape_per_batch(&mut scratch.sums, SUM_WORDS as usize);
    gpu.shape_per_batch(&mut scratch.blocks, SUM_WORDS.div_ceil(WORDS_PER_BLOCK) as usize);
    gpu.shape_like(&mut scratch.labels, &truth);
    gpu.shape_like(&mut scratch.particles, &particles);
    gpu.shape_like(&mut scratch.tracks, &tracks);
    gpu.shape_like(&mut scratch.collisions, &collisions);

    // All sums start from zero, so a batch that runs again counts nothing twice.
    gpu.fill(&mut scratch.sums, "count", 0);
    gpu.for_events(&kernels::RESET_EVENT)
        .read(&binned_spreads)
        .read(&scratch.tracks)
        .write(&mut scratch.particles)
        .write(&mut scratch.collisions)
        .write(&mut event_sums);
    with_rules(gpu.for_rows(&kernels::INDEX_TRUTH, &truth), rules)
        .read(&truth)
        .write(&mut scratch.labels)
        .atomic(&mut scratch.particles);
    with_rules(gpu.for_rows(&kernels::MATCH_TRACKS, &tracks), rules)
        .read(&tracks)
        .read(&track_hits)
        .read(&truth)
        .read(&scratch.labels)
        .read(&particles)
        .atomic(&mut scratch.particles)
        .write(&mut scratch.tracks);
    with_rules(gpu.for_row_groups(&kernels::SUM_TRACKS, &tracks), rules)
        .read(&tracks)
        .read(&scratch.tracks)
        .read(&particles)
        .read(&scratch.particles)
        .atomic(&mut scratch.sums)
        .atomic(&mut event_sums)
        .append(&mut entries);
    with_rules(gpu.for_row_groups(&kernels::SUM_PARTICLES, &particles), rules)
        .read(&particles)
        .read(&scratch.particles)
        .atomic(&mut scratch.collisions)
        .atomic(&mut scratch.sums)
        .atomic(&mut event_sums);

    record_details(gpu, rules, spans, &mut scratch, &mut event_sums);
    if rules.scope.has_slopes != 0 {
        let launch = with_rules(gpu.for_row_groups(&kernels::SUM_SLOPES, &tracks), rules).read(&PlaneStates::default());
        let launch = launch.read(&scratch.tracks).read(&particles);
        launch.atomic(&mut scratch.sums).atomic(&mut event_sums).append(&mut entries);
    }
    if written.vertices {
        gpu.shape_like(&mut scratch.vertices, &vertices);
        with_rules(gpu.for_events(&kernels::MATCH_VERTICES), rules)
            .read(&vertices)
            .read(&assigned)
            .read(&collisions)
            .atomic(&mut scratch.tracks)
            .atomic(&mut scratch.vertices)
            .atomic(&mut scratch.collisions);
        with_rules(gpu.for_events(&kernels::SUM_VERTICES), rules)
            .read(&vertices)
            .read(&scratch.vertices)
            .read(&collisions)
            .read(&scratch.collisions)
            .atomic(&mut scratch.sums)
            .atomic(&mut event_sums)
            .append(&mut entries);
    }
    if written.points {
        let launch = gpu.for_events(&kernels::SUM_POINTS).define("HAS_TIMES", written.track_times.into());
        let launch = launch.read(&VertexPoints::default()).read(&collisions).read(&scratch.collisions);
        launch.atomic(&mut scratch.sums).atomic(&mut event_sums).append(&mut entries);
    }
    if written.track_times {
        let launch = with_rules(gpu.for_rows(&kernels::SUM_TRACK_TIMES, &tracks), rules).read(&TrackTimes::default());
        let launch = launch.read(&scratch.tracks).read(&particles).read(&collisions);
        launch.atomic(&mut scratch.sums).atomic(&mut event_sums).append(&mut entries);
    }

    gpu.for_rows(&kernels::LIST_SUMS, &scratch.blocks).read(&scratch.sums).append(&mut entries);
    // This needs a single invocation, and that table has a single row.
    gpu.for_rows(&kernels::CHECK_ENTRIES, &binned_spreads).append(&mut entries);
}

fn record_details(
    gpu: &mut Recorder,
    rules: &EvaluationRules,
    spans: &[LayerSpan],
    scratch: &mut Scratch,
    event_sums: &mut EventSums,
) {
    let (particles, tracks, track_hits) = (Particles::default(), Tracks::default(), TrackHits::default());
    gpu.shape_like(&mut scratch.jets, &particles);
    if rules.scope.has_slopes == 0 {
        let launch = with_rules(gpu.for_rows(&kernels::FIND_JETS, &particles), rules);
        launch.read(&particles).write(&mut scratch.jets).atomic(event_sums);
    }
    with_rules(gpu.for_row_groups(&kernels::SUM_PARTICLE_DETAILS, &particles), rules)
        .read(&particles)
        .read(&scratch.particles)
        .read(&scratch.jets)
        .read(event_sums)
        .atomic(&mut scratch.sums);

    let is_tpc = rules.scope.is_tpc != 0;
    gpu.for_rows(&kernels::COUNT_USES, &track_hits).read(&track_hits).atomic(&mut scratch.labels);
    with_rules(gpu.for_row_groups(&kernels::SUM_TRACK_DETAILS, &tracks), rules)
        .read(&tracks)
        .read(&track_hits)
        .read(&scratch.labels)
        .read(&HitIds::default())
        .read_optional(Some(&Hits::default()).filter(|_| !is_tpc))
        .read_optional(Some(&TpcHits::default()).filter(|_| is_tpc))
        .atomic(&mut scratch.sums)
        .list("spans", spans)
        .define("LAYERS", spans.len() as u32);
}

fn with_rules<'a>(launch: Launch<'a>, rules: &EvaluationRules) -> Launch<'a> {
    launch
        .constant("scope", &rules.scope)
        .constant("standard", &rules.standard)
        .constant("acts", &rules.acts)
        .constant("chosen", &rules.chosen)
}
